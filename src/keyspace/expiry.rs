//! Removing keys whose deadline has passed.

use super::{Event, Keyspace};
use crate::collections::table::{Key, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpiryMode {
    Delete,
    /// Expired keys look absent, but stay until a command deletes them: for a replica.
    Hide,
    /// Deadlines are stored but never pass: for replaying commands, whose stream has the deletes.
    Ignore,
}

impl Keyspace {
    pub fn expiry_mode(&self) -> ExpiryMode {
        self.expiry_mode
    }

    pub fn set_expiry_mode(&mut self, mode: ExpiryMode) {
        self.settle();
        self.expiry_mode = mode;
    }

    /// While it is held, what has expired looks absent, but only a write to it removes it.
    pub fn hold_expiry(&mut self, is_held: bool) {
        self.is_expiry_held = is_held;
    }

    #[inline]
    pub(super) fn removes_expired(&self) -> bool {
        self.expiry_mode == ExpiryMode::Delete && !self.is_expiry_held
    }

    #[inline(always)]
    pub(super) fn has_passed(&self, deadline: Option<i64>) -> bool {
        deadline
            .is_some_and(|deadline| deadline < self.now && self.expiry_mode != ExpiryMode::Ignore)
    }

    /// Whether the commands come from a log rather than from a client.
    #[inline]
    pub fn is_replaying(&self) -> bool {
        self.expiry_mode == ExpiryMode::Ignore
    }

    /// Whether giving a key this deadline deletes it.
    #[inline]
    pub fn is_due_on_arrival(&self, deadline: i64) -> bool {
        deadline <= self.now && self.expiry_mode == ExpiryMode::Delete
    }

    /// Removes the expired keys of one page, and returns false once there are none anywhere.
    pub fn expire_some(&mut self) -> bool {
        self.settle();
        if !self.removes_expired() {
            return false;
        }
        let (mut keys, mut ends) = (Vec::new(), Vec::new());
        for _ in 0..self.dbs.len() {
            let db = self.expiry_turn.db();
            let looked = self.dbs[db].take_due(self.now, |key| {
                keys.extend_from_slice(key);
                ends.push(keys.len());
            });
            self.expiry_turn.note_look(looked, self.dbs.len());
            if looked {
                let mut start = 0;
                for end in ends {
                    self.expire_key(db, &keys[std::mem::replace(&mut start, end)..end]);
                }
                return true;
            }
        }
        false
    }

    pub(super) fn expire_key(&mut self, db: usize, key: &[u8]) {
        if let Some((at, _)) = self.dbs[db].find(Key::new(key)) {
            self.expire_at(db, at, key);
        }
    }

    #[inline(never)]
    pub(super) fn expire_at(&mut self, db: usize, at: Position, key: &[u8]) {
        self.drop_key(db, at, key, Event::Expired);
        self.stats.expired += 1;
    }

    /// Removes a key of the selected database that another server has now.
    pub fn disown(&mut self, key: &[u8]) {
        if let Some((at, _)) = self.db().find(Key::new(key)) {
            self.drop_key(self.selected, at, key, Event::Disowned);
            self.journal.changes += 1;
        }
    }

    /// Removes a key that no command has deleted.
    #[inline]
    pub(super) fn drop_key(&mut self, db: usize, at: Position, key: &[u8], event: Event) {
        self.before_change(db, at);
        self.forget_fields(db, at);
        let object = self.unlink(db, at, Key::new(key));
        self.journal.dispose(object);
        self.journal.record_loss(db, key, event);
    }
}
