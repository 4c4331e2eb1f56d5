//! What a message leads to. A node that is not a member gets answers to its pings and no more.

use super::links::{Ends, Link, LinkId};
use super::message::{Body, Header, Heartbeat, Marks, Message};
use super::names::Id;
use super::node::{Flags, Ports};
use super::{Cluster, Facts, Output};

impl Cluster {
    pub fn receive(&mut self, link: LinkId, Message { header, body }: Message, facts: Facts) {
        self.observe(facts);
        let Some(state) = self.links.open.get_mut(&link) else { return };
        state.heard_at = facts.now;
        let Link { node: expected, ends, .. } = *state;
        if let Some(count) = self.links.counters.received.get_mut(usize::from(body.kind())) {
            *count += 1;
        }
        if let Some(expected) = expected
            && !self.check_identity(link, expected, &header)
        {
            return;
        }
        let sender = header.sender;
        let is_member = self.view.peer(sender).is_some();
        if is_member {
            if expected.is_none() {
                self.adopt_inbound(link, sender);
            }
            self.hear_from(&header);
        }
        if let (Body::Ping(_) | Body::Meet(_), Some(ends)) = (&body, ends) {
            self.learn_addresses(ends, &header, matches!(body, Body::Meet(_)));
            self.send_heartbeat(link, Body::Pong, sender);
        }
        if !is_member {
            return;
        }
        match body {
            Body::Pong(heartbeat) if ends.is_none() => {
                self.hear_answer(sender);
                self.hear_heartbeat(link, &header, &heartbeat);
            }
            Body::Ping(heartbeat) | Body::Pong(heartbeat) | Body::Meet(heartbeat) => {
                self.hear_heartbeat(link, &header, &heartbeat);
            }
            Body::Fail(id) => self.hear_of_failure(id),
            Body::Publish(publication) => self.outputs.push(Output::Deliver(publication)),
            Body::VoteRequest => self.consider_voting(&header),
            Body::Vote => self.count_vote(&header),
            Body::Update { node, config_epoch, slots } => {
                self.hear_update(node, config_epoch, &slots)
            }
            Body::ManualFailoverStart => self.pause_for(sender),
            Body::Other(_) => {}
        }
        self.advance_failover();
    }

    /// Ends a handshake, or makes sure that the link still leads to the same node. Returns whether
    /// the link is still open.
    fn check_identity(&mut self, link: LinkId, expected: Id, header: &Header) -> bool {
        let node = &mut self.view.nodes[&expected];
        if node.is_in_handshake() {
            return self.finish_handshake(link, expected, header);
        }
        if header.sender == expected {
            return true;
        }
        if node.outbound == Some(link) {
            tracing::warn!("node {} answers at the address of node {expected}", header.sender);
            node.flags |= Flags::NO_ADDRESS;
            (node.host, node.ports) = (None, Ports::default());
            self.note_rerouting();
        }
        self.close(Some(link));
        false
    }

    fn finish_handshake(&mut self, link: LinkId, made_up: Id, header: &Header) -> bool {
        let id = header.sender;
        let ports = Ports::from_wire(header.ports, self.settings.tls);
        if self.view.node(id).is_some() {
            if let Some(host) = header.host.or(self.view.nodes[&made_up].host)
                && self.view.peer(id).is_some()
            {
                self.update_address(id, host, ports);
            }
            self.remove_node(made_up);
            return false;
        }
        let mut node = self.view.nodes.swap_remove(&made_up).expect("a link's node is known");
        node.id = id;
        node.flags -= Flags::HANDSHAKE | Flags::MEET;
        node.ports = Ports { bus: node.ports.bus, ..ports };
        self.view.nodes.insert(id, node);
        self.links.open.entry(link).and_modify(|link| link.node = Some(id));
        self.note_rerouting();
        tracing::info!("met node {id}");
        true
    }

    /// What every message from a member tells.
    fn hear_from(&mut self, header: &Header) {
        let node = &mut self.view.nodes[&header.sender];
        self.health.is_stale |= node.heard_at == 0;
        node.heard_at = self.facts.now;
        node.offset = header.offset;
        node.knows_extensions = header.marks.contains(Marks::EXTENSIONS);
        if header.current_epoch > self.view.current_epoch {
            self.view.current_epoch = header.current_epoch;
            self.note_change();
        }
        if header.marks.contains(Marks::PAUSED) {
            self.hear_of_pause(header);
        }
    }

    /// An inbound link shows where both of its ends can be reached.
    fn learn_addresses(&mut self, ends: Ends, header: &Header, is_meeting: bool) {
        let my_host = &mut self.view.myself_mut().host;
        let should_learn = self.settings.announce_ip.is_none() && (is_meeting || my_host.is_none());
        if should_learn && my_host.replace(ends.local) != Some(ends.local) {
            self.note_rerouting();
        }
        let host = header.host.unwrap_or(ends.peer);
        let ports = Ports::from_wire(header.ports, self.settings.tls);
        if self.view.peer(header.sender).is_some() {
            self.update_address(header.sender, host, ports);
        } else if is_meeting && header.sender != self.my_id() {
            self.start_handshake(host, ports, Flags::empty());
        }
    }

    fn hear_heartbeat(&mut self, link: LinkId, header: &Header, heartbeat: &Heartbeat) {
        let node = &mut self.view.nodes[&header.sender];
        if (node.flags ^ header.flags).contains(Flags::NO_FAILOVER) {
            node.flags ^= Flags::NO_FAILOVER;
            self.note_change();
        }
        self.hear_role(link, header);
        self.hear_gossip(header.sender, &heartbeat.gossip);
        self.hear_extensions(header.sender, header.marks, &heartbeat.extensions);
    }
}
