//! A stream of commands for one kind of reader, and places in a master's history.

use std::fmt;

use crate::engine::Args;
use crate::resp::Output;
use crate::text::integer;

/// Names one master's history of writes: forty hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HistoryId([u8; 20]);

impl HistoryId {
    pub const NONE: Self = Self([0; 20]);

    pub fn random(rng: &mut impl rand::Rng) -> Self {
        Self(rand::RngExt::random(rng))
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }
}

impl fmt::Display for HistoryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// The state of the data after so many bytes of a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookmark {
    pub id: HistoryId,
    pub offset: u64,
    /// The database that the stream has selected there.
    pub db: usize,
}

impl Bookmark {
    /// Takes only the lower half of the range, which leaves the offset room to grow.
    pub fn parse_offset(text: &[u8]) -> Option<u64> {
        integer::parse(text).filter(|offset| *offset < i64::MAX / 2)?.try_into().ok()
    }
}

#[derive(Debug, Default)]
pub struct Feed {
    pub stream: Output,
    /// The database that the stream has selected.
    pub(in crate::engine) db: Option<usize>,
    /// The offset at which `stream` starts.
    start: u64,
    /// Whether the stream has a `MULTI` that awaits its `EXEC`.
    is_in_transaction: bool,
}

impl Feed {
    /// The offset at which the stream ends.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.start + self.stream.len() as u64
    }

    /// Removes the stream and gives it with its offset. The empty `next` takes its place.
    pub fn take(&mut self, next: Output) -> (u64, Output) {
        let end = self.offset();
        (std::mem::replace(&mut self.start, end), std::mem::replace(&mut self.stream, next))
    }

    /// Makes the stream, which is empty, go on at `offset` for a reader that starts there.
    pub fn restart_at(&mut self, offset: u64) {
        assert!(self.stream.is_empty());
        (self.start, self.db) = (offset, None);
    }

    /// Adds a command that concerns no database.
    pub fn say(&mut self, words: &[&str]) {
        self.stream.bulks(words.iter());
    }

    #[inline]
    pub(in crate::engine) fn request(&mut self, args: &Args<'_>) {
        self.stream.array(args.len());
        (0..args.len()).for_each(|index| self.stream.word_of(args, index));
    }

    /// Comes before each command about a database.
    #[inline]
    pub(in crate::engine) fn prepare(&mut self, db: usize, is_atomic: bool) {
        if self.db.replace(db) != Some(db) {
            self.stream.array(2);
            self.stream.bulk(b"SELECT");
            self.stream.bulk_int(db as i64);
        }
        if is_atomic && !std::mem::replace(&mut self.is_in_transaction, true) {
            self.stream.copy(b"*1\r\n$5\r\nMULTI\r\n");
        }
    }

    #[inline]
    pub(in crate::engine) fn end_atomic(&mut self) {
        if std::mem::take(&mut self.is_in_transaction) {
            self.stream.copy(b"*1\r\n$4\r\nEXEC\r\n");
        }
    }
}
