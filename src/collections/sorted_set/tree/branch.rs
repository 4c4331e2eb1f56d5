//! A branch: the numbers of its children, how many members lie under each, and where each begins.

use std::ops::Range;

use triomphe::Arc;

use super::{NO_NODE, WIDTH};
use crate::collections::sorted_set::order::{Cut, Scored};
use crate::memory::{prefetch, prefetch_all};

const SHORT_NAME: usize = 22;

#[derive(Clone, Debug)]
enum Name {
    Short(u8, [u8; SHORT_NAME]),
    Long(Arc<[u8]>),
}

impl Name {
    fn new(name: &[u8]) -> Self {
        let mut short = [0; SHORT_NAME];
        match short.get_mut(..name.len()) {
            Some(place) => place.copy_from_slice(name),
            None => return Self::Long(Arc::from(name)),
        }
        Self::Short(name.len() as u8, short)
    }

    #[inline]
    fn get(&self) -> &[u8] {
        match self {
            Self::Short(len, bytes) => &bytes[..usize::from(*len)],
            Self::Long(bytes) => bytes,
        }
    }
}

/// No entry of a node comes before its fence, and every entry of the nodes to its left does.
#[derive(Clone, Debug)]
pub struct Fence {
    score: f64,
    name: Name,
}

impl Fence {
    /// The shortest fence between two neighbours.
    pub fn between(left: Scored<'_>, (member, score): Scored<'_>) -> Self {
        let common = || left.0.iter().zip(member).take_while(|(a, b)| a == b).count();
        let len = if left.1 == score { common() + 1 } else { 0 };
        Self { score, name: Name::new(&member[..len]) }
    }
}

/// The fence of the first child is never consulted.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Branch {
    pub parent: u32,
    /// One if its children are leaves.
    pub level: u32,
    /// The fences' names, one for each child.
    names: Vec<Name>,
    /// Unused places hold `NO_NODE`.
    pub children: [u32; WIDTH],
    pub counts: [usize; WIDTH],
    scores: [f64; WIDTH],
}

impl Branch {
    pub fn new(level: u32) -> Self {
        Self {
            parent: NO_NODE,
            level,
            names: Vec::new(),
            children: [NO_NODE; WIDTH],
            counts: [0; WIDTH],
            scores: [0.0; WIDTH],
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn fence(&self, slot: usize) -> Fence {
        Fence { score: self.scores[slot], name: self.names[slot].clone() }
    }

    #[inline]
    pub fn slot_of(&self, child: u32) -> usize {
        // A sum over the whole array compiles to a few vector steps, with no exit to mispredict.
        let slots = self.children.iter().zip(0u32..WIDTH as u32);
        slots.map(|(&other, slot)| if other == child { slot } else { 0 }).sum::<u32>() as usize
    }

    /// The slot of the child in which `cut` falls.
    #[inline]
    pub fn search(&self, cut: Cut<'_>) -> usize {
        // The lowest branches of a large tree are too many to stay in the nearer caches.
        if self.level == 1 {
            prefetch_all(&self.scores);
            self.prefetch_links();
        }
        cut.search(self.len() - 1, |at| self.scores[at + 1], |at| self.names[at + 1].get())
    }

    /// How many members lie under the children before `slot`.
    #[inline]
    pub fn count_before(&self, slot: usize) -> usize {
        self.counts[..slot].iter().sum()
    }

    /// The child that holds a rank, and the rank within it.
    #[inline]
    pub fn locate(&self, mut rank: usize) -> (u32, usize) {
        let mut slot = 0;
        while rank >= self.counts[slot] {
            rank -= self.counts[slot];
            slot += 1;
        }
        (self.children[slot], rank)
    }

    pub fn insert(&mut self, slot: usize, fence: Fence, child: u32, count: usize) {
        let len = self.len();
        self.names.insert(slot, fence.name);
        insert_at(&mut self.scores[slot..=len], fence.score);
        insert_at(&mut self.children[slot..=len], child);
        insert_at(&mut self.counts[slot..=len], count);
    }

    pub fn remove(&mut self, slots: Range<usize>) {
        let len = self.len();
        self.scores.copy_within(slots.end..len, slots.start);
        self.children.copy_within(slots.end..len, slots.start);
        self.counts.copy_within(slots.end..len, slots.start);
        self.children[len - slots.len()..len].fill(NO_NODE);
        self.names.drain(slots);
    }

    /// Appends the children of `other` from `first` on. The first of them begins at `fence`.
    pub fn extend_from(&mut self, other: &Self, first: usize, fence: Fence) {
        let fences = std::iter::once(fence).chain((first + 1..other.len()).map(|s| other.fence(s)));
        for (slot, fence) in (first..).zip(fences) {
            self.insert(self.len(), fence, other.children[slot], other.counts[slot]);
        }
    }

    /// Starts loading the children's numbers and counts, without reading the branch.
    #[inline]
    pub fn prefetch_links(&self) {
        prefetch(self);
        prefetch_all(&self.children);
        prefetch_all(&self.counts);
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Self>() + self.names.capacity() * size_of::<Name>()
    }
}

/// Puts `item` first, and pushes the last one out.
fn insert_at<T: Copy>(items: &mut [T], item: T) {
    items.copy_within(..items.len() - 1, 1);
    items[0] = item;
}
