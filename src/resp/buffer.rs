//! A byte buffer whose spare room can be written through a plain slice.

use std::ops::{Deref, DerefMut, Range};

use crate::memory::short;

/// Bytes past `len` are initialised but mean nothing, so a writer checks for room once and may
/// write more than it keeps.
#[derive(Debug, Default)]
pub struct Buffer {
    storage: Vec<u8>,
    len: usize,
}

impl Buffer {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.storage.capacity()
    }

    /// Room for `size` bytes at the end, of which [`Self::keep`] then keeps some.
    #[inline(always)]
    pub fn room(&mut self, size: usize) -> &mut [u8] {
        if self.storage.len() < self.len + size {
            self.grow(size);
        }
        &mut self.storage[self.len..self.len + size]
    }

    #[cold]
    fn grow(&mut self, size: usize) {
        /// Filling a little at a time keeps the unused part of a large buffer untouched.
        const STEP: usize = 4096;
        self.storage.resize(self.len + size + STEP.min(self.len + 256), 0);
    }

    #[inline(always)]
    pub fn keep(&mut self, size: usize) {
        self.len += size;
    }

    #[inline(always)]
    pub fn extend(&mut self, bytes: &[u8]) {
        short::copy(self.room(bytes.len()), bytes);
        self.len += bytes.len();
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline]
    pub fn remove(&mut self, range: Range<usize>) {
        if range.end < self.len {
            self.storage.copy_within(range.end..self.len, range.start);
        }
        self.len -= range.len();
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.storage[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[..self.len]
    }
}

/// Buffers that clients take turns with, so that an idle one holds no memory and the next one
/// writes to lines that are in the cache.
#[derive(Debug, Default)]
pub struct Spares {
    buffers: Vec<Buffer>,
    capacity: usize,
}

impl Spares {
    #[inline]
    pub(super) fn take(&mut self) -> Buffer {
        self.buffers.pop().inspect(|buffer| self.capacity -= buffer.capacity()).unwrap_or_default()
    }

    #[inline]
    pub(super) fn put(&mut self, buffer: Buffer) {
        const LARGEST: usize = 1 << 20;
        const TOTAL: usize = 4 << 20;
        if (1..=LARGEST).contains(&buffer.capacity()) && self.capacity < TOTAL {
            self.capacity += buffer.capacity();
            self.buffers.push(buffer);
        }
    }
}
