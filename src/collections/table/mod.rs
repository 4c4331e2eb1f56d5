//! The one hash table, behind the keyspace, large hashes and sets, and the sorted set's index.
//!
//! It is an extendible hash table: the leading bits of a hash pick a page through a directory,
//! and pages split and merge one at a time, so nothing ever rehashes all at once. Pages hold
//! their entries inline and are shared between clones.

mod deadlines;
mod epoch;
mod key;
mod page;
mod record;
mod reshape;
mod slots;
#[cfg(test)]
mod tests;
mod walk;

use self::deadlines::Deadlines;
pub use self::key::Key;
use self::page::Page;
use self::record::Header;
pub use self::record::{MAX_INLINE_VALUE, Record, Value};
pub use self::walk::Records;
use super::pages::Pages;

/// A map from byte strings to short inline values or objects of type `T`. Each entry may have a
/// deadline, and has `META` bytes for the owner's use.
#[derive(Clone, Debug)]
pub struct Table<T, const META: usize = 0> {
    /// Page numbers by the leading `depth` bits of a hash. Empty while the table is.
    directory: Vec<u32>,
    pages: Pages<Page<T, META>>,
    salt: u64,
    len: usize,
    depth: u32,
    /// How many pages use all `depth` bits.
    deepest_pages: u32,
    /// No page has more slots than this.
    widest_page: usize,
    deadlines: Deadlines,
    epoch: bool,
}

/// Where an entry is. Valid until an entry is added, replaced or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    page: u32,
    slot: u16,
    offset: u16,
}

impl<T, const META: usize> Default for Table<T, META> {
    fn default() -> Self {
        Self {
            directory: Vec::new(),
            pages: Pages::default(),
            salt: key::new_salt(),
            len: 0,
            depth: 0,
            deepest_pages: 0,
            widest_page: 0,
            deadlines: Deadlines::default(),
            epoch: false,
        }
    }
}

impl<T, const META: usize> Table<T, META> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    fn salted(&self, key: Key<'_>) -> u64 {
        key.hash.wrapping_mul(self.salt)
    }

    #[inline(always)]
    fn directory_index(&self, hash: u64) -> usize {
        // Two shifts, because one of 64 bits would overflow at depth zero.
        (hash >> 1 >> (63 - self.depth)) as usize
    }

    #[inline(always)]
    fn page_for(&self, hash: u64) -> Option<(u32, &Page<T, META>)> {
        let number = *self.directory.get(self.directory_index(hash))?;
        Some((number, &self.pages[number as usize]))
    }

    #[inline(always)]
    pub fn find(&self, key: Key<'_>) -> Option<(Position, Record<'_, T, META>)> {
        let hash = self.salted(key);
        let (number, page) = self.page_for(hash)?;
        let tag = page.tag(hash);
        let mut slot = page.slots.seek(tag);
        loop {
            let (_, offset) = page.slots.get(slot).filter(|&(found, _)| found == tag)?;
            let record = page.record(offset);
            if record.key() == key.bytes {
                return Some((Position { page: number, slot: slot as u16, offset }, record));
            }
            slot += 1;
        }
    }

    #[inline(always)]
    pub fn get(&self, key: Key<'_>) -> Option<Record<'_, T, META>> {
        self.find(key).map(|(_, record)| record)
    }

    #[inline(always)]
    pub fn record(&self, at: Position) -> Record<'_, T, META> {
        self.pages[at.page as usize].record(at.offset)
    }

    /// The first step of loading an entry ahead of its use.
    #[inline]
    pub fn prefetch_slot(&self, key: Key<'_>) {
        let hash = self.salted(key);
        if let Some((_, page)) = self.page_for(hash) {
            page.slots.prefetch(page.tag(hash));
        }
    }

    /// The second step. Returns the position of an entry that is very likely the key's.
    #[inline]
    pub fn prefetch_record(&self, key: Key<'_>) -> Option<Position> {
        let hash = self.salted(key);
        let (number, page) = self.page_for(hash)?;
        let tag = page.tag(hash);
        let slot = page.slots.seek(tag);
        let Some((_, offset)) = page.slots.get(slot).filter(|&(found, _)| found == tag) else {
            page.prefetch_end();
            return None;
        };
        page.prefetch_record(offset);
        Some(Position { page: number, slot: slot as u16, offset })
    }

    /// An estimate of the memory that the table owns, given that of each object.
    pub fn heap_size(&self, object_size: impl Fn(&T) -> usize) -> usize {
        size_of_val(&self.directory[..]) + self.pages.estimate(|page| page.heap_size(&object_size))
    }
}

