use ruddle::engine::{Fate, Turn};
use ruddle::resp::Input;

use crate::harness::{Harness, render};
use crate::support::contents::{all_data, assert_same_data};
use crate::support::generator::{FAMILIES, Generator};
use crate::support::wire::Reply;

const ABORTED: &str = "-EXECABORT Transaction discarded because of previous errors.";

/// The reply to the last of the commands.
fn last(h: &mut Harness, commands: &str) -> String {
    h.say(h.client, commands).rsplit("; ").next().unwrap().into()
}

/// Whether a watch on `k`, set after `before`, is tripped by what happens `meanwhile`.
fn trips(before: &str, meanwhile: impl FnOnce(&mut Harness)) -> bool {
    let h = &mut Harness::new();
    let watcher = h.connect();
    h.say(h.client, before);
    h.advance_ms(5);
    h.say(watcher, "WATCH other k k; MULTI; PING");
    meanwhile(h);
    let reply = h.say(watcher, "EXEC");
    assert!(["nil", "[+PONG]"].contains(&&*reply), "{reply}");
    assert_eq!((h.say(watcher, "MULTI; EXEC"), h.engine.watched_keys()), ("+OK; []".into(), 0));
    reply == "nil"
}

#[test]
fn a_refused_command_aborts_all_and_a_failing_one_only_itself() {
    let h = &mut Harness::new();
    for refused in ["NOPE", "GET", "CLIENT NOPE", "SAVE"] {
        assert_eq!(last(h, &format!("MULTI; SET a 1; {refused}; SET b 1; EXEC")), ABORTED);
        h.check(&[("DBSIZE", ":0"), ("EXEC", "-ERR EXEC without MULTI")]);
    }
    let reply = last(h, "NOPE; MULTI; SET a x; INCR a; APPEND a y; EXEC");
    assert_eq!(reply, "[+OK -ERR value is not an integer or out of range :2]");
}

#[test]
fn a_watch_trips_on_any_write_and_on_nothing_else() {
    for (before, meanwhile, expected) in [
        ("SET k 1", "SET k 1", true),
        ("HSET k f 1", "HSET k f 1", true),
        ("SET k 1", "EXPIRE k 100", true),
        ("SET k 1", "RENAME k j", true),
        ("SET j 1", "RENAME j k", true),
        ("PING", "SET k 1; DEL k", true),
        ("SET k 1", "FLUSHDB", true),
        ("SET k 1", "SELECT 1; FLUSHALL ASYNC", true),
        ("SET k 1", "SWAPDB 0 1; SWAPDB 0 1", true),
        ("SELECT 1; SET k 1", "SWAPDB 0 1", true),
        ("SELECT 1; SET k 1", "MOVE k 0", true),
        ("SET k 1", "GET k; SETNX k 2; PERSIST k; LPUSH k x; SET j 1", false),
        ("SADD k m", "SADD k m; SREM k n", false),
        ("ZADD k 1 m", "ZADD k 1 m", false),
        ("SET j 1", "DEL k; SWAPDB 0 1; FLUSHALL", false),
        ("SET k 1", "SELECT 1; SET k 2; SWAPDB 1 2; FLUSHDB", false),
        ("SET k 1", "MULTI; SET k 2; DISCARD", false),
        ("SET k 1 PX 1", "DEL k; FLUSHALL", false),
    ] {
        assert_eq!(trips(before, |h| _ = h.say(h.client, meanwhile)), expected, "{meanwhile}");
    }
}

#[test]
fn a_watch_trips_on_expiry_whoever_sees_it_first() {
    let sights: [fn(&mut Harness); 3] = [|_| {}, Harness::tick, |h| _ = h.call("GET k")];
    for see in sights {
        for (ttl, expected) in [(1, false), (50, true), (500, false)] {
            let tripped = trips(&format!("SET k 1 PX {ttl}"), |h| {
                h.advance_ms(100);
                see(h);
            });
            assert_eq!(tripped, expected, "{ttl}");
        }
    }
}

#[test]
fn a_client_that_leaves_takes_its_watches_and_its_queue_along() {
    let h = &mut Harness::new();
    let client = h.connect();
    h.say(client, "WATCH k; MULTI; SET j 1");
    h.engine.disconnect(client);
    let heir = h.connect();
    h.check(&[("SET k 1", "+OK")]);
    assert_eq!(h.say(heir, "MULTI; GET j; EXEC"), "+OK; +QUEUED; [nil]");
}

#[test]
fn only_the_changes_are_propagated_and_between_multi_and_exec() {
    let h = &mut Harness::new();
    h.call("SET old 1 PX 1");
    h.advance_ms(2);
    h.start_logging();
    last(h, "MULTI; GET a; DEL a; EXEC; MULTI; SET a 1; DISCARD");
    assert_eq!(h.propagated(), [""; 0]);
    last(h, "MULTI; INCR old; LPOP old; SELECT 1; SADD s m; SPOP s; EXEC; SET a 1");
    assert_eq!(
        h.propagated().join(" "),
        "[SELECT 0] [MULTI] [DEL old] [INCR old] [SELECT 1] [SADD s m] [SREM s m] [EXEC] [SET a 1]"
    );
}

