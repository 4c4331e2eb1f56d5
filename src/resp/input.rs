//! A connection's unexecuted bytes, and the batch of requests parsed from them.

use std::ops::Range;

use bytes::BufMut;
use bytes::buf::Limit;

use super::parser::{Limits, Parser, ProtocolError};
use super::request::{Batch, Span};

/// How many requests are parsed, prefetched and executed together.
pub const BATCH: usize = 64;

const BUFFER: usize = 64 * 1024;
/// A read is not worth making into less room than this.
const MIN_READ: usize = 8 * 1024;
/// After this many words a batch takes no further requests.
const BATCH_WORDS: usize = 256;

#[derive(Debug, Default)]
pub struct Input {
    buffer: Vec<u8>,
    parser: Parser,
    /// Ranges of the parser's spans. Spans after the last range belong to a partial request.
    requests: Vec<Range<usize>>,
    executed: usize,
    /// Whether the last batch had a large word, or the partial request has one.
    expects_large: bool,
    /// Reported once the requests before it have been executed.
    error: Option<ProtocolError>,
}

impl Input {
    /// Where the next bytes go.
    #[inline]
    pub fn read_target(&mut self) -> Limit<&mut Vec<u8>> {
        self.return_overrun();
        let all_parsed = self.parser.position == self.buffer.len();
        if all_parsed && self.parser.arriving.as_ref().is_some_and(|word| word.missing() > 0) {
            let word = self.parser.arriving.as_mut().expect("just checked");
            // Left there, the copied bytes would be held twice until the request has run.
            self.buffer
                .truncate(self.buffer.len().saturating_sub(std::mem::take(&mut word.copied)));
            self.parser.position = self.buffer.len();
            self.expects_large = true;
            let room = word.make_room(MIN_READ);
            return (&mut word.bytes).limit(room);
        }
        if all_parsed || self.buffer.capacity() - self.buffer.len() < MIN_READ {
            self.drop_executed_bytes();
        }
        if self.buffer.capacity() - self.buffer.len() < MIN_READ {
            self.buffer.reserve(BUFFER);
        }
        // What comes with a large word's length has to be copied, so there should be little of it.
        let room = self.buffer.capacity() - self.buffer.len();
        (&mut self.buffer).limit(if self.expects_large { MIN_READ } else { room })
    }

    /// Moves bytes that were read past the end of a large word to where they belong.
    #[inline]
    fn return_overrun(&mut self) {
        if let Some(word) = self.parser.arriving.as_mut().filter(|word| word.bytes.len() > word.len)
        {
            self.buffer.extend(word.bytes.drain(word.len..));
        }
    }

