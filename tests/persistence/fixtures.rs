//! Directories to start from, and what a start from them gives.

use ruddle::keyspace::FrozenEntry;
use ruddle::persistence::rdb;
use ruddle::text::words;

use crate::disk::{Files, SimulatedDisk};
use crate::harness::{Harness, START_MS};
use crate::rig::{Rig, recover};
use crate::support::contents::{Data, all_data};
use crate::support::wire;

pub const DUMP: &str = "dump.rdb";
pub const SINGLE_LOG: &str = "appendonly.aof";
pub const MANIFEST: &str = "appendonlydir/appendonly.aof.manifest";
pub const BASE: &str = "appendonlydir/appendonly.aof.1.base.rdb";
pub const INCREMENT: &str = "appendonlydir/appendonly.aof.1.incr.aof";

/// Commands, which semicolons separate, as a client or a log has them.
pub fn encode(commands: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in commands.split(';').filter(|line| !line.is_empty()) {
        wire::encode(&words::split(line.as_bytes()).unwrap(), &mut bytes);
    }
    bytes
}

fn engine_after(commands: &str) -> Harness {
    let mut h = Harness::new();
    assert!(!h.send(&encode(commands)).iter().any(wire::Reply::is_error), "{commands}");
    h
}

pub fn data_after(commands: &str) -> Data {
    all_data(&mut engine_after(commands).engine.keyspace)
}

/// Without the fields that Ruddle adds.
fn foreign_rdb(commands: &str) -> Vec<u8> {
    let mut writer = rdb::Writer::new(Vec::new(), &[], false).unwrap();
    for item in engine_after(commands).engine.keyspace.items() {
        writer.entry(FrozenEntry::new(0, item.key(), item.deadline(), item.value())).unwrap();
    }
    writer.finish().unwrap()
}

pub fn foreign_dump(commands: &str) -> Files {
    [(DUMP.into(), foreign_rdb(commands))].into()
}

pub fn foreign_log(base: &str, increment: &str) -> Files {
    let manifest = "file appendonly.aof.1.base.rdb seq 1 type b\n\
                    file appendonly.aof.1.incr.aof seq 1 type i\n";
    [
        ("appendonlydir/".into(), Vec::new()),
        (MANIFEST.into(), manifest.into()),
        (BASE.into(), foreign_rdb(base)),
        (INCREMENT.into(), encode(increment)),
    ]
    .into()
}

pub fn single_log(commands: &str) -> Files {
    [(SINGLE_LOG.into(), encode(commands))].into()
}

/// What Ruddle leaves after these commands, each of which is a group of its own in the log.
pub fn written_by(settings: &str, commands: &str) -> Files {
    let mut rig = Rig::new(settings);
    for command in commands.split(';') {
        assert!(!rig.send(0, command).starts_with('-'), "{command}");
    }
    rig.disk.files()
}

/// The second takes precedence.
pub fn together(one: &Files, other: &Files) -> Files {
    one.clone().into_iter().chain(other.clone()).collect()
}

/// The data that a start finds, or why it refuses. A refusal must leave the files alone.
pub fn start(files: &Files, settings: &str) -> Result<Data, String> {
    let disk = SimulatedDisk::holding(files);
    let recovered = recover(&disk, settings, START_MS, 1);
    assert!(recovered.is_ok() || disk.files() == *files, "a refusal changed the files");
    recovered.map(|mut recovered| all_data(&mut recovered.keyspace))
}
