//! Finding the keys of one hash slot, in cluster mode.
//!
//! All keys stay in one table, so lookups cost what they do without a cluster. Each slot lists the
//! first 32 bits of its keys' hashes, which lead to them. A table for each slot would cost about a
//! kilobyte a slot, and several more cache misses for every command.

use std::cell::{RefCell, RefMut};

use super::{Item, Keyspace, Object};
use crate::collections::table::{Key, Position};
use crate::memory::{prefetch, prefetch_all, size_class};
use crate::text::slot::{self, SLOTS};

/// A slot gains a bucket when they hold this many on average, and loses one at a quarter of it.
const BUCKET: usize = 128;
const MOST_WAITING: usize = 32;

/// A multiset, by linear hashing: buckets are added and taken away one at a time.
#[derive(Clone, Debug, Default)]
struct Prefixes {
    first: Vec<u32>,
    #[allow(clippy::box_collection, reason = "most slots have no more, and stay small this way")]
    others: Option<Box<Vec<Vec<u32>>>>,
    len: usize,
}

impl Prefixes {
    #[inline]
    fn buckets(&self) -> usize {
        1 + self.others.as_ref().map_or(0, |others| others.len())
    }

    fn bucket(&self, number: usize) -> &[u32] {
        self.others
            .as_ref()
            .filter(|_| number > 0)
            .map_or(&self.first, |others| &others[number - 1])
    }

    #[inline]
    fn home(&mut self, prefix: u32) -> &mut Vec<u32> {
        let (buckets, Some(others)) = (self.buckets(), &mut self.others) else {
            return &mut self.first;
        };
        let span = buckets.next_power_of_two();
        let number = prefix as usize % span;
        match if number < buckets { number } else { number - span / 2 } {
            0 => &mut self.first,
            number => &mut others[number - 1],
        }
    }

    #[inline]
    fn put(&mut self, prefix: u32) {
        let bucket = self.home(prefix);
        if bucket.len() == bucket.capacity() {
            bucket.reserve_exact(
                size_class(size_of_val(&bucket[..]) + 1) / size_of::<u32>() - bucket.len(),
            );
        }
        bucket.push(prefix);
    }

    #[inline]
    fn insert(&mut self, prefix: u32) {
        self.put(prefix);
        self.len += 1;
        if self.len > self.buckets() * BUCKET {
            // Until now, what belongs in the new bucket has been where its number leads.
            let moved = std::mem::take(self.home(self.buckets() as u32));
            self.others.get_or_insert_default().push(Vec::new());
            moved.into_iter().for_each(|prefix| self.put(prefix));
        }
    }

    #[inline]
    fn remove(&mut self, prefix: u32) {
        let bucket = self.home(prefix);
        // Whole runs are compared without a branch, which the compiler makes vector code of.
        let holds = |run: &[u32]| run.iter().fold(false, |found, other| found | (*other == prefix));
        let start = 16 * bucket.chunks(16).position(holds).expect("every key is listed");
        let at = bucket[start..].iter().position(|other| *other == prefix).expect("it is there");
        bucket.swap_remove(start + at);
        if bucket.len() * 4 <= bucket.capacity() {
            bucket.shrink_to(bucket.len() * 2);
        }
        self.len -= 1;
        if self.len < self.buckets() * BUCKET / 4
            && let Some(last) = self.others.as_mut().and_then(|others| others.pop())
        {
            self.others.take_if(|others| others.is_empty());
            last.into_iter().for_each(|prefix| self.put(prefix));
        }
    }
}

/// A key that came or went.
#[derive(Clone, Copy)]
struct Change {
    slot: u16,
    prefix: u32,
    is_arrival: bool,
}

#[derive(Default)]
struct Lists {
    /// Empty until there is a key.
    slots: Vec<Prefixes>,
    /// These are applied together, so that their cache misses overlap.
    waiting: Vec<Change>,
    /// Where the last listing ended. One that empties a slot would otherwise pass ever more empty
    /// buckets.
    next_bucket: usize,
}

impl Lists {
    fn catch_up(&mut self) {
        let Self { slots, waiting, .. } = self;
        if slots.is_empty() && !waiting.is_empty() {
            *slots = vec![Prefixes::default(); SLOTS];
        }
        waiting.iter().for_each(|change| prefetch(&slots[usize::from(change.slot)]));
        for change in waiting.iter() {
            let bucket = slots[usize::from(change.slot)].home(change.prefix);
            prefetch(bucket.as_ptr_range().end);
            if !change.is_arrival {
                prefetch_all(bucket);
            }
        }
        for Change { slot, prefix, is_arrival } in waiting.drain(..) {
            let prefixes = &mut slots[usize::from(slot)];
            if is_arrival { prefixes.insert(prefix) } else { prefixes.remove(prefix) }
        }
    }
}

pub(super) struct SlotIndex(RefCell<Lists>);

impl SlotIndex {
    pub fn new() -> Box<Self> {
        Box::new(Self(RefCell::default()))
    }

    #[inline]
    pub fn insert(&mut self, key: &[u8], prefix: u32) {
        self.note(key, prefix, true);
    }

    #[inline(never)]
    fn note(&mut self, key: &[u8], prefix: u32, is_arrival: bool) {
        let lists = self.0.get_mut();
        lists.waiting.push(Change { slot: slot::of(key), prefix, is_arrival });
        if lists.waiting.len() == MOST_WAITING {
            lists.catch_up();
        }
    }

