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

#[test]
fn a_hash_with_deadlines_is_logged_in_proportion_to_its_request() {
    let restore = |h: &mut Harness, key: &str| {
        let payload = h.call("DUMP h").bytes().unwrap().to_vec();
        h.propagated();
        assert_eq!(render(&h.request(&[b"RESTORE", key.as_bytes(), b"0", &payload])), "+OK");
        h.propagated()
    };
    let mut h = Harness::new();
    h.start_logging();
    h.say(h.client, "HSET h a 1 b 2 c 3 d 4; HPEXPIRE h 7 FIELDS 2 a c; HPEXPIRE h 5 FIELDS 1 d");
    assert_eq!(
        restore(&mut h, "k").concat(),
        "[MULTI][DEL k][HSET k a 1 b 2 c 3 d 4][HPEXPIREAT k 1800000000005 FIELDS 1 d]\
         [HPEXPIREAT k 1800000000007 FIELDS 2 a c][EXEC]"
    );

    (0..1000).for_each(|n| _ = h.call(&format!("HSETEX h PX 9 FIELDS 1 {n} v")));
    assert!(restore(&mut h, &"x".repeat(20_000)).concat().len() < 150_000);
    assert_eq!(h.engine.replayer.take_redis_only(), None);

    (0..1000).for_each(|n| _ = h.call(&format!("HPEXPIRE h {} FIELDS 1 {n}", n + 10)));
    let [logged] = restore(&mut h, &"y".repeat(20_000)).try_into().unwrap();
    assert!(logged.starts_with("[RESTORE y") && logged.len() < 100_000);
    assert!(h.engine.replayer.take_redis_only().is_some());
}
