//! Elections, restarts and messages in clusters of both kinds.

use std::fs;

use tempfile::TempDir;

use super::Kind::{Redis, Ruddle};
use super::{
    FIRST_PORT, Kind, Node, apart, create, manage, replica_of, settle, switch_to, wait_until_master,
};
use crate::support::cluster::{
    ask, id_of, key_in, tell, view_of, wait_until_following, wait_until_up,
};
use crate::support::process::wait_until;
use crate::support::wire::Reply;
use crate::tls::make_files;

/// Kills the master of slot 0, waits for its replica's election, and brings it back as `kind`.
fn replace_by_election(nodes: &mut Vec<Node>, port: u16, kind: Kind) -> u16 {
    let set_timeout = |nodes: &[Node], millis: u32| {
        nodes.iter().for_each(|it| tell(it, &format!("CONFIG SET cluster-node-timeout {millis}")));
    };
    let (at, key) = (nodes.iter().position(|it| it.port() == port).unwrap(), key_in(0));
    tell(&nodes[at], &format!("SET {key} {port}"));
    let heir = replica_of(&nodes[at], nodes);
    wait_until_following(heir, &nodes[at]);
    let heir = heir.port();
    let mut fallen = nodes.remove(at);
    fallen.server.kill();
    set_timeout(nodes, 2000);
    let elected = nodes.iter().find(|node| node.port() == heir).unwrap();
    wait_until_master(elected);
    set_timeout(nodes, 15_000);
    wait_until_up(elected);
    assert_eq!(ask(elected, &format!("GET {key}")), port.to_string());
    nodes.insert(at, fallen.restart_as(kind));
    settle(nodes);
    assert_eq!(ask(&nodes[at], &format!("GET {key}")), format!("-MOVED 0 127.0.0.1:{heir}"));
    heir
}

/// Each subscriber hears each message once, whichever node it was published on.
fn check_messages(nodes: &[Node]) {
    let mut listeners: Vec<_> = nodes.iter().map(|node| node.connect()).collect();
    listeners.iter_mut().for_each(|listener| drop(listener.say("SUBSCRIBE news")));
    let large = "x".repeat(300_000);
    for (at, node) in nodes.iter().enumerate() {
        for text in [&at.to_string(), &large] {
            assert_eq!(ask(node, &format!("PUBLISH news {text}")), "1");
            for listener in &mut listeners {
                assert_eq!(listener.receive().unwrap().items().unwrap()[2].text(), Some(&**text));
            }
        }
    }
    let (channel, shard) = (key_in(0), [&nodes[0], replica_of(&nodes[0], nodes)]);
    let mut listeners = shard.map(|node| node.connect());
    listeners.iter_mut().for_each(|listener| drop(listener.say(&format!("SSUBSCRIBE {channel}"))));
    for (node, text) in shard.iter().cycle().zip(["one", "two", "three"]) {
        assert_eq!(ask(node, &format!("SPUBLISH {channel} {text}")), "1");
        for listener in &mut listeners {
            assert_eq!(listener.receive().unwrap().items().unwrap()[2].text(), Some(text));
        }
    }
}

#[test]
fn each_kind_wins_an_election_with_the_votes_of_the_other() {
    apart(|| {
        let mut nodes = create(&[Redis, Redis, Redis, Ruddle, Ruddle, Ruddle], 1);
        check_messages(&nodes);
        let heir = replace_by_election(&mut nodes, FIRST_PORT, Redis);
        for master in &nodes[1..3] {
            switch_to(replica_of(master, &nodes), &nodes);
        }
        assert_eq!(replace_by_election(&mut nodes, heir, Ruddle), FIRST_PORT);
        // Now a Ruddle master pauses for a Redis replica.
        switch_to(&nodes[1], &nodes);
        assert!(manage(&format!("check {}", nodes[0].address())).contains("All 16384 slots"));
    });
}

#[test]
fn ruddle_alone_fails_over() {
    apart(|| {
        let mut nodes = create(&[Ruddle; 6], 1);
        // Clients expect a node's two links side by side.
        let links = || nodes[0].connect().say("CLUSTER LINKS").items().unwrap().to_vec();
        wait_until("all links are there", || links().len() == 10);
        for [to, from] in links().as_chunks().0.iter().map(|it| it.each_ref().map(Reply::items)) {
            assert_eq!(to.unwrap()[3], from.unwrap()[3]);
        }
        check_messages(&nodes);
        replace_by_election(&mut nodes, FIRST_PORT, Ruddle);

        let master = nodes.iter().find(|it| ask(it, &format!("GET {}", key_in(0))) == "7550");
        let mut waiting = master.unwrap().connect();
        waiting.queue(&["BLPOP", &key_in(1), "0"]);
        waiting.flush().unwrap();
        wait_until("it waits", || {
            master.unwrap().connect().info("clients")["blocked_clients"] == "1"
        });
        switch_to(&nodes[0], &nodes);
        assert!(waiting.receive().unwrap().is_error());
        assert_eq!(ask(&nodes[0], &format!("GET {}", key_in(0))), "7550");
    });
}

