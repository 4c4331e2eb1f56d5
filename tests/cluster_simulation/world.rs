//! Servers, the connections between them, their disks and a model of replication.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;

use bytes::BytesMut;
use rand::prelude::*;
use ruddle::cluster::{
    Cluster, Facts, Id, LinkId, Message, Output, Publication, Settings, Slot, Slots, TICK, View,
    decode,
};
use ruddle::text::slot::SLOTS;

use crate::rules::{Disk, Rules};

pub const TIMEOUT: u64 = 2000;
pub const PORT: i64 = 6379;

pub struct Server {
    pub settings: Settings,
    pub ip: IpAddr,
    pub disk: Disk,
    pub save_time: Range<u64>,
    /// The chance that a save fails.
    pub save_failures: f64,
    /// Servers reach only those on the same side.
    pub side: u8,
    /// A master that serves takes one write a tick.
    pub offset: u64,
    pub is_lagging: bool,
    pub is_paused: bool,
    pub upstream: Option<Id>,
    pub delivered: Vec<Publication>,
    pub dropped: Slots,
    cluster: Option<Cluster>,
    /// Tells this run's events from those of one that crashed.
    run: u64,
    synced_at: Option<u64>,
    /// Each link's pipe, and which end of it this is.
    links: BTreeMap<LinkId, (usize, usize)>,
    /// The version, and what it stood for.
    routing: Option<(u64, bool, Option<Id>, usize)>,
}

/// A connection. End 0 opened it.
struct Pipe {
    servers: [usize; 2],
    links: [Option<LinkId>; 2],
    /// When the last thing on its way to each end arrives.
    arrivals: [u64; 2],
    /// Once something is lost, nothing more gets through.
    is_broken: bool,
}

enum Event {
    Tick,
    Accept(usize),
    Connected(usize),
    Arrive(usize, usize, Box<Message>),
    Hangup(usize, usize),
    SaveEnds(u64, String),
}

pub struct World {
    pub now: u64,
    pub rng: SmallRng,
    pub servers: Vec<Server>,
    pub delay: Range<u64>,
    /// The chance that a message is lost, and its connection with it.
    pub loss: f64,
    pub rules: Rules,
    /// While this is set, it gets each message that is sent, with its recipient.
    pub wiretap: Option<Vec<(usize, Message)>>,
    pipes: Vec<Pipe>,
    /// By time and order of scheduling: the server, its run and the event.
    events: BTreeMap<(u64, u64), (usize, u64, Event)>,
    scheduled: u64,
}

impl World {
    /// Servers that do not know each other.
    pub fn new(seed: u64, count: usize, node_timeout: u64) -> Self {
        let server = |index| Server {
            settings: Settings { node_timeout, ..Settings::default() },
            ip: Ipv4Addr::new(10, 0, 0, index as u8 + 1).into(),
            disk: Disk::default(),
            save_time: 1..20,
            save_failures: 0.0,
            side: 0,
            offset: 0,
            is_lagging: false,
            is_paused: false,
            upstream: None,
            delivered: Vec::new(),
            dropped: Slots::default(),
            cluster: None,
            run: 0,
            synced_at: None,
            links: BTreeMap::new(),
            routing: None,
        };
        let mut world = Self {
            now: 1_800_000_000_000,
            rng: SmallRng::seed_from_u64(seed),
            servers: (0..count).map(server).collect(),
            delay: 1..10,
            loss: 0.0,
            rules: Rules::default(),
            wiretap: None,
            pipes: Vec::new(),
            events: BTreeMap::new(),
            scheduled: 0,
        };
        (0..count).for_each(|index| world.start(index));
        world
    }

    /// A working cluster. The first servers are masters, and server `i` is in shard `i % masters`.
    pub fn formed(seed: u64, masters: usize, count: usize) -> Self {
        Self::new(seed, count, TIMEOUT).form(masters)
    }

