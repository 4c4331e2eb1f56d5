//! Reading a list.

use std::ops::Range;

use super::matches::is_match;
use super::page::{Page, snug};
use super::paged::Paged;
use super::{End, List};
use crate::collections::packed::Items;
use crate::collections::table::Key;
use crate::collections::value::{Collection, View};
use crate::memory::{prefetch_all, size_class};

#[derive(Clone, Copy, Debug)]
pub enum ListView<'a> {
    Tiny(&'a [u8]),
    Small(&'a Page),
    Large(&'a Paged),
}

impl<'a> ListView<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        match self {
            Self::Tiny(run) => Items::of_run(run).len(),
            Self::Small(page) => page.len(),
            Self::Large(paged) => paged.len(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The run at an end, which is the whole list unless that is large.
    #[inline(always)]
    pub(super) fn run_at(self, end: End) -> Items<'a> {
        match self {
            Self::Tiny(run) => Items::of_run(run),
            Self::Small(page) => page.items(),
            Self::Large(paged) => paged.page_at(end).map(Page::items).unwrap_or_default(),
        }
    }

    /// The first or the last element.
    #[inline(always)]
    pub fn peek(self, end: End) -> Option<&'a [u8]> {
        match end {
            End::Front => self.run_at(end).next(),
            End::Back => self.run_at(end).next_back(),
        }
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<&'a [u8]> {
        let (run, index) = match self {
            _ if index >= self.len() => return None,
            Self::Large(paged) => paged.run_of(index),
            _ => (self.run_at(End::Front), index),
        };
        run.slice(index..index + 1).next()
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.runs(0..self.len()).flatten()
    }

    /// The elements in `range`, which must lie within the list, for a caller that reads them all.
    #[inline]
    pub fn range(self, range: Range<usize>) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.loaded_runs(range).flatten()
    }

    /// The same elements a page at a time.
    #[inline]
    pub fn loaded_runs(self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Items<'a>> {
        // The hardware takes over on a longer run.
        let load = |data: &[u8]| prefetch_all(&data[..data.len().min(4096)]);
        self.runs(range).inspect(move |run| load(run.parts().0))
    }

    /// Like [`Self::loaded_runs`], for a caller that may stop early.
    #[inline]
    pub fn runs(self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Items<'a>> {
        let (only, many) = match self {
            _ if range.is_empty() => (None, None),
            Self::Large(paged) => (None, Some(paged.runs(range))),
            _ => (Some(self.run_at(End::Front).slice(range)), None),
        };
        only.into_iter().chain(many.into_iter().flatten())
    }

    /// Gives `visit` the index of each element that equals `needle` among the `within` nearest to
    /// an end, for as long as it returns true.
    pub fn find(
        self,
        needle: &[u8],
        from: End,
        within: usize,
        mut visit: impl FnMut(usize) -> bool,
    ) {
        let (len, within) = (self.len(), within.min(self.len()));
        let mut goes_on = |index, element| !is_match(element, needle) || visit(index);
        match from {
            End::Front => {
                let mut elements = self.runs(0..within).flatten().enumerate();
                elements.all(|(index, element)| goes_on(index, element))
            }
            End::Back => {
                let mut elements = self.runs(len - within..len).flatten().rev().enumerate();
                elements.all(|(step, element)| goes_on(len - 1 - step, element))
            }
        };
    }
}

impl View for ListView<'_> {
    type Owned = List;

    fn to_owned(self) -> List {
        match self {
            Self::Tiny(run) => List::from_run(0, run.to_vec()),
            Self::Small(page) => List::Small(page.clone()),
            Self::Large(paged) => List::Large(Box::new(paged.clone())),
        }
    }

    fn encoding(self) -> &'static str {
        if let Self::Large(_) = self { "quicklist" } else { "listpack" }
    }

    fn heap_size(self) -> usize {
        match self {
            Self::Tiny(run) => size_class(run.len()),
            Self::Small(page) => size_class(page.capacity()),
            Self::Large(paged) => {
                let extra = |page: &Page| size_of::<Page>() + snug(page.capacity()) - page.used();
                size_of::<Paged>() + paged.used() + paged.estimate(extra)
            }
        }
    }

    fn allocations(self) -> usize {
        if let Self::Large(paged) = self { paged.estimate(|_| 1) } else { 1 }
    }

    #[inline]
    fn prefetch(self, _: Option<Key<'_>>, step: u32) -> bool {
        match self {
            Self::Tiny(run) => prefetch_all(run),
            Self::Small(page) => page.prefetch_ends(),
            Self::Large(paged) => return paged.prefetch_ends(step),
        }
        false
    }
}
