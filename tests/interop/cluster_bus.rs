//! The cluster state machine, on plain sockets, beside real Redis.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Instant, SystemTime};

use bytes::BytesMut;
use rand::prelude::*;
use ruddle::cluster::{
    Cluster, Facts, FailoverMode, Id, LinkId, Output, Ports, Publication, Settings, TICK, decode,
    encode,
};

use crate::support::peers::Peer;
use crate::support::process::{Server, free_port, wait_until};
use crate::support::wire::Reply;

struct Member {
    cluster: Cluster,
    listener: TcpListener,
    /// A Redis replica connects here, and is never answered.
    _client_port: TcpListener,
    links: BTreeMap<LinkId, (TcpStream, BytesMut)>,
    ticked_at: Instant,
    file: String,
    delivered: Vec<Publication>,
}

fn facts() -> Facts {
    Facts { now: SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64, ..Facts::default() }
}

impl Member {
    fn start(file: &[u8]) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let _client_port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let [tcp, bus] = [&_client_port, &listener].map(|one| one.local_addr().unwrap().port());
        let ports = Ports { tcp, tls: 0, bus };
        let settings = Settings { ports, hostname: "ruddle.example".into(), ..Settings::default() };
        let cluster =
            Cluster::new(settings, file, facts().now, &mut rand::make_rng::<SmallRng>()).unwrap();
        Self {
            cluster,
            listener,
            _client_port,
            links: BTreeMap::new(),
            ticked_at: Instant::now(),
            file: String::new(),
            delivered: Vec::new(),
        }
    }

    fn add_link(&mut self, link: LinkId, stream: TcpStream) {
        stream.set_nonblocking(true).unwrap();
        self.links.insert(link, (stream, BytesMut::new()));
    }

    fn step(&mut self) {
        if self.ticked_at.elapsed().as_millis() >= TICK.into() {
            self.ticked_at = Instant::now();
            self.cluster.tick(facts());
        }
        while let Ok((stream, peer)) = self.listener.accept() {
            let link = self.cluster.accepted(peer.ip(), stream.local_addr().unwrap().ip());
            self.add_link(link, stream);
        }
        self.links.retain(|&link, (stream, input)| {
            let mut arrived = Vec::new();
            let is_open = stream
                .read_to_end(&mut arrived)
                .is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
            input.extend(arrived);
            let mut unread = input.clone();
            while let Some(message) = decode(input, 1024).unwrap() {
                // Only the lengths compare, since Redis sets flags that mean nothing to others.
                assert_eq!(encode(&message).len(), unread.len() - input.len(), "{message:?}");
                unread = input.clone();
                self.cluster.receive(link, message, facts());
            }
            if !is_open {
                self.cluster.closed(link);
            }
            is_open
        });
        for output in self.cluster.drain() {
            match output {
                Output::Connect { link, host, port } => {
                    self.add_link(link, TcpStream::connect((host.as_str(), port)).unwrap());
                    self.cluster.connected(link);
                }
                Output::Send { link, bytes } => {
                    if let Some((stream, _)) = self.links.get_mut(&link) {
                        stream.write_all(&bytes).unwrap();
                    }
                }
                Output::Close(link) => drop(self.links.remove(&link)),
                Output::Save { serial, contents } => {
                    self.file = contents;
                    self.cluster.saved(serial);
                }
                Output::Deliver(publication) => self.delivered.push(publication),
                _ => {}
            }
        }
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut condition: impl FnMut(&Self) -> bool) {
        wait_until(what, || {
            self.step();
            condition(self)
        });
    }
}

struct Redis {
    server: Server,
    bus_port: u16,
}

impl Redis {
    fn start(file: &str) -> (Self, tempfile::TempDir) {
        let (folder, bus_port) = (tempfile::tempdir().unwrap(), free_port());
        std::fs::write(folder.path().join("nodes.conf"), file).unwrap();
        let arguments = format!(
            "--cluster-enabled yes --cluster-port {bus_port} --cluster-announce-hostname redis.example"
        );
        let arguments: Vec<_> = arguments.split(' ').collect();
        (
            Self {
                server: Server::start_in(Peer::Redis.server(), folder.path(), &arguments),
                bus_port,
            },
            folder,
        )
    }

    fn say(&self, words: &str) -> String {
        let reply = self.server.connect().say(words);
        assert!(!reply.is_error(), "{words}: {reply:?}");
        reply.text().unwrap_or("").into()
    }

    fn id(&self) -> Id {
        Id::parse(self.say("CLUSTER MYID").as_bytes()).unwrap()
    }
}

