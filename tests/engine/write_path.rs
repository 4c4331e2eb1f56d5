//! Types cannot catch a handler that misreports its change, so every generated command is checked.

use std::collections::{BTreeMap, BTreeSet};

use ruddle::commands::TABLE;
use ruddle::engine::Flags;
use ruddle::keyspace::ExpiryMode;

use crate::harness::Harness;
use crate::support::generator::{FAMILIES, Generator, TINY_LIMITS, command_name};
use crate::support::wire::{Reply, show};

/// A key's deadline and contents, with unordered contents sorted.
fn contents(h: &mut Harness, key: &[u8]) -> (Reply, Reply) {
    let kind = h.request(&[b"TYPE", key]);
    let read: &[&[u8]] = match kind.text().unwrap() {
        "string" => &[b"DIGEST", key],
        "hash" => &[b"HGETALL", key],
        "set" => &[b"SMEMBERS", key],
        "list" => &[b"LRANGE", key, b"0", b"-1"],
        _ => &[b"ZRANGE", key, b"0", b"-1", b"WITHSCORES"],
    };
    let mut value = h.request(read);
    match &mut value {
        Reply::Map(pairs) => pairs.sort(),
        Reply::Set(members) => members.sort(),
        _ => {}
    }
    (h.request(&[b"PEXPIRETIME", key]), value)
}

pub type Data = BTreeMap<(usize, Vec<u8>), (Reply, Reply)>;

/// Everything in every database, read through a client of its own.
pub fn all_data(h: &mut Harness) -> Data {
    let reader = h.connect();
    let writer = std::mem::replace(&mut h.client, reader);
    h.call("HELLO 3");
    let mut data = Data::new();
    for db in 0..h.engine.keyspace.databases() {
        h.call(&format!("SELECT {db}"));
        for key in h.call("KEYS *").items().unwrap() {
            let key = key.bytes().unwrap();
            data.insert((db, key.to_vec()), contents(h, key));
        }
    }
    h.engine.disconnect(std::mem::replace(&mut h.client, writer));
    data
}

#[track_caller]
pub fn assert_same_data(one: &Data, other: &Data, context: &str) {
    for place in one.keys().chain(other.keys()) {
        assert_eq!(
            one.get(place),
            other.get(place),
            "{context}: {} {}",
            place.0,
            place.1.escape_ascii()
        );
    }
}

#[test]
fn replaying_the_propagated_stream_later_reproduces_the_keyspace() {
    let mut propagating = BTreeSet::new();
    for (seed, settings) in [(1, String::new()), (2, TINY_LIMITS.concat().join(" "))] {
        let (mut origin, mut copy) =
            (Harness::configured(&settings), Harness::configured(&settings));
        origin.engine.set_propagating(true);
        // The copy runs a day late, and has drawn other random numbers.
        copy.engine.keyspace.set_expiry_mode(ExpiryMode::Ignore);
        copy.advance_ms(86_400_000);
        copy.send(b"SADD s a b c\r\nSPOP s\r\nDEL s\r\n");
        let mut generator = Generator::new(seed, &FAMILIES);
        for step in 1..=15_000 {
            for request in generator.next_step() {
                let changes = origin.engine.keyspace.journal.changes;
                origin.request(&request);
                if origin.engine.keyspace.journal.changes != changes {
                    propagating.insert(command_name(&request).to_lowercase());
                }
                let stream = origin.engine.propagation.stream.take_bytes();
                assert!(!copy.send(&stream).iter().any(Reply::is_error), "{}", show(&request));
            }
            origin.advance_ms(if step % 700 == 0 { 1_000_000_000 } else { 3 });
            if step % 500 == 0 {
                origin.tick();
                copy.send(&origin.engine.propagation.stream.take_bytes());
                assert_same_data(
                    &all_data(&mut origin),
                    &all_data(&mut copy),
                    &format!("seed {seed} step {step}"),
                );
            }
        }
    }
    let writes = TABLE.all().iter().filter(|command| command.flags.contains(Flags::WRITE));
    assert_eq!(propagating, writes.map(|command| command.full_name.clone()).collect());
}
