//! DUMP and RESTORE.

use crate::harness::{Harness, render};

/// The string `x`, with no checksum.
const X: &str = r#""\x00\x01x\x0b\x00\x00\x00\x00\x00\x00\x00\x00\x00""#;

#[test]
fn a_restored_key_has_its_deadline_and_idle_time() {
    let mut h = Harness::new();
    h.check(&[("DUMP k", "nil"), (&format!("RESTORE k 5000 {X} IDLETIME 70"), "+OK")]);
    h.check(&[("SET other v", "+OK"), ("OBJECT IDLETIME other", ":0")]);
    h.check(&[("OBJECT IDLETIME k", ":70"), ("PTTL k", ":5000"), ("GET k", "x")]);
    h.check(&[(&format!("RESTORE k 0 {X} REPLACE IDLETIME {}", i64::MAX), "+OK")]);
    h.check(&[("OBJECT IDLETIME k", ":15552000"), ("PTTL k", ":-1")]);
}

#[test]
fn a_refused_restore_changes_nothing() {
    let mut h = Harness::new();
    let array = X.replacen("00", "1c", 1);
    h.check(&[
        ("SET k old", "+OK"),
        (&format!("RESTORE k 0 {X}"), "-BUSYKEY Target key name already exists."),
        ("RESTORE k 1 junk REPLACE ABSTTL", "-ERR DUMP payload version or checksum are wrong"),
        (&format!("RESTORE k 0 {} REPLACE", X.replace("01", "02")), "-ERR Bad data format"),
        (
            &format!("RESTORE k 0 {array} REPLACE"),
            "-ERR Bad data format: Ruddle cannot hold an array",
        ),
        // In Redis the deadline overflows, and the key is deleted.
        (
            &format!("RESTORE k {} {X} REPLACE", i64::MAX),
            "-ERR invalid expire time in 'restore' command",
        ),
        ("GET k", "old"),
    ]);
}

#[test]
fn restore_is_replayed_with_an_absolute_deadline() {
    let mut h = Harness::new();
    h.start_logging();
    for line in ["k 5000 X IDLETIME 3", "absent 1 X ABSTTL", "k 1 X ABSTTL REPLACE"] {
        assert_eq!(render(&h.call(&format!("RESTORE {}", line.replace('X', X)))), "+OK");
    }
    // The payload has gained the checksum that Valkey insists on.
    let restore = "[RESTORE k 1800000005000 \0\x01x\x0b\0K_;,@w\u{fffd}Y IDLETIME 3 ABSTTL]";
    assert_eq!(h.propagated(), ["[SELECT 0]", restore, "[DEL k]"]);
}

#[test]
fn a_paged_string_comes_back_and_its_holes_compress() {
    let mut h = Harness::new();
    h.check(&[("SETRANGE k 1000000 end", ":1000003"), ("SETRANGE k 5 start", ":1000003")]);
    let payload = h.call("DUMP k").bytes().unwrap().to_vec();
    assert!(payload.len() < 20_000, "{}", payload.len());
    assert_eq!(render(&h.request(&[&b"RESTORE"[..], b"copy", b"0", &payload])), "+OK");
    assert!(h.call("GET copy") == h.call("GET k"));
}
