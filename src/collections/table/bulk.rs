//! Filling a new table with many entries.
//!
//! Pages are split ahead of need, and each is indexed only when it has all of its records. So
//! adding one touches only the end of its page.

use super::chunks::Growth;
use super::page::MAX_RECORDS;
use super::record::Header;
use super::slots::{self, Slots};
use super::{Foresight, Key, Table, Value};
use crate::memory::prefetch;

/// Two entries have the same key. That may come to light well after the second was added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat;

/// A table that cannot be searched yet.
#[derive(Debug)]
pub struct Loader<T> {
    table: Box<Table<T>>,
    /// For each page, the cells that its slots do not have yet.
    unindexed: Vec<Vec<u32>>,
    declared: usize,
    foresight: Foresight,
}

impl<T: Clone> Loader<T> {
    /// `declared` is how many entries are said to be coming, which need not be true.
    pub fn new(declared: usize) -> Self {
        Self {
            table: Box::default(),
            unindexed: Vec::new(),
            declared,
            foresight: Foresight::default(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, key: &[u8], value: Value<'_, T>) -> Result<(), Repeat> {
        if self.foresight.is_due(self.table.len) {
            self.review()?;
        }
        let header = Header::new(key, &value, false).with_epoch(self.table.epoch);
        let hash = self.table.salted(Key::new(key));
        loop {
            if let Some(&number) = self.table.directory.get(self.table.directory_index(hash)) {
                let page = self.table.pages.make_mut(number as usize);
                let cells = &mut self.unindexed[number as usize];
                if page.chunks.has_room_for(header.size())
                    && page.slots.len() + cells.len() < MAX_RECORDS
                {
                    let offset = page.append_growing(Growth::Bulk, header, key, [], value, None);
                    cells.push(slots::cell(page.tag(hash), offset));
                    // For the page's next turn.
                    page.chunks.prefetch(offset + header.size() as u16 - 1);
                    prefetch(cells.as_ptr_range().end.wrapping_add(1));
                    self.table.len += 1;
                    return Ok(());
                }
            }
            self.make_room(hash)?;
        }
    }

    pub fn finish(mut self) -> Result<Box<Table<T>>, Repeat> {
        for number in 0..self.unindexed.len() {
            self.index(number)?;
            self.table.pages.make_mut(number).chunks.trim();
        }
        Ok(self.table)
    }

    #[cold]
    fn make_room(&mut self, hash: u64) -> Result<(), Repeat> {
        if let Some((number, _)) = self.table.page_for(hash) {
            self.index(number as usize)?;
        }
        self.table.make_room(hash);
        self.unindexed.resize_with(self.table.pages.len(), Vec::new);
        Ok(())
    }

    #[cold]
    fn review(&mut self) -> Result<(), Repeat> {
        let (depth, mut number) = (self.foresight.review(&self.table, self.declared), 0);
        while let Some(hash) = self.table.next_shallower(depth, &mut number) {
            self.make_room(hash)?;
        }
        Ok(())
    }

    fn index(&mut self, number: usize) -> Result<(), Repeat> {
        let mut cells = std::mem::take(&mut self.unindexed[number]);
        if cells.is_empty() {
            return Ok(());
        }
        let page = self.table.pages.make_mut(number);
        cells.extend(std::mem::take(&mut page.slots).into_cells());
        sort_by_tag(&mut cells);
        let key = |cell: u32| page.record(cell as u16).key();
        for (at, &cell) in cells.iter().enumerate() {
            let mut alike = cells[..at].iter().rev().take_while(|&other| other >> 16 == cell >> 16);
            if alike.any(|&other| key(other) == key(cell)) {
                return Err(Repeat);
            }
        }
        page.slots = Slots::of_cells(cells);
        self.table.widest_page = self.table.widest_page.max(page.slots.width());
        Ok(())
    }
}

/// A radix sort, with a pass for each byte of the tag.
fn sort_by_tag(cells: &mut Vec<u32>) {
    let mut sorted = vec![0; cells.len()];
    for byte in [2, 3] {
        let digit = |cell: u32| usize::from(cell.to_le_bytes()[byte]);
        let (mut places, mut total) = ([0u32; 256], 0);
        cells.iter().for_each(|&cell| places[digit(cell)] += 1);
        places.iter_mut().for_each(|place| total += std::mem::replace(place, total));
        for &cell in &*cells {
            let place = &mut places[digit(cell)];
            sorted[*place as usize] = cell;
            *place += 1;
        }
        std::mem::swap(cells, &mut sorted);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(numbers: impl Iterator<Item = usize>, declared: usize) -> Result<Table<()>, Repeat> {
        let mut loader = Loader::new(declared);
        for number in numbers {
            loader.add(&number.to_le_bytes(), Value::Inline(0, &[number as u8; 100]))?;
        }
        Ok(*loader.finish()?)
    }

    #[test]
    fn whatever_is_declared_the_table_has_its_entries_and_can_be_emptied() {
        for (len, declared) in [(1, 1), (9000, 0), (9000, 5000), (9000, 9000), (5000, usize::MAX)] {
            let mut table = load(0..len, declared).unwrap();
            assert!(table.len() == len && table.heap_size(|()| 0) < 1000 + 200 * len);
            for number in 0..len {
                let (at, record) = table.find(Key::new(&number.to_le_bytes())).unwrap();
                assert_eq!(record.value(), Value::Inline(0, &[number as u8; 100]));
                table.remove(at);
            }
            assert_eq!(table.page_count(), 0);
        }
    }

    #[test]
    fn a_repeat_is_found_wherever_it_is() {
        for (repeated, place) in [(0, 1), (0, 256), (255, 300), (3, 5000), (4999, 5000)] {
            for declared in [0, 5001] {
                let numbers = (0..place).chain([repeated]).chain(place..5000);
                assert_eq!(load(numbers, declared).err(), Some(Repeat));
            }
        }
        assert_eq!(load(std::iter::repeat(7), usize::MAX).err(), Some(Repeat));
    }
}
