//! The request parser. It resumes wherever the bytes ran out, so no byte is parsed twice.

use bytes::Bytes;

use super::LARGE;
use super::request::Span;
use crate::memory::{block_size, prefault};
use crate::text::{integer, words};

/// The longest inline command or length line.
const MAX_LINE: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProtocolError {
    #[error("invalid multibulk length")]
    BadCount,
    #[error("invalid bulk length")]
    BadLength,
    #[error("too big mbulk count string")]
    LongCountLine,
    #[error("too big bulk count string")]
    LongLengthLine,
    #[error("too big inline request")]
    LongInline,
    #[error("unbalanced quotes in request")]
    UnbalancedQuotes,
    #[error("expected '$', got '{}'", char::from(*.0))]
    ExpectedBulk(u8),
    #[error("invalid CRLF in request")]
    ExpectedCrlf,
    #[error("unauthenticated multibulk length")]
    UnauthenticatedCount,
    #[error("unauthenticated bulk length")]
    UnauthenticatedLength,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_bulk_len: usize,
    /// Until it is, a client may send only what it takes to log in.
    pub authenticated: bool,
}

const UNAUTHENTICATED_WORDS: usize = 10;
const UNAUTHENTICATED_BULK_LEN: usize = 16 * 1024;

/// A read into a large word may go this far past it, which saves one more read for its CRLF.
const OVERRUN: usize = 64;
/// A word this long takes many reads anyway, and that room could cost it another page.
const LONGEST_OVERRUN_WORD: usize = 128 * 1024;
/// By how much a large word's buffer grows at a time.
const GROWTH: usize = 8;
/// Once one part in this many has come, it takes its full size, which saves the longest copy.
const LAST_GROWTH: usize = GROWTH * GROWTH;
/// The allocator gives the pages of so large a block back at once, so a new one has none yet.
const ALWAYS_FRESH: usize = 8 << 20;
const PREFAULT_STEP: usize = 512 << 10;

/// A large word on its way into a buffer of its own.
#[derive(Debug)]
pub(super) struct LargeWord {
    pub bytes: Vec<u8>,
    pub len: usize,
    /// How many of its bytes were copied from the read buffer and may still end it.
    pub copied: usize,
    /// Up to where its pages have been asked for.
    prefaulted: usize,
}

impl LargeWord {
    pub fn missing(&self) -> usize {
        self.len.saturating_sub(self.bytes.len())
    }

    /// Gets the buffer ready for a read, and says how many bytes it takes. It grows by `least` or more.
    pub fn make_room(&mut self, least: usize) -> usize {
        self.reserve(least.min(self.missing()));
        let (len, capacity) = (self.bytes.len(), self.bytes.capacity());
        if capacity < ALWAYS_FRESH {
            return capacity - len;
        } else if len >= self.prefaulted {
            self.prefaulted = capacity.min(len + PREFAULT_STEP);
            prefault(&mut self.bytes.spare_capacity_mut()[..self.prefaulted - len]);
        }
        self.prefaulted - len
    }

