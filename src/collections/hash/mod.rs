//! Hashes: fields and values in turn in one run while small, and a table when large.

mod deadlines;
#[cfg(test)]
mod tests;
mod view;

use std::collections::hash_map::Entry;
use std::convert::Infallible;

use bytes::Bytes;

pub use self::deadlines::{LATEST_DEADLINE, LiveHash};
pub use self::view::{Field, FieldValue, HashView};
use super::members::{Ahead, FEW, Hashed, index_for};
use super::packed::Packed;
use super::table::{Key, MAX_INLINE_VALUE, Table, Value};
use super::value::{Collection, SmallLimit, Step};

#[derive(Clone, Debug)]
pub enum Hash {
    Small(Packed),
    /// A small hash that has had a deadline. After each value comes one, or an empty item.
    Timed(Packed),
    /// A long value is reference-counted, so that copying its page does not copy it.
    Large(Box<Table<Bytes>>),
}

/// A value as the table of a large hash holds it.
#[inline]
pub fn stored(value: &[u8]) -> Value<'_, Bytes> {
    if value.len() <= MAX_INLINE_VALUE {
        Value::Inline(0, value)
    } else {
        Value::Beside(Bytes::copy_from_slice(value))
    }
}

impl Hash {
    /// Sets a field without a deadline, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, field: Key<'_>, value: &[u8], limit: SmallLimit) -> bool {
        self.set(field, value, limit, false)
    }

    /// Sets a field, and says whether it is new.
    #[inline]
    pub fn set(
        &mut self,
        field: Key<'_>,
        value: &[u8],
        limit: SmallLimit,
        keeps_deadline: bool,
    ) -> bool {
        let Ok(is_new) = self.put(field, limit, keeps_deadline, |_| Ok::<_, Infallible>(value));
        is_new
    }

    /// Sets a field to what `make` derives from its value, and says whether it is new.
    /// Its deadline stays, and nothing changes if `make` fails.
    #[inline]
    pub fn update<'v, E>(
        &mut self,
        field: Key<'_>,
        limit: SmallLimit,
        make: impl FnOnce(Option<&[u8]>) -> Result<&'v [u8], E>,
    ) -> Result<bool, E> {
        self.put(field, limit, true, make)
    }

    #[inline(always)]
    fn put<'v, E>(
        &mut self,
        field: Key<'_>,
        limit: SmallLimit,
        keeps_deadline: bool,
        make: impl FnOnce(Option<&[u8]>) -> Result<&'v [u8], E>,
    ) -> Result<bool, E> {
        let packed = match self {
            Self::Small(packed) => packed,
            Self::Timed(_) => {
                let value = make(self.view().get(field).map(FieldValue::bytes))?;
                return Ok(self.set_timed(field, value, limit, keeps_deadline));
            }
            Self::Large(table) => {
                let found = table.find(field);
                let value = make(found.map(|(_, record)| FieldValue::of(record).bytes()))?;
                let at = found.map(|(at, _)| at);
                let deadline = found.filter(|_| keeps_deadline).and_then(|(_, old)| old.deadline());
                match at {
                    Some(at) => _ = table.replace(at, field, [], stored(value), deadline),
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
        if outgrows(packed, packed.len() / 2 + usize::from(at.is_none()), &pair, limit) {
            return Ok(self.set_enlarging(field, value, limit, keeps_deadline));
        }
        match at {
            Some(at) => packed.splice(at, 1, &[value]),
            None => packed.push(&pair),
        }
        Ok(at.is_none())
    }

    #[cold]
    fn set_enlarging(
        &mut self,
        field: Key<'_>,
        value: &[u8],
        limit: SmallLimit,
        keeps_deadline: bool,
    ) -> bool {
        self.enlarge();
        self.set(field, value, limit, keeps_deadline)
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
                Self::Small(packed) => remove_from::<2>(packed, field, &mut visit),
                Self::Timed(packed) => remove_from::<3>(packed, field, &mut visit),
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
        if !matches!(self, Self::Large(_)) {
            let mut table = Box::<Table<Bytes>>::default();
            self.view().for_each_field(|Field { name, value, deadline }| {
                table.insert_new(Key::new(name), [], stored(value.bytes()), deadline);
            });
            *self = Self::Large(table);
        }
    }
}

/// Whether a run of so many `fields` is no longer small with `items`, which start with a field
/// and its value.
#[inline(always)]
fn outgrows(packed: &Packed, fields: usize, items: &[&[u8]], limit: SmallLimit) -> bool {
    fields > limit.entries
        || items[0].len().max(items[1].len()) > limit.item_len
        || !packed.has_room_for(items)
}

/// Each field of the run has `WIDTH` items.
#[inline]
fn remove_from<const WIDTH: usize>(
    packed: &mut Packed,
    field: Key<'_>,
    visit: impl FnOnce(Option<FieldValue<'_>>),
) {
    let found = packed.items().seek::<WIDTH>(field.bytes);
    visit(found.clone().and_then(|mut rest| rest.nth(1)).map(FieldValue::Inline));
    if let Some(at) = found.map(|rest| rest.spot()) {
        packed.splice(at, WIDTH, &[]);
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
    let fits = limit.holds(items.len() / 2, 2, || items.iter().map(|item| item.len()).sum());
    fits.then(|| items.into_iter().collect())
}

impl Collection for Hash {
    type View<'a> = HashView<'a>;

    const LAYOUTS: u8 = 2;

    #[inline]
    fn view(&self) -> HashView<'_> {
        match self {
            Self::Small(packed) => HashView::Small(packed.run()),
            Self::Timed(packed) => HashView::Timed(packed.run()),
            Self::Large(table) => HashView::Large(table),
        }
    }

    #[inline]
    fn view_run(layout: u8, run: &[u8]) -> HashView<'_> {
        if layout == 0 { HashView::Small(run) } else { HashView::Timed(run) }
    }

    #[inline]
    fn from_run(layout: u8, run: Vec<u8>) -> Self {
        let packed = Packed::from_run(run);
        if layout == 0 { Self::Small(packed) } else { Self::Timed(packed) }
    }

    #[inline]
    fn run(&self) -> Option<(u8, &[u8])> {
        match self {
            Self::Small(packed) => Some((0, packed.run())),
            Self::Timed(packed) => Some((1, packed.run())),
            Self::Large(_) => None,
        }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        if let Self::Small(packed) | Self::Timed(packed) = self {
            Some(packed.buffer())
        } else {
            None
        }
    }

    #[inline]
    fn may_have_deadlines(&self) -> bool {
        self.view().may_have_due(i64::MAX)
    }

    fn dismantle(self, step: Step<'_>) {
        if let Self::Large(large) = self {
            large.dismantle(step, |value, _| drop(value));
        }
    }

    #[inline]
    fn is_void(&self) -> bool {
        self.view().is_empty()
    }
}