#[test]
fn generated_transactions_replay_to_the_same_data() {
    let (mut origin, mut copy) = (Harness::new(), Harness::new());
    origin.start_logging();
    copy.engine.keyspace.set_expiry_mode(ruddle::keyspace::ExpiryMode::Ignore);
    let mut generator = Generator::new(3, &FAMILIES);
    for _ in 0..500 {
        generator.next_transaction().iter().for_each(|request| _ = origin.request(request));
        copy.send(&origin.engine.propagation.log.stream.take_bytes());
        assert!(!copy.engine.clients[copy.client].transaction.is_open());
    }
    let [origin, copy] = [origin, copy].map(|mut h| all_data(&mut h.engine.keyspace));
    assert!(!origin.is_empty());
    assert_same_data(&origin, &copy, "after the transactions");
}

#[test]
fn time_stands_still_inside_a_transaction_and_catches_up_after_a_slow_one() {
    let h = &mut Harness::new();
    h.clock.step_us = 10_000;
    for slow in ["KEYS none;".into(), "PING;".repeat(200)] {
        last(h, &format!("MULTI; SET k 1 PX 1; {slow} GET k"));
        // With the clock this fast a turn is one batch, and both commands are in it.
        let replies = h.say(h.client, "EXEC; GET k");
        assert!(replies.ends_with(" 1]; nil"), "{replies}");
    }
}

#[test]
fn the_queue_counts_against_the_query_buffer_limit() {
    let h = &mut Harness::configured("--client-query-buffer-limit 1mb");
    let value = "v".repeat(10_000);
    for (commands, fate) in [(90, Fate::Alive), (90, Fate::Alive), (110, Fate::Killed)] {
        h.say(h.client, "DISCARD; MULTI");
        (0..commands).for_each(|_| _ = h.say(h.client, &format!("SET k {value}")));
        assert_eq!(h.engine.clients[h.client].fate, fate);
    }
}

#[test]
fn the_reply_mode_at_its_end_decides_whether_a_transaction_is_answered() {
    let h = &mut Harness::new();
    for (commands, replies) in [
        ("MULTI; CLIENT REPLY OFF; CLIENT REPLY ON; EXEC", "+OK; +QUEUED; +QUEUED; [+OK +OK]"),
        ("MULTI; CLIENT REPLY OFF; EXEC; PING; CLIENT REPLY ON", "+OK; +QUEUED; +OK"),
        ("CLIENT REPLY OFF; MULTI; INCR n; EXEC; CLIENT REPLY ON; GET n", "+OK; 1"),
        ("CLIENT REPLY SKIP; MULTI; PING; EXEC", "+QUEUED; [+PONG]"),
    ] {
        assert_eq!(h.say(h.client, commands), replies);
    }
}

#[test]
fn hello_changes_the_protocol_from_its_own_reply_on() {
    let h = &mut Harness::new();
    let reply = last(h, "ZADD z 1.5 m; MULTI; ZSCORE z m; HELLO 3; ZSCORE z m; EXEC");
    assert!(reply.starts_with("[1.5 [server redis") && reply.ends_with("] ,1.5]"), "{reply}");
    h.check(&[("ZSCORE z m", ",1.5")]);
}

#[test]
fn a_reply_past_a_limit_is_dropped_while_the_commands_run_on() {
    for (limit, counts) in
        [("client-output-buffer-limit normal 1mb 0 0", (1, 0)), ("maxmemory-clients 1mb", (0, 1))]
    {
        let h = &mut Harness::configured(&format!("--{limit}"));
        h.request(&["SET", "k", &"x".repeat(10_000)]);
        let (greedy, mut input) = (h.connect(), Input::default());
        input.feed(format!("MULTI\n{}EXEC\n", "GET k\nINCR n\n".repeat(1000)).as_bytes());
        assert_eq!(h.engine.run(greedy, &mut input, &h.clock), Turn::Finished);
        let (client, stats) = (&h.engine.clients[greedy], &h.engine.stats);
        assert!(client.fate == Fate::Killed && client.unsent() < 1 << 20);
        assert_eq!((stats.output_limit_disconnections, stats.evicted_clients), counts);
        h.check(&[("GET n", "1000")]);
    }
}

#[test]
fn pushes_follow_a_change_of_protocol_within_the_transaction() {
    let h = &mut Harness::new();
    let replies = h.send(b"HELLO 3\nSUBSCRIBE c\nMULTI\nHELLO 2\nPUBLISH c m\nEXEC\n");
    let message = replies.last().unwrap();
    assert!(matches!(message, Reply::Array(_)) && render(message) == "[message c m]");
}
