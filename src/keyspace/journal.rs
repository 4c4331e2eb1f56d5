//! What writes have done, for the layers above to act on.

use super::Object;
use crate::collections::value::View;

/// What happened to a key. These are the events of keyspace notifications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Del,
    Expire,
    Expired,
    Persist,
    RenameFrom,
    RenameTo,
    MoveFrom,
    MoveTo,
    CopyTo,
    Restore,
    SortStore,

    Set,
    SetRange,
    SetBit,
    IncrBy,
    IncrByFloat,
    Append,

    HSet,
    HDel,
    HIncrBy,
    HIncrByFloat,

    LPush,
    RPush,
    LPop,
    RPop,
    LInsert,
    LSet,
    LRem,
    LTrim,

    SAdd,
    SRem,
    SPop,
    SInterStore,
    SUnionStore,
    SDiffStore,

    ZAdd,
    ZIncr,
    ZRem,
    ZRemRangeByScore,
    ZRemRangeByRank,
    ZRemRangeByLex,
    ZPopMin,
    ZPopMax,
    ZInterStore,
    ZUnionStore,
    ZDiffStore,
    ZRangeStore,
}

/// What an edit did to a value.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Change {
    pub(super) count: usize,
    pub(super) event: Event,
}

impl Change {
    /// `count` elements changed. Zero promises that the value is untouched.
    #[inline]
    pub fn counted(count: usize, event: Event) -> Self {
        Self { count, event }
    }

    #[inline]
    pub fn one(event: Event) -> Self {
        Self::counted(1, event)
    }

    #[inline]
    pub fn when(changed: bool, event: Event) -> Self {
        Self::counted(usize::from(changed), event)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Key { db: usize, key: Box<[u8]>, event: Event },
    Flushed { db: usize },
    Swapped { dbs: [usize; 2] },
}

/// Something whose drop would keep clients waiting.
pub type Garbage = Box<dyn Send>;

/// A value with more allocations than this is freed off the executor.
const CHEAP_ALLOCATIONS: usize = 64;

#[derive(Default)]
pub struct Journal {
    /// How many changes commands have made. Expiry is not counted.
    pub changes: u64,
    /// Whether anything wants every effect.
    pub lists_all: bool,
    /// Whether anything wants to hear of expired keys.
    pub lists_expiry: bool,
    pub effects: Vec<Effect>,
    pub garbage: Vec<Garbage>,
}

impl Journal {
    #[inline(always)]
    pub(super) fn record(&mut self, db: usize, key: &[u8], change: Change) {
        self.changes += change.count as u64;
        if self.lists_all {
            self.list(db, key, change.event);
        }
    }

    pub(super) fn record_expiry(&mut self, db: usize, key: &[u8]) {
        if self.lists_all || self.lists_expiry {
            self.list(db, key, Event::Expired);
        }
    }

    pub(super) fn record_sweeping(&mut self, keys: usize, effect: Effect) {
        // One more than the keys, so that it counts as a change even if there were none.
        self.changes += keys as u64 + 1;
        if self.lists_all {
            self.effects.push(effect);
        }
    }

    #[cold]
    fn list(&mut self, db: usize, key: &[u8], event: Event) {
        self.effects.push(Effect::Key { db, key: key.into(), event });
    }

    #[inline(always)]
    pub(super) fn dispose(&mut self, object: Option<Object>) {
        if let Some(object) = object {
            self.drop_or_defer(object);
        }
    }

    #[inline(never)]
    fn drop_or_defer(&mut self, object: Object) {
        if object.view().allocations() > CHEAP_ALLOCATIONS {
            self.garbage.push(Box::new(object));
        }
    }
}
