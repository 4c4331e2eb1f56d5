//! A node of each kind, in the same state, gives the same replies.

use std::fs;

use ruddle::text::words;
use tempfile::TempDir;

use super::Kind::{Redis, Ruddle};
use super::{FIRST_PORT, Kind, Node, apart};
use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::cluster::wait_until_up;
use crate::support::process::wait_until;
use crate::support::wire::{Connection, Reply};

/// The others are silent, but are never suspected. Slots from 16000 up have no owner.
const NODE_FILE: &str = "\
$ME 127.0.0.1:7600@17600,,tls-port=0,shard-id=$ME myself,master - 0 0 1 connected 0-7999
$OTHER 127.0.0.1:7601@17601,other.example,tls-port=0,shard-id=$OTHER master - 0 0 2 connected 8000-15999
$REPLICA 127.0.0.1:7602@17602,,tls-port=0,shard-id=$OTHER slave $OTHER 0 0 2 connected
vars currentEpoch 2 lastVoteEpoch 0
";

/// Spells out the ids of nodes.
pub fn expand(text: &str) -> String {
    let names = [("$ME", "a"), ("$OTHER", "b"), ("$REPLICA", "c"), ("$NOBODY", "d")];
    names.iter().fold(text.into(), |text, (name, digit)| text.replace(name, &digit.repeat(40)))
}

fn start(kind: Kind, port: u16, node_file: &str, settings: &str) -> Node {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("nodes.conf"), expand(node_file)).unwrap();
    let settings = format!(
        "--cluster-node-timeout 3600000 --cluster-require-full-coverage no --appendonly no \
         {settings}"
    );
    Node::start_in(folder, kind, port, &settings)
}

pub fn twins() -> Pair<Node> {
    let announced = "--cluster-announce-port 7600 --cluster-announce-bus-port 17600";
    // Ruddle serves only once it has heard from the other master.
    let others_file =
        NODE_FILE.replace("myself,", "").replace("$OTHER master", "$OTHER myself,master");
    let other = start(Ruddle, 7601, &others_file, "--cluster-announce-hostname other.example");
    let ruddle = start(Ruddle, FIRST_PORT, NODE_FILE, announced);
    wait_until_up(&ruddle);
    drop(other);
    let redis = start(Redis, FIRST_PORT + 1, NODE_FILE, announced);
    wait_until_up(&redis);
    Pair { redis, ruddle }
}

/// Leaves out what depends on timing, on the order of a hash table, or on missing features.
fn comparable(line: &str, reply: Reply) -> Reply {
    let sorted = |mut items: Vec<Reply>| {
        items.sort();
        Reply::Array(items)
    };
    let without_times = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        Reply::Bulk([&words[..4], &words[6..7], &words[8..]].concat().join(" ").into())
    };
    let is_shared = |line: &&str| !line.contains("_stats_") && !line.contains("_migration_");
    match (line.split(' ').take(2).collect::<Vec<_>>().join(" ").as_str(), &reply) {
        (_, Reply::Error(_)) => reply,
        ("CLUSTER NODES", _) => sorted(reply.text().unwrap().lines().map(without_times).collect()),
        ("CLUSTER REPLICAS" | "CLUSTER SLAVES", Reply::Array(lines)) => {
            sorted(lines.iter().map(|line| without_times(line.text().unwrap())).collect())
        }
        ("CLUSTER SHARDS" | "CLUSTER GETKEYSINSLOT", Reply::Array(items)) => sorted(items.clone()),
        ("CLUSTER INFO", _) => {
            let lines = reply.text().unwrap().lines().filter(is_shared);
            Reply::Array(lines.map(|line| Reply::Bulk(line.into())).collect())
        }
        _ => reply,
    }
}

/// Runs lines on both sides, and lists the differences. See `replies.txt` for the form.
pub fn compare(script: &str, connect: impl Fn() -> Pair<Connection>) -> Vec<String> {
    let (mut found, mut main, mut waiting) = (Vec::new(), connect(), Vec::new());
    for (line, number) in script.lines().zip(1..) {
        let split = |line: &str| words::split(expand(line).as_bytes()).unwrap();
        let replies = match line.split_at_checked(2) {
            None | Some(("# ", _)) => continue,
            Some(("& ", request)) => {
                let mut other = connect();
                other.map_mut(|connection| {
                    // Both arrive together, so the second has run once the first is answered.
                    connection.queue(&["PING"]);
                    connection.queue(&split(request));
                    connection.receive().unwrap()
                });
                waiting.push(other);
                continue;
            }
            Some(("< ", which)) => waiting[which.parse::<usize>().unwrap()]
                .map_mut(|connection| connection.receive().expect("a reply is due")),
            Some(("~ ", text)) => {
                main.map_mut(|connection| {
                    wait_until(line, || {
                        connection.say("CLUSTER INFO").text().unwrap().contains(text)
                    });
                });
                continue;
            }
            _ => main.call(&split(line)),
        };
        let replies = replies.map(|reply| comparable(line, reply.clone()));
        if !replies.agrees() {
            found.push(format!("line {number}: {line}\n{}", replies.show()));
        }
    }
    found
}

fn compare_twins(protocol: Protocol) {
    let nodes = twins();
    let connect = || {
        let mut connections = nodes.map(|node| node.connect());
        if protocol == Protocol::Resp3 {
            connections.call(&["HELLO", "3"]);
        }
        connections
    };
    assert_no_disagreements(&compare(include_str!("replies.txt"), connect));
}

#[test]
fn replies_agree_in_resp2() {
    apart(|| compare_twins(Protocol::Resp2));
}

#[test]
fn replies_agree_in_resp3() {
    apart(|| compare_twins(Protocol::Resp3));
}

#[test]
fn replies_agree_outside_cluster_mode() {
    let servers = Pair::start(&[]);
    let script = "ASKING\nREADONLY\nREADWRITE\nCLUSTER\nCLUSTER NOTHING\nCLUSTER INFO\n\
                  CLUSTER KEYSLOT a\nCLUSTER SETSLOT x STABLE\nCLUSTER RESET a b\n\
                  CLUSTER SAVECONFIG\nCLUSTER GETKEYSINSLOT x y\nCLUSTER ADDSLOTSRANGE 1 2 3\n\
                  RESTORE-ASKING a 0 b";
    assert_no_disagreements(&compare(script, || servers.connect(Protocol::Resp2)));
}
