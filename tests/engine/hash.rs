//! Hash commands.

use crate::harness::{Harness, render};

#[test]
fn small_hashes_keep_their_order_and_scan_in_one_step() {
    Harness::new().check(&[
        ("HSET h b 1 a 2 b 3", ":2"),
        ("HSETNX h a 9", ":0"),
        ("HSETNX h c ''", ":1"),
        ("HMSET h c four", "+OK"),
        ("HGETALL h", "[b 3 a 2 c four]"),
        ("HMGET h a 3 c", "[2 nil four]"),
        ("HSTRLEN h c", ":4"),
        ("HSCAN h 77 COUNT 1 NOVALUES", "[0 [b a c]]"),
        ("HSCAN h 0 MATCH [ac]", "[0 [a 2 c four]]"),
        ("HRANDFIELD h 9 WITHVALUES", "[b 3 a 2 c four]"),
        ("HGETDEL h FIELDS 3 a a b", "[2 nil 3]"),
        ("HRANDFIELD h -2", "[c c]"),
        ("HDEL h c c", ":1"),
        ("GET h", "nil"),
    ]);
}

#[test]
fn a_refused_write_changes_nothing() {
    Harness::new().check(&[
        ("HSET h n 9223372036854775807 text x huge inf", ":3"),
        ("HSET h n 1 odd", "-ERR wrong number of arguments for 'hset' command"),
        ("HINCRBY h n 1", "-ERR increment or decrement would overflow"),
        ("HINCRBY h text 1", "-ERR hash value is not an integer"),
        ("HINCRBYFLOAT h text 1", "-ERR hash value is not a float"),
        ("HINCRBYFLOAT h huge 1", "-ERR increment would produce NaN or Infinity"),
        (
            "HGETDEL h FIELDS 2 n",
            "-ERR The `numfields` parameter must match the number of arguments",
        ),
        ("HVALS h", "[9223372036854775807 x inf]"),
        ("HINCRBYFLOAT new f inf", "-ERR value is NaN or Infinity"),
        ("HGETDEL new FIELDS 1 f", "[nil]"),
        ("GET new", "nil"),
    ]);
}

#[test]
fn long_values_come_back_whole() {
    let mut server = Harness::new();
    for len in [64, 65, 511, 512, 100_000, 1] {
        let value = "v".repeat(len);
        server.request(&["HSET", "h", "f", &value]);
        assert_eq!(render(&server.call("HSCAN h 0")), format!("[0 [f {value}]]"));
        assert_eq!(render(&server.call("HGET h f")), value);
    }
}

#[test]
fn float_increments_and_takes_are_replayed_as_plain_writes() {
    let mut server = Harness::new();
    server.start_logging();
    server.check(&[
        ("HINCRBYFLOAT h f 1.5e1", "15"),
        ("HGETDEL h FIELDS 1 g", "[nil]"),
        ("HGETDEL h FIELDS 2 f g", "[15 nil]"),
    ]);
    assert_eq!(server.propagated(), ["[SELECT 0]", "[HSET h f 15]", "[HDEL h f g]"]);
}
