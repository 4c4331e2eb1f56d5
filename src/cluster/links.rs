//! Connections, and sending on them. A node pings over the link that it opened, and answers over
//! the link that its peer opened.

use std::collections::BTreeMap;
use std::net::IpAddr;

use super::codec::{MAX_PUBLICATION_LEN, encode};
use super::message::{Body, Header, MESSAGE_NAMES, Marks, Message, Publication};
use super::names::{Host, Id};
use super::node::Node;
use super::{Cluster, Output};

const MIN_HANDSHAKE_TIMEOUT: u64 = 1000;

/// Never used twice, so news of a link that is gone is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(u64);

/// A row of `CLUSTER LINKS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkFacts {
    pub link: LinkId,
    pub node: Id,
    pub is_inbound: bool,
    pub created_at: u64,
}

/// Messages by type, in the order of [`MESSAGE_NAMES`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub sent: [u64; MESSAGE_NAMES.len()],
    pub received: [u64; MESSAGE_NAMES.len()],
}

#[derive(Clone, Copy)]
pub(super) struct Ends {
    pub peer: Host,
    pub local: Host,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    /// An inbound link has none until a known node speaks on it.
    pub node: Option<Id>,
    /// Only an inbound link has these.
    pub ends: Option<Ends>,
    created_at: u64,
    pub heard_at: u64,
}

#[derive(Default)]
pub(super) struct Links {
    pub open: BTreeMap<LinkId, Link>,
    pub counters: Counters,
    opened: u64,
}

impl Links {
    fn add(&mut self, node: Option<Id>, ends: Option<Ends>, now: u64) -> LinkId {
        self.opened += 1;
        self.open.insert(LinkId(self.opened), Link { node, ends, created_at: now, heard_at: now });
        LinkId(self.opened)
    }
}

impl Cluster {
    /// Another node has connected to the bus port.
    pub fn accepted(&mut self, peer: IpAddr, local: IpAddr) -> LinkId {
        self.links.add(None, Some(Ends { peer: peer.into(), local: local.into() }), self.facts.now)
    }

    /// An [`Output::Connect`] has succeeded.
    pub fn connected(&mut self, link: LinkId) {
        if let Some(&Link { node: Some(id), ends: None, .. }) = self.links.open.get(&link) {
            self.view.nodes[&id].is_connected = true;
            self.ping(id);
        }
    }

    /// The link broke, could not be opened, or was closed by the server.
    pub fn closed(&mut self, link: LinkId) {
        let Some(Link { node: Some(id), ends, .. }) = self.links.open.remove(&link) else { return };
        let node = &mut self.view.nodes[&id];
        if ends.is_some() {
            node.inbound = None;
        } else {
            (node.outbound, node.is_connected) = (None, false);
        }
    }

    pub fn links(&self) -> impl Iterator<Item = LinkFacts> {
        self.links.open.iter().filter_map(|(&link, &Link { node, ends, created_at, .. })| {
            Some(LinkFacts { link, node: node?, is_inbound: ends.is_some(), created_at })
        })
    }

    pub fn counters(&self) -> &Counters {
        &self.links.counters
    }

    /// For `CONFIG RESETSTAT`.
    pub fn reset_counters(&mut self) {
        self.links.counters = Counters::default();
    }

    /// Sends a message to all other nodes, or to those of this shard. One that is longer than
    /// [`MAX_PUBLICATION_LEN`] cannot be sent, and gives `false`.
    pub fn publish(&mut self, publication: Publication) -> bool {
        let fits = publication.channel.len() + publication.payload.len() <= MAX_PUBLICATION_LEN;
        if fits {
            let shard = publication.is_sharded.then_some(self.view.myself().shard);
            let links = self.links_to(|node| shard.is_none_or(|shard| node.shard == shard));
            self.send(&links, Body::Publish(publication));
        }
        fits
    }

    pub(super) fn close(&mut self, link: Option<LinkId>) {
        if let Some(link) = link {
            self.closed(link);
            self.outputs.push(Output::Close(link));
        }
    }

    /// A node has one inbound link. If it opens another, it has given up on the first.
    pub(super) fn adopt_inbound(&mut self, link: LinkId, id: Id) {
        self.close(self.view.nodes[&id].inbound);
        self.view.nodes[&id].inbound = Some(link);
        self.links.open.entry(link).and_modify(|link| link.node = Some(id));
    }