    pub fn form(mut self, masters: usize) -> Self {
        let count = self.servers.len();
        for index in 0..count {
            self.on(index, |cluster| cluster.set_config_epoch(index as i64 + 1)).unwrap();
            if index < masters {
                let edge = |index| (index * SLOTS / masters) as Slot;
                self.on(index, |cluster| cluster.add_slots(edge(index)..edge(index + 1))).unwrap();
            }
        }
        self.run(TICK);
        (1..count).for_each(|index| self.meet(index, 0));
        self.until("all have met", |world| {
            let has_met_all =
                |view: &View| view.nodes().filter(|node| !node.is_in_handshake()).count() == count;
            world.running().all(|index| has_met_all(world.view(index)))
        });
        (masters..count).for_each(|index| self.replicate(index, index % masters));
        self.converge();
        self.run(2 * TICK);
        self
    }

    pub fn cluster(&self, index: usize) -> &Cluster {
        self.servers[index].cluster.as_ref().expect("the server is running")
    }

    pub fn view(&self, index: usize) -> &View {
        self.cluster(index).view()
    }

    pub fn id(&self, index: usize) -> Id {
        self.view(index).myself().id
    }

    pub fn is_master(&self, index: usize) -> bool {
        self.view(index).myself().is_master()
    }

    pub fn is_running(&self, index: usize) -> bool {
        self.servers[index].cluster.is_some()
    }

    pub fn running(&self) -> impl Iterator<Item = usize> {
        (0..self.servers.len()).filter(|&index| self.is_running(index))
    }

    pub fn meet(&mut self, index: usize, other: usize) {
        let ip = self.servers[other].ip.to_string();
        self.on(index, |cluster| cluster.meet(ip.as_bytes(), PORT, None)).unwrap();
    }

    pub fn replicate(&mut self, index: usize, master: usize) {
        let master = self.id(master);
        self.on(index, |cluster| cluster.replicate(master.as_bytes(), false)).unwrap();
    }

    pub fn configure(&mut self, index: usize, change: impl FnOnce(&mut Settings)) {
        change(&mut self.servers[index].settings);
        let settings = self.servers[index].settings.clone();
        self.on(index, |cluster| cluster.configure(settings));
    }

    /// Starts a server from its disk.
    pub fn start(&mut self, index: usize) {
        let server = &mut self.servers[index];
        let cluster = Cluster::new(
            server.settings.clone(),
            server.disk.text.as_bytes(),
            self.now,
            &mut self.rng,
        );
        server.cluster =
            Some(cluster.unwrap_or_else(|error| panic!("{error}\n{}", server.disk.text)));
        let first_tick = self.now + self.rng.random_range(1..=TICK);
        self.schedule(first_tick, index, Event::Tick);
        self.on(index, |_| ());
    }

    pub fn crash(&mut self, index: usize) {
        for link in self.servers[index].links.keys().copied().collect::<Vec<_>>() {
            self.hang_up(index, link);
        }
        // A save under way may have got as far as the rename.
        let run = self.servers[index].run;
        for (_, _, event) in self.events.values().filter(|event| (event.0, event.1) == (index, run))
        {
            if let Event::SaveEnds(_, text) = event
                && self.rng.random_bool(0.5)
            {
                self.servers[index].disk = Disk::new(text.clone());
            }
        }
        let server = &mut self.servers[index];
        (server.cluster, server.upstream, server.synced_at, server.routing) =
            (None, None, None, None);
        server.is_paused = false;
        server.run += 1;
    }

    /// Gives a server an input, and carries out its outputs.
    pub fn on<T>(&mut self, index: usize, input: impl FnOnce(&mut Cluster) -> T) -> T {
        let server = &mut self.servers[index];
        let cluster = server.cluster.as_mut().expect("the server is running");
        let result = input(cluster);
        let outputs = cluster.drain();
        let myself = cluster.view().myself();
        if myself.has_slots() {
            self.rules.check_claim(myself.id, myself.config_epoch, myself.slots());
        }
        let routing = (cluster.version(), cluster.is_ok(), myself.master, myself.slot_count());
        let before = server.routing.replace(routing).unwrap_or(routing);
        assert!(before == routing || before.0 != routing.0, "the version hides a change");
        if before.2.is_some() && myself.has_slots() {
            assert_eq!(server.disk.master_epoch, Some(myself.config_epoch), "an unsaved promotion");
        }
        outputs.into_iter().for_each(|output| self.carry_out(index, output));
        result
    }

