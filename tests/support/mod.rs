//! Code shared by the tests and the benchmark.

#![allow(dead_code, reason = "each target uses a different part")]

pub mod cluster;
pub mod contents;
pub mod generator;
pub mod peers;
pub mod process;
pub mod samples;
pub mod stream;
pub mod wire;
