//! An ordered map whose clones share their pages: a B+ tree of reference-counted nodes.

use std::borrow::Borrow;

use triomphe::Arc;

use crate::collections::pages::unshared;
use crate::collections::value::Step;
use crate::memory::{prefetch, prefetch_all};

const FANOUT: usize = 64;

#[derive(Clone, Debug)]
pub struct OrderedMap<K, V> {
    root: Option<Arc<Node<K, V>>>,
    len: usize,
}

/// A child, with a key that none of its own is below. That of a first child is never consulted.
type Child<K, V> = (K, Arc<Node<K, V>>);

/// Only the root is ever empty.
#[derive(Clone, Debug)]
enum Node<K, V> {
    Leaf(Vec<(K, V)>),
    Branch(Vec<Child<K, V>>),
}

impl<K, V> Default for OrderedMap<K, V> {
    fn default() -> Self {
        Self { root: None, len: 0 }
    }
}

/// How many items are `before`. Streams mostly work at the two ends, so those are tried first.
#[inline]
fn count_before<K, T>(items: &[(K, T)], before: impl Fn(&K) -> bool) -> usize {
    match items {
        [.., (last, _)] if before(last) => items.len(),
        [(first, _), ..] if !before(first) => 0,
        _ => items.partition_point(|(key, _)| before(key)),
    }
}

#[inline]
fn route<K: Borrow<Q>, Q: Ord + ?Sized, T>(children: &[(K, T)], key: &Q) -> usize {
    count_before(&children[1..], |least| least.borrow() <= key)
}

#[inline]
fn locate<K: Borrow<Q>, Q: Ord + ?Sized, V>(items: &[(K, V)], key: &Q) -> Result<usize, usize> {
    let at = count_before(items, |held| held.borrow() < key);
    if items.get(at).is_some_and(|(held, _)| held.borrow() == key) { Ok(at) } else { Err(at) }
}

/// Inserts an item, and returns the upper part if that took a split. Appends to the last node of
/// a level leave it full. Elsewhere, falling keys would then get a node each.
#[inline]
fn insert_or_split<T>(items: &mut Vec<T>, at: usize, item: T, is_last: bool) -> Option<Vec<T>> {
    if items.len() < FANOUT {
        items.insert(at, item);
        return None;
    }
    let cut = if is_last && at == FANOUT { FANOUT } else { FANOUT / 2 };
    let mut upper = Vec::with_capacity(FANOUT);
    upper.extend(items.drain(cut..));
    match at.checked_sub(cut) {
        Some(at) => upper.insert(at, item),
        None => items.insert(at, item),
    }
    Some(upper)
}

impl<K: Ord + Clone, V: Clone> Node<K, V> {
    fn width(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch(children) => children.len(),
        }
    }

    /// Returns the value that was replaced, and the new sibling if the node split.
    fn insert(&mut self, key: K, value: V, is_last: bool) -> (Option<V>, Option<Child<K, V>>) {
        match self {
            Self::Leaf(items) => match locate(items, &key) {
                Ok(at) => (Some(std::mem::replace(&mut items[at].1, value)), None),
                Err(at) => {
                    let upper = insert_or_split(items, at, (key, value), is_last);
                    (None, upper.map(|upper| (upper[0].0.clone(), Arc::new(Self::Leaf(upper)))))
                }
            },
            Self::Branch(children) => {
                let at = route(children, &key);
                let has_last = is_last && at + 1 == children.len();
                let (old, sibling) =
                    Arc::make_mut(&mut children[at].1).insert(key, value, has_last);
                let upper =
                    sibling.and_then(|child| insert_or_split(children, at + 1, child, is_last));
                (old, upper.map(|upper| (upper[0].0.clone(), Arc::new(Self::Branch(upper)))))
            }
        }
    }

    fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        match self {
            Self::Leaf(items) => Some(items.remove(locate(items, key).ok()?).1),
            Self::Branch(children) => {
                let at = route(children, key);
                let child = Arc::make_mut(&mut children[at].1);
                let removed = child.remove(key)?;
                match child.width() {
                    0 => drop(children.remove(at)),
                    width if width < FANOUT / 4 => {
                        Self::merge_leaves(children, at + 1);
                        Self::merge_leaves(children, at);
                    }
                    _ => {}
                }
                Some(removed)
            }
        }
    }

    /// Moves a leaf into the one before it, if both exist and there is room.
    fn merge_leaves(children: &mut Vec<Child<K, V>>, at: usize) {
        if let Some([.., (_, lower), (_, upper)]) = children.get_mut(..=at)
            && lower.width() + upper.width() <= FANOUT * 3 / 4
            && let Self::Leaf(moved) = Arc::make_mut(upper)
            && let Self::Leaf(kept) = Arc::make_mut(lower)
        {
            kept.append(moved);
            children.remove(at);
        }
    }

    fn dismantle(node: Arc<Self>, step: Step<'_>, dismantle: &impl Fn(V, Step<'_>)) {
        match unshared(node) {
            Some(Self::Leaf(items)) => items.into_iter().for_each(|(_, it)| dismantle(it, step)),
            Some(Self::Branch(children)) => {
                children.into_iter().for_each(|(_, it)| Self::dismantle(it, step, dismantle));
            }
            None => {}
        }
        step();
    }

    /// The items of one leaf from the first that is not `before`.
    fn run_after(&self, before: &impl Fn(&K) -> bool) -> &[(K, V)] {
        match self {
            Self::Leaf(items) => &items[count_before(items, before)..],
            Self::Branch(children) => (children[count_before(&children[1..], before)..].iter())
                .map(|(_, child)| child.run_after(before))
                .find(|run| !run.is_empty())
                .unwrap_or_default(),
        }
    }

    fn last_that(&self, before: &impl Fn(&K) -> bool) -> Option<&(K, V)> {
        match self {
            Self::Leaf(items) => items[..count_before(items, before)].last(),
            Self::Branch(children) => (children[..=count_before(&children[1..], before)].iter())
                .rev()
                .find_map(|(_, child)| child.last_that(before)),
        }
    }
}

