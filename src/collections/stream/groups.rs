//! A stream's consumer groups, and which of them still need an entry.

use std::ops::Deref;

use super::{Group, Id, Name, OrderedMap};
use crate::collections::value::Step;

/// Asking each of up to this many is quicker than keeping an index.
const FEW: usize = if cfg!(test) { 4 } else { 128 };

#[derive(Clone, Debug, Default)]
pub struct Groups {
    by_name: OrderedMap<Name, Group>,
    /// Made by the first question about an entry, so that other streams do not pay for it.
    index: Option<Box<Index>>,
}

#[derive(Clone, Debug, Default)]
struct Index {
    by_last_id: OrderedMap<(Id, Name), ()>,
    by_first_pending: OrderedMap<(Id, Name), ()>,
    /// The groups that may have changed since the last question. They are in neither map.
    unlisted: OrderedMap<Name, ()>,
}

/// Why an entry is still needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// So are all later ones, then.
    Unread,
    Pending,
}

impl Index {
    fn list(&mut self, name: &Name, group: &Group) {
        self.by_last_id.insert((group.last_id, name.clone()), ());
        if let Some(&(first, _)) = group.pending().first() {
            self.by_first_pending.insert((first, name.clone()), ());
        }
    }

    fn unlist(&mut self, name: &[u8], group: &Group) {
        if self.unlisted.get(name).is_none() {
            let name = Name::from(name);
            self.by_last_id.remove(&(group.last_id, name.clone()));
            if let Some(&(first, _)) = group.pending().first() {
                self.by_first_pending.remove(&(first, name.clone()));
            }
            self.unlisted.insert(name, ());
        }
    }
}

impl Deref for Groups {
    type Target = OrderedMap<Name, Group>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.by_name
    }
}

impl Groups {
    #[inline]
    pub fn get_mut(&mut self, name: &[u8]) -> Option<&mut Group> {
        let group = self.by_name.get_mut(name)?;
        if let Some(index) = &mut self.index {
            index.unlist(name, group);
        }
        Some(group)
    }

    /// Returns the group that had the name.
    pub fn insert(&mut self, name: Name, group: Group) -> Option<Group> {
        let old = self.remove(&name);
        if let Some(index) = &mut self.index {
            index.unlisted.insert(name.clone(), ());
        }
        self.by_name.insert(name, group);
        old
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<Group> {
        let group = self.by_name.remove(name)?;
        if let Some(index) = &mut self.index {
            index.unlist(name, &group);
            index.unlisted.remove(name);
        }
        Some(group)
    }

    /// Whether some group has yet to read or to acknowledge an entry.
    pub fn need_of(&mut self, id: Id) -> Option<Need> {
        self.update_index();
        let is_unread = match &self.index {
            Some(index) => index.by_last_id.first().is_some_and(|((last, _), ())| *last < id),
            None => self.iter().any(|(_, group)| group.last_id < id),
        };
        if is_unread { Some(Need::Unread) } else { self.holders(id).next().map(|_| Need::Pending) }
    }

    /// Takes an entry off every pending list, and names the groups that had it.
    pub fn drop_references(&mut self, id: Id) -> Vec<Name> {
        self.update_index();
        let holders: Vec<Name> = self.holders(id).cloned().collect();
        for name in &holders {
            self.get_mut(name).expect("it was just found").acknowledge(id);
        }
        holders
    }

    /// The groups that have an entry pending. The index leads past those with nothing so old.
    fn holders(&self, id: Id) -> impl Iterator<Item = &Name> {
        let indexed = self.index.iter().flat_map(|index| index.by_first_pending.iter());
        let indexed = indexed.take_while(move |((first, _), ())| *first <= id);
        let indexed = indexed.map(|((_, name), ())| (name, self.get(name).expect("it is listed")));
        let all = self.iter().take(if self.index.is_none() { FEW } else { 0 });
        let candidates = indexed.chain(all.map(|(name, group)| (name, group)));
        candidates.filter(move |(_, group)| group.pending().get(&id).is_some()).map(|it| it.0)
    }

    fn update_index(&mut self) {
        let Self { by_name, index } = self;
        match index {
            _ if by_name.len() <= FEW => *index = None,
            Some(index) => {
                for (name, ()) in std::mem::take(&mut index.unlisted).iter() {
                    index.list(name, by_name.get(name).expect("a removed group is not unlisted"));
                }
            }
            None => {
                let index = index.insert(Box::default());
                by_name.iter().for_each(|(name, group)| index.list(name, group));
            }
        }
    }

    pub(super) fn heap_size(&self) -> usize {
        let index = self.index.as_ref().map_or(0, |index| {
            index.by_last_id.shallow_size() + index.by_first_pending.shallow_size()
        });
        self.shallow_size() + self.estimate(Group::heap_size) + index
    }

    pub(super) fn dismantle(self, step: Step<'_>) {
        self.by_name.dismantle(step, Group::dismantle);
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn the_index_answers_as_asking_each_group_would() {
        let (mut rng, mut groups) = (SmallRng::seed_from_u64(1), Groups::default());
        let mut needs = Vec::new();
        for _ in 0..20_000 {
            let name = [rng.random_range(0..2 * FEW as u8)];
            let id = Id { ms: rng.random_range(0..12), seq: 0 };
            let has_it = |group: &Group| group.pending().get(&id).is_some();
            let holders = groups.iter().filter(|(_, group)| has_it(group));
            let holders = Vec::from_iter(holders.map(|(name, _)| name.clone()));
            match rng.random_range(0..10) {
                0 => _ = groups.insert(name.into(), Group::new(Id::MAX, None)),
                1 if rng.random() => _ = groups.remove(&name),
                2 => groups.get_mut(&name).into_iter().for_each(|group| group.last_id = id),
                3..=5 => groups.get_mut(&name).into_iter().for_each(|group| group.release(id, 0)),
                6 => _ = groups.get_mut(&name).map(|group| group.acknowledge(id)),
                7 => {
                    let mut dropped = groups.drop_references(id);
                    dropped.sort();
                    assert!(dropped == holders && !groups.iter().any(|(_, group)| has_it(group)));
                }
                _ => {
                    let is_unread = groups.iter().any(|(_, group)| group.last_id < id);
                    let pending = holders.first().map(|_| Need::Pending);
                    let expected = is_unread.then_some(Need::Unread).or(pending);
                    assert_eq!(groups.need_of(id), expected);
                    needs.push((expected, groups.index.is_some()));
                }
            }
        }
        for need in [None, Some(Need::Unread), Some(Need::Pending)] {
            assert!(needs.contains(&(need, true)) && needs.contains(&(need, false)));
        }
    }
}
