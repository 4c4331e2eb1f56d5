//! Keys of any type, deadlines and databases.

use std::collections::BTreeSet;

use crate::harness::{Harness, render};

#[test]
fn time_left_is_rounded_and_a_key_lives_through_its_deadline() {
    let mut h = Harness::new();
    h.check(&[("TTL k", ":-2"), ("SET k v", "+OK"), ("TTL k", ":-1"), ("EXPIRE k 2", ":1")]);
    h.check(&[("EXPIRETIME k", ":1800000002"), ("PEXPIRETIME k", ":1800000002000")]);
    for (millis, seconds, left) in [(500, ":2", ":1500"), (1, ":1", ":1499"), (1499, ":0", ":0")] {
        h.advance_ms(millis);
        h.check(&[("TTL k", seconds), ("PTTL k", left)]);
    }
    h.advance_ms(1);
    h.check(&[("PTTL k", ":-2"), ("DBSIZE", ":0")]);
}

#[test]
fn no_command_sees_an_expired_key() {
    for step in [
        ("EXISTS k", ":0"),
        ("TOUCH k", ":0"),
        ("DEL k", ":0"),
        ("TYPE k", "+none"),
        ("KEYS *", "[]"),
        ("KEYS k", "[]"),
        ("SCAN 0", "[0 []]"),
        ("RANDOMKEY", "nil"),
        ("PERSIST k", ":0"),
        ("EXPIRE k 10", ":0"),
        ("RENAME k j", "-ERR no such key"),
        ("COPY k j", ":0"),
        ("MOVE k 1", ":0"),
        ("OBJECT ENCODING k", "nil"),
        ("MEMORY USAGE k", "nil"),
    ] {
        let mut h = Harness::new();
        h.call("SET k v PX 5");
        h.advance_ms(6);
        h.check(&[step]);
    }
}

#[test]
fn deadlines_travel_with_keys_and_databases() {
    let mut h = Harness::new();
    h.check(&[
        ("SET a v PX 100", "+OK"),
        ("RENAME a b", "+OK"),
        ("COPY b c DB 1", ":1"),
        ("MOVE b 1", ":1"),
        ("SWAPDB 1 2", "+OK"),
        ("SELECT 2", "+OK"),
        ("PTTL b", ":100"),
        ("PTTL c", ":100"),
    ]);
    h.advance_ms(200);
    h.tick();
    h.check(&[("DBSIZE", ":0")]);
}

#[test]
fn deadlines_are_propagated_as_absolute_times_or_as_deletions() {
    let mut h = Harness::new();
    h.call("SET k v");
    h.start_logging();
    for line in ["EXPIRE k 10 NX", "EXPIRE k 5 GT", "EXPIRE no 5", "PERSIST k", "PEXPIRE k 0"] {
        h.call(line);
    }
    assert_eq!(
        h.propagated(),
        ["[SELECT 0]", "[PEXPIREAT k 1800000010000 NX]", "[PERSIST k]", "[DEL k]"]
    );
}

#[test]
fn only_using_a_key_resets_its_idle_time() {
    let mut h = Harness::new();
    h.call("SET k v");
    h.advance_ms(7000);
    for line in ["EXISTS k", "TYPE k", "TTL k", "KEYS k", "OBJECT ENCODING k", "MEMORY USAGE k"] {
        h.call(line);
    }
    h.check(&[("OBJECT IDLETIME k", ":7"), ("TOUCH k", ":1"), ("OBJECT IDLETIME k", ":0")]);
}

#[test]
fn a_scan_gives_every_lasting_key_while_others_come_and_go() {
    let mut h = Harness::new();
    let lasting: BTreeSet<_> = (0..2000).map(|number| format!("lasting:{number}")).collect();
    let passing: Vec<_> = (0..6000).map(|number| format!("passing:{number}")).collect();
    let fill = |keys: Vec<&String>| keys.iter().map(|key| format!(" {key} v")).collect::<String>();
    h.call(&format!("MSET{}", fill(lasting.iter().collect())));
    let (mut seen, mut cursor) = (BTreeSet::new(), "0".to_owned());
    for round in 0.. {
        let reply = h.call(&format!("SCAN {cursor} COUNT 300 MATCH lasting:* TYPE string"));
        let [next, keys] = reply.items().unwrap() else { panic!("{reply:?}") };
        seen.extend(keys.items().unwrap().iter().map(render));
        cursor = render(next);
        match round % 2 {
            _ if cursor == "0" => break,
            0 => h.check(&[(&format!("MSET{}", fill(passing.iter().collect())), "+OK")]),
            _ => h.check(&[(&format!("DEL {}", passing.join(" ")), ":6000")]),
        }
    }
    assert_eq!(seen, lasting);
}

#[test]
fn a_random_key_is_expired_only_among_very_many_that_are() {
    for (expired, finds_none) in [(500, true), (5000, false)] {
        let mut h = Harness::new();
        h.engine.keyspace.set_expiry_mode(ruddle::keyspace::ExpiryMode::Hide);
        (0..expired).for_each(|key| _ = h.call(&format!("SET {key} v PX 1")));
        h.advance_ms(10);
        assert_eq!(h.call("RANDOMKEY").is_null(), finds_none);
        if finds_none {
            h.check(&[("SET live v", "+OK"), ("RANDOMKEY", "live")]);
        }
    }
}

#[test]
fn a_snapshot_follows_a_database_that_is_swapped_behind_its_walk() {
    let mut h = Harness::new();
    h.say(h.client, "SELECT 5; SET a 1; SELECT 9; SET b 1");
    h.engine.keyspace.start_snapshot();
    let step = |h: &mut Harness, size| {
        let (frozen, _) = h.engine.keyspace.walk_snapshot(size);
        frozen.entries().map(|entry| (entry.db, entry.key.to_vec())).collect::<Vec<_>>()
    };
    assert_eq!(step(&mut h, 1), [(5, b"a".to_vec())]);
    h.check(&[("SWAPDB 9 2", "+OK")]);
    assert_eq!(step(&mut h, 1 << 20), [(9, b"b".to_vec())]);
}
