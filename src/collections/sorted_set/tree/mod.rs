//! The large form: a counted B+ tree whose nodes are shared pages, with a hash index.
//!
//! A member's bytes are stored once, in its leaf. The index leads from a member to that leaf, and
//! parent numbers lead from there to the root, so neither a score nor a rank takes a search by
//! key. Branches count the members under each child. The shape needs no randomness, and no order
//! of writes can make the tree deep.

mod branch;
mod index;
mod leaf;
mod reshape;
mod walk;

use std::ops::Range;

use self::branch::Branch;
use self::index::{Fingerprint, Index};
use self::leaf::Leaf;
pub use self::walk::Walk;
use super::order::{Cut, NameCut, Scored, partition_point};
use crate::collections::pages::Pages;
use crate::collections::table::Key;
use crate::collections::value::Step;
use crate::memory::{prefetch_all, short};

/// A node splits when it reaches this many entries or children.
const WIDTH: usize = 64;
/// The root's parent.
const NO_NODE: u32 = u32::MAX;

/// Only an empty tree has an empty node, which is its root.
#[derive(Clone, Debug)]
pub struct Tree {
    index: Index,
    leaves: Pages<Leaf>,
    branches: Pages<Branch>,
    root: u32,
    /// The root's level. Leaves are at level zero.
    height: u32,
    len: usize,
    /// A leaf that is not in the tree. A queue frees one for each that it needs, and reusing the
    /// number saves renumbering another leaf.
    spare_leaf: Option<u32>,
}

/// Where a member is. Valid until the tree changes.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    leaf: u32,
    slot: usize,
    pub score: f64,
}

impl Tree {
    pub const LAST_PREFETCH_STEP: u32 = 4;

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn leaf(&self, number: u32) -> &Leaf {
        &self.leaves[number as usize]
    }

    #[inline(always)]
    fn leaf_mut(&mut self, number: u32) -> &mut Leaf {
        self.leaves.make_mut(number as usize)
    }

    #[inline(always)]
    fn branch(&self, number: u32) -> &Branch {
        &self.branches[number as usize]
    }

    #[inline(always)]
    fn branch_mut(&mut self, number: u32) -> &mut Branch {
        self.branches.make_mut(number as usize)
    }

    #[inline]
    pub fn find(&self, member: Key<'_>) -> Option<Found> {
        let print = Fingerprint::of(member);
        for number in self.index.leaves(print) {
            let leaf = self.leaf(number);
            for slot in leaf.candidates(print) {
                let (name, score) = leaf.get(slot);
                if short::equal(name, member.bytes) {
                    return Some(Found { leaf: number, slot, score });
                }
            }
        }
        None
    }

    #[inline]
    pub fn rank_of(&self, found: Found) -> usize {
        self.count_before(found.leaf) + found.slot
    }

    /// How many members lie in the leaves before this one.
    #[inline]
    fn count_before(&self, leaf: u32) -> usize {
        let (mut count, mut child, mut parent) = (0, leaf, self.leaf(leaf).parent);
        while parent != NO_NODE {
            let branch = self.branch(parent);
            count += branch.count_before(branch.slot_of(child));
            (child, parent) = (parent, branch.parent);
        }
        count
    }

    /// The leaf and slot of a rank below the length.
    #[inline]
    fn locate(&self, rank: usize) -> (u32, usize) {
        let place = (0..self.height)
            .fold((self.root, rank), |(node, rank), _| self.branch(node).locate(rank));
        self.leaf(place.0).prefetch();
        place
    }

