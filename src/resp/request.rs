//! Parsed requests, as ranges of the bytes that were read.

use std::cell::Cell;
use std::ops::{Index, Range};

use bytes::Bytes;

use super::LARGE;

/// One word of a request.
#[derive(Clone, Debug)]
pub(super) struct Span {
    /// An offset into the read buffer or, for a word of `LARGE` bytes or more, its number.
    pub start: usize,
    pub len: usize,
    pub memo: Memo,
}

/// What has been worked out about a word that is used as a key. Both start at zero.
#[derive(Clone, Debug, Default)]
pub struct Memo {
    pub hash: Cell<u64>,
    pub hint: Cell<u64>,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, len: usize) -> Self {
        Self { start, len, memo: Memo::default() }
    }

    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.len >= LARGE
    }
}

/// A command's name and arguments. It has at least one word.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    buffer: &'a [u8],
    spans: &'a [Span],
    large: &'a Vec<Bytes>,
}

impl<'a> Request<'a> {
    #[inline(always)]
    #[allow(clippy::len_without_is_empty, reason = "a request is never empty")]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> &'a [u8] {
        let span = &self.spans[index];
        if span.is_large() {
            &self.large[span.start]
        } else {
            &self.buffer[span.start..span.start + span.len]
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        (index < self.len()).then(|| self.word(index))
    }

    /// The words from `first` on.
    #[inline]
    pub fn words_from(
        &self,
        first: usize,
    ) -> impl ExactSizeIterator<Item = &'a [u8]> + DoubleEndedIterator + Clone {
        (first..self.len()).map(|index| self.word(index))
    }

    /// The request that starts at word `first`, which must exist.
    pub fn tail(&self, first: usize) -> Self {
        assert!(first < self.len());
        Self { spans: &self.spans[first..], ..*self }
    }

    /// A large word, in the buffer of its own that it was read into.
    #[inline(always)]
    pub fn shared(&self, index: usize) -> Option<&'a Bytes> {
        let span = &self.spans[index];
        span.is_large().then(|| &self.large[span.start])
    }

    #[inline(always)]
    pub fn memo(&self, index: usize) -> &'a Memo {
        &self.spans[index].memo
    }
}

impl Index<usize> for Request<'_> {
    type Output = [u8];

    #[inline(always)]
    fn index(&self, index: usize) -> &[u8] {
        self.word(index)
    }
}

/// The complete requests that wait to be executed.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    pub(super) buffer: &'a [u8],
    pub(super) spans: &'a [Span],
    pub(super) large: &'a Vec<Bytes>,
    pub(super) requests: &'a [Range<usize>],
}

impl<'a> Batch<'a> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    #[inline(always)]
    pub fn request(&self, index: usize) -> Request<'a> {
        let spans = &self.spans[self.requests[index].clone()];
        Request { buffer: self.buffer, spans, large: self.large }
    }
}
