//! Moving a page's live records into new pages.

use super::chunks::Growth;
use super::key::Key;
use super::page::{Page, Spare, push_indexed};
use super::record::{Header, Record, index_in};
use super::slots::{self, Slots};
use crate::memory::{prefetch_all, short};

impl<T, const META: usize> Page<T, META> {
    /// Drops the garbage. Records keep their slots, so no key is hashed.
    pub fn compact(&mut self, spare: Spare) {
        let slots = std::mem::take(&mut self.slots);
        let mut old =
            std::mem::replace(self, Self { slots, ..Self::new(self.first_hash, self.depth) });
        // No two records start within two bytes of each other.
        let mut moved = vec![0; old.chunks.end() / 2 + 1];
        old.drain(spare, |old, offset, record, spare| {
            moved[offset / 2] = self.adopt(old, record, spare)
        });
        self.slots.follow_moves(&moved);
        self.chunks.trim();
    }

    /// Moves the records of `sources` to `targets`: one page to its two halves, or two halves to
    /// one page. Both are in the order of their hashes.
    pub fn redistribute(sources: &mut [Self], targets: &mut [Self], salt: u64) {
        let mut cells = vec![Vec::new(); targets.len()];
        let halves = targets.len() - 1;
        let target_of = |old_tag: u16| usize::from(old_tag >> 15) & halves;
        // Two pages are known to fit in one only without it.
        let spare = if halves == 1 { Spare::Wanted } else { Spare::Unwanted };
        for source in sources {
            let mut moved = vec![0; source.chunks.end() / 2 + 1];
            source.drain(spare, |source, offset, record, spare| {
                let hash = Key::new(Record::new(source, record).key()).hash.wrapping_mul(salt);
                let target = &mut targets[target_of(source.tag(hash))];
                moved[offset / 2] =
                    slots::cell(target.tag(hash), target.adopt(source, record, spare));
            });
            // The old order is the new one but for a bit, which saves inserting one by one.
            let old = std::mem::take(&mut source.slots).into_cells();
            cells.iter_mut().for_each(|cells| cells.reserve(old.len()));
            for cell in old {
                cells[target_of((cell >> 16) as u16)].push(moved[usize::from(cell as u16 / 2)]);
            }
        }
        for (target, cells) in targets.iter_mut().zip(cells) {
            target.slots = Slots::of_cells(cells);
            target.chunks.trim();
        }
    }

    /// Takes the chunks away, and visits each live record with its offset and its spare room.
    #[inline(always)]
    fn drain(&mut self, spare: Spare, mut visit: impl FnMut(&mut Self, usize, &[u8], usize)) {
        let keeps_spare = spare == Spare::Wanted && self.spare_bytes > 0;
        let chunks = std::mem::take(&mut self.chunks);
        prefetch_all(chunks.used(0).unwrap_or_default());
        for (number, offsets) in (0..).map_while(|number| chunks.offsets(number)).enumerate() {
            let mut rest = chunks.used(number).unwrap_or_default();
            prefetch_all(chunks.used(number + 1).unwrap_or_default());
            while !rest.is_empty() {
                let (header, offset) = (Header::<META>::read(rest), offsets.end - rest.len());
                let record;
                (record, rest) = rest.split_at(header.size());
                if !header.is_unused() {
                    let spare = if keeps_spare { Header::<META>::spare_at(rest) } else { 0 };
                    visit(self, offset, record, spare);
                    rest = &rest[spare..];
                }
            }
        }
    }

    /// Appends a record of `source` with what lies beside it, and returns its new offset.
    #[inline(always)]
    fn adopt(&mut self, source: &mut Self, record: &[u8], spare: usize) -> u16 {
        let header = Header::<META>::read(record);
        let (offset, copy) = self.chunks.allocate(record.len(), Growth::Bulk);
        short::copy(copy, record);
        self.live_bytes += record.len() as u16;
        if header.has_long_key() {
            let key = std::mem::take(&mut source.long_keys[index_in(&record[header.key()])]);
            copy[header.key()].copy_from_slice(&push_indexed(&mut self.long_keys, key));
        }
        if header.is_beside() {
            let object = source.objects[index_in(&record[header.value()])].take();
            copy[header.value()].copy_from_slice(&push_indexed(&mut self.objects, object));
        }
        if let Some(deadline) = header.deadline_in(record) {
            self.note_deadline(offset, deadline);
        }
        if spare > 0 {
            self.leave_spare(spare, Growth::Bulk);
        }
        offset
    }
}
