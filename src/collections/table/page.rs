//! One page: the records of one range of hashes, and their index.
//!
//! Records are appended to chunks of up to 4 KiB. A removed one stays as garbage until the page
//! is rebuilt. Chunks of a few equal sizes leave the allocator nothing to fragment.

use super::key::Key;
use super::record::{Header, Record, Value, index_in};
use super::slots::Slots;
use crate::collections::memory::{prefetch, prefetch_all};

const CHUNK: usize = 4096;
const MAX_CHUNKS: usize = 16;
/// More would make 16 bits of hash too few to tell records apart.
const MAX_RECORDS: usize = 4096;
/// Garbage below this is not worth a rebuild.
const MIN_GARBAGE: usize = 512;

/// The earliest deadline where there is none.
pub const NEVER: i64 = i64::MAX;

#[derive(Clone, Debug)]
struct Chunk {
    bytes: Vec<u8>,
    /// No record here has an earlier deadline.
    earliest: i64,
}

/// What a lookup reads comes first, to share a cache line.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Page<T, const META: usize> {
    /// How many leading bits the hashes here share.
    pub depth: u32,
    live_bytes: u16,
    dead_bytes: u16,
    pub slots: Slots,
    chunks: Vec<Chunk>,
    objects: Vec<Option<T>>,
    long_keys: Vec<Box<[u8]>>,
    /// The lowest hash that belongs here.
    pub first_hash: u64,
}

