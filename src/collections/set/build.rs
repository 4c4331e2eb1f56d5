//! Making a set from many members, in about linear time.

use super::view::pack;
use super::{Ints, Member, NO_VALUE, Set, most_ints};
use crate::collections::members::{GROUP, Hashed, index_for};
use crate::collections::packed::{Items, Packed};
use crate::collections::table::{Key, Table};
use crate::collections::value::Limits;
use crate::text::integer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Small,
    Ints,
    Large,
}

impl Form {
    /// The most compact form for `members`.
    pub(super) fn fitting(members: &[Member<'_>], limits: &Limits) -> Self {
        let are_ints = || members.iter().all(|member| member.as_int().is_some());
        if members.len() <= most_ints(limits) && are_ints() {
            Self::Ints
        } else {
            Self::fitting_as_text(members, limits)
        }
    }

    /// The form after adding `members` one by one. Integers past their limit make a set large,
    /// even if a run of texts may be longer.
    pub(super) fn after_adding(members: &[Member<'_>], limits: &Limits) -> Self {
        match members.get(..=most_ints(limits)) {
            Some(first) if first.iter().all(|member| member.as_int().is_some()) => Self::Large,
            _ => Self::fitting(members, limits),
        }
    }

    pub(super) fn fitting_as_text(members: &[Member<'_>], limits: &Limits) -> Self {
        let mut lens = members.iter().map(|member| member.with_bytes(<[u8]>::len));
        let fits = limits.set.holds(members.len(), 1, || lens.clone().sum())
            && lens.all(|len| len <= limits.set.item_len);
        if fits { Self::Small } else { Self::Large }
    }

    /// Whether a set of `len` members is large, whatever they are.
    pub(super) fn must_be_large(len: usize, limits: &Limits) -> bool {
        len > most_ints(limits).max(limits.set.entries)
    }

    /// `members` are distinct, and fit this form.
    pub(super) fn build(self, members: &[Member<'_>]) -> Set {
        match self {
            Self::Small => Set::Small(pack(members.iter().copied())),
            Self::Ints => {
                let mut numbers: Vec<_> = members.iter().filter_map(|m| m.as_int()).collect();
                numbers.sort_unstable();
                Set::Ints(Ints::from_sorted(&numbers))
            }
            Self::Large => {
                let mut table = Box::default();
                insert_absent(&mut table, members);
                Set::Large(table)
            }
        }
    }
}

/// Adds distinct members, none of which the table has.
pub(super) fn insert_absent(table: &mut Table<()>, members: &[Member<'_>]) {
    for group in members.chunks(GROUP) {
        let mut hashes = [0; GROUP];
        for (member, hash) in group.iter().zip(&mut hashes) {
            member.with_bytes(|bytes| {
                let key = Key::new(bytes);
                table.prefetch_slot(key);
                *hash = key.hash();
            });
        }
        for (member, hash) in group.iter().zip(hashes) {
            member.with_bytes(|bytes| {
                table.insert_new(Key::with_hash(bytes, hash), [], NO_VALUE, None);
            });
        }
    }
}

impl Set {
    /// A set in the most compact form. No two of `members` may spell the same text.
    pub fn from_distinct(members: &[Member<'_>], limits: &Limits) -> Self {
        Form::fitting(members, limits).build(members)
    }

    /// Like [`Self::from_distinct`], unless the set would be large.
    pub fn small_of(texts: Items<'_>, limits: &Limits) -> Option<Self> {
        if texts.len() <= most_ints(limits)
            && let Some(mut ints) = texts.clone().map(integer::parse).collect::<Option<Vec<_>>>()
        {
            ints.sort_unstable();
            return Some(Self::Ints(Ints::from_sorted(&ints)));
        }
        Packed::within(texts, 1, limits.set).map(Self::Small)
    }

    /// Takes members until the set is large, and ends as adding them one by one would.
    pub(super) fn merge_while_small<'a>(
        &mut self,
        members: &mut (impl ExactSizeIterator<Item = Key<'a>> + Clone),
        limits: &Limits,
    ) {
        if let Self::Ints(ints) = self {
            let mut numbers = ints.view().to_vec();
            let (before, mut first_text) = (numbers.len(), None);
            for member in members.by_ref() {
                let Some(number) = integer::parse(member.bytes) else {
                    first_text = Some(member);
                    break;
                };
                numbers.push(number);
            }
            numbers.sort_unstable();
            numbers.dedup();
            *ints = Ints::from_sorted(&numbers);
            if numbers.len() > most_ints(limits).max(before) {
                self.enlarge();
            }
            if let Some(member) = first_text {
                self.add(member, limits);
            }
        }
        if let Self::Small(packed) = self {
            let mut seen = index_for(packed.len() + members.len());
            seen.extend(packed.items().map(|text| (Hashed(Key::new(text)), ())));
            let mut all: Vec<_> = packed.items().map(Member::Text).collect();
            for member in members {
                if seen.insert(Hashed(member), ()).is_none() {
                    all.push(Member::Text(member.bytes));
                }
            }
            if all.len() > packed.len() {
                *self = Form::fitting_as_text(&all, limits).build(&all);
            }
        }
    }
}
