//! The commands that reproduce the keyspace, for the log and the replicas to drain.

use crate::engine::{Args, Bookmark, Engine, Feed, HistoryId};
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
    redis_only: Option<&'static str>,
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
            self.listed.extend_from(&self.words);
            self.words.clear();
            self.listed_count += 1;
        }
    }

    /// Ends the replacement with a command, after any that [`Self::also`] was given.
    #[inline]
    pub fn last(&mut self, write: impl FnOnce(&mut Self) -> &mut Self) -> Replay {
        if self.listed_count == 0 {
            return self.instead(write);
        }
        self.also(write);
        Replay::LISTED
    }

    /// Says that the running command has no form that Valkey could apply.
    pub fn note_redis_only(&mut self, what: &'static str) {
        self.redis_only = Some(what);
    }

    /// The latest such command since this was last asked.
    pub fn take_redis_only(&mut self) -> Option<&'static str> {
        self.redis_only.take()
    }

    pub fn word(&mut self, word: &[u8]) -> &mut Self {
        self.words.bulk(word);
        self.count += 1;
        self
    }

    /// A word of the running command, which is not copied if it is large.
    #[inline]
    pub fn argument(&mut self, args: &Args<'_>, index: usize) -> &mut Self {
        self.words.word_of(args, index);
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

bitflags::bitflags! {
    /// As scripts number them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Targets: u8 {
        const LOG = 1;
        const REPLICAS = 2;
    }
}

#[derive(Debug, Default)]
pub struct Propagation {
    pub log: Feed,
    /// On a replica this has its master's commands, not its own.
    pub replicas: Feed,
    /// Present while the data is exactly what that history holds at the end of `replicas`.
    pub history: Option<HistoryId>,
    /// What the running script keeps its writes from.
    pub skipped: Targets,
    pub(in crate::engine) wanted: Targets,
}

impl Propagation {
    /// Where the data stands, for a reader of the replicas' stream that may start there.
    pub fn bookmark(&mut self) -> Option<Bookmark> {
        if self.wanted.contains(Targets::REPLICAS) {
            self.replicas.db = None;
        }
        let (offset, db) = (self.replicas.offset(), self.replicas.db.unwrap_or(0));
        self.history.map(|id| Bookmark { id, offset, db })
    }

    /// Makes the replicas' stream, which is empty, go on from a bookmark.
    pub fn go_on_from(&mut self, bookmark: Bookmark) {
        self.replicas.restart_at(bookmark.offset);
        (self.history, self.replicas.db) = (Some(bookmark.id), Some(bookmark.db));
    }

    /// The memory that the streams hold until they are drained.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.log.stream.capacity() + self.replicas.stream.capacity()
    }

    #[inline]
    pub(in crate::engine) fn end_atomic(&mut self) {
        self.log.end_atomic();
        self.replicas.end_atomic();
    }

    /// Has `write` add commands about `db` to each feed that is wanted and not `skipped`.
    #[inline(always)]
    fn add(&mut self, skipped: Targets, db: usize, is_atomic: bool, write: impl Fn(&mut Feed)) {
        let targets = self.wanted - skipped;
        let feeds = [(Targets::LOG, &mut self.log), (Targets::REPLICAS, &mut self.replicas)];
        for (_, feed) in feeds.into_iter().filter(|(target, _)| targets.contains(*target)) {
            feed.prepare(db, is_atomic);
            write(feed);
        }
    }
}

impl<S> Engine<S> {
    /// Starts or stops filling a feed.
    pub fn propagate_to(&mut self, target: Targets, on: bool) {
        if self.propagation.wanted.contains(target) != on {
            self.propagation.wanted.set(target, on);
            self.replayer.wanted = !self.propagation.wanted.is_empty();
            self.refresh_observers();
            // Replicas that come over from another master have selected what that one said.
            if target == Targets::REPLICAS && on {
                self.propagation.replicas.db = None;
            }
        }
    }

    #[inline]
    pub fn is_propagating(&self) -> bool {
        self.replayer.wanted
    }

    #[inline]
    pub(in crate::engine) fn propagate_command(
        &mut self,
        args: &Args<'_>,
        changed: bool,
        replay: Replay,
    ) {
        if self.replayer.listed_count > 0 {
            return self.propagate_listed();
        }
        let (Replayer { words, count, .. }, propagation) =
            (&mut self.replayer, &mut self.propagation);
        let (db, is_atomic) = (self.keyspace.selected(), self.unit.is_atomic);
        if changed && replay.replaced {
            propagation.add(propagation.skipped, db, is_atomic, |Feed { stream, .. }| {
                stream.array(*count);
                stream.extend_from(words);
            });
        } else if changed {
            propagation.add(propagation.skipped, db, is_atomic, |feed| feed.request(args));
        }
        if std::mem::take(count) > 0 {
            words.clear();
        }
    }

    fn propagate_listed(&mut self) {
        let Replayer { listed, listed_count, .. } = &mut self.replayer;
        let is_atomic = (std::mem::take(listed_count) > 1) | self.unit.is_atomic;
        let (skipped, db) = (self.propagation.skipped, self.keyspace.selected());
        self.propagation.add(skipped, db, is_atomic, |feed| feed.stream.extend_from(listed));
        listed.clear();
        if !self.unit.is_atomic {
            self.propagation.end_atomic();
        }
    }

    /// The replicas' subscribers hear a message too.
    pub(in crate::engine) fn propagate_message(&mut self, args: &Args<'_>) {
        let (skipped, db) = (self.propagation.skipped | Targets::LOG, self.keyspace.selected());
        self.propagation.add(skipped, db, self.unit.is_atomic, |feed| feed.request(args));
    }

    pub(in crate::engine) fn propagate_expiry<'a>(
        &mut self,
        db: usize,
        command: &[u8],
        names: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    ) {
        self.propagation.add(
            Targets::empty(),
            db,
            self.unit.is_atomic,
            |Feed { stream, .. }| {
                stream.array(1 + names.len());
                stream.bulk(command);
                names.clone().for_each(|name| stream.bulk(name));
            },
        );
    }
}
