//! Sorted sets: one packed run while small, a counted B+ tree with a hash index when large.
//!
//! Every kind of range is first turned into a range of ranks, which is then read or removed.

mod order;
mod small;
#[cfg(test)]
mod tests;
mod tree;
mod view;

use std::ops::Range;

pub use self::order::{Cut, NameCut, Scored, compare};
pub use self::small::DraftScores;
use self::small::Pairs;
use self::tree::Tree;
pub use self::view::{Entries, SortedSetView};
use super::packed::Packed;
use super::table::Key;
use super::value::{Collection, SmallLimit, Step};

#[derive(Clone, Debug)]
pub enum SortedSet {
    Small(Packed),
    Large(Box<Tree>),
}

const _: () = assert!(size_of::<SortedSet>() <= 32);

impl SortedSet {
    /// Builds a set, in the form that suits it, from distinct members in the order of [`compare`].
    pub fn from_sorted<'a>(
        entries: impl ExactSizeIterator<Item = Scored<'a>> + Clone,
        limit: SmallLimit,
    ) -> Self {
        let lengths = || entries.clone().map(|(member, _)| member.len());
        let bytes = || lengths().map(|len| len + size_of::<f64>()).sum();
        let is_small =
            limit.holds(entries.len(), 2, bytes) && lengths().all(|len| len <= limit.item_len);
        if is_small {
            Self::Small(small::build(entries))
        } else {
            Self::Large(Box::new(Tree::from_sorted(entries)))
        }
    }

    /// Takes the large form at once if `count` members would not fit the small one.
    #[inline]
    pub fn expect(&mut self, count: usize, limit: SmallLimit) {
        if count > limit.entries {
            self.enlarge();
        }
    }

    fn enlarge(&mut self) -> &mut Tree {
        if let Self::Small(packed) = self {
            *self = Self::Large(Box::new(Tree::from_sorted(Pairs::of_run(packed.run()))));
        }
        let Self::Large(tree) = self else { unreachable!("it was just converted") };
        tree
    }

    /// Shows `decide` the member's score, if it has one, and gives the member the score that it
    /// returns, if any. That must not be NaN.
    #[inline]
    pub fn update(
        &mut self,
        member: Key<'_>,
        limit: SmallLimit,
        decide: impl FnOnce(Option<f64>) -> Option<f64>,
    ) {
        match self {
            Self::Small(packed) => {
                let found = Pairs::of_run(packed.run()).find(member.bytes);
                let Some(score) = decide(found.map(|(_, score)| score)) else { return };
                if let Some((at, _)) = found {
                    packed.splice(at, 2, &[]);
                } else if packed.len() / 2 >= limit.entries
                    || member.bytes.len() > limit.item_len
                    || !packed.has_room_for(&[member.bytes, &score.to_le_bytes()])
                {
                    return self.enlarge().put(member, score, None);
                }
                small::insert(packed, (member.bytes, score));
            }
            Self::Large(tree) => {
                let found = tree.find(member);
                if let Some(score) = decide(found.map(|found| found.score)) {
                    tree.put(member, score, found);
                }
            }
        }
    }

    /// Says whether the member was there.
    #[inline]
    pub fn remove(&mut self, member: Key<'_>) -> bool {
        match self {
            Self::Small(packed) => {
                let found = Pairs::of_run(packed.run()).find(member.bytes);
                found.map(|(at, _)| packed.splice(at, 2, &[])).is_some()
            }
            Self::Large(tree) => tree.remove(member),
        }
    }

    /// `ranks` lies within the set. If nearly all members go, the others move to a new set, and the
    /// old one is returned for the caller to drop.
    pub fn remove_ranks(&mut self, ranks: Range<usize>) -> Option<Self> {
        match self {
            Self::Small(packed) => small::remove_ranks(packed, ranks),
            Self::Large(tree) if ranks.len() == tree.len() => {
                return Some(std::mem::replace(self, Self::empty()));
            }
            Self::Large(tree) if ranks.len() > 8 * (tree.len() - ranks.len()) => {
                let kept = tree.walk(0..ranks.start).chain(tree.walk(ranks.end..tree.len()));
                let new = Self::Large(Box::new(Tree::from_sorted(kept)));
                return Some(std::mem::replace(self, new));
            }
            Self::Large(tree) => tree.remove_ranks(ranks),
        }
        None
    }
}

impl Collection for SortedSet {
    type View<'a> = SortedSetView<'a>;

    const LAYOUTS: u8 = 1;

    #[inline]
    fn view(&self) -> SortedSetView<'_> {
        match self {
            Self::Small(packed) => SortedSetView::Small(packed.run()),
            Self::Large(tree) => SortedSetView::Large(tree),
        }
    }

    #[inline]
    fn view_run(_: u8, run: &[u8]) -> SortedSetView<'_> {
        SortedSetView::Small(run)
    }

    #[inline]
    fn from_run(_: u8, run: Vec<u8>) -> Self {
        Self::Small(Packed::from_run(run))
    }

    #[inline]
    fn run(&self) -> Option<(u8, &[u8])> {
        if let Self::Small(packed) = self { Some((0, packed.run())) } else { None }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        if let Self::Small(packed) = self { Some(packed.buffer()) } else { None }
    }

    fn dismantle(self, step: Step<'_>) {
        if let Self::Large(large) = self {
            large.dismantle(step);
        }
    }

    #[inline]
    fn is_void(&self) -> bool {
        self.view().is_empty()
    }
}
