//! Lists.
//!
//! A list that fits in its key's entry is a packed run. Up to `list-max-listpack-size` it is one
//! page, where a push or pop moves no other element. Beyond that it is many pages.

mod end;
mod matches;
mod page;
mod paged;
mod sizing;
#[cfg(test)]
mod tests;
mod view;

use std::ops::Range;

pub use self::end::End;
use self::matches::Matches;
use self::page::{Page, cost};
use self::paged::Paged;
pub use self::view::ListView;
use super::packed::{Items, Packed, run_len};
use super::table::MAX_INLINE_VALUE;
use super::value::{Collection, Limits, Step};
use crate::memory::CHEAP_TO_FREE;

#[derive(Clone, Debug)]
pub enum List {
    Tiny(Packed),
    Small(Page),
    Large(Box<Paged>),
}

const _: () = assert!(size_of::<List>() <= 32);

/// The longest element. A page has 32-bit offsets, and an element takes a few bytes beyond its own.
pub const MAX_ELEMENT: usize = u32::MAX as usize - 16;

/// The most that a list holds before it is large.
struct Bound {
    elements: usize,
    bytes: usize,
}

impl Bound {
    #[inline(always)]
    fn growing(limits: &Limits) -> Self {
        match usize::try_from(limits.list) {
            Ok(elements) => Self { elements: elements.max(1), bytes: 8192 },
            Err(_) => Self { elements: usize::MAX, bytes: 2048 << -limits.list.max(-5) },
        }
    }

    /// Lower than the other, so that a list near that one does not change form back and forth.
    #[inline(always)]
    fn shrinking(limits: &Limits) -> Self {
        match Self::growing(limits) {
            Self { elements: usize::MAX, bytes } => Self { elements: usize::MAX, bytes: bytes / 2 },
            Self { elements, bytes } => Self { elements: elements / 2, bytes: bytes / 8 * 7 },
        }
    }

    /// Whether `len` elements that cost `used` are within the bound. The setting is in bytes of
    /// Redis's listpack, which for short strings has a byte more for each and 7 of its own.
    #[inline(always)]
    fn allows(&self, len: usize, used: usize) -> bool {
        len <= self.elements && used + len + 7 <= self.bytes
    }
}

enum Form {
    Tiny,
    Small,
    Large,
}

impl Form {
    /// The form of a list that has grown to `len` elements that cost `used`.
    #[inline(always)]
    fn fitting(len: usize, used: usize, limits: &Limits) -> Self {
        // Redis leaves out the last element's own two bytes.
        if !Bound::growing(limits).allows(len, used.saturating_sub(2)) {
            Self::Large
        } else if run_len(used) > MAX_INLINE_VALUE {
            Self::Small
        } else {
            Self::Tiny
        }
    }
}

