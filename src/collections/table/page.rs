//! One page: the records of one range of hashes, and their index.
//!
//! A removed record stays as garbage until the page is rebuilt. One that grows may have spare
//! room after it, of up to half its size.

use super::chunks::{self, Chunks, Growth, MAX_BYTES, MAX_CHUNKS};
use super::record::{Header, Record, Value, index_in};
use super::slots::Slots;
use crate::memory::{prefetch_all, short};

/// More would make 16 bits of hash too few to tell records apart.
pub const MAX_RECORDS: usize = 4096;
/// Garbage below this is not worth a rebuild.
const MIN_GARBAGE: usize = 512;
/// A sweep leaves no more than one part in this many of a page unused.
pub const SWEPT_WASTE_PARTS: usize = 24;

/// The earliest deadline where there is none.
pub const NEVER: i64 = i64::MAX;

/// Whether growing records are to have room after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spare {
    Wanted,
    Unwanted,
}

/// What a lookup reads comes first, to share a cache line with the page's reference count. What
/// a write reads besides is in the next line.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Page<T, const META: usize> {
    /// How many leading bits the hashes here share.
    pub depth: u16,
    pub live_bytes: u16,
    pub dead_bytes: u16,
    pub spare_bytes: u16,
    pub slots: Slots,
    /// For each chunk, a time before which none of its records is due.
    pub earliest: Option<Box<[i64; MAX_CHUNKS]>>,
    pub objects: Vec<Option<T>>,
    pub long_keys: Vec<Box<[u8]>>,
    pub chunks: Chunks,
    /// The lowest hash that belongs here.
    pub first_hash: u64,
}

impl<T, const META: usize> Page<T, META> {
    /// It cannot be searched until it is given slots.
    pub fn new(first_hash: u64, depth: u16) -> Self {
        Self {
            depth,
            live_bytes: 0,
            dead_bytes: 0,
            spare_bytes: 0,
            slots: Slots::default(),
            chunks: Chunks::default(),
            earliest: None,
            objects: Vec::new(),
            long_keys: Vec::new(),
            first_hash,
        }
    }

    /// The 16 bits of `hash` that follow the shared ones.
    #[inline(always)]
    pub fn tag(&self, hash: u64) -> u16 {
        ((hash << self.depth) >> 48) as u16
    }

    /// The highest hash that belongs here.
    pub fn last_hash(&self) -> u64 {
        self.first_hash | u64::MAX >> self.depth
    }

