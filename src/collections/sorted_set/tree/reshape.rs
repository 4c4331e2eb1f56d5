//! Building the tree, and splitting, merging and renumbering its nodes.

use std::ops::Range;

use super::branch::{Branch, Fence};
use super::index::{Fingerprint, Index};
use super::leaf::Leaf;
use super::{NO_NODE, Tree, WIDTH};
use crate::collections::pages::Pages;
use crate::collections::sorted_set::order::Scored;
use crate::collections::table::Key;

/// Neighbours merge if they have no more than this together. The gap to `WIDTH` keeps a few
/// writes from splitting and merging the same nodes over and over.
const MERGED_WIDTH: usize = WIDTH - 12;

impl Tree {
    /// Fills one leaf after another. The members are distinct and in order.
    pub fn from_sorted<'a>(entries: impl Iterator<Item = Scored<'a>>) -> Self {
        let mut tree = Self {
            index: Index::default(),
            leaves: Pages::default(),
            branches: Pages::default(),
            root: 0,
            height: 0,
            len: 0,
            spare_leaf: None,
        };
        // Filling one buffer and copying it out gives each leaf a single, snug allocation.
        let mut members = Vec::with_capacity(entries.size_hint().0);
        let (mut entries, mut draft) = (entries.peekable(), Leaf::default());
        while tree.leaves.is_empty() || entries.peek().is_some() {
            draft.clear();
            for (slot, entry) in entries.by_ref().take(WIDTH - 1).enumerate() {
                let print = Fingerprint::of(Key::new(entry.0));
                draft.insert(slot, entry, print);
                members.push((print, tree.leaves.len() as u32));
            }
            let mut leaf = Leaf::default();
            leaf.extend_from(&draft, 0..draft.len());
            let number = tree.add_leaf(leaf);
            if let Some(left) = number.checked_sub(1) {
                tree.attach(0, left, tree.fence_between(left, number), number, 0);
            }
            tree.recount(number, draft.len() as isize);
        }
        tree.index = Index::of(&members);
        tree
    }

    fn add_leaf(&mut self, leaf: Leaf) -> u32 {
        let Some(spare) = self.spare_leaf.take() else { return self.leaves.push(leaf) as u32 };
        *self.leaf_mut(spare) = leaf;
        spare
    }

    fn fence_between(&self, left: u32, right: u32) -> Fence {
        let left = self.leaf(left);
        Fence::between(left.get(left.len() - 1), self.leaf(right).get(0))
    }

    fn parent(&self, level: u32, node: u32) -> u32 {
        if level == 0 { self.leaf(node).parent } else { self.branch(node).parent }
    }

    fn set_parent(&mut self, level: u32, node: u32, parent: u32) {
        match level {
            0 => self.leaf_mut(node).parent = parent,
            _ => self.branch_mut(node).parent = parent,
        }
    }

    /// Tells the children in `slots` who their parent is.
    fn adopt(&mut self, parent: u32, slots: Range<usize>) {
        for slot in slots {
            let branch = self.branch(parent);
            self.set_parent(branch.level - 1, branch.children[slot], parent);
        }
    }

    /// Tells the index that the members of `leaf` from slot `first` on have come from another.
    fn reindex(&mut self, leaf: u32, first: usize, from: u32) {
        let prints = self.leaf(leaf).fingerprints(first..self.leaf(leaf).len());
        self.index.repoint_all(&prints, Some(from), Some(leaf));
    }

    /// Splits a leaf that an entry at `newest` has filled.
    #[cold]
    pub(super) fn split_leaf(&mut self, left: u32, newest: usize) {
        // Growth at either end of the set leaves full leaves behind.
        let kept = match self.count_before(left) + newest {
            0 => 1,
            rank if rank == self.len - 1 => WIDTH - 1,
            _ => WIDTH / 2,
        };
        let mut upper = Leaf::default();
        upper.extend_from(self.leaf(left), kept..WIDTH);
        self.leaf_mut(left).remove(kept..WIDTH);
        let right = self.add_leaf(upper);
        self.reindex(right, 0, left);
        self.attach(0, left, self.fence_between(left, right), right, WIDTH - kept);
    }

    /// Links in `right`, which took `moved` members from its neighbour `left`.
    fn attach(&mut self, level: u32, left: u32, fence: Fence, right: u32, moved: usize) {
        if level == self.height {
            self.height += 1;
            let mut root = Branch::new(self.height);
            root.insert(0, fence.clone(), left, self.len);
            self.root = self.branches.push(root) as u32;
            self.set_parent(level, left, self.root);
        }
        let parent = self.parent(level, left);
        self.set_parent(level, right, parent);
        let branch = self.branch_mut(parent);
        let slot = branch.slot_of(left);
        branch.counts[slot] -= moved;
        branch.insert(slot + 1, fence, right, moved);
        if branch.len() == WIDTH {
            const HALF: usize = WIDTH / 2;
            let (mut upper, fence) = (Branch::new(branch.level), branch.fence(HALF));
            upper.extend_from(branch, HALF, fence.clone());
            branch.remove(HALF..WIDTH);
            let moved = upper.count_before(HALF);
            let sibling = self.branches.push(upper) as u32;
            self.adopt(sibling, 0..HALF);
            self.attach(level + 1, parent, fence, sibling, moved);
        }
    }

    /// Removes or merges a node that has lost entries or children, if it has few enough left.
    #[inline]
    pub(super) fn settle(&mut self, level: u32, node: u32) {
        let width = if level == 0 { self.leaf(node).len() } else { self.branch(node).len() };
        if level == self.height {
            self.lower_root();
        } else if width < WIDTH / 2 {
            self.settle_sparse(level, node, width);
        }
    }

    fn settle_sparse(&mut self, level: u32, node: u32, width: usize) {
        let mut parent = self.parent(level, node);
        let branch = self.branch(parent);
        let slot = branch.slot_of(node);
        let fits = |other: usize| match level {
            0 => width + branch.counts[other] <= MERGED_WIDTH,
            _ => width + self.branch(branch.children[other]).len() <= MERGED_WIDTH,
        };
        let emptied = if width == 0 {
            slot
        } else if slot > 0 && fits(slot - 1) {
            self.merge_into_left(parent, slot)
        } else if slot + 1 < branch.len() && fits(slot + 1) {
            self.merge_into_left(parent, slot + 1)
        } else {
            return;
        };
        let gone = self.branch(parent).children[emptied];
        self.branch_mut(parent).remove(emptied..emptied + 1);
        if level == 0 {
            self.free_leaf(gone);
        } else if self.free_branch(gone) == parent {
            parent = gone;
        }
        self.settle(level + 1, parent);
    }

    /// Gives all that the child at `slot` holds to the one before it. Returns `slot`.
    fn merge_into_left(&mut self, parent: u32, slot: usize) -> usize {
        let branch = self.branch_mut(parent);
        branch.counts[slot - 1] += branch.counts[slot];
        let (left, right) = (branch.children[slot - 1], branch.children[slot]);
        if branch.level == 1 {
            let (first, upper) = (self.leaf(left).len(), std::mem::take(self.leaf_mut(right)));
            self.leaf_mut(left).extend_from(&upper, 0..upper.len());
            self.reindex(left, first, right);
        } else {
            let fence = branch.fence(slot);
            let (first, upper) = (self.branch(left).len(), self.branch(right).clone());
            self.branch_mut(left).extend_from(&upper, 0, fence);
            self.adopt(left, first..first + upper.len());
        }
        slot
    }

    fn lower_root(&mut self) {
        while self.height > 0 && self.branch(self.root).len() == 1 {
            let old = self.root;
            (self.root, self.height) = (self.branch(old).children[0], self.height - 1);
            self.set_parent(self.height, self.root, NO_NODE);
            self.free_branch(old);
        }
    }

    /// Keeps the lower number as the spare if there are two to choose from.
    fn free_leaf(&mut self, number: u32) {
        *self.leaf_mut(number) = Leaf::default();
        let Some(spare) = self.spare_leaf.replace(number) else { return };
        self.spare_leaf = Some(spare.min(number));
        let hole = spare.max(number);
        self.leaves.swap_remove(hole as usize);
        let last = self.leaves.len() as u32;
        if hole != last {
            self.relink(0, last, hole);
            self.reindex(hole, 0, last);
        }
    }

    /// Returns the former number of the branch that takes over this one's.
    fn free_branch(&mut self, hole: u32) -> u32 {
        self.branches.swap_remove(hole as usize);
        let last = self.branches.len() as u32;
        if hole != last {
            self.relink(self.branch(hole).level, last, hole);
            self.adopt(hole, 0..self.branch(hole).len());
        }
        last
    }

    /// Tells the parent of a node that its number has changed.
    fn relink(&mut self, level: u32, old: u32, new: u32) {
        match self.parent(level, new) {
            NO_NODE => self.root = new,
            parent => {
                let branch = self.branch_mut(parent);
                branch.children[branch.slot_of(old)] = new;
            }
        }
    }
}

#[cfg(test)]
impl Tree {
    /// The height, and the mean number of members in a leaf.
    pub fn shape(&self) -> (u32, usize) {
        (self.height, self.len / self.leaves.len())
    }
}
