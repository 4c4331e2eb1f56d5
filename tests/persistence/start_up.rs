//! Which files a start loads, and when it refuses to choose.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ruddle::persistence::{self, Progress};

use crate::disk::{Files, SimulatedDisk};
use crate::fixtures::*;
use crate::harness::{Harness, START_MS, render};
use crate::rig::{Rig, SNAPSHOT, assert_like, recover};

const ANY_SETTINGS: [&str; 4] = ["", "--appendonly yes", "--appendonly no", "--save"];

#[track_caller]
fn assert_always_loads(files: &Files, commands: &str) {
    for settings in ANY_SETTINGS {
        assert_eq!(start(files, settings), Ok(data_after(commands)), "{settings}");
    }
}

#[test]
fn a_lone_dump_or_log_is_loaded_whatever_appendonly_says() {
    for files in [
        foreign_dump("SET a 1; SET b 2"),
        foreign_log("SET a 1", "SET b 2"),
        single_log("SET a 1; SET b 2"),
        written_by("--appendonly no", "SET a 1; SET b 2; SAVE"),
        written_by("", "SET a 1; BGREWRITEAOF; SET b 2"),
    ] {
        assert_always_loads(&files, "SET a 1; SET b 2");
    }
}

#[test]
fn no_write_is_acknowledged_before_a_loaded_dump_is_in_the_log() {
    let disk = SimulatedDisk::holding(&foreign_dump("SET a 1"));
    let mut rig = Rig::boot(&disk, "--appendfsync always", START_MS, 0).unwrap();
    rig.stalled = vec![SNAPSHOT];
    rig.check(&[("GET a; SET b 2", "1")]);
    rig.stalled.clear();
    assert_eq!(rig.replies(0), "+OK");
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1; SET b 2"));
    assert_eq!(disk.files()[DUMP], foreign_dump("SET a 1")[DUMP]);
}

#[test]
fn of_its_own_log_and_dump_the_later_is_loaded() {
    for commands in [
        "SET a 1; SAVE; SET a 2",
        "SET a 2; SAVE",
        "SET a 1; SAVE; SET a 2; BGREWRITEAOF",
        "SET a 1; CONFIG SET appendonly no; SET a 2; SAVE",
        "CONFIG SET appendonly no; SET a 1; SAVE; SET a 2; CONFIG SET appendonly yes",
    ] {
        assert_always_loads(&written_by("", commands), "SET a 2");
    }
}

#[test]
fn a_restored_backup_beside_the_log_is_refused() {
    let mut rig = Rig::new("");
    rig.send(0, "SET a 1; SAVE");
    let backup = Files::from([(DUMP.into(), rig.disk.files()[DUMP].clone())]);
    rig.send(0, "SET a 2; SAVE; SET a 3; SAVE");
    for dump in [backup, foreign_dump("SET a 1")] {
        let mut files = together(&rig.disk.files(), &dump);
        for settings in ANY_SETTINGS {
            let advice = "./dump.rdb and ./appendonlydir hold different data*move the other away.";
            assert_like(&start(&files, settings).unwrap_err(), advice);
        }
        assert_always_loads(&dump, "SET a 1");
        files.remove(DUMP);
        assert_always_loads(&files, "SET a 3");
    }
}

#[test]
fn between_another_servers_files_only_an_explicit_setting_chooses() {
    for (log, name) in
        [(foreign_log("", "SET a log"), "appendonlydir"), (single_log("SET a log"), SINGLE_LOG)]
    {
        let files = together(&log, &foreign_dump("SET a dump"));
        for settings in ["", "--save"] {
            assert_like(&start(&files, settings).unwrap_err(), "*'appendonly' is not set*");
        }
        for (setting, value, other) in [("yes", "log", DUMP), ("no", "dump", name)] {
            let mut rig =
                Rig::on(&SimulatedDisk::holding(&files), &format!("--appendonly {setting}"));
            rig.check(&[("GET a", value), ("SAVE", "+OK")]);
            let left = rig.disk.files();
            for (path, bytes) in files.iter().filter(|(path, _)| path.starts_with(other)) {
                assert_eq!(left[&path.replacen(other, &format!("{other}.aside"), 1)], *bytes);
            }
            assert_always_loads(&left, &format!("SET a {value}"));
        }
    }
}

