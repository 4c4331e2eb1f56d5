//! Moving values out of the allocator's half-empty slabs.
//!
//! The allocator fills its oldest slab first, so allocating each value anew packs them all, as long
//! as no thread cache hands back the place that the last one has just left.

use super::Keyspace;

/// The allocator gives larger buffers whole pages of their own.
const LARGEST_IN_A_SLAB: usize = 14 << 10;
const VALUES_PER_STEP: usize = 32;

/// How far a pass over the keyspace has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repacking {
    db: usize,
    page: usize,
    value: usize,
}

impl Keyspace {
    /// Takes one short step, and says whether the pass goes on.
    pub fn repack_some(&mut self, pass: &mut Repacking) -> bool {
        self.settle();
        let Some(table) = self.dbs.get_mut(pass.db) else { return false };
        if pass.page >= table.page_count() {
            *pass = Repacking { db: pass.db + 1, ..Repacking::default() };
        } else if let Some(values @ [_, ..]) = table.objects_mut(pass.page).get_mut(pass.value..) {
            let values = values.iter_mut().take(VALUES_PER_STEP).flatten();
            for run in values.filter_map(|value| value.run_buffer()) {
                if run.capacity() <= LARGEST_IN_A_SLAB {
                    let mut moved = Vec::with_capacity(run.capacity());
                    moved.extend_from_slice(run);
                    *run = moved;
                }
            }
            pass.value += VALUES_PER_STEP;
        } else {
            table.compact(pass.page);
            *pass = Repacking { page: pass.page + 1, value: 0, ..*pass };
        }
        true
    }
}
