//! Reading a hash.

use bytes::Bytes;

use super::Hash;
use crate::collections::members::{Ahead, prefetch_run, prefetch_table};
use crate::collections::packed::Items;
use crate::collections::table::{Key, Record, Table, Value};
use crate::collections::value::{Collection, View};

#[derive(Clone, Copy, Debug)]
pub enum HashView<'a> {
    Small(&'a [u8]),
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

impl<'a> HashView<'a> {
    pub const EMPTY: Self = Self::Small(&[]);

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Small(run) => Items::of_run(run).len() / 2,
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
    pub fn get(self, field: Key<'_>) -> Option<FieldValue<'a>> {
        match self {
            Self::Small(run) => {
                let mut rest = Items::of_run(run).seek::<2>(field.bytes)?;
                rest.next();
                rest.next().map(FieldValue::Inline)
            }
            Self::Large(table) => table.get(field).map(FieldValue::of),
        }
    }

    /// The value of each of `fields`.
    #[inline]
    pub fn get_all<'k>(
        self,
        fields: impl ExactSizeIterator<Item = Key<'k>> + Clone,
    ) -> impl Iterator<Item = Option<FieldValue<'a>>> {
        let mut ahead = Ahead::new(fields.clone());
        fields.map(move |field| {
            ahead.step(self.table());
            self.get(field)
        })
    }

    /// Visits every field and its value: those of a small hash in the order of their arrival.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(&'a [u8], FieldValue<'a>)) {
        match self {
            Self::Small(run) => {
                for (field, value) in Items::of_run(run).pairs() {
                    visit(field, FieldValue::Inline(value));
                }
            }
            Self::Large(table) => {
                for record in table.iter() {
                    visit(record.key(), FieldValue::of(record));
                }
            }
        }
    }

    /// Visits about `count` fields, or all of a small hash, and returns the next cursor.
    pub fn scan(
        self,
        cursor: u64,
        count: usize,
        mut visit: impl FnMut(&'a [u8], FieldValue<'a>),
    ) -> u64 {
        let Self::Large(table) = self else {
            self.for_each(visit);
            return 0;
        };
        table.scan(cursor, count, |record| visit(record.key(), FieldValue::of(record)))
    }
}

impl View for HashView<'_> {
    type Owned = Hash;

    fn to_owned(self) -> Hash {
        match self {
            Self::Small(run) => Hash::from_run(0, run.to_vec()),
            Self::Large(table) => Hash::Large(Box::new(table.clone())),
        }
    }

    fn encoding(self) -> &'static str {
        match self {
            Self::Small(_) => "listpack",
            Self::Large(_) => "hashtable",
        }
    }

    fn heap_size(self) -> usize {
        match self {
            Self::Small(run) => run.len(),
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
            Self::Small(run) => prefetch_run(run),
            Self::Large(table) => prefetch_table(table, member, step),
        }
    }
}
