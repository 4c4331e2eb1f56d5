//! Moving values out of the allocator's half-empty slabs.
//!
//! The allocator fills its oldest slab first, so allocating each value anew packs them all, as long
//! as no thread cache hands back the place that the last one has just left.

use super::Keyspace;

const VALUES_PER_STEP: usize = 32;

/// Says whether the allocator has many holes around a buffer.
pub type HoleFinder = fn(&Vec<u8>) -> bool;

/// How far repacking has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repacking {
    pub(super) db: usize,
    /// Names the page.
    pub(super) hash: u64,
    pub(super) value: usize,
}

impl Keyspace {
    /// Takes one short step of a pass over all pages, and says whether the pass goes on.
    pub fn repack_some(&mut self, pass: &mut Repacking) -> bool {
        self.settle();
        if pass.db < self.dbs.len() && !self.repack_in_page(pass) {
            let hash = self.dbs[pass.db].page_after(pass.hash);
            *pass = Repacking { db: pass.db + usize::from(hash == 0), hash, value: 0 };
        }
        pass.db < self.dbs.len()
    }

    /// Moves some of a page's values, or returns false if it is through with them.
    pub(super) fn repack_in_page(&mut self, at: &mut Repacking) -> bool {
        let Some(lies_among_holes) = self.hole_finder else { return false };
        let Some(values @ [_, ..]) = self.dbs[at.db].objects_mut(at.hash).get_mut(at.value..)
        else {
            return false;
        };
        let values = values.iter_mut().take(VALUES_PER_STEP).flatten();
        for run in values.filter_map(|value| value.run_buffer()).filter(|run| lies_among_holes(run))
        {
            let mut moved = Vec::with_capacity(run.capacity());
            moved.extend_from_slice(run);
            self.repacked += moved.capacity();
            *run = moved;
        }
        at.value += VALUES_PER_STEP;
        true
    }
}
