use crate::harness::Harness;

const WRONG_TYPE: &str = "-WRONGTYPE Operation against a key holding the wrong kind of value";

#[test]
fn both_ends_push_and_pop() {
    Harness::new().check(&[
        ("LPUSHX l a", ":0"),
        ("LPUSH l b a", ":2"),
        ("RPUSHX l c d e", ":5"),
        ("LPOP l", "a"),
        ("RPOP l 2", "[e d]"),
        ("LPOP l 0", "[]"),
        ("LPOP l -1", "-ERR value is out of range, must be positive"),
        ("RPOP l 1 1", "-ERR wrong number of arguments for 'rpop' command"),
        ("LMPOP 9223372036854775807 l LEFT", "-ERR syntax error"),
        ("LMPOP 2 none l LEFT COUNT 9223372036854775807", "[l [b c]]"),
        ("EXISTS l", ":0"),
        ("LPOP l", "nil"),
    ]);
}

#[test]
fn edits_agree_in_every_form() {
    for settings in ["", "--list-max-listpack-size 1"] {
        Harness::configured(settings).check(&[
            ("RPUSH l a b a c a", ":5"),
            ("LPOS l a RANK -2 COUNT 0", "[:2 :0]"),
            ("LPOS l c MAXLEN 3", "nil"),
            ("LINSERT l AFTER a x", ":6"),
            ("LINSERT l BEFORE none x", ":-1"),
            ("LSET l -2 y", "+OK"),
            ("LSET l 6 y", "-ERR index out of range"),
            ("LREM l -2 a", ":2"),
            ("LRANGE l -9223372036854775808 9223372036854775807", "[a x b y]"),
            ("LINDEX l -9223372036854775808", "nil"),
            ("LTRIM l 1 -2", "+OK"),
            ("LINDEX l -1", "b"),
            ("LTRIM l 2 5", "+OK"),
            ("EXISTS l", ":0"),
        ]);
    }
}

#[test]
fn a_move_loses_neither_element_nor_deadline() {
    let mut harness = Harness::new();
    harness.check(&[
        ("RPUSH l a", ":1"),
        ("PEXPIRE l 100", ":1"),
        ("SET s x", "+OK"),
        ("RPOPLPUSH l s", WRONG_TYPE),
        ("RPOPLPUSH none s", "nil"),
        ("RPOPLPUSH l l", "a"),
        ("PTTL l", ":100"),
        ("RPUSH l b c", ":3"),
        ("LMOVE l l LEFT RIGHT", "a"),
        ("LMOVE l l LEFT LEFT", "b"),
        ("LMOVE l m RIGHT LEFT", "a"),
        ("LRANGE l 0 -1", "[b c]"),
    ]);
    harness.advance_ms(101);
    harness.check(&[("RPOPLPUSH l m", "nil"), ("LRANGE m 0 -1", "[a]")]);
}

/// The lengths are those at which Redis changes the encoding.
#[test]
fn the_encoding_changes_back_at_half_the_limit() {
    for (limit, size, grown, shrunk) in
        [(-2, 10, 683, 340), (-1, 1, 1364, 680), (-9, 1000, 66, 32), (128, 10, 129, 64)]
    {
        let mut harness = Harness::configured(&format!("--list-max-listpack-size {limit}"));
        let push = format!("LPUSH l {}", "x".repeat(size));
        for len in 1..=grown {
            harness.call(&push);
            let encoding = if len < grown { "listpack" } else { "quicklist" };
            harness.check(&[("OBJECT ENCODING l", encoding)]);
        }
        harness.call(&format!("LTRIM l 0 {shrunk}"));
        harness.check(&[("OBJECT ENCODING l", "quicklist")]);
        harness.call("RPOP l");
        harness.check(&[("OBJECT ENCODING l", "listpack")]);
    }
}
