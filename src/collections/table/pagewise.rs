//! Working on a table one page at a time. A hash names a page in a way that outlasts changes.

use super::page::{NEVER, Spare};
use super::{Record, Table};
use crate::memory::prefetch_all;

impl<T: Clone, const META: usize> Table<T, META> {
    /// The first hash of the next page. The first page follows the last.
    pub fn page_after(&self, hash: u64) -> u64 {
        self.page_for(hash).map_or(0, |(_, page)| page.last_hash().wrapping_add(1))
    }

    /// Visits a page's entries in the order of their arrival in it.
    #[inline]
    pub fn visit_page<'a>(
        &'a self,
        hash: u64,
        only_with_deadline: bool,
        mut visit: impl FnMut(Record<'a, T, META>),
    ) {
        let Some((_, page)) = self.page_for(hash) else { return };
        for (number, mut chunk) in (0..).map_while(|number| page.chunks.used(number)).enumerate() {
            if only_with_deadline && page.earliest.as_ref().is_none_or(|all| all[number] == NEVER) {
                continue;
            }
            prefetch_all(page.chunks.used(number + 1).unwrap_or_default());
            while let Some(record) = page.next_live(&mut chunk) {
                if !only_with_deadline || record.header().has_deadline() {
                    visit(record);
                }
            }
        }
    }

    /// Compacts a page if more than one part in `parts` is unused, and says whether it did.
    pub fn reclaim(&mut self, hash: u64, parts: usize) -> bool {
        let wasteful = self.page_for(hash).filter(|(_, page)| page.waste_exceeds_one_in(parts));
        wasteful
            .map(|(number, _)| number)
            .map(|number| self.compact(number as usize, Spare::Unwanted))
            .is_some()
    }

    /// The places of the objects beside a page.
    pub fn objects_mut(&mut self, hash: u64) -> &mut [Option<T>] {
        match self.page_for(hash) {
            Some((number, _)) => &mut self.pages.make_mut(number as usize).objects,
            None => &mut [],
        }
    }
}
