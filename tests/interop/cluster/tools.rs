//! `redis-cli --cluster` and `redis-benchmark --cluster`.

use std::process::Command;

use super::Kind::{Redis, Ruddle};
use super::{Kind, LIMIT, Node, apart, create, manage, master_of, settle};
use crate::child::succeed;
use crate::support::cluster::{ask, id_of, key_in, tell, view_of};
use crate::support::peers::Peer;
use crate::support::process::wait_until;
use crate::tls::words;

fn use_every_tool(kinds: [Kind; 3], newcomer: Kind) {
    let mut nodes = create(&kinds, 0);
    let (entry, first) = (nodes[0].address(), id_of(&nodes[0]));
    let keys: Vec<_> = (0..8).map(key_in).collect();
    keys.iter().for_each(|key| tell(&nodes[0], &format!("SET {key} {key}")));
    let check = |nodes: &[Node]| {
        settle(nodes);
        let report = manage(&format!("check {entry} --cluster-search-multiple-owners"));
        assert!(report.contains("[OK] 8 keys in") && !report.contains("WARNING"), "{report}");
    };
    assert!(manage(&format!("info {entry}")).contains("8 keys | 5461 slots"));

    nodes.push(Node::start(newcomer, 3, ""));
    let new = id_of(&nodes[3]);
    manage(&format!("add-node {} {entry}", nodes[3].address()));
    check(&nodes);
    manage(&format!("reshard {entry} --cluster-from {first} --cluster-to {new} --cluster-slots 4"));
    check(&nodes);
    assert_eq!(ask(&nodes[3], "DBSIZE"), "4");

    // A move that was broken off, with one of the slot's two keys on each side.
    let twin = format!("{{{}}}twin", keys[4]);
    tell(&nodes[0], &format!("SET {twin} 1"));
    tell(&nodes[3], &format!("CLUSTER SETSLOT 4 IMPORTING {first}"));
    tell(&nodes[0], &format!("CLUSTER SETSLOT 4 MIGRATING {new}"));
    tell(&nodes[0], &format!("MIGRATE 127.0.0.1 {} {twin} 0 60000", nodes[3].port()));
    manage(&format!("fix {entry}"));
    settle(&nodes);
    let owner = nodes.iter().find(|node| ask(node, &format!("GET {}", keys[4])) == keys[4]);
    assert_eq!(ask(owner.expect("one node has the key"), &format!("DEL {twin}")), "1");

    // redis-cli gives up if a node that it has emptied becomes a replica before it has finished.
    tell(&nodes[3], "CONFIG SET cluster-allow-replica-migration no");
    manage(&format!("rebalance {entry} --cluster-weight {new}=0"));
    check(&nodes);
    assert_eq!(view_of(&nodes[0])[&new].len(), 8, "it has no slots left");
    manage(&format!("del-node {entry} {new}"));
    let left = nodes.pop().unwrap();
    wait_until("it is alone and empty", || {
        view_of(&left).len() == 1 && ask(&left, "DBSIZE") == "0"
    });
    check(&nodes);

    nodes.push(Node::start(newcomer, 4, ""));
    manage(&format!(
        "add-node {} {entry} --cluster-slave --cluster-master-id {first}",
        nodes[3].address()
    ));
    check(&nodes);
    assert_eq!(master_of(&nodes[3], &nodes).map(|master| master.address()), Some(entry));

    let mut benchmark = Command::new(Peer::Redis.benchmark());
    let line = format!("--cluster -h 127.0.0.1 -p {} -q -n 600 -c 6 -t set,get,mset", entry.port());
    let report = succeed(benchmark.args(words(&line)), LIMIT);
    assert_eq!(report.output.matches("requests per second").count(), 3, "{}", report.output);
    assert!(!report.errors.contains("rror"), "{}", report.errors);
    for master in &nodes[..3] {
        assert!(master.connect().info("commandstats").contains_key("cmdstat_mset"));
    }
}

#[test]
fn the_tools_manage_ruddle() {
    apart(|| use_every_tool([Ruddle; 3], Ruddle));
}

#[test]
fn the_tools_manage_a_mixed_cluster() {
    apart(|| use_every_tool([Ruddle, Redis, Ruddle], Redis));
}
