//! Replication between Ruddle and the peers, in every direction.

mod commands;
mod links;
mod manual;
mod pairings;
mod proxy;
mod sentinel;
mod valkey;

use std::path::{Path, PathBuf};

use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle, wait_until};
use crate::support::wire::Reply;

/// A peer would wait for more replicas to share its snapshot.
const NO_DELAY: [&str; 2] = ["--repl-diskless-sync-delay", "0"];

fn start(program: impl AsRef<Path>, arguments: &[&str]) -> Server {
    Server::start(program, &[&NO_DELAY, arguments].concat())
}

#[track_caller]
fn tell(server: &Server, command: &str) {
    assert_eq!(server.connect().say(command), Reply::ok(), "{command}");
}

/// A field of INFO, which is empty if it is absent.
fn field(server: &Server, name: &str) -> String {
    server.connect().info("default").remove(name).unwrap_or_default()
}

fn count(server: &Server, name: &str) -> u64 {
    field(server, name).parse().unwrap()
}

fn follow(replica: &Server, port: u16) {
    tell(replica, &format!("REPLICAOF 127.0.0.1 {port}"));
}

/// Waits until the replica has all that the master, which must be idle, has propagated.
#[track_caller]
fn catch_up(replica: &Server, master: &Server) {
    let mut connections = [replica, master].map(Server::connect);
    wait_until("the replica has caught up", || {
        let [replica, master] = connections.each_mut().map(|it| it.info("replication"));
        assert!(
            replica
                .get("master_link_error")
                .is_none_or(|error| !error.contains("cannot be applied")),
            "{}",
            replica["master_link_error"],
        );
        replica.get("master_link_status").is_some_and(|status| status == "up")
            && master.get("slave0").is_some_and(|line| line.contains("state=online"))
            && ["master_replid", "master_repl_offset"].iter().all(|&it| replica[it] == master[it])
    });
}

/// A master and its replica, which has caught up.
fn linked(master: &Path, replica: &Path, arguments: &[&str]) -> [Server; 2] {
    let [master, replica] = [master, replica].map(|program| start(program, arguments));
    follow(&replica, master.port());
    catch_up(&replica, &master);
    [master, replica]
}

/// Ruddle as the master of Redis, and the reverse.
fn both_ways() -> [[PathBuf; 2]; 2] {
    let (redis, ruddle) = (Peer::Redis.server(), ruddle());
    [[ruddle.clone(), redis.clone()], [redis, ruddle]]
}
