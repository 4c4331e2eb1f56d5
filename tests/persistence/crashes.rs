//! Power cuts, kills and disk errors at every operation.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::disk::{Files, Loss, SimulatedDisk};
use crate::fixtures::{data_after, foreign_dump, foreign_log, single_log, together};
use crate::oracle::Oracle;
use crate::seeds;
use crate::support::contents::Data;

const ALWAYS: &str = "--databases 4 --appendfsync always";
const EVERYSEC: &str = "--databases 4 --appendfsync everysec";
const NEVER: &str = "--databases 4 --appendfsync no";
const DUMP_ONLY: &str = "--databases 4 --appendonly no";

/// Each with the data that it holds.
fn first_directories() -> [(&'static str, Files, Data); 4] {
    let (old, new) = ("SET old 1; RPUSH list x", "SET new 2");
    let data = data_after(&format!("{old}; {new}"));
    [
        ("nothing", Files::new(), Data::new()),
        ("a dump", foreign_dump(old), data_after(old)),
        ("a foreign log", foreign_log(old, new), data.clone()),
        ("a single log", single_log(&format!("{old}; {new}")), data),
    ]
}

type Act = fn(&mut Oracle);

const ACTS: [Act; 8] = [
    |oracle| oracle.order("SAVE"),
    |oracle| oracle.order("BGSAVE"),
    |oracle| oracle.order("BGREWRITEAOF"),
    |oracle| oracle.order("WAITAOF 1 0 0"),
    |oracle| oracle.order("CONFIG SET appendonly no"),
    |oracle| oracle.order("CONFIG SET appendonly yes"),
    |oracle| oracle.tick_after(200),
    Oracle::rest,
];

const RESTARTS: [Act; 4] = [
    |oracle| oracle.crash_and_restart(None),
    |oracle| oracle.crash_and_restart(Some(Loss::Suffix)),
    |oracle| oracle.crash_and_restart(Some(Loss::Zeros)),
    Oracle::shut_down_and_restart,
];

fn play(oracle: &mut Oracle, mut acts: Vec<Act>, seed: u64) {
    acts.shuffle(&mut SmallRng::seed_from_u64(seed));
    for act in acts {
        oracle.traffic();
        act(oracle);
    }
    oracle.traffic();
}

fn crash_everywhere(settings: &str, first_seed: u64) {
    for round in seeds(1) {
        for ((name, files, data), seed) in first_directories().iter().zip(first_seed + round * 16..)
        {
            let disk = SimulatedDisk::holding(files);
            if seed % 3 == 0 {
                disk.shorten_writes(90);
            }
            let mut oracle = Oracle::start(&disk, data, settings, seed, name).unwrap();
            play(&mut oracle, [&ACTS[..], &ACTS[..4], &RESTARTS].concat(), seed);
            oracle.finish();
            let is_expected = |error: &&String| {
                error.ends_with("already in progress") || error.starts_with("-ERR WAITAOF")
            };
            assert_eq!(oracle.errors.iter().find(|error| !is_expected(error)), None);
        }
    }
}

#[test]
fn crashes_under_always() {
    crash_everywhere(ALWAYS, 0);
}

#[test]
fn crashes_under_everysec() {
    crash_everywhere(EVERYSEC, 4);
}

#[test]
fn crashes_under_no() {
    crash_everywhere(NEVER, 8);
}

#[test]
fn crashes_with_only_dumps() {
    crash_everywhere(DUMP_ONLY, 12);
}

#[test]
fn crashes_while_taking_over_another_servers_files() {
    let [_, dump, log, single] = first_directories();
    let both = together(&dump.1, &log.1);
    for seed in seeds(1) {
        for (files, data, settings) in [
            (&both, &log.2, "--databases 4 --appendonly yes"),
            (&both, &dump.2, DUMP_ONLY),
            (&log.1, &log.2, "--databases 4 --save"),
            (&single.1, &single.2, "--databases 4 --save"),
        ] {
            let disk = SimulatedDisk::holding(files);
            let mut oracle = Oracle::start(&disk, data, settings, seed, "a takeover").unwrap();
            oracle.order("FLUSHALL; SAVE");
            play(&mut oracle, ACTS[..3].into(), seed);
            oracle.finish();
        }
    }
}

/// Fails each operation of a scenario in turn, with or without those that follow it.
fn fail_everywhere(settings: &str, first_seed: u64) {
    /// How many operations from the first failure on are crashed at.
    const WATCHED: usize = 12;
    let (directories, mut refusals) = (first_directories(), 0);
    for seed in seeds(1).map(|round| first_seed + round * 5) {
        let (name, files, data) = &directories[seed as usize % directories.len()];
        for run in 0.. {
            let (first, count) = (run / 2, [1, WATCHED / 2][run % 2]);
            let disk = SimulatedDisk::holding(files);
            disk.shorten_writes(120);
            disk.fail_when(move |operation| (first..first + count).contains(&operation.number));
            let context = format!("{name}, {count} failures from operation {first}");
            let started = Oracle::start(&disk, data, settings, seed, &context);
            let mut oracle = started.unwrap_or_else(|error| {
                assert!(error.ends_with("no storage space"), "{context}: {error}");
                disk.heal();
                Oracle::start(&disk, data, settings, seed, &context).unwrap()
            });
            oracle.watched = first + 1..first + WATCHED;
            play(&mut oracle, ACTS.into(), seed);
            if disk.operations() <= first {
                break;
            }
            disk.heal();
            // Long enough for the retries of a base and a dump.
            for _ in 0..2 {
                oracle.settle();
                oracle.tick_after(5000);
            }
            oracle.finish();
            refusals += oracle.errors.iter().filter(|error| error.starts_with("-MISCONF")).count();
        }
    }
    assert!(refusals > 0);
}

#[test]
fn failures_under_always() {
    fail_everywhere(ALWAYS, 0);
}

#[test]
fn failures_under_everysec() {
    fail_everywhere(EVERYSEC, 3);
}

#[test]
fn failures_under_no() {
    fail_everywhere(NEVER, 1);
}

#[test]
fn failures_with_only_dumps() {
    fail_everywhere(DUMP_ONLY, 2);
}
