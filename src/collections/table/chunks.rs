//! The bytes of a page: up to sixteen chunks, addressed by one 16-bit offset.
//!
//! Records are added at the end and never span chunks. Chunks of a few equal sizes leave the
//! allocator nothing to fragment.

use std::ops::Range;

use crate::collections::memory::prefetch;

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
    chunks: Vec<Box<[u8]>>,
    /// How much of each is used. Lookups do not read this, which keeps what they do read dense.
    ends: [u16; MAX_CHUNKS],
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
        self.chunks.get(number).map(|chunk| &chunk[..usize::from(self.ends[number])])
    }

    /// The offsets of that part.
    #[inline]
    pub fn offsets(&self, number: usize) -> Option<Range<usize>> {
        self.used(number).map(|used| number * CHUNK..number * CHUNK + used.len())
    }

    /// The offset after the last record.
    #[inline]
    pub fn end(&self) -> usize {
        self.chunks
            .len()
            .checked_sub(1)
            .map_or(0, |last| last * CHUNK + usize::from(self.ends[last]))
    }

    #[inline]
    pub fn prefetch(&self, offset: u16) {
        let start =
            self.chunks[number_of(offset)].as_ptr().wrapping_add(usize::from(offset) % CHUNK);
        prefetch(start);
        prefetch(start.wrapping_add(63));
    }

    /// Starts loading the place where the next record goes.
    #[inline]
    pub fn prefetch_end(&self) {
        if let Some(last) = self.chunks.last() {
            prefetch(last.as_ptr().wrapping_add(self.end() % CHUNK));
        }
    }

    /// The very last byte is never used, so that any count of bytes fits 16 bits.
    #[inline]
    pub fn has_room_for(&self, size: usize) -> bool {
        self.end() + size < MAX_BYTES
    }

    /// Adds `size` bytes at the end, and returns their offset and them.
    #[inline(always)]
    pub fn allocate(&mut self, size: usize, growth: Growth) -> (u16, &mut [u8]) {
        let last = self.chunks.len().wrapping_sub(1);
        if self
            .chunks
            .get(last)
            .is_none_or(|chunk| usize::from(self.ends[last]) + size > chunk.len())
        {
            self.make_room(size, growth);
        }
        let last = self.chunks.len() - 1;
        let start = usize::from(self.ends[last]);
        self.ends[last] += size as u16;
        ((last * CHUNK + start) as u16, &mut self.chunks[last][start..start + size])
    }

    #[cold]
    fn make_room(&mut self, size: usize, growth: Growth) {
        if self.chunks.is_empty() || usize::from(self.ends[self.chunks.len() - 1]) + size > CHUNK {
            self.chunks.push(Box::default());
        }
        let needed = usize::from(self.ends[self.chunks.len() - 1]) + size;
        self.resize_last(if growth == Growth::Bulk { CHUNK } else { gradual_size(needed) });
    }

    pub fn trim(&mut self) {
        if let Some(last) = self.chunks.len().checked_sub(1) {
            self.resize_last(gradual_size(usize::from(self.ends[last])));
        }
    }

    fn resize_last(&mut self, size: usize) {
        let last = self.chunks.last_mut().expect("there is one");
        let mut bytes = std::mem::take(last).into_vec();
        bytes.reserve_exact(size.saturating_sub(bytes.len()));
        bytes.resize(size, 0);
        *last = bytes.into();
    }

    /// Takes back the `size` bytes at `offset` if they are the last, and says whether they were.
    #[inline]
    pub fn take_back(&mut self, offset: u16, size: usize) -> bool {
        let are_last =
            number_of(offset) + 1 == self.chunks.len() && usize::from(offset) + size == self.end();
        if are_last {
            self.ends[number_of(offset)] -= size as u16;
        }
        are_last
    }

    pub fn heap_size(&self) -> usize {
        self.chunks.iter().map(|chunk| size_of::<Box<[u8]>>() + chunk.len()).sum()
    }
}

fn gradual_size(needed: usize) -> usize {
    if needed <= CHUNK / 4 {
        needed.next_power_of_two()
    } else {
        needed.next_multiple_of(CHUNK / 4)
    }
}