    /// Grows to at most `LAST_GROWTH` times the bytes that have come, whatever length is declared.
    fn reserve(&mut self, arriving: usize) {
        let needed = self.bytes.len() + arriving;
        if self.bytes.capacity() < needed {
            // Counting down from the whole makes the last step a full one, so little is copied.
            let overrun = if self.len > LONGEST_OVERRUN_WORD { 0 } else { OVERRUN };
            let mut capacity = block_size(self.len + overrun);
            while self.bytes.len() < self.len / LAST_GROWTH && capacity / GROWTH >= needed {
                capacity /= GROWTH;
            }
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Parser {
    /// How much of the buffer has been parsed.
    pub position: usize,
    pub spans: Vec<Span>,
    pub large: Vec<Bytes>,
    /// The sum of their lengths.
    pub large_len: usize,
    pub arriving: Option<LargeWord>,
    /// Words that the current request still lacks. Zero between requests.
    pub missing_words: usize,
    /// How much of an unfinished line is known not to hold its end.
    searched: usize,
}

/// `Ok(None)` asks for more bytes.
type Parsed<T> = Result<Option<T>, ProtocolError>;

impl Parser {
    /// Adds the words of the next request to `spans`, and says whether it is complete.
    /// A complete request may have no words.
    #[inline(always)]
    pub fn advance(&mut self, buffer: &mut [u8], limits: Limits) -> Result<bool, ProtocolError> {
        if self.missing_words == 0 {
            match short_header(&buffer[self.position..], b'*') {
                Some((count, used)) if limits.authenticated => {
                    self.missing_words = count;
                    self.position += used;
                }
                _ if self.begin_slowly(buffer, limits)?.is_none() => return Ok(false),
                _ => {}
            }
        }
        loop {
            if self.arriving.is_none() {
                self.take_short_words(buffer);
            }
            if self.missing_words == 0 {
                return Ok(true);
            }
            if self.take_any_word(buffer, limits)?.is_none() {
                return Ok(false);
            }
            self.missing_words -= 1;
        }
    }

    /// The common case: whole, well-formed words that are too short to meet any limit.
    #[inline(always)]
    fn take_short_words(&mut self, buffer: &[u8]) {
        let (mut position, mut missing) = (self.position, self.missing_words);
        while missing > 0
            && let Some((len, used)) = short_header(&buffer[position..], b'$')
            && let start = position + used
            && buffer.get(start + len..start + len + 2) == Some(b"\r\n")
        {
            self.spans.push(Span::new(start, len));
            position = start + len + 2;
            missing -= 1;
        }
        (self.position, self.missing_words) = (position, missing);
    }

    #[inline(never)]
    fn begin_slowly(&mut self, buffer: &mut [u8], limits: Limits) -> Parsed<()> {
        match buffer.get(self.position) {
            None => return Ok(None),
            Some(b'*') => {}
            Some(_) => return self.take_inline(buffer),
        }
        let Some((digits, used)) = self.header(buffer, ProtocolError::LongCountLine)? else {
            return Ok(None);
        };
        let count = integer::parse(digits).filter(|&count| count <= i64::from(i32::MAX));
        let count = count.ok_or(ProtocolError::BadCount)?.max(0) as usize;
        if !limits.authenticated && count > UNAUTHENTICATED_WORDS {
            return Err(ProtocolError::UnauthenticatedCount);
        }
        self.missing_words = count;
        self.position += used;
        Ok(Some(()))
    }

    fn take_inline(&mut self, buffer: &mut [u8]) -> Parsed<()> {
        let Some(len) = self.line(buffer, b'\n', ProtocolError::LongInline)? else {
            return Ok(None);
        };
        let words = words::split(&buffer[self.position..self.position + len]);
        // Unquoting only shortens, so the words fit where their line was.
        let mut start = self.position;
        for word in words.map_err(|_| ProtocolError::UnbalancedQuotes)? {
            if word.len() >= LARGE {
                self.push_large(word);
            } else {
                buffer[start..start + word.len()].copy_from_slice(&word);
                self.spans.push(Span::new(start, word.len()));
                start += word.len();
            }
        }
        self.position += len + 1;
        Ok(Some(()))
    }

    #[inline(never)]
    fn take_any_word(&mut self, buffer: &[u8], limits: Limits) -> Parsed<()> {
        if self.arriving.is_none() {
            let Some((len, start)) = self.word_header(buffer, limits)? else { return Ok(None) };
            if len < LARGE {
                let Some(end) = after_crlf(buffer, start + len)? else { return Ok(None) };
                self.spans.push(Span::new(start, len));
                self.position = end;
                return Ok(Some(()));
            }
            self.position = start;
            self.arriving = Some(LargeWord { bytes: Vec::new(), len, copied: 0, prefaulted: 0 });
        }
        let word = self.arriving.as_mut().expect("just ensured");
        let arrived = word.missing().min(buffer.len() - self.position);
        word.reserve(arrived);
        word.bytes.extend_from_slice(&buffer[self.position..self.position + arrived]);
        word.copied += arrived;
        self.position += arrived;
        let Some(end) = after_crlf(buffer, self.position)? else { return Ok(None) };
        self.position = end;
        let mut bytes = std::mem::take(&mut word.bytes);
        // It keeps the rest of its last page, where an `APPEND` can go.
        bytes.shrink_to(block_size(word.len));
        self.arriving = None;
        self.push_large(bytes);
        Ok(Some(()))
    }

    /// The length of the next word, and where it starts.
    fn word_header(&mut self, buffer: &[u8], limits: Limits) -> Parsed<(usize, usize)> {
        let Some((digits, used)) = self.header(buffer, ProtocolError::LongLengthLine)? else {
            return Ok(None);
        };
        if buffer[self.position] != b'$' {
            return Err(ProtocolError::ExpectedBulk(buffer[self.position]));
        }
        let len = integer::parse(digits).and_then(|len| usize::try_from(len).ok());
        let len = len.filter(|&len| len <= limits.max_bulk_len).ok_or(ProtocolError::BadLength)?;
        if !limits.authenticated && len > UNAUTHENTICATED_BULK_LEN {
            return Err(ProtocolError::UnauthenticatedLength);
        }
        Ok(Some((len, self.position + used)))
    }

    /// What follows the marker of a length line, and the size of the whole line.
    fn header<'a>(&mut self, buffer: &'a [u8], long: ProtocolError) -> Parsed<(&'a [u8], usize)> {
        let Some(len) = self.line(buffer, b'\r', long)? else { return Ok(None) };
        let digits = buffer.get(self.position + 1..self.position + len).unwrap_or_default();
        Ok(after_crlf(buffer, self.position + len)?.map(|_| (digits, len + 2)))
    }

    /// The length of the line at `position`, without `end`.
    fn line(&mut self, buffer: &[u8], end: u8, long: ProtocolError) -> Parsed<usize> {
        let rest = &buffer[self.position..buffer.len().min(self.position + MAX_LINE + 1)];
        let searched = std::mem::take(&mut self.searched);
        match memchr::memchr(end, &rest[searched..]) {
            Some(found) => Ok(Some(searched + found)),
            None if rest.len() > MAX_LINE => Err(long),
            None => {
                // A short line may yet be taken by the fast path, which does not reset this.
                self.searched = if rest.len() > SHORT_HEADER { rest.len() } else { 0 };
                Ok(None)
            }
        }
    }

    fn push_large(&mut self, word: Vec<u8>) {
        self.spans.push(Span::new(self.large.len(), word.len()));
        self.large_len += word.len();
        self.large.push(word.into());
    }
}

const SHORT_HEADER: usize = 6;

/// Reads a length line of up to three digits, and returns the number and the line's size.
#[inline(always)]
fn short_header(bytes: &[u8], marker: u8) -> Option<(usize, usize)> {
    let digit = |byte: u8| usize::from(byte - b'0');
    let [first, rest @ ..] = bytes.first_chunk::<SHORT_HEADER>()?;
    match *rest {
        _ if *first != marker => None,
        [a @ b'0'..=b'9', b'\r', b'\n', ..] => Some((digit(a), 4)),
        [a @ b'1'..=b'9', b @ b'0'..=b'9', b'\r', b'\n', _] => Some((digit(a) * 10 + digit(b), 5)),
        [a @ b'1'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', b'\r', b'\n'] => {
            Some((digit(a) * 100 + digit(b) * 10 + digit(c), 6))
        }
        _ => None,
    }
}

fn after_crlf(buffer: &[u8], at: usize) -> Parsed<usize> {
    match buffer.get(at..at + 2) {
        None => Ok(None),
        Some(b"\r\n") => Ok(Some(at + 2)),
        Some(_) => Err(ProtocolError::ExpectedCrlf),
    }
}