    pub(super) fn remove_node(&mut self, id: Id) {
        let node = &self.view.nodes[&id];
        let (links, was_member) = ([node.outbound, node.inbound], !node.is_in_handshake());
        links.into_iter().for_each(|link| self.close(link));
        self.view.remove(id);
        if was_member {
            self.note_rerouting();
        }
    }

    /// Opens missing links, replaces silent ones, sends the pings that are due and gives up on
    /// old handshakes.
    pub(super) fn tend_links(&mut self) {
        let (now, timeout) = (self.facts.now, self.settings.node_timeout);
        // Backwards, since removing a node moves the last one.
        for index in (1..self.view.nodes.len()).rev() {
            let node = &self.view.nodes[index];
            let id = node.id;
            if node.is_in_handshake()
                && self.since(node.created_at) > timeout.max(MIN_HANDSHAKE_TIMEOUT)
            {
                self.remove_node(id);
            } else if let Some(link) = node.outbound {
                if node.ping_sent == 0 {
                    if self.since(node.pong_received) > timeout / 2 {
                        self.ping(id);
                    }
                } else if self.silence(node) > timeout / 2
                    && self.since(self.links.open[&link].created_at) > timeout
                {
                    self.close(Some(link));
                }
            } else {
                let node = &mut self.view.nodes[index];
                // A node that cannot be connected to must time out like one that does not answer.
                if node.ping_sent == 0 {
                    node.ping_sent = now;
                }
                if let Some(host) = node.host {
                    let link = self.links.add(Some(id), None, now);
                    node.outbound = Some(link);
                    self.outputs.push(Output::Connect { link, host, port: node.ports.bus });
                }
            }
        }
    }

    /// For how long an answer has been awaited with nothing at all heard from the node.
    pub(super) fn silence(&self, node: &Node) -> u64 {
        if node.ping_sent == 0 { 0 } else { self.since(node.ping_sent.max(node.heard_at)) }
    }

    pub(super) fn close_idle_strangers(&mut self) {
        let limit = self.settings.timeouts(2).max(MIN_HANDSHAKE_TIMEOUT);
        let is_idle = |link: &Link| link.node.is_none() && self.since(link.heard_at) > limit;
        let idle: Vec<_> =
            self.links.open.iter().filter(|(_, link)| is_idle(link)).map(|(id, _)| *id).collect();
        idle.into_iter().for_each(|link| self.close(Some(link)));
    }

    pub(super) fn links_to(&self, is_wanted: impl Fn(&Node) -> bool) -> Vec<LinkId> {
        self.view.peers().filter(|node| is_wanted(node)).filter_map(|node| node.outbound).collect()
    }

    pub(super) fn send(&mut self, links: &[LinkId], body: Body) {
        if !links.is_empty() {
            self.send_message(links, &Message { header: self.header(), body });
        }
    }

    pub(super) fn send_message(&mut self, links: &[LinkId], message: &Message) {
        let bytes = encode(message);
        self.links.counters.sent[usize::from(message.body.kind())] += links.len() as u64;
        self.outputs.extend(links.iter().map(|&link| Output::Send { link, bytes: bytes.clone() }));
    }

    /// Gives no epoch or slot as this node's own that is not on the disk.
    pub(super) fn header(&self) -> Header {
        let (myself, on_disk) = (self.view.myself(), &self.saving.on_disk);
        let (config_epoch, slots) = match self.view.my_master() {
            Some(master) => (master.config_epoch, master.slots().clone()),
            None if *myself.slots() == on_disk.slots => {
                (on_disk.config_epoch, on_disk.slots.clone())
            }
            None => (on_disk.config_epoch, on_disk.slots.and(myself.slots())),
        };
        let mut marks = Marks::EXTENSIONS;
        marks.set(Marks::PAUSED, self.failover.is_pausing());
        Header {
            sender: myself.id,
            flags: myself.flags,
            master: myself.master,
            host: self.settings.announce_ip,
            ports: myself.ports.to_wire(self.settings.tls),
            current_epoch: on_disk.current_epoch,
            config_epoch,
            slots,
            offset: self.facts.offset,
            is_cluster_ok: self.is_ok(),
            marks,
        }
    }
}