    pub fn run(&mut self, duration: u64) {
        let end = self.now + duration;
        while let Some(entry) = self.events.first_entry().filter(|entry| entry.key().0 <= end) {
            let ((time, _), (index, run, event)) = entry.remove_entry();
            self.now = time;
            // A connection is refused by whatever runs there now, or by nothing.
            if run == self.servers[index].run || matches!(event, Event::Accept(_)) {
                self.handle(index, event);
            }
        }
        self.now = end;
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, condition: impl Fn(&World) -> bool) {
        let deadline = self.now + 30 * self.servers[0].settings.node_timeout;
        while !condition(self) {
            let views =
                || self.running().take(12).map(|index| self.view(index).describe_all(false) + "\n");
            assert!(
                self.now < deadline,
                "gave up waiting until {what}\n{}",
                views().collect::<String>()
            );
            self.run(TICK);
        }
    }

    /// Waits until the running servers are up, and each sees every other as that sees itself.
    #[track_caller]
    pub fn converge(&mut self) {
        self.until("the views agree", |world| {
            let selves: Vec<_> = world.running().map(|index| world.view(index).myself()).collect();
            let agrees = |view: &View| {
                selves.iter().all(|truth| {
                    view.node(truth.id).is_some_and(|node| {
                        (node.master, node.shard, node.slots())
                            == (truth.master, truth.shard, truth.slots())
                            && (truth.is_replica() || node.config_epoch == truth.config_epoch)
                            && !(node.has_failed() || node.is_suspected())
                    })
                })
            };
            selves.iter().map(|node| node.slot_count()).sum::<usize>() == SLOTS
                && world.running().all(|index| {
                    let view = world.view(index);
                    world.cluster(index).is_ok()
                        && world.servers[index].upstream == view.myself().master
                        && view.my_master().is_none_or(|master| master.is_master())
                        && agrees(view)
                })
        });
    }

    fn schedule(&mut self, time: u64, index: usize, event: Event) {
        self.scheduled += 1;
        self.events.insert((time, self.scheduled), (index, self.servers[index].run, event));
    }

    /// Sends something down a pipe to one end, behind all that was sent before.
    fn transmit(&mut self, pipe: usize, end: usize, event: Event) {
        let pipe = &mut self.pipes[pipe];
        let time = pipe.arrivals[end].max(self.now + self.rng.random_range(self.delay.clone()));
        pipe.arrivals[end] = time;
        let [one, other] = pipe.servers;
        if self.servers[one].side != self.servers[other].side {
            pipe.is_broken = true;
        } else {
            let index = pipe.servers[end];
            self.schedule(time, index, event);
        }
    }

    fn hang_up(&mut self, index: usize, link: LinkId) {
        if let Some((pipe, end)) = self.servers[index].links.remove(&link) {
            self.pipes[pipe].links[end] = None;
            self.transmit(pipe, 1 - end, Event::Hangup(pipe, 1 - end));
        }
    }

