//! Intersection, union and difference.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashSet;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::build::{Form, insert_absent};
use super::{IntsView, Member, Set, SetView, Texts};
use crate::collections::members::{FEW, GROUP, Hashed, Index, index_for, prefetch_group};
use crate::collections::packed::{Items, Packed};
use crate::collections::table::Key;
use crate::collections::value::Limits;

/// A table with fewer members stays in the cache while it is probed over and over.
const CACHED_MEMBERS: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Stops at `limit` members.
    Intersection {
        limit: usize,
    },
    Union,
    /// The first set without all others.
    Difference,
}

struct Operand<'a> {
    view: SetView<'a>,
    /// For a set of integers that has to be walked as text.
    spelling: OnceCell<Packed>,
    /// For a run that is searched many times.
    index: OnceCell<Index<'a>>,
}

impl Operand<'_> {
    fn len(&self) -> usize {
        self.view.len()
    }

    fn ints(&self) -> Option<IntsView<'_>> {
        if let SetView::Ints(ints) = self.view { Some(ints) } else { None }
    }

    fn texts(&self) -> Texts<'_> {
        self.view.texts_cached(&self.spelling)
    }

    /// Moves the keys whose being members equals `wanted` to the front, and counts them.
    #[inline]
    fn sift(&self, group: &mut [Key<'_>], wanted: bool) -> usize {
        match self.view {
            SetView::Large(table) => {
                if table.len() >= CACHED_MEMBERS {
                    prefetch_group(table, group.iter().copied());
                }
                keep(group, |key| table.find(key).is_some() == wanted)
            }
            SetView::Small(run)
                if self.index.get().is_some() || group.len().min(self.len()) > FEW =>
            {
                let entry = |text| (Hashed(Key::new(text)), ());
                let index = self.index.get_or_init(|| Items::of_run(run).map(entry).collect());
                keep(group, |key| index.contains_key(&Hashed(key)) == wanted)
            }
            view => keep(group, |key| view.contains(key) == wanted),
        }
    }

    /// Gives `emit` up to `limit` members that are in all of `others` if `wanted`, and in none
    /// of them otherwise. Each is hashed once.
    fn sieve<'s>(
        &'s self,
        others: &[Operand<'_>],
        wanted: bool,
        mut limit: usize,
        mut emit: impl FnMut(Key<'s>),
    ) {
        let mut texts = self.texts();
        let mut group = [Key::new(&[]); GROUP];
        while limit > 0 && texts.len() > 0 {
            let mut len = texts.len().min(GROUP);
            group.iter_mut().zip(&mut texts).for_each(|(key, text)| *key = Key::new(text));
            for other in others {
                len = other.sift(&mut group[..len], wanted);
                if len == 0 {
                    break;
                }
            }
            len = len.min(limit);
            limit -= len;
            group[..len].iter().for_each(|&key| emit(key));
        }
    }
}

#[inline(always)]
fn keep<'k>(group: &mut [Key<'k>], test: impl Fn(Key<'k>) -> bool) -> usize {
    let mut kept = 0;
    for at in 0..group.len() {
        let key = group[at];
        group[kept] = key;
        kept += usize::from(test(key));
    }
    kept
}

fn address(view: SetView<'_>) -> usize {
    match view {
        SetView::Small(run) | SetView::Ints(IntsView(run)) => run.as_ptr().addr(),
        SetView::Large(table) => std::ptr::from_ref(table).addr(),
    }
}

/// An operation with its sets, in the order that makes it cheapest.
pub struct Operands<'a> {
    operation: Operation,
    /// None of them is empty. If there are none, so is the result.
    sets: SmallVec<[Operand<'a>; 3]>,
    /// Whether this is a difference for which walking every set once costs less than looking up
    /// each member of the first in all others, which on average ends halfway.
    walks_subtrahends: bool,
}

