//! Transactions and blocked clients against the log and snapshots.

use crate::fixtures::data_after;
use crate::rig::{LOG, Rig, SNAPSHOT, assert_like};

const NOT_LOGGED: &str = "-MISCONF The write may have been applied*";

#[test]
fn a_served_client_waits_for_its_pop_to_be_logged() {
    let mut rig = Rig::new("--appendfsync always");
    assert_eq!(rig.send(1, "BLMOVE jobs taken LEFT LEFT 0; PING"), "");
    rig.stalled = vec![LOG];
    assert_eq!([rig.send(0, "RPUSH jobs a b"), rig.replies(1)], ["", ""]);
    rig.stalled.clear();
    while rig.take_replies(1).is_empty() {
        rig.step().unwrap();
    }
    assert_eq!(rig.after_power_cut().data(), data_after("RPUSH jobs b; RPUSH taken a"));
}

#[test]
fn a_served_client_is_told_if_its_pop_could_not_be_logged() {
    let mut rig = Rig::new("");
    assert_eq!(rig.send(1, "PING; BLPOP jobs 0"), "+PONG");
    rig.disk.fail_when(|_| true);
    rig.check(&[("RPUSH jobs a", NOT_LOGGED)]);
    assert_like(&rig.replies(1), NOT_LOGGED);
}

#[test]
fn a_transaction_that_unblocks_a_client_still_waits_for_the_log() {
    let mut rig = Rig::new("");
    let id = rig.send(1, "CLIENT ID; BLPOP jobs 0");
    rig.check(&[(&format!("MULTI; SET a 1; CLIENT UNBLOCK {}", &id[1..]), "+OK; *")]);
    rig.stalled = vec![LOG];
    assert_eq!([rig.send(0, "EXEC"), rig.replies(1)], ["", "nil"]);
    rig.stalled.clear();
    assert_eq!(rig.replies(0), "[+OK :1]");
}

#[test]
fn a_snapshot_that_a_transaction_asks_for_holds_all_of_it() {
    for (settings, command) in [
        ("--appendonly no", "BGSAVE"),
        ("--appendonly no", "BGREWRITEAOF"),
        ("", "BGSAVE"),
        ("", "BGREWRITEAOF"),
        ("--appendonly no", "CONFIG SET appendonly yes"),
        ("", "CONFIG SET appendonly no"),
        ("", "CONFIG SET appendonly no; INCR c; CONFIG SET appendonly yes; DEL c"),
    ] {
        let mut rig = Rig::new(settings);
        rig.disk.take_record();
        rig.check(&[(&format!("MULTI; INCR a; {command}; INCR b; EXEC"), "*; [:1 +* :1]")]);
        rig.pass(2000);
        let whole = data_after("SET a 1; SET b 1");
        assert_eq!(rig.after_power_cut().data(), whole, "{command}");
        for (operation, image) in rig.disk.take_record() {
            let data = Rig::on(&crate::disk::SimulatedDisk::from_image(image), settings).data();
            assert!(data.is_empty() || data == whole, "{command}, at {}", operation.text);
        }
    }
}

#[test]
fn a_log_that_a_transaction_turns_on_is_not_durable_before_its_base() {
    let mut rig = Rig::new("--appendonly no");
    rig.stalled = vec![SNAPSHOT];
    let commands = "MULTI; CONFIG SET appendonly yes; SET a 1; EXEC; SET b 1; WAITAOF 1 0 0";
    let early = rig.send(0, commands);
    assert!(!early.contains("[:1 :0]"), "{early}");
    rig.stalled.clear();
    rig.pass(1000);
    assert_like(&rig.replies(0), "*[:1 :0]");
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1; SET b 1"));
}

#[test]
fn a_failing_log_refuses_transactions_that_write_and_no_others() {
    let mut rig = Rig::new("");
    assert_eq!(rig.send(1, "MULTI; SET early 1"), "+OK; +QUEUED");
    rig.disk.fail_when(|_| true);
    rig.check(&[
        ("MULTI; SET a 1; SET b 1; EXEC", &format!("+OK; +QUEUED; +QUEUED; {NOT_LOGGED}")),
        ("MULTI; SET c 1; EXEC", "+OK; -MISCONF *; -EXECABORT * previous errors."),
        ("MULTI; GET a; GET c; EXEC", "*; [1 nil]"),
    ]);
    assert_like(&rig.send(1, "EXEC; GET early"), "-EXECABORT * because of: MISCONF *; nil");
}
