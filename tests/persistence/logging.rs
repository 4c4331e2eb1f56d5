//! When replies leave, what a failing log does to them, and rewrites.

use crate::fixtures::{INCREMENT, data_after};
use crate::rig::{LOG, Rig, SNAPSHOT, SYNC, assert_like};

const POLICIES: [&str; 3] = ["--appendfsync always", "--appendfsync everysec", "--appendfsync no"];
const NOT_LOGGED: &str =
    "-MISCONF The write may have been applied, but it could not be logged: no storage space";
const REFUSED: &str = "-MISCONF Errors writing to the AOF file: *no storage space";

#[test]
fn under_always_a_reply_that_may_have_seen_a_write_waits_for_its_sync() {
    let mut rig = Rig::new("--appendfsync always");
    rig.stalled = vec![LOG];
    assert_eq!(
        [rig.send(0, "GET a"), rig.send(0, "SET a 1"), rig.send(1, "GET a")],
        ["nil", "", ""]
    );
    rig.stalled.clear();
    while rig.take_replies(1).is_empty() {
        rig.step().unwrap();
    }
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
}

#[test]
fn writes_that_gather_share_one_write_and_one_sync() {
    let mut rig = Rig::new("--appendfsync always");
    let before = rig.disk.operations();
    rig.stalled = vec![LOG];
    (0..4).for_each(|client| assert_eq!(rig.send(client, "INCR n"), ""));
    rig.stalled.clear();
    assert_eq!([0, 1, 2, 3].map(|client| rig.replies(client)), [":1", ":2", ":3", ":4"]);
    // The first has a group to itself.
    assert_eq!(rig.disk.operations() - before, 4);
}

#[test]
fn under_everysec_a_stalled_write_delays_only_writers_and_a_stalled_sync_nobody() {
    let mut rig = Rig::new("");
    rig.stalled = vec![LOG, SYNC];
    assert_eq!([rig.send(0, "SET a 1"), rig.send(1, "GET a")], ["", "1"]);
    // It changes nothing, but tells of a state that is not logged yet.
    assert_eq!(rig.send(2, "SETNX a 2"), "");
    rig.stalled = vec![SYNC];
    assert_eq!([rig.replies(0), rig.replies(2)], ["+OK", ":0"]);
    rig.pass(3000);
    rig.assert_info("aof_pending_bio_fsync:1");
    rig.check(&[("SET a 3", "+OK")]);
}

#[test]
fn everysec_syncs_once_a_second_and_no_never_does() {
    for (policy, expected) in [("everysec", 3), ("no", 0)] {
        let mut rig = Rig::new(&format!("--appendfsync {policy}"));
        rig.disk.take_record();
        for _ in 0..29 {
            rig.send(0, "INCR n");
            rig.pass(100);
        }
        let record = rig.disk.take_record();
        let syncs = record.iter().filter(|(operation, _)| operation.text.starts_with("sync"));
        assert_eq!(syncs.count(), expected);
    }
}

#[test]
fn a_full_disk_fails_held_writes_refuses_more_and_passes() {
    for policy in POLICIES {
        let mut rig = Rig::new(policy);
        let first = rig.disk.operations();
        rig.disk.shorten_writes(70);
        rig.disk.fail_when(move |operation| operation.number > first);
        let replies = format!("nil; {NOT_LOGGED}; {NOT_LOGGED}; 2; {NOT_LOGGED}");
        rig.check(&[("GET a; SET a 1; INCR a; GET a; DEL b", &replies)]);
        rig.pass(500);
        rig.check(&[("SET b 1", REFUSED), ("GET a", "2")]);
        rig.assert_info("aof_last_write_status:err");
        rig.disk.heal();
        rig.pass(100);
        rig.assert_info("aof_last_write_status:ok aof_rewrites:1");
        rig.check(&[("SET c 3; WAITAOF 1 0 0", "+OK; [:1 :0]")]);
        assert_eq!(rig.after_power_cut().data(), data_after("SET a 2; SET c 3"));
    }
}

#[test]
fn after_a_failed_sync_only_a_new_base_is_trusted() {
    for (policy, reply) in POLICIES.into_iter().zip([NOT_LOGGED, "+OK", "+OK"]) {
        let mut rig = Rig::new(policy);
        rig.disk.fail("sync", INCREMENT);
        rig.stalled = vec![SNAPSHOT];
        rig.check(&[("SET a 1; WAITAOF 1 0 0", reply)]);
        rig.disk.heal();
        rig.pass(2000);
        assert_like(&rig.send(1, "GET a; SET b 1"), &format!("1; {REFUSED}"));
        assert_eq!(rig.replies(0), "");
        rig.stalled.clear();
        rig.pass(200);
        assert_eq!([rig.replies(0), rig.send(1, "DEL b")], ["[:1 :0]", ":0"]);
        assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
        assert!(!rig.disk.files().contains_key(INCREMENT));
    }
}

