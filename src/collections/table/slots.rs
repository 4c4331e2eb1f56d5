//! A page's index: linear probing over cells that are kept in hash order.
//!
//! A cell is 16 bits of hash, the tag, above the 16-bit offset of a record. Keeping cells sorted
//! by tag ends a miss as early as a hit, lets a probe be a count instead of a loop, and makes a
//! position in the page a position in the hash space, which is what a cursor needs.

use crate::memory::{prefetch, size_class};

const EMPTY: u32 = u32::MAX;
/// How many cells one step of a probe compares. That many at the end are always empty.
const WINDOW: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Slots {
    cells: Box<[u32]>,
    /// Tags are spread over this many cells; the rest take the overflow, so nothing wraps.
    homes: u16,
    len: u16,
}

impl Slots {
    /// Leaves `count` entries room to grow, and fills out the allocation.
    pub fn sized_for(count: usize) -> Self {
        let cells = size_class((count * 3 / 2 + 3 * WINDOW) * size_of::<u32>()) / size_of::<u32>();
        let homes = u16::try_from(cells - 2 * WINDOW).expect("a page's records are bounded");
        Self { cells: vec![EMPTY; cells].into(), homes, len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        usize::from(self.len)
    }

    /// The number of cells, empty ones included.
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// The tag and offset in a cell, unless it is empty or past the end.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<(u16, u16)> {
        let cell = self.cells.get(slot).copied().filter(|&cell| cell != EMPTY)?;
        Some(((cell >> 16) as u16, cell as u16))
    }

    #[inline]
    fn home(&self, tag: u16) -> usize {
        (usize::from(tag) * usize::from(self.homes)) >> 16
    }

    #[inline]
    pub fn prefetch(&self, tag: u16) {
        let home = self.cells.as_ptr().wrapping_add(self.home(tag));
        prefetch(home);
        prefetch(home.wrapping_add(WINDOW - 1));
    }

    /// The slot where the entries with `tag` start, or would.
    #[inline]
    pub fn seek(&self, tag: u16) -> usize {
        let floor = u32::from(tag) << 16;
        let mut slot = self.home(tag);
        loop {
            let window = &self.cells[slot..slot + WINDOW];
            let below: u32 = window.iter().map(|&cell| u32::from(cell < floor)).sum();
            slot += below as usize;
            if (below as usize) < WINDOW {
                return slot;
            }
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, tag: u16, offset: u16) {
        if self.len() * 20 >= usize::from(self.homes) * 17 {
            self.resize();
        }
        let mut slot = self.seek(tag);
        let mut carried = cell(tag, offset);
        while carried != EMPTY {
            std::mem::swap(&mut carried, &mut self.cells[slot]);
            slot += 1;
        }
        self.keep_window_after(slot);
        self.len += 1;
    }

    #[inline]
    pub fn set_offset(&mut self, slot: usize, offset: u16) {
        self.cells[slot] = cell((self.cells[slot] >> 16) as u16, offset);
    }

    #[inline]
    pub fn remove(&mut self, mut slot: usize) {
        while self.get(slot + 1).is_some_and(|(tag, _)| self.home(tag) <= slot) {
            self.cells[slot] = self.cells[slot + 1];
            slot += 1;
        }
        self.cells[slot] = EMPTY;
        self.len -= 1;
    }

    /// Gives each entry the offset that `moved` has at half its old one.
    pub fn follow_moves(&mut self, moved: &[u16]) {
        for cell in &mut self.cells {
            // Written without a branch, since empty cells fall at random.
            let offset = moved[usize::from(*cell as u16 / 2).min(moved.len() - 1)];
            *cell = *cell & 0xffff_0000 | u32::from(offset) | (u32::from(*cell == EMPTY) * 0xffff);
        }
        if self.len() * 3 < usize::from(self.homes) {
            self.resize();
        }
    }

    #[cold]
    fn resize(&mut self) {
        *self = Self::of_cells(std::mem::take(self).into_cells());
    }

    /// The entries in order, as [`cell`] makes them.
    pub fn into_cells(self) -> Vec<u32> {
        // Gathering them without a branch saves a misprediction at every gap.
        let (mut cells, mut count) = (self.cells.into_vec(), 0);
        for slot in 0..cells.len() {
            let cell = cells[slot];
            cells[count] = cell;
            count += usize::from(cell != EMPTY);
        }
        cells.truncate(count);
        cells
    }

    /// Indexes entries that are nearly in order: only close neighbours may be swapped.
    pub fn of_cells(mut cells: Vec<u32>) -> Self {
        let mut slots = Self { len: cells.len() as u16, ..Self::sized_for(cells.len() + 1) };
        for next in 1..cells.len() {
            let mut at = next;
            while at > 0 && cells[at - 1] >> 16 > cells[at] >> 16 {
                cells.swap(at - 1, at);
                at -= 1;
            }
        }
        let mut free = 0;
        for cell in cells {
            let slot = free.max(slots.home((cell >> 16) as u16));
            slots.cells[slot] = cell;
            free = slot + 1;
            slots.keep_window_after(free);
        }
        slots
    }

    #[inline(always)]
    fn keep_window_after(&mut self, used: usize) {
        if used + WINDOW > self.cells.len() {
            self.extend_overflow();
        }
    }

    #[cold]
    #[inline(never)]
    fn extend_overflow(&mut self) {
        self.cells = [&self.cells[..], &[EMPTY; 2 * WINDOW]].concat().into();
    }
}

#[inline]
pub fn cell(tag: u16, offset: u16) -> u32 {
    u32::from(tag) << 16 | u32::from(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pile_of_the_highest_tags_overflows_without_wrapping() {
        let mut slots = Slots::sized_for(0);
        for offset in 0..300 {
            slots.insert(u16::MAX - offset % 3, offset);
        }
        for tag in u16::MAX - 2..=u16::MAX {
            let run = (slots.seek(tag)..).map_while(|slot| slots.get(slot));
            assert_eq!(run.take_while(|&(found, _)| found == tag).count(), 100);
        }
    }
}
