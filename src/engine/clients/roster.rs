//! Finding a client by its slot or its id.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use crate::engine::acl::Login;
use crate::engine::{Client, Fate, Peer};

/// A client's place among the connected ones. A later client may get the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientSlot(usize);

impl ClientSlot {
    pub fn index(self) -> usize {
        self.0
    }
}

#[derive(Debug, Default)]
pub struct Clients {
    slots: slab::Slab<Client>,
    by_id: BTreeMap<u64, ClientSlot>,
    last_id: u64,
}

impl Clients {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// In no particular order, and without those that have been killed.
    pub fn iter(&self) -> impl Iterator<Item = (ClientSlot, &Client)> {
        let living = self.slots.iter().filter(|(_, client)| client.fate != Fate::Killed);
        living.map(|(index, client)| (ClientSlot(index), client))
    }

    /// Those of [`Self::iter`], for a loop that changes the engine.
    pub fn slots(&self) -> Vec<ClientSlot> {
        self.iter().map(|(slot, _)| slot).collect()
    }

    /// The client with this id, unless it has been killed.
    pub fn find(&self, id: u64) -> Option<ClientSlot> {
        self.by_id.get(&id).copied().filter(|&slot| self[slot].fate != Fate::Killed)
    }

    /// Like [`Self::iter`], oldest first.
    pub fn in_order(&self) -> impl Iterator<Item = ClientSlot> {
        self.by_id.values().copied().filter(|&slot| self[slot].fate != Fate::Killed)
    }

    /// Whether the client with this id is still in this place.
    pub(in crate::engine) fn holds(&self, slot: ClientSlot, id: u64) -> bool {
        self.slots.get(slot.0).is_some_and(|client| client.id == id && client.fate == Fate::Alive)
    }

    pub(super) fn add(
        &mut self,
        peer: Peer,
        now: i64,
        login: Login,
        authenticated: bool,
    ) -> ClientSlot {
        self.last_id += 1;
        self.by_id.insert(self.last_id, ClientSlot(self.slots.vacant_key()));
        ClientSlot(self.slots.insert(Client::new(self.last_id, peer, now, login, authenticated)))
    }

    pub(super) fn remove(&mut self, slot: ClientSlot) {
        self.by_id.remove(&self.slots.remove(slot.0).id);
    }
}

impl Index<ClientSlot> for Clients {
    type Output = Client;

    #[inline]
    fn index(&self, slot: ClientSlot) -> &Client {
        &self.slots[slot.0]
    }
}

impl IndexMut<ClientSlot> for Clients {
    #[inline]
    fn index_mut(&mut self, slot: ClientSlot) -> &mut Client {
        &mut self.slots[slot.0]
    }
}