#[test]
fn a_setting_that_chooses_the_empty_file_is_refused() {
    for (log, dump, setting) in [("", "SET a 1", "yes"), ("SET a 1", "", "no")] {
        let files = together(&foreign_log("", log), &foreign_dump(dump));
        let refusal = start(&files, &format!("--appendonly {setting}")).unwrap_err();
        assert_like(&refusal, "*which is empty*");
    }
}

#[test]
fn a_dump_replaces_the_foreign_log_that_it_came_from_unless_that_has_grown() {
    for (log, last) in
        [(foreign_log("", "SET a 1"), INCREMENT), (single_log("SET a 1"), SINGLE_LOG)]
    {
        let mut rig = Rig::on(&SimulatedDisk::holding(&log), "--appendonly no");
        rig.check(&[("SET a 2; SAVE", "+OK; +OK")]);
        let mut files = together(&rig.disk.files(), &log);
        assert_always_loads(&files, "SET a 2");
        files.get_mut(last).unwrap().extend(encode("SET a 3"));
        assert_like(&start(&files, "").unwrap_err(), "*'appendonly' is not set*");
    }
}

#[test]
fn a_log_with_a_file_missing_or_a_second_log_is_refused() {
    let whole = written_by("", "SET a 1");
    for missing in [MANIFEST, BASE, INCREMENT] {
        let mut files = whole.clone();
        files.remove(missing);
        assert_like(&start(&files, "").unwrap_err(), &format!("./{missing}: *"));
    }
    let files = together(&whole, &single_log("SET a 2"));
    assert_like(&start(&files, "").unwrap_err(), "*two separate logs*");
}

#[test]
fn a_second_server_cannot_write_the_same_files() {
    let first = Rig::new("");
    assert_like(&recover(&first.disk, "", START_MS, 1).err().unwrap(), "*in use by another*");
    Rig::on(&first.disk, "--save").check(&[("SAVE", "-ERR *in use by another server*")]);
    Rig::on(&first.disk, "--dbfilename b.rdb --appendfilename b.aof").check(&[("SAVE", "+OK")]);
}

#[test]
fn the_log_is_on_by_default_and_a_cache_writes_nothing() {
    assert_eq!(start(&written_by("", "SET a 1"), ""), Ok(data_after("SET a 1")));
    assert_eq!(written_by("--save", "SET a 1; SHUTDOWN"), Files::new());
}

#[test]
fn a_log_is_replayed_as_if_no_deadline_had_passed() {
    let mut rig = Rig::new("--appendfsync always");
    rig.send(0, "SET kept 1 PX 100; SET gone 1 PX 100; SET reborn 1 PX 100; BGREWRITEAOF");
    rig.send(0, "PERSIST kept; INCR gone");
    rig.h.advance_ms(200);
    rig.send(0, "APPEND reborn x");
    assert_eq!(rig.after_power_cut().data(), data_after("SET kept 1; SET reborn x"));
}

#[test]
fn while_loading_only_commands_that_need_no_data_run() {
    let (mut h, progress) = (Harness::new(), Arc::<Progress>::default());
    persistence::start_loading(&mut h.engine, Arc::clone(&progress));
    progress.restart(400);
    progress.done.store(100, Relaxed);
    h.advance_ms(2000);
    let loading = "-LOADING Redis is loading the dataset in memory";
    for line in ["GET a", "SET a 1", "SAVE", "BGREWRITEAOF", "CONFIG SET appendonly no"] {
        h.check(&[(line, loading)]);
    }
    assert_like(
        &render(&h.call("INFO persistence")),
        "*loading:1\r*total_bytes:400\r*loaded_bytes:100\r*perc:25.00\r*eta_seconds:6\r*",
    );
    assert_eq!(h.send(b"SHUTDOWN SAVE\r\n"), []);
    assert!(persistence::service(&mut h.engine, []).jobs.is_empty());
    assert!(h.engine.take_news().unwrap().shut_down);
}
