//! The replies of the commands that save, wait and stop.

use std::time::UNIX_EPOCH;

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::generator::request;
use crate::support::process::Server;

/// Commands that are separated by `; ` are pipelined, so that a snapshot cannot end between them.
fn compare(arguments: &[&str], lines: &[&str]) {
    let mut found = Vec::new();
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let servers = Pair::start(arguments);
        let mut connections = servers.connect(protocol);
        for line in lines {
            servers.map(Server::wait_for_snapshots);
            let requests: Vec<_> = line.split("; ").map(|words| request(words, [])).collect();
            let replies = connections.pipeline(&requests);
            let differing = replies.iter().filter(|replies| !replies.agrees());
            found.extend(differing.map(|replies| format!("{line}\n{}", replies.show())));
        }
    }
    assert_no_disagreements(&found);
}

#[test]
fn without_the_log() {
    compare(
        &[],
        &[
            "SET k v; SAVE; SAVE now; LASTSAVE now",
            "BGSAVE; BGSAVE; BGSAVE SCHEDULE",
            "BGSAVE schedule; BGREWRITEAOF; BGREWRITEAOF",
            "BGSAVE later; BGSAVE SCHEDULE SCHEDULE",
            "BGREWRITEAOF; BGREWRITEAOF; BGSAVE SCHEDULE",
            "BGREWRITEAOF now",
            "WAITAOF 1 0 0; WAITAOF 0 0 0; WAITAOF 0 1 1",
            "SHUTDOWN later; SHUTDOWN SAVE NOSAVE; SHUTDOWN ABORT; SHUTDOWN abort abort",
            "SHUTDOWN ABORT NOW; SHUTDOWN FORCE ABORT; SHUTDOWN NOSAVE ABORT; SHUTDOWN NOW later",
        ],
    );
}

#[test]
fn with_the_log() {
    compare(
        &["--appendonly", "yes", "--appendfsync", "always"],
        &[
            "WAITAOF 1 0 0; WAITAOF 0 0 0",
            "SET k v; WAITAOF 1 0 0; WAITAOF 0 0 0; WAITAOF 1 1 1",
            "WAITAOF 1 0; WAITAOF 2 0 0; WAITAOF -1 0 0; WAITAOF x 0 0; WAITAOF x x x",
            "WAITAOF 1 -1 0; WAITAOF 1 x 0; WAITAOF 1 x x",
            "WAITAOF 1 0 -1; WAITAOF 1 0 x; WAITAOF 1 0 0.5; WAITAOF 1 0 9223372036854775807",
            "BGREWRITEAOF; BGREWRITEAOF",
            "CONFIG SET appendonly no; WAITAOF 1 0 0; WAITAOF 0 0 0",
        ],
    );
}

#[test]
fn lastsave_is_the_time_of_the_last_dump() {
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
    Pair::start(&[]).connect(Protocol::Resp2).map_mut(|connection| {
        let before = now();
        connection.say("SAVE");
        let saved = connection.say("LASTSAVE").integer().unwrap();
        assert!((before..=now()).contains(&saved));
        assert_eq!(connection.info("persistence")["rdb_last_save_time"], saved.to_string());
    });
}
