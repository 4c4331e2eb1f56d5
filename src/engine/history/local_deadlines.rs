//! Removing the keys to which a writable replica's own clients have given a deadline. The master
//! knows nothing of that, and so would never send a delete.

use std::collections::BTreeSet;

use crate::collections::table::Key;
use crate::engine::Engine;
use crate::engine::observers::key_map::KeyMap;
use crate::keyspace::{Event, ExpiryMode};

const KEYS_AT_ONCE: usize = 64;

#[derive(Debug, Default)]
pub(in crate::engine) struct LocalDeadlines {
    by_key: KeyMap<i64>,
    in_order: BTreeSet<(i64, usize, Box<[u8]>)>,
}

impl LocalDeadlines {
    fn set(&mut self, db: usize, key: &[u8], deadline: Option<i64>) {
        if let Some(old) = self.by_key.remove(db, key) {
            self.in_order.remove(&(old, db, key.into()));
        }
        if let Some(deadline) = deadline {
            *self.by_key.get_or_default(db, key) = deadline;
            self.in_order.insert((deadline, db, key.into()));
        }
    }

    fn take_due(&mut self, now: i64) -> Option<(usize, Box<[u8]>)> {
        self.in_order.first().filter(|(deadline, ..)| *deadline < now)?;
        let (_, db, key) = self.in_order.pop_first()?;
        self.by_key.remove(db, &key);
        Some((db, key))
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
