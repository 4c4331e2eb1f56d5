//! Sets of hash slots.

use std::fmt;
use std::ops::RangeInclusive;

use crate::text::slot::SLOTS;

pub(super) const BITMAP_LEN: usize = SLOTS / 8;

/// A number below [`SLOTS`]. Functions that take one panic on any other.
pub type Slot = u16;

/// A set of slots, laid out as on the bus.
#[derive(Clone, PartialEq, Eq)]
pub struct Slots(Box<[u8; BITMAP_LEN]>);

impl Default for Slots {
    fn default() -> Self {
        Self::from_bitmap(&[0; BITMAP_LEN])
    }
}

impl Slots {
    pub fn all() -> Self {
        Self::from_bitmap(&[0xff; BITMAP_LEN])
    }

    pub(super) fn from_bitmap(bitmap: &[u8; BITMAP_LEN]) -> Self {
        Self(Box::new(*bitmap))
    }

    pub(super) fn bitmap(&self) -> &[u8; BITMAP_LEN] {
        &self.0
    }

    pub fn contains(&self, slot: Slot) -> bool {
        self.0[usize::from(slot / 8)] & (1 << (slot % 8)) != 0
    }

    /// Returns whether the slot is new to the set.
    pub fn insert(&mut self, slot: Slot) -> bool {
        let is_new = !self.contains(slot);
        self.0[usize::from(slot / 8)] |= 1 << (slot % 8);
        is_new
    }

    pub fn is_empty(&self) -> bool {
        *self.0 == [0; BITMAP_LEN]
    }

    pub fn len(&self) -> usize {
        self.words().iter().map(|word| u64::from_le_bytes(*word).count_ones() as usize).sum()
    }

    pub fn and(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours & theirs)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours | theirs)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |ours, theirs| ours & !theirs)
    }

    /// The runs of consecutive slots, in order.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<Slot>> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let start = self.next_with(true, from)?;
            from = self.next_with(false, start).unwrap_or(SLOTS);
            Some(start as Slot..=(from - 1) as Slot)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.ranges().flatten()
    }

    fn words(&self) -> &[[u8; 8]] {
        self.0.as_chunks().0
    }

    fn combine(&self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        let mut result = self.clone();
        let (ours, theirs) = (result.0.as_chunks_mut().0, other.words());
        for (ours, theirs) in ours.iter_mut().zip(theirs) {
            *ours = operation(u64::from_le_bytes(*ours), u64::from_le_bytes(*theirs)).to_le_bytes();
        }
        result
    }

    /// The first slot at or after `from` whose membership is `wanted`.
    fn next_with(&self, wanted: bool, mut from: usize) -> Option<usize> {
        let (words, flip) = (self.words(), if wanted { 0 } else { u64::MAX });
        while from < SLOTS {
            let word = (u64::from_le_bytes(words[from / 64]) ^ flip) >> (from % 64);
            if word != 0 {
                return Some(from + word.trailing_zeros() as usize);
            }
            from = (from / 64 + 1) * 64;
        }
        None
    }
}

impl FromIterator<Slot> for Slots {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        let mut set = Self::default();
        for slot in slots {
            set.insert(slot);
        }
        set
    }
}

impl fmt::Debug for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.ranges()).finish()
    }
}