/// The lines of `CLUSTER NODES`, less what depends on who is asked and when.
fn settled(nodes: &str) -> Vec<String> {
    let settle = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        [&words[..4], &words[6..7], &words[8..]].concat().join(" ").replace("myself,", "")
    };
    let mut lines: Vec<_> = nodes.lines().map(settle).collect();
    lines.sort();
    lines
}

fn agree(member: &mut Member, others: &[&Redis]) {
    member.until("the views agree", |member| {
        let ours = settled(&member.cluster.view().describe_all(false));
        ours.len() == 3
            && member.cluster.is_ok()
            && others.iter().all(|redis| settled(&redis.say("CLUSTER NODES")) == ours)
    });
}

#[test]
fn the_state_machine_and_redis_form_a_cluster_and_elect_each_other() {
    let ((first, _one), (second, _other)) = (Redis::start(""), Redis::start(""));
    let mut member = Member::start(b"");
    first.say("CLUSTER ADDSLOTSRANGE 0 99 101 8000");
    member.cluster.add_slots((8001..16_384).chain([100])).unwrap();

    // One meeting each way. The two Redis nodes learn of each other from the member's gossip.
    member
        .cluster
        .meet(b"127.0.0.1", first.server.port().into(), Some(first.bus_port.into()))
        .unwrap();
    let Ports { tcp, bus, .. } = member.cluster.view().myself().ports;
    second.say(&format!("CLUSTER MEET 127.0.0.1 {tcp} {bus}"));
    agree(&mut member, &[&first, &second]);
    assert_eq!(member.cluster.view().owner(99).unwrap().id, first.id());
    assert_eq!(member.cluster.view().owner(99).unwrap().hostname, "redis.example");

    let mut subscriber = first.server.connect();
    subscriber.say("SUBSCRIBE in");
    member.cluster.publish(Publication {
        channel: "in".into(),
        payload: "hello".into(),
        is_sharded: false,
    });
    member.step();
    assert_eq!(subscriber.receive().unwrap().items().unwrap()[2], Reply::Bulk(b"hello".into()));
    first.say("PUBLISH out there");
    member.until("the message arrives", |member| !member.delivered.is_empty());
    assert_eq!(member.delivered[0].payload, "there");

    // With two masters, Redis needs the member's vote.
    second.say(&format!("CLUSTER REPLICATE {}", first.id()));
    agree(&mut member, &[&first, &second]);
    second.say("CLUSTER FAILOVER FORCE");
    let winner = second.id();
    member
        .until("Redis is elected", |member| member.cluster.view().owner(99).unwrap().id == winner);
    agree(&mut member, &[&first, &second]);

    // The member gives up its slots, and wins them all with Redis's vote.
    member.cluster.flush_slots(false).unwrap();
    member.cluster.replicate(winner.as_bytes(), false).unwrap();
    member.until("the slots are vacant", |_| {
        second.say("CLUSTER INFO").contains("slots_assigned:8000")
    });
    second.say("CLUSTER ADDSLOTSRANGE 100 100 8001 16383");
    agree(&mut member, &[&first, &second]);
    member.cluster.failover(FailoverMode::Force).unwrap();
    member.until("the member is elected", |member| {
        member.cluster.view().myself().slot_count() == 16_384
    });
    // The other replica is not asked: if it happens to read its old master's news before the
    // winner's, Redis 8.8 never changes masters.
    agree(&mut member, &[&second]);
}

#[test]
fn each_reads_the_others_node_file() {
    let [me, master, replica] = ["a", "b", "c"].map(|letter| letter.repeat(40));
    // Nodes without an address, so that nothing is connected to.
    let file = format!(
        "{replica} :0@0 slave,noaddr,nofailover {master} 0 0 2 disconnected\n\
         {me} :0@0 myself,master - 0 0 1 connected 0-5 7 [7->-{master}] [6-<-{master}]\n\
         {master} :0@0,b.example,tls-port=9,nodename=beta master,noaddr - 0 0 2 disconnected 6 8-16383\n\
         vars currentEpoch 5 lastVoteEpoch 4\n"
    );
    let mut member = Member::start(file.as_bytes());
    member.step();
    let (redis, folder) = Redis::start(&member.file);
    redis.say("CLUSTER SAVECONFIG");
    let mut again = Member::start(&std::fs::read(folder.path().join("nodes.conf")).unwrap());
    again.step();
    let comparable = |file: &str| {
        let (nodes, vars) = file.split_once("vars").unwrap();
        let mut lines = settled(nodes);
        // Its own line starts with its ports.
        lines[0] = lines[0].split_once(',').unwrap().1.into();
        (lines, vars.to_owned())
    };
    assert_eq!(comparable(&again.file), comparable(&member.file));
}
