//! Handing over the keyspace as it was at one instant, while writes go on.
//!
//! Every entry that exists at that instant is pending until it is *frozen*: by the walk, or by
//! the first write to reach it. Freezing copies a small value and shares a large one's pages.

use super::garbage::size_of_table;
use super::usage::{Reading, Stamp};
use super::{AnyView, Database, Item, Keyspace, Object, Use};
use crate::collections::table::{Position, Value};
use crate::collections::value::View;

/// Frozen entries, which another thread can read.
#[derive(Debug, Default)]
pub struct Frozen {
    heads: Vec<Head>,
    /// Each entry's key, followed by its value if that was inline.
    bytes: Vec<u8>,
    objects: Vec<Object>,
    copied_beside: usize,
    shared: usize,
    /// Present if the keys' use is to be saved.
    reading: Option<Reading>,
}

#[derive(Clone, Copy, Debug)]
struct Head {
    key_len: usize,
    deadline: i64,
    has_deadline: bool,
    db: u16,
    stamp: Stamp,
    /// The form and length of an inline value.
    inline: Option<(u8, u16)>,
}

#[derive(Clone, Copy, Debug)]
pub struct FrozenEntry<'a> {
    pub db: usize,
    pub key: &'a [u8],
    pub deadline: Option<i64>,
    pub used: Option<Use>,
    pub value: AnyView<'a>,
}

impl<'a> FrozenEntry<'a> {
    pub fn new(db: usize, key: &'a [u8], deadline: Option<i64>, value: AnyView<'a>) -> Self {
        Self { db, key, deadline, used: None, value }
    }
}

impl Frozen {
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The memory that freezing took.
    #[inline]
    pub fn copied_size(&self) -> usize {
        size_of_val(&self.heads[..]) + self.bytes.len() + self.copied_beside
    }

    /// That, and the memory that is shared with the keyspace.
    #[inline]
    pub fn total_size(&self) -> usize {
        self.copied_size() + self.shared
    }

    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = FrozenEntry<'_>> {
        let (mut bytes, mut objects) = (&self.bytes[..], self.objects.iter());
        self.heads.iter().map(move |head| {
            let mut take = |len| bytes.split_off(..len).expect("it was pushed");
            let key = take(head.key_len);
            let value = match head.inline {
                Some((form, len)) => Value::Inline(form, take(usize::from(len))),
                None => Value::Beside(objects.next().expect("it was pushed")),
            };
            let deadline = head.has_deadline.then_some(head.deadline);
            FrozenEntry {
                db: usize::from(head.db),
                key,
                deadline,
                used: self.reading.map(|reading| reading.of(head.stamp)),
                value: AnyView::of_stored(value),
            }
        })
    }

    #[inline]
    fn push(&mut self, db: u16, Item(record): Item<'_>) {
        let key = record.key();
        self.bytes.extend_from_slice(key);
        let inline = match record.value() {
            Value::Inline(form, run) => {
                self.bytes.extend_from_slice(run);
                Some((form, run.len() as u16))
            }
            Value::Beside(object) => {
                match object.run_len() {
                    Some(len) => self.copied_beside += len,
                    None => self.shared += object.view().heap_size(),
                }
                self.objects.push(object.clone());
                None
            }
        };
        let (deadline, has_deadline) =
            (record.deadline().unwrap_or(0), record.deadline().is_some());
        let stamp = record.meta();
        self.heads.push(Head { key_len: key.len(), deadline, has_deadline, db, stamp, inline });
    }
}

/// How far the walk is in a table that may have pending entries.
#[derive(Clone, Copy, Debug)]
struct Progress {
    /// The database's number when the snapshot began.
    db: u16,
    cursor: u64,
}

pub(super) struct Snapshot {
    /// By the present number of the database.
    live: Vec<Option<Progress>>,
    /// There is none before this.
    first_live: usize,
    /// Tables that were flushed before the walk was through with them, and their sizes.
    flushed: Vec<(Progress, usize, Database)>,
    flushed_size: usize,
    frozen: Frozen,
}

