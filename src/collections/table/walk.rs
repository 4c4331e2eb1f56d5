//! Visiting entries: all at once, by cursor, or at random.

use rand::{Rng, RngExt};

use super::page::Page;
use super::{Key, Position, Record, Table};
use crate::memory::prefetch_all;

/// Every entry of a table, in the order of memory.
#[derive(Debug)]
pub struct Records<'a, T, const META: usize = 0> {
    table: &'a Table<T, META>,
    page: Option<&'a Page<T, META>>,
    next_page: usize,
    next_chunk: usize,
    rest: &'a [u8],
    left: usize,
}

impl<T, const META: usize> Records<'_, T, META> {
    #[inline(never)]
    fn open_next_chunk(&mut self) {
        match self.page.and_then(|page| page.chunks.used(self.next_chunk)) {
            Some(chunk) => {
                prefetch_all(chunk);
                self.rest = chunk;
                self.next_chunk += 1;
            }
            None => {
                self.page = Some(&self.table.pages[self.next_page]);
                self.next_page += 1;
                self.next_chunk = 0;
            }
        }
    }
}

impl<'a, T, const META: usize> Iterator for Records<'a, T, META> {
    type Item = Record<'a, T, META>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        loop {
            match self.page.and_then(|page| page.next_live(&mut self.rest)) {
                Some(record) => return Some(record),
                None => self.open_next_chunk(),
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T, const META: usize> ExactSizeIterator for Records<'_, T, META> {}

impl<T, const META: usize> Table<T, META> {
    pub fn iter(&self) -> Records<'_, T, META> {
        Records { table: self, page: None, next_page: 0, next_chunk: 0, rest: &[], left: self.len }
    }

    /// Visits about `count` entries and returns the next cursor. A walk starts and ends at zero.
    ///
    /// The cursor is a position in the space of hashes, and only moves forward. It means the same
    /// however pages split or merge, so an entry that is there for the whole walk is visited;
    /// after a merge a few may be visited twice. Its bits are reversed to keep it a small number,
    /// since some clients hold it in a double.
    pub fn scan<'a>(
        &'a self,
        cursor: u64,
        mut count: usize,
        mut visit: impl FnMut(Record<'a, T, META>),
    ) -> u64 {
        debug_assert!(count > 0);
        let mut hash = cursor.reverse_bits();
        while let Some((_, page)) = self.page_for(hash) {
            let first = page.slots.seek(page.tag(hash));
            let (mut last_tag, mut stop) = (None, None);
            let mut end = first;
            while end < page.slots.width() {
                if let Some((tag, offset)) = page.slots.get(end) {
                    // A cursor cannot point between two entries with one tag.
                    if count == 0 && last_tag != Some(tag) {
                        stop = Some(last_tag.map_or(page.tag(hash), |last: u16| last + 1));
                        break;
                    }
                    page.chunks.prefetch(offset);
                    count = count.saturating_sub(1);
                    last_tag = Some(tag);
                }
                end += 1;
            }
            for (_, offset) in (first..end).filter_map(|slot| page.slots.get(slot)) {
                visit(page.record(offset));
            }
            if let Some(tag) = stop {
                return (page.first_hash | u64::from(tag) << 48 >> page.depth).reverse_bits();
            }
            hash = page.last_hash().wrapping_add(1);
            if hash == 0 {
                break;
            }
        }
        0
    }

    /// The first bits of the key's hash in this table, which change only when it has been empty.
    #[inline]
    pub fn hash_prefix(&self, key: Key<'_>) -> u32 {
        (self.salted(key) >> 32) as u32
    }

    pub fn with_hash_prefix(&self, prefix: u32) -> impl Iterator<Item = Record<'_, T, META>> {
        let (lowest, highest) = (u64::from(prefix) << 32, u64::from(prefix) << 32 | 0xffff_ffff);
        let near = self.page_for(lowest).into_iter().flat_map(move |(_, page)| {
            // Past 16 bits of depth a prefix has several tags, with empty cells between them.
            let cells = page.slots.seek(page.tag(lowest))..page.slots.width();
            let last = page.slots.seek(page.tag(highest));
            let cells = cells.map(|slot| (slot, page.slots.get(slot)));
            let within = cells.take_while(move |(slot, cell)| {
                *slot < last || cell.is_some_and(|(tag, _)| tag == page.tag(highest))
            });
            within.filter_map(|(_, cell)| cell).map(|(_, offset)| page.record(offset))
        });
        near.filter(move |record| self.hash_prefix(Key::new(record.key())) == prefix)
    }

    /// Picks an entry, each with the same chance, and starts loading it.
    pub fn random(&self, rng: &mut impl Rng) -> Option<Position> {
        if self.is_empty() {
            return None;
        }
        // Every page is treated as if it were the widest, and a miss draws again.
        loop {
            let number = rng.random_range(0..self.pages.len());
            let slot = rng.random_range(0..self.widest_page);
            let page = &self.pages[number];
            if let Some((_, offset)) = page.slots.get(slot) {
                page.chunks.prefetch(offset);
                return Some(Position::new(number, slot, offset));
            }
        }
    }
}
