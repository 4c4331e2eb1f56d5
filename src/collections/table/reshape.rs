//! Splitting, merging and compacting pages, one at a time.

use super::Table;
use super::page::{Page, SWEPT_WASTE_PARTS, Spare};
use super::slots::Slots;

/// Compacting a page at a third garbage costs two copied bytes for each discarded one.
const BUSY_GARBAGE_PARTS: usize = 3;
/// A full page is compacted rather than split if that frees this much.
const FULL_GARBAGE_PARTS: usize = 4;

impl<T: Clone, const META: usize> Table<T, META> {
    /// Takes one step towards room for another record with `hash`.
    #[cold]
    pub(super) fn make_room(&mut self, hash: u64) {
        match self.page_for(hash) {
            None => {
                self.directory = vec![0];
                self.deepest_pages = 1;
                self.install(0, Page { slots: Slots::sized_for(0), ..Page::new(0, 0) });
            }
            Some((number, page)) if page.garbage_exceeds_one_in(FULL_GARBAGE_PARTS) => {
                self.compact(number as usize, Spare::Wanted);
            }
            Some((number, _)) => self.split(number as usize),
        }
    }

    /// Gives memory back after a page lost a record.
    #[inline]
    pub(super) fn tidy(&mut self, number: usize) {
        let page = &self.pages[number];
        if self.len == 0 {
            *self = Self::default();
        } else if self.sparse_buddy(number).is_some() {
            self.merge(number);
        } else if page.garbage_exceeds_one_in(BUSY_GARBAGE_PARTS) || page.has_many_vacancies() {
            self.compact(number, Spare::Wanted);
        }
    }

    /// Compacts the page that `turn` picks if it has even a little garbage or spare room.
    pub fn sweep(&mut self, turn: usize) {
        if let Some(number) = turn.checked_rem(self.pages.len())
            && self.pages[number].waste_exceeds_one_in(SWEPT_WASTE_PARTS)
        {
            self.compact(number, Spare::Unwanted);
        }
    }

    pub fn page_count(&self) -> usize {
        self.pages.len()
    }

    #[cold]
    pub(super) fn compact(&mut self, number: usize, spare: Spare) {
        self.pages.make_mut(number).compact(spare);
        self.enroll(number);
    }

    fn split(&mut self, number: usize) {
        if self.pages[number].depth == self.depth {
            self.directory = self.directory.iter().flat_map(|&page| [page, page]).collect();
            self.depth += 1;
            self.deepest_pages = 0;
        }
        let old = self.pages.make_mut(number);
        let (depth, bit) = (old.depth + 1, 1 << (63 - old.depth));
        let mut halves = [0, bit].map(|bit| Page::new(old.first_hash | bit, depth));
        Page::redistribute(std::slice::from_mut(old), &mut halves, self.salt);
        let [low, high] = halves;
        self.install(number, low);
        self.install(self.pages.len(), high);
        if depth == self.depth {
            self.deepest_pages += 2;
        }
    }

    /// The other half of the page's range of hashes, if the two are worth merging.
    #[inline]
    fn sparse_buddy(&self, number: usize) -> Option<usize> {
        let page = &self.pages[number];
        if page.depth == 0 || !page.is_sparse() {
            return None;
        }
        let (buddy, other) = self.page_for(page.first_hash ^ 1 << (64 - page.depth))?;
        (other.depth == page.depth && other.is_sparse()).then_some(buddy as usize)
    }

    #[cold]
    fn merge(&mut self, mut number: usize) {
        while let Some(buddy) = self.sparse_buddy(number) {
            let (kept, freed) = (number.min(buddy), number.max(buddy));
            let mut halves = [kept, freed]
                .map(|half| std::mem::replace(self.pages.make_mut(half), Page::new(0, 0)));
            halves.sort_by_key(|half| half.first_hash);
            let depth = halves[0].depth;
            let mut targets = [Page::new(halves[0].first_hash, depth - 1)];
            Page::redistribute(&mut halves, &mut targets, self.salt);
            let [merged] = targets;
            self.pages.swap_remove(freed);
            self.deadlines.truncate(self.pages.len());
            self.install(kept, merged);
            if freed < self.pages.len() {
                self.enroll(freed);
            }
            if depth == self.depth {
                self.deepest_pages -= 2;
                self.shrink_directory();
            }
            number = kept;
        }
    }

    fn shrink_directory(&mut self) {
        if self.deepest_pages == 0 {
            self.directory = self.directory.iter().copied().step_by(2).collect();
            self.depth -= 1;
            let deepest = self.directory.chunks(2).filter(|pair| pair.first() != pair.get(1));
            self.deepest_pages = deepest.map(|pair| pair.len() as u32).sum();
        }
    }

    /// Makes `page` the page with that number, which is an existing one or the next.
    fn install(&mut self, number: usize, page: Page<T, META>) {
        if number == self.pages.len() {
            self.pages.push(page);
        } else {
            *self.pages.make_mut(number) = page;
        }
        self.enroll(number);
    }

    /// Brings everything that refers to a page by its number up to date.
    fn enroll(&mut self, number: usize) {
        let page = &self.pages[number];
        let first = self.directory_index(page.first_hash);
        self.directory[first..first + (1 << (self.depth - page.depth))].fill(number as u32);
        let others = if self.pages.len() == 1 { 0 } else { self.widest_page };
        self.widest_page = others.max(page.slots.width());
        self.deadlines.set_earliest(number, page.earliest());
    }
}
