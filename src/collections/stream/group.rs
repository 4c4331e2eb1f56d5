//! A consumer group: how far it has read, and what it has not acknowledged.

use super::{Id, Name, OrderedMap};
use crate::collections::value::Step;

#[derive(Clone, Debug)]
pub struct Pending {
    /// None once the entry has been released for anyone to claim.
    pub owner: Option<Name>,
    /// In Unix milliseconds. Zero for a released entry.
    pub delivered_at: i64,
    pub deliveries: u64,
    /// Orders deliveries within a millisecond.
    turn: u64,
}

impl Pending {
    fn place(&self) -> (i64, u64) {
        (if self.owner.is_some() { self.delivered_at } else { RELEASED }, self.turn)
    }
}

/// Released entries come before all others in the order of delivery.
const RELEASED: i64 = -1;

#[derive(Clone, Debug)]
pub struct Consumer {
    /// When it last asked for entries, in Unix milliseconds.
    pub seen_at: i64,
    /// When it last got some, or -1.
    pub active_at: i64,
    name: Name,
    pending: OrderedMap<Id, ()>,
}

impl Consumer {
    pub fn pending(&self) -> &OrderedMap<Id, ()> {
        &self.pending
    }
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub last_id: Id,
    /// How many of all the entries ever added lie at or before `last_id`, if that is known.
    pub entries_read: Option<u64>,
    pending: OrderedMap<Id, Pending>,
    by_delivery: OrderedMap<(i64, u64), Id>,
    consumers: OrderedMap<Name, Consumer>,
    turns: u64,
}

impl Group {
    pub fn new(last_id: Id, entries_read: Option<u64>) -> Self {
        Self { last_id, entries_read, ..Self::default() }
    }

    pub fn pending(&self) -> &OrderedMap<Id, Pending> {
        &self.pending
    }

    pub fn consumers(&self) -> &OrderedMap<Name, Consumer> {
        &self.consumers
    }

    /// The pending entries, longest idle first, each with when it was delivered, or -1 if released.
    pub fn by_delivery(&self) -> impl Iterator<Item = (i64, Id)> {
        self.by_delivery.iter().map(|&((at, _), id)| (at, id))
    }

    /// The released entries, in the order of their release.
    pub fn released(&self) -> impl Iterator<Item = Id> {
        self.by_delivery().take_while(|&(at, _)| at == RELEASED).map(|(_, id)| id)
    }

    /// A consumer's pending entries, from `start` on.
    pub fn pending_of<'a>(
        &'a self,
        consumer: &'a Consumer,
        start: Id,
    ) -> impl Iterator<Item = (Id, &'a Pending)> {
        let ids = consumer.pending.iter_after(move |id| *id < start);
        ids.map(|(id, ())| {
            (*id, self.pending.get(id).expect("the group lists what its consumers do"))
        })
    }

    pub fn consumer_mut(&mut self, name: &[u8]) -> Option<&mut Consumer> {
        self.consumers.get_mut(name)
    }

    /// Says whether the consumer is new. One that exists is left alone.
    pub fn add_consumer(&mut self, name: &[u8], seen_at: i64, active_at: i64) -> bool {
        let is_new = self.consumers.get(name).is_none();
        if is_new {
            let (name, pending) = (Name::from(name), OrderedMap::default());
            self.consumers.insert(name.clone(), Consumer { seen_at, active_at, name, pending });
        }
        is_new
    }

    /// Removes a consumer with its pending entries, and says how many those were.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let consumer = self.consumers.remove(name)?;
        consumer.pending.iter().for_each(|&(id, ())| _ = self.acknowledge(id));
        Some(consumer.pending.len())
    }

    /// Makes an entry pending for a consumer, which must exist, whoever had it before.
    pub fn deliver(&mut self, id: Id, consumer: &[u8], at: i64, deliveries: u64) {
        let consumer = self.consumers.get_mut(consumer).expect("the caller added the consumer");
        consumer.pending.insert(id, ());
        let owner = Some(consumer.name.clone());
        self.put(id, owner, at.max(0), deliveries);
    }

    /// Makes an entry pending for nobody.
    pub fn release(&mut self, id: Id, deliveries: u64) {
        self.put(id, None, 0, deliveries);
    }

    fn put(&mut self, id: Id, owner: Option<Name>, delivered_at: i64, deliveries: u64) {
        self.turns += 1;
        let pending = Pending { owner, delivered_at, deliveries, turn: self.turns };
        self.by_delivery.insert(pending.place(), id);
        if let Some(old) = self.pending.insert(id, pending) {
            self.by_delivery.remove(&old.place());
            if self.pending.get(&id).is_some_and(|new| new.owner != old.owner) {
                self.disown(id, &old);
            }
        }
    }

    /// Says whether the entry was pending.
    pub fn acknowledge(&mut self, id: Id) -> bool {
        let Some(old) = self.pending.remove(&id) else { return false };
        self.by_delivery.remove(&old.place());
        self.disown(id, &old);
        true
    }

    fn disown(&mut self, id: Id, old: &Pending) {
        if let Some(owner) = old.owner.as_deref().and_then(|name| self.consumers.get_mut(name)) {
            owner.pending.remove(&id);
        }
    }

    pub fn dismantle(self, step: Step<'_>) {
        self.pending.dismantle(step, |_, _| {});
        self.by_delivery.dismantle(step, |_, _| {});
        self.consumers.dismantle(step, |it, step| it.pending.dismantle(step, |(), _| {}));
    }

    pub fn heap_size(&self) -> usize {
        let pending = self.pending.shallow_size() + self.by_delivery.shallow_size();
        pending + self.pending.len() * size_of::<Id>() + self.consumers.shallow_size()
    }
}
