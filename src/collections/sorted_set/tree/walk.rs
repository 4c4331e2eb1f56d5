//! Visiting members: by rank, from either end, or by cursor.

use std::ops::Range;

use super::Tree;
use super::leaf::Leaf;
use crate::collections::sorted_set::order::Scored;

#[derive(Clone, Debug)]
pub struct Walk<'a> {
    tree: &'a Tree,
    ranks: Range<usize>,
    /// The leaf that each end is in, with the slots that it has yet to visit.
    front: (&'a Leaf, Range<usize>),
    back: (&'a Leaf, Range<usize>),
}

impl<'a> Walk<'a> {
    #[inline(never)]
    fn open_front(&mut self, rank: usize) {
        let (number, slot) = self.tree.locate(rank);
        let leaf = self.tree.leaf(number);
        self.front = (leaf, slot..leaf.len().min(slot + 1 + self.ranks.len()));
        leaf.prefetch_entries(self.front.1.clone());
    }

    #[inline(never)]
    fn open_back(&mut self, rank: usize) {
        let (number, slot) = self.tree.locate(rank);
        let leaf = self.tree.leaf(number);
        self.back = (leaf, slot.saturating_sub(self.ranks.len())..slot + 1);
        leaf.prefetch_entries(self.back.1.clone());
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Scored<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Scored<'a>> {
        let rank = self.ranks.next()?;
        if self.front.1.is_empty() {
            self.open_front(rank);
        }
        Some(self.front.0.get(self.front.1.next()?))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ranks.size_hint()
    }
}

impl<'a> DoubleEndedIterator for Walk<'a> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Scored<'a>> {
        let rank = self.ranks.next_back()?;
        if self.back.1.is_empty() {
            self.open_back(rank);
        }
        Some(self.back.0.get(self.back.1.next_back()?))
    }
}

impl Tree {
    #[inline]
    pub fn walk(&self, ranks: Range<usize>) -> Walk<'_> {
        let unopened = (self.leaf(0), 0..0);
        Walk { tree: self, ranks, front: unopened.clone(), back: unopened }
    }

    /// Goes by the index, so a member whose score changes during a walk is still visited.
    pub fn scan<'a>(&'a self, cursor: u64, count: usize, mut visit: impl FnMut(Scored<'a>)) -> u64 {
        let mut places = Vec::new();
        let cursor = self.index.scan(cursor, count, |print, number| {
            self.leaf(number).prefetch();
            places.push((print, self.leaf(number)));
        });
        for group in places.chunks(32) {
            for &(print, leaf) in group {
                leaf.candidates(print).for_each(|slot| leaf.prefetch_entries(slot..slot + 1));
            }
            for &(print, leaf) in group {
                let slots = leaf.candidates(print).filter(|&slot| leaf.fingerprint(slot) == print);
                slots.for_each(|slot| visit(leaf.get(slot)));
            }
        }
        cursor
    }
}
