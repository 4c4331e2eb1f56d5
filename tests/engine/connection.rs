//! Passwords, and what clients learn of and do to each other.

use ruddle::engine::Fate;

use crate::harness::{Harness, render};

const WRONG: &str = "-WRONGPASS invalid username-password pair or user is disabled.";

#[test]
fn only_the_whole_password_is_accepted() {
    let mut h = Harness::configured("--requirepass abc");
    for guess in ["''", "a", "ab", "abcc", "abcabc", "\"abc\\x00\"", "xbc", "abx"] {
        h.check(&[(&format!("AUTH {guess}"), WRONG)]);
    }
    h.check(&[("GET k", "-NOAUTH Authentication required."), ("AUTH abc", "+OK")]);
    h.check(&[("GET k", "nil")]);
}

#[test]
fn select_holds_within_a_pipeline_and_for_one_client() {
    let mut h = Harness::new();
    let replies = h.send(b"SELECT 1\r\nSET k one\r\nSELECT 0\r\nGET k\r\nSELECT 1\r\nGET k\r\n");
    let replies: Vec<_> = replies.iter().map(render).collect();
    assert_eq!(replies, ["+OK", "+OK", "+OK", "nil", "+OK", "one"]);
    h.client = h.connect();
    h.check(&[("GET k", "nil")]);
}

#[test]
fn the_list_shows_another_clients_state() {
    let mut h = Harness::new();
    h.call("HELLO 3 SETNAME first");
    h.advance_ms(2000);
    h.call("SELECT 4");
    h.advance_ms(3500);
    h.client = h.connect();
    let list = render(&h.call("CLIENT LIST"));
    let [first, second] = list.lines().collect::<Vec<_>>()[..] else { panic!("{list}") };
    for field in "id=1 name=first age=5 idle=3 db=4 resp=3 cmd=select tot-cmds=2 omem=0".split(' ')
    {
        assert!(first.split(' ').any(|shown| shown == field), "no {field} in {first}");
    }
    assert!(second.starts_with("id=2 ") && second.contains(" cmd=client|list "), "{second}");
}

#[test]
fn killing_by_age_spares_the_young_and_the_caller() {
    let mut h = Harness::new();
    let old = h.connect();
    h.advance_ms(5000);
    let young = h.connect();
    h.check(&[("CLIENT KILL MAXAGE 6", ":0"), ("CLIENT KILL MAXAGE 5", ":1")]);
    let fates = [h.client, old, young].map(|slot| h.engine.clients[slot].fate);
    assert_eq!(fates, [Fate::Alive, Fate::Killed, Fate::Alive]);
    h.check(&[("CLIENT KILL MAXAGE 5", ":0"), ("CLIENT KILL MAXAGE 5 SKIPME no", ":1")]);
    assert_eq!(h.engine.clients[h.client].fate, Fate::Closing);
}
