//! Heartbeats, and what they say about third nodes and about their sender.

use rand::RngExt;

use super::Cluster;
use super::links::LinkId;
use super::message::{Body, Extension, Gossip, Heartbeat, Marks};
use super::names::{Host, Id};
use super::node::{Flags, Node, Ports};
use super::view::MAX_NODES;

pub(super) const BAN_SECONDS: u64 = 60;
const MIN_GOSSIP: usize = 3;
const PING_SAMPLE: usize = 5;
/// How far ahead another node's clock may be for its times to be believed.
const CLOCK_TOLERANCE: u64 = 500;

impl Cluster {
    pub(super) fn ping(&mut self, id: Id) {
        let node = &mut self.view.nodes[&id];
        let Some(link) = node.outbound.filter(|_| node.is_connected) else { return };
        if node.ping_sent == 0 {
            node.ping_sent = self.facts.now;
        }
        let kind = if node.flags.contains(Flags::MEET) { Body::Meet } else { Body::Ping };
        self.send_heartbeat(link, kind, id);
    }

    /// Pings the one of a few nodes that has gone longest without an answer.
    pub(super) fn ping_at_random(&mut self) {
        let nodes = &self.view.nodes;
        let sample = (0..PING_SAMPLE).map(|_| &nodes[self.rng.random_range(0..nodes.len())]);
        let idle = sample.filter(|node| node.is_connected && node.ping_sent == 0);
        if let Some(id) = idle.min_by_key(|node| node.pong_received).map(|node| node.id) {
            self.ping(id);
        }
    }

    pub(super) fn send_heartbeats(
        &mut self,
        kind: fn(Heartbeat) -> Body,
        is_wanted: impl Fn(&Node) -> bool,
    ) {
        let wanted = self.view.peers().filter(|node| is_wanted(node));
        let mut targets: Vec<_> =
            wanted.filter_map(|node| Some((node.is_master(), node.outbound?, node.id))).collect();
        // A replaced master passes the news on at once, and a Redis replica that hears of a
        // promotion from it first goes on following it for good. So replicas are told first.
        targets.sort_by_key(|&(is_master, ..)| is_master);
        for (_, link, id) in targets {
            self.send_heartbeat(link, kind, id);
        }
    }

    pub(super) fn send_heartbeat(&mut self, link: LinkId, kind: fn(Heartbeat) -> Body, to: Id) {
        // Redis before 7.0 drops a message that has extensions.
        let knows_extensions = self.view.node(to).is_some_and(|node| node.knows_extensions);
        let extensions = if knows_extensions { self.extensions() } else { Vec::new() };
        let gossip = self.choose_gossip(to);
        self.send(&[link], kind(Heartbeat { gossip, extensions }));
    }

    /// A tenth of the nodes, which brings a majority's reports to each node before they lapse,
    /// and all the suspected ones.
    fn choose_gossip(&mut self, to: Id) -> Vec<Gossip> {
        let nodes = &self.view.nodes;
        let wanted = (nodes.len() / 10).max(MIN_GOSSIP);
        let is_news = |node: &Node| !node.is_myself() && !node.is_in_handshake() && node.id != to;
        let sample =
            rand::seq::index::sample(&mut self.rng, nodes.len(), nodes.len().min(wanted * 2));
        let sample = sample.into_iter().map(|index| &nodes[index]).filter(|node| {
            let is_worthwhile =
                node.host.is_some() && (node.outbound.is_some() || node.has_slots());
            is_news(node) && is_worthwhile && !node.is_suspected()
        });
        let to_search = if self.health.has_suspects { nodes.len() } else { 0 };
        let suspects =
            nodes.values().take(to_search).filter(|node| node.is_suspected() && is_news(node));
        let describe = |node: &Node| Gossip {
            id: node.id,
            ping_sent: (node.ping_sent / 1000) as u32,
            pong_received: (node.pong_received / 1000) as u32,
            host: node.host,
            ports: node.ports.to_wire(self.settings.tls),
            flags: node.flags,
        };
        sample.take(wanted).chain(suspects).map(describe).collect()
    }

    fn extensions(&self) -> Vec<Extension> {
        let myself = self.view.myself();
        let named = |name: &String| (!name.is_empty()).then(|| name.clone());
        let mut extensions = Vec::new();
        extensions.extend(named(&myself.hostname).map(Extension::Hostname));
        extensions.extend(named(&myself.human_name).map(Extension::HumanName));
        for (&node, until) in &self.bans {
            let seconds = until.saturating_sub(self.facts.now) / 1000;
            extensions.extend((seconds > 0).then_some(Extension::Forgotten { node, seconds }));
        }
        extensions.extend([Extension::Shard(myself.shard), Extension::Secret(self.secret)]);
        extensions
    }

