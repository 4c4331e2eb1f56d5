//! `INFO`, `CONFIG` and `TIME`.

use crate::harness::{Harness, render};

#[track_caller]
fn assert_reports(h: &mut Harness, lines: &[&str]) {
    let report = render(&h.call("INFO"));
    for line in lines {
        assert!(report.lines().any(|shown| shown == *line), "no {line} in {report}");
    }
}

#[test]
fn info_counts_what_happened_until_it_is_reset() {
    let mut h = Harness::new();
    for line in ["SET a v PX 1", "SET b v EX 10", "SET c v", "GET b", "GET d", "GET e", "NOPE"] {
        h.call(line);
    }
    h.advance_ms(2000);
    h.tick();
    h.connect();
    assert_reports(
        &mut h,
        &[
            "uptime_in_seconds:2",
            "connected_clients:2",
            "rdb_changes_since_last_save:3",
            "total_commands_processed:6",
            "total_error_replies:1",
            "expired_keys:1",
            "keyspace_hits:1",
            "keyspace_misses:2",
            "db0:keys=2,expires=1,avg_ttl=8000,subexpiry=0",
        ],
    );
    h.call("CONFIG RESETSTAT");
    assert_reports(&mut h, &["total_commands_processed:1", "expired_keys:0", "keyspace_hits:0"]);
}

#[test]
fn info_gives_the_named_sections_once_and_in_its_own_order() {
    let mut h = Harness::new();
    let both = "# Cluster\r\ncluster_enabled:0\r\n\r\n# Keyspace\r\n";
    h.check(&[("INFO KEYSPACE nope cluster keyspace", both), ("INFO nope", "")]);
    for (line, count) in [
        ("INFO", 11),
        ("INFO default", 11),
        ("INFO default commandstats", 12),
        ("INFO all", 13),
        ("INFO cpu everything", 13),
    ] {
        assert_eq!(render(&h.call(line)).matches("# ").count(), count, "{line}");
    }
}

#[test]
fn config_set_takes_effect_and_tells_the_shell() {
    let mut h = Harness::new();
    h.check(&[
        ("CONFIG SET hash-max-ziplist-entries 1 loglevel notice", "+OK"),
        ("HSET h a 1 b 2", ":2"),
        ("OBJECT ENCODING h", "hashtable"),
    ]);
    assert_eq!(h.engine.take_news().unwrap().changed_parameters, ["hash-max-listpack-entries"]);
}

#[test]
fn time_is_the_clocks() {
    let mut h = Harness::new();
    h.advance_ms(1005);
    h.check(&[("TIME", "[1800000001 5000]")]);
}
