//! Damaged files are never served, and a torn tail is cut and kept.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::disk::{Files, SimulatedDisk};
use crate::fixtures::*;
use crate::rig::{Rig, assert_like};
use crate::seeds;

const COMMANDS: &str = "SET a first; RPUSH l second; SET a third";
const ALL_BUT_LAST: &str = "SET a first; RPUSH l second";

fn edited(files: &Files, name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Files {
    let mut files = files.clone();
    edit(files.get_mut(name).unwrap());
    files
}

fn group_starts(files: &Files) -> Vec<usize> {
    memchr::memmem::find_iter(&files[INCREMENT], "#R1 ").collect()
}

#[test]
fn a_flipped_bit_in_the_log_is_refused_unless_it_is_in_the_last_group() {
    let files = written_by("", COMMANDS);
    let (starts, whole) = (group_starts(&files), data_after(COMMANDS));
    let without_last = data_after(ALL_BUT_LAST);
    for (at, bit) in (0..files[INCREMENT].len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let group = starts[starts.partition_point(|&start| start <= at) - 1];
        match start(&edited(&files, INCREMENT, |log| log[at] ^= 1 << bit), "") {
            // The check at the end of an annotation reads the same in upper case.
            Ok(data) if data == whole => assert!(bit == 5 && files[INCREMENT][at] >= b'a'),
            Ok(data) => assert!(group == starts[2] && data == without_last, "byte {at}, bit {bit}"),
            Err(refusal) => assert_like(
                &refusal,
                &format!("./{INCREMENT}, at offset {group}: *ruddle check-aof --fix *"),
            ),
        }
    }
}

#[test]
fn a_flipped_bit_in_a_base_or_a_dump_is_refused() {
    let dump = written_by("--appendonly no", "SET a first; SAVE");
    let log = written_by("--appendonly no", "SET a first; CONFIG SET appendonly yes; SET b 2");
    for (files, name) in [(dump, DUMP), (log, BASE)] {
        for at in 0..files[name].len() {
            let found = start(&edited(&files, name, |file| file[at] ^= 1 << (at % 8)), "");
            assert!(found.is_err(), "{name}, byte {at}");
        }
    }
}

#[test]
fn a_log_that_ends_early_or_in_zeros_keeps_its_whole_groups() {
    let files = written_by("", COMMANDS);
    let starts = group_starts(&files);
    let prefixes = ["", "SET a first", ALL_BUT_LAST].map(data_after);
    for len in 0..files[INCREMENT].len() {
        let whole = &prefixes[starts.partition_point(|&start| start <= len) - 1];
        let cut = edited(&files, INCREMENT, |log| log.truncate(len));
        let zeroed = edited(&files, INCREMENT, |log| log[len..].fill(0));
        assert_eq!(start(&cut, "").as_ref(), Ok(whole), "cut at {len}");
        assert_eq!(start(&zeroed, "").as_ref(), Ok(whole), "zeros from {len}");
    }
}

#[test]
fn a_torn_tail_is_kept_in_a_side_file_and_the_log_goes_on() {
    let files = edited(&written_by("", COMMANDS), INCREMENT, |log| log.truncate(log.len() - 4));
    assert_like(&start(&files, "--aof-load-truncated no").unwrap_err(), "*middle of a write*");
    let mut rig = Rig::on(&SimulatedDisk::holding(&files), "--appendfsync always");
    let tail = &files[INCREMENT][group_starts(&files)[2]..];
    assert_eq!(rig.disk.files()[&format!("{INCREMENT}.cut")], tail);
    rig.check(&[("SET b 2", "+OK")]);
    assert_eq!(rig.after_power_cut().data(), data_after(&format!("{ALL_BUT_LAST}; SET b 2")));
}

#[test]
fn missing_groups_and_commands_without_checksums_are_refused() {
    let files = written_by("", COMMANDS);
    let starts = group_starts(&files);
    let gap = edited(&files, INCREMENT, |log| drop(log.drain(starts[1]..starts[2])));
    assert_like(&start(&gap, "").unwrap_err(), "*missing or out of order*");
    let continued = edited(&files, INCREMENT, |log| log.extend(encode("SET b 2")));
    assert_like(&start(&continued, "").unwrap_err(), "*check-aof --accept*");
}

#[test]
fn a_foreign_log_torn_inside_a_transaction_loses_only_that() {
    let commands = "SET a 1; MULTI; SET a 2; SET b 2; EXEC";
    for (files, name) in
        [(foreign_log("", commands), INCREMENT), (single_log(commands), SINGLE_LOG)]
    {
        for len in encode("SET a 1").len()..files[name].len() {
            let torn = edited(&files, name, |log| log.truncate(len));
            let mut rig = Rig::on(&SimulatedDisk::holding(&torn), "--appendfsync always");
            rig.check(&[("SET c 3", "+OK")]);
            assert_eq!(rig.after_power_cut().data(), data_after("SET a 1; SET c 3"), "{len}");
        }
    }
}

#[test]
fn a_damaged_length_in_a_foreign_log_does_not_pass_for_its_end() {
    let text = String::from_utf8(encode(COMMANDS)).unwrap();
    for length in ["$7", "$4", "$600", "$9223372036854775807", "$-6", "$x"] {
        let damaged = text.replace("$6", length).into_bytes();
        let files = edited(&foreign_log("", ""), INCREMENT, |log| *log = damaged);
        assert_like(&start(&files, "").unwrap_err(), "*followed by valid commands*");
    }
}

#[test]
fn a_cut_manifest_is_refused() {
    let files = written_by("", COMMANDS);
    // The last byte is the end of a line.
    for len in 0..files[MANIFEST].len() - 1 {
        assert!(start(&edited(&files, MANIFEST, |text| text.truncate(len)), "").is_err(), "{len}");
    }
}

#[test]
fn mutated_files_never_panic_and_its_own_never_give_other_data() {
    let own = written_by("", "SET a first; SAVE; RPUSH l second; SET a third");
    let states = ["", "SET a first", ALL_BUT_LAST, COMMANDS].map(data_after);
    let foreign = foreign_log("SET z 1", "SELECT 1; MULTI; SET a 1; LPUSH l 1 2; EXEC; INCR a");
    for seed in seeds(1) {
        let mut rng = SmallRng::seed_from_u64(seed);
        for round in 0..1200 {
            let (files, name) =
                ([&own, &foreign][round % 2], [MANIFEST, INCREMENT, BASE][round % 3]);
            let mutated = edited(files, name, |bytes| {
                let at = rng.random_range(0..bytes.len());
                let range = at..bytes.len().min(at + rng.random_range(1..20));
                match rng.random_range(0..5) {
                    0 => bytes.truncate(at),
                    1 => bytes[at] = rng.random(),
                    2 => drop(bytes.drain(range)),
                    3 => bytes.extend_from_within(range),
                    _ => drop(bytes.splice(at..at, *b"18446744073709551615")),
                }
            });
            if let (Ok(data), 0) = (start(&mutated, ""), round % 2) {
                assert!(states.contains(&data), "seed {seed}, round {round}");
            }
        }
    }
}
