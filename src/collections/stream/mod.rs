//! A stream: a log of entries with rising ids, and the groups that read it.

mod entries;
mod group;
mod groups;
mod id;
mod ordered;
mod page;
mod producers;
#[cfg(test)]
mod tests;

use std::ops::{Deref, DerefMut};

pub use self::entries::{Entries, PageLimit, Threshold, Trim};
pub use self::group::{Consumer, Group, Pending};
pub use self::groups::Groups;
use self::groups::Need;
pub use self::id::Id;
pub use self::ordered::OrderedMap;
pub use self::page::Entry;
pub use self::producers::{Producer, Producers};
use super::table::Key;
use super::value::{Collection, Step, View};
use crate::memory::{prefetch, prefetch_all};

/// The name of a group, consumer, producer or message.
pub type Name = std::sync::Arc<[u8]>;

#[derive(Clone, Debug, Default)]
pub struct Stream(Box<Parts>);

/// What a [`Stream`] holds.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    pub entries: Entries,
    /// No entry's id is above it.
    pub last_id: Id,
    /// The highest id that was deleted other than by trimming.
    pub max_deleted_id: Id,
    pub entries_added: u64,
    pub groups: Groups,
    pub producers: Producers,
}

/// What removing an entry does about the groups that have it pending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum References {
    #[default]
    Keep,
    Delete,
    /// The entry stays until every group has read and acknowledged it.
    Respect,
}

/// What is known of a stream's past, from which a group's progress is worked out.
#[derive(Clone, Copy, Debug)]
pub struct History {
    len: u64,
    added: u64,
    first: Id,
    last: Id,
    max_deleted: Id,
}

impl History {
    /// Whether an entry at or after `id` may have been deleted from amid the others.
    #[inline]
    fn has_gap_from(&self, id: Id) -> bool {
        self.len > 0 && self.max_deleted != Id::ZERO && self.max_deleted >= id
    }

    /// How many entries were ever added up to `id`, if that can be told.
    pub fn added_through(&self, id: Id) -> Option<u64> {
        if self.added == 0 || id == self.last || (self.len == 0 && id < self.last) {
            return Some(self.added);
        }
        let is_amid_deleted = id != Id::ZERO && id < self.max_deleted;
        let is_unbroken = self.max_deleted == Id::ZERO || self.max_deleted < self.first;
        (!is_amid_deleted && is_unbroken && id <= self.first && id < self.last)
            .then(|| self.added.saturating_sub(self.len) + u64::from(id == self.first))
    }

    #[inline]
    fn trusted_count(&self, group: &Group) -> Option<u64> {
        (group.entries_read)
            .filter(|_| group.last_id >= self.first && !self.has_gap_from(group.last_id))
    }

    /// Moves a group on to the next entry, which has this id.
    #[inline]
    pub fn advance(&self, group: &mut Group, id: Id) {
        match self.trusted_count(group) {
            Some(read) => group.entries_read = Some((read + 1).min(i64::MAX as u64)),
            None if self.added > 0 => group.entries_read = self.added_through(id),
            None => {}
        }
        group.last_id = id;
    }

    /// How many entries the group has yet to read, if that can be told.
    pub fn lag(&self, group: &Group) -> Option<i64> {
        if self.added == 0 || self.len == 0 {
            return Some(0);
        } else if group.last_id < self.first && self.max_deleted < self.first {
            return Some(self.len as i64);
        }
        let counted = group.entries_read.filter(|_| !self.has_gap_from(group.last_id));
        Some(self.added.wrapping_sub(counted.or_else(|| self.added_through(group.last_id))?) as i64)
    }
}

/// What a trim leaves to its caller.
#[derive(Default)]
pub struct Aftermath {
    /// What is slow to drop.
    pub remains: Option<Entries>,
    /// The entries that were taken off pending lists, with their groups.
    pub acknowledged: Vec<(Name, Id)>,
    /// Whether an entry went although an older one stayed.
    pub has_gaps: bool,
}

impl Parts {
    /// The id of the first entry, or zero.
    pub fn first_id(&self) -> Id {
        self.entries.first().map_or(Id::ZERO, |entry| entry.id)
    }

    pub fn history(&self) -> History {
        History {
            len: self.entries.len() as u64,
            added: self.entries_added,
            first: self.first_id(),
            last: self.last_id,
            max_deleted: self.max_deleted_id,
        }
    }

    /// Adds an entry, whose id must be above `last_id`.
    #[inline]
    pub fn append<'a>(
        &mut self,
        id: Id,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])> + Clone,
        limit: PageLimit,
    ) {
        self.entries.push(id, pairs, limit);
        self.last_id = id;
        self.entries_added = self.entries_added.saturating_add(1).min(i64::MAX as u64);
    }

    pub fn delete(&mut self, id: Id) -> bool {
        let existed = self.entries.remove(id);
        if existed {
            self.max_deleted_id = self.max_deleted_id.max(id);
        }
        existed
    }

    /// Says how many entries went.
    pub fn trim(
        &mut self,
        trim: Trim,
        references: References,
        Aftermath { remains, acknowledged, has_gaps }: &mut Aftermath,
    ) -> usize {
        let Self { entries, groups, .. } = self;
        if references == References::Keep {
            return entries.trim(trim, None, remains);
        }
        let mut has_kept = false;
        let mut may_go = |id| {
            if references == References::Respect {
                let stays = match groups.need_of(id) {
                    Some(Need::Unread) => return None,
                    need => need.is_some(),
                };
                (*has_gaps, has_kept) = (*has_gaps || (has_kept && !stays), has_kept || stays);
                return Some(!stays);
            }
            acknowledged.extend(groups.drop_references(id).into_iter().map(|name| (name, id)));
            Some(true)
        };
        entries.trim(trim, Some(&mut may_go), remains)
    }
}

impl Deref for Stream {
    type Target = Parts;

    #[inline]
    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl DerefMut for Stream {
    #[inline]
    fn deref_mut(&mut self) -> &mut Parts {
        &mut self.0
    }
}

impl Collection for Stream {
    type View<'a> = &'a Self;

    const LAYOUTS: u8 = 0;

    #[inline]
    fn view(&self) -> &Self {
        self
    }

    fn view_run(_: u8, _: &[u8]) -> &Self {
        unreachable!("a stream is never one run")
    }

    fn from_run(_: u8, _: Vec<u8>) -> Self {
        Self::default()
    }

    fn run(&self) -> Option<(u8, &[u8])> {
        None
    }

    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        None
    }

    fn dismantle(self, step: Step<'_>) {
        self.0.entries.dismantle(step);
        self.0.groups.dismantle(step);
        self.0.producers.dismantle(step);
    }

    fn is_void(&self) -> bool {
        false
    }
}

impl View for &Stream {
    type Owned = Stream;

    fn to_owned(self) -> Stream {
        self.clone()
    }

    fn encoding(self) -> &'static str {
        "stream"
    }

    fn heap_size(self) -> usize {
        let groups = self.groups.heap_size();
        size_of::<Parts>() + self.entries.heap_size() + groups + self.producers.heap_size()
    }

    fn allocations(self) -> usize {
        let groups = self.groups.estimate(|it| 1 + it.pending().len() / 8 + it.consumers().len());
        let producers = self.producers.by_name().len() * 64;
        2 * self.entries.page_count() + groups + producers
    }

    #[inline]
    fn prefetch(self, _: Option<Key<'_>>, step: u32) -> bool {
        match step {
            0 => prefetch_all(std::slice::from_ref(&*self.0)),
            _ => prefetch(self.entries.end()),
        }
        step == 0 || self.groups.prefetch_first(step - 1)
    }
}
