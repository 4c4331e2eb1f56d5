//! A leaf: a sorted run of members with their bytes inline.
//!
//! An entry is its score, in four bytes if it is an `i32` and eight otherwise, and then its member.
//! A long member lies beside the leaf, where its neighbours' writes neither move, copy nor hash it,
//! and its fingerprint takes its place.

use std::ops::Range;

use smallvec::SmallVec;
use triomphe::Arc;

use super::index::Fingerprint;
use super::{NO_NODE, WIDTH};
use crate::collections::sorted_set::order::{Cut, Scored};
use crate::collections::table::Key;
use crate::memory::{prefetch_all, reserve_snugly, resize_range, size_class};

const LONGEST_INLINE: usize = 120;

const OFFSET: u16 = 0x3fff;
const WIDE_SCORE: u16 = 0x4000;
const LONG_MEMBER: u16 = 0x8000;
const _: () = assert!(WIDTH * (size_of::<f64>() + LONGEST_INLINE) <= OFFSET as usize);

/// Asking for more than this at once only queues behind the earlier requests.
const MOST_PREFETCHED: usize = 1536;

/// With its reference count it is exactly four cache lines.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Leaf {
    pub parent: u32,
    len: u32,
    bytes: Vec<u8>,
    /// The long members, in order.
    long: Vec<Arc<[u8]>>,
    tags: [u8; WIDTH],
    /// Where each entry ends in `bytes`, and its flags.
    ends: [u16; WIDTH],
}

impl Default for Leaf {
    fn default() -> Self {
        let (bytes, long) = (Vec::new(), Vec::new());
        Self { parent: NO_NODE, len: 0, bytes, long, tags: [0; WIDTH], ends: [0; WIDTH] }
    }
}

impl Leaf {
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    fn start(&self, slot: usize) -> usize {
        slot.checked_sub(1).map_or(0, |before| usize::from(self.ends[before] & OFFSET))
    }

    #[inline(always)]
    fn span(&self, slots: &Range<usize>) -> Range<usize> {
        self.start(slots.start)..self.start(slots.end)
    }

    /// An entry's score and the bytes that follow it.
    #[inline(always)]
    fn stored(&self, slot: usize) -> (f64, &[u8]) {
        let entry = &self.bytes[self.span(&(slot..slot + 1))];
        let parts = if self.ends[slot] & WIDE_SCORE == 0 {
            entry.split_first_chunk().map(|(score, rest)| (i32::from_le_bytes(*score).into(), rest))
        } else {
            entry.split_first_chunk().map(|(score, rest)| (f64::from_le_bytes(*score), rest))
        };
        parts.expect("an entry starts with its score")
    }

    #[inline(always)]
    fn is_long(&self, slot: usize) -> bool {
        self.ends[slot] & LONG_MEMBER != 0
    }

    fn long_before(&self, slot: usize) -> usize {
        self.ends[..slot].iter().filter(|&end| end & LONG_MEMBER != 0).count()
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Scored<'_> {
        let (score, inline) = self.stored(slot);
        (if self.is_long(slot) { &self.long[self.long_before(slot)] } else { inline }, score)
    }

    pub fn fingerprint(&self, slot: usize) -> Fingerprint {
        let (_, inline) = self.stored(slot);
        if self.is_long(slot) {
            Fingerprint(inline.try_into().expect("it stands in for the member"))
        } else {
            Fingerprint::of(Key::new(inline))
        }
    }

    pub fn fingerprints(&self, slots: Range<usize>) -> SmallVec<[Fingerprint; WIDTH]> {
        slots.map(|slot| self.fingerprint(slot)).collect()
    }

    /// The slots whose members may have this fingerprint.
    #[inline]
    pub fn candidates(&self, print: Fingerprint) -> impl Iterator<Item = usize> {
        memchr::memchr_iter(print.tag(), &self.tags[..self.len()])
    }

    /// How many entries come before `cut`.
    #[inline]
    pub fn search(&self, cut: Cut<'_>) -> usize {
        cut.search(self.len(), |slot| self.stored(slot).0, |slot| self.get(slot).0)
    }

    #[inline]
    pub fn insert(&mut self, slot: usize, (member, score): Scored<'_>, print: Fingerprint) {
        let (narrow, wide) = ((score as i32).to_le_bytes(), score.to_le_bytes());
        let is_narrow = f64::from(score as i32).to_bits() == score.to_bits();
        let (score, mut flags) = if is_narrow { (&narrow[..], 0) } else { (&wide[..], WIDE_SCORE) };
        let mut inline = member;
        if member.len() > LONGEST_INLINE {
            self.long.insert(self.long_before(slot), Arc::from(member));
            (inline, flags) = (&print.0, flags | LONG_MEMBER);
        }
        let (start, size, len) = (self.start(slot), score.len() + inline.len(), self.len());
        let entry = resize_range(&mut self.bytes, start..start, size);
        entry[..score.len()].copy_from_slice(score);
        entry[score.len()..].copy_from_slice(inline);

        self.tags.copy_within(slot..len, slot + 1);
        self.tags[slot] = print.tag();
        self.ends.copy_within(slot..len, slot + 1);
        self.ends[slot] = start as u16 | flags;
        self.ends[slot..=len].iter_mut().for_each(|end| *end += size as u16);
        self.len += 1;
    }

    #[inline]
    pub fn remove(&mut self, slots: Range<usize>) {
        if !self.long.is_empty() {
            self.long.drain(self.long_before(slots.start)..self.long_before(slots.end));
        }
        let (span, len) = (self.span(&slots), self.len());
        self.tags.copy_within(slots.end..len, slots.start);
        self.ends.copy_within(slots.end..len, slots.start);
        let moved = &mut self.ends[slots.start..len - slots.len()];
        moved.iter_mut().for_each(|end| *end -= span.len() as u16);
        self.len -= slots.len() as u32;
        self.bytes.drain(span);
        if self.bytes.len() < self.bytes.capacity() / 8 * 5 && self.bytes.capacity() > 256 {
            self.bytes.shrink_to(size_class(self.bytes.len()));
        }
    }

    /// Removes every entry and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
        self.bytes.clear();
        self.long.clear();
    }

    /// Appends entries that come after all of its own.
    pub fn extend_from(&mut self, other: &Self, slots: Range<usize>) {
        let (span, len, base) = (other.span(&slots), self.len(), self.bytes.len());
        let long = other.long_before(slots.start)..other.long_before(slots.end);
        self.long.extend_from_slice(&other.long[long]);
        self.tags[len..len + slots.len()].copy_from_slice(&other.tags[slots.clone()]);
        for (end, old) in self.ends[len..].iter_mut().zip(&other.ends[slots.clone()]) {
            *end = old - span.start as u16 + base as u16;
        }
        self.len += slots.len() as u32;
        reserve_snugly(&mut self.bytes, span.len());
        self.bytes.extend_from_slice(&other.bytes[span]);
    }

    /// Starts loading the leaf itself, without reading it.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_all(std::slice::from_ref(self));
    }

    #[inline]
    pub fn prefetch_entries(&self, slots: Range<usize>) {
        let bytes = &self.bytes[self.span(&slots)];
        prefetch_all(&bytes[..bytes.len().min(MOST_PREFETCHED)]);
    }

    pub fn heap_size(&self) -> usize {
        let long: usize = self.long.iter().map(|member| size_of_val(member) + member.len()).sum();
        size_of::<Self>() + self.bytes.capacity() + long
    }

    pub fn allocations(&self) -> usize {
        2 + self.long.len()
    }
}
