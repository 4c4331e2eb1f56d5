//! Working with many members of a collection at once.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hash, Hasher};

use super::table::{Key, Table};
use crate::memory::prefetch_all;

/// How many lookups overlap their cache misses.
pub const GROUP: usize = 16;
/// Up to this many linear searches of a run cost less than indexing it.
pub const FEW: usize = 8;

/// Starts loading the entries of `keys`.
#[inline]
pub fn prefetch_group<'a, T>(table: &Table<T>, keys: impl Iterator<Item = Key<'a>> + Clone) {
    keys.clone().for_each(|key| table.prefetch_slot(key));
    keys.for_each(|key| table.prefetch_record(key));
}

/// One step of `View::prefetch` for a table in a box of its own.
#[inline]
pub fn prefetch_table<T>(table: &Table<T>, member: Option<Key<'_>>, step: u32) -> bool {
    match (step, member) {
        (0, _) => prefetch_all(std::slice::from_ref(table)),
        (1, Some(member)) => table.prefetch_slot(member),
        (_, Some(member)) => table.prefetch_record(member),
        (_, None) => {}
    }
    member.is_some() && step < 2
}

/// Starts loading both ends of a run. The processor follows a walk through the rest by itself.
#[inline]
pub fn prefetch_run(run: &[u8]) -> bool {
    let (head, rest) = run.split_at(run.len().min(1024));
    prefetch_all(head);
    prefetch_all(&rest[rest.len().saturating_sub(128)..]);
    false
}

/// Runs a group ahead of a loop that looks up `keys` in turn.
pub struct Ahead<I> {
    keys: I,
    loaded: usize,
}

impl<'a, I: ExactSizeIterator<Item = Key<'a>> + Clone> Ahead<I> {
    #[inline]
    pub fn new(keys: I) -> Self {
        Self { keys, loaded: 0 }
    }

    /// To be called before each lookup, with the table if the collection has one.
    #[inline]
    pub fn step<T>(&mut self, table: Option<&Table<T>>) {
        // A table that is made during the loop is in the cache, so lagging behind does no harm.
        let Some(table) = table else { return };
        if self.loaded == 0 && self.keys.len() > 1 {
            prefetch_group(table, self.keys.clone().take(GROUP));
            self.keys.nth(GROUP - 1);
            self.loaded = GROUP;
        }
        self.loaded = self.loaded.saturating_sub(1);
    }
}

/// A short-lived map over borrowed members, which reuses their hashes.
pub type Index<'a, V = ()> = HashMap<Hashed<'a>, V, BuildHasherDefault<Verbatim>>;

pub fn index_for<'a, V>(members: usize) -> Index<'a, V> {
    Index::with_capacity_and_hasher(members, BuildHasherDefault::new())
}

#[derive(Clone, Copy, Debug)]
pub struct Hashed<'a>(pub Key<'a>);

impl PartialEq for Hashed<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.bytes == other.0.bytes
    }
}

impl Eq for Hashed<'_> {}

impl Hash for Hashed<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash());
    }
}

#[derive(Default)]
pub struct Verbatim(u64);

impl Hasher for Verbatim {
    fn write(&mut self, _: &[u8]) {
        unreachable!("only finished hashes are written");
    }

    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}
