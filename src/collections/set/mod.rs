//! Sets: sorted integers or a run of texts while small, and a table when large.

mod algebra;
mod build;
mod ints;
mod pop;
#[cfg(test)]
mod tests;
mod view;

pub use self::algebra::{Operands, Operation};
pub use self::ints::{Ints, IntsView};
pub use self::view::{Member, SetView, Texts};
use super::members::{Ahead, FEW};
use super::packed::{MAX_ITEMS, Packed};
use super::table::{Key, Table, Value};
use super::value::{Collection, Limits, Step};
use crate::text::integer;

const INTS_LAYOUT: u8 = 1;
pub const NO_VALUE: Value<'static, ()> = Value::Inline(0, &[]);

#[derive(Clone, Debug)]
pub enum Set {
    /// The empty set is this, and takes its form from its first member.
    Small(Packed),
    Ints(Ints),
    Large(Box<Table<()>>),
}

/// Any set of integers can be spelled out in one run.
#[inline]
fn most_ints(limits: &Limits) -> usize {
    limits.intset_entries.min(MAX_ITEMS)
}

impl Set {
    /// Adds a member, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, member: Key<'_>, limits: &Limits) -> bool {
        self.expect(1, member.bytes, limits);
        self.add(member, limits)
    }

    /// Adds many members, and counts the new ones.
    #[inline]
    pub fn insert_all<'a>(
        &mut self,
        mut members: impl ExactSizeIterator<Item = Key<'a>> + Clone,
        limits: &Limits,
    ) -> usize {
        let Some(first) = members.clone().next() else { return 0 };
        self.expect(members.len(), first.bytes, limits);
        let mut added = 0;
        if members.len() > FEW {
            let before = self.view().len();
            self.merge_while_small(&mut members, limits);
            added = self.view().len() - before;
        }
        let mut ahead = Ahead::new(members.clone());
        for member in members {
            ahead.step(self.view().table());
            added += usize::from(self.add(member, limits));
        }
        added
    }

    /// Takes the form for `count` members that are about to be added, repeats or not.
    #[inline]
    fn expect(&mut self, count: usize, first: &[u8], limits: &Limits) {
        match self {
            Self::Small(packed)
                if packed.is_empty()
                    && count <= most_ints(limits)
                    && integer::parse(first).is_some() =>
            {
                *self = Self::Ints(Ints(std::mem::take(packed.buffer())));
            }
            Self::Small(_) if count > limits.set.entries => self.enlarge(),
            Self::Ints(_) if count > most_ints(limits) => self.enlarge(),
            _ => {}
        }
    }

    #[inline]
    fn add(&mut self, member: Key<'_>, limits: &Limits) -> bool {
        match self {
            Self::Large(table) => {
                let is_new = table.find(member).is_none();
                if is_new {
                    table.insert_new(member, [], NO_VALUE, None);
                }
                is_new
            }
            Self::Small(packed) if packed.items().seek::<1>(member.bytes).is_some() => false,
            Self::Small(packed)
                if packed.len() < limits.set.entries
                    && member.bytes.len() <= limits.set.item_len
                    && packed.has_room_for(&[member.bytes]) =>
            {
                packed.push(&[member.bytes]);
                true
            }
            Self::Ints(ints) if let Some(number) = integer::parse(member.bytes) => {
                let is_new = ints.insert(number);
                if is_new && ints.view().len() > most_ints(limits) {
                    self.enlarge();
                }
                is_new
            }
            _ => self.add_in_next_form(member, limits),
        }
    }

    #[cold]
    fn add_in_next_form(&mut self, member: Key<'_>, limits: &Limits) -> bool {
        if let Self::Ints(ints) = self
            && let spelled = view::spelled(ints.view())
            && spelled.items().all(|text| text.len() <= limits.set.item_len)
        {
            *self = Self::Small(spelled);
        } else {
            self.enlarge();
        }
        self.add(member, limits)
    }

    #[cold]
    fn enlarge(&mut self) {
        let mut table = Box::<Table<()>>::default();
        self.view().for_each(|member| {
            member.with_bytes(|bytes| table.insert_new(Key::new(bytes), [], NO_VALUE, None));
        });
        *self = Self::Large(table);
    }

    /// Removes a member, and says whether it was there.
    #[inline]
    pub fn remove(&mut self, member: Key<'_>) -> bool {
        match self {
            Self::Small(packed) => {
                let at = packed.items().seek::<1>(member.bytes).map(|rest| rest.spot());
                at.map(|at| packed.splice(at, 1, &[])).is_some()
            }
            Self::Ints(ints) => {
                let rank = integer::parse(member.bytes).and_then(|n| ints.view().search(n).ok());
                rank.map(|rank| ints.remove_at(rank)).is_some()
            }
            Self::Large(table) => {
                let at = table.find(member).map(|(at, _)| at);
                at.map(|at| table.remove(at)).is_some()
            }
        }
    }

    /// Removes many members, and counts those that were there.
    #[inline]
    pub fn remove_all<'a>(
        &mut self,
        members: impl ExactSizeIterator<Item = Key<'a>> + Clone,
    ) -> usize {
        let (mut removed, mut ahead) = (0, Ahead::new(members.clone()));
        for member in members {
            ahead.step(self.view().table());
            removed += usize::from(self.remove(member));
        }
        removed
    }
}

impl Collection for Set {
    type View<'a> = SetView<'a>;

    const LAYOUTS: u8 = 2;

    #[inline]
    fn view(&self) -> SetView<'_> {
        match self {
            Self::Small(packed) => SetView::Small(packed.run()),
            Self::Ints(ints) => SetView::Ints(ints.view()),
            Self::Large(table) => SetView::Large(table),
        }
    }

    #[inline]
    fn view_run(layout: u8, run: &[u8]) -> SetView<'_> {
        if layout == INTS_LAYOUT { SetView::Ints(IntsView(run)) } else { SetView::Small(run) }
    }

    #[inline]
    fn from_run(layout: u8, run: Vec<u8>) -> Self {
        if layout == INTS_LAYOUT {
            Self::Ints(Ints(run))
        } else {
            Self::Small(Packed::from_run(run))
        }
    }

    #[inline]
    fn run(&self) -> Option<(u8, &[u8])> {
        match self {
            Self::Small(packed) => Some((0, packed.run())),
            Self::Ints(ints) => Some((INTS_LAYOUT, &ints.0)),
            Self::Large(_) => None,
        }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        match self {
            Self::Small(packed) => Some(packed.buffer()),
            Self::Ints(ints) => Some(&mut ints.0),
            Self::Large(_) => None,
        }
    }

    fn dismantle(self, step: Step<'_>) {
        if let Self::Large(large) = self {
            large.dismantle(step, |(), _| {});
        }
    }

    #[inline]
    fn is_void(&self) -> bool {
        self.view().is_empty()
    }
}