impl<T, const META: usize> Page<T, META> {
    pub fn new(first_hash: u64, depth: u32, expected_records: usize) -> Self {
        Self {
            depth,
            live_bytes: 0,
            dead_bytes: 0,
            slots: Slots::sized_for(expected_records),
            chunks: Vec::new(),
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

    #[inline(always)]
    pub fn record(&self, offset: u16) -> Record<'_, T, META> {
        let offset = usize::from(offset);
        Record::new(self, &self.chunks[offset / CHUNK].bytes[offset % CHUNK..])
    }

    #[inline(always)]
    pub fn record_mut(&mut self, offset: u16) -> &mut [u8] {
        let offset = usize::from(offset);
        &mut self.chunks[offset / CHUNK].bytes[offset % CHUNK..]
    }

    #[inline]
    pub fn prefetch_record(&self, offset: u16) {
        let offset = usize::from(offset);
        let start = self.chunks[offset / CHUNK].bytes.as_ptr().wrapping_add(offset % CHUNK);
        prefetch(start);
        prefetch(start.wrapping_add(63));
    }

    /// Starts loading the place where the next record goes.
    #[inline]
    pub fn prefetch_end(&self) {
        if let Some(last) = self.chunks.last() {
            prefetch(last.bytes.as_ptr_range().end);
        }
    }

    pub fn long_key(&self, index: usize) -> &[u8] {
        &self.long_keys[index]
    }

    #[inline]
    pub fn object_place(&self, index: usize) -> &Option<T> {
        &self.objects[index]
    }

    #[inline]
    pub fn object_place_mut(&mut self, offset: u16) -> Option<&mut Option<T>> {
        let record = self.record_mut(offset);
        let header = Header::<META>::read(record);
        let index = header.is_beside().then(|| index_in(&record[header.value()]))?;
        Some(&mut self.objects[index])
    }

    /// The bytes of chunk `number`, which is a row of live and dead records.
    #[inline]
    pub fn chunk(&self, number: usize) -> Option<&[u8]> {
        self.chunks.get(number).map(|chunk| &chunk.bytes[..])
    }

    /// The offsets that chunk `number` covers.
    pub fn chunk_offsets(&self, number: usize) -> Option<std::ops::Range<usize>> {
        self.chunk(number).map(|bytes| number * CHUNK..number * CHUNK + bytes.len())
    }

    /// The highest hash that belongs here.
    pub fn last_hash(&self) -> u64 {
        self.first_hash | u64::MAX >> self.depth
    }

    #[inline]
    pub fn has_room_for(&self, size: usize) -> bool {
        let counted = usize::from(self.live_bytes) + usize::from(self.dead_bytes) + size;
        let fits =
            self.chunks.get(MAX_CHUNKS - 1).is_none_or(|last| last.bytes.len() + size < CHUNK);
        fits && counted <= usize::from(u16::MAX) && self.slots.len() < MAX_RECORDS
    }

    /// Whether more than one part in `parts` of the page is garbage.
    #[inline]
    pub fn garbage_exceeds_one_in(&self, parts: usize) -> bool {
        let (live, dead) = (usize::from(self.live_bytes), usize::from(self.dead_bytes));
        dead > MIN_GARBAGE && dead * parts > live + dead
    }

    /// Whether the page is so empty that two like it would fill less than half of one.
    #[inline]
    pub fn is_sparse(&self) -> bool {
        usize::from(self.live_bytes) < MAX_CHUNKS * CHUNK / 5 && self.slots.len() < MAX_RECORDS / 5
    }

    /// Adds `size` bytes for a record at the end of the page, and returns their offset.
    #[inline]
    fn allocate(&mut self, size: usize, growth: fn(usize) -> usize) -> u16 {
        if self.chunks.last().is_none_or(|last| last.bytes.len() + size > last.bytes.capacity()) {
            self.make_room(size, growth);
        }
        let number = self.chunks.len() - 1;
        let bytes = &mut self.chunks[number].bytes;
        let offset = number * CHUNK + bytes.len();
        bytes.resize(bytes.len() + size, 0);
        self.live_bytes += size as u16;
        offset as u16
    }

    #[cold]
    fn make_room(&mut self, size: usize, growth: fn(usize) -> usize) {
        if self.chunks.last().is_none_or(|last| last.bytes.len() + size > CHUNK) {
            self.chunks.push(Chunk { bytes: Vec::new(), earliest: NEVER });
        }
        let bytes = &mut self.chunks.last_mut().expect("just ensured").bytes;
        bytes.reserve_exact(growth(bytes.len() + size) - bytes.len());
    }

    /// Appends a record without indexing it. The page must have room.
    #[inline]
    pub fn append(
        &mut self,
        header: Header<META>,
        key: &[u8],
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> u16 {
        let offset = self.allocate(header.size(), chunk_capacity);
        if header.has_long_key() {
            let index = push_indexed(&mut self.long_keys, key.into());
            self.record_mut(offset)[header.key()].copy_from_slice(&index);
        } else {
            self.record_mut(offset)[header.key()].copy_from_slice(key);
        }
        self.fill(offset, header, meta, value, deadline);
        offset
    }

    /// Writes all of a record but its key, and returns the object that it displaced.
    #[inline(always)]
    pub fn fill(
        &mut self,
        offset: u16,
        header: Header<META>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> Option<T> {
        let offset = usize::from(offset);
        let record = &mut self.chunks[offset / CHUNK].bytes[offset % CHUNK..];
        let old = Header::<META>::read(record);
        let place = old.is_beside().then(|| index_in(&record[old.value()]));
        let displaced = place.and_then(|index| self.objects[index].take());
        header.write(record);
        record[header.meta()].copy_from_slice(&meta);
        match value {
            Value::Inline(_, bytes) => record[header.value()].copy_from_slice(bytes),
            Value::Beside(object) => {
                let index = match place {
                    Some(index) => {
                        self.objects[index] = Some(object);
                        (index as u16).to_le_bytes()
                    }
                    None => push_indexed(&mut self.objects, Some(object)),
                };
                record[header.value()].copy_from_slice(&index);
            }
        }
        if let Some(deadline) = deadline {
            record[header.value().end..header.size()].copy_from_slice(&deadline.to_le_bytes());
        }
        displaced
    }

    /// Turns a record into garbage without unindexing it, and returns its object.
    #[inline]
    pub fn discard(&mut self, offset: u16) -> Option<T> {
        let (number, start) = (usize::from(offset) / CHUNK, usize::from(offset) % CHUNK);
        let is_last_chunk = number + 1 == self.chunks.len();
        let bytes = &mut self.chunks[number].bytes;
        let record = &mut bytes[start..];
        let header = Header::<META>::read(record);
        if header.has_long_key() {
            vacate(&mut self.long_keys, index_in(&record[header.key()]));
        }
        let index = header.is_beside().then(|| index_in(&record[header.value()]));
        self.live_bytes -= header.size() as u16;
        // A key that keeps changing size is the page's last record, and so leaves no garbage.
        if is_last_chunk && header.size() == record.len() {
            bytes.truncate(start);
        } else {
            header.dead().write(record);
            self.dead_bytes += header.size() as u16;
        }
        vacate(&mut self.objects, index?)
    }

    /// Whether so many places beside the page are vacant that only a rebuild should add more.
    #[inline]
    pub fn has_many_vacancies(&self) -> bool {
        self.objects.len().max(self.long_keys.len()) > 2 * self.slots.len() + 16
    }

    /// Notes a deadline at `offset`, and says whether it is the earliest of its chunk.
    #[inline]
    pub fn note_deadline(&mut self, offset: u16, deadline: i64) -> bool {
        let earliest = &mut self.chunks[usize::from(offset) / CHUNK].earliest;
        let is_earliest = deadline < *earliest;
        *earliest = deadline.min(*earliest);
        is_earliest
    }

    pub fn earliest(&self) -> i64 {
        self.chunks.iter().map(|chunk| chunk.earliest).min().unwrap_or(NEVER)
    }

    /// Reports the keys whose deadline is before `now`, and forgets that they have one.
    pub fn take_due(&mut self, now: i64, report: &mut impl FnMut(&[u8])) {
        for number in 0..self.chunks.len() {
            if self.chunks[number].earliest >= now {
                continue;
            }
            let (mut rest, mut earliest) = (&self.chunks[number].bytes[..], NEVER);
            prefetch_all(rest);
            while let Some(record) = self.next_live(&mut rest) {
                match record.deadline() {
                    Some(deadline) if deadline < now => report(record.key()),
                    Some(deadline) => earliest = earliest.min(deadline),
                    None => {}
                }
            }
            self.chunks[number].earliest = earliest;
        }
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

    /// Moves every live record to the page of `targets` that `choose` names for its hash.
    pub fn drain_into(&mut self, targets: &mut [Self], salt: u64, choose: impl Fn(u64) -> usize) {
        let mut chunks = std::mem::take(&mut self.chunks).into_iter();
        while let Some(chunk) = chunks.next() {
            if let Some(next) = chunks.as_slice().first() {
                prefetch_all(&next.bytes);
            }
            let mut rest = &chunk.bytes[..];
            while !rest.is_empty() {
                let header = Header::<META>::read(rest);
                let record;
                (record, rest) = rest.split_at(header.size());
                if !header.is_dead() {
                    let hash = Key::new(Record::new(self, record).key()).hash.wrapping_mul(salt);
                    targets[choose(hash)].adopt(self, record, hash);
                }
            }
        }
        for last in targets.iter_mut().filter_map(|target| target.chunks.last_mut()) {
            last.bytes.shrink_to(chunk_capacity(last.bytes.len()));
        }
    }

    #[inline(always)]
    fn adopt(&mut self, source: &mut Self, record: &[u8], hash: u64) {
        let header = Header::<META>::read(record);
        let offset = self.allocate(record.len(), |_| CHUNK);
        self.record_mut(offset).copy_from_slice(record);
        if header.has_long_key() {
            let key = std::mem::take(&mut source.long_keys[index_in(&record[header.key()])]);
            let index = push_indexed(&mut self.long_keys, key);
            self.record_mut(offset)[header.key()].copy_from_slice(&index);
        }
        if header.is_beside() {
            let object = source.objects[index_in(&record[header.value()])].take();
            let index = push_indexed(&mut self.objects, object);
            self.record_mut(offset)[header.value()].copy_from_slice(&index);
        }
        if let Some(deadline) = header.deadline_in(record) {
            self.note_deadline(offset, deadline);
        }
        self.slots.insert(self.tag(hash), offset);
    }

    pub fn index_bytes_per_record(&self) -> usize {
        (self.slots.width() * size_of::<u32>() / self.slots.len().max(1)).min(8)
    }

    pub fn heap_size(&self, object_size: impl Fn(&T) -> usize) -> usize {
        size_of::<Self>()
            + self.slots.width() * size_of::<u32>()
            + self
                .chunks
                .iter()
                .map(|chunk| size_of::<Chunk>() + chunk.bytes.capacity())
                .sum::<usize>()
            + self.long_keys.iter().map(|key| size_of::<Box<[u8]>>() + key.len()).sum::<usize>()
            + self.objects.capacity() * size_of::<Option<T>>()
            + self.objects.iter().flatten().map(object_size).sum::<usize>()
    }
}

/// The last chunk grows in steps, so that a small table stays small.
fn chunk_capacity(needed: usize) -> usize {
    if needed <= CHUNK / 4 {
        needed.next_power_of_two()
    } else {
        needed.next_multiple_of(CHUNK / 4)
    }
}

fn push_indexed<T>(places: &mut Vec<T>, item: T) -> [u8; 2] {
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