#[test]
fn a_write_made_before_the_log_is_turned_off_still_waits_for_it() {
    for then in ["PING", "CONFIG SET appendonly yes"] {
        let mut rig = Rig::new("");
        rig.stalled = vec![LOG];
        rig.check(&[(&format!("SET a 1; CONFIG SET appendonly no; {then}"), "")]);
        rig.disk.fail("write", INCREMENT);
        rig.stalled.clear();
        assert_like(&rig.replies(0), &format!("{NOT_LOGGED}; +OK; +*"));
        rig.pass(200);
        rig.check(&[("SET a 2", "+OK")]);
    }
}

#[test]
fn waitaof_forces_a_sync_and_gives_up_at_its_timeout() {
    let mut rig = Rig::new("--appendfsync no");
    rig.stalled = vec![SYNC];
    rig.check(&[("WAITAOF 1 0 0", "[:1 :0]"), ("SET a 1; WAITAOF 0 0 0", "+OK; [:0 :0]")]);
    rig.check(&[("WAITAOF 1 0 250", "")]);
    assert_eq!(rig.h.engine.next_timeout(), Some(rig.now() + 251));
    rig.pass(250);
    assert_eq!([rig.replies(0), rig.send(1, "WAITAOF 1 0 0")], ["", "[:1 :0]"]);
    rig.pass(1);
    assert_eq!([rig.replies(0), rig.send(0, "WAITAOF 1 0 0")], ["[:0 :0]", ""]);
    rig.stalled.clear();
    assert_eq!(rig.replies(0), "[:1 :0]");
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
    // No replica ever answers.
    rig.check(&[("WAITAOF 1 1 0", "")]);
    rig.send(1, "CONFIG SET appendonly no");
    assert_like(&rig.replies(0), "-ERR WAITAOF cannot be used *");
    rig.check(&[("WAITAOF 1 0 0", "-ERR WAITAOF cannot *"), ("WAITAOF 0 0 0", "[:0 :0]")]);
}

fn log_size(rig: &Rig, ending: &str) -> usize {
    let files = rig.disk.files();
    let log = files.iter().filter(|(name, _)| name.contains('/') && name.ends_with(ending));
    log.map(|(_, bytes)| bytes.len()).sum()
}

#[test]
fn the_log_is_rewritten_once_it_is_large_enough_and_has_doubled() {
    let mut rig = Rig::new("--auto-aof-rewrite-min-size 1000");
    for key in 0..100 {
        let rewrites = rig.info("aof_rewrites");
        rig.stalled = vec![SNAPSHOT];
        rig.send(0, &format!("SET {key} nineteen-bytes-long"));
        let (base, size) =
            (log_size(&rig, ".rdb"), log_size(&rig, ".rdb") + log_size(&rig, ".aof"));
        rig.assert_info(&format!("aof_base_size:{base} aof_current_size:{size}"));
        rig.stalled.clear();
        rig.settle();
        assert_eq!(rig.info("aof_rewrites") != rewrites, size > 1000 && size >= 2 * base);
    }
    assert!(log_size(&rig, ".rdb") > 1000);
    // The directory, the manifest, one base and one increment.
    assert_eq!(rig.disk.files().len(), 4);
    let rewrites = rig.info("aof_rewrites");
    rig.send(0, &format!("CONFIG SET auto-aof-rewrite-percentage 0; SET a {}", "x".repeat(9000)));
    assert_eq!(rig.info("aof_rewrites"), rewrites);
}

#[test]
fn a_failing_rewrite_backs_off_and_stops_no_writes() {
    let mut rig = Rig::new("--auto-aof-rewrite-min-size 1 --appendfsync always");
    rig.disk.fail("write", "base.tmp");
    rig.send(0, &format!("SET a {}", "x".repeat(200)));
    for (failures, delay) in (1..).zip([500, 1000, 2000, 4000, 8000]) {
        rig.pass(delay - 1);
        rig.assert_info(&format!("aof_rewrites_consecutive_failures:{failures}"));
        rig.check(&[("INCR n", ":*")]);
        rig.pass(1);
    }
    rig.assert_info("aof_last_bgrewrite_status:err aof_last_write_status:ok");
    assert_eq!(rig.after_power_cut().data(), rig.data());
    rig.disk.heal();
    rig.check(&[("BGREWRITEAOF", "+Background append only file rewriting started")]);
    rig.assert_info("aof_last_bgrewrite_status:ok aof_rewrites_consecutive_failures:0");
    assert_eq!(rig.disk.files().len(), 4);
}

#[test]
fn the_buffer_of_a_burst_before_the_first_base_is_not_kept() {
    let mut rig = Rig::new("--appendonly no");
    rig.stalled = vec![SNAPSHOT];
    let burst = "local v = string.rep('x', 1e4) for i = 1, 600 do redis.call('SET', 'k', v) end";
    rig.check(&[("BGSAVE; CONFIG SET appendonly yes", "+*; +OK")]);
    rig.check(&[(&format!("EVAL \"{burst}\" 0"), "nil")]);
    assert!(rig.h.engine.services.persistence.log_buffer_size() < 1 << 20);
}