    #[inline]
    pub fn get(&self, rank: usize) -> Scored<'_> {
        let (leaf, slot) = self.locate(rank);
        self.leaf(leaf).get(slot)
    }

    /// How many members come before `cut`.
    pub fn rank_at(&self, cut: Cut<'_>) -> usize {
        let (mut count, mut node) = (0, self.root);
        for _ in 0..self.height {
            let branch = self.branch(node);
            let slot = branch.search(cut);
            count += branch.count_before(slot);
            node = branch.children[slot];
        }
        let leaf = self.leaf(node);
        leaf.prefetch();
        leaf.prefetch_entries(0..leaf.len());
        count + leaf.search(cut)
    }

    /// How many members come before `cut`, if the members are in the order of their bytes.
    pub fn rank_at_name(&self, cut: NameCut<'_>) -> usize {
        match cut {
            NameCut::Start => return 0,
            NameCut::End => return self.len,
            _ if self.len == 0 => return 0,
            _ => {}
        }
        let lowest = self.edge_leaf(self.root, self.height, |_| 0).get(0).1;
        let last = self.edge_leaf(self.root, self.height, |branch| branch.len() - 1);
        if lowest == last.get(last.len() - 1).1 {
            return self.rank_at(Cut { score: lowest, ties: cut });
        }
        // Fences between different scores have no names, so each child's first member stands in.
        let (mut count, mut node) = (0, self.root);
        for level in (0..self.height).rev() {
            let branch = self.branch(node);
            let slot = partition_point(branch.len() - 1, |at| {
                cut.is_after(self.edge_leaf(branch.children[at + 1], level, |_| 0).get(0).0)
            });
            count += branch.count_before(slot);
            node = branch.children[slot];
        }
        let leaf = self.leaf(node);
        leaf.prefetch_entries(0..leaf.len());
        count + partition_point(leaf.len(), |slot| cut.is_after(leaf.get(slot).0))
    }

    /// The leaf that is reached from a node by taking the same side at each branch.
    #[inline]
    fn edge_leaf(&self, node: u32, level: u32, side: impl Fn(&Branch) -> usize) -> &Leaf {
        let down = |node, _| self.branch(node).children[side(self.branch(node))];
        self.leaf((0..level).fold(node, down))
    }

    /// Adds a member, or moves it from where it was found.
    pub fn put(&mut self, member: Key<'_>, score: f64, old: Option<Found>) {
        let (entry, print) = ((member.bytes, score), Fingerprint::of(member));
        if let Some(old) = old {
            let leaf = self.leaf(old.leaf);
            leaf.prefetch_entries(old.slot..leaf.len());
        }
        let (cut, mut target) = (Cut::after(entry), self.root);
        for _ in 0..self.height {
            let branch = self.branch_mut(target);
            let slot = branch.search(cut);
            branch.counts[slot] += 1;
            target = branch.children[slot];
        }
        self.len += 1;

        // The target's two cache misses overlap with the work on the old leaf and on the index.
        self.leaf(target).prefetch();
        let source = old.map(|old| old.leaf);
        if source != Some(target) {
            self.index.repoint(print, source, Some(target));
        }
        if let Some(source) = source {
            self.recount(source, -1);
        }
        self.leaf(target).prefetch_entries(0..self.leaf(target).len());
        if let Some(old) = old {
            self.leaf_mut(old.leaf).remove(old.slot..old.slot + 1);
        }
        let leaf = self.leaf_mut(target);
        let slot = leaf.search(cut);
        leaf.insert(slot, entry, print);
        if leaf.len() == WIDTH {
            self.split_leaf(target, slot);
        }
        if let Some(source) = source {
            self.settle(0, source);
        }
    }

    pub fn remove(&mut self, member: Key<'_>) -> bool {
        let Some(Found { leaf, slot, .. }) = self.find(member) else { return false };
        self.index.repoint(Fingerprint::of(member), Some(leaf), None);
        self.take_out(leaf, slot..slot + 1);
        self.settle(0, leaf);
        true
    }

    pub fn remove_ranks(&mut self, mut ranks: Range<usize>) {
        while !ranks.is_empty() {
            let (leaf, first) = self.locate(ranks.start);
            let slots = first..self.leaf(leaf).len().min(first + ranks.len());
            ranks.end -= slots.len();
            let prints = self.leaf(leaf).fingerprints(slots.clone());
            self.index.repoint_all(&prints, Some(leaf), None);
            self.take_out(leaf, slots);
            self.settle(0, leaf);
        }
    }

    /// Removes entries from a leaf and from the counts, but not from the index.
    #[inline]
    fn take_out(&mut self, leaf: u32, slots: Range<usize>) {
        self.recount(leaf, -(slots.len() as isize));
        self.leaf_mut(leaf).remove(slots);
    }

    #[inline]
    fn recount(&mut self, leaf: u32, change: isize) {
        let (mut child, mut parent) = (leaf, self.leaf(leaf).parent);
        while parent != NO_NODE {
            let branch = self.branch_mut(parent);
            let count = &mut branch.counts[branch.slot_of(child)];
            *count = count.strict_add_signed(change);
            (child, parent) = (parent, branch.parent);
        }
        self.len = self.len.strict_add_signed(change);
    }

    /// The steps of `View::prefetch`: the tree, the index's slot, its record, the leaf, and
    /// the entry with the leaf's parent.
    #[inline]
    pub fn prefetch(&self, member: Option<Key<'_>>, step: u32) -> bool {
        match (step, member.map(Fingerprint::of)) {
            (0, _) | (_, None) => prefetch_all(std::slice::from_ref(self)),
            (1, Some(print)) => self.index.prefetch_slot(print),
            (2, Some(print)) => self.index.prefetch_record(print),
            (_, Some(print)) => {
                let Some(number) = self.index.leaves(print).next() else { return false };
                let leaf = self.leaf(number);
                if step == Self::LAST_PREFETCH_STEP {
                    leaf.candidates(print).for_each(|slot| leaf.prefetch_entries(slot..slot + 1));
                    if leaf.parent != NO_NODE {
                        self.branch(leaf.parent).prefetch_links();
                    }
                    return false;
                }
                leaf.prefetch();
            }
        }
        member.is_some()
    }

    pub fn dismantle(self, step: Step<'_>) {
        self.leaves.dismantle(step, |_, _| {});
        self.index.dismantle(step);
        self.branches.dismantle(step, |_, _| {});
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + self.index.heap_size()
            + self.leaves.estimate(Leaf::heap_size)
            + self.branches.estimate(Branch::heap_size)
    }

    pub fn allocations(&self) -> usize {
        self.leaves.estimate(Leaf::allocations)
    }
}