    #[inline(always)]
    pub fn record(&self, offset: u16) -> Record<'_, T, META> {
        Record::new(self, self.chunks.at(offset))
    }

    #[inline]
    pub fn object_place_mut(&mut self, offset: u16) -> Option<&mut Option<T>> {
        let record = self.chunks.at(offset);
        let header = Header::<META>::read(record);
        let index = header.is_beside().then(|| index_in(&record[header.value()]))?;
        Some(&mut self.objects[index])
    }

    #[inline]
    pub fn has_room_for(&self, size: usize) -> bool {
        self.chunks.has_room_for(size) && self.slots.len() < MAX_RECORDS
    }

    /// Whether more than one part in `parts` of the page is garbage.
    #[inline]
    pub fn garbage_exceeds_one_in(&self, parts: usize) -> bool {
        self.exceeds_one_in(self.dead_bytes, parts)
    }

    /// The same for garbage and spare room together.
    #[inline]
    pub fn waste_exceeds_one_in(&self, parts: usize) -> bool {
        self.exceeds_one_in(self.dead_bytes + self.spare_bytes, parts)
    }

    #[inline(always)]
    fn exceeds_one_in(&self, bytes: u16, parts: usize) -> bool {
        let (live, bytes) = (usize::from(self.live_bytes), usize::from(bytes));
        bytes > MIN_GARBAGE && bytes.saturating_mul(parts) > live + bytes
    }

    /// Whether it has more garbage than a sweep leaves, which means that records are moving.
    #[inline]
    pub fn is_churning(&self) -> bool {
        self.garbage_exceeds_one_in(SWEPT_WASTE_PARTS)
    }

    /// Whether the page is so empty that two like it would fill less than half of one.
    #[inline]
    pub fn is_sparse(&self) -> bool {
        usize::from(self.live_bytes) < MAX_BYTES / 5 && self.slots.len() < MAX_RECORDS / 5
    }

    /// Whether so many places beside the page are vacant that it should be rebuilt.
    #[inline]
    pub fn has_many_vacancies(&self) -> bool {
        self.objects.len().max(self.long_keys.len()) > 2 * self.slots.len() + 16
    }

    /// Appends a record without indexing it. The page must have room.
    #[inline(always)]
    pub fn append(
        &mut self,
        header: Header<META>,
        key: &[u8],
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> u16 {
        self.append_growing(self.growth(), header, key, meta, value, deadline)
    }

    #[inline(always)]
    pub fn growth(&self) -> Growth {
        if self.depth > 0 && self.is_churning() { Growth::Bulk } else { Growth::Gradual }
    }

    #[inline(always)]
    pub fn append_growing(
        &mut self,
        growth: Growth,
        header: Header<META>,
        key: &[u8],
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> u16 {
        let (offset, record) = self.chunks.allocate(header.size(), growth);
        self.live_bytes += header.size() as u16;
        if header.has_long_key() {
            record[header.key()].copy_from_slice(&push_indexed(&mut self.long_keys, key.into()));
        } else {
            short::copy(&mut record[header.key()], key);
        }
        match value {
            Value::Inline(_, bytes) => short::copy(&mut record[header.value()], bytes),
            Value::Beside(object) => {
                record[header.value()]
                    .copy_from_slice(&push_indexed(&mut self.objects, Some(object)));
            }
        }
        header.write_around(record, meta, deadline);
        offset
    }

    /// Leaves up to `size` bytes for the last record to grow into.
    #[inline]
    pub fn leave_spare(&mut self, size: usize, growth: Growth) {
        let size = size.min(self.chunks.room_in_last());
        if let Some(filler) = Header::<META>::filler(size) {
            filler.spare().write(self.chunks.allocate(size, growth).1);
            self.spare_bytes += size as u16;
        }
    }

    /// Rewrites a record whose room fits it, and whose value stays inline or stays beside it.
    /// Returns the object that it had.
    #[inline(always)]
    pub fn overwrite(
        &mut self,
        offset: u16,
        header: Header<META>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> Option<T> {
        let record = self.chunks.at_mut(offset);
        header.write_around(record, meta, deadline);
        match value {
            Value::Inline(_, bytes) => {
                short::copy(&mut record[header.value()], bytes);
                None
            }
            Value::Beside(object) => {
                self.objects[index_in(&record[header.value()])].replace(object)
            }
        }
    }

    /// Makes a record's room fit a new size, by leaving garbage after it or taking from what is
    /// there, and says whether that was possible. [`Self::overwrite`] must follow.
    #[inline]
    pub fn refit(&mut self, offset: u16, old_size: usize, new_size: usize) -> bool {
        let rest = self.chunks.used_from_mut(offset);
        let next = rest.get(old_size..).filter(|next| !next.is_empty()).map(Header::<META>::read);
        let room = old_size + next.filter(|next| next.is_unused()).map_or(0, Header::size);
        let Some(left) = room.checked_sub(new_size) else { return false };
        let old_spare =
            if self.spare_bytes > 0 { Header::<META>::spare_at(&rest[old_size..]) } else { 0 };
        let spare = if old_spare > 0 && left <= new_size / 2 { left } else { 0 };
        // Garbage that is too long for one header stays in two pieces.
        let own_part = || old_size.checked_sub(new_size).filter(|_| old_spare == 0);
        match Header::<META>::filler(left).or_else(|| Header::filler(own_part()?)) {
            Some(filler) if spare > 0 => filler.spare().write(&mut rest[new_size..]),
            Some(filler) => filler.write(&mut rest[new_size..]),
            None if left == 0 => {}
            None => return false,
        }
        let adjust = |count: &mut u16, added: usize, removed: usize| {
            *count = (usize::from(*count) + added - removed) as u16;
        };
        adjust(&mut self.live_bytes, new_size, old_size);
        adjust(&mut self.spare_bytes, spare, old_spare);
        adjust(&mut self.dead_bytes, old_size + old_spare, new_size + spare);
        true
    }

    /// Turns a record into garbage without unindexing it, and returns its object.
    #[inline]
    pub fn discard(&mut self, offset: u16) -> Option<T> {
        let record = self.chunks.used_from_mut(offset);
        let header = Header::<META>::read(record);
        if header.has_long_key() {
            vacate(&mut self.long_keys, index_in(&record[header.key()]));
        }
        let index = header.is_beside().then(|| index_in(&record[header.value()]));
        header.dead().write(record);
        self.live_bytes -= header.size() as u16;
        let mut size = header.size();
        if self.spare_bytes > 0
            && let spare @ 1.. = Header::<META>::spare_at(&record[size..])
        {
            Header::<META>::read(&record[size..]).dead().write(&mut record[size..]);
            (size, self.spare_bytes) = (size + spare, self.spare_bytes - spare as u16);
        }
        // A key that keeps changing size is the page's last record, and so leaves no garbage.
        if !self.chunks.take_back(offset, size) {
            self.dead_bytes += size as u16;
        }
        vacate(&mut self.objects, index?)
    }

    /// Notes a deadline at `offset`, and says whether it is the earliest of its chunk.
    #[inline]
    pub fn note_deadline(&mut self, offset: u16, deadline: i64) -> bool {
        let by_chunk = self.earliest.get_or_insert_with(|| Box::new([NEVER; MAX_CHUNKS]));
        let earliest = &mut by_chunk[chunks::number_of(offset)];
        // The latest deadline that there can be must not look like none.
        let deadline = deadline.min(NEVER - 1);
        let is_earliest = deadline < *earliest;
        *earliest = deadline.min(*earliest);
        is_earliest
    }

    pub fn earliest(&self) -> i64 {
        self.earliest
            .as_ref()
            .map_or(NEVER, |by_chunk| by_chunk.iter().copied().fold(NEVER, i64::min))
    }

    /// Reports the keys whose deadline is before `now`, and forgets that they have one.
    pub fn take_due(&mut self, now: i64, report: &mut impl FnMut(&[u8])) {
        let Some(mut by_chunk) = self.earliest.take() else { return };
        for (number, earliest) in
            by_chunk.iter_mut().enumerate().filter(|(_, earliest)| **earliest < now)
        {
            let mut rest = self.chunks.used(number).unwrap_or_default();
            prefetch_all(rest);
            *earliest = NEVER;
            while let Some(record) = self.next_live(&mut rest) {
                match record.deadline() {
                    Some(deadline) if deadline < now => report(record.key()),
                    Some(deadline) => *earliest = deadline.min(NEVER - 1).min(*earliest),
                    None => {}
                }
            }
        }
        self.earliest = Some(by_chunk);
    }

    /// Takes the first live record off `rest`, a tail of one of this page's chunks.
    #[inline(always)]
    pub fn next_live<'a>(&'a self, rest: &mut &'a [u8]) -> Option<Record<'a, T, META>> {
        while !rest.is_empty() {
            let record = Record::new(self, rest);
            *rest = &rest[record.header().size()..];
            if !record.header().is_unused() {
                return Some(record);
            }
        }
        None
    }

    pub fn index_bytes_per_record(&self) -> usize {
        (self.slots.width() * size_of::<u32>() / self.slots.len().max(1)).min(8)
    }

    pub fn heap_size(&self, object_size: impl Fn(&T) -> usize) -> usize {
        size_of::<Self>()
            + self.slots.width() * size_of::<u32>()
            + self.chunks.heap_size()
            + self.long_keys.iter().map(|key| size_of::<Box<[u8]>>() + key.len()).sum::<usize>()
            + self.objects.capacity() * size_of::<Option<T>>()
            + self.objects.iter().flatten().map(object_size).sum::<usize>()
    }
}

pub fn push_indexed<T>(places: &mut Vec<T>, item: T) -> [u8; 2] {
    if places.len() == places.capacity() {
        places.reserve_exact(places.len() / 4 + 1);
    }
    places.push(item);
    u16::try_from(places.len() - 1).expect("vacancies are bounded").to_le_bytes()
}

fn vacate<T: Default>(places: &mut Vec<T>, index: usize) -> T {
    if index + 1 == places.len() {
        places.remove(index)
    } else {
        std::mem::take(&mut places[index])
    }
}
