//! What idempotent producers have added lately, so that a repeated message is not added twice.

use super::{Id, Name, OrderedMap};
use crate::collections::value::Step;

#[derive(Clone, Debug, Default)]
pub struct Producer {
    ids: OrderedMap<Name, Id>,
    /// By the order of recording.
    history: OrderedMap<u64, (Name, Id)>,
}

impl Producer {
    /// Each message's idempotent id and entry, oldest first. Some may have lapsed.
    pub fn messages(&self) -> impl Iterator<Item = (&[u8], Id)> + Clone {
        self.history.iter().map(|(_, (message, id))| (&**message, *id))
    }

    fn heap_size(&self) -> usize {
        let names = self.history.estimate(|(name, _)| 2 * size_of::<usize>() + name.len());
        self.ids.shallow_size() + self.history.shallow_size() + names
    }

    fn forget_while(&mut self, is_stale: impl Fn(usize, Id) -> bool) {
        while let Some((turn, (message, id))) = self.history.first().cloned()
            && is_stale(self.history.len(), id)
        {
            self.history.remove(&turn);
            if self.ids.get(&message) == Some(&id) {
                self.ids.remove(&message);
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Producers {
    /// For how many seconds after the time in its entry's id a message is remembered.
    pub duration: u64,
    /// How many messages are remembered for each producer.
    pub max_size: u64,
    /// How many messages were ever recorded.
    pub added: u64,
    /// How many were turned away as repeats.
    pub duplicates: u64,
    by_name: OrderedMap<Name, Producer>,
    /// The producer that was last looked at for lapsed messages.
    swept: Option<Name>,
}

impl Default for Producers {
    fn default() -> Self {
        let by_name = OrderedMap::default();
        Self { duration: 100, max_size: 100, added: 0, duplicates: 0, by_name, swept: None }
    }
}

impl Producers {
    pub fn by_name(&self) -> &OrderedMap<Name, Producer> {
        &self.by_name
    }

    /// Entries whose ids have an earlier time than this are no longer remembered.
    pub fn horizon(&self, now: i64) -> u64 {
        (now as u64 + 1).saturating_sub(self.duration.saturating_mul(1000))
    }

    pub fn find(&self, producer: &[u8], message: &[u8], horizon: u64) -> Option<Id> {
        self.by_name.get(producer)?.ids.get(message).copied().filter(|id| id.ms >= horizon)
    }

    /// Remembers a message, in place of the producer's oldest if it has too many. It does not
    /// count in `added`.
    pub fn record(&mut self, producer: &[u8], message: &[u8], id: Id) {
        if self.by_name.get(producer).is_none() {
            self.by_name.insert(producer.into(), Producer::default());
        }
        let producer = self.by_name.get_mut(producer).expect("it was just added");
        let turn = producer.history.last().map_or(0, |(turn, _)| turn + 1);
        let message = Name::from(message);
        producer.ids.insert(message.clone(), id);
        producer.history.insert(turn, (message, id));
        producer.forget_while(|len, _| len as u64 > self.max_size);
    }

    /// Forgets the lapsed messages of the next producer in turn.
    pub fn sweep(&mut self, horizon: u64) {
        let next = self.by_name.iter_after(|name| Some(name) <= self.swept.as_ref()).next();
        self.swept = next.or(self.by_name.first()).map(|(name, _)| name.clone());
        let Some(name) = &self.swept else { return };
        let producer = self.by_name.get_mut(name).expect("it was just found");
        producer.forget_while(|_, id| id.ms < horizon);
        if producer.history.is_empty() {
            self.by_name.remove(name);
        }
    }

    /// How many producers have messages that have not lapsed, and how many messages those are.
    pub fn tracked(&self, horizon: u64) -> (usize, usize) {
        let live = self.by_name.iter().map(|(_, producer)| {
            let lapsed = producer.messages().take_while(|(_, id)| id.ms < horizon).count();
            producer.history.len() - lapsed
        });
        live.fold((0, 0), |(producers, sum), live| (producers + usize::from(live > 0), sum + live))
    }

    pub(super) fn heap_size(&self) -> usize {
        self.by_name.shallow_size() + self.by_name.estimate(Producer::heap_size)
    }

    pub(super) fn dismantle(self, step: Step<'_>) {
        self.by_name.dismantle(step, |_, step| step());
    }

    pub fn clear(&mut self) {
        self.by_name = OrderedMap::default();
    }
}
