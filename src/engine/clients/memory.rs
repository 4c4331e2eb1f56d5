//! The limit on what all clients hold together.

use std::collections::BinaryHeap;

use crate::engine::{Client, ClientSlot, Engine, Fate, Relation};

/// A lower limit would disconnect a client for an ordinary request, such as the one that lifts it.
const LOWEST_LIMIT: usize = 128 << 10;

#[derive(Debug, Default)]
pub struct ClientMemory {
    /// In bytes; 0 for none.
    limit: usize,
    /// The sum of each client's `counted_memory`.
    total: usize,
}

/// What registering for a key, topic or prefix takes: the client and the engine each keep the name.
pub(in crate::engine) fn size_of_name(name: &[u8]) -> usize {
    2 * name.len() + 128
}

impl Client {
    /// What it holds in requests, replies and the names that it has registered for. Replies count
    /// in full, since one that shares a stored value keeps that alive.
    pub fn memory(&self) -> usize {
        let labels = self.name.len() + self.library_name.len() + self.library_version.len();
        let queued = if self.transaction.is_open() { self.transaction.size() } else { 0 };
        let blocked = self.blocked.as_ref().map_or(0, |blocked| blocked.size);
        let prefixes = self.tracker.as_ref().map_or(0, |tracker| tracker.size);
        let names = labels + self.watch.size + self.subscriptions_size + prefixes;
        size_of::<Self>() + names + self.input_size + queued + blocked + self.unsent()
    }
}

impl<S> Engine<S> {
    pub(in crate::engine) fn follow_client_memory_limit(&mut self) {
        let limit = self.config.maxmemory_clients.of(self.config.maxmemory);
        let limit = if limit == 0 { 0 } else { limit.max(LOWEST_LIMIT) };
        if std::mem::replace(&mut self.client_memory.limit, limit) != limit && limit > 0 {
            self.clients.slots().into_iter().for_each(|slot| self.recount(slot));
            self.evict_clients();
        }
    }

    /// Follows a change to what the client holds.
    #[inline(always)]
    pub(in crate::engine) fn enforce_total_limit(&mut self, slot: ClientSlot) {
        if self.client_memory.limit > 0 {
            self.recount(slot);
            if self.client_memory.total > self.client_memory.limit {
                self.evict_clients();
            }
        }
    }

    #[inline(never)]
    fn recount(&mut self, slot: ClientSlot) {
        self.uncount(slot);
        let client = &mut self.clients[slot];
        if client.fate != Fate::Killed {
            client.counted_memory = client.memory();
            self.client_memory.total += client.counted_memory;
        }
    }

    pub(in crate::engine) fn uncount(&mut self, slot: ClientSlot) {
        self.client_memory.total -= std::mem::take(&mut self.clients[slot].counted_memory);
    }

    /// Disconnects the largest clients until the others fit.
    #[cold]
    fn evict_clients(&mut self) {
        let evictable = self
            .clients
            .iter()
            .filter(|(_, client)| !client.is_unevictable && client.relation == Relation::Client);
        let mut by_size: BinaryHeap<_> =
            evictable.map(|(slot, client)| (client.counted_memory, slot)).collect();
        while self.client_memory.total > self.client_memory.limit
            && let Some((_, slot)) = by_size.pop()
        {
            self.stats.evicted_clients += 1;
            self.kill_for_passing(slot, "maxmemory-clients");
        }
    }
}
