//! A subscriber on each server, to compare their keyspace notifications.

use ruddle::text::integer;

use crate::pair::{Pair, Protocol};
use crate::support::generator::{Request, command_name, is_keyword};
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply, quote};

/// A channel and the key that was published on it.
type Event = (String, Vec<u8>);

pub struct Listeners(Pair<Connection>);

impl Listeners {
    /// Turns on every class of event.
    pub fn new(servers: &Pair<Server>) -> Listeners {
        let mut connections = servers.connect(Protocol::Resp3);
        let set = connections.call(&["CONFIG", "SET", "notify-keyspace-events", "EAnocm"]);
        assert!(set.agrees() && set.redis == Reply::ok(), "{}", set.show());
        connections.call(&["PSUBSCRIBE", "__keyevent@*"]);
        Listeners(connections)
    }

    /// The events since the last call, of all the commands that have been answered.
    pub fn take(&mut self) -> Pair<Vec<Event>> {
        self.0.map_mut(|connection| {
            let (mut events, mut reply) = (Vec::new(), connection.call(&["PING"]));
            while let Reply::Push(message) = &reply {
                let channel = message[2].text().expect("a channel").replace("__keyevent", "");
                events.push((channel, message[3].bytes().expect("a key").to_vec()));
                reply = connection.receive().expect("a message or a pong");
            }
            events
        })
    }

    /// Fails with the keys of the first events that differ, and the events around them.
    pub fn compare<'a>(
        &mut self,
        requests: impl Iterator<Item = &'a Request>,
        mut replies: impl Iterator<Item = &'a Reply>,
    ) -> Result<(), (Vec<Vec<u8>>, String)> {
        let exempt: Vec<_> = requests.filter(|sent| differs_on_purpose(sent)).flatten().collect();
        let compares_misses = !replies.any(has_bad_weight);
        let mut events = self.take();
        events.map_mut(|events| {
            events.retain(|(name, key)| !name.ends_with("expired") && !exempt.contains(&key));
            events.retain(|(name, _)| compares_misses || !name.ends_with("keymiss"));
            // SORT looks keys up in the order of a set's members, which is each server's own.
            let both_miss = |a: &Event, b: &Event| a.0 == b.0 && a.0.ends_with("keymiss");
            events.chunk_by_mut(both_miss).for_each(<[_]>::sort);
        });
        if events.agrees() {
            return Ok(());
        }
        let same = events.redis.iter().zip(&events.ruddle).take_while(|(a, b)| a == b).count();
        let around = events.map(|events| {
            let shown = events.iter().skip(same.saturating_sub(2)).take(6);
            shown.map(|(name, key)| format!("{name} {:.30}", quote(key))).collect::<Vec<_>>()
        });
        let first = events.redis.get(same).into_iter().chain(events.ruddle.get(same));
        let keys = first.map(|(_, key)| key.clone()).collect();
        Err((keys, format!("the notifications differ:\n{}", around.show())))
    }
}

/// Ruddle's SORT stops at a weight that is no number, so which keys it missed by then depends on
/// the order of a set's members. Redis looks them all up first.
fn has_bad_weight(reply: &Reply) -> bool {
    match reply {
        Reply::Error(text) => text.starts_with(b"ERR One or more scores"),
        _ => reply.items().is_some_and(|items| items.iter().any(has_bad_weight)),
    }
}

fn differs_on_purpose(sent: &Request) -> bool {
    /// In seconds or in milliseconds, generated deadlines are long past or far above this.
    const PAST: i64 = 2_000_000_000;
    let is_past = |word: &[u8], unit| integer::parse(word).is_some_and(|time| time / unit < PAST);
    match command_name(sent).as_str() {
        // Given a deadline that has passed, Redis stores the keys and lets them expire some time
        // later. Ruddle deletes them, as both do for SET.
        "msetex" => sent.windows(2).any(|pair| {
            (is_keyword(&pair[0], "EXAT") && is_past(&pair[1], 1))
                || (is_keyword(&pair[0], "PXAT") && is_past(&pair[1], 1000))
        }),
        // A write that overflows still lengthens the string, which only Ruddle announces.
        "bitfield" => sent.iter().any(|word| is_keyword(word, "FAIL")),
        _ => false,
    }
}
