//! Telling everything that follows keys what has happened to them.

use crate::collections::packed::Items;
use crate::config::Notify;
use crate::engine::{ClientSlot, Engine};
use crate::keyspace::{Effect, Event, Keyspace};

impl<S> Engine<S> {
    /// Must follow every change to what is in use. While nothing is, a command pays one branch.
    pub(in crate::engine) fn refresh_observers(&mut self) {
        let (events, losses) = (self.audible_events(), Notify::EXPIRED | Notify::EVICTED);
        let is_writable_replica = self.is_writable_replica();
        let journal = &mut self.keyspace.journal;
        journal.lists_all = !self.watchers.is_empty()
            || is_writable_replica
            || !self.blocking.is_idle()
            || self.tracking.is_active()
            || !(events - losses - Notify::MISS).is_empty();
        journal.lists_expiry = self.replayer.is_wanted() || events.intersects(losses);
        journal.lists_misses = events.contains(Notify::MISS);
        journal.lists_arrivals =
            events.intersects(Notify::NEW | Notify::OVERWRITTEN | Notify::TYPE_CHANGED);
        // What is listed already must still be applied.
        self.is_observed = journal.lists_all
            || journal.lists_expiry
            || journal.lists_misses
            || !journal.effects.is_empty();
    }

    /// Puts other data in place of all that there is, as if every database had been flushed.
    pub fn replace_keyspace(&mut self, loaded: Keyspace) {
        (0..self.keyspace.databases()).for_each(|db| self.keyspace.flush(db));
        self.keyspace.adopt(loaded);
        self.follow_own_changes();
    }

    /// Deletes some keys of a slot that is served elsewhere, and says whether any are left.
    pub fn drop_some_of_slot(&mut self, slot: u16) -> bool {
        let has_more = self.keyspace.drop_some_of_slot(slot);
        self.apply_effects(None);
        has_more
    }

    /// Deletes keys that `MIGRATE` has put on another server.
    pub fn delete_moved<'a>(&mut self, db: usize, keys: impl Iterator<Item = &'a [u8]>) {
        if !(self.standing.is_replica && self.config.replica_read_only) {
            self.keyspace.in_db(db, |space| keys.for_each(|key| space.disown(key)));
            self.follow_own_changes();
        }
    }

    /// Ends a change that no command has made: applies its effects, and serves whom it unblocks.
    pub(in crate::engine) fn follow_own_changes(&mut self) {
        self.apply_effects(None);
        if self.blocking.has_ready() {
            self.serve_blocked();
        }
    }

    /// `cause` is the client whose command had the effects, if one did.
    #[inline]
    pub(in crate::engine) fn apply_effects(&mut self, cause: Option<ClientSlot>) {
        if !self.keyspace.journal.effects.is_empty() {
            self.apply_listed_effects(cause);
        }
    }

    #[inline(never)]
    fn apply_listed_effects(&mut self, cause: Option<ClientSlot>) {
        // Looking at a key can expire it, which is one more effect.
        while !self.keyspace.journal.effects.is_empty() {
            let mut effects = std::mem::take(&mut self.keyspace.journal.effects);
            effects.iter().for_each(|effect| self.apply(effect, cause));
            // A flush of all databases is one invalidation.
            if self.tracking.is_active() && effects.iter().any(replaces_database) {
                self.invalidate_all();
            }
            if self.keyspace.journal.effects.is_empty() {
                effects.clear();
                self.keyspace.journal.effects = effects;
            }
        }
        if !self.is_atomic() {
            self.broadcast_changes();
        }
    }

    #[inline]
    fn apply(&mut self, effect: Effect<'_>, cause: Option<ClientSlot>) {
        match effect {
            Effect::Key { db, key, event: Event::Stirred } => self.blocking.note_change(db, key),
            Effect::Key { db, key, event } if event.is_remark() => self.notify(db, key, event),
            Effect::Key { db, key, event } => {
                if matches!(event, Event::Expired | Event::Evicted | Event::Disowned) {
                    self.propagate_expiry(db, b"DEL", std::iter::once(key));
                }
                if self.is_writable_replica() {
                    self.note_local_deadline(db, key, event);
                }
                self.trip_watches(db, key);
                if may_unblock(event) {
                    self.blocking.note_change(db, key);
                }
                if self.tracking.is_active() {
                    // A client that comes upon an expired key has not written it.
                    let is_expiry = matches!(event, Event::Expired | Event::HExpired);
                    self.invalidate(key, cause.filter(|_| !is_expiry));
                }
                self.notify(db, key, event);
            }
            Effect::FieldsExpired { db, names } => {
                self.propagate_expiry(db, b"HDEL", Items::of_run(names))
            }
            Effect::Flushed { db } => {
                self.drop_local_deadlines(db);
                self.trip_watches_in(db);
                self.blocking.note_swap(db);
            }
            Effect::Swapped { dbs: [one, other] } if one != other => {
                self.local_deadlines.swap(one, other);
                for db in [one, other] {
                    self.trip_watches_in(db);
                    self.blocking.note_swap(db);
                }
            }
            Effect::Swapped { .. } => {}
        }
    }
}

/// Every blocked reader of a stream runs again after such an event. Removing entries gives none of
/// them anything, nor an earlier claim, and leaves the stream and its groups in place.
fn may_unblock(event: Event) -> bool {
    !matches!(event, Event::Expire | Event::Persist | Event::XDel | Event::XTrim)
}

fn replaces_database(effect: Effect<'_>) -> bool {
    match effect {
        Effect::Key { .. } | Effect::FieldsExpired { .. } => false,
        Effect::Flushed { .. } => true,
        Effect::Swapped { dbs: [one, other] } => one != other,
    }
}
