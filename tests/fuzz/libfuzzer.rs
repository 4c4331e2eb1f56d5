//! Runs the target that `RUDDLE_FUZZ_TARGET` names under libFuzzer, after writing its seeds to the
//! folder `RUDDLE_FUZZ_SEEDS`, if that is set.

#![no_main]

#[path = "modules.rs"]
mod modules;

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use modules::*;
use rand::prelude::*;
use targets::Target;

static TARGET: LazyLock<&Target> =
    LazyLock::new(|| targets::named(&env::var("RUDDLE_FUZZ_TARGET").unwrap_or_default()));

fn write_seeds() {
    let Some(folder) = env::var_os("RUDDLE_FUZZ_SEEDS") else { return };
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).unwrap();
    }
}

fuzz_target!(init: write_seeds(), |input: &[u8]| (TARGET.run)(input));

fuzz_mutator!(|buffer: &mut [u8], len: usize, most: usize, seed: u32| {
    let rng = &mut SmallRng::seed_from_u64(seed.into());
    let Some(mutate) = TARGET.mutate.filter(|_| rng.random_ratio(4, 5)) else {
        return fuzzer_mutate(buffer, len, most);
    };
    let mut input = buffer[..len].to_vec();
    mutate(&mut input, rng);
    input.truncate(most);
    buffer[..input.len()].copy_from_slice(&input);
    input.len()
});
