//! Loading the entries of many keys at once, so that their cache misses overlap.

use arrayvec::ArrayVec;

use super::{Database, Keyspace, Object, Stamp};
use crate::collections::table::{Key, Lookahead, Value};
use crate::collections::value::View;

/// Loading more keys at once would push the first ones out of the cache.
const MAX_PROBES: usize = 256;
/// If this many records in a row are small, the others are taken to be small too.
const SAMPLE: usize = 6;
/// How many values are loaded step by step together.
const GROUP: usize = 32;

/// Keys of the selected database that are about to be used.
pub struct Probes<'a> {
    db: &'a Database,
    keys: ArrayVec<Lookahead<'a, Object, { size_of::<Stamp>() }>, MAX_PROBES>,
    /// The member that a command names in each, as far as the last one that has any.
    members: ArrayVec<Option<Key<'a>>, MAX_PROBES>,
}

impl Keyspace {
    #[inline(always)]
    pub fn probes(&self) -> Probes<'_> {
        Probes { db: self.db(), keys: ArrayVec::new(), members: ArrayVec::new() }
    }

    /// For a command with more keys than its batch loads ahead.
    pub fn prefetch_keys<'a>(&self, keys: impl Iterator<Item = Key<'a>>) {
        let mut probes = self.probes();
        keys.for_each(|key| probes.add(key, None));
        probes.load();
    }
}

impl<'a> Probes<'a> {
    /// How many more it takes.
    #[inline(always)]
    pub fn room(&self) -> usize {
        self.keys.remaining_capacity()
    }

    /// Starts on a key, if there is room.
    #[inline(always)]
    pub fn add(&mut self, key: Key<'a>, member: Option<Key<'a>>) {
        let Some(ahead) = self.db.look_ahead(key).filter(|_| self.room() > 0) else { return };
        if let Some(member) = member {
            self.members.extend((self.members.len()..self.keys.len()).map(|_| None));
            self.members.push(Some(member));
        }
        self.keys.push(ahead);
    }

    /// Does the rest. The passes are tight loops because the processor overlaps only the address
    /// translations that it sees close together.
    pub fn load(&mut self) {
        self.keys.iter().for_each(Lookahead::load_slot);
        self.keys.iter_mut().for_each(Lookahead::load_record);
        // Looking at a record waits for it, and commands could be running meanwhile.
        let mut sample = self.keys.iter().filter_map(Lookahead::record).take(SAMPLE);
        if sample.any(|record| record.prefetch_value()) {
            (0..self.keys.len()).step_by(GROUP).for_each(|first| self.load_values(first));
        }
    }

    fn load_values(&self, first: usize) {
        let group = self.keys.iter().enumerate().skip(first).take(GROUP);
        let records = group.filter_map(|(index, ahead)| Some((index, ahead.record()?)));
        records.clone().for_each(|(_, record)| _ = record.prefetch_value());
        let mut pending = ArrayVec::<_, GROUP>::new();
        for (index, record) in records {
            if let Value::Beside(object) = record.value() {
                pending.push((object, self.members.get(index).unwrap_or(&None)));
            }
        }
        let mut step = 0;
        while !pending.is_empty() {
            pending.retain(|(object, member)| object.view().prefetch(**member, step));
            step += 1;
        }
    }
}
