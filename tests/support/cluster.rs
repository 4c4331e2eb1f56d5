//! Nodes of a cluster, as their clients see them.

use std::collections::HashMap;

use ruddle::text::slot;

use super::process::{Server, wait_until};
use super::wire::Reply;

#[track_caller]
pub fn tell(node: &Server, command: &str) {
    assert_eq!(node.connect().say(command), Reply::ok(), "{command}");
}

#[track_caller]
pub fn ask(node: &Server, command: &str) -> String {
    match node.connect().say(command) {
        Reply::Error(text) => format!("-{}", text.escape_ascii()),
        Reply::Integer(number) => number.to_string(),
        reply => reply.text().map_or_else(|| format!("{reply:?}"), String::from),
    }
}

pub fn id_of(node: &Server) -> String {
    ask(node, "CLUSTER MYID")
}

/// The words of each line of `CLUSTER NODES`, by id.
pub fn view_of(node: &Server) -> HashMap<String, Vec<String>> {
    let words = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
    ask(node, "CLUSTER NODES").lines().map(words).map(|line| (line[0].clone(), line)).collect()
}

#[track_caller]
pub fn wait_until_up(node: &Server) {
    wait_until("the cluster is up", || ask(node, "CLUSTER INFO").contains("cluster_state:ok"));
}

/// Waits until the replica has all that its master has propagated so far.
#[track_caller]
pub fn wait_until_following(replica: &Server, master: &Server) {
    let offset_of = |info: &HashMap<String, String>| info["master_repl_offset"].parse::<u64>();
    let due = offset_of(&master.connect().info("replication")).unwrap();
    wait_until("the replica has caught up", || {
        let info = replica.connect().info("replication");
        info.get("master_port") == Some(&master.port().to_string())
            && info["master_link_status"] == "up"
            && offset_of(&info).unwrap() >= due
    });
}

/// A key in the given slot.
pub fn key_in(wanted: u16) -> String {
    (0..).map(|number| format!("k{number}")).find(|key| slot::of(key.as_bytes()) == wanted).unwrap()
}