#[test]
fn each_kind_starts_on_the_files_of_the_other() {
    apart(|| {
        let mut nodes = create(&[Redis, Redis, Ruddle], 0);
        let (key, id, target) = (key_in(7), id_of(&nodes[0]), id_of(&nodes[2]));
        tell(&nodes[0], &format!("SET {key} 0"));
        tell(&nodes[0], &format!("CLUSTER SETSLOT 7 MIGRATING {target}"));
        let slots = view_of(&nodes[0])[&id][8..].to_vec();
        for (kind, count) in [(Ruddle, "1"), (Redis, "2")] {
            nodes[0].connect().say("CLUSTER SAVECONFIG");
            let restarted = nodes.remove(0).restart_as(kind);
            wait_until_up(&restarted);
            assert_eq!(view_of(&restarted)[&id][8..], slots, "{kind:?}");
            assert_eq!(ask(&restarted, &format!("INCR {key}")), count);
            assert_eq!(ask(&restarted, &format!("GET {{{key}}}b")), "-ASK 7 127.0.0.1:7552");
            nodes.insert(0, restarted);
        }
        tell(&nodes[0], "CLUSTER SETSLOT 7 STABLE");
        settle(&nodes);
    });
}

#[test]
fn the_bus_replication_and_migrate_use_tls() {
    apart(|| {
        let files = make_files();
        let nodes = [(Ruddle, 0), (Redis, 1), (Ruddle, 2)].map(|(kind, number)| {
            let folder = TempDir::new().unwrap();
            for name in ["v1.crt", "v1.key", "ca.crt"] {
                fs::copy(files.path().join(name), folder.path().join(name)).unwrap();
            }
            let settings = format!(
                "--tls-port {} --tls-cert-file v1.crt --tls-key-file v1.key \
                 --tls-ca-cert-file ca.crt --tls-cluster yes --tls-replication yes",
                7600 + number
            );
            Node::start_in(folder, kind, FIRST_PORT + number, &settings)
        });
        let [ruddle, redis, replica] = &nodes;
        tell(ruddle, "CLUSTER ADDSLOTSRANGE 0 8191");
        tell(redis, "CLUSTER ADDSLOTSRANGE 8192 16383");
        tell(ruddle, "CLUSTER MEET 127.0.0.1 7601");
        tell(redis, "CLUSTER MEET 127.0.0.1 7602");
        settle(&nodes);
        tell(replica, &format!("CLUSTER REPLICATE {}", id_of(redis)));

        // A plain client is sent to the plain port.
        let key = key_in(0);
        assert_eq!(ask(redis, &format!("GET {key}")), "-MOVED 0 127.0.0.1:7550");
        assert_eq!(ask(ruddle, "GET foo"), "-MOVED 12182 127.0.0.1:7551");
        let mut secure = std::process::Command::new(super::Peer::Redis.cli());
        secure
            .args(super::words("-p 7600 --tls --cacert ca.crt --cert v1.crt --key v1.key GET foo"));
        let said = secure.current_dir(files.path()).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&said).trim(), "MOVED 12182 127.0.0.1:7601");

        tell(ruddle, &format!("SET {key} moved"));
        tell(redis, &format!("CLUSTER SETSLOT 0 IMPORTING {}", id_of(ruddle)));
        tell(ruddle, &format!("MIGRATE 127.0.0.1 7601 {key} 0 60000"));
        wait_until("the replica has the key", || ask(replica, "DBSIZE") == "1");
        assert_eq!(replica.connect().info("replication")["master_port"], "7601");
    });
}

#[test]
fn clients_are_sent_to_announced_addresses() {
    apart(|| {
        let nodes = [(Ruddle, 0), (Redis, 1)].map(|(kind, number)| {
            let settings = format!(
                "--bind 127.0.0.1 127.0.0.1{number} --cluster-announce-ip 127.0.0.1{number} \
                 --cluster-announce-port 760{number} --cluster-port 761{number} \
                 --cluster-announce-hostname node{number}.example"
            );
            Node::start(kind, number, &settings)
        });
        tell(&nodes[0], "CLUSTER ADDSLOTSRANGE 0 8191");
        tell(&nodes[1], "CLUSTER ADDSLOTSRANGE 8192 16383");
        tell(&nodes[0], "CLUSTER MEET 127.0.0.1 7551 7611");
        settle(&nodes);
        for (kind, hosts) in [
            ("ip", ["127.0.0.10", "127.0.0.11"]),
            ("hostname", ["node0.example", "node1.example"]),
            ("unknown-endpoint", ["", ""]),
        ] {
            for (at, slot) in [(0, 8192), (1, 0)] {
                tell(&nodes[at], &format!("CONFIG SET cluster-preferred-endpoint-type {kind}"));
                let expected = format!("-MOVED {slot} {}:760{}", hosts[1 - at], 1 - at);
                let request = format!("GET {}", key_in(slot));
                wait_until(&expected, || ask(&nodes[at], &request) == expected);
            }
            let [ours, theirs]: [Reply; 2] =
                nodes.each_ref().map(|node| node.connect().say("CLUSTER SLOTS"));
            assert_eq!(ours, theirs, "{kind}");
        }
    });
}
