//! Reading a set.

use std::cell::OnceCell;

use super::{INTS_LAYOUT, IntsView, Set};
use crate::collections::draft::Draft;
use crate::collections::members::{Ahead, prefetch_run, prefetch_table};
use crate::collections::packed::{Items, Packed};
use crate::collections::table::{Key, Records, Table};
use crate::collections::value::{Collection, View};
use crate::memory::size_class;
use crate::text::integer;

#[derive(Clone, Copy, Debug)]
pub enum SetView<'a> {
    Small(&'a [u8]),
    Ints(IntsView<'a>),
    Large(&'a Table<()>),
}

/// A member as it is stored. Text may spell an integer too.
#[derive(Clone, Copy, Debug)]
pub enum Member<'a> {
    Text(&'a [u8]),
    Int(i64),
}

impl<'a> Member<'a> {
    #[inline]
    pub fn with_bytes<R>(self, read: impl FnOnce(&[u8]) -> R) -> R {
        read(self.spelled_in(&mut itoa::Buffer::new()))
    }

    #[inline(always)]
    pub fn spelled_in(self, digits: &'a mut itoa::Buffer) -> &'a [u8] {
        match self {
            Self::Text(bytes) => bytes,
            Self::Int(number) => digits.format(number).as_bytes(),
        }
    }

    #[inline]
    pub(super) fn as_int(self) -> Option<i64> {
        match self {
            Self::Text(bytes) => integer::parse(bytes),
            Self::Int(number) => Some(number),
        }
    }
}

/// The members of a set, as text.
#[derive(Debug)]
pub enum Texts<'a> {
    Small(Items<'a>),
    Large(Records<'a, ()>),
}

impl<'a> Iterator for Texts<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        match self {
            Self::Small(items) => items.next(),
            Self::Large(records) => records.next().map(|record| record.key()),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Small(items) => items.size_hint(),
            Self::Large(records) => records.size_hint(),
        }
    }
}

impl ExactSizeIterator for Texts<'_> {}

impl<'a> SetView<'a> {
    pub const EMPTY: Self = Self::Small(&[]);

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Small(run) => Items::of_run(run).len(),
            Self::Ints(ints) => ints.len(),
            Self::Large(table) => table.len(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn table(self) -> Option<&'a Table<()>> {
        if let Self::Large(table) = self { Some(table) } else { None }
    }

    #[inline]
    pub fn contains(self, member: Key<'_>) -> bool {
        match self {
            Self::Small(run) => Items::of_run(run).seek::<1>(member.bytes).is_some(),
            Self::Ints(ints) => {
                integer::parse(member.bytes).is_some_and(|number| ints.search(number).is_ok())
            }
            Self::Large(table) => table.find(member).is_some(),
        }
    }

    /// Whether each of `members` is there.
    #[inline]
    pub fn contains_each<'k>(
        self,
        members: impl ExactSizeIterator<Item = Key<'k>> + Clone,
    ) -> impl Iterator<Item = bool> {
        let mut ahead = Ahead::new(members.clone());
        members.map(move |member| {
            ahead.step(self.table());
            self.contains(member)
        })
    }

    /// Visits every member: integers in ascending order, other small sets in order of arrival.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(Member<'a>)) {
        match self {
            Self::Small(run) => Items::of_run(run).for_each(|text| visit(Member::Text(text))),
            Self::Ints(ints) => ints.for_each(|number| visit(Member::Int(number))),
            Self::Large(table) => table.iter().for_each(|record| visit(Member::Text(record.key()))),
        }
    }

    /// Every member as a borrowed text. A set of integers is spelled out in `room`.
    pub fn texts(self, room: &'a mut Packed) -> Texts<'a> {
        if let Self::Ints(ints) = self {
            *room = spelled(ints);
        }
        self.texts_in(room)
    }

    /// Like [`Self::texts`], for a set that may be walked again.
    pub fn texts_cached(self, room: &'a OnceCell<Packed>) -> Texts<'a> {
        self.texts_in(room.get_or_init(|| match self {
            Self::Ints(ints) => spelled(ints),
            _ => Packed::default(),
        }))
    }

    fn texts_in(self, spelling: &'a Packed) -> Texts<'a> {
        match self {
            Self::Small(run) => Texts::Small(Items::of_run(run)),
            Self::Ints(_) => Texts::Small(spelling.items()),
            Self::Large(table) => Texts::Large(table.iter()),
        }
    }

    /// Visits about `count` members, or all of a small set, and returns the next cursor.
    pub fn scan(self, cursor: u64, count: usize, mut visit: impl FnMut(Member<'a>)) -> u64 {
        let Self::Large(table) = self else {
            self.for_each(visit);
            return 0;
        };
        table.scan(cursor, count, |record| visit(Member::Text(record.key())))
    }
}

pub(super) fn spelled(ints: IntsView<'_>) -> Packed {
    pack(ints.to_vec().into_iter().map(Member::Int))
}

/// A run of `members` as text.
pub(super) fn pack<'a>(members: impl Iterator<Item = Member<'a>>) -> Packed {
    let mut draft = Draft::default();
    members.for_each(|member| member.with_bytes(|bytes| draft.push(bytes)));
    Packed::of_runs(&[draft.items()])
}

impl View for SetView<'_> {
    type Owned = Set;

    fn to_owned(self) -> Set {
        match self {
            Self::Small(run) => Set::from_run(0, run.to_vec()),
            Self::Ints(ints) => Set::from_run(INTS_LAYOUT, ints.0.to_vec()),
            Self::Large(table) => Set::Large(Box::new(table.clone())),
        }
    }

    fn encoding(self) -> &'static str {
        match self {
            Self::Small(_) => "listpack",
            Self::Ints(_) => "intset",
            Self::Large(_) => "hashtable",
        }
    }

    fn heap_size(self) -> usize {
        match self {
            Self::Small(run) | Self::Ints(IntsView(run)) => size_class(run.len()),
            Self::Large(table) => size_of_val(table) + table.heap_size(|()| 0),
        }
    }

    fn allocations(self) -> usize {
        self.table().map_or(1, |table| 1 + table.len() / 32)
    }

    #[inline]
    fn prefetch(self, member: Option<Key<'_>>, step: u32) -> bool {
        match self {
            Self::Small(run) | Self::Ints(IntsView(run)) => prefetch_run(run),
            Self::Large(table) => prefetch_table(table, member, step),
        }
    }
}
