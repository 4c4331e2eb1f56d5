//! Save points, demands for snapshots, and what a slow or failing one does to writers.

use crate::fixtures::{DUMP, data_after};
use crate::harness::START_MS;
use crate::rig::{Rig, SNAPSHOT};

#[test]
fn a_save_point_needs_both_its_time_and_its_changes() {
    let mut rig = Rig::new("--appendonly no --save 2 3 10 1");
    rig.send(0, "MSET a 1 b 2 c 3");
    rig.pass(1900);
    rig.assert_info("rdb_saves:0 rdb_changes_since_last_save:3");
    rig.pass(100);
    rig.assert_info("rdb_saves:1 rdb_changes_since_last_save:0");
    rig.check(&[("LASTSAVE", &format!(":{}", START_MS / 1000 + 2)), ("DEL a b", ":2")]);
    rig.pass(9900);
    rig.assert_info("rdb_saves:1");
    rig.pass(20_000);
    rig.assert_info("rdb_saves:2");
    assert_eq!(rig.after_power_cut().data(), data_after("SET c 3"));
}

#[test]
fn a_failed_save_stops_writes_until_its_retry_works() {
    let mut rig = Rig::new("--appendonly no");
    rig.check(&[("SET a 1; SAVE", "+OK; +OK")]);
    let before = rig.disk.files();
    rig.disk.fail("write", "");
    rig.check(&[
        ("SET a 2; SAVE", "+OK; -ERR The snapshot could not be saved: *no storage space"),
        ("GET a; SET a 3", "2; -MISCONF *"),
        ("CONFIG SET stop-writes-on-bgsave-error no; SET a 4", "+OK; +OK"),
        ("CONFIG SET stop-writes-on-bgsave-error yes; SET a 5", "+OK; -MISCONF *"),
        ("CONFIG SET save ''; SET a 6", "+OK; +OK"),
        ("CONFIG SET save '3600 100'; SET a 7", "+OK; -MISCONF *"),
    ]);
    assert_eq!(rig.disk.files(), before);
    rig.pass(9900);
    rig.assert_info("rdb_last_bgsave_status:err rdb_saves_consecutive_failures:2");
    rig.assert_info("rdb_changes_since_last_save:3");
    rig.disk.heal();
    rig.pass(100);
    rig.assert_info("rdb_last_bgsave_status:ok rdb_saves_consecutive_failures:0 rdb_saves:2");
    rig.check(&[("SET a 8", "+OK")]);
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 6"));
}

#[test]
fn demands_that_come_during_a_snapshot_share_the_next() {
    let mut rig = Rig::new("--appendonly no");
    rig.stalled = vec![SNAPSHOT];
    rig.check(&[
        ("SET a 1; BGSAVE", "+OK; +Background saving started"),
        ("SET a 2; BGSAVE", "+OK; -ERR Background save already in progress"),
        ("BGREWRITEAOF", "+Background append only file rewriting scheduled"),
    ]);
    assert_eq!([rig.send(1, "SAVE"), rig.send(2, "SAVE")], ["", ""]);
    rig.assert_info("rdb_bgsave_in_progress:1 aof_rewrite_in_progress:0 aof_rewrite_scheduled:1");
    rig.stalled.clear();
    while rig.info("rdb_saves") == "0" {
        rig.step().unwrap();
    }
    rig.stalled = vec![SNAPSHOT];
    assert_eq!(rig.replies(1), "");
    rig.assert_info("rdb_bgsave_in_progress:1 aof_rewrite_in_progress:1 aof_rewrite_scheduled:0");
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
    rig.stalled.clear();
    assert_eq!([rig.replies(1), rig.replies(2)], ["+OK", "+OK"]);
    rig.assert_info("rdb_saves:2 aof_rewrites:1");
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 2"));
}

#[test]
fn a_dump_waits_for_a_rewrite_and_info_follows_both() {
    let mut rig = Rig::new("");
    rig.stalled = vec![SNAPSHOT];
    rig.check(&[
        ("MSET a 1 b 2; BGREWRITEAOF", "+OK; +Background append only file rewriting started"),
        ("BGREWRITEAOF", "-ERR Background append only file rewriting already in progress"),
        ("BGSAVE SCHEDULE", "+Background saving scheduled"),
    ]);
    rig.pass(3000);
    rig.assert_info("aof_current_rewrite_time_sec:3 rdb_current_bgsave_time_sec:-1");
    rig.assert_info("current_save_keys_total:2 current_save_keys_processed:0");
    assert!(!rig.disk.files().contains_key(DUMP));
    rig.stalled.clear();
    rig.settle();
    rig.assert_info("aof_last_rewrite_time_sec:3 aof_current_rewrite_time_sec:-1");
    rig.assert_info("rdb_last_bgsave_time_sec:0 rdb_saves:1 current_save_keys_total:0");
    rig.after_power_cut().assert_info("rdb_changes_since_last_save:0");
    rig.send(0, "SET c 3; WAITAOF 1 0 0");
    rig.after_power_cut().assert_info("rdb_changes_since_last_save:1");
}

#[test]
fn past_the_budget_of_frozen_bytes_writers_wait_and_readers_do_not() {
    const KEYS: usize = 12_000;
    let mut rig = Rig::new("--appendonly no --rdbcompression no");
    for key in 0..KEYS {
        rig.h.call(&format!("SETRANGE {key} 3999 x"));
    }
    rig.stalled = vec![SNAPSHOT];
    rig.send(0, "BGSAVE");
    let frozen = |rig: &Rig| rig.info("current_save_frozen_bytes").parse::<usize>().unwrap();
    assert!((1..3 << 20).contains(&frozen(&rig)), "the walk did not pause");
    let overwrite = |first: usize| (first..first + 100).map(|key| format!(" {key} new")).collect();
    let mut batches = (0..KEYS).step_by(100).map(overwrite);
    assert!(batches.any(|pairs: String| rig.send(0, &format!("MSET{pairs}")).is_empty()));
    assert!((32 << 20..33 << 20).contains(&frozen(&rig)));
    assert_eq!(rig.send(1, "GET 0"), "new");
    rig.stalled.clear();
    assert_eq!(rig.replies(0), "+OK");
    rig.assert_info("rdb_saves:1 current_save_frozen_bytes:0");
    assert!(rig.disk.files()[DUMP].len() > KEYS * 4000);
}

#[test]
fn a_dump_under_another_name_leaves_the_usual_one_known_to_the_log() {
    let mut rig = Rig::new("--enable-protected-configs yes");
    for commands in [
        "SET a 1; SAVE; SET b 1; CONFIG SET appendonly no",
        "CONFIG SET dbfilename backup.rdb; SAVE; CONFIG SET dbfilename dump.rdb",
        "CONFIG SET appendonly yes; SET c 1; WAITAOF 1 0 0",
    ] {
        assert!(!rig.send(0, commands).contains('-'), "{commands}");
    }
    assert_eq!(rig.after_power_cut().data(), data_after("MSET a 1 b 1 c 1"));
}
