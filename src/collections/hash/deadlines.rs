//! Giving fields deadlines, and removing those that are due.

use super::view::{Field, decode, timed_fields};
use super::{Hash, HashView, outgrows};
use crate::collections::packed::{MAX_ITEMS, Packed};
use crate::collections::table::Key;
use crate::collections::value::{Collection, SmallLimit};

/// The latest deadline that Redis lets a field have, in the year 4199.
pub const LATEST_DEADLINE: i64 = (1 << 46) - 1;

impl Hash {
    /// Gives a field another deadline or none, if the hash has the field.
    pub fn set_deadline(&mut self, field: Key<'_>, deadline: Option<i64>) {
        // Files use zero for no deadline.
        let deadline = deadline.map(|deadline| deadline.clamp(1, LATEST_DEADLINE));
        let bytes = deadline.map(i64::to_le_bytes);
        let item = bytes.as_ref().map_or(&[][..], |bytes| bytes);
        match self {
            Self::Small(_) if deadline.is_none() => return,
            Self::Small(packed) if packed.len() / 2 * 3 <= MAX_ITEMS => {
                packed.pad_pairs();
                *self = Self::Timed(std::mem::take(packed));
            }
            Self::Timed(packed) if packed.has_room_for(&[item]) => {
                if let Some(mut rest) = packed.items().seek::<3>(field.bytes) {
                    rest.advance(2);
                    packed.splice(rest.spot(), 1, &[item]);
                }
                return;
            }
            Self::Small(_) | Self::Timed(_) => self.enlarge(),
            Self::Large(table) => {
                if let Some((at, _)) = table.find(field) {
                    table.set_deadline(at, field, deadline);
                }
                return;
            }
        }
        self.set_deadline(field, deadline);
    }

    /// Removes fields whose deadline is before `now` and reports each: all those of a small hash,
    /// and those of one page of a large one.
    pub fn remove_due(&mut self, now: i64, mut report: impl FnMut(&[u8])) {
        match self {
            Self::Small(_) => {}
            Self::Timed(packed) => {
                let mut kept = Vec::with_capacity(packed.len());
                let mut items = packed.items();
                while let [Some(name), Some(value), Some(time)] = [(); 3].map(|()| items.next()) {
                    match decode(time) {
                        Some(deadline) if deadline < now => report(name),
                        _ => kept.extend([name, value, time]),
                    }
                }
                *packed = kept.into_iter().collect::<Packed>();
            }
            Self::Large(table) => {
                let mut due = Vec::<Box<[u8]>>::new();
                table.take_due(now, |name| due.push(name.into()));
                self.remove_all(due.iter().map(|name| Key::new(name)), |_| {});
                due.iter().for_each(|name| report(name));
            }
        }
    }

    /// [`Self::set`] for the layout with deadlines.
    #[inline(never)]
    pub(super) fn set_timed(
        &mut self,
        field: Key<'_>,
        value: &[u8],
        limit: SmallLimit,
        keeps_deadline: bool,
    ) -> bool {
        let fields = self.view().len();
        let Self::Timed(packed) = self else { unreachable!("the caller has matched it") };
        let at = packed.items().seek::<3>(field.bytes).map(|mut rest| {
            rest.next();
            rest.spot()
        });
        let triple = [field.bytes, value, &[]];
        if outgrows(packed, fields + usize::from(at.is_none()), &triple, limit) {
            return self.set_enlarging(field, value, limit, keeps_deadline);
        }
        match at {
            Some(at) if keeps_deadline => packed.splice(at, 1, &[value]),
            Some(at) => packed.splice(at, 2, &triple[1..]),
            None => packed.push(&triple),
        }
        at.is_none()
    }
}

impl HashView<'_> {
    /// A time before which no field is due, unless none has a deadline.
    pub fn earliest_deadline(self) -> Option<i64> {
        match self {
            Self::Small(_) => None,
            Self::Timed(run) => timed_fields(run).filter_map(|field| field.deadline).min(),
            Self::Large(table) => table.earliest_deadline(),
        }
    }

    /// False only if no field's deadline is before `now`.
    #[inline]
    pub fn may_have_due(self, now: i64) -> bool {
        match self {
            Self::Small(_) => false,
            Self::Timed(_) => true,
            Self::Large(table) => table.earliest_deadline().is_some_and(|earliest| earliest < now),
        }
    }
}

/// A hash without the fields whose deadline is before `now`.
#[derive(Clone, Copy, Debug)]
pub struct LiveHash<'a> {
    pub stored: HashView<'a>,
    pub now: i64,
}

impl<'a> LiveHash<'a> {
    #[inline]
    pub fn len(self) -> usize {
        let due = match self.stored {
            HashView::Small(_) => 0,
            HashView::Timed(run) => {
                timed_fields(run).filter(|field| field.is_due(self.now)).count()
            }
            HashView::Large(table) => table.count_due(self.now),
        };
        self.stored.len() - due
    }

    /// The length in constant time. Finding the expired fields takes a walk, so those of a long
    /// hash count until they are removed.
    #[inline]
    pub fn quick_len(self) -> usize {
        const LONGEST_WALKED: usize = 512;
        if self.stored.len() <= LONGEST_WALKED { self.len() } else { self.stored.len() }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, name: Key<'_>) -> Option<Field<'a>> {
        self.stored.field(name).filter(|field| !field.is_due(self.now))
    }

    #[inline]
    pub fn get_all<'k>(
        self,
        names: impl ExactSizeIterator<Item = Key<'k>> + Clone,
    ) -> impl Iterator<Item = Option<Field<'a>>> {
        self.stored.get_all(names).map(move |field| field.filter(|field| !field.is_due(self.now)))
    }

    #[inline]
    pub fn for_each(self, visit: impl FnMut(Field<'a>)) {
        self.stored.for_each_field(self.sifting(visit));
    }

    /// Looks at about `count` fields, or all of a small hash, and returns the next cursor.
    pub fn scan(self, cursor: u64, count: usize, visit: impl FnMut(Field<'a>)) -> u64 {
        let HashView::Large(table) = self.stored else {
            self.for_each(visit);
            return 0;
        };
        let mut visit = self.sifting(visit);
        table.scan(cursor, count, |record| visit(Field::of(record)))
    }

    #[inline(always)]
    fn sifting(self, mut visit: impl FnMut(Field<'a>)) -> impl FnMut(Field<'a>) {
        move |field| {
            if !field.is_due(self.now) {
                visit(field);
            }
        }
    }
}
