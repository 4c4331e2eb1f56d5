//! Making a collection from a stream of elements, in the form that the limits call for.

use bytes::Bytes;

use super::error::{Cause, ensure};
use super::listpack;
use crate::collections::draft::Draft;
use crate::collections::hash::{self, Hash};
use crate::collections::list::{self, List};
use crate::collections::members::{Hashed, index_for};
use crate::collections::packed::{Items, MAX_BYTES, Packed};
use crate::collections::set::{Member, NO_VALUE, Set};
use crate::collections::sorted_set::DraftScores;
use crate::collections::table::{Key, Loader, Repeat};
use crate::collections::value::{Collection, Limits};
use crate::keyspace::Object;
use crate::text::float;

/// Elements wait until they take this many bytes, which stay in the cache. So a large collection
/// is not held twice.
const BATCH: usize = 16 << 10;

impl From<Repeat> for Cause {
    fn from(_: Repeat) -> Self {
        Self::Damaged("a collection has the same member twice")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    Set,
    /// Fields and values come in turn.
    Hash,
    /// Members and scores come in turn.
    SortedSet,
}

impl Shape {
    fn first_batch(self) -> usize {
        match self {
            Self::List => BATCH,
            // More than the small form holds, so that the first batch settles the form.
            Self::Set | Self::Hash => 2 * MAX_BYTES,
            // It is built at once from all of its members.
            Self::SortedSet => usize::MAX,
        }
    }
}

/// What the batches so far have made.
#[derive(Default)]
enum Made {
    #[default]
    Nothing,
    List(List),
    LargeSet(Loader<()>),
    LargeHash(Loader<Bytes>),
    Whole(Object),
}

pub struct Builder {
    limits: Limits,
    shape: Shape,
    batch_size: usize,
    /// How many members the input says are coming, or zero.
    declared: usize,
    waiting: Draft,
    scores: DraftScores,
    made: Made,
}

impl Builder {
    pub fn new(limits: Limits) -> Self {
        let (batch_size, declared, waiting, scores, made) = Default::default();
        Self { limits, shape: Shape::List, batch_size, declared, waiting, scores, made }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn start(&mut self, shape: Shape, declared: usize) {
        self.waiting.clear();
        (self.shape, self.batch_size) = (shape, shape.first_batch());
        (self.declared, self.made) = (declared, Made::Nothing);
        self.scores = DraftScores::default();
    }

    #[inline(always)]
    pub fn add_element(&mut self, element: &[u8]) -> Result<(), Cause> {
        if element.len() > list::MAX_ELEMENT {
            return Err(Cause::TooLong(element.len() as u64));
        }
        self.waiting.push(element);
        self.take_batch_if_full()
    }

    /// Adds an element or a score, whichever is due.
    #[inline(always)]
    pub fn add(&mut self, item: Member<'_>) -> Result<(), Cause> {
        match item {
            _ if self.shape != Shape::SortedSet || self.is_paired() => {
                let mut digits = itoa::Buffer::new();
                self.add_element(item.spelled_in(&mut digits))
            }
            score => self.add_score(score_of(score)),
        }
    }

    #[inline(always)]
    pub fn add_score(&mut self, score: f64) -> Result<(), Cause> {
        ensure(!score.is_nan(), "a score is not a number")?;
        self.scores.push_score(&mut self.waiting, score);
        Ok(())
    }

    pub fn add_listpack(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        if self.shape == Shape::SortedSet {
            return self.add_scored(bytes);
        }
        let mut items = listpack::Items::of(bytes)?;
        loop {
            // A full batch that lacks a value takes only that.
            if self.waiting.size() < self.batch_size {
                items.move_short_texts(&mut self.waiting);
            }
            let Some(item) = items.next()? else { return self.take_batch_if_full() };
            self.add_element(item.spelled_in(&mut itoa::Buffer::new()))?;
        }
    }

    fn add_scored(&mut self, listpack: &[u8]) -> Result<(), Cause> {
        let mut items = listpack::Items::of(listpack)?;
        while let Some(member) = items.next()? {
            self.waiting.push(member.spelled_in(&mut itoa::Buffer::new()));
            let Some(score) = items.next()? else { break };
            self.add_score(score_of(score))?;
        }
        Ok(())
    }

    /// Gives nothing for an empty collection.
    pub fn finish(&mut self) -> Result<Option<Object>, Cause> {
        ensure(self.is_paired(), "a field or member lacks its value or score")?;
        if !self.waiting.is_empty() {
            self.take_batch()?;
        }
        Ok(Some(match std::mem::take(&mut self.made) {
            Made::Nothing => return Ok(None),
            Made::List(list) => Object::List(list),
            Made::LargeSet(loader) => Object::Set(Set::Large(loader.finish()?)),
            Made::LargeHash(loader) => Object::Hash(Hash::Large(loader.finish()?)),
            Made::Whole(object) => object,
        }))
    }

    #[inline]
    fn is_paired(&self) -> bool {
        match self.shape {
            Shape::List | Shape::Set => true,
            Shape::Hash | Shape::SortedSet => self.waiting.len().is_multiple_of(2),
        }
    }

    #[inline(always)]
    fn take_batch_if_full(&mut self) -> Result<(), Cause> {
        let is_full = self.waiting.size() >= self.batch_size && self.is_paired();
        if is_full { self.take_batch() } else { Ok(()) }
    }

    #[inline(never)]
    fn take_batch(&mut self) -> Result<(), Cause> {
        if let Made::Nothing = self.made {
            (self.made, self.batch_size) = (self.begin()?, BATCH);
        }
        let mut items = self.waiting.items();
        match &mut self.made {
            Made::List(list) => list.append(items, &self.limits),
            Made::LargeSet(loader) => {
                for member in items {
                    loader.add(member, NO_VALUE)?;
                }
            }
            Made::LargeHash(loader) => {
                while let (Some(field), Some(value)) = (items.next(), items.next()) {
                    loader.add(field, hash::stored(value))?;
                }
            }
            Made::Nothing | Made::Whole(_) => {}
        }
        self.waiting.clear();
        Ok(())
    }

    /// Makes the whole collection from the first batch, or something empty for batches to fill.
    fn begin(&self) -> Result<Made, Repeat> {
        let (items, limits) = (self.waiting.items(), &self.limits);
        Ok(match self.shape {
            Shape::List => Made::List(List::empty()),
            Shape::Set => match Set::small_of(items.clone(), limits) {
                Some(set) => check_distinct::<1>(items).map(|()| Made::Whole(Object::Set(set)))?,
                None => Made::LargeSet(Loader::new(self.declared)),
            },
            Shape::Hash => match Packed::within(items.clone(), 2, limits.hash).map(Hash::Small) {
                Some(hash) => {
                    check_distinct::<2>(items).map(|()| Made::Whole(Object::Hash(hash)))?
                }
                None => Made::LargeHash(Loader::new(self.declared)),
            },
            Shape::SortedSet => {
                check_distinct::<2>(items.clone())?;
                Made::Whole(Object::SortedSet(self.scores.finish(items, limits.sorted_set)))
            }
        })
    }
}

#[inline(always)]
fn score_of(item: Member<'_>) -> f64 {
    match item {
        Member::Int(number) => number as f64,
        Member::Text(text) => float::parse(text).unwrap_or(f64::NAN),
    }
}

/// Looks for a repeat among every `STRIDE`th item.
fn check_distinct<const STRIDE: usize>(items: Items<'_>) -> Result<(), Repeat> {
    const WORDS: usize = 64;
    let count = items.len() / STRIDE;
    if count <= 8 * WORDS {
        // A bit for each hash shows nearly every member to be new, without a search.
        let (mut seen, mut rest) = ([0u64; WORDS], items.clone());
        while let (here, Some(member)) = (rest.spot(), rest.next()) {
            let hash = Key::new(member).hash() as usize;
            let (word, bit) = (&mut seen[hash / 64 % WORDS], 1 << (hash % 64));
            if std::mem::replace(word, *word | bit) & bit != 0
                && items.clone().seek::<STRIDE>(member).is_some_and(|first| first.spot() != here)
            {
                return Err(Repeat);
            }
            for _ in 1..STRIDE {
                rest.next();
            }
        }
        return Ok(());
    }
    let members =
        || items.clone().enumerate().filter_map(|(at, it)| (at % STRIDE == 0).then_some(it));
    // Sorting hashes misses the cache far less than a table would, and nearly always settles it.
    let mut hashes = Vec::with_capacity(count);
    members().for_each(|member| hashes.push(Key::new(member).hash()));
    hashes.sort_unstable();
    let are_distinct = hashes.windows(2).all(|pair| pair[0] != pair[1]) || {
        let mut seen = index_for(count);
        members().all(|member| seen.insert(Hashed(Key::new(member)), ()).is_none())
    };
    if are_distinct { Ok(()) } else { Err(Repeat) }
}
