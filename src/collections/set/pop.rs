//! Removing members by chance.

use rand::{Rng, RngExt};
use smallvec::SmallVec;

use super::build::Form;
use super::{Member, Set};
use crate::collections::members::GROUP;
use crate::collections::table::{Key, Table};
use crate::collections::value::{Collection, Limits};

impl Set {
    /// Removes `count` members, each with the same chance, and shows them to `visit`. If the rest
    /// of a large set move to a new one, the old one is returned for the caller to drop.
    ///
    /// # Panics
    ///
    /// If the set has fewer.
    pub fn pop(
        &mut self,
        count: usize,
        limits: &Limits,
        rng: &mut impl Rng,
        mut visit: impl FnMut(Member<'_>),
    ) -> Option<Self> {
        let len = self.view().len();
        assert!(count <= len);
        match self {
            Self::Large(table) if count <= len / 2 => pop_from_table(table, count, rng, visit),
            Self::Small(packed) if count <= GROUP => {
                for left in (len - count..len).rev() {
                    let mut items = packed.items();
                    items.advance(rng.random_range(0..=left));
                    let at = items.spot();
                    visit(Member::Text(items.next().expect("the rank is below the length")));
                    packed.splice(at, 1, &[]);
                }
            }
            Self::Ints(ints) if count <= GROUP => {
                for left in (len - count..len).rev() {
                    let rank = rng.random_range(0..=left);
                    visit(Member::Int(ints.view().at(rank)));
                    ints.remove_at(rank);
                }
            }
            _ => return self.pop_by_rebuilding(count, limits, rng, visit),
        }
        None
    }

    /// One pass that deals each member to the caller or to a new set.
    fn pop_by_rebuilding(
        &mut self,
        count: usize,
        limits: &Limits,
        rng: &mut impl Rng,
        mut visit: impl FnMut(Member<'_>),
    ) -> Option<Self> {
        let mut unseen = self.view().len();
        let keep = unseen - count;
        let mut kept = Vec::with_capacity(keep);
        self.view().for_each(|member| {
            if kept.len() < keep && rng.random_range(0..unseen) < keep - kept.len() {
                kept.push(member);
            } else {
                visit(member);
            }
            unseen -= 1;
        });
        let form = match self {
            Self::Small(_) => Form::Small,
            Self::Ints(_) => Form::Ints,
            // From this share on, Redis too lets what is left become small again.
            Self::Large(_) if keep * 5 <= count => Form::fitting_as_text(&kept, limits),
            Self::Large(_) => Form::Large,
        };
        let new = form.build(&kept);
        Some(std::mem::replace(self, new)).filter(|old| matches!(old, Self::Large(_)))
    }
}

fn pop_from_table(
    table: &mut Table<()>,
    mut count: usize,
    rng: &mut impl Rng,
    mut visit: impl FnMut(Member<'_>),
) {
    // A removal moves entries, so a group is copied out first. Passing over a member that was
    // drawn twice leaves all others their equal chances.
    while count > 1 {
        let draws = std::iter::from_fn(|| table.random(rng)).take(count.min(GROUP));
        let drawn: SmallVec<[_; GROUP]> = draws.collect();
        let copy = |&at| SmallVec::<[u8; 64]>::from_slice(table.record(at).key());
        for member in drawn.iter().map(copy).collect::<SmallVec<[_; GROUP]>>() {
            if let Some((at, _)) = table.find(Key::new(&member)) {
                visit(Member::Text(&member));
                table.remove(at);
                count -= 1;
            }
        }
    }
    if count == 1
        && let Some(at) = table.random(rng)
    {
        visit(Member::Text(table.record(at).key()));
        table.remove(at);
    }
}
