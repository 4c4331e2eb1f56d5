//! `WATCH`: which keys would make a client's next transaction fail.

use std::collections::BTreeMap;

use super::key_map::KeyMap;
use crate::collections::table::Key;
use crate::engine::clients::memory::size_of_name;
use crate::engine::{ClientSlot, Engine};

/// For each key, the clients whose watch it has not tripped yet, and whether it existed for each.
pub(in crate::engine) type Watchers = KeyMap<BTreeMap<ClientSlot, bool>>;

#[derive(Debug, Default)]
pub struct Watch {
    keys: Vec<(usize, Box<[u8]>)>,
    tripped: bool,
    /// An estimate of the memory that they take, here and among the watchers.
    pub(in crate::engine) size: usize,
}

impl Watch {
    pub fn count(&self) -> usize {
        self.keys.len()
    }

    pub fn is_tripped(&self) -> bool {
        self.tripped
    }
}

impl<S> Engine<S> {
    /// Watches a key of the selected database.
    pub fn watch(&mut self, slot: ClientSlot, key: Key<'_>) {
        if self.clients[slot].watch.tripped {
            return;
        }
        // A key that has expired already goes now, so that its removal is no change.
        let (db, exists) = (self.keyspace.selected(), self.exists(self.keyspace.selected(), key));
        self.apply_effects(None);
        if self.watchers.get_or_default(db, key.bytes).insert(slot, exists).is_none() {
            let watch = &mut self.clients[slot].watch;
            watch.keys.push((db, key.bytes.into()));
            watch.size += size_of_name(key.bytes);
        }
        self.refresh_observers();
    }

    #[inline]
    pub fn unwatch(&mut self, slot: ClientSlot) {
        if self.clients[slot].watch.keys.is_empty() {
            return;
        }
        for (db, key) in std::mem::take(&mut self.clients[slot].watch).keys {
            self.watchers.shrink(db, &key, |clients| {
                clients.remove(&slot);
                clients.is_empty()
            });
        }
        self.refresh_observers();
    }

    pub fn watched_keys(&self) -> usize {
        self.watchers.len()
    }

    /// Whether a watched key has changed, which includes having expired unseen.
    #[inline]
    pub(in crate::engine) fn is_watch_tripped(&mut self, slot: ClientSlot) -> bool {
        if self.clients[slot].watch.keys.is_empty() {
            return false;
        }
        let keys = std::mem::take(&mut self.clients[slot].watch.keys);
        for (db, key) in &keys {
            // On a replica an expired key is only hidden, so no removal trips the watch.
            let existed = self.watchers.get_mut(*db, key).and_then(|it| it.get(&slot).copied());
            if !self.exists(*db, Key::new(key)) && existed == Some(true) {
                self.clients[slot].watch.tripped = true;
            }
        }
        self.clients[slot].watch.keys = keys;
        self.apply_effects(None);
        self.clients[slot].watch.tripped
    }

    #[inline]
    pub(in crate::engine) fn trip_watches(&mut self, db: usize, key: &[u8]) {
        for slot in self.watchers.remove(db, key).iter().flat_map(BTreeMap::keys) {
            self.clients[*slot].watch.tripped = true;
        }
    }

    /// After a database was replaced whole. A key that was missing, and still is, has not changed.
    pub(in crate::engine) fn trip_watches_in(&mut self, db: usize) {
        let watched = self.watchers.in_db(db).map(|(key, clients)| {
            (Box::<[u8]>::from(key), clients.values().any(|&existed| existed))
        });
        for (key, existed) in watched.collect::<Vec<_>>() {
            if existed || self.exists(db, Key::new(&key)) {
                self.trip_watches(db, &key);
            }
        }
    }

    /// Removes the key if it has expired.
    fn exists(&mut self, db: usize, key: Key<'_>) -> bool {
        self.keyspace.in_db(db, |space| space.peek(key).is_some())
    }
}