impl Snapshot {
    pub fn swap(&mut self, one: usize, other: usize) {
        self.live.swap(one, other);
        let moved = [one, other].into_iter().filter(|&db| self.live[db].is_some());
        self.first_live = moved.fold(self.first_live, usize::min);
    }

    /// Keeps a flushed table if the walk needs it, and gives it back otherwise.
    pub fn inherit(&mut self, db: usize, table: Database) -> Option<Database> {
        let Some(progress) = self.live[db].take() else { return Some(table) };
        let size = size_of_table(&table);
        self.flushed_size += size;
        self.flushed.push((progress, size, table));
        None
    }
}

impl Keyspace {
    /// Fixes the instant of a snapshot, and returns how many keys it has. The last snapshot must
    /// have been walked to its end, even if it was not wanted any more.
    pub fn start_snapshot(&mut self) -> usize {
        assert!(self.snapshot.is_none(), "one snapshot runs at a time");
        self.dbs.iter_mut().for_each(Database::start_epoch);
        let progress = |(db, table): (usize, &Database)| {
            let db = u16::try_from(db).expect("the config bounds the databases");
            (!table.is_empty()).then_some(Progress { db, cursor: 0 })
        };
        let live = self.dbs.iter().enumerate().map(progress).collect();
        self.snapshot = Some(Box::new(Snapshot {
            live,
            first_live: 0,
            flushed: Vec::new(),
            flushed_size: 0,
            frozen: Frozen::default(),
        }));
        self.dbs.iter().map(Database::len).sum()
    }

    /// Must come before any change to the entry at `at`, but for its stamp.
    #[inline(always)]
    pub(super) fn before_change(&mut self, db: usize, at: Position) {
        if self.snapshot.is_some() {
            self.freeze(db, at);
        }
    }

    #[inline(never)]
    fn freeze(&mut self, db: usize, at: Position) {
        if let Some(Snapshot { live, frozen, .. }) = self.snapshot.as_deref_mut()
            && let Some(progress) = live[db]
        {
            self.dbs[db].take_if_pending(at, |record| frozen.push(progress.db, Item(record)));
        }
    }

    /// The memory taken by frozen entries that wait for [`Self::walk_snapshot`].
    #[inline]
    pub fn frozen_size(&self) -> usize {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.frozen.copied_size())
    }

    /// All that the snapshot may be keeping alive: frozen entries with what they share, and
    /// flushed tables.
    #[inline]
    pub fn held_for_snapshot(&self) -> usize {
        self.snapshot.as_ref().map_or(0, |it| it.frozen.total_size() + it.flushed_size)
    }

    /// Returns what writes have frozen. Unless `size` is zero, it also freezes the entries of the
    /// next pages, until there is about that much. The flag says that the snapshot has ended.
    pub fn walk_snapshot(&mut self, size: usize) -> (Frozen, bool) {
        /// Pages with nothing pending add no size, but take time.
        const MOST_PAGES: usize = 16;
        let Snapshot { live, first_live, flushed, flushed_size, frozen } =
            self.snapshot.as_deref_mut().expect("one is running");
        let goal = frozen.total_size() + size;
        let mut ended = false;
        for _ in 0..MOST_PAGES {
            if frozen.total_size() >= goal {
                break;
            }
            let mut walk = |progress: &mut Progress, table: &mut Database| {
                let next = table.take_pending(progress.cursor, |record| {
                    frozen.push(progress.db, Item(record));
                    frozen.total_size() < goal
                });
                next.map(|cursor| progress.cursor = cursor).is_none()
            };
            if let Some((progress, size, table)) = flushed.last_mut() {
                if walk(progress, table) {
                    *flushed_size -= *size;
                    self.journal.garbage.push_table(flushed.pop().expect("it was walked").2);
                }
            } else if let Some(db) = (*first_live..live.len()).find(|&db| live[db].is_some()) {
                *first_live = db;
                live[db].take_if(|progress| walk(progress, &mut self.dbs[db]));
            } else {
                ended = true;
                break;
            }
        }
        let frozen = Frozen { reading: self.usage.worth_saving(), ..std::mem::take(frozen) };
        if ended {
            self.snapshot = None;
        }
        (frozen, ended)
    }
}
