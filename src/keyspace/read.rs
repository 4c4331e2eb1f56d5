//! Looking at keys of the selected database.

use rand::Rng;

use super::{AnyView, Keyspace, Object, Stamp, Type, Use, WrongType};
use crate::collections::table::{Key, Record, Value};
use crate::collections::value::View;

/// A key that exists, with what it holds.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a>(pub(super) Record<'a, Object, { size_of::<Stamp>() }>);

impl<'a> Item<'a> {
    #[inline]
    pub fn key(self) -> &'a [u8] {
        self.0.key()
    }

    #[inline]
    pub fn value(self) -> AnyView<'a> {
        AnyView::of_stored(self.0.value())
    }

    #[inline(always)]
    pub fn typed<T: Type>(self) -> Result<T::View<'a>, WrongType> {
        T::view_stored(self.0.value()).ok_or(WrongType)
    }

    /// In Unix milliseconds. The key lives through that millisecond.
    #[inline]
    pub fn deadline(self) -> Option<i64> {
        self.0.deadline()
    }

    /// An estimate of the memory that the key and its value take.
    pub fn memory_usage(self) -> usize {
        match self.0.value() {
            Value::Inline(..) => self.0.footprint(),
            Value::Beside(object) => self.0.footprint() + object.view().heap_size(),
        }
    }
}

/// Expired keys count until they are removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DbSize {
    pub keys: usize,
    pub with_deadline: usize,
    pub mean_deadline: Option<i64>,
    /// Hashes in which a field has a deadline.
    pub with_field_deadlines: usize,
}

impl Keyspace {
    /// Reads a key on a client's behalf: it counts as a hit or miss, and as a use.
    #[inline(always)]
    pub fn get<T: Type>(&self, key: Key<'_>) -> Result<Option<T::View<'_>>, WrongType> {
        self.lookup(key).map(Item::typed::<T>).transpose()
    }

    /// Like [`Self::get`], for a key of any type.
    #[inline(always)]
    pub fn lookup(&self, key: Key<'_>) -> Option<Item<'_>> {
        self.counted(key, self.find(key, |stamp| self.usage.after_read(stamp)))
    }

    /// Like [`Self::lookup`], but a use even for a client whose reads are not.
    pub fn touch(&self, key: Key<'_>) -> Option<Item<'_>> {
        self.counted(key, self.find(key, |stamp| self.usage.after_touch(stamp)))
    }

    pub fn use_of(&self, item: Item<'_>) -> Use {
        self.usage.reading.of(item.0.meta())
    }

    /// Asks about a key rather than using it: it counts as a hit or miss only.
    #[inline]
    pub fn inspect(&self, key: Key<'_>) -> Option<Item<'_>> {
        self.counted(key, self.peek(key))
    }

    /// Like [`Self::inspect`], but a miss is not announced.
    pub fn inspect_quietly(&self, key: Key<'_>) -> Option<Item<'_>> {
        let found = self.peek(key);
        self.count_lookup(found.is_some());
        found
    }

    /// Whether the key is there and has not expired. Unlike the others, this leaves nothing to do.
    #[inline]
    pub fn holds(&self, key: Key<'_>) -> bool {
        self.db().get(key).is_some_and(|record| !self.has_passed(record.deadline()))
    }

    /// Checks a key on the way to a write, which counts as nothing.
    #[inline]
    pub fn peek(&self, key: Key<'_>) -> Option<Item<'_>> {
        self.find(key, |stamp| stamp)
    }

    #[inline(always)]
    pub(super) fn counted<T>(&self, key: Key<'_>, found: Option<T>) -> Option<T> {
        self.count_lookup(found.is_some());
        if found.is_none() && self.journal.lists_misses {
            self.note_miss(key.bytes);
        }
        found
    }

    #[inline(always)]
    fn count_lookup(&self, is_hit: bool) {
        let counter = if is_hit { &self.stats.hits } else { &self.stats.misses };
        counter.set(counter.get() + 1);
    }

    #[inline(always)]
    fn find(&self, key: Key<'_>, restamp: impl FnOnce(Stamp) -> Stamp) -> Option<Item<'_>> {
        let (at, record) = self.db().find(key)?;
        if self.has_passed(record.deadline()) {
            self.note_expired(at);
            return None;
        }
        let stamp = restamp(record.meta());
        if stamp != record.meta() {
            self.note_use(at, stamp);
        }
        Some(Item(record))
    }

    /// How many keys the selected database has.
    #[inline]
    pub fn key_count(&self) -> usize {
        self.db().len()
    }

    pub fn size(&self, db: usize) -> DbSize {
        let (with_field_deadlines, db) = (self.timed_hashes[db].len(), &self.dbs[db]);
        DbSize {
            with_field_deadlines,
            keys: db.len(),
            with_deadline: db.deadline_count(),
            mean_deadline: db.mean_deadline(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.db().iter().filter(|record| !self.has_passed(record.deadline())).map(Item)
    }

    /// One step of `SCAN`: looks at about `count` keys, and returns the next cursor.
    pub fn scan<'a>(&'a self, cursor: u64, count: usize, mut visit: impl FnMut(Item<'a>)) -> u64 {
        self.db().scan(cursor, count, |record| {
            if !self.has_passed(record.deadline()) {
                visit(Item(record));
            }
        })
    }

    /// Among very many expired keys, one of them is returned rather than all searched. They can stay
    /// for long, on a replica or while clients are paused.
    pub fn random_item(&self, rng: &mut impl Rng) -> Option<Item<'_>> {
        const DRAWS: usize = 100;
        const SEARCHED: usize = 1000;
        let mut draw = || Some(Item(self.db().record(self.db().random(rng)?)));
        let mut draws = std::iter::from_fn(&mut draw).take(DRAWS);
        draws.find(|item| !self.has_passed(item.deadline())).or_else(|| {
            let mut live = None;
            let has_more = self.scan(0, SEARCHED, |item| live = Some(item)) != 0;
            live.or_else(|| draw().filter(|_| has_more))
        })
    }
}