impl<'a> Operands<'a> {
    pub fn new(operation: Operation, views: &[SetView<'a>]) -> Self {
        let is_void = match operation {
            Operation::Intersection { .. } => views.iter().any(|view| view.is_empty()),
            Operation::Union => false,
            Operation::Difference => views.first().is_none_or(|view| view.is_empty()),
        };
        let views = views.iter().filter(|view| !is_void && !view.is_empty());
        let lens = views.clone().map(|view| view.len());
        let lookups = lens.clone().next().unwrap_or(0).saturating_mul(lens.clone().count()) / 2;
        let walks_subtrahends = operation == Operation::Difference && lookups > lens.sum();

        // A key that is named over and over must not get an index or a spelling each time.
        let mut seen = HashSet::with_hasher(FixedState::default());
        let mut sets: SmallVec<[_; 3]> = (views.enumerate())
            .filter(|&(at, &view)| at < FEW || seen.insert(address(view)))
            .map(|(_, &view)| Operand { view, spelling: OnceCell::new(), index: OnceCell::new() })
            .collect();
        match (operation, &mut sets[..]) {
            (Operation::Intersection { .. }, sets) => sets.sort_by_key(Operand::len),
            // Larger sets are likelier to rule a member out.
            (Operation::Difference, [_, rest @ ..]) => rest.sort_by_key(|set| Reverse(set.len())),
            // The largest table is never copied into an index. Small sets keep their order.
            (Operation::Union, sets) => {
                sets.sort_by_key(|set| Reverse(set.view.table().map(|table| table.len())));
            }
            _ => {}
        }
        Self { operation, sets, walks_subtrahends }
    }

    /// Visits each member of the result once.
    pub fn for_each<'s>(&'s self, mut visit: impl FnMut(Member<'s>)) {
        let Some((first, rest)) = self.sets.split_first() else { return };
        if let Some(numbers) = self.merge_ints() {
            return numbers.into_iter().for_each(|number| visit(Member::Int(number)));
        }
        if self.operation == Operation::Union {
            first.view.for_each(&mut visit);
        }
        let mut emit = |key: Key<'s>| visit(Member::Text(key.bytes));
        match self.operation {
            Operation::Intersection { limit } => first.sieve(rest, true, limit, emit),
            Operation::Union => self.beyond_first(emit),
            Operation::Difference if self.walks_subtrahends => {
                let mut removed = Index::default();
                for set in rest {
                    set.sieve(&self.sets[..1], true, usize::MAX, |key| {
                        removed.insert(Hashed(key), ());
                    });
                }
                let keys = first.texts().map(Key::new);
                keys.filter(|&key| !removed.contains_key(&Hashed(key))).for_each(&mut emit);
            }
            Operation::Difference => first.sieve(rest, false, usize::MAX, emit),
        }
    }

    /// The result, in the form that Redis gives it.
    pub fn to_set(&self, limits: &Limits) -> Set {
        let mut members = Vec::new();
        if let (Operation::Union, Some(first)) = (self.operation, self.sets.first())
            && let SetView::Large(table) = first.view
            && Form::must_be_large(table.len(), limits)
        {
            let mut shared = Box::new(table.clone());
            self.beyond_first(|key| members.push(Member::Text(key.bytes)));
            insert_absent(&mut shared, &members);
            return Set::Large(shared);
        }
        self.for_each(|member| members.push(member));
        if let Operation::Intersection { .. } = self.operation {
            return Set::from_distinct(&members, limits);
        }
        if !self.walks_subtrahends {
            return Form::after_adding(&members, limits).build(&members);
        }
        // Here Redis copies the first set and removes from the copy, which keeps its form.
        let first = self.sets[0].view;
        if Form::must_be_large(first.len(), limits) {
            return Form::Large.build(&members);
        }
        let mut all = Vec::with_capacity(first.len());
        first.for_each(|member| all.push(member));
        Form::after_adding(&all, limits).build(&members)
    }

    /// The members of a union that its first set lacks.
    fn beyond_first<'s>(&'s self, mut emit: impl FnMut(Key<'s>)) {
        let (first, rest) = self.sets.split_at(1);
        if let [only] = rest {
            return only.sieve(first, false, usize::MAX, emit);
        }
        let mut seen = index_for(rest.first().map_or(0, Operand::len));
        for set in rest {
            set.sieve(first, false, usize::MAX, |key| {
                if seen.insert(Hashed(key), ()).is_none() {
                    emit(key);
                }
            });
        }
    }

    /// The ascending result, if all the sets are sorted integers.
    fn merge_ints(&self) -> Option<Vec<i64>> {
        if self.sets.iter().any(|set| set.ints().is_none()) {
            return None;
        }
        let mut sets = self.sets.iter().filter_map(Operand::ints);
        let mut numbers = sets.next()?.to_vec();
        match self.operation {
            Operation::Intersection { limit } => {
                sets.for_each(|set| set.sift(&mut numbers, true));
                numbers.truncate(limit);
            }
            Operation::Difference => sets.for_each(|set| set.sift(&mut numbers, false)),
            Operation::Union => {
                // The stable sort merges ascending runs. Doing so whenever the vector has doubled
                // keeps repeats from piling up.
                let mut merged = numbers.len();
                let mut sets = sets.peekable();
                while let Some(set) = sets.next() {
                    set.append_to(&mut numbers);
                    if numbers.len() > 2 * merged || sets.peek().is_none() {
                        numbers.sort();
                        numbers.dedup();
                        merged = numbers.len();
                    }
                }
            }
        }
        Some(numbers)
    }
}
