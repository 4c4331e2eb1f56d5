//! Sorted sets.

use super::memory::prefetch_all;
use super::packed::{Items, Packed};
use super::table::Key;
use super::value::{Collection, View};

#[derive(Clone, Debug)]
pub enum SortedSet {
    Small(Packed),
}

#[derive(Clone, Copy, Debug)]
pub enum SortedSetView<'a> {
    Small(&'a [u8]),
}

impl Collection for SortedSet {
    type View<'a> = SortedSetView<'a>;

    const LAYOUTS: u8 = 1;

    #[inline]
    fn view(&self) -> SortedSetView<'_> {
        let Self::Small(packed) = self;
        SortedSetView::Small(packed.run())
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
        let Self::Small(packed) = self;
        Some((0, packed.run()))
    }

    #[inline]
    fn run_buffer(&mut self) -> Option<&mut Vec<u8>> {
        let Self::Small(packed) = self;
        Some(packed.buffer())
    }

    #[inline]
    fn is_void(&self) -> bool {
        let SortedSetView::Small(run) = self.view();
        Items::of_run(run).len() == 0
    }
}

impl View for SortedSetView<'_> {
    type Owned = SortedSet;

    fn to_owned(self) -> SortedSet {
        let Self::Small(run) = self;
        SortedSet::from_run(0, run.to_vec())
    }

    fn encoding(self) -> &'static str {
        "listpack"
    }

    fn heap_size(self) -> usize {
        let Self::Small(run) = self;
        run.len()
    }

    fn allocations(self) -> usize {
        1
    }

    fn prefetch(self, _: Option<Key<'_>>, _: u32) -> bool {
        let Self::Small(run) = self;
        prefetch_all(run);
        false
    }
}
