//! Set commands.

use crate::harness::{Harness, render};

const WRONG_TYPE: &str = "-WRONGTYPE Operation against a key holding the wrong kind of value";

fn add_numbered(server: &mut Harness, key: &str, prefix: &str, numbers: std::ops::Range<u32>) {
    let members: String = numbers.map(|number| format!(" {prefix}{number}")).collect();
    server.call(&format!("SADD {key}{members}"));
}

#[test]
fn integers_are_sorted_and_other_spellings_are_text() {
    Harness::new().check(&[
        ("SADD s 300 -1 7 7", ":3"),
        ("SMISMEMBER s 7 07 +7", "[:1 :0 :0]"),
        ("SSCAN s 5 COUNT 1", "[0 [-1 7 300]]"),
        ("SADD s 07 0", ":2"),
        ("SMEMBERS s", "[-1 7 300 07 0]"),
        ("SREM s -1 7 300 07 0 x", ":5"),
        ("GET s", "nil"),
    ]);
}

#[test]
fn a_move_checks_both_keys_first() {
    Harness::new().check(&[
        ("SET text x", "+OK"),
        ("SADD s a", ":1"),
        ("SMOVE s text a", WRONG_TYPE),
        ("SMOVE missing text a", ":0"),
        ("SMOVE s s a", ":1"),
        ("SMOVE s t a", ":1"),
        ("GET s", "nil"),
        ("SMEMBERS t", "[a]"),
    ]);
}

#[test]
fn a_stored_result_replaces_any_value_and_is_independent() {
    let mut server = Harness::new();
    add_numbered(&mut server, "a", "", 0..9000);
    add_numbered(&mut server, "b", "", 8998..9002);
    server.check(&[
        ("SET d x", "+OK"),
        ("SINTERSTORE d missing d", WRONG_TYPE),
        ("SUNIONSTORE d b a", ":9002"),
        ("SREM d 0", ":1"),
        ("SCARD a", ":9000"),
        ("SINTERCARD 2 a d", ":8999"),
        ("SINTERCARD 2 a d LIMIT 20", ":20"),
        ("SINTERSTORE d d a b", ":2"),
        ("SMEMBERS d", "[8998 8999]"),
        ("SDIFF b a", "[9000 9001]"),
        ("SINTERCARD 11 b b b b b b b b b b d", ":2"),
        ("SDIFF b d d d d d d d d d b", "[]"),
        ("SDIFFSTORE d d d", ":0"),
        ("GET d", "nil"),
    ]);
}

#[test]
fn pops_are_replayed_as_removals() {
    let mut server = Harness::new();
    add_numbered(&mut server, "s", "m", 0..1000);
    server.start_logging();
    let mut expected = vec!["[SELECT 0]".to_owned()];
    for pop in ["SPOP s", "SPOP s 40", "SPOP s 900"] {
        server.check(&[("SPOP s 0", "[]"), ("SPOP missing", "nil")]);
        expected.push(format!("[SREM s {}]", render(&server.call(pop)).trim_matches(['[', ']'])));
    }
    assert_eq!(server.call("SPOP s 9223372036854775807").items().unwrap().len(), 59);
    expected.push("[DEL s]".into());
    assert_eq!(server.propagated(), expected);
}

#[test]
fn a_count_cannot_demand_an_endless_reply() {
    Harness::new().check(&[
        ("SRANDMEMBER s -9223372036854775807", "[]"),
        ("SADD s a", ":1"),
        ("SRANDMEMBER s 9223372036854775807", "[a]"),
        ("SRANDMEMBER s -9223372036854775807", "-ERR reply is too large"),
    ]);
}

#[test]
fn stored_results_take_the_encodings_of_redis() {
    let mut server = Harness::configured("--set-max-intset-entries 2 --set-max-listpack-entries 4");
    server.check(&[("SADD a x 1 2 3", ":4"), ("SADD b 1 2 3", ":3"), ("SADD c x", ":1")]);
    for (store, encoding) in [
        ("SINTERSTORE d a b", "listpack"),
        ("SUNIONSTORE d b", "hashtable"),
        ("SUNIONSTORE d a", "listpack"),
        ("SDIFFSTORE d a c", "hashtable"),
    ] {
        server.call(store);
        assert_eq!(render(&server.call("OBJECT ENCODING d")), encoding, "{store}");
    }
}
