//! Batches, turns and limits.

use ruddle::engine::{CmdError, Fate, Peer, Turn};
use ruddle::resp::Input;

use crate::harness::{Harness, render};

fn input_of(text: &str) -> Input {
    let mut input = Input::default();
    input.feed(text.as_bytes());
    input
}

#[test]
fn names_match_in_any_case_and_nothing_else_does() {
    Harness::new().check(&[
        ("sEt k v", "+OK"),
        ("GET k", "v"),
        ("get", "-ERR wrong number of arguments for 'get' command"),
        ("''", "-ERR unknown command ''"),
        (
            "gex a \"b\\r\\n+OK\"",
            "-ERR unknown command 'gex', with args beginning with: 'a' 'b  +OK' ",
        ),
    ]);
}

#[test]
fn a_protocol_error_follows_the_replies_before_it_and_ends_the_client() {
    let mut h = Harness::new();
    let replies: Vec<_> = h.send(b"PING\r\n*x\r\nSET k v\r\n").iter().map(render).collect();
    assert_eq!(replies, ["+PONG", "-ERR Protocol error: invalid multibulk length"]);
    assert_eq!(h.engine.clients[h.client].fate, Fate::Closing);
    h.client = h.connect();
    h.check(&[("GET k", "nil")]);
}

#[test]
fn commands_wait_while_output_is_unsent() {
    let mut h = Harness::new();
    h.request(&["SET", "k", &"x".repeat(10_000)]);
    let mut input = input_of(&"GET k\r\n".repeat(10_000));
    for _ in 0..3 {
        assert_eq!(h.engine.run(h.client, &mut input, &h.clock), Turn::OutputFull);
        assert!(h.engine.clients[h.client].output.len() < 300_000);
    }
}

#[test]
fn a_long_pipeline_gives_way_and_goes_on() {
    let mut h = Harness::new();
    h.clock.step_us = 100;
    let mut input = input_of(&"PING\r\n".repeat(1000));
    assert_eq!(h.engine.run(h.client, &mut input, &h.clock), Turn::TimeUp);
    while h.engine.run(h.client, &mut input, &h.clock) == Turn::TimeUp {}
    assert_eq!(h.engine.clients[h.client].output.take_bytes(), b"+PONG\r\n".repeat(1000));
}

#[test]
fn a_client_past_a_buffer_limit_is_killed() {
    let mut h = Harness::configured(
        "--client-query-buffer-limit 1mb --client-output-buffer-limit normal 20000 5000 2",
    );
    h.request(&["SET", "k", &"x".repeat(10_000)]);
    let unfinished = format!("*2\r\n$4\r\nPING\r\n$2000000\r\n{}", "x".repeat(1_100_000));
    for (text, fate) in [
        (&*unfinished, Fate::Killed),
        ("GET k\r\nGET k\r\n", Fate::Killed),
        ("GET k\r\n", Fate::Alive),
    ] {
        h.client = h.connect();
        h.engine.run(h.client, &mut input_of(text), &h.clock);
        assert_eq!(h.engine.clients[h.client].fate, fate);
    }
    for (millis, fate) in [(0, Fate::Alive), (2000, Fate::Alive), (1, Fate::Killed)] {
        h.advance_ms(millis);
        h.tick();
        assert_eq!(h.engine.clients[h.client].fate, fate);
    }
}

#[test]
fn only_idle_clients_time_out() {
    let mut h = Harness::configured("--timeout 5");
    let idle = h.connect();
    h.advance_ms(3000);
    h.call("PING");
    h.advance_ms(3000);
    h.tick();
    assert_eq!(h.engine.take_news().unwrap().wake, [idle]);
    assert_eq!(h.engine.clients[h.client].fate, Fate::Alive);
}

#[test]
fn admission_follows_protected_mode_and_maxclients() {
    for (settings, refusal) in [
        ("", Some(CmdError::ProtectedMode)),
        ("--protected-mode no", None),
        ("--requirepass secret", None),
        ("--protected-mode no --maxclients 1", Some(CmdError::TooManyClients)),
    ] {
        let mut h = Harness::configured(settings);
        assert_eq!(h.engine.connect(Peer::default(), &h.clock).err(), refusal, "{settings}");
    }
}

#[test]
fn a_client_is_not_idle_while_its_slow_command_runs() {
    for slow in ["EVAL '' 0\r\n", "MULTI\r\nKEYS *\r\nEXEC\r\n"] {
        let mut h = Harness::new();
        h.clock.step_us = 3_000_000;
        h.engine.run(h.client, &mut input_of(slow), &h.clock);
        let started = h.engine.clients[h.client].last_active;
        h.engine.note_sent(h.client, 1);
        assert!(h.engine.clients[h.client].last_active >= started + 3000, "{slow}");
    }
}
