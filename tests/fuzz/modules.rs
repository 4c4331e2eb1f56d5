//! What both the test and the fuzzer are made of.

#[allow(dead_code, reason = "the tests of persistence use the rest")]
#[path = "../persistence/disk.rs"]
pub mod disk;
#[allow(dead_code, reason = "the tests of persistence use the rest")]
#[path = "../persistence/fixtures.rs"]
pub mod fixtures;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/harness.rs"]
pub mod harness;
#[allow(dead_code, reason = "the tests of persistence use the rest")]
#[path = "../persistence/rig.rs"]
pub mod rig;
// Without the parts that need the program, which an example does not get.
#[allow(dead_code, reason = "other tests use the rest")]
#[path = "../support"]
pub mod support {
    pub mod contents;
    pub mod generator;
    pub mod samples;
    pub mod stream;
    pub mod wire;
}

pub mod grammar;
pub mod session;
pub mod targets;