impl<T: Clone, const META: usize> Table<T, META> {
    /// Adds an entry for a key that has none.
    #[inline]
    pub fn insert_new(
        &mut self,
        key: Key<'_>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) {
        debug_assert!(self.find(key).is_none());
        let header = Header::new(key.bytes, &value, deadline.is_some()).with_epoch(self.epoch);
        let hash = self.salted(key);
        let number = loop {
            match self.page_for(hash) {
                Some((number, page)) if page.has_room_for(header.size()) => break number as usize,
                _ => self.make_room(hash),
            }
        };
        let page = self.pages.make_mut(number);
        let offset = page.append(header, key.bytes, meta, value, deadline);
        page.slots.insert(page.tag(hash), offset);
        self.widest_page = self.widest_page.max(page.slots.width());
        self.deadlines.add(deadline, number, page, offset);
        self.len += 1;
    }

    /// Rewrites the entry of `key`, which is at `at`, and returns the object that it had.
    #[inline(always)]
    pub fn replace(
        &mut self,
        at: Position,
        key: Key<'_>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> Option<T> {
        let header = Header::new(key.bytes, &value, deadline.is_some()).with_epoch(self.epoch);
        let page = self.pages.make_mut(at.page as usize);
        let old = page.record(at.offset);
        if old.header().size() != header.size() || old.header().is_beside() != header.is_beside() {
            return self.relocate(at, key, meta, value, deadline);
        }
        self.deadlines.remove(old.deadline());
        self.deadlines.add(deadline, at.page as usize, page, at.offset);
        page.fill(at.offset, header, meta, value, deadline)
    }

    #[inline(never)]
    fn relocate(
        &mut self,
        at: Position,
        key: Key<'_>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) -> Option<T> {
        let header = Header::new(key.bytes, &value, deadline.is_some()).with_epoch(self.epoch);
        let number = at.page as usize;
        let page = self.pages.make_mut(number);
        self.deadlines.remove(page.record(at.offset).deadline());
        let displaced = page.discard(at.offset);
        if page.has_room_for(header.size()) {
            let offset = page.append(header, key.bytes, meta, value, deadline);
            page.slots.set_offset(usize::from(at.slot), offset);
            self.deadlines.add(deadline, number, page, offset);
            self.tidy(number);
        } else {
            page.slots.remove(usize::from(at.slot));
            self.len -= 1;
            self.insert_new(key, meta, value, deadline);
        }
        displaced
    }

    /// Removes an entry and returns its object.
    #[inline]
    pub fn remove(&mut self, at: Position) -> Option<T> {
        let page = self.pages.make_mut(at.page as usize);
        self.deadlines.remove(page.record(at.offset).deadline());
        let object = page.discard(at.offset);
        page.slots.remove(usize::from(at.slot));
        self.len -= 1;
        self.tidy(at.page as usize);
        object
    }

    /// Gives the entry of `key`, which is at `at`, another deadline or none.
    pub fn set_deadline(&mut self, at: Position, key: Key<'_>, deadline: Option<i64>) {
        let record = self.record(at);
        let meta = record.meta();
        let mut room = [0; MAX_INLINE_VALUE];
        let value = record.value().copy_into(&mut room).unwrap_or_else(|| {
            let place = self.pages.make_mut(at.page as usize).object_place_mut(at.offset);
            Value::Beside(place.and_then(Option::take).expect("it is not inline"))
        });
        self.replace(at, key, meta, value, deadline);
    }

    #[inline]
    pub fn set_meta(&mut self, at: Position, meta: [u8; META]) {
        let record = self.pages.make_mut(at.page as usize).record_mut(at.offset);
        let range = Header::<META>::read(record).meta();
        record[range].copy_from_slice(&meta);
    }

    /// The entry's object, unless its value is inline.
    #[inline]
    pub fn object_mut(&mut self, at: Position) -> Option<&mut T> {
        self.pages.make_mut(at.page as usize).object_place_mut(at.offset)?.as_mut()
    }
}