impl<K: Ord + Clone, V: Clone> OrderedMap<K, V> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let mut node = self.root.as_deref()?;
        loop {
            match node {
                Node::Leaf(items) => return Some(&items[locate(items, key).ok()?].1),
                Node::Branch(children) => node = &children[route(children, key)].1,
            }
        }
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let mut node = self.root.as_mut()?;
        loop {
            match Arc::make_mut(node) {
                Node::Leaf(items) => return locate(items, key).ok().map(|at| &mut items[at].1),
                Node::Branch(children) => {
                    let at = route(children, key);
                    node = &mut children[at].1;
                }
            }
        }
    }

    /// Returns the value that the key had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let root = self.root.get_or_insert_with(|| Arc::new(Node::Leaf(Vec::with_capacity(1))));
        let (old, sibling) = Arc::make_mut(root).insert(key, value, true);
        if let Some(sibling) = sibling {
            *root = Arc::new(Node::Branch(vec![(sibling.0.clone(), root.clone()), sibling]));
        }
        self.len += usize::from(old.is_none());
        old
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let root = self.root.as_mut()?;
        let removed = Arc::make_mut(root).remove(key)?;
        while let Node::Branch(children) = &**root
            && let [(_, only)] = &children[..]
        {
            *root = only.clone();
        }
        self.len -= 1;
        Some(removed)
    }

    pub fn first(&self) -> Option<&(K, V)> {
        self.run_after(|_| false).first()
    }

    pub fn last(&self) -> Option<&(K, V)> {
        self.last_that(|_| true)
    }

    /// The last item whose key is `before`, which must hold for a prefix of the keys.
    pub fn last_that(&self, before: impl Fn(&K) -> bool) -> Option<&(K, V)> {
        self.root.as_ref()?.last_that(&before)
    }

    pub fn iter(&self) -> Iter<'_, K, V> {
        self.iter_after(|_| false)
    }

    /// The items after those whose keys are `before`, which must hold for a prefix of the keys.
    pub fn iter_after(&self, before: impl Fn(&K) -> bool) -> Iter<'_, K, V> {
        Iter { map: self, run: self.run_after(before), passed: None }
    }

    fn run_after(&self, before: impl Fn(&K) -> bool) -> &[(K, V)] {
        self.root.as_ref().map_or(&[], |root| root.run_after(&before))
    }

    /// Takes step 0 or 1 of loading the first item of a small map. Says whether there is a further.
    #[inline]
    pub(super) fn prefetch_first(&self, step: u32) -> bool {
        match (self.root.as_ref(), step) {
            (Some(root), 0) => prefetch(root.as_ptr()),
            (Some(root), _) if let Node::Leaf(items) = &**root => {
                prefetch_all(items.get(..1).unwrap_or_default());
            }
            _ => {}
        }
        step == 0 && self.root.is_some()
    }

    /// Drops it a node at a time, and each value that no clone shares through `dismantle`.
    pub(super) fn dismantle(self, step: Step<'_>, dismantle: impl Fn(V, Step<'_>)) {
        self.root.into_iter().for_each(|root| Node::dismantle(root, step, &dismantle));
    }

    /// The sum of `measure` over the values, estimated from the first few.
    pub(super) fn estimate(&self, measure: impl Fn(&V) -> usize) -> usize {
        const SAMPLES: usize = 32;
        let sum: usize = self.iter().take(SAMPLES).map(|(_, value)| measure(value)).sum();
        sum / self.len.clamp(1, SAMPLES) * self.len
    }

    /// The memory of the items themselves.
    pub(super) fn shallow_size(&self) -> usize {
        self.len * size_of::<(K, V)>()
    }
}

#[derive(Clone, Debug)]
pub struct Iter<'a, K, V> {
    map: &'a OrderedMap<K, V>,
    run: &'a [(K, V)],
    passed: Option<&'a K>,
}

impl<'a, K: Ord + Clone, V: Clone> Iterator for Iter<'a, K, V> {
    type Item = &'a (K, V);

    #[inline]
    fn next(&mut self) -> Option<&'a (K, V)> {
        if self.run.is_empty() {
            let passed = self.passed.take()?;
            self.run = self.map.run_after(|key| key <= passed);
        }
        let item = self.run.split_off_first()?;
        self.passed = Some(&item.0);
        Some(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(node: &Node<u32, ()>) -> usize {
        match node {
            Node::Leaf(_) => 1,
            Node::Branch(children) => children.iter().map(|(_, child)| leaves(child)).sum(),
        }
    }

    #[test]
    fn leaves_stay_well_filled_when_keys_come_or_go_in_falling_order() {
        let mut map = OrderedMap::default();
        (0..64).chain((64..6400).rev()).for_each(|key| _ = map.insert(key, ()));
        assert!(leaves(map.root.as_ref().unwrap()) <= 200);

        let mut map = OrderedMap::default();
        (0..6400).for_each(|key| _ = map.insert(key, ()));
        assert_eq!(leaves(map.root.as_ref().unwrap()), 100);
        (0..6400).rev().filter(|key| key % 64 != 0).for_each(|key| _ = map.remove(&key));
        assert!(leaves(map.root.as_ref().unwrap()) <= 10);
    }
}
