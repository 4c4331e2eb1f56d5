//! Making a collection from a stream of elements, in the form that the limits call for.

use smallvec::SmallVec;

use super::error::{Cause, ensure};
use crate::collections::hash::Hash;
use crate::collections::list::{self, End, List};
use crate::collections::members::{Hashed, index_for};
use crate::collections::set::{Member, Set};
use crate::collections::sorted_set::{SortedSet, compare};
use crate::collections::table::Key;
use crate::collections::value::{Collection, Limits};
use crate::keyspace::{Object, Type};
use crate::text::float;

/// Elements wait until there are this many of them or of their bytes, so that a small collection
/// is made in one step, and a large one is not held twice.
const BATCH: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;
const REPEAT: &str = "a collection has the same member twice";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    Set,
    /// Fields and values come in turn.
    Hash,
    /// Members and scores come in turn.
    SortedSet,
}

pub struct Builder {
    limits: Limits,
    shape: Shape,
    /// The waiting elements, and where each ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    scores: Vec<f64>,
    /// What earlier batches have made.
    made: Option<Object>,
}

impl Builder {
    pub fn new(limits: Limits) -> Self {
        let (text, ends, scores) = Default::default();
        Self { limits, shape: Shape::List, text, ends, scores, made: None }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn start(&mut self, shape: Shape) {
        self.clear_batch();
        (self.shape, self.made) = (shape, None);
        // For a small collection, growing step by step would cost more than filling.
        self.text.reserve(1024);
        self.ends.reserve(64);
        self.scores.reserve(if shape == Shape::SortedSet { 64 } else { 0 });
    }

    /// Adds the element that `read` appends.
    #[inline]
    pub fn add_with(
        &mut self,
        read: impl FnOnce(&mut Vec<u8>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let start = self.text.len();
        read(&mut self.text)?;
        if self.text.len() - start > list::MAX_ELEMENT {
            return Err(Cause::TooLong((self.text.len() - start) as u64));
        }
        self.ends.push(self.text.len());
        let is_full = self.ends.len() >= BATCH || self.text.len() >= BATCH_BYTES;
        // A sorted set is built at once from all of its members.
        if is_full && self.shape != Shape::SortedSet && self.is_paired() {
            self.take_batch()?;
        }
        Ok(())
    }

    /// Adds an element or a score, whichever is due.
    #[inline(always)]
    pub fn add(&mut self, item: Member<'_>) -> Result<(), Cause> {
        if self.shape == Shape::SortedSet && !self.is_paired() {
            return self.add_score(match item {
                Member::Int(number) => number as f64,
                Member::Text(text) => float::parse(text).unwrap_or(f64::NAN),
            });
        }
        self.add_with(|text| {
            item.with_bytes(|bytes| text.extend_from_slice(bytes));
            Ok(())
        })
    }

    #[inline]
    pub fn add_score(&mut self, score: f64) -> Result<(), Cause> {
        self.scores.push(score);
        ensure(!score.is_nan(), "a score is not a number")
    }

    /// Gives nothing for an empty collection.
    pub fn finish(&mut self) -> Result<Option<Object>, Cause> {
        ensure(self.is_paired(), "a field or member lacks its value or score")?;
        if !self.ends.is_empty() {
            self.take_batch()?;
        }
        Ok(self.made.take())
    }

    #[inline]
    fn is_paired(&self) -> bool {
        match self.shape {
            Shape::List | Shape::Set => true,
            Shape::Hash => self.ends.len().is_multiple_of(2),
            Shape::SortedSet => self.ends.len() == self.scores.len(),
        }
    }

    fn take_batch(&mut self) -> Result<(), Cause> {
        let Self { limits, shape, text, ends, scores, made } = self;
        let element = |at: usize| &text[at.checked_sub(1).map_or(0, |last| ends[last])..ends[at]];
        let elements = (0..ends.len()).map(element);
        match shape {
            Shape::List if made.is_none() => {
                *made = Some(List::of_known(elements, limits).into_object());
            }
            Shape::List => {
                let list = so_far::<List>(made);
                elements.for_each(|element| list.push(End::Back, element, limits));
            }
            Shape::Hash => {
                let pair = |at| (Key::new(element(2 * at)), element(2 * at + 1));
                let pairs = (0..ends.len() / 2).map(pair);
                let added = so_far::<Hash>(made).insert_all(pairs, limits.hash);
                ensure(added == ends.len() / 2, REPEAT)?;
            }
            Shape::Set if made.is_some() => {
                let added = so_far::<Set>(made).insert_all(elements.map(Key::new), limits);
                ensure(added == ends.len(), REPEAT)?;
            }
            Shape::Set => {
                ensure(are_distinct(elements.clone()), REPEAT)?;
                let members: SmallVec<[_; 32]> = elements.map(Member::Text).collect();
                *made = Some(Set::from_distinct(&members, limits).into_object());
            }
            Shape::SortedSet => {
                ensure(are_distinct(elements.clone()), REPEAT)?;
                let mut entries: SmallVec<[_; 32]> = elements.zip(scores.iter().copied()).collect();
                // Files have them ascending or descending, and either takes linear time.
                entries.sort_unstable_by(compare);
                let set = SortedSet::from_sorted(entries.iter().copied(), limits.sorted_set);
                *made = Some(set.into_object());
            }
        }
        self.clear_batch();
        Ok(())
    }

    fn clear_batch(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.scores.clear();
        self.text.shrink_to(4 * BATCH_BYTES);
        self.ends.shrink_to(2 * BATCH);
        self.scores.shrink_to(2 * BATCH);
    }
}

fn so_far<T: Type>(made: &mut Option<Object>) -> &mut T {
    let object = made.get_or_insert_with(|| <T as Collection>::empty().into_object());
    T::of_mut(object).expect("the shape stays the same")
}

/// Sorting hashes misses the cache far less than a table would, and nearly always settles it.
fn are_distinct<'a>(mut members: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> bool {
    let mut hashes: SmallVec<[_; 32]> = members.clone().map(|m| Key::new(m).hash()).collect();
    hashes.sort_unstable();
    hashes.windows(2).all(|pair| pair[0] != pair[1]) || {
        let mut seen = index_for(members.len());
        members.all(|member| seen.insert(Hashed(Key::new(member)), ()).is_none())
    }
}
