//! The one hash table, behind the keyspace, large hashes and sets, and the sorted set's index.
//!
//! It is an extendible hash table: the leading bits of a hash pick a page through a directory,
//! and pages split and merge one at a time, so nothing ever rehashes all at once. Pages hold
//! their entries inline and are shared between clones.

mod bulk;
mod chunks;
mod deadlines;
mod epoch;
mod foresight;
mod key;
mod lookahead;
mod page;
mod pagewise;
mod rebuild;
mod record;
mod reshape;
mod slots;
#[cfg(test)]
mod tests;
mod walk;

use std::num::NonZeroU64;

pub use self::bulk::{Loader, Repeat};
use self::deadlines::Deadlines;
pub use self::foresight::Foresight;
pub use self::key::Key;
pub use self::lookahead::Lookahead;
use self::page::Page;
pub use self::page::Spare;
use self::record::Header;
pub use self::record::{MAX_INLINE_VALUE, Record, Value};
pub use self::walk::Records;
use super::pages::Pages;
use super::value::Step;
use crate::memory::short;

/// A map from byte strings to short inline values or objects of type `T`. Each entry may have a
/// deadline, and has `META` bytes for the owner's use.
#[derive(Clone, Debug)]
pub struct Table<T, const META: usize = 0> {
    /// Page numbers by the leading `depth` bits of a hash. Empty while the table is.
    directory: Vec<u32>,
    pages: Pages<Page<T, META>>,
    salt: u64,
    len: usize,
    depth: u16,
    /// How many pages use all `depth` bits.
    deepest_pages: u32,
    /// No page has more slots than this.
    widest_page: usize,
    deadlines: Deadlines,
    epoch: bool,
}

/// Where an entry is. Valid until an entry is added, replaced or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(NonZeroU64);

/// One word, for the same reason as a record's header.
impl Position {
    #[inline(always)]
    fn new(page: usize, slot: usize, offset: u16) -> Self {
        let word = (page as u64) << 32 | (slot as u64) << 17 | u64::from(offset) << 1;
        Self(NonZeroU64::MIN | word)
    }

    #[inline(always)]
    fn page(self) -> usize {
        (self.0.get() >> 32) as usize
    }

    #[inline(always)]
    fn slot(self) -> usize {
        (self.0.get() as u32 >> 17) as usize
    }

    #[inline(always)]
    fn offset(self) -> u16 {
        (self.0.get() >> 1) as u16
    }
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
        match key.hint.and_then(|hint| NonZeroU64::new(hint.get())) {
            Some(hint) => match self.follow(Position(hint), key) {
                Some(found) => Some(found),
                None => self.search_again(key).map(|at| (at, self.record(at))),
            },
            None => self.search(key),
        }
    }

    /// Any occupied slot leads to a live record, so a hint that is stale, or from another table,
    /// can only fail to match.
    #[inline(always)]
    fn follow(&self, hint: Position, key: Key<'_>) -> Option<(Position, Record<'_, T, META>)> {
        let page = self.pages.get(hint.page())?;
        page.slots.get(hint.slot()).filter(|&(_, offset)| offset == hint.offset())?;
        let record = page.record(hint.offset());
        short::equal(record.key(), key.bytes).then_some((hint, record))
    }

    #[inline(never)]
    fn search_again(&self, key: Key<'_>) -> Option<Position> {
        self.search(key).map(|(at, _)| at)
    }

    #[inline(always)]
    fn search(&self, key: Key<'_>) -> Option<(Position, Record<'_, T, META>)> {
        let hash = self.salted(key);
        let (number, page) = self.page_for(hash)?;
        let tag = page.tag(hash);
        let mut slot = page.slots.seek(tag);
        loop {
            let (_, offset) = page.slots.get(slot).filter(|&(found, _)| found == tag)?;
            let record = page.record(offset);
            if short::equal(record.key(), key.bytes) {
                return Some((Position::new(number as usize, slot, offset), record));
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
        self.pages[at.page()].record(at.offset())
    }

    /// Drops it a page at a time, and each object through `dismantle`.
    pub fn dismantle(self, step: Step<'_>, dismantle: impl Fn(T, Step<'_>)) {
        self.pages.dismantle(step, |page, step| {
            page.objects.into_iter().flatten().for_each(|object| dismantle(object, step));
        });
    }

    /// An estimate of the memory that the table owns, given that of each object.
    pub fn heap_size(&self, object_size: impl Fn(&T) -> usize) -> usize {
        size_of_val(&self.directory[..]) + self.pages.estimate(|page| page.heap_size(&object_size))
    }
}