    /// Adds all of `bytes` to the buffer. A large word among them is copied again when it is parsed.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.drop_executed_bytes();
        self.buffer.extend_from_slice(bytes);
    }

    /// Takes back all bytes of an input that has parsed none, and leaves it idle.
    #[inline]
    pub fn take_unparsed(&mut self) -> Box<[u8]> {
        debug_assert!(self.parser.position == 0 && self.parser.missing_words == 0);
        let bytes = self.buffer[..].into();
        self.buffer.clear();
        bytes
    }

    /// Whether every byte has been executed, so that another connection could use this.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.parser.position == self.buffer.len()
            && self.parser.missing_words == 0
            && self.executed == self.requests.len()
            && self.error.is_none()
    }

    /// Drops what the executed requests held, and what an unusual one made the buffers grow to.
    #[inline]
    pub fn reset(&mut self) {
        debug_assert!(self.is_idle());
        if self.buffer.capacity() > BUFFER || self.parser.spans.capacity() > 16 * BATCH_WORDS {
            *self = Self::default();
        }
        self.drop_executed_requests();
        self.buffer.clear();
        self.parser.position = 0;
    }

    /// The memory that unexecuted requests hold.
    pub fn size(&self) -> usize {
        let Parser { spans, large_len, arriving, .. } = &self.parser;
        self.buffer.len() - self.first_needed_byte()
            + size_of_val(&spans[..])
            + large_len
            + arriving.as_ref().map_or(0, |word| word.bytes.capacity())
    }

    /// The requests to execute next. It is empty when more bytes are needed.
    #[inline]
    pub fn batch(&mut self, limits: Limits) -> Result<Batch<'_>, ProtocolError> {
        if self.executed == self.requests.len() {
            self.drop_executed_requests();
            if self.error.is_none() {
                self.error = self.parse(limits, BATCH, BATCH_WORDS).err();
            }
            if let (Some(error), []) = (self.error, &self.requests[..]) {
                return Err(error);
            }
        }
        Ok(self.parsed())
    }

    /// Those of them that are parsed already.
    #[inline]
    pub fn parsed(&self) -> Batch<'_> {
        let waiting = &self.requests[self.executed..];
        let requests = &waiting[..waiting.len().min(BATCH)];
        Batch {
            buffer: &self.buffer,
            spans: &self.parser.spans,
            large: &self.parser.large,
            requests,
        }
    }

    /// Parses what a logged-in client has sent, so that the thread that executes it need not.
    ///
    /// Only that thread knows the present limit on a word. So this stops at one that is over the
    /// lowest limit that can be set, and leaves it to [`Self::batch`].
    pub fn parse_ahead(&mut self) {
        const LIMITS: Limits = Limits { max_bulk_len: 1 << 20, authenticated: true };
        if self.executed == self.requests.len() && self.error.is_none() {
            self.drop_executed_requests();
            let error = self.parse(LIMITS, usize::MAX, 16 * BATCH_WORDS).err();
            self.error = error.filter(|error| *error != ProtocolError::BadLength);
        }
    }

    /// Where its bytes, words and requests start, for loading what another core has written.
    #[inline]
    pub fn addresses(&self) -> [*const u8; 3] {
        [self.buffer.as_ptr(), self.parser.spans.as_ptr().cast(), self.requests.as_ptr().cast()]
    }

    pub fn has_buffer(&self) -> bool {
        self.buffer.capacity() > 0
    }

    /// Gives an input that has no buffer yet a smaller one than usual.
    pub fn start_with_room(&mut self, room: usize) {
        if !self.has_buffer() {
            self.buffer.reserve_exact(room);
        }
    }

    /// Adds bytes as a read from the socket would.
    pub fn receive(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let mut target = self.read_target();
            let count = bytes.len().min(target.remaining_mut());
            target.put_slice(bytes.split_off(..count).expect("it is that long"));
        }
    }

    /// Marks the first `count` requests of the batch as executed.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.executed += count;
    }

    #[inline]
    fn parse(
        &mut self,
        limits: Limits,
        requests: usize,
        words: usize,
    ) -> Result<(), ProtocolError> {
        // A login lifts the limits for the very next request.
        let most = if limits.authenticated { requests } else { 1 };
        self.return_overrun();
        let mut first = 0;
        while self.requests.len() < most
            && first < words
            && self.parser.advance(&mut self.buffer, limits)?
        {
            let end = self.parser.spans.len();
            if end > first {
                self.requests.push(first..end);
                first = end;
            }
        }
        Ok(())
    }

    #[inline]
    fn drop_executed_requests(&mut self) {
        let Some(last) = self.requests.last() else { return };
        let Parser { spans, large, large_len, .. } = &mut self.parser;
        spans.drain(..last.end);
        self.expects_large = !large.is_empty();
        if self.expects_large {
            let done =
                spans.iter().find(|span| span.is_large()).map_or(large.len(), |span| span.start);
            *large_len -= large.drain(..done).map(|word| word.len()).sum::<usize>();
            spans.iter_mut().filter(|span| span.is_large()).for_each(|span| span.start -= done);
        }
        self.requests.clear();
        self.executed = 0;
    }

    fn first_needed_byte(&self) -> usize {
        let in_buffer = |span: &&Span| !span.is_large();
        self.parser.spans.iter().find(in_buffer).map_or(self.parser.position, |span| span.start)
    }

    /// Moves the needed bytes to the front, if that frees at least as many as it moves.
    fn drop_executed_bytes(&mut self) {
        let done = self.first_needed_byte();
        if done > 0 && done >= self.buffer.len() - done {
            self.buffer.drain(..done);
            self.parser.position -= done;
            let in_buffer = self.parser.spans.iter_mut().filter(|span| !span.is_large());
            in_buffer.for_each(|span| span.start -= done);
        }
    }
}
