//! Loading an entry ahead of its use, in steps: its page, its slot, its record.
//!
//! Each step reads only what the one before has asked for.

use std::cell::Cell;

use super::page::Page;
use super::record::SMALL_RECORD;
use super::{Key, Position, Record, Table};
use crate::memory::prefetch;

#[derive(Debug)]
pub struct Lookahead<'a, T, const META: usize = 0> {
    page: &'a Page<T, META>,
    hash: u64,
    hint: Option<&'a Cell<u64>>,
    number: u32,
    /// Of the record, once it has been found.
    offset: Option<u16>,
}

impl<T, const META: usize> Table<T, META> {
    /// The first step, unless the table is empty.
    #[inline(always)]
    pub fn look_ahead<'a>(&'a self, key: Key<'a>) -> Option<Lookahead<'a, T, META>> {
        let hash = self.salted(key);
        let (number, page) = self.page_for(hash)?;
        prefetch(page);
        Some(Lookahead { page, hash, hint: key.hint, number, offset: None })
    }

    /// The first two steps, for a table whose pages are likely to be in the cache.
    #[inline]
    pub fn prefetch_slot(&self, key: Key<'_>) {
        if let Some(ahead) = self.look_ahead(key) {
            ahead.load_slot();
        }
    }

    /// What follows [`Self::prefetch_slot`].
    #[inline(always)]
    pub fn prefetch_record(&self, key: Key<'_>) {
        if let Some(mut ahead) = self.look_ahead(key) {
            ahead.load_record();
        }
    }
}

impl<'a, T, const META: usize> Lookahead<'a, T, META> {
    #[inline(always)]
    pub fn load_slot(&self) {
        self.page.slots.prefetch(self.page.tag(self.hash));
    }

    /// Also leaves the lookup a hint. For a key that is absent, it loads the place for a new record.
    #[inline(always)]
    pub fn load_record(&mut self) {
        let (page, tag) = (self.page, self.page.tag(self.hash));
        let slot = page.slots.seek(tag);
        let Some((_, offset)) = page.slots.get(slot).filter(|&(found, _)| found == tag) else {
            return page.chunks.prefetch_end(SMALL_RECORD);
        };
        page.chunks.prefetch(offset);
        if let Some((_, namesake)) = page.slots.get(slot + 1).filter(|&(found, _)| found == tag) {
            page.chunks.prefetch(namesake);
        }
        if page.is_churning() {
            page.chunks.prefetch_end(2 * SMALL_RECORD);
        }
        if let Some(hint) = self.hint {
            hint.set(Position::new(self.number as usize, slot, offset).0.get());
        }
        self.offset = Some(offset);
    }

    /// After the last step, an entry that is very likely the key's.
    #[inline(always)]
    pub fn record(&self) -> Option<Record<'a, T, META>> {
        Some(self.page.record(self.offset?))
    }
}
