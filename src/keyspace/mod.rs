//! The databases, and the only ways to read and change what they hold.
//!
//! Reads take `&self`, so a command can hold several values at once. What a read would change
//! (removing an expired key, noting an access) waits for [`Keyspace::settle`]. Every write starts
//! from an [`Entry`], or is one of the few that move whole keys or databases.

mod entry;
mod eviction;
mod expiry;
mod field_expiry;
mod garbage;
mod journal;
mod libraries;
mod object;
mod prefetch;
mod read;
mod repacking;
mod restore;
mod rota;
mod slot_index;
mod snapshot;
#[cfg(test)]
mod tests;
mod transfer;
mod unsettled;
mod usage;

use std::cell::{Cell, RefCell};

pub use self::entry::{Entry, Opened, Ttl};
use self::eviction::Round;
pub use self::expiry::ExpiryMode;
use self::field_expiry::TimedHashes;
pub use self::garbage::{Discarded, Garbage};
pub use self::journal::{Change, Changes, Effect, Event, Journal};
pub use self::libraries::Libraries;
pub use self::object::{AnyView, Object, Type};
pub use self::prefetch::Probes;
pub use self::read::{DbSize, Item};
pub use self::repacking::{HoleFinder, Repacking};
pub use self::restore::{Arrivals, Restored, RestoredValue};
use self::rota::Rota;
use self::slot_index::SlotIndex;
use self::snapshot::Snapshot;
pub use self::snapshot::{Frozen, FrozenEntry};
pub use self::transfer::{Address, Transfer};
use self::unsettled::Unsettled;
use self::usage::Stamp;
pub use self::usage::{Usage, Use};
use crate::collections::table::{Position, Table};
use crate::config::Config;

type Database = Table<Object, { size_of::<Stamp>() }>;

const LARGEST_BUFFER_KEPT: usize = 64 << 10;

/// The key holds another type of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WrongType;

#[derive(Debug, Default)]
pub struct Stats {
    pub hits: Cell<u64>,
    pub misses: Cell<u64>,
    pub expired: u64,
    pub expired_fields: u64,
    pub evicted: u64,
}

pub struct Keyspace {
    dbs: Vec<Database>,
    /// By database.
    timed_hashes: Vec<TimedHashes>,
    /// False only if all of those are empty.
    has_timed_hashes: bool,
    /// Present in cluster mode, which has one database.
    slot_index: Option<Box<SlotIndex>>,
    libraries: Libraries,
    selected: usize,
    /// Unix time in milliseconds. It stands still during a command.
    now: i64,
    /// Whether the running command is a script's.
    pub is_scripted: bool,
    pub usage: Usage,
    round: Round,
    /// Present while values are to be repacked.
    pub hole_finder: Option<HoleFinder>,
    /// How many bytes repacking has moved.
    pub repacked: usize,
    expiry_mode: ExpiryMode,
    is_expiry_held: bool,
    unsettled: RefCell<Unsettled>,
    has_unsettled: Cell<bool>,
    /// The latest use is kept apart from those. For most commands it is all there is.
    last_use: Cell<Option<(Position, Stamp)>>,
    /// Where a value that lies in its entry is edited.
    scratch: Vec<u8>,
    /// Where background work goes on.
    expiry_turn: Rota,
    field_expiry_turn: Rota,
    sweep_turn: usize,
    snapshot: Option<Box<Snapshot>>,
    pub journal: Journal,
    pub stats: Stats,
}

impl Keyspace {
    pub fn new(databases: usize) -> Self {
        Self {
            dbs: std::iter::repeat_with(Database::default).take(databases).collect(),
            timed_hashes: std::iter::repeat_with(TimedHashes::default).take(databases).collect(),
            has_timed_hashes: false,
            slot_index: None,
            libraries: Libraries::default(),
            selected: 0,
            now: 0,
            is_scripted: false,
            usage: Usage::default(),
            round: Round::default(),
            hole_finder: None,
            repacked: 0,
            expiry_mode: ExpiryMode::Delete,
            is_expiry_held: false,
            unsettled: RefCell::default(),
            has_unsettled: Cell::new(false),
            last_use: Cell::new(None),
            scratch: Vec::new(),
            expiry_turn: Rota::default(),
            field_expiry_turn: Rota::default(),
            sweep_turn: 0,
            snapshot: None,
            journal: Journal::default(),
            stats: Stats::default(),
        }
    }

    pub fn configured(config: &Config) -> Self {
        let mut space = Self::new(config.databases);
        space.slot_index = config.cluster_enabled.then(SlotIndex::new);
        space.usage.configure(config);
        space
    }

    /// Takes the data of `loaded` in place of its own, while no snapshot runs.
    pub fn adopt(&mut self, loaded: Self) {
        assert!(self.snapshot.is_none() && loaded.dbs.len() == self.dbs.len());
        self.settle();
        self.libraries.adopt(loaded.libraries);
        let old = std::mem::replace(&mut self.dbs, loaded.dbs);
        let timed = std::mem::replace(&mut self.timed_hashes, loaded.timed_hashes);
        self.has_timed_hashes = loaded.has_timed_hashes;
        let index = std::mem::replace(&mut self.slot_index, loaded.slot_index);
        if old.iter().any(|db| !db.is_empty()) {
            old.into_iter().for_each(|table| self.journal.garbage.push_table(table));
            self.journal.garbage.push((timed, index), |_| 0);
        }
    }

    /// Whether there is neither a key nor a function library.
    pub fn is_empty(&self) -> bool {
        self.libraries.is_empty() && self.dbs.iter().all(Database::is_empty)
    }

    pub fn databases(&self) -> usize {
        self.dbs.len()
    }

    /// The database that keys refer to.
    #[inline]
    pub fn selected(&self) -> usize {
        self.selected
    }

    #[inline]
    pub fn select(&mut self, db: usize) {
        self.settle();
        assert!(db < self.dbs.len());
        self.selected = db;
    }

    /// Unix time in milliseconds.
    #[inline]
    pub fn now(&self) -> i64 {
        self.now
    }

    #[inline]
    pub fn set_now(&mut self, now: i64) {
        self.now = now;
        self.usage.set_now(now);
    }

    #[inline(always)]
    fn db(&self) -> &Database {
        &self.dbs[self.selected]
    }

    /// Looks at the next pages of each database, and compacts those that have gathered garbage.
    /// Buffers that some large key or value has stretched are dropped too.
    pub fn sweep(&mut self, pages_per_db: usize) {
        self.settle();
        if self.scratch.capacity() > LARGEST_BUFFER_KEPT {
            self.scratch = Vec::new();
        }
        self.round.drop_if_large();
        for db in self.dbs.iter_mut().filter(|db| !db.is_empty()) {
            for turn in 0..pages_per_db.min(db.page_count()) {
                db.sweep(self.sweep_turn + turn);
            }
        }
        self.sweep_turn += pages_per_db;
    }
}