    fn carry_out(&mut self, index: usize, output: Output) {
        let server = &mut self.servers[index];
        match output {
            Output::Connect { link, host, .. } => {
                let ip: IpAddr = host.as_str().parse().unwrap();
                // Nothing answers at an address that no server has.
                let Some(target) = self.servers.iter().position(|server| server.ip == ip) else {
                    return;
                };
                let pipe = self.pipes.len();
                self.pipes.push(Pipe {
                    servers: [index, target],
                    links: [Some(link), None],
                    arrivals: [0; 2],
                    is_broken: false,
                });
                self.servers[index].links.insert(link, (pipe, 0));
                self.transmit(pipe, 1, Event::Accept(pipe));
            }
            Output::Send { link, bytes } => {
                let mut bytes = BytesMut::from(bytes);
                let message = decode(&mut bytes, 1024).unwrap().unwrap();
                assert!(bytes.is_empty());
                self.rules.check_sent(&message, &server.disk);
                let Some(&(pipe, end)) = server.links.get(&link) else { return };
                if let Some(wiretap) = &mut self.wiretap {
                    wiretap.push((self.pipes[pipe].servers[1 - end], message.clone()));
                }
                self.pipes[pipe].is_broken |= self.loss > 0.0 && self.rng.random_bool(self.loss);
                if self.pipes[pipe].is_broken {
                    self.transmit(pipe, end, Event::Hangup(pipe, end));
                } else {
                    self.transmit(pipe, 1 - end, Event::Arrive(pipe, 1 - end, Box::new(message)));
                }
            }
            Output::Close(link) => self.hang_up(index, link),
            Output::Save { serial, contents } => {
                let time = self.now + self.rng.random_range(server.save_time.clone());
                self.schedule(time, index, Event::SaveEnds(serial, contents));
            }
            Output::Follow(upstream) => {
                if server.upstream.replace(upstream.id) != Some(upstream.id) {
                    server.synced_at = None;
                }
            }
            Output::BecomeMaster => assert!(server.upstream.take().is_some()),
            Output::PauseWrites => assert!(!std::mem::replace(&mut server.is_paused, true)),
            Output::ResumeWrites => assert!(std::mem::take(&mut server.is_paused)),
            Output::Deliver(publication) => server.delivered.push(publication),
            Output::DropKeys(slots) => server.dropped = server.dropped.or(&slots),
        }
    }

    fn facts(&self, index: usize) -> Facts {
        let server = &self.servers[index];
        let master_link_down_for =
            server.synced_at.map(|time| (self.now - time).saturating_sub(TICK));
        Facts { now: self.now, offset: server.offset, master_link_down_for }
    }

    fn write_or_replicate(&mut self, index: usize) {
        let server = &self.servers[index];
        if let Some(upstream) = server.upstream {
            let is_source = |&other: &usize| {
                self.id(other) == upstream && self.servers[other].side == server.side
            };
            let source = self.running().find(is_source).filter(|_| !server.is_lagging);
            if let Some(source) = source {
                self.servers[index].offset = self.servers[source].offset;
                self.servers[index].synced_at = Some(self.now);
            }
        } else if self.cluster(index).is_ok() && !server.is_paused {
            self.servers[index].offset += 1;
        }
    }

    fn handle(&mut self, index: usize, event: Event) {
        match event {
            Event::Tick => {
                self.write_or_replicate(index);
                let facts = self.facts(index);
                self.on(index, |cluster| cluster.tick(facts));
                self.schedule(self.now + TICK, index, Event::Tick);
            }
            Event::Accept(pipe) if self.is_running(index) => {
                let [peer, local] = self.pipes[pipe].servers.map(|index| self.servers[index].ip);
                let link = self.on(index, |cluster| cluster.accepted(peer, local));
                self.pipes[pipe].links[1] = Some(link);
                self.servers[index].links.insert(link, (pipe, 1));
                self.transmit(pipe, 0, Event::Connected(pipe));
            }
            Event::Accept(pipe) => self.transmit(pipe, 0, Event::Hangup(pipe, 0)),
            Event::Connected(pipe) => {
                if let Some(link) = self.pipes[pipe].links[0] {
                    self.on(index, |cluster| cluster.connected(link));
                }
            }
            Event::Arrive(pipe, end, message) => {
                if let Some(link) = self.pipes[pipe].links[end] {
                    let facts = self.facts(index);
                    self.on(index, |cluster| cluster.receive(link, *message, facts));
                }
            }
            Event::Hangup(pipe, end) => {
                if let Some(link) = self.pipes[pipe].links[end] {
                    self.hang_up(index, link);
                    self.on(index, |cluster| cluster.closed(link));
                }
            }
            Event::SaveEnds(serial, text) => {
                let server = &mut self.servers[index];
                let has_failed = self.rng.random_bool(server.save_failures);
                // A save can fail after the rename, at the folder's sync.
                if !has_failed || self.rng.random_bool(0.3) {
                    server.disk = Disk::new(text);
                }
                self.on(index, |cluster| {
                    if has_failed { cluster.save_failed(serial) } else { cluster.saved(serial) }
                });
            }
        }
    }
}
