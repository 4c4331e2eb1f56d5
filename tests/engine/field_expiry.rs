//! The deadlines of hash fields.

use ruddle::keyspace::ExpiryMode;

use crate::harness::{Harness, render};
use crate::support::contents::Contents;

/// A server for each form of hash, where `a` and `b` of `h` have 100 ms left and `c` lasts.
fn servers() -> [Harness; 2] {
    ["", "--hash-max-listpack-entries 0"].map(|settings| {
        let mut h = Harness::configured(settings);
        h.check(&[("HSET h a 1 b 2 c 3", ":3"), ("HPEXPIRE h 100 FIELDS 3 a b z", "[:1 :1 :-2]")]);
        h
    })
}

fn timed_hashes(h: &Harness) -> [usize; 2] {
    [0, 1].map(|db| h.engine.keyspace.size(db).with_field_deadlines)
}

#[test]
fn no_read_of_a_short_hash_sees_an_expired_field() {
    for mut h in servers() {
        h.advance_ms(100);
        h.check(&[("HLEN h", ":3"), ("HPTTL h FIELDS 2 a c", "[:0 :-1]")]);
        h.advance_ms(1);
        h.check(&[
            ("HMGET h a c", "[nil 3]"),
            ("HEXISTS h a", ":0"),
            ("HSTRLEN h a", ":0"),
            ("HLEN h", ":1"),
            ("HGETALL h", "[c 3]"),
            ("HSCAN h 0", "[0 [c 3]]"),
            ("HRANDFIELD h 5", "[c]"),
            ("HRANDFIELD h -3", "[c c c]"),
            ("HTTL h FIELDS 1 a", "[:-2]"),
            ("HDEL h c", ":1"),
            ("HRANDFIELD h", "nil"),
            ("HKEYS h", "[]"),
        ]);
    }
}

#[test]
fn increments_keep_a_deadline_and_sets_clear_it() {
    for mut h in servers() {
        h.start_logging();
        h.check(&[("HINCRBYFLOAT h a 0.5", "1.5"), ("HEXPIRE h 2 GT FIELDS 2 b c", "[:1 :0]")]);
        let logged =
            ["[HSETEX h KEEPTTL FIELDS 1 a 1.5]", "[HPEXPIREAT h 1800000002000 FIELDS 1 b]"];
        assert_eq!(h.propagated()[1..], logged);
        h.check(&[
            ("HINCRBY h b 1", ":3"),
            ("HPTTL h FIELDS 2 a b", "[:100 :2000]"),
            ("HTTL h FIELDS 1 a", "[:1]"),
            ("HSET h a 1", ":0"),
            ("HPERSIST h FIELDS 2 a b", "[:-1 :1]"),
        ]);
        assert_eq!(timed_hashes(&h), [0, 0]);
    }
}

#[test]
fn a_removal_is_logged_before_the_write_that_met_it() {
    for mut h in servers() {
        h.check(&[("RPUSH l h", ":1")]);
        h.start_logging();
        h.advance_ms(101);
        h.check(&[("HINCRBY h a 5", ":5"), ("SORT l BY nosort GET *->b STORE out", ":1")]);
        let logged = h.propagated();
        assert_eq!(logged[1..4], ["[HDEL h a]", "[HINCRBY h a 5]", "[HDEL h b]"]);
        assert_eq!((logged.len(), h.engine.keyspace.stats.expired_fields), (5, 2));
    }
}

#[test]
fn the_cron_follows_a_hash_wherever_it_goes() {
    for mut h in servers() {
        let payload = h.call("DUMP h");
        h.request(&[b"RESTORE", &b"restored"[..], b"0", payload.bytes().unwrap()]);
        h.say(h.client, "COPY h deleted; COPY h replaced; COPY h moved; RENAME h renamed");
        h.say(h.client, "DEL deleted; SET replaced 1; MOVE moved 1; SWAPDB 0 1");
        assert_eq!(timed_hashes(&h), [1, 2]);
        h.advance_ms(101);
        h.tick();
        assert_eq!((timed_hashes(&h), h.engine.keyspace.stats.expired_fields), ([0, 0], 6));
        h.say(h.client, "HEXPIRE moved 9 FIELDS 1 c; FLUSHDB");
        assert_eq!(timed_hashes(&h), [0, 0]);
    }
}

