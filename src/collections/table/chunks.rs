//! The bytes of a page: up to sixteen chunks, addressed by one 16-bit offset.
//!
//! Records are added at the end and never span chunks. Chunks of a few equal sizes leave the
//! allocator nothing to fragment.

use std::ops::Range;

use crate::memory::prefetch;

const CHUNK: usize = 4096;
pub const MAX_CHUNKS: usize = 16;
pub const MAX_BYTES: usize = MAX_CHUNKS * CHUNK;

/// How a new chunk is sized.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    /// In steps, so that a small table stays small.
    Gradual,
    /// Whole, for a page that is about to fill it, or to be trimmed.
    Bulk,
}

#[derive(Clone, Debug, Default)]
#[repr(C)]
pub struct Chunks {
    count: u16,
    /// How much of each is used.
    ends: [u16; MAX_CHUNKS],
    /// Held here, since a list elsewhere would cost each lookup an address translation.
    chunks: [Box<[u8]>; MAX_CHUNKS],
}

/// The chunk that an offset is in.
#[inline(always)]
pub fn number_of(offset: u16) -> usize {
    usize::from(offset) / CHUNK
}

impl Chunks {
    /// From `offset` to the end of its chunk, used or not.
    #[inline(always)]
    pub fn at(&self, offset: u16) -> &[u8] {
        &self.chunks[number_of(offset)][usize::from(offset) % CHUNK..]
    }

    #[inline(always)]
    pub fn at_mut(&mut self, offset: u16) -> &mut [u8] {
        &mut self.chunks[number_of(offset)][usize::from(offset) % CHUNK..]
    }

    /// The used part of a chunk, which is a row of live and dead records.
    #[inline]
    pub fn used(&self, number: usize) -> Option<&[u8]> {
        (number < self.count.into()).then(|| &self.chunks[number][..usize::from(self.ends[number])])
    }

    /// From `offset` to the end of that part.
    #[inline]
    pub fn used_from_mut(&mut self, offset: u16) -> &mut [u8] {
        let number = number_of(offset);
        &mut self.chunks[number][usize::from(offset) % CHUNK..usize::from(self.ends[number])]
    }

    /// The offsets of that part.
    #[inline]
    pub fn offsets(&self, number: usize) -> Option<Range<usize>> {
        self.used(number).map(|used| number * CHUNK..number * CHUNK + used.len())
    }

    /// The chunk that records are added to. While there is none, that is the empty first.
    #[inline(always)]
    fn last(&self) -> usize {
        usize::from(self.count.saturating_sub(1)) % MAX_CHUNKS
    }

    /// The offset after the last record.
    #[inline]
    pub fn end(&self) -> usize {
        self.last() * CHUNK + usize::from(self.ends[self.last()])
    }

    #[inline]
    pub fn prefetch(&self, offset: u16) {
        let start =
            self.chunks[number_of(offset)].as_ptr().wrapping_add(usize::from(offset) % CHUNK);
        prefetch(start);
        prefetch(start.wrapping_add(63));
    }

    /// Starts loading the place where the next record goes, if it has up to `size` bytes.
    #[inline(always)]
    pub fn prefetch_end(&self, size: usize) {
        let end = self.chunks[self.last()].as_ptr().wrapping_add(self.ends[self.last()].into());
        (0..=size.div_ceil(64)).for_each(|line| prefetch(end.wrapping_add(line * 64)));
    }

    /// The very last byte is never used, so that any count of bytes fits 16 bits.
    #[inline]
    pub fn has_room_for(&self, size: usize) -> bool {
        self.end() + size < MAX_BYTES
    }

    /// How many more bytes can follow the last record in its chunk.
    #[inline]
    pub fn room_in_last(&self) -> usize {
        (CHUNK - usize::from(self.ends[self.last()])).min(MAX_BYTES - 1 - self.end())
    }

    /// Adds `size` bytes at the end, and returns their offset and them.
    #[inline(always)]
    pub fn allocate(&mut self, size: usize, growth: Growth) -> (u16, &mut [u8]) {
        if usize::from(self.ends[self.last()]) + size > self.chunks[self.last()].len() {
            self.make_room(size, growth);
        }
        let last = self.last();
        let start = usize::from(self.ends[last]);
        self.ends[last] += size as u16;
        ((last * CHUNK + start) as u16, &mut self.chunks[last][start..start + size])
    }

    #[cold]
    fn make_room(&mut self, size: usize, growth: Growth) {
        if self.count == 0 || usize::from(self.ends[self.last()]) + size > CHUNK {
            assert!(usize::from(self.count) < MAX_CHUNKS, "callers check for room");
            self.count += 1;
        }
        let needed = usize::from(self.ends[self.last()]) + size;
        // Beside many full chunks, steps of under a quarter would save too little to pay.
        let needed = if self.end() > MAX_BYTES / 4 { needed.max(CHUNK / 4) } else { needed };
        self.resize_last(if growth == Growth::Bulk { CHUNK } else { gradual_size(needed) });
    }

    pub fn trim(&mut self) {
        if self.count > 0 {
            self.resize_last(gradual_size(usize::from(self.ends[self.last()])));
        }
    }

    fn resize_last(&mut self, size: usize) {
        let last = &mut self.chunks[self.last()];
        let mut bytes = std::mem::take(last).into_vec();
        bytes.reserve_exact(size.saturating_sub(bytes.len()));
        bytes.resize(size, 0);
        *last = bytes.into();
    }

    /// Takes back the `size` bytes at `offset` if they are the last, and says whether they were.
    #[inline]
    pub fn take_back(&mut self, offset: u16, size: usize) -> bool {
        let are_last = number_of(offset) == self.last() && usize::from(offset) + size == self.end();
        if are_last {
            self.ends[number_of(offset)] -= size as u16;
        }
        are_last
    }

    pub fn heap_size(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }
}

fn gradual_size(needed: usize) -> usize {
    if needed <= CHUNK / 4 {
        needed.next_power_of_two()
    } else {
        needed.next_multiple_of(CHUNK / 4)
    }
}
