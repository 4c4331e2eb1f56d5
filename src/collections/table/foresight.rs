//! Splitting the pages of a table that is being filled while they are still nearly empty, so that
//! hardly a record moves.

use super::Table;
use super::chunks::MAX_BYTES;
use super::page::MAX_RECORDS;

/// A declared number of entries is believed up to this many times those that have arrived.
const MOST_FORESIGHT: usize = 16;
/// How many entries show the size of a typical one.
const SAMPLE: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Foresight {
    /// The length at which pages are next split ahead of need.
    next_review: usize,
}

impl Default for Foresight {
    fn default() -> Self {
        Self { next_review: SAMPLE }
    }
}

impl Foresight {
    #[inline(always)]
    pub fn is_due(self, len: usize) -> bool {
        len >= self.next_review
    }

    /// How deep pages would go with all the entries that can be expected by now.
    pub(super) fn review<T, const META: usize>(
        &mut self,
        table: &Table<T, META>,
        declared: usize,
    ) -> u16 {
        let believed = table.len.saturating_mul(MOST_FORESIGHT);
        // Each split moves what is there, so the last review comes as early as it may.
        self.next_review = match declared <= believed {
            true => usize::MAX,
            false => declared.div_ceil(MOST_FORESIGHT).min(believed),
        };
        let bytes: usize = table.pages.iter().map(|page| usize::from(page.live_bytes)).sum();
        let per_page = (MAX_BYTES * table.len / bytes).min(MAX_RECORDS);
        declared.min(believed).div_ceil(per_page).next_power_of_two().ilog2() as u16
    }
}

impl<T: Clone, const META: usize> Table<T, META> {
    /// For when `foresight` is due. `declared` is how many entries are said to be coming in all,
    /// which need not be true.
    pub fn split_ahead(&mut self, foresight: &mut Foresight, declared: usize) {
        let (depth, mut number) = (foresight.review(self, declared), 0);
        while let Some(hash) = self.next_shallower(depth, &mut number) {
            self.make_room(hash);
        }
    }

    /// A hash of the first page from `number` on that is not that deep.
    pub(super) fn next_shallower(&self, depth: u16, number: &mut usize) -> Option<u64> {
        while self.pages.get(*number)?.depth >= depth {
            *number += 1;
        }
        Some(self.pages[*number].first_hash)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Key, Value};
    use super::*;

    fn pages_after(len: usize, declared: usize) -> usize {
        let (mut table, mut foresight) = (Table::<()>::default(), Foresight::default());
        for number in 0..len {
            let value = Value::Inline(0, &[0; 89]);
            table.insert_new(Key::new(&number.to_le_bytes()), [], value, None);
            if foresight.is_due(table.len()) {
                table.split_ahead(&mut foresight, declared);
            }
        }
        table.page_count()
    }

    #[test]
    fn pages_come_early_but_only_as_far_as_arrivals_vouch_for_them() {
        assert_eq!([pages_after(1000, 0), pages_after(16_000, 0)], [2, 32]);
        assert_eq!([pages_after(1000, 16_000), pages_after(16_000, 16_000)], [32, 32]);
        assert_eq!(pages_after(1000, usize::MAX), 8);
    }
}
