//! Telling everything that follows keys what has happened to them.

use super::{ClientSlot, Engine};
use crate::keyspace::{Effect, Event};

impl<S> Engine<S> {
    /// Must follow every change to what is in use. While nothing is, a command pays one branch.
    pub(super) fn refresh_observers(&mut self) {
        let journal = &mut self.keyspace.journal;
        journal.lists_all = !self.watchers.is_empty() || !self.blocking.is_idle();
        journal.lists_expiry = self.replayer.is_wanted();
        // What is listed already must still be applied.
        self.is_observed = journal.lists_all || journal.lists_expiry || !journal.effects.is_empty();
    }

    /// `cause` is the client whose command had the effects, if one did.
    #[inline]
    pub(super) fn apply_effects(&mut self, cause: Option<ClientSlot>) {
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
            if self.keyspace.journal.effects.is_empty() {
                effects.clear();
                self.keyspace.journal.effects = effects;
            }
        }
    }

    #[inline]
    fn apply(&mut self, effect: Effect<'_>, _cause: Option<ClientSlot>) {
        match effect {
            Effect::Key { db, key, event } => {
                if event == Event::Expired {
                    self.propagate_expiry(db, key);
                }
                self.trip_watches(db, key);
                self.blocking.note_change(db, key);
            }
            Effect::Flushed { db } => self.trip_watches_in(db),
            Effect::Swapped { dbs: [one, other] } if one != other => {
                for db in [one, other] {
                    self.trip_watches_in(db);
                    self.blocking.note_swap(db);
                }
            }
            Effect::Swapped { .. } => {}
        }
    }
}
