//! `redis-cli --cluster reshard` between two of three nodes of one kind.

use std::process::{Command, Stdio};
use std::time::Instant;

use super::{KEYS, as_node, wait_for_cluster};
use crate::lineup::{Lineup, at_once, interleave, key_count};
use crate::report;
use crate::support::peers::Peer;
use crate::support::process::Server;
use crate::support::wire::Reply;

pub const SLOTS: u64 = 200;
const BATCH: u64 = 1000;

/// Each contestant's median, in nanoseconds.
pub fn times(lineup: &Lineup, rounds: usize) -> Vec<f64> {
    let clusters = at_once(0..lineup.count(), |index| create(lineup, index));
    let samples = interleave(clusters.len(), rounds, |index| reshard(&clusters[index]));
    samples.into_iter().map(report::median).collect()
}

fn create(lineup: &Lineup, index: usize) -> [Server; 3] {
    let nodes = [(); 3].map(|()| as_node(|arguments| lineup.start_beside_load(index, arguments)));
    let addresses = nodes.each_ref().map(|node| node.address().to_string());
    manage(&format!("create {}", addresses.join(" ")));
    nodes.iter().for_each(wait_for_cluster);
    let mut connections = nodes.each_ref().map(Server::connect);
    let request = |key| ["SET".to_owned(), format!("key:{key:012}"), format!("{key:032}")];
    for first in (0..KEYS).step_by(BATCH as usize) {
        let mut requests: Vec<_> = (first..first + BATCH).map(request).collect();
        // Each node takes its own keys and refuses the rest.
        for connection in &mut connections {
            let mut replies = connection.pipeline(&requests).into_iter();
            requests.retain(|_| replies.next() != Some(Reply::ok()));
        }
    }
    assert_eq!(nodes.iter().map(key_count).sum::<u64>(), KEYS, "keys loaded");
    nodes
}

fn reshard(nodes: &[Server; 3]) -> f64 {
    let [from, to, _] = nodes
        .each_ref()
        .map(|node| node.connect().say("CLUSTER MYID").text().expect("a node's name").to_owned());
    let (before, start) = (key_count(&nodes[1]), Instant::now());
    let entry = nodes[0].address();
    manage(&format!(
        "reshard {entry} --cluster-from {from} --cluster-to {to} --cluster-slots {SLOTS}"
    ));
    let elapsed = start.elapsed();
    let (moved, share) = (key_count(&nodes[1]) - before, KEYS * SLOTS / 16384);
    assert!(moved.abs_diff(share) < share / 10, "{SLOTS} slots moved {moved} keys");
    assert_eq!(nodes.iter().map(key_count).sum::<u64>(), KEYS, "keys after resharding");
    elapsed.as_nanos() as f64
}

fn manage(words: &str) {
    let output = Command::new(Peer::Redis.cli())
        .arg("--cluster")
        .args(words.split(' '))
        .arg("--cluster-yes")
        .stdin(Stdio::null())
        .output()
        .expect("run redis-cli");
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{words} failed: {}", String::from_utf8_lossy(&said));
}
