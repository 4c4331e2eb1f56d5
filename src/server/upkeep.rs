//! Keeping resident memory close to what is in use.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::allocator;
use super::shell::Shell;
use crate::commands::MemoryUse;
use crate::keyspace::Repacking;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// At `maxmemory`, where a tenth of a second of writes can be a tenth of the limit.
const LOOK_CLOSELY_EVERY: Duration = Duration::from_millis(10);
const SLICE: Duration = Duration::from_micros(500);
/// Between slices, so that a pass takes at most a third of the core.
const REST: Duration = Duration::from_millis(1);
/// Waste below this is not worth any work.
const LEAST_WASTE: usize = 8 << 20;
/// Holes, and unused pages, may each be one part in this many of what is in use.
const WASTE_PARTS: usize = 50;

/// After this many looks without a command, the server counts as idle.
const QUIET_LOOKS: u64 = 10;

#[derive(Default)]
struct Quiet {
    commands: u64,
    looks: u64,
}

impl Quiet {
    /// Given the count of commands at each look, says when the server has just become idle.
    fn begins(&mut self, commands: u64) -> bool {
        let has_run_any = std::mem::replace(&mut self.commands, commands) != commands;
        self.looks = if has_run_any { 0 } else { self.looks + 1 };
        self.looks == QUIET_LOOKS
    }
}

pub async fn run(shell: Rc<Shell>) {
    // Holes beside which a pass found little to move, as those among the pages of large collections.
    let (mut lasting, mut evicted, mut quiet) = (0, 0, Quiet::default());
    loop {
        if quiet.begins(shell.engine().stats.commands) {
            // The cache ages only as the thread allocates, so an idle server would keep it all.
            allocator::empty_cache();
        }
        let now_evicted = shell.engine().keyspace.stats.evicted;
        let is_evicting = std::mem::replace(&mut evicted, now_evicted) != now_evicted;
        let (holes, tolerated) = look(&shell);
        lasting = holes.min(lasting);
        let repacks = holes > lasting + tolerated;
        set_repacking(&shell, repacks);
        if repacks {
            make_pass(&shell).await;
            let moved = std::mem::take(&mut shell.engine().keyspace.repacked);
            if moved < tolerated / 2 {
                lasting = look(&shell).0;
            }
        }
        sleep(if is_evicting { LOOK_CLOSELY_EVERY } else { LOOK_EVERY }).await;
    }
}

/// Returns the size of the holes, and how much of that is tolerated. Near `maxmemory`, it has
/// unused pages given back at once, rather than after their two seconds.
fn look(shell: &Shell) -> (usize, usize) {
    let MemoryUse { allocated, allocator_active: active, allocator_resident: held, .. } =
        allocator::totals();
    let (tolerated, limit) =
        (LEAST_WASTE.max(allocated / WASTE_PARTS), shell.engine().config().maxmemory);
    if limit > 0 && held > limit.max(active) + allocator::bookkeeping() + tolerated {
        shell.reaper.purge();
    }
    (active.saturating_sub(allocated), tolerated)
}

fn set_repacking(shell: &Shell, on: bool) {
    let finder = &mut shell.engine().keyspace.hole_finder;
    if finder.is_some() != on {
        *finder = on.then_some(allocator::lies_among_holes);
        allocator::use_cache(!on);
    }
}

async fn make_pass(shell: &Shell) {
    let (mut pass, mut last_look) = (Repacking::default(), Instant::now());
    let mut end = last_look + SLICE;
    while shell.engine().keyspace.repack_some(&mut pass) {
        if Instant::now() >= end {
            if end - last_look >= LOOK_CLOSELY_EVERY {
                last_look = end;
                look(shell);
            }
            sleep(REST).await;
            end = Instant::now() + SLICE;
        }
    }
}
