//! The stream of commands that reproduces the keyspace, for a log or a replica to drain.

use super::{Args, Engine};
use crate::resp::Output;

/// How to replay a command that changed something. A [`Replayer`] holds any replacement.
#[derive(Debug)]
#[must_use]
pub struct Replay {
    replaced: bool,
}

impl Replay {
    /// This time the command depended on neither time nor chance, or changed nothing.
    pub const VERBATIM: Self = Self { replaced: false };
    /// The commands given to [`Replayer::also`] take its place.
    pub const LISTED: Self = Self { replaced: true };
}

/// Takes down the commands that are propagated in place of the running one.
#[derive(Debug, Default)]
pub struct Replayer {
    wanted: bool,
    words: Output,
    count: usize,
    /// Whole commands, for a replacement that is several.
    listed: Output,
    listed_count: usize,
}

impl Replayer {
    /// Whether anything is propagated, so that preparing a replacement is worth it.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.wanted
    }

    /// `write` runs only if the replacement is wanted.
    #[inline]
    pub fn instead(&mut self, write: impl FnOnce(&mut Self) -> &mut Self) -> Replay {
        if self.wanted {
            write(self);
        }
        Replay { replaced: true }
    }

    /// Adds one of several commands, which are propagated as a transaction.
    #[inline]
    pub fn also(&mut self, write: impl FnOnce(&mut Self) -> &mut Self) {
        if self.wanted {
            write(self);
            self.listed.array(std::mem::take(&mut self.count));
            self.words.pieces().for_each(|piece| self.listed.copy(piece));
            self.words.advance(self.words.len());
            self.listed_count += 1;
        }
    }

    pub fn word(&mut self, word: &[u8]) -> &mut Self {
        self.words.bulk(word);
        self.count += 1;
        self
    }

    pub fn words<T: AsRef<[u8]>>(&mut self, words: impl IntoIterator<Item = T>) -> &mut Self {
        words.into_iter().fold(self, |replayer, word| replayer.word(word.as_ref()))
    }

    pub fn int(&mut self, number: i64) -> &mut Self {
        self.word(itoa::Buffer::new().format(number).as_bytes())
    }
}

#[derive(Debug, Default)]
pub struct Propagation {
    pub stream: Output,
    /// The database that the stream has selected.
    db: Option<usize>,
    /// The offset at which `stream` starts.
    start: u64,
    /// Whether the stream has a `MULTI` that awaits its `EXEC`.
    is_in_transaction: bool,
}

impl Propagation {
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

    pub(super) fn end_atomic(&mut self) {
        if std::mem::take(&mut self.is_in_transaction) {
            self.stream.copy(b"*1\r\n$4\r\nEXEC\r\n");
        }
    }

    #[inline]
    fn begin(&mut self, db: usize, is_atomic: bool, words: usize) -> &mut Output {
        self.prepare(db, is_atomic);
        self.stream.array(words);
        &mut self.stream
    }

    #[inline]
    fn prepare(&mut self, db: usize, is_atomic: bool) {
        if self.db.replace(db) != Some(db) {
            self.stream.array(2);
            self.stream.bulk(b"SELECT");
            self.stream.bulk_int(db as i64);
        }
        if is_atomic && !std::mem::replace(&mut self.is_in_transaction, true) {
            self.stream.copy(b"*1\r\n$5\r\nMULTI\r\n");
        }
    }
}

impl<S> Engine<S> {
    /// Starts or stops filling [`Propagation::stream`].
    pub fn set_propagating(&mut self, on: bool) {
        self.replayer.wanted = on;
        self.refresh_observers();
    }

    #[inline]
    pub fn is_propagating(&self) -> bool {
        self.replayer.wanted
    }

    #[inline]
    pub(super) fn propagate_command(&mut self, args: &Args<'_>, changed: bool, replay: Replay) {
        if self.replayer.listed_count > 0 {
            return self.propagate_listed();
        }
        let Replayer { words, count, .. } = &mut self.replayer;
        let (db, is_atomic) = (self.keyspace.selected(), self.unit.is_atomic);
        if changed && replay.replaced {
            let stream = self.propagation.begin(db, is_atomic, *count);
            words.pieces().for_each(|piece| stream.copy(piece));
        } else if changed {
            let stream = self.propagation.begin(db, is_atomic, args.len());
            for index in 0..args.len() {
                match args.shared(index) {
                    Some(large) => stream.bulk_shared(large.clone()),
                    None => stream.bulk(args.word(index)),
                }
            }
        }
        if std::mem::take(count) > 0 {
            words.advance(words.len());
        }
    }

    fn propagate_listed(&mut self) {
        let Replayer { listed, listed_count, .. } = &mut self.replayer;
        let is_several = std::mem::take(listed_count) > 1;
        self.propagation.prepare(self.keyspace.selected(), self.unit.is_atomic || is_several);
        listed.pieces().for_each(|piece| self.propagation.stream.copy(piece));
        listed.advance(listed.len());
        if !self.unit.is_atomic {
            self.propagation.end_atomic();
        }
    }

    pub(super) fn propagate_expiry<'a>(
        &mut self,
        db: usize,
        command: &[u8],
        names: impl ExactSizeIterator<Item = &'a [u8]>,
    ) {
        if self.is_propagating() {
            let stream = self.propagation.begin(db, self.unit.is_atomic, 1 + names.len());
            stream.bulk(command);
            names.for_each(|name| stream.bulk(name));
        }
    }
}
