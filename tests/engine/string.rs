use crate::harness::{Harness, START_MS, render};
use crate::support::wire::Reply;

const WRONG_TYPE: &str = "-WRONGTYPE Operation against a key holding the wrong kind of value";

#[test]
fn set_follows_its_conditions() {
    Harness::new().check(&[
        ("SET k a XX", "nil"),
        ("SET k a IFEQ a", "nil"),
        ("SET k a IFNE a", "+OK"),
        ("SET k b NX GET", "a"),
        ("SET k v IFEQ a GET", "a"),
        ("DIGEST k", "f7042be43fb80714"),
        ("SET k c IFDNE F7042BE43FB80714", "nil"),
        ("SET k c GET IFDEQ short", "-ERR must be exactly 16 hexadecimal characters"),
        ("SET k c NX IFEQ v", "-ERR syntax error"),
        ("SET k c EX 0", "-ERR invalid expire time in 'set' command"),
        ("DELEX k IFNE v", ":0"),
        ("DELEX k IFDEQ f7042be43fb80714", ":1"),
        ("SADD z a", ":1"),
        ("SET z v GET", WRONG_TYPE),
        ("MGET z k", "[nil nil]"),
        ("SET z v", "+OK"),
    ]);
}

#[test]
fn each_write_keeps_or_clears_the_deadline() {
    let mut h = Harness::new();
    h.check(&[
        ("MSETEX 7 a 1 b 1 c 1 d 1 e 1 f 1 g 1 PX 100", ":1"),
        ("SET a 2 KEEPTTL", "+OK"),
        ("INCR b", ":2"),
        ("APPEND c 0", ":2"),
        ("INCREX d EX 50 ENX", "[:2 :1]"),
        ("GETSET e 2", "1"),
        ("GETEX f PERSIST", "1"),
        ("INCREX g PERSIST", "[:2 :1]"),
    ]);
    h.advance_ms(100);
    h.check(&[("MGET a b c d e f g", "[2 2 10 2 2 1 2]")]);
    h.advance_ms(1);
    h.check(&[("MGET a b c d e f g", "[nil nil nil nil 2 1 2]")]);
}

#[test]
fn counters_stay_within_bounds() {
    Harness::new().check(&[
        ("INCREX n BYINT 5 UBOUND 3", "[:0 :0]"),
        ("GET n", "nil"),
        ("INCREX n BYINT 5 UBOUND 3 SATURATE", "[:3 :3]"),
        ("INCRBY n 9223372036854775807", "-ERR increment or decrement would overflow"),
        ("DECRBY n -9223372036854775808", "-ERR decrement would overflow"),
        ("INCREX n UBOUND -9223372036854775807 SATURATE", "-ERR applied increment would overflow"),
        ("INCREX n BYFLOAT -9 LBOUND 0.5 SATURATE", "[0.5 -2.5]"),
        ("INCRBYFLOAT n 0.1", "0.6"),
        ("INCRBYFLOAT n inf", "-ERR increment would produce NaN or Infinity"),
        ("INCR n", "-ERR value is not an integer or out of range"),
    ]);
}

#[test]
fn writes_that_depend_on_time_or_floats_replay_as_their_outcome() {
    let mut h = Harness::new();
    h.start_logging();
    let later = START_MS + 5000;
    for (line, expected) in [
        ("SET k 1 NX", "[SELECT 0] [SET k 1 NX]".into()),
        ("SET k 1 NX EX 5", String::new()),
        ("SET k 1 EX 5 GET", format!("[SET k 1 PXAT {later}]")),
        ("PSETEX k 5000 1", format!("[SET k 1 PXAT {later}]")),
        ("GETEX k EX 5", format!("[PEXPIREAT k {later}]")),
        ("INCREX k EX 9 ENX", "[SET k 2 KEEPTTL]".into()),
        ("INCRBYFLOAT k 0.5", "[SET k 2.5 KEEPTTL]".into()),
        ("GETEX k PERSIST", "[PERSIST k]".into()),
        ("GETEX k PERSIST", String::new()),
        ("SET k 1 EXAT 1", "[DEL k]".into()),
        ("MSETEX 2 a 1 b 2 NX EX 5", format!("[MSETEX 2 a 1 b 2 PXAT {later}]")),
        ("MSETEX 2 a 1 b 2 PXAT 1", "[DEL a b]".into()),
        ("SETBIT k 3 0", "[SETBIT k 3 0]".into()),
        ("SETBIT k 3 0", String::new()),
        ("GETDEL k", "[DEL k]".into()),
        ("SET k 1 IFNE 2 KEEPTTL", "[SET k 1 KEEPTTL]".into()),
        ("DELEX k", "[DEL k]".into()),
    ] {
        h.call(line);
        let stream = h.engine.propagation.log.stream.take_bytes();
        let (mut rest, mut commands) = (&stream[..], Vec::new());
        while !rest.is_empty() {
            commands.push(render(&Reply::read(&mut rest).unwrap()));
        }
        assert_eq!(commands.join(" "), expected, "{line}");
    }
}

