//! Expiry on a replica.

use ruddle::engine::{Follower, Peer};
use ruddle::replication::{self, Replication};
use ruddle::resp::Input;

use crate::harness::{Harness, START_MS};

fn replica(settings: &str) -> (Harness, Follower) {
    let mut h = Harness::configured(&format!("--replicaof 127.0.0.1 1 {settings}"));
    replication::with(&mut h.engine, Replication::start);
    let follower = h.engine.start_following(Peer::default());
    (h, follower)
}

/// `SOON` stands for 100 ms after the start.
fn apply(h: &mut Harness, follower: &mut Follower, commands: &str) {
    let (mut input, soon) = (Input::default(), (START_MS + 100).to_string());
    input.feed((commands.replace("SOON", &soon).replace(';', "\r\n") + "\r\n").as_bytes());
    assert_eq!(h.engine.follow(follower, &mut input, &h.clock), Ok(false));
}

#[test]
fn what_has_expired_is_hidden_until_the_master_decides() {
    let (mut h, mut master) = replica("");
    let writes =
        "SET a 1 PXAT SOON; SET b 1 PXAT SOON; HSET h f 1 g 2; HPEXPIREAT h SOON FIELDS 1 f";
    apply(&mut h, &mut master, writes);
    h.check(&[("GET a", "1"), ("WATCH a", "+OK")]);
    h.advance_ms(101);
    h.tick();
    assert_eq!(h.say(h.client, "MULTI; PING; EXEC"), "+OK; +QUEUED; nil");
    h.check(&[
        ("GET a", "nil"),
        ("TTL a", ":-2"),
        ("EXISTS a b", ":0"),
        ("SCAN 0", "[0 [h]]"),
        ("KEYS *", "[h]"),
        ("RANDOMKEY", "h"),
        ("HGETALL h", "[g 2]"),
        ("HGET h f", "nil"),
        ("DBSIZE", ":3"),
    ]);
    // The master's clock is behind.
    apply(&mut h, &mut master, "INCR a; PERSIST a; HINCRBY h f 5; HPERSIST h FIELDS 1 f");
    h.check(&[("GET a", "2"), ("HGET h f", "6"), ("REPLICAOF NO ONE", "+OK")]);
    h.tick();
    h.check(&[("DBSIZE", ":2")]);
}

#[test]
fn a_writable_replica_removes_only_what_its_own_clients_let_expire() {
    let (mut h, mut master) = replica("--replica-read-only no");
    h.start_logging();
    apply(&mut h, &mut master, "SET theirs 1 PXAT SOON");
    let writes = "SET past 1 PXAT 1; SET own 1 PX 50; COPY own copy DB 1; RENAME own moved; \
                  SET later 1 PX 50; PEXPIRE later 500; SET kept 1 PX 50; PERSIST kept; \
                  SET taken 1 PX 50";
    assert!(!h.say(h.client, writes).contains('-'));
    apply(&mut h, &mut master, "SET taken 2");
    h.propagated();
    h.advance_ms(101);
    h.tick();
    assert_eq!(h.propagated(), ["[DEL past]", "[DEL moved]", "[SELECT 1]", "[DEL copy]"]);
    h.check(&[("CONFIG SET replica-read-only yes", "+OK"), ("DBSIZE", ":4")]);
    h.advance_ms(400);
    h.tick();
    assert_eq!(h.propagated(), ["[SELECT 0]", "[DEL later]"]);
}

#[test]
fn local_deadlines_move_with_their_database() {
    let (mut h, _master) = replica("--replica-read-only no");
    h.say(h.client, "SET k 1 PX 50; SWAPDB 0 1; FLUSHDB; SELECT 1");
    h.check(&[("DBSIZE", ":1")]);
    h.advance_ms(51);
    h.tick();
    h.check(&[("DBSIZE", ":0")]);
}

#[test]
fn local_deadlines_go_with_a_flush_or_a_promotion() {
    for ending in ["FLUSHALL", "REPLICAOF NO ONE; FLUSHALL"] {
        let (mut h, _master) = replica("--replica-read-only no");
        let before = ruddle::server::heap().used;
        (0..5000).for_each(|key| h.check(&[(&format!("SET k{key} 1 EX 100"), "+OK")]));
        h.say(h.client, ending);
        drop(h.engine.take_news());
        assert!(ruddle::server::heap().used < before + 200_000, "{ending}");
    }
}
