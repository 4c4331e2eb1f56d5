//! Sets.

use super::memory::prefetch_all;
use super::packed::{Items, Packed};
use super::table::Key;
use super::value::{Collection, View};

#[derive(Clone, Debug)]
pub enum Set {
    Small(Packed),
}

#[derive(Clone, Copy, Debug)]
pub enum SetView<'a> {
    Small(&'a [u8]),
}

impl Collection for Set {
    type View<'a> = SetView<'a>;

    const LAYOUTS: u8 = 1;

    #[inline]
    fn view(&self) -> SetView<'_> {
        let Self::Small(packed) = self;
        SetView::Small(packed.run())
    }

    #[inline]
    fn view_run(_: u8, run: &[u8]) -> SetView<'_> {
        SetView::Small(run)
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
        let SetView::Small(run) = self.view();
        Items::of_run(run).len() == 0
    }
}

impl View for SetView<'_> {
    type Owned = Set;

    fn to_owned(self) -> Set {
        let Self::Small(run) = self;
        Set::from_run(0, run.to_vec())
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
