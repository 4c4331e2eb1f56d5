//! Telling the entries that a snapshot has from those that it still needs.
//!
//! Each record has one bit, and is *pending* while that differs from the table's. Records are
//! written with the table's bit, so flipping it makes exactly the present entries pending.

use super::record::Header;
use super::{Position, Record, Table};
use crate::memory::prefetch_all;

impl<T: Clone, const META: usize> Table<T, META> {
    /// Makes every entry pending. None may be pending already.
    pub fn start_epoch(&mut self) {
        self.epoch = !self.epoch;
    }

    /// Gives the entry to `take` if it is pending, after which it is not.
    #[inline]
    pub fn take_if_pending(&mut self, at: Position, take: impl FnOnce(Record<'_, T, META>)) {
        let page = self.pages.make_mut(at.page());
        let record = page.record(at.offset());
        let header = record.header();
        if header.epoch() != self.epoch {
            take(record);
            header.with_epoch(self.epoch).write(page.chunks.at_mut(at.offset()));
        }
    }

    /// Gives the pending entries of the page at `cursor` to `take`, until that returns false.
    /// Returns the next cursor, or `None` after the last page. A walk starts at zero.
    ///
    /// The cursor is a hash, so splits and merges can only make a page be looked at again.
    pub fn take_pending(
        &mut self,
        cursor: u64,
        mut take: impl FnMut(Record<'_, T, META>) -> bool,
    ) -> Option<u64> {
        let number = self.page_for(cursor)?.0;
        let page = self.pages.make_mut(number as usize);
        let mut chunk = 0;
        while let Some(offsets) = page.chunks.offsets(chunk) {
            chunk += 1;
            prefetch_all(page.chunks.used(chunk).unwrap_or_default());
            let mut offset = offsets.start;
            while offset < offsets.end {
                let record = page.record(offset as u16);
                let header: Header<META> = record.header();
                if !header.is_unused() && header.epoch() != self.epoch {
                    let goes_on = take(record);
                    header.with_epoch(self.epoch).write(page.chunks.at_mut(offset as u16));
                    if !goes_on {
                        return Some(cursor);
                    }
                }
                offset += header.size();
            }
        }
        page.last_hash().checked_add(1)
    }
}
