//! How large the pages of a large list are.
//!
//! A page is left behind only when its elements fill a size class of the allocator almost exactly.
//! For short elements the first class of full size will do. For longer ones the page moves on to a
//! class that suits their length. That needs jemalloc built without cache-oblivious placement, which
//! adds 4 KiB to every allocation of 16 KiB or more.

use super::page::{Page, cost, snug};

/// The usual capacity: the largest class that jemalloc serves from slabs, where its own
/// bookkeeping per byte is least.
pub const FULL: usize = 14 * 1024 - size_of::<usize>();
const LARGEST: usize = 56 * 1024;
/// About what the directory and the allocator spend on a page.
const BOOKKEEPING: usize = 200;
/// A page starts small, so that pushes and pops across its edge stay cheap.
const FIRST: usize = 200;
/// An element of a greater cost has a page to itself.
const HUGE: usize = 8 * 1024;
/// Neighbours merge if they take no more than this, which is well below what splits them.
const MERGED: usize = 10 * 1000;

#[inline]
pub fn is_huge(element: &[u8]) -> bool {
    cost(element) > HUGE
}

pub fn holds_huge(page: &Page) -> bool {
    page.len() == 1 && page.used() > HUGE
}

pub fn should_merge(one: &Page, other: &Page) -> bool {
    one.used() + other.used() <= MERGED && !holds_huge(one) && !holds_huge(other)
}

pub fn first_capacity(element: &[u8]) -> usize {
    if is_huge(element) { cost(element) } else { snug(cost(element).max(FIRST)) }
}

/// The capacity with which the page at an end of a list of `total` bytes takes one more element,
/// unless that should start a new page.
pub fn next_capacity(page: &Page, element: &[u8], total: usize) -> Option<usize> {
    if is_huge(element) || holds_huge(page) {
        return None;
    }
    let (used, cost, current) = (page.used(), cost(element), page.capacity());
    let needed = used + cost;
    // A lone page may be a queue, which would move all of it for each push if it had no room spare.
    let least = if used == total { needed + needed / 16 } else { needed };
    if least <= current {
        return Some(current);
    }
    // Room that is not used yet stays a small share of the list.
    let ample = snug(needed + total / 16);
    if ample < FULL {
        return Some(ample);
    }
    // In eighths of a byte per element. Up to half a byte all count the same, so the smallest wins.
    let waste = |unused: usize, len: usize| ((unused + BOOKKEEPING) * 8 / len).max(4);
    let filled = |room: usize| waste(room % cost, page.len() + room / cost);
    let stay = (current >= FULL).then(|| (waste(current - used, page.len()), None));
    let larger = std::iter::successors(Some(snug(least.max(FULL))), |size| Some(snug(size + 1)))
        .take_while(|&capacity| capacity <= (total / 8).clamp(FULL, LARGEST))
        .map(|capacity| (filled(capacity - used), Some(capacity)));
    stay.into_iter().chain(larger).min()?.1
}
