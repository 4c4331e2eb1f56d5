//! Reading a hash.

use bytes::Bytes;

use super::Hash;
use crate::collections::members::{Ahead, prefetch_run, prefetch_table};
use crate::collections::packed::Items;
use crate::collections::table::{Key, Record, Table, Value};
use crate::collections::value::{Collection, View};
use crate::memory::size_class;

#[derive(Clone, Copy, Debug)]
pub enum HashView<'a> {
    Small(&'a [u8]),
    Timed(&'a [u8]),
    Large(&'a Table<Bytes>),
}

#[derive(Clone, Copy, Debug)]
pub enum FieldValue<'a> {
    Inline(&'a [u8]),
    /// A reply can hold on to this instead of copying it.
    Shared(&'a Bytes),
}

impl<'a> FieldValue<'a> {
    #[inline(always)]
    pub fn of(record: Record<'a, Bytes>) -> Self {
        match record.value() {
            Value::Inline(_, bytes) => Self::Inline(bytes),
            Value::Beside(bytes) => Self::Shared(bytes),
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Inline(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub name: &'a [u8],
    pub value: FieldValue<'a>,
    /// In Unix milliseconds. The field lives through that millisecond.
    pub deadline: Option<i64>,
}

impl<'a> Field<'a> {
    #[inline(always)]
    pub fn of(record: Record<'a, Bytes>) -> Self {
        Self { name: record.key(), value: FieldValue::of(record), deadline: record.deadline() }
    }

    #[inline(always)]
    fn lasting(name: &'a [u8], value: &'a [u8]) -> Self {
        Self { name, value: FieldValue::Inline(value), deadline: None }
    }

    #[inline]
    fn next_timed(items: &mut Items<'a>) -> Option<Self> {
        let field = Self::lasting(items.next()?, items.next()?);
        Some(Self { deadline: decode(items.next()?), ..field })
    }

    #[inline(always)]
    pub fn is_due(&self, now: i64) -> bool {
        self.deadline.is_some_and(|deadline| deadline < now)
    }
}

/// The deadline that an item of a run stands for.
#[inline]
pub(super) fn decode(item: &[u8]) -> Option<i64> {
    item.try_into().ok().map(i64::from_le_bytes)
}

pub(super) fn timed_fields(run: &[u8]) -> impl Iterator<Item = Field<'_>> {
    let mut items = Items::of_run(run);
    std::iter::from_fn(move || Field::next_timed(&mut items))
}

#[inline(never)]
fn find_timed<'a>(run: &'a [u8], name: &[u8]) -> Option<Field<'a>> {
    Field::next_timed(&mut Items::of_run(run).seek::<3>(name)?)
}

/// These see every field that is stored, whether or not it has expired.
impl<'a> HashView<'a> {
    pub const EMPTY: Self = Self::Small(&[]);

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Small(run) => Items::of_run(run).len() / 2,
            Self::Timed(run) => Items::of_run(run).len() / 3,
            Self::Large(table) => table.len(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn table(self) -> Option<&'a Table<Bytes>> {
        if let Self::Large(table) = self { Some(table) } else { None }
    }

    #[inline]
    pub fn get(self, name: Key<'_>) -> Option<FieldValue<'a>> {
        self.field(name).map(|field| field.value)
    }

    #[inline(always)]
    pub fn field(self, name: Key<'_>) -> Option<Field<'a>> {
        match self {
            Self::Small(run) => {
                let mut rest = Items::of_run(run).seek::<2>(name.bytes)?;
                Some(Field::lasting(rest.next()?, rest.next()?))
            }
            Self::Timed(run) => find_timed(run, name.bytes),
            Self::Large(table) => table.get(name).map(Field::of),
        }
    }

    /// The field of each of `names`.
    #[inline]
    pub fn get_all<'k>(
        self,
        names: impl ExactSizeIterator<Item = Key<'k>> + Clone,
    ) -> impl Iterator<Item = Option<Field<'a>>> {
        let mut ahead = Ahead::new(names.clone());
        names.map(move |name| {
            ahead.step(self.table());
            self.field(name)
        })
    }

    /// Visits every field: those of a small hash in the order of their arrival.
    #[inline]
    pub fn for_each_field(self, mut visit: impl FnMut(Field<'a>)) {
        match self {
            Self::Small(run) => {
                for (name, value) in Items::of_run(run).pairs() {
                    visit(Field::lasting(name, value));
                }
            }
            Self::Timed(run) => timed_fields(run).for_each(visit),
            Self::Large(table) => {
                for record in table.iter() {
                    visit(Field::of(record));
                }
            }
        }
    }
}

impl View for HashView<'_> {
    type Owned = Hash;

    fn to_owned(self) -> Hash {
        match self {
            Self::Small(run) => Hash::from_run(0, run.to_vec()),
            Self::Timed(run) => Hash::from_run(1, run.to_vec()),
            Self::Large(table) => Hash::Large(Box::new(table.clone())),
        }
    }

    fn encoding(self) -> &'static str {
        match self {
            Self::Small(_) => "listpack",
            Self::Timed(_) => "listpackex",
            Self::Large(_) => "hashtable",
        }
    }

    fn heap_size(self) -> usize {
        match self {
            Self::Small(run) | Self::Timed(run) => size_class(run.len()),
            Self::Large(table) => size_of_val(table) + table.heap_size(Bytes::len),
        }
    }

    fn allocations(self) -> usize {
        // Short values share a chunk by the dozen, and a long one is an allocation of its own.
        self.table().map_or(1, |table| 1 + table.len() / 8)
    }

    #[inline]
    fn prefetch(self, member: Option<Key<'_>>, step: u32) -> bool {
        match self {
            Self::Small(run) | Self::Timed(run) => prefetch_run(run),
            Self::Large(table) => prefetch_table(table, member, step),
        }
    }
}
