//! Removing the keys to which a writable replica's own clients have given a deadline. The master
//! knows nothing of that, and so would never send a delete.

use std::collections::{BTreeMap, BTreeSet};

use crate::collections::table::Key;
use crate::engine::Engine;
use crate::keyspace::{Event, ExpiryMode};

const KEYS_AT_ONCE: usize = 64;

#[derive(Debug, Default)]
struct Deadlines {
    by_key: BTreeMap<Box<[u8]>, i64>,
    in_order: BTreeSet<(i64, Box<[u8]>)>,
}

#[derive(Debug, Default)]
pub(in crate::engine) struct LocalDeadlines {
    by_db: BTreeMap<usize, Deadlines>,
}

impl LocalDeadlines {
    fn set(&mut self, db: usize, key: &[u8], deadline: Option<i64>) {
        let Deadlines { by_key, in_order } = self.by_db.entry(db).or_default();
        if let Some((key, old)) = by_key.remove_entry(key) {
            in_order.remove(&(old, key));
        }
        if let Some(deadline) = deadline {
            by_key.insert(key.into(), deadline);
            in_order.insert((deadline, key.into()));
        }
    }

    fn take_due(&mut self, now: i64) -> Option<(usize, Box<[u8]>)> {
        self.by_db.iter_mut().find_map(|(&db, Deadlines { by_key, in_order })| {
            in_order.first().filter(|(deadline, _)| *deadline < now)?;
            let (_, key) = in_order.pop_first()?;
            by_key.remove(&key);
            Some((db, key))
        })
    }

    pub fn swap(&mut self, one: usize, other: usize) {
        let moved = [(one, other), (other, one)]
            .map(|(from, to)| self.by_db.remove(&from).map(|deadlines| (to, deadlines)));
        self.by_db.extend(moved.into_iter().flatten());
    }
}

impl<S> Engine<S> {
    #[inline]
    pub(in crate::engine) fn is_writable_replica(&self) -> bool {
        self.standing.is_replica && !self.config.replica_read_only
    }

    /// Follows what happens to a key on a writable replica.
    #[inline(never)]
    pub(in crate::engine) fn note_local_deadline(&mut self, db: usize, key: &[u8], event: Event) {
        use Event::*;
        let deadline = match event {
            Del | Expired | Evicted | Persist | RenameFrom | MoveFrom => None,
            // Deadlines are ignored while the master's commands run.
            Expire | Restore | RenameTo | MoveTo | CopyTo
                if self.keyspace.expiry_mode() == ExpiryMode::Hide =>
            {
                // It is hidden already if the deadline was in the past.
                self.keyspace.in_db(db, |space| {
                    space.peek(Key::new(key)).map_or(Some(i64::MIN), |item| item.deadline())
                })
            }
            _ => return,
        };
        self.local_deadlines.set(db, key, deadline);
    }

    pub(in crate::engine) fn drop_local_deadlines(&mut self, db: usize) {
        if let Some(deadlines) = self.local_deadlines.by_db.remove(&db) {
            self.keyspace.journal.garbage.push(deadlines, |_| 0);
        }
    }

    /// Removes some that are due, and says whether there may be more.
    pub(in crate::engine) fn expire_local_keys(&mut self) -> bool {
        let now = self.keyspace.now();
        !self.are_writes_paused()
            && (0..KEYS_AT_ONCE).all(|_| {
                let Some((db, key)) = self.local_deadlines.take_due(now) else { return false };
                // Preparing to write a key removes it if it has expired. It may have changed since.
                self.keyspace.in_db(db, |space| _ = space.any_entry(Key::new(&key)));
                true
            })
    }
}
