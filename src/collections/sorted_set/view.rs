//! Reading a sorted set, whichever form it has.

use std::ops::Range;

use super::SortedSet;
use super::order::{Cut, NameCut, Scored};
use super::small::{self, Pairs};
use super::tree::{Tree, Walk};
use crate::collections::members::prefetch_run;
use crate::collections::table::Key;
use crate::collections::value::{Collection, View};
use crate::memory::size_class;

#[derive(Clone, Copy, Debug)]
pub enum SortedSetView<'a> {
    Small(&'a [u8]),
    Large(&'a Tree),
}

/// The empty set, which is what a missing key reads as.
impl Default for SortedSetView<'_> {
    #[inline]
    fn default() -> Self {
        Self::Small(&[])
    }
}

impl<'a> SortedSetView<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Small(run) => Pairs::of_run(run).len(),
            Self::Large(tree) => tree.len(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn score(self, member: Key<'_>) -> Option<f64> {
        match self {
            Self::Small(run) => Pairs::of_run(run).find(member.bytes).map(|(_, score)| score),
            Self::Large(tree) => tree.find(member).map(|found| found.score),
        }
    }

    /// Starts loading a few members that are about to be looked up.
    #[inline]
    pub fn prefetch_members<'k>(self, members: impl ExactSizeIterator<Item = Key<'k>> + Clone) {
        /// A smaller tree is soon in the cache anyway.
        const LEAST_LEN: usize = 4096;
        if let Self::Large(tree) = self
            && members.len() > 1
            && tree.len() >= LEAST_LEN
        {
            for step in 1..=Tree::LAST_PREFETCH_STEP {
                members.clone().for_each(|member| _ = tree.prefetch(Some(member), step));
            }
        }
    }

    /// The member's rank and score.
    #[inline]
    pub fn rank(self, member: Key<'_>) -> Option<(usize, f64)> {
        match self {
            Self::Small(run) => {
                Pairs::of_run(run).find(member.bytes).map(|(at, score)| (small::rank_at(at), score))
            }
            Self::Large(tree) => tree.find(member).map(|found| (tree.rank_of(found), found.score)),
        }
    }

    /// How many members come before `cut`.
    #[inline]
    pub fn rank_at(self, cut: Cut<'_>) -> usize {
        match (self, cut.score, cut.ties) {
            (_, f64::NEG_INFINITY, NameCut::Start) => 0,
            (_, f64::INFINITY, NameCut::End) => self.len(),
            (Self::Small(run), ..) => {
                small::rank_at(Pairs::of_run(run).skip_to(|entry| cut.is_after(entry)))
            }
            (Self::Large(tree), ..) => tree.rank_at(cut),
        }
    }

    /// How many members come before `cut`, if their ranks follow their bytes, as they do when all
    /// scores are equal. Otherwise it is some number up to the length.
    pub fn rank_at_name(self, cut: NameCut<'_>) -> usize {
        match self {
            Self::Small(run) => {
                small::rank_at(Pairs::of_run(run).skip_to(|(member, _)| cut.is_after(member)))
            }
            Self::Large(tree) => tree.rank_at_name(cut),
        }
    }

    /// All members with their scores, in rank order.
    #[inline]
    pub fn iter(self) -> Entries<'a> {
        self.range(0..self.len())
    }

    /// `ranks` lies within the set.
    #[inline]
    pub fn range(self, ranks: Range<usize>) -> Entries<'a> {
        match self {
            Self::Small(run) => Entries::Small(Pairs::of_run(run).ranks(ranks)),
            Self::Large(tree) => Entries::Large(tree.walk(ranks)),
        }
    }

    /// Whether finding a rank takes a walk through the members.
    #[inline]
    pub fn is_walked(self) -> bool {
        matches!(self, Self::Small(_))
    }

    /// The member with a rank below the length.
    #[inline]
    pub fn get(self, rank: usize) -> Scored<'a> {
        match self {
            Self::Small(_) => self.range(rank..self.len()).next().expect("the rank is in the set"),
            Self::Large(tree) => tree.get(rank),
        }
    }

    /// Visits about `count` members, or all of a small set, and returns the next cursor.
    pub fn scan(self, cursor: u64, count: usize, visit: impl FnMut(Scored<'a>)) -> u64 {
        match self {
            Self::Small(run) => Pairs::of_run(run).for_each(visit),
            Self::Large(tree) => return tree.scan(cursor, count, visit),
        }
        0
    }
}

impl View for SortedSetView<'_> {
    type Owned = SortedSet;

    fn to_owned(self) -> SortedSet {
        match self {
            Self::Small(run) => SortedSet::from_run(0, run.to_vec()),
            Self::Large(tree) => SortedSet::Large(Box::new(tree.clone())),
        }
    }

    fn encoding(self) -> &'static str {
        match self {
            Self::Small(_) => "listpack",
            Self::Large(_) => "skiplist",
        }
    }

    fn heap_size(self) -> usize {
        match self {
            Self::Small(run) => size_class(run.len()),
            Self::Large(tree) => tree.heap_size(),
        }
    }

    fn allocations(self) -> usize {
        match self {
            Self::Small(_) => 1,
            Self::Large(tree) => tree.allocations(),
        }
    }

    #[inline]
    fn prefetch(self, member: Option<Key<'_>>, step: u32) -> bool {
        match self {
            Self::Small(run) => prefetch_run(run),
            Self::Large(tree) => tree.prefetch(member, step),
        }
    }
}

/// Members with their scores, in rank order.
#[derive(Clone, Debug)]
pub enum Entries<'a> {
    Small(Pairs<'a>),
    Large(Walk<'a>),
}

impl<'a> Iterator for Entries<'a> {
    type Item = Scored<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Scored<'a>> {
        match self {
            Self::Small(pairs) => pairs.next(),
            Self::Large(walk) => walk.next(),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Small(pairs) => pairs.size_hint(),
            Self::Large(walk) => walk.size_hint(),
        }
    }
}

impl<'a> DoubleEndedIterator for Entries<'a> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Scored<'a>> {
        match self {
            Self::Small(pairs) => pairs.next_back(),
            Self::Large(walk) => walk.next_back(),
        }
    }
}

impl ExactSizeIterator for Entries<'_> {}
