//! Removing the fields of hashes whose deadline has passed.
//!
//! Reads pass over such fields. A write first removes those that it names, so that it has the same
//! effect when it is replayed, and the cron removes the rest.

use super::{Entry, Event, ExpiryMode, Item, Keyspace, Type, WrongType};
use crate::collections::hash::{Field, Hash, HashView, LiveHash};
use crate::collections::table::{Key, Position, Table, Value};
use crate::collections::value::{Collection, View};

/// The hashes of one database that have a field with a deadline.
#[derive(Default)]
pub(super) struct TimedHashes {
    /// By key. No field of a hash is due before the deadline of its entry here.
    keys: Table<()>,
    /// Keys that `keys` has reported as due. Each must have its entry made anew.
    due: Vec<Box<[u8]>>,
}

impl TimedHashes {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    fn forget(&mut self, key: Key<'_>) {
        if let Some((at, _)) = self.keys.find(key) {
            self.keys.remove(at);
        }
    }
}

impl Keyspace {
    /// Reads a hash on a client's behalf. A missing key reads as an empty one.
    #[inline(always)]
    pub fn hash(&self, key: Key<'_>) -> Result<LiveHash<'_>, WrongType> {
        let stored = self.get::<Hash>(key)?.unwrap_or(HashView::EMPTY);
        Ok(LiveHash { stored, now: self.horizon() })
    }

    /// Reads a field that a write to another key may depend on. If it has expired, its removal is
    /// propagated before that write.
    pub fn hash_field(&self, key: Key<'_>, name: Key<'_>) -> Option<Field<'_>> {
        let field = self.get::<Hash>(key).ok()??.field(name)?;
        if !field.is_due(self.horizon()) {
            return Some(field);
        }
        self.note_expired_field(key, field.name);
        None
    }

    /// Deadlines before this have passed.
    #[inline(always)]
    fn horizon(&self) -> i64 {
        if self.expiry_mode == ExpiryMode::Ignore { i64::MIN } else { self.now }
    }

    /// Must follow the arrival or edit of a hash that has, or had, a field with a deadline.
    #[inline(never)]
    pub(super) fn note_fields(&mut self, db: usize, key: Key<'_>) {
        let hash = self.dbs[db].get(key).and_then(|record| Item(record).typed::<Hash>().ok());
        let hashes = &mut self.timed_hashes[db];
        let Some(earliest) = hash.and_then(HashView::earliest_deadline) else {
            return hashes.forget(key);
        };
        self.has_timed_hashes = true;
        match hashes.keys.find(key) {
            Some((_, noted)) if noted.deadline() <= Some(earliest) => {}
            Some((at, _)) => hashes.keys.set_deadline(at, key, Some(earliest)),
            None => hashes.keys.insert_new(key, [], Value::Inline(0, &[]), Some(earliest)),
        }
    }

    /// Must come before the value at `at` is replaced or removed.
    #[inline(always)]
    pub(super) fn forget_fields(&mut self, db: usize, at: Position) {
        if self.has_timed_hashes {
            self.forget_if_timed(db, at);
        }
    }

    #[inline(never)]
    fn forget_if_timed(&mut self, db: usize, at: Position) {
        let item = Item(self.dbs[db].record(at));
        if item.typed::<Hash>().is_ok_and(|hash| hash.may_have_due(i64::MAX)) {
            self.timed_hashes[db].forget(Key::new(item.key()));
        }
    }

    /// Removes up to a page of expired fields, and returns false once there are none anywhere.
    pub fn expire_some_fields(&mut self) -> bool {
        self.settle();
        if !self.has_timed_hashes || !self.removes_expired() {
            return false;
        }
        let now = self.now;
        for _ in 0..self.dbs.len() {
            let db = self.field_expiry_turn.db();
            let TimedHashes { keys, due } = &mut self.timed_hashes[db];
            let key = due.pop();
            let found_work = key.is_some() || keys.take_due(now, |key| due.push(key.into()));
            self.field_expiry_turn.note_look(found_work, self.dbs.len());
            if let Some(key) = key {
                let key = Key::new(&key);
                self.timed_hashes[db].forget(key);
                self.remove_fields(db, key, |hash, report| hash.remove_due(now, report));
            }
            if found_work {
                return true;
            }
        }
        self.has_timed_hashes = self.timed_hashes.iter().any(|hashes| hashes.len() > 0);
        false
    }

    /// Removes those of the named fields that have expired.
    #[inline(never)]
    pub(super) fn expire_named<'k>(&mut self, key: Key<'_>, names: impl Iterator<Item = Key<'k>>) {
        let hash = self.db().get(key).and_then(|record| Item(record).typed::<Hash>().ok());
        let is_due = |name| hash?.field(name).filter(|field| field.is_due(self.horizon()));
        let due: Vec<_> = names.filter(|&name| is_due(name).is_some()).collect();
        if !due.is_empty() {
            self.remove_fields(self.selected, key, |hash, report| {
                for name in due {
                    if hash.remove_all(std::iter::once(name), |_| {}) > 0 {
                        report(name.bytes);
                    }
                }
            });
        }
    }

    /// Lets `remove` take expired fields from a hash, which counts as neither a use nor a change.
    fn remove_fields(
        &mut self,
        db: usize,
        key: Key<'_>,
        remove: impl FnOnce(&mut Hash, &mut dyn FnMut(&[u8])),
    ) {
        let Some((at, record)) = self.dbs[db].find(key) else { return };
        let Ok(view) = Item(record).typed::<Hash>() else { return };
        let (stamp, deadline) = (record.meta(), record.deadline());
        if self.has_passed(deadline) {
            return self.expire_at(db, at, key.bytes);
        }
        let mut copy = (!record.is_beside()).then(|| view.to_owned());
        self.before_change(db, at);
        let table = &mut self.dbs[db];
        let hash = match &mut copy {
            Some(copy) => copy,
            None => table.object_mut(at).and_then(Hash::of_mut).expect("it lies beside"),
        };
        let mut removed = Vec::<Box<[u8]>>::new();
        remove(hash, &mut |name| removed.push(name.into()));
        let is_void = hash.is_void();
        if is_void {
            let object = self.unlink(db, at, key);
            self.journal.dispose(object);
        } else if let Some(copy) = copy.filter(|_| !removed.is_empty()) {
            let inline = copy.run().and_then(Hash::inline).expect("it has only shrunk");
            table.replace(at, key, stamp, inline, deadline);
        }
        self.note_fields(db, key);
        self.stats.expired_fields += removed.len() as u64;
        if !removed.is_empty() && (self.journal.lists_all || self.journal.lists_expiry) {
            self.journal.list_expired_fields(db, key.bytes, &removed);
            if is_void {
                self.journal.list(db, key.bytes, Event::Del);
            }
        }
    }
}

impl Entry<'_, Hash> {
    /// Must come before a write looks at the named fields.
    #[inline(always)]
    pub fn without_expired<'k>(mut self, names: impl Iterator<Item = Key<'k>>) -> Self {
        let space = &*self.space;
        if space.has_timed_hashes && self.get().is_some_and(|hash| hash.may_have_due(space.now)) {
            self.space.expire_named(self.key, names);
            self.at = self.space.db().find(self.key).map(|(at, _)| at);
        }
        self
    }

    /// Whether giving a field this deadline deletes it.
    #[inline]
    pub fn is_due_on_arrival(&self, deadline: i64) -> bool {
        self.space.is_due_on_arrival(deadline)
    }
}
