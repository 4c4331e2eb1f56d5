//! What is slow to free is handed to another thread.

use crate::harness::{Harness, render};

/// Makes `k` hold 300 elements of 10 KB, and leaves no garbage.
fn filled(template: &str) -> Harness {
    let (mut h, padding) = (Harness::new(), "x".repeat(10_000));
    for number in 1..=300 {
        let line = template.replace('#', &number.to_string()).replace('@', &padding);
        assert!(!h.call(&line).is_error());
    }
    h.engine.keyspace.journal.garbage.take();
    h
}

#[track_caller]
fn assert_hands_over(h: &mut Harness, lines: &str, expected: &str) {
    let before = h.engine.keyspace.journal.garbage.items.len();
    assert_eq!(h.say(h.client, lines), expected);
    assert!(h.engine.keyspace.journal.garbage.items.len() > before, "{lines}");
}

#[test]
fn every_way_to_lose_a_key_hands_its_value_over() {
    for template in
        ["APPEND k @", "RPUSH k @", "SADD k #@", "HSET k # @", "ZADD k 1 #@", "XADD k # f @"]
    {
        let h = &mut filled(template);
        h.say(h.client, "RENAME k large; SET small 1; SADD set 1; ZADD zset 1 a");
        for (lines, expected) in [
            ("DEL k", ":1"),
            ("SET k 1", "+OK"),
            ("PEXPIREAT k 1", ":1"),
            ("COPY small k REPLACE", ":1"),
            ("SET other 1; RENAME other k", "+OK; +OK"),
            ("SUNIONSTORE k set", ":1"),
            ("ZRANGESTORE k zset 0 -1", ":1"),
            ("SORT set STORE k", ":1"),
            ("BITOP NOT k small", ":1"),
            ("MOVE k 1; SELECT 1; FLUSHDB", ":1; +OK; +OK"),
        ] {
            h.check(&[("COPY large k REPLACE", ":1")]);
            assert_hands_over(h, lines, expected);
        }
    }
}

#[test]
fn a_value_of_one_huge_element_is_handed_over() {
    for words in
        [&["RPUSH", "k"][..], &["HSET", "k", "f"], &["SADD", "k"], &["XADD", "k", "1", "f"]]
    {
        let h = &mut Harness::new();
        assert!(!render(&h.request(&[words, &[&"x".repeat(5 << 20)]].concat())).starts_with('-'));
        assert_hands_over(h, "DEL k", ":1");
    }
}

#[test]
fn long_trims_hand_over_what_they_remove() {
    for (template, lines, expected) in [
        ("RPUSH k @", "LTRIM k 5 9; LLEN k", "+OK; :5"),
        ("RPUSH k @", "LTRIM k 1 0; EXISTS k", "+OK; :0"),
        ("ZADD k # #@", "ZREMRANGEBYRANK k 0 -1; EXISTS k", ":300; :0"),
        ("ZADD k # #@", "ZREMRANGEBYSCORE k 3 299; ZCOUNT k 0 2; ZCOUNT k 300 300", ":297; :2; :1"),
        ("XADD k # f @", "XTRIM k MAXLEN 2; XLEN k", ":298; :2"),
        ("XADD k # f @", "XADD k MINID 300 301 f v; XLEN k", "301-0; :2"),
    ] {
        assert_hands_over(&mut filled(template), lines, expected);
    }
}

#[test]
fn a_group_with_many_pending_entries_is_handed_over() {
    let h = &mut Harness::new();
    h.call("XGROUP CREATE k g 0 MKSTREAM");
    h.send(&b"XADD k * f v\r\n".repeat(15_000));
    h.call("XREADGROUP GROUP g c STREAMS k >");
    assert_hands_over(h, "XGROUP DESTROY k g", ":1");
}

#[test]
fn databases_and_large_collections_are_dropped_in_steps() {
    for template in
        ["APPEND k @", "RPUSH k @", "SADD k #@", "HSET k # @", "ZADD k 1 #@", "XADD k # f @"]
    {
        for line in ["DEL k", "FLUSHDB"] {
            let h = &mut filled(template);
            h.call(line);
            let garbage = h.engine.keyspace.journal.garbage.take();
            let steps = std::cell::Cell::new(0);
            garbage.into_iter().for_each(|it| (it.dismantle)(&|| steps.update(|count| count + 1)));
            // A database takes two of its own, for the key's value and for its page.
            assert!(steps.get() > if line == "FLUSHDB" { 2 } else { 0 }, "{template}, {line}");
        }
    }
}

#[test]
fn a_pop_of_nearly_everything_hands_the_old_value_over() {
    for (template, line) in [
        ("ZADD k # #@", "ZPOPMIN k 300"),
        ("ZADD k # #@", "ZPOPMAX k 299"),
        ("ZADD k # #@", "ZMPOP 1 k MIN COUNT 299"),
        ("ZADD k # #@", "BZMPOP 0 1 k MAX COUNT 999"),
        ("SADD k #@", "SPOP k 299"),
    ] {
        let h = &mut filled(template);
        assert!(!h.call(line).is_error());
        assert_eq!(h.engine.keyspace.journal.garbage.items.len(), 1, "{line}");
    }
}
