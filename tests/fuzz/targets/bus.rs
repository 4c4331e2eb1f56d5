//! Bytes on a node's cluster bus, and node files. Whatever a node is told, it sends valid
//! messages, lists one line for each node, and can start from the files that it saves.

use std::net::Ipv4Addr;

use bytes::BytesMut;
use rand::prelude::*;
use ruddle::cluster::message::{Body, Extension, Gossip, Header, Heartbeat, Marks, WirePorts};
use ruddle::cluster::{
    Cluster, Facts, Flags, Host, Id, Message, Output, Publication, Settings, decode, encode,
};

use super::Target;

pub const TARGET: Target =
    Target { name: "bus", run, seeds, mutate: Some(mutate), quick_runs: 300 };
pub const FILE_TARGET: Target = Target {
    name: "node-file",
    run: run_file,
    seeds: || vec![file(false).into(), file(true).into()],
    mutate: None,
    quick_runs: 300,
};

const START: u64 = 1_800_000_000_000;
const MAX_PUBLICATION: usize = 1 << 16;

fn id(letter: u8) -> Id {
    Id::parse(&[letter; 40]).unwrap()
}

fn file(is_replica: bool) -> String {
    let [a, b, c, d] = b"abcd".map(id);
    let myself = match is_replica {
        true => format!("myself,slave {b} 0 0 2 connected"),
        false => format!("myself,master - 0 0 1 connected 0-9 [1->-{b}] [10-<-{d}]"),
    };
    format!(
        "{a} 10.0.0.1:1@2 {myself}\n\
         {b} 10.0.0.2:1@2,b.example,tls-port=3,nodename=b,shard-id={b} master - 0 0 2 connected 10-19\n\
         {c} ::1:1@2 slave {b} 0 0 2 connected\n\
         {d} 10.0.0.4:1@2 master,fail - 1 1 3 disconnected 20\n\
         vars currentEpoch 3 lastVoteEpoch 0\n"
    )
}

fn start(file: &[u8]) -> Option<Cluster> {
    let settings =
        Settings { node_timeout: 1000, replica_validity_factor: 0, ..Settings::default() };
    Cluster::new(settings, file, START, &mut SmallRng::seed_from_u64(1)).ok()
}

fn carry_out(cluster: &mut Cluster) {
    for output in cluster.drain() {
        match output {
            Output::Connect { link, .. } => cluster.connected(link),
            Output::Send { bytes, .. } => {
                assert!(matches!(decode(&mut bytes.into(), 0), Ok(Some(_))))
            }
            Output::Save { serial, contents } => {
                assert!(start(contents.as_bytes()).is_some(), "{contents}");
                cluster.saved(serial);
            }
            _ => {}
        }
    }
    let view = cluster.view();
    assert_eq!(view.describe_all(false).lines().count(), view.nodes().len());
    assert!(view.nodes().all(|node| node.is_master() || !node.has_slots()));
}

fn run(input: &[u8]) {
    for is_replica in [false, true] {
        let mut cluster = start(file(is_replica).as_bytes()).unwrap();
        let (mut input, mut facts) =
            (BytesMut::from(input), Facts { now: START, ..Facts::default() });
        while let Ok(Some(message)) = decode(&mut input, MAX_PUBLICATION) {
            assert_eq!(
                decode(&mut encode(&message).into(), MAX_PUBLICATION),
                Ok(Some(message.clone()))
            );
            facts.now += 400;
            cluster.tick(facts);
            carry_out(&mut cluster);
            // The offset has little other use here, so it picks the link.
            let known =
                cluster.links().nth((message.header.offset % 16) as usize).map(|facts| facts.link);
            let ip = Ipv4Addr::LOCALHOST.into();
            let link = known.unwrap_or_else(|| cluster.accepted(ip, ip));
            cluster.receive(link, message, facts);
            carry_out(&mut cluster);
        }
    }
}

fn run_file(input: &[u8]) {
    let Some(mut cluster) = start(input) else { return };
    for second in 0..3 {
        cluster.tick(Facts { now: START + second * 1000, ..Facts::default() });
        carry_out(&mut cluster);
    }
}

fn random_message(rng: &mut SmallRng) -> Message {
    let any_id = |rng: &mut SmallRng| id(rng.random_range(b'a'..=b'e'));
    let epoch =
        |rng: &mut SmallRng| if rng.random_bool(0.03) { u64::MAX } else { rng.random_range(0..8) };
    let slots =
        |rng: &mut SmallRng| (rng.random_range(0..3) * 10..rng.random_range(0..6) * 5).collect();
    let (ports, host) = (
        WirePorts { primary: 1, secondary: 0, bus: rng.random_range(2..4) },
        Host::parse(b"10.0.0.9"),
    );
    let flags = Flags::from_bits_truncate(rng.random());
    let extension = match rng.random_range(0..5) {
        0 => Extension::Hostname("e.example".into()),
        1 => Extension::HumanName("e".into()),
        2 => Extension::Forgotten { node: any_id(rng), seconds: epoch(rng) },
        3 => Extension::Shard(any_id(rng)),
        _ => Extension::Secret([7; 40]),
    };
    let gossip =
        Gossip { id: any_id(rng), ping_sent: 0, pong_received: rng.random(), host, ports, flags };
    let heartbeat = Heartbeat { gossip: vec![gossip], extensions: vec![extension] };
    let body = match rng.random_range(0..14) {
        0..=2 => Body::Ping(heartbeat),
        3..=5 => Body::Pong(heartbeat),
        6 => Body::Meet(heartbeat),
        7 => Body::Fail(any_id(rng)),
        8 => Body::Publish(Publication {
            channel: "c".into(),
            payload: "p".into(),
            is_sharded: rng.random(),
        }),
        9 => Body::VoteRequest,
        10 => Body::Vote,
        11 => Body::Update { node: any_id(rng), config_epoch: epoch(rng), slots: slots(rng) },
        12 => Body::ManualFailoverStart,
        _ => Body::Other(9),
    };
    let header = Header {
        sender: any_id(rng),
        flags,
        master: Some(any_id(rng)).filter(|_| rng.random()),
        host: host.filter(|_| rng.random()),
        ports,
        current_epoch: epoch(rng),
        config_epoch: epoch(rng),
        slots: slots(rng),
        offset: rng.random_range(0..16),
        is_cluster_ok: true,
        marks: Marks::from_bits_truncate(rng.random()),
    };
    Message { header, body }
}

fn seeds() -> Vec<Vec<u8>> {
    let rng = &mut SmallRng::seed_from_u64(1);
    (0..40).map(|_| (0..6).flat_map(|_| encode(&random_message(rng))).collect()).collect()
}

/// Most of a message is its slots, so a change of any byte would seldom meet anything else.
fn mutate(input: &mut Vec<u8>, rng: &mut SmallRng) {
    let mut message = encode(&random_message(rng)).to_vec();
    if rng.random() {
        let at = if rng.random() {
            rng.random_range(0..84)
        } else {
            rng.random_range(2128..message.len())
        };
        message[at] = rng.random();
    }
    let at = if rng.random() { 0 } else { input.len() };
    input.splice(at..at, message);
}