impl<T: Clone, const META: usize> Table<T, META> {
    /// Adds an entry for a key that has none.
    #[inline(always)]
    pub fn insert_new(
        &mut self,
        key: Key<'_>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) {
        debug_assert!(self.find(key).is_none());
        self.insert_at(self.salted(key), key.bytes, meta, value, deadline);
    }

    /// Takes the key in parts, which travel in registers.
    #[inline]
    fn insert_at(
        &mut self,
        hash: u64,
        key: &[u8],
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
    ) {
        let header = Header::new(key, &value, deadline.is_some()).with_epoch(self.epoch);
        let number = loop {
            match self.page_for(hash) {
                Some((number, page)) if page.has_room_for(header.size()) => break number as usize,
                _ => self.make_room(hash),
            }
        };
        let page = self.pages.make_mut(number);
        let offset = page.append(header, key, meta, value, deadline);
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
        self.rewrite(at, key, meta, value, deadline, Spare::Unwanted)
    }

    /// Like [`Self::replace`]. Spare room suits a value that is likely to go on growing, in a table
    /// whose owner calls [`Self::sweep`], since nothing else takes it back.
    #[inline(always)]
    pub fn rewrite(
        &mut self,
        at: Position,
        key: Key<'_>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
        spare: Spare,
    ) -> Option<T> {
        let header = Header::new(key.bytes, &value, deadline.is_some()).with_epoch(self.epoch);
        let page = self.pages.make_mut(at.page());
        let old = page.record(at.offset());
        let (old_deadline, old) = (old.deadline(), old.header());
        let is_resized = old.size() != header.size();
        if old.is_beside() != header.is_beside()
            || (is_resized && !page.refit(at.offset(), old.size(), header.size()))
        {
            return self.relocate(at, key, meta, value, deadline, spare);
        }
        self.deadlines.remove(old_deadline);
        self.deadlines.add(deadline, at.page(), page, at.offset());
        let displaced = page.overwrite(at.offset(), header, meta, value, deadline);
        if is_resized {
            self.tidy(at.page());
        }
        displaced
    }

    #[inline(always)]
    fn relocate(
        &mut self,
        at: Position,
        key: Key<'_>,
        meta: [u8; META],
        value: Value<'_, T>,
        deadline: Option<i64>,
        spare: Spare,
    ) -> Option<T> {
        let header = Header::new(key.bytes, &value, deadline.is_some()).with_epoch(self.epoch);
        let number = at.page();
        let page = self.pages.make_mut(number);
        let old = page.record(at.offset());
        self.deadlines.remove(old.deadline());
        let old = old.header();
        let displaced = page.discard(at.offset());
        if page.has_room_for(header.size()) {
            let offset = page.append(header, key.bytes, meta, value, deadline);
            // The last record of a page grows where it is.
            if spare == Spare::Wanted && offset != at.offset() {
                page.leave_spare(header.spare_after(old), page.growth());
            }
            page.slots.set_offset(at.slot(), offset);
            self.deadlines.add(deadline, number, page, offset);
            self.tidy(number);
        } else {
            page.slots.remove(at.slot());
            self.len -= 1;
            self.insert_new(key, meta, value, deadline);
        }
        displaced
    }

    /// Removes an entry and returns its object.
    #[inline]
    pub fn remove(&mut self, at: Position) -> Option<T> {
        let page = self.pages.make_mut(at.page());
        self.deadlines.remove(page.record(at.offset()).deadline());
        let object = page.discard(at.offset());
        page.slots.remove(at.slot());
        self.len -= 1;
        self.tidy(at.page());
        object
    }

    /// Gives the entry of `key`, which is at `at`, another deadline or none.
    pub fn set_deadline(&mut self, at: Position, key: Key<'_>, deadline: Option<i64>) {
        let record = self.record(at);
        let meta = record.meta();
        let mut room = [0; MAX_INLINE_VALUE];
        let value = record.value().copy_into(&mut room).unwrap_or_else(|| {
            let place = self.pages.make_mut(at.page()).object_place_mut(at.offset());
            Value::Beside(place.and_then(Option::take).expect("it is not inline"))
        });
        self.replace(at, key, meta, value, deadline);
    }

    #[inline]
    pub fn set_meta(&mut self, at: Position, meta: [u8; META]) {
        let record = self.pages.make_mut(at.page()).chunks.at_mut(at.offset());
        let range = Header::<META>::read(record).meta();
        record[range].copy_from_slice(&meta);
    }

    /// The entry's object, unless its value is inline.
    #[inline]
    pub fn object_mut(&mut self, at: Position) -> Option<&mut T> {
        self.pages.make_mut(at.page()).object_place_mut(at.offset())?.as_mut()
    }
}
