//! Whatever changes a key must trip its watches, invalidate it and reach the log. What changed is
//! found by comparing the data, so a handler's own report plays no part.

use std::collections::BTreeSet;

use ruddle::commands::TABLE;
use ruddle::engine::{ClientSlot, Flags};

use crate::harness::{Harness, read_all};
use crate::pubsub::client_after;
use crate::support::contents::all_data;
use crate::support::generator::{FAMILIES, Generator, Request, TINY_LIMITS, command_name, request};
use crate::support::wire::{Reply, show};

type Place = (usize, Vec<u8>);

/// A client that watches one key and has it cached.
fn observe(h: &mut Harness, (db, key): &Place) -> ClientSlot {
    let observer = client_after(h, &format!("HELLO 3; CLIENT TRACKING ON; SELECT {db}"));
    let usual = std::mem::replace(&mut h.client, observer);
    for command in ["WATCH", "EXISTS"] {
        h.request(&request(command, [key.clone()]));
    }
    std::mem::replace(&mut h.client, usual)
}

/// Runs a request, and ends it if it blocks.
fn run(h: &mut Harness, sent: &Request) {
    let mut bytes = Vec::new();
    crate::support::wire::encode(sent, &mut bytes);
    h.send(&bytes);
    h.engine.unblock(h.client, None);
}

#[test]
fn every_change_trips_watches_invalidates_and_is_logged() {
    let writes = TABLE.all().iter().filter(|command| command.flags.contains(Flags::WRITE));
    let mut unproven: BTreeSet<_> = writes.map(|command| command.full_name.clone()).collect();
    // The scout runs each request first, to learn which keys the subject's observers must follow.
    let settings = TINY_LIMITS.concat().join(" ");
    let (mut scout, mut subject) = (Harness::configured(&settings), Harness::configured(&settings));
    subject.engine.set_propagating(true);
    let mut generator = Generator::new(1, &FAMILIES);
    let mut before = all_data(&mut scout.engine.keyspace);
    for step in 1.. {
        if step > 3_000 && unproven.is_empty() {
            break;
        }
        assert!(step < 30_000, "never changed any data: {unproven:?}");
        let mut requests = generator.next_step();
        // Little data keeps the comparison quick.
        if step % 100 == 0 {
            requests.push(request("FLUSHALL", []));
            generator.forget_data();
        }
        for sent in requests {
            run(&mut scout, &sent);
            let after = all_data(&mut scout.engine.keyspace);
            let places = before.keys().chain(after.keys());
            let changed: BTreeSet<_> =
                places.filter(|at| before.get(at) != after.get(at)).collect();
            let observers: Vec<_> = changed.iter().map(|at| observe(&mut subject, at)).collect();
            run(&mut subject, &sent);
            let logged = !subject.engine.propagation.stream.take_bytes().is_empty();
            for (observer, (db, key)) in observers.into_iter().zip(changed) {
                let client = &mut subject.engine.clients[observer];
                let names_key = |push: &Reply| {
                    let keys = &push.items().expect("an invalidation")[1];
                    keys.is_null() || keys.items() == Some(&[Reply::Bulk(key.clone())])
                };
                let invalidated = read_all(&client.output.take_bytes()).iter().any(names_key);
                assert_eq!(
                    (client.watch.is_tripped(), invalidated, logged),
                    (true, true, true),
                    "{} changed {} in database {db}",
                    show(&sent),
                    key.escape_ascii()
                );
                subject.engine.disconnect(observer);
                unproven.remove(&command_name(&sent));
            }
            before = after;
        }
    }
}
