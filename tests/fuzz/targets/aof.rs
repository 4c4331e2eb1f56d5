//! Start-up from a manifest and its files, on the simulated disk. A refusal leaves the files
//! alone, and a start that succeeds leaves files that give the same data again.
//!
//! The input is the contents of [`FILES`], with [`NEXT_FILE`] between them.

use ruddle::persistence::aof::checksum;
use ruddle::persistence::aof::frame::Frame;
use ruddle::persistence::history::Point;
use ruddle::persistence::rdb;

use super::{Target, split};
use crate::disk::{Files, SimulatedDisk};
use crate::fixtures::{self, BASE, DUMP, INCREMENT, MANIFEST, SINGLE_LOG, encode};
use crate::harness::START_MS;
use crate::rig::recover;
use crate::support::contents::{all_data, assert_same_data};

pub const TARGET: Target = Target { name: "aof", run, seeds, mutate: None, quick_runs: 300 };

const SECOND_INCREMENT: &str = "appendonlydir/appendonly.aof.2.incr.aof";
const FILES: [&str; 6] = [MANIFEST, BASE, INCREMENT, SECOND_INCREMENT, SINGLE_LOG, DUMP];
const NEXT_FILE: &[u8] = b"<file>";
/// Stands for a valid annotation of the bytes up to the next one.
const NEXT_GROUP: &[u8] = b"<group>";
/// A log is trusted to hold scripts that end and strings that fit in memory.
pub const UNBOUNDED: [&str; 4] = ["eval", "setrange", "setbit", "bitfield"];
/// Ruddle never logs these, and they give other data each time.
pub const RANDOM: &str = "spop";

fn run(input: &[u8]) {
    let lower = input.to_ascii_lowercase();
    let mentions = |word: &str| memchr::memmem::find(&lower, word.as_bytes()).is_some();
    if UNBOUNDED.into_iter().any(mentions) {
        return;
    }
    let (mut files, mut point) = (Files::from([("appendonlydir/".into(), Vec::new())]), None);
    for (name, bytes) in FILES.into_iter().zip(split(input, NEXT_FILE)) {
        if name == BASE {
            point = rdb::read_head(bytes).ok().and_then(|head| Point::of(&head));
        }
        if !bytes.is_empty() || name == INCREMENT {
            let bytes = point.as_mut().map_or_else(|| bytes.into(), |point| framed(bytes, point));
            files.insert(name.into(), bytes);
        }
    }
    let disk = SimulatedDisk::holding(&files);
    let Ok(mut first) = recover(&disk, "", START_MS, 1) else {
        return assert!(disk.files() == files, "a refusal changed the files");
    };
    let data = all_data(&mut first.keyspace);
    drop(first);
    let mut second = recover(&disk, "", START_MS, 2).unwrap();
    if !mentions(RANDOM) {
        assert_same_data(&data, &all_data(&mut second.keyspace), "after a second start");
    }
}

fn framed(bytes: &[u8], point: &mut Point) -> Vec<u8> {
    let parts = split(bytes, NEXT_GROUP);
    let mut file = parts[0].to_vec();
    for &group in &parts[1..] {
        let (len, sequence) = (group.len() as u64, point.sequence);
        Frame { len, time: START_MS, sequence, checksum: checksum([group]) }
            .write(point.lineage, &mut file);
        file.extend(group);
        point.sequence += len;
    }
    file
}

fn seeds() -> Vec<Vec<u8>> {
    let base = "SET a 1;RPUSH l a b;HSET h f v";
    let commands = "SELECT 1;MULTI;SET b 2 PXAT 1900000000000;SADD s a;EXEC;XADD x 1-1 a b";
    let own = fixtures::written_by("", "SET a 1;ZADD z 1 a;HSETEX h EX 9 FIELDS 1 f v");
    let foreign = fixtures::foreign_log(base, commands);
    let with = |files: &Files, changes: &[(&str, Vec<u8>)]| {
        let changes = changes.iter().map(|(name, bytes)| (name.to_string(), bytes.clone()));
        fixtures::together(files, &changes.collect())
    };
    let group = [NEXT_GROUP, &encode(commands), NEXT_GROUP, &encode("DEL a")].concat();
    let longer = |files: &Files| {
        [&files[MANIFEST], &b"file \"appendonly.aof.2.incr.aof\" seq 2 type i\n"[..]].concat()
    };
    let annotated = [&b"#TS:1700000000\r\n"[..], &encode(commands), b"*2\r\n$3\r\nDE"].concat();
    let folders = [
        with(&own, &[(INCREMENT, group.clone())]),
        with(&own, &[(INCREMENT, vec![]), (MANIFEST, longer(&own)), (SECOND_INCREMENT, group)]),
        with(&foreign, &[(MANIFEST, longer(&foreign)), (SECOND_INCREMENT, annotated)]),
        with(&Files::new(), &[(SINGLE_LOG, [&foreign[BASE][..], &encode(commands)].concat())]),
        fixtures::together(&foreign, &fixtures::foreign_dump(base)),
        fixtures::written_by("", "SET a 1;BGSAVE;DEL a"),
        fixtures::single_log(commands),
        own,
        foreign,
    ];
    let join = |files: Files| FILES.map(|name| files.get(name).cloned().unwrap_or_default());
    folders.map(|files| join(files).join(NEXT_FILE)).into()
}
