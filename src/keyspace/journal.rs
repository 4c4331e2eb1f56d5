//! What writes have done, for the layers above to act on.

use super::{Garbage, Object};
use crate::collections::packed::Packed;

/// What happened to a key. These are the events of keyspace notifications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Del,
    Expire,
    Expired,
    Evicted,
    /// Its slot has gone to another node.
    Disowned,
    Persist,
    RenameFrom,
    RenameTo,
    MoveFrom,
    MoveTo,
    CopyTo,
    Restore,
    SortStore,

    New,
    Overwritten,
    TypeChanged,
    KeyMiss,

    Set,
    /// One of several keys, whose deadline is announced before its value.
    MSet,
    SetRange,
    SetBit,
    IncrBy,
    IncrByFloat,
    Append,
    PfAdd,
    /// A HyperLogLog saved its estimate. No notification is sent.
    PfCount,
    /// A HyperLogLog only changed its layout, which nobody is told of.
    PfDebug,

    HSet,
    HDel,
    HIncrBy,
    HIncrByFloat,
    HExpire,
    HPersist,
    HExpired,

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
    GeoSearchStore,
    GeoRadiusStore,
    ZUnionStore,
    ZDiffStore,
    ZRangeStore,

    XAdd,
    XDel,
    XTrim,
    XSetId,
    XGroupCreate,
    /// The stream was made for the group.
    XGroupCreateWithKey,
    XGroupSetId,
    XGroupDestroy,
    XGroupCreateConsumer,
    XGroupDelConsumer,
    /// Something that concerns only the clients that are blocked on the key.
    Stirred,
}

impl Event {
    /// Whether it only adds to another event, or reports a read, a change of layout, or a change
    /// to a stream that leaves its entries alone.
    #[inline]
    pub fn is_remark(self) -> bool {
        matches!(
            self,
            Self::New
                | Self::Overwritten
                | Self::TypeChanged
                | Self::KeyMiss
                | Self::PfDebug
                | Self::XSetId
                | Self::XGroupCreate
                | Self::XGroupSetId
                | Self::XGroupDestroy
                | Self::XGroupCreateConsumer
                | Self::XGroupDelConsumer
        )
    }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<'a> {
    Key {
        db: usize,
        key: &'a [u8],
        event: Event,
    },
    /// `names` is a run of the key and some of its fields. [`Event::HExpired`] follows.
    FieldsExpired {
        db: usize,
        names: &'a [u8],
    },
    Flushed {
        db: usize,
    },
    Swapped {
        dbs: [usize; 2],
    },
}

/// A list of effects that allocates nothing for each.
#[derive(Debug, Default)]
pub struct Effects {
    /// Each with the length of its key, which is left out here and follows the last in `keys`.
    listed: Vec<(Effect<'static>, usize)>,
    keys: Vec<u8>,
}

impl Effects {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Effect<'_>> {
        let mut keys = &self.keys[..];
        self.listed.iter().map(move |&(effect, len)| match effect {
            Effect::Key { db, event, .. } => {
                Effect::Key { db, key: keys.split_off(..len).expect("it was listed"), event }
            }
            Effect::FieldsExpired { db, .. } => {
                Effect::FieldsExpired { db, names: keys.split_off(..len).expect("it was listed") }
            }
            other => other,
        })
    }

    pub fn clear(&mut self) {
        const LARGEST_KEPT: usize = 4096;
        self.listed.clear();
        self.listed.shrink_to(LARGEST_KEPT);
        self.keys.clear();
        self.keys.shrink_to(LARGEST_KEPT);
    }
}

/// Takes down what an edit in several steps does to one key.
pub struct Changes<'a> {
    pub(super) journal: &'a mut Journal,
    pub(super) db: usize,
    pub(super) key: &'a [u8],
}

impl Changes<'_> {
    /// The event is listed even if the count is zero.
    #[inline]
    pub fn record(&mut self, change: Change) {
        self.journal.record(self.db, self.key, change);
    }

    /// Counts changes that are saved and propagated, but that no client hears of.
    #[inline]
    pub fn count_quietly(&mut self, count: usize) {
        self.journal.changes += count as u64;
    }
}

#[derive(Default)]
pub struct Journal {
    /// How many changes commands have made. Expiry and eviction are not counted.
    pub changes: u64,
    /// Whether anything wants every effect.
    pub lists_all: bool,
    /// Whether anything wants to hear of expired or evicted keys.
    pub lists_expiry: bool,
    /// Whether anything wants to hear of reads that found no key.
    pub lists_misses: bool,
    /// Whether anything wants to hear that a key is new or overwritten. It implies `lists_all`.
    pub lists_arrivals: bool,
    pub effects: Effects,
    pub garbage: Garbage,
}

impl Journal {
    #[inline(always)]
    pub(super) fn record(&mut self, db: usize, key: &[u8], change: Change) {
        self.changes += change.count as u64;
        if self.lists_all {
            self.list(db, key, change.event);
        }
    }

    pub(super) fn record_loss(&mut self, db: usize, key: &[u8], event: Event) {
        if self.lists_all || self.lists_expiry {
            self.list(db, key, event);
        }
    }

    pub(super) fn list_expired_fields(&mut self, db: usize, key: &[u8], fields: &[Box<[u8]>]) {
        for fields in fields.chunks(1024) {
            let names: Packed =
                std::iter::once(key).chain(fields.iter().map(Box::as_ref)).collect();
            self.effects.listed.push((Effect::FieldsExpired { db, names: &[] }, names.run().len()));
            self.effects.keys.extend_from_slice(names.run());
        }
        self.list(db, key, Event::HExpired);
    }

    /// Remarks on a value of type `new` that takes the place of one of type `old`.
    pub(super) fn remark_overwrite(&mut self, db: usize, key: &[u8], old: Option<&str>, new: &str) {
        if let Some(old) = old {
            self.remark(db, key, Event::Overwritten);
            if old != new {
                self.remark(db, key, Event::TypeChanged);
            }
        }
    }

    pub(super) fn remark(&mut self, db: usize, key: &[u8], event: Event) {
        if self.lists_arrivals {
            self.list(db, key, event);
        }
    }

    pub(super) fn record_sweeping(&mut self, keys: usize, effect: Effect<'static>) {
        // One more than the keys, so that it counts as a change even if there were none.
        self.changes += keys as u64 + 1;
        if self.lists_all {
            self.effects.listed.push((effect, 0));
        }
    }

    #[inline(never)]
    pub(super) fn list(&mut self, db: usize, key: &[u8], event: Event) {
        self.effects.listed.push((Effect::Key { db, key: &[], event }, key.len()));
        self.effects.keys.extend_from_slice(key);
    }

    #[inline(always)]
    pub(super) fn dispose(&mut self, object: Option<Object>) {
        if let Some(object) = object {
            self.garbage.dispose(object, 0);
        }
    }
}
