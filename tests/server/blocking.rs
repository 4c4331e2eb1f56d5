//! Blocked clients and their sockets.

use std::net::Shutdown;

use crate::start;
use crate::support::process::{Server, wait_until};
use crate::support::wire::{Connection, Reply};

fn sending(server: &Server, bytes: &[u8]) -> Connection {
    let mut connection = server.connect();
    connection.queue_bytes(bytes);
    connection.flush().unwrap();
    connection
}

fn wait_for_blocked(observer: &mut Connection, count: &str) {
    wait_until("blocked clients", || observer.info("clients")["blocked_clients"] == count);
}

#[test]
fn a_client_that_closes_either_way_takes_nothing_and_runs_nothing_more() {
    let server = start(&[]);
    let mut other = server.connect();
    for side in [Shutdown::Both, Shutdown::Write] {
        let mut client = sending(&server, b"BLPOP k 0\r\nSET after 1\r\n");
        wait_for_blocked(&mut other, "1");
        client.stream().shutdown(side).unwrap();
        assert!(client.receive().is_err());
        wait_for_blocked(&mut other, "0");
    }
    other.say("RPUSH k 1");
    assert_eq!(other.say("EXISTS k after"), Reply::Integer(1));
    assert_eq!(other.say("LLEN k"), Reply::Integer(1));
}

#[test]
fn what_is_sent_while_blocked_runs_afterwards_in_order() {
    let server = start(&[]);
    let mut other = server.connect();
    let mut client = sending(&server, b"BLPOP k 0\r\n");
    wait_for_blocked(&mut other, "1");
    client.queue_bytes(&[&b"BLPOP k 0.001\r\n"[..], &b"INCR n\r\n".repeat(50_000)].concat());
    client.flush().unwrap();
    assert!(other.say("GET n").is_null());
    other.say("RPUSH k 1");
    assert_eq!(client.receive().unwrap().items().unwrap()[1].text(), Some("1"));
    assert_eq!(client.receive().unwrap(), Reply::NullArray);
    (1..=50_000).for_each(|n| assert_eq!(client.receive().unwrap(), Reply::Integer(n)));
}

#[test]
fn a_blocked_client_is_held_to_the_query_buffer_limit() {
    let server = start(&["--client-query-buffer-limit", "1mb"]);
    let mut other = server.connect();
    let mut client = sending(&server, b"BLPOP k 0\r\n");
    wait_for_blocked(&mut other, "1");
    client.queue_bytes(&b"PING\r\n".repeat(400_000));
    // The server may close before it has read everything.
    let _ = client.flush();
    wait_for_blocked(&mut other, "0");
    assert_eq!(other.info("stats")["client_query_buffer_limit_disconnections"], "1");
}

#[test]
fn a_short_timeout_is_not_kept_waiting_by_a_long_one() {
    let server = start(&[]);
    let _patient = sending(&server, b"BLPOP k 3600\r\n");
    let mut client = server.connect();
    wait_for_blocked(&mut client, "1");
    assert_eq!(client.say("BLPOP k 0.005"), Reply::NullArray);
}

#[test]
fn a_close_is_seen_before_a_push_that_follows_it_at_once() {
    let server = start(&[]);
    let mut other = server.connect();
    for _ in 0..50 {
        let client = sending(&server, b"BLPOP k 0\r\n");
        wait_for_blocked(&mut other, "1");
        client.stream().shutdown(Shutdown::Both).unwrap();
        other.say("RPUSH k 1");
        assert_eq!(other.say("DEL k"), Reply::Integer(1));
    }
}

#[test]
fn a_pause_ends_by_itself_and_drops_the_commands_of_those_who_left() {
    let server = start(&[]);
    let mut other = server.connect();
    other.say("CLIENT PAUSE 600000 WRITE");
    let (mut stays, leaves) = (sending(&server, b"INCR k\r\n"), sending(&server, b"INCR k\r\n"));
    wait_for_blocked(&mut other, "2");
    drop(leaves);
    wait_for_blocked(&mut other, "1");
    other.say("CLIENT UNPAUSE");
    assert_eq!(stays.receive().unwrap(), Reply::Integer(1));
    other.say("CLIENT PAUSE 20");
    assert_eq!(stays.say("INCR k"), Reply::Integer(2));
}