impl List {
    /// Like a push at the back for each of `elements`, but copies them in runs.
    pub fn append(&mut self, elements: Items<'_>, limits: &Limits) {
        if let Self::Large(paged) = self {
            return paged.append(elements);
        }
        let own = self.view().run_at(End::Front);
        match Form::fitting(own.len() + elements.len(), own.size() + elements.size(), limits) {
            Form::Tiny => *self = Self::Tiny(Packed::of_runs(&[own, elements])),
            Form::Small => *self = Self::Small(Page::of_runs(&[own, elements])),
            Form::Large => {
                self.become_large();
                self.append(elements, limits);
            }
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.view().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.view().is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, end: End, element: &[u8], limits: &Limits) {
        self.grow_for(element, limits);
        match self {
            Self::Tiny(packed) if end == End::Back => packed.push(&[element]),
            Self::Tiny(packed) => packed.splice(packed.items().spot(), 0, &[element]),
            Self::Small(page) => {
                if !page.try_push(end, element) {
                    let capacity = page.roomy_capacity(page.used() + cost(element));
                    page.push_within(capacity, end, element);
                }
            }
            Self::Large(paged) => paged.push(end, element),
        }
    }

    /// Drops `count` elements, which the list must have.
    #[inline(always)]
    pub fn discard(&mut self, end: End, count: usize, limits: &Limits) {
        match self {
            Self::Tiny(packed) => {
                let start = if end == End::Front { 0 } else { packed.len() - count };
                splice(packed, start..start + count, &[]);
            }
            Self::Small(page) => page.discard(end, count),
            Self::Large(paged) => paged.discard(end, count),
        }
        self.shrink(limits);
    }

    /// Whether dropping that many elements would take long.
    #[inline]
    pub fn is_slow_to_discard(&self, count: usize) -> bool {
        matches!(self, Self::Large(paged)
            if paged.used().saturating_mul(count) > paged.len().saturating_mul(CHEAP_TO_FREE))
    }

    /// Gives `element` the index `index`, which is at most the length.
    pub fn insert(&mut self, index: usize, element: &[u8], limits: &Limits) {
        if index == self.len() {
            self.push(End::Back, element, limits);
        } else if index == 0 {
            self.push(End::Front, element, limits);
        } else {
            self.put(index..index, element, limits);
        }
    }

    /// Replaces an element that exists.
    pub fn set(&mut self, index: usize, element: &[u8], limits: &Limits) {
        self.put(index..index + 1, element, limits);
        self.shrink(limits);
    }

    /// Removes the `most` elements that equal `needle` nearest to an end, and counts them.
    pub fn remove(&mut self, needle: &[u8], from: End, most: usize, limits: &Limits) -> usize {
        let removed = match self {
            Self::Tiny(packed) => Matches::find(packed.items(), needle, from, most).map(|found| {
                if found.count == found.span.len() {
                    splice(packed, found.span, &[]);
                } else {
                    *packed = found.others(packed.items()).collect();
                }
                found.count
            }),
            Self::Small(page) => Matches::find(page.items(), needle, from, most).map(|found| {
                page.remove(&found);
                found.count
            }),
            Self::Large(paged) => Some(paged.remove(needle, from, most)).filter(|&count| count > 0),
        };
        removed.inspect(|_| self.shrink(limits)).unwrap_or(0)
    }

    /// `range` has one element or none.
    fn put(&mut self, range: Range<usize>, element: &[u8], limits: &Limits) {
        self.grow_for(element, limits);
        match self {
            Self::Tiny(packed) => splice(packed, range, &[element]),
            Self::Small(page) => page.splice(range, Some(element)),
            Self::Large(paged) => paged.put(range.start, !range.is_empty(), element),
        }
    }

    /// Takes a form that has room for one more element.
    #[inline(always)]
    fn grow_for(&mut self, element: &[u8], limits: &Limits) {
        if let Self::Large(_) = self {
            return;
        }
        let own = self.view().run_at(End::Front);
        match (Form::fitting(own.len() + 1, own.size() + cost(element), limits), &*self) {
            (Form::Large, _) => self.become_large(),
            (Form::Small, Self::Tiny(_)) => *self = Self::Small(Page::of_runs(&[own])),
            _ => {}
        }
    }

    #[cold]
    fn become_large(&mut self) {
        let mut paged = Box::<Paged>::default();
        paged.append(self.view().run_at(End::Front));
        *self = Self::Large(paged);
    }

    #[inline(always)]
    fn shrink(&mut self, limits: &Limits) {
        match self {
            Self::Small(page) => page.shrink_below(2),
            Self::Large(paged) if Bound::shrinking(limits).allows(paged.len(), paged.used()) => {
                self.become_small();
            }
            _ => {}
        }
    }

    #[cold]
    fn become_small(&mut self) {
        let runs: Vec<_> = self.view().runs(0..self.len()).collect();
        *self = Self::Small(Page::of_runs(&runs));
    }
}

#[inline]
fn splice(packed: &mut Packed, range: Range<usize>, insert: &[&[u8]]) {
    packed.splice(packed.items().slice(range.clone()).spot(), range.len(), insert);
}

impl Collection for List {
    type View<'a> = ListView<'a>;

    const LAYOUTS: u8 = 1;

    #[inline(always)]
    fn view(&self) -> ListView<'_> {
        match self {
            Self::Tiny(packed) => ListView::Tiny(packed.run()),
            Self::Small(page) => ListView::Small(page),
            Self::Large(paged) => ListView::Large(paged),
        }
    }

    #[inline]
    fn view_run(_: u8, run: &[u8]) -> ListView<'_> {
        ListView::Tiny(run)
    }

    #[inline]
    fn from_run(_: u8, run: Vec<u8>) -> Self {
        Self::Tiny(Packed::from_run(run))
    }

    #[inline]
    fn run(&self) -> Option<(u8, &[u8])> {
        if let Self::Tiny(packed) = self { Some((0, packed.run())) } else { None }
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        if let Self::Tiny(packed) = self { Some(packed.buffer()) } else { None }
    }

    fn dismantle(self, step: Step<'_>) {
        if let Self::Large(large) = self {
            large.dismantle(step);
        }
    }

    #[inline]
    fn is_void(&self) -> bool {
        self.is_empty()
    }
}
