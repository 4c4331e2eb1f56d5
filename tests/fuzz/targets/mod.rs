//! The fuzz targets. To add one, give it a file and a place in [`TARGETS`].

mod aof;
mod bus;
mod commands;
mod config;
mod lua;
mod master;
mod parser;
mod rdb;
mod restore;

use rand::rngs::SmallRng;

pub const TARGETS: &[Target] = &[
    parser::TARGET,
    commands::TARGET,
    rdb::TARGET,
    restore::TARGET,
    aof::TARGET,
    master::TARGET,
    config::TARGET,
    lua::TARGET,
    bus::TARGET,
    bus::FILE_TARGET,
];

pub struct Target {
    pub name: &'static str,
    /// Panics if it finds a fault.
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// For inputs whose structure changes to single bytes would seldom keep.
    pub mutate: Option<fn(&mut Vec<u8>, &mut SmallRng)>,
    /// How many inputs `cargo test` tries.
    #[allow(dead_code, reason = "libFuzzer runs until it is stopped")]
    pub quick_runs: usize,
}

pub fn named(name: &str) -> &'static Target {
    let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
    let found = TARGETS.iter().find(|target| target.name == name);
    found.unwrap_or_else(|| panic!("{name:?} is none of the targets {names:?}"))
}

fn split<'a>(mut bytes: &'a [u8], separator: &[u8]) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    while let Some(at) = memchr::memmem::find(bytes, separator) {
        parts.push(&bytes[..at]);
        bytes = &bytes[at + separator.len()..];
    }
    parts.push(bytes);
    parts
}
