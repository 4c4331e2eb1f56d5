//! Keeping resident memory close to what is in use.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::allocator;
use super::shell::Shell;
use crate::keyspace::Repacking;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const SLICE: Duration = Duration::from_micros(500);
/// Between slices, so that repacking takes at most a third of the core.
const REST: Duration = Duration::from_millis(1);
/// Waste below this is not worth any work.
const LEAST_WASTE: usize = 8 << 20;
/// Each of the two kinds of waste may be one part in this many of what is in use.
const WASTE_PARTS: usize = 32;

/// Repacks values when the allocator's slabs have many holes.
pub async fn repack(shell: Rc<Shell>) {
    // Holes that the last pass could not fill, as those among the pages of large collections.
    let mut lasting = 0;
    loop {
        sleep(LOOK_EVERY).await;
        let (holes, tolerated) = holes();
        lasting = holes.min(lasting);
        if holes > lasting + tolerated {
            let mut pass = Repacking::default();
            while repack_slice(&shell, &mut pass) {
                sleep(REST).await;
            }
            // If the pass gained much, what it left has come since, and another pass will help.
            let (left, _) = self::holes();
            lasting = if left + tolerated / 2 < holes { 0 } else { left };
        }
    }
}

fn holes() -> (usize, usize) {
    let totals = allocator::totals();
    let tolerated = LEAST_WASTE.max(totals.allocated / WASTE_PARTS);
    (totals.allocator_active.saturating_sub(totals.allocated), tolerated)
}

fn repack_slice(shell: &Shell, pass: &mut Repacking) -> bool {
    let (keyspace, end) = (&mut shell.engine().keyspace, Instant::now() + SLICE);
    allocator::without_cache(|| {
        while keyspace.repack_some(pass) {
            if Instant::now() >= end {
                return true;
            }
        }
        false
    })
}

/// Near `maxmemory`, has unused pages given back at once, rather than after their two seconds.
pub async fn purge(shell: Rc<Shell>) {
    loop {
        sleep(LOOK_EVERY).await;
        let limit = shell.engine().config().maxmemory;
        if limit > 0 {
            let totals = allocator::totals();
            let tolerated = LEAST_WASTE.max(limit / WASTE_PARTS);
            if totals.allocator_resident > limit.max(totals.allocator_active) + 2 * tolerated {
                shell.engine().services.host.purge_memory();
            }
        }
    }
}