    pub(super) fn hear_gossip(&mut self, sender: Id, entries: &[Gossip]) {
        let is_from_master = self.view.nodes[&sender].is_master();
        for gossip in entries.iter().filter(|gossip| gossip.id != sender) {
            let ports = Ports::from_wire(gossip.ports, self.settings.tls);
            let host = gossip.host.filter(|_| !gossip.flags.contains(Flags::NO_ADDRESS));
            let Some(node) = self.view.nodes.get_mut(&gossip.id) else {
                if host.is_some() && !self.bans.contains_key(&gossip.id) {
                    let flags =
                        gossip.flags & (Flags::MASTER | Flags::REPLICA | Flags::NO_FAILOVER);
                    self.add_node(gossip.id, flags, host, ports);
                }
                continue;
            };
            if node.is_myself() || node.is_in_handshake() {
                continue;
            }
            if is_from_master {
                node.reports.retain(|(reporter, _)| *reporter != sender);
            }
            if gossip.flags.intersects(Flags::SUSPECTED | Flags::FAILED) {
                if is_from_master {
                    node.reports.push((sender, self.facts.now));
                    self.check_reports(gossip.id);
                }
                continue;
            }
            // Another node's recent answer saves a ping.
            let answered = u64::from(gossip.pong_received) * 1000;
            if node.ping_sent == 0
                && node.reports.is_empty()
                && answered <= self.facts.now + CLOCK_TOLERANCE
            {
                node.pong_received = node.pong_received.max(answered);
            }
            // The sender reaches a node that this one cannot, perhaps at another address.
            if let Some(host) = host.filter(|_| !node.is_reachable()) {
                self.update_address(gossip.id, host, ports);
            }
        }
    }

    pub(super) fn hear_extensions(&mut self, sender: Id, marks: Marks, extensions: &[Extension]) {
        // A node that could send extensions leaves them out until it knows that this one reads them.
        if extensions.is_empty() && marks.contains(Marks::EXTENSIONS) {
            return;
        }
        let (mut hostname, mut human_name) = ("", "");
        for extension in extensions {
            match *extension {
                Extension::Hostname(ref name) => hostname = name,
                Extension::HumanName(ref name) => human_name = name,
                Extension::Forgotten { node, seconds } => {
                    let is_needed = node == sender || self.view.myself().master == Some(node);
                    if !is_needed && self.view.peer(node).is_some() {
                        self.ban(node, seconds.min(BAN_SECONDS));
                    }
                }
                Extension::Shard(shard) => {
                    let node = &self.view.nodes[&sender];
                    if node.master.is_none() && node.shard != shard {
                        self.view.set_shard(sender, shard);
                        self.note_change();
                    }
                }
                Extension::Secret(secret) => self.secret = self.secret.min(secret),
            }
        }
        let node = &mut self.view.nodes[&sender];
        if node.hostname != hostname || node.human_name != human_name {
            (node.hostname, node.human_name) = (hostname.into(), human_name.into());
            self.note_rerouting();
        }
    }

    /// Removes a node, and keeps gossip from bringing it back for a while.
    pub(super) fn ban(&mut self, id: Id, seconds: u64) {
        if self.bans.len() < MAX_NODES {
            self.bans.insert(id, self.facts.now + seconds * 1000);
        }
        self.remove_node(id);
    }

    /// Returns whether there was room.
    fn add_node(&mut self, id: Id, flags: Flags, host: Option<Host>, ports: Ports) -> bool {
        if self.view.nodes.len() >= MAX_NODES {
            return false;
        }
        let mut node = Node::new(id, Id::random(&mut self.rng), flags, self.facts.now);
        (node.host, node.ports) = (host, ports);
        if !node.is_in_handshake() {
            self.note_rerouting();
        }
        self.view.nodes.insert(id, node);
        true
    }

    /// Returns whether a handshake with that address is now under way.
    pub(super) fn start_handshake(&mut self, host: Host, ports: Ports, flags: Flags) -> bool {
        let is_same = |node: &&mut Node| {
            node.is_in_handshake() && node.host == Some(host) && node.ports.bus == ports.bus
        };
        if let Some(node) = self.view.nodes.values_mut().find(is_same) {
            node.flags |= flags;
            return true;
        }
        let id = Id::random(&mut self.rng);
        self.add_node(id, flags | Flags::HANDSHAKE, Some(host), ports)
    }

    pub(super) fn update_address(&mut self, id: Id, host: Host, ports: Ports) {
        let node = &mut self.view.nodes[&id];
        if node.host == Some(host) && node.ports == ports {
            return;
        }
        let has_bus_moved = node.host != Some(host) || node.ports.bus != ports.bus;
        let stale_link = node.outbound.filter(|_| has_bus_moved);
        (node.host, node.ports) = (Some(host), ports);
        node.flags -= Flags::NO_ADDRESS;
        self.close(stale_link);
        self.note_rerouting();
    }
}
