//! Delivery, the limits on subscribers, and events that depend on the clock.

use ruddle::engine::{ClientSlot, Fate};

use crate::harness::{Harness, render};

/// A new client that has sent these inline requests.
pub fn client_after(h: &mut Harness, requests: &str) -> ClientSlot {
    let new = h.connect();
    let usual = std::mem::replace(&mut h.client, new);
    let replies = h.send(format!("{}\r\n", requests.replace("; ", "\r\n")).as_bytes());
    assert!(!replies.iter().any(|reply| reply.is_error()), "{replies:?}");
    std::mem::replace(&mut h.client, usual)
}

/// What has been pushed to a client since the last call.
pub fn pushed(h: &mut Harness, slot: ClientSlot) -> Vec<String> {
    h.engine.sendable(slot);
    crate::harness::read_all(&h.engine.clients[slot].output.take_bytes())
        .iter()
        .map(render)
        .collect()
}

#[track_caller]
pub fn assert_info(h: &mut Harness, fields: &str) {
    let info = render(&h.call("INFO"));
    for field in fields.split(' ') {
        assert!(info.lines().any(|line| line == field), "{field} is not in {info}");
    }
}

#[test]
fn those_who_stay_get_messages_when_others_leave() {
    let mut h = Harness::new();
    let clients = [(); 5].map(|()| client_after(&mut h, "SUBSCRIBE x; PSUBSCRIBE ?; SSUBSCRIBE s"));
    [0, 3].into_iter().for_each(|index| h.engine.disconnect(clients[index]));
    h.check(&[("PUBLISH x hi", ":6")]);
    assert_info(&mut h, "pubsub_clients:3 pubsub_channels:1 pubsub_patterns:1");
    for index in [1, 2, 4] {
        assert_eq!(pushed(&mut h, clients[index]), ["[message x hi]", "[pmessage ? x hi]"]);
        h.engine.disconnect(clients[index]);
    }
    assert_info(&mut h, "pubsub_channels:0 pubsub_patterns:0 pubsubshard_channels:0");
}

#[test]
fn a_large_message_is_shared() {
    let mut h = Harness::new();
    let clients = ["SUBSCRIBE x", "HELLO 3; SUBSCRIBE x"].map(|line| client_after(&mut h, line));
    for size in [5_000, 100_000] {
        let payload = "p".repeat(size);
        h.request(&["PUBLISH", "x", &payload]);
        for slot in clients {
            assert_eq!(h.engine.clients[slot].output.shared_len(), size);
            assert_eq!(pushed(&mut h, slot), [format!("[message x {payload}]")]);
        }
    }
}

#[test]
fn a_refused_pattern_subscribes_to_nothing() {
    let mut h = Harness::new();
    assert!(h.request(&["PSUBSCRIBE", "a*", &format!("*{}*", "a?".repeat(100))]).is_error());
    h.check(&[("PUBSUB NUMPAT", ":0")]);
}

#[test]
fn pushes_arrive_while_replies_are_off() {
    let replies =
        Harness::new().send(b"HELLO 3\r\nCLIENT REPLY OFF\r\nSUBSCRIBE x\r\nPUBLISH x 1\r\n");
    let pushes: Vec<_> = replies[1..].iter().map(render).collect();
    assert_eq!(pushes, ["[subscribe x :1]", "[message x 1]"]);
}

#[test]
fn a_subscriber_may_idle_but_not_fall_behind() {
    let mut h = Harness::configured("--timeout 5 --client-output-buffer-limit pubsub 3000 1000 10");
    let clients = ["x", "y", "z"].map(|name| client_after(&mut h, &format!("SUBSCRIBE {name}")));
    let alive = |h: &Harness| clients.map(|slot| h.engine.clients[slot].fate == Fate::Alive);
    for channel in ["x", "x", "y"] {
        h.request(&["PUBLISH", channel, &"p".repeat(2000)]);
    }
    h.tick();
    h.advance_ms(10_000);
    h.tick();
    assert_eq!(alive(&h), [false, true, true]);
    h.advance_ms(1);
    h.tick();
    assert_eq!(alive(&h), [false, false, true]);
}

#[test]
fn client_list_shows_each_state() {
    let mut h = Harness::new();
    client_after(&mut h, "SUBSCRIBE a b c; PSUBSCRIBE a b; SSUBSCRIBE a");
    client_after(&mut h, "CLIENT TRACKING ON BCAST REDIRECT 2; WATCH k l; SET k 1; MULTI; PING");
    let subscribers = render(&h.call("CLIENT LIST TYPE pubsub"));
    assert_eq!(subscribers.lines().count(), 1);
    assert!(subscribers.contains(" flags=P db=0 sub=3 psub=2 ssub=1 multi=-1 watch=0 "));
    let other = render(&h.call("CLIENT LIST ID 3"));
    assert!(other.contains(" flags=xtBd db=0 sub=0 psub=0 ssub=0 multi=1 watch=2 "), "{other}");
    assert!(other.contains(" redir=2 ") && !other.contains(" multi-mem=0 "), "{other}");
    assert_info(&mut h, "watching_clients:1 tracking_clients:1 tracking_total_prefixes:1");
    h.check(&[("CLIENT KILL TYPE pubsub", ":1")]);
}

#[test]
fn a_miss_is_announced_but_is_no_change() {
    let mut h = Harness::configured("--notify-keyspace-events Kxm");
    let listener = client_after(&mut h, "SUBSCRIBE __keyspace@0__:k");
    h.check(&[("SET k 1 PX 5", "+OK")]);
    h.advance_ms(6);
    h.check(&[("GET k", "nil")]);
    let events = ["expired", "keymiss"].map(|name| format!("[message __keyspace@0__:k {name}]"));
    assert_eq!(pushed(&mut h, listener), events);
    let cache = client_after(&mut h, "HELLO 3; CLIENT TRACKING ON; GET k; WATCH k");
    h.check(&[("GET k", "nil")]);
    assert!(pushed(&mut h, cache).is_empty() && !h.engine.clients[cache].watch.is_tripped());
}

#[test]
fn subkey_events_are_refused() {
    assert!(Harness::new().call("CONFIG SET notify-keyspace-events hS").is_error());
}

#[test]
fn an_untouched_key_is_announced_on_time_among_many_later_ones() {
    let mut h = Harness::configured("--notify-keyspace-events Ex");
    let listener = client_after(&mut h, "SUBSCRIBE __keyevent@0__:expired");
    let later: String = (0..100_000).map(|n| format!("SET k{n} 1 EX {}\r\n", 10 + n)).collect();
    h.send(later.as_bytes());
    h.check(&[("SET due 1 PX 250", "+OK")]);
    // Each step of expiry now takes a whole slice, so two ticks can look at only two pages.
    h.clock.step_us = 1000;
    h.advance_ms(251);
    for _ in 0..2 {
        h.engine.tick(&h.clock);
        h.engine.expire_slice(&h.clock);
        h.advance_ms(100);
    }
    assert_eq!(pushed(&mut h, listener), ["[message __keyevent@0__:expired due]"]);
}
