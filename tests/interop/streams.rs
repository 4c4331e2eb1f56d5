//! Replies about streams, which hold readings of each server's clock, and streams as payloads.

use crate::pair::{Pair, Protocol};
use crate::support::generator::{Request, command_name, request};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle};
use crate::support::wire::{Connection, Reply};

/// In milliseconds. Generated times that differ on purpose are hours apart.
const TOLERANCE: u64 = 60_000;

/// Whether two replies differ only by the clock, or by figures about the servers' own layouts.
pub fn agree_but_for_times(sent: &Request, replies: &Pair<Reply>) -> bool {
    let is_near = |a: i64, b: i64| (a < 0) == (b < 0) && a.abs_diff(b) <= TOLERANCE;
    if command_name(sent) == "xadd" {
        let times = replies.map(|id| id.text()?.strip_suffix("-0")?.parse::<i64>().ok());
        let is_automatic = sent[1] == b"clocked";
        return is_automatic && times.redis.zip(times.ruddle).is_some_and(|(a, b)| is_near(a, b));
    }
    let mut replies = replies.clone();
    let times = replies.map_mut(take_times);
    replies.agrees() && times.redis.iter().zip(&times.ruddle).all(|(a, b)| is_near(*a, *b))
}

/// Puts zero in place of each time and each figure about the layout, and returns the times.
fn take_times(reply: &mut Reply) -> Vec<i64> {
    let mut items: Vec<&mut Reply> = match reply {
        Reply::Array(items) => items.iter_mut().collect(),
        Reply::Map(pairs) => pairs.iter_mut().flat_map(|(name, value)| [name, value]).collect(),
        _ => return Vec::new(),
    };
    // A pending entry: its id, perhaps its owner or fields, a time and a count.
    if let [Reply::Bulk(_), .., Reply::Integer(time), Reply::Integer(_)] = &mut items[..] {
        return vec![std::mem::take(time)];
    }
    let mut times = Vec::new();
    for at in 0..items.len() {
        if let [Reply::Bulk(name), Reply::Integer(figure), ..] = &mut items[at..] {
            match &name[..] {
                b"seen-time" | b"active-time" | b"idle" | b"inactive" => {
                    times.push(std::mem::take(figure));
                }
                b"radix-tree-keys" | b"radix-tree-nodes" => *figure = 0,
                _ => {}
            }
        }
        times.extend(take_times(items[at]));
    }
    times
}

/// Restores `from`'s stream in `to`, checks that even its times came along, and gives the version.
fn carry(from: &mut Connection, to: &mut Connection) -> u8 {
    let payload = from.say("DUMP s").bytes().unwrap().to_vec();
    let version = payload[payload.len() - 10];
    assert_eq!(to.call(&request("RESTORE s 0", [payload, "REPLACE".into()])), Reply::ok());
    let [sent, received] = [from, to].map(|server| {
        let mut info = server.say("XINFO STREAM s FULL COUNT 0");
        (take_times(&mut info), info)
    });
    assert_eq!(sent, received);
    version
}

#[test]
fn a_stream_travels_whole_in_the_lowest_version_that_holds_it() {
    let servers = Pair::start(&[]);
    let Pair { mut redis, mut ruddle } = servers.connect(Protocol::Resp2);
    let long = "x".repeat(20_000);
    let entries = (1..400).map(|n| format!("XADD s {}-{n} f{} {n} g v", n / 7 * 5000, n / 150));
    let plain = [
        &format!("XADD s 9000000000000-0 {long} {long}"),
        "XDEL s 0-1 0-3 5000-8",
        "XGROUP CREATE s unread $",
        "XGROUP CREATE s g 0",
        "XREADGROUP GROUP g a COUNT 200 STREAMS s >",
        "XCLAIM s g b 0 0-4 0-6 TIME 77 RETRYCOUNT 9",
        "XGROUP CREATECONSUMER s g idle",
        "XDEL s 0-5",
    ];
    let stages: [(u8, Vec<String>); 4] = [
        (11, vec!["XGROUP CREATE s empty 0 MKSTREAM".into()]),
        (11, entries.chain(plain.map(String::from)).collect()),
        (13, vec!["XADD s IDMP p i * f v".into(), "XADD s IDMPAUTO q * f v".into()]),
        (14, vec!["XNACK s g FATAL IDS 2 0-6 0-2".into(), "XNACK s g FAIL IDS 1 0-4".into()]),
    ];
    for (version, commands) in stages {
        commands.iter().for_each(|sent| assert!(!redis.say(sent).is_error(), "{sent}"));
        carry(&mut redis, &mut ruddle);
        assert_eq!(carry(&mut ruddle, &mut redis), version);
    }
    for sent in ["XADD s IDMP p i * f other", "XREADGROUP GROUP g c COUNT 3 CLAIM 0 STREAMS s >"] {
        let mut replies = Pair { redis: redis.say(sent), ruddle: ruddle.say(sent) };
        // A released entry has been idle since 1970, by each server's clock.
        for reply in [&mut replies.redis, &mut replies.ruddle] {
            assert!(take_times(reply).iter().all(|&idle| idle > 1 << 40), "{sent}");
        }
        assert!(replies.agrees(), "{sent}\n{}", replies.show());
    }
}

#[test]
fn a_dump_and_a_base_take_the_version_that_their_streams_need() {
    let server = Server::start_on_disk(ruddle(), &[]);
    let mut connection = server.connect();
    for (signature, sent) in [
        ("REDIS0011", "XADD s 1-1 f v"),
        ("REDIS0013", "XCFGSET s IDMP-MAXSIZE 7"),
        ("REDIS0013", "XGROUP CREATE s g 0"),
        ("REDIS0014", "XNACK s g FAIL IDS 1 1-1 FORCE"),
        ("REDIS0011", "DEL s"),
    ] {
        for sent in [sent, "SAVE", "BGREWRITEAOF"] {
            assert!(!connection.say(sent).is_error(), "{sent}");
        }
        server.wait_for_snapshots();
        let dump = std::fs::read(server.folder().join("dump.rdb")).unwrap();
        assert!(dump.starts_with(signature.as_bytes()), "{sent}");
        for (name, log) in [("dump.rdb", "no"), ("appendonlydir", "yes")] {
            let copy = crate::data::folder_with(&server.folder().join(name), name);
            let peer = Server::start_in(Peer::Redis.server(), copy.path(), &["--appendonly", log]);
            crate::data::assert_holds(&peer, &crate::data::data_of(&server), sent);
        }
    }
}