#[test]
fn long_strings_are_read_and_edited_in_every_form() {
    let mut h = Harness::new();
    let mut model: Vec<u8> = (0..100_000).map(|index| b'a' + (index % 23) as u8).collect();
    h.request(&[&b"SET"[..], b"k", &model]);
    for tail in ["", "end"] {
        if !tail.is_empty() {
            h.check(&[("SETRANGE k 200000 en", ":200002"), ("APPEND k d", ":200003")]);
            model.resize(200_000, 0);
            model.extend(tail.bytes());
        }
        assert_eq!(h.call("GET k"), Reply::Bulk(model.clone()));
        assert_eq!(h.call("GETRANGE k 7 -2"), Reply::Bulk(model[7..model.len() - 1].into()));
        assert_eq!(h.call("GETRANGE k 14000 15000"), Reply::Bulk(model[14000..=15000].into()));
    }
    // A reply that waits to be sent does not see a later write.
    assert_eq!(h.send(b"GET k\r\nSETRANGE k 0 z\r\n")[0], Reply::Bulk(model));
    h.check(&[
        ("SETRANGE k 536870912 x", "-ERR string exceeds maximum allowed size (proto-max-bulk-len)"),
        (
            "LCS k k",
            "-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ),
    ]);
}

#[test]
fn many_keys_are_stored_all_or_none() {
    let mut h = Harness::new();
    let numbers = Vec::from_iter((0..500).map(|number| number.to_string()));
    let pairs = Vec::from_iter(numbers.iter().map(|n| format!("{n} {n}"))).join(" ");
    h.check(&[
        ("SET 499 old", "+OK"),
        (&format!("MSETNX {pairs}"), ":0"),
        ("GET 0", "nil"),
        (&format!("MSET {pairs}"), "+OK"),
        (&format!("MGET {}", numbers.join(" ")), &format!("[{}]", numbers.join(" "))),
        ("MSETEX 2 a 1", "-ERR wrong number of key-value pairs"),
    ]);
}

#[test]
fn lcs_gives_text_length_or_places() {
    Harness::new().check(&[
        ("MSET a northwest b southeast", "+OK"),
        ("LCS a b", "othest"),
        ("LCS a b LEN", ":6"),
        (
            "LCS a b IDX MINMATCHLEN 2 WITHMATCHLEN",
            "[matches [[[:7 :8] [:7 :8] :2] [[:3 :4] [:3 :4] :2]] len :6]",
        ),
        ("LCS a missing", ""),
    ]);
}

#[test]
fn encodings_follow_length_and_edits() {
    Harness::new().check(&[
        (&format!("MSET n 12 short {} long {}", "x".repeat(44), "x".repeat(45)), "+OK"),
        ("OBJECT ENCODING n", "int"),
        ("OBJECT ENCODING short", "embstr"),
        ("OBJECT ENCODING long", "raw"),
        ("APPEND n 3", ":3"),
        ("OBJECT ENCODING n", "raw"),
        ("INCR n", ":124"),
        ("OBJECT ENCODING n", "int"),
        ("SETRANGE short 0 y", ":44"),
        ("OBJECT ENCODING short", "raw"),
    ]);
}
