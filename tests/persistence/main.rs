//! Persistence on a simulated disk, under a fake clock and with no threads.
//!
//! `PERSISTENCE_SEEDS=100` makes each seeded test try that many seeds.

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/harness.rs"]
mod harness;
#[path = "../support/mod.rs"]
mod support;

mod crashes;
mod damage;
mod disk;
mod fixtures;
mod libraries;
mod logging;
mod oracle;
mod resync;
mod rig;
mod saving;
mod shutdown;
mod snapshot_model;
mod start_up;
mod units;
mod unsynced_names;

fn seeds(by_default: u64) -> std::ops::Range<u64> {
    0..std::env::var("PERSISTENCE_SEEDS").map_or(by_default, |count| count.parse().unwrap())
}
