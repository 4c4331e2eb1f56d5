//! Whatever changes a key must trip its watches, invalidate it and reach the log. What changed is
//! found by comparing the data, so a handler's own report plays no part.

use std::collections::{BTreeMap, BTreeSet};

use ruddle::commands::TABLE;
use ruddle::engine::{Client, ClientSlot, Flags};

use crate::harness::{Harness, read_all};
use crate::pubsub::client_after;
use crate::support::contents::{Contents, Data, all_data};
use crate::support::generator::{
    FAMILIES, Family, Generator, Request, TINY_LIMITS, full_name, request,
};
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
    // What a stream remembers of its producers is not among the data that is compared.
    unproven.retain(|name| !["xcfgset", "xidmprecord"].contains(&name.as_str()));
    // The one needs a socket, and the other is `RESTORE` under another name.
    unproven.retain(|name| !["migrate", "restore-asking"].contains(&name.as_str()));
    let mut h = Harness::configured(&TINY_LIMITS.concat().join(" "));
    h.start_logging();
    let mut generator = Generator::new(1, &FAMILIES);
    // A key is followed from when it first exists. Names recur, so creations are seen too.
    let (mut observers, mut before) = (BTreeMap::<Place, ClientSlot>::new(), Data::new());
    for step in 1.. {
        if step > 1_000 && unproven.is_empty() {
            break;
        }
        assert!(step < 30_000, "never changed any data: {unproven:?}");
        // Among all the families, the geo commands seldom find the data that they need.
        let geo_is_left = unproven.iter().any(|name| name.starts_with("geo"));
        if step > 1_000 && step % 100 == 1 {
            let geo = [Family::named("geo").unwrap()];
            generator = Generator::new(step, if geo_is_left { &geo } else { &FAMILIES });
        }
        let mut requests = generator.next_step();
        // Little data keeps the comparison quick.
        if step % 100 == 0 {
            requests.push(request("FLUSHALL", []));
            generator.forget_data();
        }
        for sent in requests {
            run(&mut h, &sent);
            let after = all_data(&mut h.engine.keyspace);
            let logged = !h.engine.propagation.log.stream.take_bytes().is_empty();
            for place in before.keys().chain(after.keys()) {
                if before.get(place) != after.get(place)
                    && let Some(&observer) = observers.get(place)
                {
                    let client = &h.engine.clients[observer];
                    // A change of a HyperLogLog's layout is not announced.
                    let is_exempt = sent[0].eq_ignore_ascii_case(b"PFDEBUG")
                        || without_progress(&before, place) == without_progress(&after, place);
                    assert_eq!(
                        (
                            is_exempt || client.watch.is_tripped(),
                            is_exempt || is_invalidated(client, &place.1),
                            logged
                        ),
                        (true, true, true),
                        "{} changed {} in database {}",
                        show(&sent),
                        place.1.escape_ascii(),
                        place.0
                    );
                    unproven.remove(&full_name(&sent));
                }
            }
            for (place, observer) in &mut observers {
                let client = &h.engine.clients[*observer];
                if client.watch.is_tripped() || client.unsent() > 0 {
                    h.engine.disconnect(*observer);
                    *observer = observe(&mut h, place);
                }
            }
            for place in after.keys() {
                observers.entry(place.clone()).or_insert_with(|| observe(&mut h, place));
            }
            before = after;
        }
        if step % 500 == 0 {
            std::mem::take(&mut observers).into_values().for_each(|old| h.engine.disconnect(old));
        }
    }
}

/// As in Redis, a change to a stream's groups or to its record of the past is only logged.
fn without_progress(data: &Data, place: &Place) -> Option<(Option<i64>, Contents)> {
    let mut held = data.get(place).cloned();
    if let Some((_, Contents::Stream(stream))) = &mut held {
        (stream.groups, stream.last_id, stream.max_deleted_id, stream.entries_added) =
            Default::default();
    }
    held
}

fn is_invalidated(client: &Client, key: &[u8]) -> bool {
    read_all(&client.output.pieces().collect::<Vec<_>>().concat()).iter().any(|push| {
        let keys = &push.items().expect("an invalidation")[1];
        keys.is_null() || keys.items() == Some(&[Reply::Bulk(key.into())])
    })
}
