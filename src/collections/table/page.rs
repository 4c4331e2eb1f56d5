//! One page: the records of one range of hashes, and their index.
//!
//! A removed record stays as garbage until the page is rebuilt.

use super::chunks::{self, Chunks, Growth, MAX_BYTES, MAX_CHUNKS};
use super::record::{Header, Record, Value, index_in};
use super::slots::Slots;
use crate::collections::memory::prefetch_all;
use crate::text::short;

/// More would make 16 bits of hash too few to tell records apart.
pub const MAX_RECORDS: usize = 4096;
/// Garbage below this is not worth a rebuild.
const MIN_GARBAGE: usize = 512;

/// The earliest deadline where there is none.
pub const NEVER: i64 = i64::MAX;

/// What a lookup reads comes first, to share a cache line with the page's reference count. What
/// a write reads besides is in the next line.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Page<T, const META: usize> {
    /// How many leading bits the hashes here share.
    pub depth: u32,
    pub live_bytes: u16,
    pub dead_bytes: u16,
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
    pub fn new(first_hash: u64, depth: u32) -> Self {
        Self {
            depth,
            live_bytes: 0,
            dead_bytes: 0,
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
        let (live, dead) = (usize::from(self.live_bytes), usize::from(self.dead_bytes));
        dead > MIN_GARBAGE && dead.saturating_mul(parts) > live + dead
    }

    /// Whether it has more garbage than a sweep leaves, which means that records are moving.
    #[inline]
    pub fn is_churning(&self) -> bool {
        self.garbage_exceeds_one_in(24)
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
        let growth =
            if self.depth > 0 && self.is_churning() { Growth::Bulk } else { Growth::Gradual };
        self.append_growing(growth, header, key, meta, value, deadline)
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
        let room = old_size + next.filter(|next| next.is_dead()).map_or(0, Header::size);
        let filler_in = |room: usize| room.checked_sub(new_size).and_then(Header::<META>::filler);
        match filler_in(room).or_else(|| filler_in(old_size)) {
            Some(filler) => filler.write(&mut rest[new_size..]),
            None if room == new_size => {}
            None => return false,
        }
        self.live_bytes = self.live_bytes - old_size as u16 + new_size as u16;
        self.dead_bytes = self.dead_bytes + old_size as u16 - new_size as u16;
        true
    }

    /// Turns a record into garbage without unindexing it, and returns its object.
    #[inline]
    pub fn discard(&mut self, offset: u16) -> Option<T> {
        let record = self.chunks.at_mut(offset);
        let header = Header::<META>::read(record);
        if header.has_long_key() {
            vacate(&mut self.long_keys, index_in(&record[header.key()]));
        }
        let index = header.is_beside().then(|| index_in(&record[header.value()]));
        header.dead().write(record);
        self.live_bytes -= header.size() as u16;
        // A key that keeps changing size is the page's last record, and so leaves no garbage.
        if !self.chunks.take_back(offset, header.size()) {
            self.dead_bytes += header.size() as u16;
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
            if !record.header().is_dead() {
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
