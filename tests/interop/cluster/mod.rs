//! Cluster mode, beside Redis and together with it.
//!
//! Nodes keep dialling those that have gone, so every test has a network of its own. That also
//! leaves it free to choose its ports.

mod failover;
mod load;
mod migrate;
mod replies;
mod routing;
mod tools;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::child::succeed;
use crate::isolation::isolated;
use crate::support::cluster::{id_of, tell, view_of, wait_until_following, wait_until_up};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle, wait_until};
use crate::tls::words;

const FIRST_PORT: u16 = 7550;
const LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Redis,
    Ruddle,
}

impl Kind {
    fn program(self) -> PathBuf {
        if self == Kind::Redis { Peer::Redis.server() } else { ruddle() }
    }
}

fn apart(test: impl FnOnce()) {
    Peer::Redis.prefix();
    isolated(test);
}

struct Node {
    server: Server,
    folder: TempDir,
}

impl Deref for Node {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

impl Node {
    fn start(kind: Kind, number: u16, settings: &str) -> Node {
        Node::start_in(TempDir::new().unwrap(), kind, FIRST_PORT + number, settings)
    }

    fn start_in(folder: TempDir, kind: Kind, port: u16, settings: &str) -> Node {
        let line = format!(
            "--port {port} --cluster-enabled yes --appendonly yes --repl-diskless-sync-delay 0 \
             {settings}"
        );
        Node { server: Server::start_in(kind.program(), folder.path(), &words(&line)), folder }
    }

    /// Kills it, unless it has exited, and starts a server of that kind on its port and files.
    fn restart_as(mut self, kind: Kind) -> Node {
        self.server.kill();
        Node::start_in(self.folder, kind, self.server.port(), "")
    }
}

/// Runs `redis-cli --cluster`, which must succeed.
#[track_caller]
fn manage(line: &str) -> String {
    let mut cli = Command::new(Peer::Redis.cli());
    cli.arg("--cluster").args(words(line)).arg("--cluster-yes").env("TERM", "dumb");
    succeed(&mut cli, LIMIT).output
}

/// A cluster of masters, or of as many masters as replicas. The masters come first.
fn create(kinds: &[Kind], replicas: usize) -> Vec<Node> {
    let nodes: Vec<_> = kinds.iter().zip(0..).map(|(&it, at)| Node::start(it, at, "")).collect();
    let addresses: Vec<_> = nodes.iter().map(|node| node.address().to_string()).collect();
    manage(&format!("create {} --cluster-replicas {replicas}", addresses.join(" ")));
    settle(&nodes);
    nodes
}

/// Waits until the nodes know just each other, agree on roles and slots, and have their data.
#[track_caller]
fn settle(nodes: &[Node]) {
    let account = |node: &Node| -> BTreeSet<_> {
        let lines = view_of(node).into_values();
        let without_self = |flags: &str| flags.replace("myself,", "");
        lines
            .map(|it| [&[it[0].clone(), without_self(&it[2])], &it[3..4], &it[8..]].concat())
            .collect()
    };
    wait_until("the nodes agree", || {
        let first = account(&nodes[0]);
        first.len() == nodes.len() && nodes.iter().all(|node| account(node) == first)
    });
    for node in nodes {
        wait_until_up(node);
        if let Some(master) = master_of(node, nodes) {
            wait_until_following(node, master);
        }
    }
}

fn master_of<'a>(replica: &Node, nodes: &'a [Node]) -> Option<&'a Node> {
    let master = &view_of(replica)[&id_of(replica)][3];
    nodes.iter().find(|node| id_of(node) == *master)
}

fn replica_of<'a>(master: &Node, nodes: &'a [Node]) -> &'a Node {
    let follows =
        |node: &&Node| master_of(node, nodes).is_some_and(|it| it.port() == master.port());
    nodes.iter().find(follows).expect("it has a replica")
}

#[track_caller]
fn wait_until_master(node: &Node) {
    wait_until("it is a master", || node.connect().info("replication")["role"] == "master");
}

fn switch_to(replica: &Node, nodes: &[Node]) {
    tell(replica, "CLUSTER FAILOVER");
    wait_until_master(replica);
    settle(nodes);
}
