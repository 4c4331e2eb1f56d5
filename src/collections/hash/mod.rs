//! Hashes: fields and values in turn in one run while small, and a table when large.

#[cfg(test)]
mod tests;
mod view;

use std::collections::hash_map::Entry;
use std::convert::Infallible;

use bytes::Bytes;

pub use self::view::{FieldValue, HashView};
use super::members::{Ahead, FEW, Hashed, index_for};
use super::packed::{MAX_BYTES, MAX_ITEMS, Packed};
use super::table::{Key, MAX_INLINE_VALUE, Table, Value};
use super::value::{Collection, SmallLimit};

#[derive(Clone, Debug)]
pub enum Hash {
    Small(Packed),
    /// A long value is reference-counted, so that copying its page does not copy it.
    Large(Box<Table<Bytes>>),
}

#[inline]
fn stored(value: &[u8]) -> Value<'_, Bytes> {
    if value.len() <= MAX_INLINE_VALUE {
        Value::Inline(0, value)
    } else {
        Value::Beside(Bytes::copy_from_slice(value))
    }
}

impl Hash {
    /// Sets a field, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, field: Key<'_>, value: &[u8], limit: SmallLimit) -> bool {
        let Ok(is_new) = self.update(field, limit, |_| Ok::<_, Infallible>(value));
        is_new
    }

    /// Sets a field to what `make` derives from its value, and says whether it is new.
    /// Nothing changes if `make` fails.
    #[inline]
    pub fn update<'v, E>(
        &mut self,
        field: Key<'_>,
        limit: SmallLimit,
        make: impl FnOnce(Option<&[u8]>) -> Result<&'v [u8], E>,
    ) -> Result<bool, E> {
        let packed = match self {
            Self::Small(packed) => packed,
            Self::Large(table) => {
                let found = table.find(field);
                let value = make(found.map(|(_, record)| FieldValue::of(record).bytes()))?;
                let at = found.map(|(at, _)| at);
                match at {
                    Some(at) => _ = table.replace(at, field, [], stored(value), None),
                    None => table.insert_new(field, [], stored(value), None),
                }
                return Ok(at.is_none());
            }
        };
        let found = packed.items().seek::<2>(field.bytes).and_then(|mut rest| {
            rest.next();
            Some((rest.spot(), rest.next()?))
        });
        let value = make(found.map(|(_, old)| old))?;
        let (at, pair) = (found.map(|(at, _)| at), [field.bytes, value]);
        if packed.len() / 2 + usize::from(at.is_none()) > limit.entries
            || field.bytes.len().max(value.len()) > limit.item_len
            || !packed.has_room_for(&pair)
        {
            return Ok(self.insert_enlarging(field, value, limit));
        }
        match at {
            Some(at) => packed.splice(at, 1, &[value]),
            None => packed.push(&pair),
        }
        Ok(at.is_none())
    }

    #[cold]
    fn insert_enlarging(&mut self, field: Key<'_>, value: &[u8], limit: SmallLimit) -> bool {
        self.enlarge();
        self.insert(field, value, limit)
    }

    /// Sets many fields, and counts the new ones.
    #[inline]
    pub fn insert_all<'a>(
        &mut self,
        pairs: impl ExactSizeIterator<Item = (Key<'a>, &'a [u8])> + Clone,
        limit: SmallLimit,
    ) -> usize {
        if pairs.len() > limit.entries {
            self.enlarge();
        } else if pairs.len() > FEW
            && let Self::Small(packed) = self
        {
            let before = packed.len();
            match merged(packed, pairs.clone(), limit) {
                Some(merged) => {
                    *packed = merged;
                    return (packed.len() - before) / 2;
                }
                None => self.enlarge(),
            }
        }
        let mut ahead = Ahead::new(pairs.clone().map(|(field, _)| field));
        let mut added = 0;
        for (field, value) in pairs {
            ahead.step(self.view().table());
            added += usize::from(self.insert(field, value, limit));
        }
        added
    }

    /// Removes fields, shows `visit` the value that each had, and counts those that had one.
    #[inline]
    pub fn remove_all<'a>(
        &mut self,
        fields: impl ExactSizeIterator<Item = Key<'a>> + Clone,
        mut visit: impl FnMut(Option<FieldValue<'_>>),
    ) -> usize {
        let (before, mut ahead) = (self.view().len(), Ahead::new(fields.clone()));
        for field in fields {
            match self {
                Self::Small(packed) => {
                    let found = packed.items().seek::<2>(field.bytes);
                    visit(found.clone().and_then(|mut rest| rest.nth(1)).map(FieldValue::Inline));
                    if let Some(at) = found.map(|rest| rest.spot()) {
                        packed.splice(at, 2, &[]);
                    }
                }
                Self::Large(table) => {
                    ahead.step(Some(table));
                    let found = table.find(field);
                    visit(found.map(|(_, record)| FieldValue::of(record)));
                    if let Some((at, _)) = found {
                        table.remove(at);
                    }
                }
            }
        }
        before - self.view().len()
    }

    #[cold]
    fn enlarge(&mut self) {
        if let Self::Small(packed) = self {
            let mut table = Box::<Table<Bytes>>::default();
            for (field, value) in packed.items().pairs() {
                table.insert_new(Key::new(field), [], stored(value), None);
            }
            *self = Self::Large(table);
        }
    }
}

/// The run with `pairs` set, in linear time, unless it would no longer be small.
fn merged<'a>(
    packed: &Packed,
    pairs: impl ExactSizeIterator<Item = (Key<'a>, &'a [u8])>,
    limit: SmallLimit,
) -> Option<Packed> {
    let most = packed.len() / 2 + pairs.len();
    let (mut places, mut items) = (index_for(most), Vec::with_capacity(2 * most));
    for (field, value) in packed.items().pairs() {
        places.insert(Hashed(Key::new(field)), items.len() + 1);
        items.extend([field, value]);
    }
    for (field, value) in pairs {
        if field.bytes.len().max(value.len()) > limit.item_len {
            return None;
        }
        match places.entry(Hashed(field)) {
            Entry::Occupied(place) => items[*place.get()] = value,
            Entry::Vacant(place) => {
                place.insert(items.len() + 1);
                items.extend([field.bytes, value]);
            }
        }
    }
    let bytes: usize = items.iter().map(|item| item.len()).sum();
    let fits = items.len() / 2 <= limit.entries && items.len() <= MAX_ITEMS && bytes <= MAX_BYTES;
    fits.then(|| items.into_iter().collect())
}

impl Collection for Hash {
    type View<'a> = HashView<'a>;

    const LAYOUTS: u8 = 1;

    #[inline]
    fn view(&self) -> HashView<'_> {
        match self {
            Self::Small(packed) => HashView::Small(packed.run()),
            Self::Large(table) => HashView::Large(table),
        }
    }

    #[inline]
    fn view_run(_: u8, run: &[u8]) -> HashView<'_> {
        HashView::Small(run)
    }

    #[inline]
    fn from_run(_: u8, run: Vec<u8>) -> Self {
        Self::Small(Packed::from_run(run))
    }

    #[inline]
    fn run(&self) -> Option<(u8, &[u8])> {
        if let Self::Small(packed) = self { Some((0, packed.run())) } else { None }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        if let Self::Small(packed) = self { Some(packed.buffer()) } else { None }
    }

    #[inline]
    fn is_void(&self) -> bool {
        self.view().is_empty()
    }
}
