//! A short seeded run of every fuzz target, and the inputs that once failed.
//!
//! `.ci/fuzz` runs the same targets under libFuzzer.

#[path = "modules.rs"]
mod modules;

mod regressions;

use std::panic::catch_unwind;

use modules::*;
use rand::prelude::*;
use targets::{TARGETS, Target};

#[track_caller]
fn check(target: &Target, input: &[u8]) {
    let outcome = catch_unwind(|| (target.run)(input));
    assert!(outcome.is_ok(), "{} failed on b\"{}\"", target.name, input.escape_ascii());
}

fn mutate_bytes(input: &mut Vec<u8>, rng: &mut SmallRng) {
    if input.is_empty() {
        return input.push(rng.random());
    }
    let at = rng.random_range(0..input.len());
    let end = input.len().min(at + rng.random_range(1..16));
    match rng.random_range(0..6) {
        0 => drop(input.drain(at..end)),
        1 => drop(input.splice(at..at, input[at..end].to_vec())),
        2 => input[at] = *b"\0\x7f\x80\xff09-\n\"".choose(rng).unwrap(),
        3 => input[at] = rng.random(),
        _ => input[at] ^= 1 << rng.random_range(0..8),
    }
}

#[test]
fn every_target_survives_mutations_of_its_seeds() {
    for target in TARGETS {
        let (seeds, rng) = ((target.seeds)(), &mut SmallRng::seed_from_u64(1));
        for _ in 0..target.quick_runs {
            let mut input = seeds.choose(rng).unwrap().clone();
            for _ in 0..rng.random_range(0..4) {
                target.mutate.unwrap_or(mutate_bytes)(&mut input, rng);
            }
            check(target, &input);
        }
    }
}

#[test]
fn inputs_that_once_failed_pass() {
    for (name, input) in regressions::INPUTS {
        check(targets::named(name), input);
    }
}
