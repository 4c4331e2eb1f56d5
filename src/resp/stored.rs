//! Requests that outlive the buffer that they were read from, or never were in one.

use std::ops::Range;

use bytes::Bytes;

use super::LARGE;
use super::buffer::Buffer;
use super::request::{Batch, Request, Span};

#[derive(Debug, Default)]
pub struct Stored {
    buffer: Buffer,
    spans: Vec<Span>,
    large: Vec<Bytes>,
    large_len: usize,
    requests: Vec<Range<usize>>,
}

impl Stored {
    /// One request, which must have a word.
    pub fn of<'a>(words: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut stored = Self::default();
        words.for_each(|word| stored.push_word(word));
        stored.end_request();
        stored
    }

    #[inline]
    pub fn push(&mut self, request: &Request<'_>) {
        for index in 0..request.len() {
            match request.shared(index) {
                Some(large) => self.push_large(large.clone()),
                None => self.push_word(request.word(index)),
            }
            self.spans.last_mut().expect("just pushed").memo = request.memo(index).clone();
        }
        self.end_request();
    }

    /// Adds a word to the request that [`Self::end_request`] will complete.
    #[inline]
    pub fn push_word(&mut self, word: &[u8]) {
        if word.len() >= LARGE {
            return self.push_large(Bytes::copy_from_slice(word));
        }
        self.spans.push(Span::new(self.buffer.len(), word.len()));
        self.buffer.extend(word);
    }

    fn push_large(&mut self, word: Bytes) {
        self.spans.push(Span::new(self.large.len(), word.len()));
        self.large_len += word.len();
        self.large.push(word);
    }

    /// The request must have a word.
    #[inline]
    pub fn end_request(&mut self) {
        let first = self.requests.last().map_or(0, |last| last.end);
        assert!(first < self.spans.len());
        self.requests.push(first..self.spans.len());
    }

    #[inline]
    pub fn batch(&self) -> Batch<'_> {
        Batch {
            buffer: &self.buffer,
            spans: &self.spans,
            large: &self.large,
            requests: &self.requests,
        }
    }

    /// The memory that the requests hold.
    #[inline]
    pub fn size(&self) -> usize {
        self.buffer.len()
            + size_of_val(&self.spans[..])
            + size_of_val(&self.requests[..])
            + self.large_len
    }

    /// Keeps the buffers, unless they have grown unusually large.
    #[inline]
    pub fn clear(&mut self) {
        const LARGEST_KEPT: usize = 4096;
        if self.size() > LARGEST_KEPT || !self.large.is_empty() {
            *self = Self::default();
        }
        self.buffer.truncate(0);
        self.spans.clear();
        self.requests.clear();
    }
}
