//! Serialized values and files pass between Ruddle and both peers.

use std::fs;

use ruddle::keyspace::{AnyView, FrozenEntry, RestoredValue};
use ruddle::persistence::rdb;

use crate::support::contents::{Contents, LIMITS};
use crate::support::peers::Peer;
use crate::support::process::{self, Server};
use crate::support::samples::samples;
use crate::support::wire::{Connection, Reply};

/// Long elements stay in listpacks, and the peer checks all that it is given.
const ROOMY: &str = "--hash-max-listpack-value 30000 --set-max-listpack-value 30000 \
    --zset-max-listpack-value 30000 --sanitize-dump-payload yes";

/// Returns the size of the payload.
fn carry(sample: &Contents, from: &mut Connection, to: &mut Connection) -> usize {
    from.call(&["DEL", "k"]);
    assert!(!from.call(&sample.fill(b"k")).is_error());
    let dumped = from.call(&["DUMP", "k"]);
    let payload = dumped.bytes().expect("a payload");
    let reply = to.call(&[&b"RESTORE"[..], b"k", b"0", payload, b"REPLACE"]);
    let shown = payload[..payload.len().min(80)].escape_ascii();
    assert_eq!(reply, Reply::ok(), "{shown}");
    assert!(Contents::read(to, b"k").sorted() == sample.clone().sorted(), "{shown}");
    payload.len()
}

#[test]
fn payloads_pass_both_ways_and_are_about_as_small() {
    for peer in Peer::ALL {
        for (seed, arguments) in [(1, vec![]), (2, ROOMY.split_whitespace().collect())] {
            let servers = [peer.server(), process::ruddle()].map(|p| Server::start(p, &arguments));
            let [mut theirs, mut ours] = servers.each_ref().map(Server::connect);
            let (mut their_size, mut our_size) = (0, 0);
            for sample in samples(seed, 9000) {
                their_size += carry(&sample, &mut theirs, &mut ours);
                our_size += carry(&sample, &mut ours, &mut theirs);
            }
            println!("{peer:?}: {our_size} bytes against {their_size}");
            assert!(our_size < their_size * 11 / 10);
        }
    }
}

#[test]
fn both_peers_load_a_written_file() {
    const DEADLINE: i64 = 4_200_000_000_000;
    let (folder, samples) = (tempfile::tempdir().unwrap(), samples(3, 9000));
    let mut writer = rdb::Writer::new(Vec::new(), &[("ctime", "1".into())], true).unwrap();
    for (index, sample) in samples.iter().enumerate() {
        let mut buffer = Vec::new();
        let value = rdb::undump(&sample.plain_payload(), &LIMITS, usize::MAX, &mut buffer).unwrap();
        let view = match &value {
            RestoredValue::Borrowed(text) => AnyView::Str(*text),
            RestoredValue::Owned(object) => object.view(),
        };
        writer
            .entry(FrozenEntry::new(index % 2, index.to_string().as_bytes(), Some(DEADLINE), view))
            .unwrap();
    }
    fs::write(folder.path().join("dump.rdb"), writer.finish().unwrap()).unwrap();
    for peer in Peer::ALL {
        let dir = folder.path().to_str().unwrap();
        let server =
            Server::start(peer.server(), &["--dir", dir, "--sanitize-dump-payload", "yes"]);
        let mut connection = server.connect();
        for (index, sample) in samples.iter().enumerate() {
            let key = index.to_string();
            connection.call(&["SELECT", &(index % 2).to_string()]);
            assert_eq!(connection.call(&["PEXPIRETIME", &key]), Reply::Integer(DEADLINE));
            let found = Contents::read(&mut connection, key.as_bytes());
            assert!(found.sorted() == sample.clone().sorted(), "{peer:?}: sample {index}");
        }
    }
}