#[test]
fn expiry_is_announced_trips_watches_and_spares_a_snapshot() {
    for mut h in servers() {
        h.say(h.client, "CONFIG SET notify-keyspace-events KA; HDEL h c; WATCH h");
        let listener = h.connect();
        h.say(listener, "SUBSCRIBE __keyspace@0__:h");
        let before = Contents::of(h.engine.keyspace.items().next().unwrap().value()).sorted();
        h.engine.keyspace.start_snapshot();
        h.advance_ms(101);
        h.tick();
        let heard = h.heard(listener);
        assert!(heard.contains(" hexpired]") && heard.ends_with(" del]"), "{heard}");
        assert!(h.engine.clients[h.client].watch.is_tripped());
        let (frozen, _) = h.engine.keyspace.walk_snapshot(usize::MAX / 2);
        assert_eq!(Contents::of(frozen.entries().next().unwrap().value).sorted(), before);
        h.check(&[("EXISTS h", ":0")]);
    }
}

#[test]
fn only_the_deleting_mode_removes_fields() {
    for mut h in servers() {
        h.advance_ms(101);
        for (mode, len) in [(ExpiryMode::Hide, ":1"), (ExpiryMode::Ignore, ":3")] {
            h.engine.keyspace.set_expiry_mode(mode);
            h.tick();
            h.check(&[("HLEN h", len)]);
        }
        h.check(&[("HINCRBY h a 1", ":2"), ("HPEXPIREAT h 5 FIELDS 1 c", "[:1]")]);
        h.engine.keyspace.set_expiry_mode(ExpiryMode::Delete);
        h.tick();
        h.check(&[("EXISTS h", ":0")]);
    }
}

#[test]
fn a_large_hash_loses_its_fields_on_time_and_in_slices() {
    let mut h = Harness::new();
    let set = |n| format!("HSETEX h PX {} FIELDS 1 f{n} {n:0>40}\r\n", 10 + 10 * (n % 4));
    h.send((0..8000).map(set).collect::<String>().as_bytes());
    h.advance_ms(1);
    for round in 1..=4 {
        h.advance_ms(10);
        assert_eq!(h.call("HKEYS h").items().unwrap().len() as u64, 8000 - 2000 * round);
        for field in h.call("HRANDFIELD h 50").items().unwrap() {
            assert!(render(field)[1..].parse::<u64>().unwrap() % 4 >= round);
        }
        let space = &mut h.engine.keyspace;
        let mut removed = space.stats.expired_fields;
        while space.expire_some_fields() {
            let before = std::mem::replace(&mut removed, space.stats.expired_fields);
            assert!(removed - before < 1000);
        }
        assert_eq!(removed, 2000 * round);
    }
    h.check(&[("EXISTS h", ":0")]);
}

#[test]
fn a_long_hash_counts_expired_fields_but_never_draws_them() {
    for lasting in [1900, 100, 3] {
        let mut h = Harness::new();
        let set =
            |n| format!("HSETEX h PX {} FIELDS 1 {n} v\r\n", if n < lasting { 999 } else { 1 });
        h.send((0..2000).map(set).collect::<String>().as_bytes());
        h.advance_ms(2);
        h.check(&[("HLEN h", ":2000"), ("HRANDFIELD h 0", "[]")]);
        for count in [1_i64, 5, 120, -1, -120, -3000] {
            let reply = h.call(&format!("HRANDFIELD h {count}"));
            let number = |field| render(field).parse::<i64>().unwrap();
            let mut drawn: Vec<_> = reply.items().unwrap().iter().map(number).collect();
            assert!(drawn.iter().all(|&field| field < lasting));
            if count > 0 {
                drawn.sort_unstable();
                drawn.dedup();
            }
            assert_eq!(drawn.len() as i64, count.min(lasting).abs());
        }
        while h.engine.keyspace.expire_some_fields() {}
        h.check(&[("HLEN h", &format!(":{lasting}"))]);
    }
}
