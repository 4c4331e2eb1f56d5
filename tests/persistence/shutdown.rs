//! `SHUTDOWN` stops the server only once the data is safe.

use crate::disk::SimulatedDisk;
use crate::fixtures::{DUMP, INCREMENT, data_after};
use crate::harness::START_MS;
use crate::rig::{LOG, Rig, SNAPSHOT, assert_like};

const FAILED: &str = "-ERR Errors trying to SHUTDOWN. Check logs.";

#[test]
fn options_and_save_points_decide_on_the_dump_and_the_log_is_always_synced() {
    for (settings, options, has_dump, is_kept) in [
        ("--appendfsync no", "", true, true),
        ("--appendfsync no", "NOSAVE NOW", false, true),
        ("--appendfsync no --appendonly yes --save", "", false, true),
        ("--appendonly no", "FORCE", true, true),
        ("--appendonly no", "NOSAVE", false, false),
        ("--save", "SAVE", true, true),
        ("--save", "", false, false),
    ] {
        let mut rig = Rig::new(settings);
        rig.check(&[(&format!("SET a 1; SHUTDOWN {options}; SET a 2"), "+OK")]);
        assert!(rig.has_stopped);
        assert_eq!(rig.disk.files().contains_key(DUMP), has_dump, "{settings} {options}");
        assert_eq!(rig.after_power_cut().data(), data_after(if is_kept { "SET a 1" } else { "" }));
    }
}

#[test]
fn bad_options_stop_nothing() {
    let mut rig = Rig::new("");
    for options in ["SAVE NOSAVE", "ABORT NOW", "SOON"] {
        rig.check(&[(&format!("SHUTDOWN {options}"), "-ERR syntax error")]);
    }
    rig.check(&[("SHUTDOWN ABORT", "-ERR No shutdown in progress."), ("SET a 1", "+OK")]);
}

#[test]
fn a_failed_dump_stops_a_shutdown_that_needs_it() {
    for (settings, options, stops) in [
        ("--appendonly no", "", false),
        ("--appendonly no", "FORCE", true),
        ("", "", true),
        ("", "SAVE", false),
    ] {
        let mut rig = Rig::new(settings);
        rig.disk.fail("rename", DUMP);
        let reply = rig.send(0, &format!("SHUTDOWN {options}"));
        assert_eq!((rig.has_stopped, &*reply), (stops, if stops { "" } else { FAILED }));
    }
}

#[test]
fn a_failed_last_sync_stops_the_shutdown_and_the_log_is_mended() {
    let mut rig = Rig::new("--appendfsync no");
    rig.disk.fail("sync", INCREMENT);
    rig.check(&[("SET a 1", "+OK"), ("SHUTDOWN NOSAVE", FAILED), ("SHUTDOWN NOSAVE", "")]);
    assert!(rig.has_stopped);
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
}

#[test]
fn writes_wait_during_a_shutdown_and_go_on_after_an_abort() {
    let mut rig = Rig::new("");
    rig.stalled = vec![SNAPSHOT];
    assert_eq!([rig.send(0, "SHUTDOWN"), rig.send(1, "GET a; SET a 1")], ["", "nil"]);
    assert_eq!(rig.send(2, "SHUTDOWN ABORT"), "+OK");
    assert_eq!([rig.replies(0), rig.replies(1)], [FAILED, "+OK"]);
    rig.stalled.clear();
    rig.pass(200);
    assert!(!rig.has_stopped);
}

#[test]
fn nosave_does_not_wait_for_a_dump() {
    let mut rig = Rig::new("");
    rig.stalled = vec![SNAPSHOT];
    rig.check(&[("SET a 1; SHUTDOWN", "+OK")]);
    rig.send(1, "SHUTDOWN NOSAVE");
    assert!(rig.has_stopped);
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
}

#[test]
fn a_shutdown_gives_up_a_rewrite_but_waits_for_a_first_base() {
    let mut rig = Rig::new("");
    rig.send(0, "SET a 1; FLUSHALL; BGREWRITEAOF; SHUTDOWN");
    assert!(rig.has_stopped && rig.disk.files().contains_key(INCREMENT));

    let mut rig = Rig::new("--save");
    rig.send(0, "SET a 1; CONFIG SET appendonly yes; SHUTDOWN");
    assert!(rig.has_stopped);
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1"));
}

#[test]
fn a_script_that_ends_after_the_log_is_finished_is_not_acknowledged() {
    let replies = (0..20).map(|seed| {
        let disk = SimulatedDisk::empty();
        let mut rig = Rig::boot(&disk, "--lua-time-limit 1", START_MS, seed).unwrap();
        rig.settle();
        rig.stalled = vec![LOG];
        rig.send(0, "EVAL \"redis.call('SET', 'a', 1) for i = 1, 1e6 do end return 7\" 0");
        assert_like(&rig.send(1, "PING; SHUTDOWN NOSAVE"), "-BUSY *");
        assert!((0..1000).all(|_| rig.send(0, "").is_empty()) && !rig.h.engine.is_busy());
        rig.stalled.clear();
        let reply = rig.replies(0);
        assert!(rig.has_stopped && rig.after_power_cut().data().is_empty());
        reply
    });
    // The server may stop before it has any answer.
    let replies: Vec<_> = replies.filter(|reply| !reply.is_empty()).collect();
    assert!(!replies.is_empty());
    replies.iter().for_each(|reply| assert_like(reply, "-MISCONF *the server is shutting down"));
}
