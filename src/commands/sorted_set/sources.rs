//! The union, intersection and difference of sorted sets and sets.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::rc::Rc;

use smallvec::SmallVec;

use crate::collections::members::{GROUP, Hashed, index_for};
use crate::collections::packed::Packed;
use crate::collections::set::SetView;
use crate::collections::sorted_set::{Scored, SortedSetView, compare};
use crate::collections::table::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
    /// The sum of the weights of the sources that have the member.
    Count,
}

impl Aggregate {
    #[inline]
    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    /// `next` may be NaN, which loses every comparison and turns a sum into zero.
    #[inline]
    fn combine(self, so_far: f64, next: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(so_far + next),
            Self::Min if next < so_far => next,
            Self::Max if next > so_far => next,
            Self::Min | Self::Max => so_far,
        }
    }
}

#[inline]
fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

/// Where a set of integers is spelled out, once however often its key is named.
pub type Spelling = Rc<OnceCell<Packed>>;

pub enum Members<'a> {
    Sorted(SortedSetView<'a>),
    /// Every member has the score 1.
    Plain(SetView<'a>, Spelling),
}

pub struct Source<'a> {
    members: Members<'a>,
    pub weight: f64,
}

impl<'a> Source<'a> {
    pub fn new(members: Members<'a>) -> Self {
        Self { members, weight: 1.0 }
    }

    fn len(&self) -> usize {
        match self.members {
            Members::Sorted(set) => set.len(),
            Members::Plain(set, _) => set.len(),
        }
    }

    fn try_for_each<'s>(&'s self, mut visit: impl FnMut(Scored<'s>) -> ControlFlow<()>) {
        let _ = match &self.members {
            Members::Sorted(set) => set.iter().try_for_each(visit),
            Members::Plain(set, spelling) => {
                set.texts_cached(spelling).try_for_each(|member| visit((member, 1.0)))
            }
        };
    }

    fn for_each<'s>(&'s self, mut visit: impl FnMut(Scored<'s>)) {
        self.try_for_each(|entry| {
            visit(entry);
            ControlFlow::Continue(())
        });
    }

    /// Shows `keep` each candidate's running score and its score here, if it has one.
    #[inline]
    fn sift(&self, group: &mut Group<'_>, mut keep: impl FnMut(&mut f64, Option<f64>) -> bool) {
        let members = group.iter().map(|&(member, _)| member);
        match self.members {
            Members::Sorted(set) => {
                set.prefetch_members(members);
                group.retain(|(member, score)| keep(score, set.score(*member)));
            }
            Members::Plain(set, _) => {
                let found: SmallVec<[bool; GROUP]> = set.contains_each(members).collect();
                let mut found = found.into_iter();
                group.retain(|(_, score)| keep(score, (found.next() == Some(true)).then_some(1.0)));
            }
        }
    }

    /// Hands out the members in groups, whose lookups in other sources can overlap.
    fn in_groups<'s>(&'s self, mut visit: impl FnMut(&mut Group<'s>) -> ControlFlow<()>) {
        let (mut group, mut left) = (Group::new(), self.len());
        self.try_for_each(|(member, score)| {
            group.push((Key::new(member), score));
            left -= 1;
            if group.len() == GROUP || left == 0 {
                visit(&mut group)?;
                group.clear();
            }
            ControlFlow::Continue(())
        });
    }
}

type Group<'a> = SmallVec<[(Key<'a>, f64); GROUP]>;

fn in_rank_order(mut entries: Vec<Scored<'_>>) -> Vec<Scored<'_>> {
    // The stable sort makes use of the sorted runs that the sources leave.
    entries.sort_by(compare);
    entries
}

/// Scores are combined from the smallest source to the largest, which decides how sums round.
pub fn union<'s>(sources: &'s mut [Source<'_>], aggregate: Aggregate) -> Vec<Scored<'s>> {
    sources.sort_by_key(Source::len);
    let least = sources.last().map_or(0, Source::len);
    let (mut entries, mut places) = (Vec::with_capacity(least), index_for(least));
    for source in sources {
        let weight = source.weight;
        source.for_each(|(member, score)| {
            let score = zero_if_nan(aggregate.weigh(score, weight));
            let place = *places.entry(Hashed(Key::new(member))).or_insert(entries.len());
            match entries.get_mut(place) {
                Some((_, so_far)) => *so_far = aggregate.combine(*so_far, score),
                None => entries.push((member, score)),
            }
        });
    }
    in_rank_order(entries)
}

/// Gives `visit` the members that every source has, in groups, until it breaks.
fn intersect<'s>(
    sources: &'s mut [Source<'_>],
    aggregate: Aggregate,
    mut visit: impl FnMut(&Group<'s>) -> ControlFlow<()>,
) {
    sources.sort_by_key(Source::len);
    let Some((smallest, others)) = sources.split_first() else { return };
    let weight = smallest.weight;
    smallest.in_groups(|group| {
        for (_, score) in group.iter_mut() {
            *score = zero_if_nan(aggregate.weigh(*score, weight));
        }
        for other in others.iter() {
            other.sift(group, |so_far, found| {
                let Some(score) = found else { return false };
                *so_far = aggregate.combine(*so_far, aggregate.weigh(score, other.weight));
                true
            });
            if group.is_empty() {
                break;
            }
        }
        visit(group)
    });
}

fn collect<'s>(entries: &mut Vec<Scored<'s>>, group: &Group<'s>) -> ControlFlow<()> {
    entries.extend(group.iter().map(|(member, score)| (member.bytes, *score)));
    ControlFlow::Continue(())
}

pub fn intersection<'s>(sources: &'s mut [Source<'_>], aggregate: Aggregate) -> Vec<Scored<'s>> {
    let mut entries = Vec::new();
    intersect(sources, aggregate, |group| collect(&mut entries, group));
    in_rank_order(entries)
}

pub fn intersection_len(sources: &mut [Source<'_>], limit: usize) -> usize {
    let mut len = 0;
    intersect(sources, Aggregate::Count, |group| {
        len += group.len();
        if len < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    len.min(limit)
}

/// The members of the first source that no other has.
pub fn difference<'s>(sources: &'s [Source<'_>]) -> Vec<Scored<'s>> {
    let Some((first, others)) = sources.split_first() else { return Vec::new() };
    // Sources smaller than the first are read once, so that many of them do not multiply the cost.
    let (mut excluded, mut larger, mut entries) = (index_for(0), Vec::new(), Vec::new());
    for other in others {
        if other.len() < first.len() / 2 {
            other.for_each(|(member, _)| _ = excluded.insert(Hashed(Key::new(member)), ()));
        } else {
            larger.push(other);
        }
    }
    first.in_groups(|group| {
        group.retain(|(member, _)| !excluded.contains_key(&Hashed(*member)));
        larger.iter().for_each(|other| other.sift(group, |_, found| found.is_none()));
        collect(&mut entries, group)
    });
    in_rank_order(entries)
}
