use ruddle::engine::{ClientSlot, Turn};
use ruddle::resp::Input;

use crate::harness::{Harness, START_MS};

/// A new client, blocked in the last of `commands`.
#[track_caller]
pub fn waiting(h: &mut Harness, commands: &str) -> ClientSlot {
    let client = h.connect();
    h.say(client, commands);
    assert!(h.engine.clients[client].is_waiting(), "{commands}");
    client
}

pub fn pass(h: &mut Harness, millis: i64) {
    h.advance_ms(millis);
    h.engine.read_clock(&h.clock);
    h.engine.check_waits();
}

#[test]
fn the_longest_waiter_is_served_first_whatever_its_slot() {
    let h = &mut Harness::new();
    let [a, b, c] = ["BLPOP k 0", "BRPOP k 0", "BLPOP k 0"].map(|wait| waiting(h, wait));
    h.check(&[("RPUSH k 1", ":1")]);
    assert_eq!(h.say(a, "BLPOP k 0"), "[k 1]");
    // The pusher's next command already finds the elements gone.
    assert_eq!(h.say(h.client, "RPUSH k 2 3; LPOP k"), ":2; nil");
    assert_eq!([a, b, c].map(|client| h.heard(client)), ["", "[k 3]", "[k 2]"]);
}

#[test]
fn a_client_that_waits_for_several_keys_is_served_once_and_leaves_every_queue() {
    let h = &mut Harness::new();
    let client = waiting(h, "BLPOP a b b c 5");
    assert_eq!(h.engine.blocking_keys(), 3);
    h.say(h.client, "MULTI; RPUSH c 1; RPUSH b 2; EXEC");
    assert_eq!(h.heard(client), "[b 2]");
    assert_eq!((h.engine.blocking_keys(), h.engine.next_timeout()), (0, None));
    h.check(&[("LLEN c", ":1")]);
}

#[test]
fn another_type_leaves_a_client_in_its_place() {
    let h = &mut Harness::new();
    let clients = ["BLPOP k 0", "BZPOPMAX k 0", "BLPOP k 0"].map(|wait| waiting(h, wait));
    h.say(h.client, "SET k s; DEL k; ZADD k 1 m 2 n");
    assert_eq!(clients.map(|client| h.heard(client)), ["", "[k n 2]", ""]);
    h.say(h.client, "DEL k; RPUSH k 1");
    assert_eq!(clients.map(|client| h.heard(client)), ["[k 1]", "", ""]);
}

#[test]
fn a_move_to_another_type_fails_and_leaves_the_element_to_the_next() {
    let h = &mut Harness::new();
    let [mover, popper] = ["BLMOVE k s LEFT LEFT 0", "BLPOP k 0"].map(|wait| waiting(h, wait));
    h.say(h.client, "SET s 1; RPUSH k 1");
    assert!(h.heard(mover).starts_with("-WRONGTYPE"));
    assert_eq!(h.heard(popper), "[k 1]");
}

#[test]
fn a_long_chain_of_moves_runs_to_its_end() {
    let h = &mut Harness::new();
    let link = |at| waiting(h, &format!("BRPOPLPUSH k{at} k{} 0", at + 1));
    let links: Vec<_> = (0..5000).rev().map(link).collect();
    h.check(&[("RPUSH k0 baton", ":1"), ("KEYS *", "[k5000]")]);
    assert!(links.into_iter().all(|client| h.heard(client) == "baton"));
}

#[test]
fn a_timeout_comes_in_the_millisecond_after_its_deadline() {
    for (timeout, millis) in
        [("0.0001", 1), ("0.007", 7), ("0.0105", 11), ("2.007", 2007), ("3", 3000)]
    {
        let h = &mut Harness::new();
        let patient = waiting(h, "BLPOP k 0");
        let client = waiting(h, &format!("BLPOP k {timeout}"));
        assert!(h.engine.take_service_request());
        assert_eq!(h.engine.next_timeout(), Some(START_MS + millis + 1), "{timeout}");
        pass(h, millis);
        assert_eq!(h.heard(client), "");
        pass(h, 1);
        assert_eq!([h.heard(client), h.heard(patient)], ["nil", ""]);
        assert_eq!(h.engine.next_timeout(), None);
    }
}

#[test]
fn every_way_of_making_a_key_wakes() {
    for commands in [
        "MULTI; RPUSH k 0; DEL k; RPUSH k 1; EXEC",
        "RPUSH j 1; RENAME j k",
        "SET k s; RPUSH j 1; RENAME j k",
        "RPUSH j 1; COPY j k",
        "RPUSH j 1; LMOVE j k LEFT LEFT",
        "SADD j 2 1; SORT j STORE k",
        "SELECT 1; RPUSH k 1; MOVE k 0",
        "SELECT 1; RPUSH k 1; COPY k k DB 0",
        "SELECT 1; RPUSH k 1; SWAPDB 0 1",
        "SELECT 1; RPUSH k 1; SWAPDB 1 0",
        "FLUSHALL; RPUSH k 1",
    ] {
        let h = &mut Harness::new();
        let client = waiting(h, "BLPOP k 0");
        h.say(h.client, commands);
        assert_eq!(h.heard(client), "[k 1]", "{commands}");
    }
    let h = &mut Harness::new();
    let client = waiting(h, "BZPOPMIN k 0");
    h.call("ZADD j 1 m");
    let payload = h.call("DUMP j");
    h.request(&[b"RESTORE", &b"k"[..], b"0", payload.bytes().unwrap()]);
    assert_eq!(h.heard(client), "[k m 1]");
}