    fn current(&self) -> RefMut<'_, Lists> {
        let mut lists = self.0.borrow_mut();
        lists.catch_up();
        lists
    }
}

impl Keyspace {
    /// Takes an entry out of its table. Every removal of one key comes here.
    #[inline(always)]
    pub(super) fn unlink(&mut self, db: usize, at: Position, key: Key<'_>) -> Option<Object> {
        if self.slot_index.is_some() {
            self.unlist(key);
        }
        self.dbs[db].remove(at)
    }

    #[inline(never)]
    fn unlist(&mut self, key: Key<'_>) {
        let index = self.slot_index.as_mut().expect("it was just checked");
        index.note(key.bytes, self.dbs[0].hash_prefix(key), false);
    }

    /// Expired keys count until they are removed.
    pub fn count_in_slot(&self, slot: u16) -> usize {
        let lists = self.slot_index.as_ref().map(|index| index.current());
        lists.and_then(|lists| Some(lists.slots.get(usize::from(slot))?.len)).unwrap_or(0)
    }

    /// Up to `most` of those keys.
    pub fn keys_in_slot(&self, slot: u16, most: usize) -> Vec<&[u8]> {
        let Some(index) = &self.slot_index else { return Vec::new() };
        let Lists { slots, next_bucket, .. } = &mut *index.current();
        let Some(prefixes) = slots.get(usize::from(slot)) else { return Vec::new() };
        let (mut keys, table) = (Vec::new(), &self.dbs[0]);
        let first = *next_bucket % prefixes.buckets();
        for number in (first..prefixes.buckets()).chain(0..first) {
            *next_bucket = number;
            let bucket = prefixes.bucket(number);
            // A prefix that two keys share leads to both.
            for (_, &prefix) in
                bucket.iter().enumerate().filter(|(at, it)| !bucket[..*at].contains(it))
            {
                let found = table.with_hash_prefix(prefix).map(|record| Item(record).key());
                keys.extend(found.filter(|key| slot::of(key) == slot));
                if keys.len() >= most {
                    keys.truncate(most);
                    return keys;
                }
            }
        }
        keys
    }

    /// Deletes a few keys of a slot that another node has taken, and says whether any are left.
    pub fn drop_some_of_slot(&mut self, slot: u16) -> bool {
        self.settle();
        let keys: Vec<Box<[u8]>> = self.keys_in_slot(slot, 64).into_iter().map(Box::from).collect();
        keys.iter().for_each(|key| self.disown(key));
        self.count_in_slot(slot) > 0
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, HashMap};

    use rand::prelude::*;

    use super::*;
    use crate::collections::table::Value;

    fn indexed() -> Keyspace {
        Keyspace { slot_index: Some(SlotIndex::new()), ..Keyspace::new(1) }
    }

    fn put(space: &mut Keyspace, key: &str) {
        space.any_entry(Key::new(key.as_bytes())).write(Value::Inline(0, b""), None);
    }

    fn listed(space: &Keyspace, slot: u16) -> Vec<String> {
        let keys = space.keys_in_slot(slot, usize::MAX).into_iter();
        let mut keys: Vec<_> = keys.map(|key| String::from_utf8(key.into()).unwrap()).collect();
        keys.sort();
        assert_eq!(keys.len(), space.count_in_slot(slot));
        keys
    }

    #[test]
    fn one_slot_grows_and_shrinks() {
        let (mut space, mut model, mut rng) =
            (indexed(), BTreeSet::new(), SmallRng::seed_from_u64(1));
        let slot = slot::of(b"t");
        for share in [0.9, 0.1, 1.0, 0.02, 0.6] {
            for _ in 0..12_000 {
                let key = format!("{{t}}{}", rng.random_range(0..4000));
                if rng.random_bool(share) {
                    put(&mut space, &key);
                    model.insert(key);
                } else {
                    space.disown(key.as_bytes());
                    model.remove(&key);
                }
            }
            assert!(listed(&space, slot).iter().eq(&model));
            assert_eq!(space.keys_in_slot(slot, 100).len(), 100);
        }
        while space.drop_some_of_slot(slot) {}
        assert!(space.dbs[0].is_empty());
    }

    #[test]
    fn keys_that_share_a_prefix_are_listed_once_each() {
        for tags in [["a", "a"], ["a", "b"]] {
            let mut space = indexed();
            // The table keeps its salt only while it has a key.
            put(&mut space, "anchor");
            let mut seen = [HashMap::new(), HashMap::new()];
            let pair = (0..).find_map(|number: usize| {
                let key = format!("{{{}}}{number}", tags[number % 2]);
                let prefix = space.dbs[0].hash_prefix(Key::new(key.as_bytes()));
                seen[number % 2].insert(prefix, key.clone());
                Some([seen[1 - number % 2].get(&prefix)?.clone(), key])
            });
            let mut left = BTreeSet::from(pair.unwrap());
            left.iter().for_each(|key| put(&mut space, key));
            while let Some(first) = left.first().cloned() {
                for slot in tags.map(|tag| slot::of(tag.as_bytes())) {
                    let expected = left.iter().filter(|key| slot::of(key.as_bytes()) == slot);
                    assert!(listed(&space, slot).iter().eq(expected));
                }
                space.disown(first.as_bytes());
                left.remove(&first);
            }
        }
    }
}
