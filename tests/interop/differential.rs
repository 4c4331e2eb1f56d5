//! Random commands go to Redis and to Ruddle. Replies, notifications and data must agree.

use std::collections::BTreeMap;
use std::env;

use crate::events::Listeners;
use crate::lockstep::{Lockstep, Mismatch};
use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::generator::{FAMILIES, Family, Generator, Request, TINY_LIMITS};

const DEFAULT_STEPS: u64 = 25_000;
const STEPS_PER_BATCH: u64 = 25;
const BATCHES_PER_DATA_CHECK: u64 = 40;
/// After a mismatch the run goes on from empty databases, to find more than one fault.
const MOST_MISMATCHES: usize = 30;

#[test]
fn resp2_with_default_limits() {
    run(1, Protocol::Resp2, &[]);
}

#[test]
fn resp3_with_default_limits() {
    run(2, Protocol::Resp3, &[]);
}

#[test]
fn resp2_with_tiny_limits() {
    run(3, Protocol::Resp2, TINY_LIMITS.as_flattened());
}

#[test]
fn resp3_with_tiny_limits() {
    run(4, Protocol::Resp3, TINY_LIMITS.as_flattened());
}

fn run(default_seed: u64, protocol: Protocol, arguments: &[&str]) {
    let seed = number_from_env("INTEROP_SEED").unwrap_or(default_seed);
    let steps = number_from_env("INTEROP_STEPS").unwrap_or(DEFAULT_STEPS);
    let families = families_from_env();
    let servers = Pair::start(&[arguments, &["--enable-debug-command", "yes"]].concat());
    // While its table of keys shrinks, Redis 8.8 may put a conditional SET in another key's place.
    assert!(!servers.redis.connect().say("DEBUG DICT-RESIZING 0").is_error());
    let mut generator = Generator::new(seed, &families);
    let mut lockstep = Lockstep::new(&servers, protocol);
    // Writes take another path while nothing observes them, so one protocol goes without.
    lockstep.listeners = (protocol == Protocol::Resp3).then(|| Listeners::new(&servers));

    // The first mismatch of each command.
    let mut reports = BTreeMap::new();
    let mut mismatches = 0;
    let batches = steps.div_ceil(STEPS_PER_BATCH);
    for batch in 1..=batches {
        let requests = ((batch - 1) * STEPS_PER_BATCH..steps.min(batch * STEPS_PER_BATCH))
            .flat_map(|step| {
                next_step(&mut generator, step).into_iter().map(move |sent| (step + 1, sent))
            });
        let mut outcome = lockstep.run(requests);
        if batch % BATCHES_PER_DATA_CHECK == 0 || batch == batches {
            outcome = outcome.and_then(|()| lockstep.compare_data());
        }
        if let Err(Mismatch { command, report }) = outcome {
            reports.entry(command).or_insert((mismatches, format!("seed {seed}, {report}")));
            mismatches += 1;
            if mismatches == MOST_MISMATCHES || !lockstep.start_over() {
                break;
            }
            generator.forget_data();
        }
    }
    let mut reports: Vec<_> = reports.into_values().collect();
    reports.sort();
    assert_no_disagreements(&reports.into_iter().map(|(_, report)| report).collect::<Vec<_>>());

    if families.len() < FAMILIES.len() || steps < DEFAULT_STEPS {
        eprintln!("coverage of the command table is not checked in a partial run");
    } else {
        let gaps = lockstep.coverage.gaps(&mut servers.connect(Protocol::Resp3).ruddle);
        assert!(gaps.is_empty(), "with seed {seed}:\n{}", gaps.join("\n"));
    }
}

fn next_step(generator: &mut Generator, step: u64) -> Vec<Request> {
    match step % 20 {
        0 => generator.next_transaction(),
        2 | 12 => generator.next_watched_step(),
        1 | 11 => generator.next_scripted_step(),
        _ => generator.next_step(),
    }
}

pub fn number_from_env(name: &str) -> Option<u64> {
    let text = env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number, not {text:?}")))
}

fn families_from_env() -> Vec<&'static Family> {
    let Ok(names) = env::var("INTEROP_FAMILIES") else { return FAMILIES.to_vec() };
    let known = FAMILIES.map(|family| family.name);
    let find = |name| {
        Family::named(name)
            .unwrap_or_else(|| panic!("INTEROP_FAMILIES has {name:?}, which is none of {known:?}"))
    };
    names.split(',').map(find).collect()
}