#[test]
fn a_key_that_is_gone_again_or_elsewhere_wakes_nobody() {
    let h = &mut Harness::new();
    let client = waiting(h, "BLPOP k 0");
    h.say(h.client, "MULTI; RPUSH k 1; LPOP k; EXEC; SELECT 1; RPUSH k 1; PEXPIRE k 5");
    h.advance_ms(6);
    h.check(&[("SWAPDB 0 1", "+OK")]);
    assert_eq!(h.heard(client), "");
}

#[test]
fn serving_another_database_leaves_the_writer_in_its_own() {
    let h = &mut Harness::new();
    let client = waiting(h, "SELECT 1; BLMOVE k j LEFT LEFT 0");
    assert_eq!(h.say(h.client, "RPUSH k 1; MOVE k 1; EXISTS j"), ":1; :1; :0");
    assert_eq!(h.say(client, "EXISTS j"), "1; :1");
}

#[test]
fn a_client_that_has_gone_takes_nothing() {
    let h = &mut Harness::new();
    let [left, killed, mute, last] = [(); 4].map(|()| waiting(h, "BLPOP k 9"));
    h.engine.disconnect(left);
    h.engine.kill(killed);
    h.engine.abandon_wait(mute);
    let heir = h.connect();
    h.check(&[("RPUSH k 1 2", ":2"), ("LLEN k", ":1")]);
    pass(h, 10_000);
    assert_eq!([heir, killed, mute, last].map(|client| h.heard(client)), ["", "", "", "[k 1]"]);
}

#[test]
fn a_pipeline_waits_behind_its_blocked_command() {
    let h = &mut Harness::new();
    let (client, mut input) = (h.connect(), Input::default());
    input.feed(b"PING\r\nBLPOP k 0\r\nSET done 1\r\nBLPOP k 1\r\nPING\r\n");
    for _ in 0..2 {
        assert_eq!(h.engine.run(client, &mut input, &h.clock), Turn::Waiting);
    }
    h.check(&[("GET done", "nil"), ("RPUSH k 1", ":1")]);
    assert_eq!(h.engine.take_news().unwrap().wake, [client]);
    assert_eq!(h.engine.run(client, &mut input, &h.clock), Turn::Waiting);
    pass(h, 1001);
    assert_eq!(h.engine.run(client, &mut input, &h.clock), Turn::NeedsInput);
    assert_eq!(h.heard(client), "+PONG; [k 1]; +OK; nil; +PONG");
}

#[test]
fn a_skipped_reply_stays_skipped() {
    let h = &mut Harness::new();
    let clients = [(); 2].map(|()| waiting(h, "CLIENT REPLY SKIP; BLPOP k 1"));
    h.check(&[("RPUSH k 1", ":1"), ("LLEN k", ":0")]);
    pass(h, 1001);
    assert_eq!(clients.map(|client| h.say(client, "PING")), ["+PONG"; 2]);
}

#[test]
fn a_blocked_client_is_not_idle_and_its_command_counts_once() {
    let h = &mut Harness::configured("--timeout 1");
    let client = waiting(h, "BLPOP k 0");
    h.advance_ms(5000);
    h.tick();
    let pusher = h.connect();
    h.say(pusher, "RPUSH k 1");
    assert_eq!((h.heard(client), h.engine.stats.commands), ("[k 1]".into(), 2));
}

#[test]
fn each_is_propagated_as_its_plain_form_after_what_woke_it() {
    for (wait, write, plain) in [
        ("BLPOP j k 0", "RPUSH k 1 2", "[LPOP k]"),
        ("BRPOP k 0", "RPUSH k 1 2", "[RPOP k]"),
        ("BLMPOP 0 2 j k RIGHT COUNT 5", "RPUSH k 1 2", "[RPOP k 2]"),
        ("BLMOVE k j LEFT RIGHT 0", "RPUSH k 1 2", "[LMOVE k j LEFT RIGHT]"),
        ("BRPOPLPUSH k j 0", "RPUSH k 1 2", "[RPOPLPUSH k j]"),
        ("BZPOPMIN k 0", "ZADD k 1 m", "[ZPOPMIN k]"),
        ("BZPOPMAX k 0", "ZADD k 1 m", "[ZPOPMAX k]"),
        ("BZMPOP 0 1 k MAX COUNT 5", "ZADD k 1 m", "[ZPOPMAX k 1]"),
    ] {
        let h = &mut Harness::new();
        h.start_logging();
        waiting(h, wait);
        h.say(h.client, &format!("MULTI; {write}; EXEC"));
        assert_eq!(
            h.propagated(),
            ["[SELECT 0]", "[MULTI]", &format!("[{write}]"), "[EXEC]", plain]
        );
    }
}
