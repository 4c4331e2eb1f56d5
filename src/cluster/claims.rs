//! Who has which role and slots. Of two claims to a slot, the one with the later epoch wins.

use super::links::LinkId;
use super::message::{Body, Header};
use super::names::Id;
use super::slots::Slots;
use super::view::Transfer;
use super::{Cluster, Output};

impl Cluster {
    pub(super) fn hear_role(&mut self, link: LinkId, header: &Header) {
        let node = &self.view.nodes[&header.sender];
        // Two links lead from each node, so a message can be overtaken by news of a promotion.
        if node.is_master() && header.current_epoch < node.config_epoch {
            return;
        }
        match header.master {
            Some(master) => self.hear_from_replica(master, header),
            None => self.hear_claim(header.sender, header.config_epoch, &header.slots),
        }
        self.correct_stale_claim(link, header);
        if header.master.is_none() {
            self.resolve_collision(header.sender, header.config_epoch);
        }
    }

    fn hear_from_replica(&mut self, master: Id, header: &Header) {
        let sender = header.sender;
        let node = &self.view.nodes[&sender];
        // A replaced master may be heard before its successor. Its slots should not lie vacant.
        if node.has_slots()
            && header.config_epoch > node.config_epoch
            && self.view.peer(master).is_some_and(|heir| heir.master == Some(sender))
        {
            self.hear_update(master, header.config_epoch, &header.slots.and(node.slots()));
        }
        let is_known = self.view.node(master).is_some_and(|node| !node.is_in_handshake());
        let master = (is_known && master != sender).then_some(master);
        let node = &self.view.nodes[&sender];
        if !node.is_replica() || node.master != master {
            self.view.make_replica(sender, master);
            self.note_rerouting();
        }
    }

    pub(super) fn hear_update(&mut self, id: Id, epoch: u64, slots: &Slots) {
        if self.view.peer(id).is_some_and(|node| node.config_epoch < epoch) {
            self.hear_claim(id, epoch, slots);
        }
    }

    /// Takes in that a peer is a master with these slots.
    fn hear_claim(&mut self, id: Id, epoch: u64, slots: &Slots) {
        if !self.view.nodes[&id].is_master() {
            self.view.make_master(id);
            self.note_rerouting();
        }
        let node = &mut self.view.nodes[&id];
        let is_unchanged = node.slots() == slots;
        if epoch >= node.config_epoch {
            node.disowned = (!is_unchanged)
                .then(|| node.slots().without(slots))
                .filter(|gone| !gone.is_empty());
        }
        if epoch > node.config_epoch {
            node.config_epoch = epoch;
            self.view.current_epoch = self.view.current_epoch.max(epoch);
            self.note_change();
        }
        if is_unchanged {
            return;
        }
        let mut won = slots.without(self.view.nodes[&id].slots());
        for owner in self.view.owners().filter(|owner| owner.config_epoch >= epoch) {
            if won.is_empty() {
                return;
            }
            won = won.without(&owner.claimed());
        }
        if !won.is_empty() {
            self.hand_over(&won, id);
        }
    }

    /// Gives slots to a peer, and draws the consequences for this node.
    fn hand_over(&mut self, won: &Slots, winner: Id) {
        let head = self.view.my_master().unwrap_or(self.view.myself());
        let (head, lost) = (head.id, head.slots().and(won));
        let shard = self.view.nodes[&winner].shard;
        let replaced = self
            .view
            .owners()
            .find(|node| node.shard == shard && node.id != winner)
            .map(|node| node.id);
        self.view.assign(won, winner);
        self.note_rerouting();
        if let Some(replaced) = replaced.filter(|id| !self.view.nodes[id].has_slots()) {
            self.view.redirect_transfers(replaced, winner);
        }
        if lost.is_empty() {
            return;
        }
        let is_successor = replaced == Some(head) || *self.view.nodes[&winner].slots() == lost;
        if !self.view.nodes[&head].has_slots()
            && (is_successor || self.settings.allow_replica_migration)
        {
            self.follow(winner);
        } else if head == self.my_id() {
            let is_over = |slot, transfer: &Transfer| {
                matches!(transfer, Transfer::MigratingTo(_)) && lost.contains(slot)
            };
            self.view.transfers.retain(|&slot, transfer| !is_over(slot, transfer));
            self.outputs.push(Output::DropKeys(lost));
        }
    }

    /// Tells the sender of each master that has a later claim to some of its slots.
    fn correct_stale_claim(&mut self, link: LinkId, header: &Header) {
        let head = self.view.node(header.master.unwrap_or(header.sender));
        if head.is_some_and(|head| *head.slots() == header.slots) || header.slots.is_empty() {
            return;
        }
        let mut updates = Vec::new();
        for owner in self.view.owners().filter(|owner| owner.id != header.sender) {
            if owner.config_epoch <= header.config_epoch {
                continue;
            }
            let (config_epoch, slots) = if owner.is_myself() {
                let Header { config_epoch, slots, .. } = self.header();
                (config_epoch, slots)
            } else {
                (owner.config_epoch, owner.claimed())
            };
            if config_epoch > header.config_epoch && !slots.and(&header.slots).is_empty() {
                updates.push(Body::Update { node: owner.id, config_epoch, slots });
            }
        }
        updates.into_iter().for_each(|update| self.send(&[link], update));
    }

    /// Of two masters with one epoch, the one with the lower id takes a new one.
    fn resolve_collision(&mut self, other: Id, epoch: u64) {
        let myself = self.view.myself();
        if myself.is_master()
            && myself.config_epoch == epoch
            && myself.id < other
            && epoch < u64::MAX
        {
            self.take_new_epoch();
        }
    }

    /// Takes the next epoch without asking anyone.
    pub(super) fn take_new_epoch(&mut self) {
        self.view.myself_mut().config_epoch = self.view.next_epoch();
        self.announce_when_saved();
    }

    /// Makes this node a replica of a peer. Giving way is always safe, so this waits for no save.
    pub(super) fn follow(&mut self, master: Id) {
        tracing::info!("now a replica of node {master}");
        if self.view.myself().master != Some(master) {
            self.facts.master_link_down_for = None;
        }
        self.view.make_replica(self.my_id(), Some(master));
        self.view.transfers.clear();
        self.abandon_failover();
        self.note_rerouting();
        self.announce_when_saved();
    }

    /// Replicas do not form chains.
    pub(super) fn leave_demoted_master(&mut self) {
        let above = self.view.my_master().and_then(|master| self.view.peer(master.master?));
        if let Some(above) = above.filter(|node| node.is_master()) {
            self.follow(above.id);
        }
    }
}
