//! The cluster as this node sees it: all that the node file holds.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::names::Id;
use super::node::{Flags, Node};
use super::slots::{Slot, Slots};

/// The most nodes that are kept, and the most bans.
pub const MAX_NODES: usize = 16_384;

/// A slot on its way to or from another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    MigratingTo(Id),
    ImportingFrom(Id),
}

impl Transfer {
    fn peer_mut(&mut self) -> &mut Id {
        let (Self::MigratingTo(peer) | Self::ImportingFrom(peer)) = self;
        peer
    }
}

/// The figures of `CLUSTER INFO`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub slots_assigned: usize,
    pub slots_suspected: usize,
    pub slots_failed: usize,
    /// The number of masters with slots.
    pub size: usize,
}

/// Each slot is in at most one node's set. There is no table by slot: the server keeps its own.
#[derive(Clone, Debug)]
pub struct View {
    /// This node is the first.
    pub(super) nodes: IndexMap<Id, Node, foldhash::fast::RandomState>,
    pub(super) transfers: BTreeMap<Slot, Transfer>,
    pub(super) current_epoch: u64,
    pub(super) last_vote_epoch: u64,
}

impl View {
    pub(super) fn new(myself: Node) -> Self {
        let nodes = [(myself.id, myself)].into_iter().collect();
        Self { nodes, transfers: BTreeMap::new(), current_epoch: 0, last_vote_epoch: 0 }
    }

    pub fn myself(&self) -> &Node {
        &self.nodes[0]
    }

    pub fn my_master(&self) -> Option<&Node> {
        self.node(self.myself().master?)
    }

    pub fn node(&self, id: Id) -> Option<&Node> {
        self.nodes.get(&id)
    }

    /// This node first. Nodes in a handshake are among them.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.nodes.values()
    }

    pub fn replicas(&self, master: Id) -> impl Iterator<Item = &Node> {
        self.nodes().filter(move |node| node.master == Some(master))
    }

    /// The members of each shard, with the master that has the slots first.
    pub fn shards(&self) -> Vec<Vec<&Node>> {
        let mut shards = BTreeMap::<Id, Vec<&Node>>::new();
        for node in self.nodes().filter(|node| !node.is_in_handshake()) {
            shards.entry(node.shard).or_default().push(node);
        }
        let mut shards: Vec<_> = shards.into_values().collect();
        for members in &mut shards {
            members.sort_by_key(|node| (!node.has_slots(), !node.is_master()));
        }
        shards
    }

    /// Costs a step for each node. To route requests, build a table from [`Self::slot_ranges`].
    pub fn owner(&self, slot: Slot) -> Option<&Node> {
        self.owners().find(|node| node.slots().contains(slot))
    }

    /// Each run of slots with one owner, in order.
    pub fn slot_ranges(&self) -> Vec<(RangeInclusive<Slot>, &Node)> {
        let runs = self.owners().flat_map(|node| node.slots().ranges().map(move |run| (run, node)));
        let mut runs: Vec<_> = runs.collect();
        runs.sort_unstable_by_key(|(run, _)| *run.start());
        runs
    }

    /// The slots that this node is migrating or importing.
    pub fn transfers(&self) -> &BTreeMap<Slot, Transfer> {
        &self.transfers
    }

    pub fn current_epoch(&self) -> u64 {
        self.current_epoch
    }

    /// The epoch that is shown for a node: a replica's is its master's.
    pub fn epoch_of(&self, node: &Node) -> u64 {
        node.master.and_then(|id| self.node(id)).unwrap_or(node).config_epoch
    }

    pub fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for node in self.owners() {
            coverage.size += 1;
            coverage.slots_assigned += node.slot_count();
            if node.has_failed() {
                coverage.slots_failed += node.slot_count();
            } else if node.is_suspected() {
                coverage.slots_suspected += node.slot_count();
            }
        }
        coverage
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = &Node> {
        self.nodes().filter(|node| node.has_slots())
    }

    /// The other nodes that have answered a handshake.
    pub(super) fn peers(&self) -> impl Iterator<Item = &Node> {
        self.nodes().skip(1).filter(|node| !node.is_in_handshake())
    }

    pub(super) fn peer(&self, id: Id) -> Option<&Node> {
        self.node(id).filter(|node| !node.is_myself() && !node.is_in_handshake())
    }

    pub(super) fn quorum(&self) -> usize {
        self.owners().count() / 2 + 1
    }

    pub(super) fn assigned(&self) -> Slots {
        self.owners().fold(Slots::default(), |all, node| all.or(node.slots()))
    }

    pub(super) fn myself_mut(&mut self) -> &mut Node {
        &mut self.nodes[0]
    }

    pub(super) fn highest_epoch(&self) -> u64 {
        self.nodes().map(|node| node.config_epoch).fold(self.current_epoch, u64::max)
    }

    pub(super) fn next_epoch(&mut self) -> u64 {
        self.current_epoch = self.highest_epoch().saturating_add(1);
        self.current_epoch
    }

    pub(super) fn unassign(&mut self, slots: &Slots) {
        for node in self.nodes.values_mut().filter(|node| node.has_slots()) {
            let left = node.slots().without(slots);
            if left != *node.slots() {
                node.set_slots(left);
            }
        }
    }

    pub(super) fn assign(&mut self, slots: &Slots, owner: Id) {
        self.unassign(slots);
        let has_replicas = self.nodes().any(|node| node.master.is_some());
        let node = &mut self.nodes[&owner];
        if has_replicas && !node.has_slots() {
            node.flags |= Flags::WANTS_REPLICAS;
        }
        node.set_slots(node.slots().or(slots));
    }

    pub(super) fn make_master(&mut self, id: Id) {
        let node = &mut self.nodes[&id];
        if node.master.take().is_some() {
            node.flags |= Flags::WANTS_REPLICAS;
        }
        node.flags = (node.flags - Flags::REPLICA) | Flags::MASTER;
    }

    pub(super) fn make_replica(&mut self, id: Id, master: Option<Id>) {
        let node = &mut self.nodes[&id];
        node.flags = (node.flags - Flags::MASTER - Flags::WANTS_REPLICAS) | Flags::REPLICA;
        node.master = master;
        if node.has_slots() {
            node.set_slots(Slots::default());
        }
        if let Some(master) = master {
            let master = &mut self.nodes[&master];
            master.flags |= Flags::WANTS_REPLICAS;
            let shard = master.shard;
            self.set_shard(id, shard);
        }
    }

    /// Replicas move with their master: Redis refuses a node file in which they differ.
    pub(super) fn set_shard(&mut self, id: Id, shard: Id) {
        let mut moving = vec![id];
        while let Some(id) = moving.pop() {
            if std::mem::replace(&mut self.nodes[&id].shard, shard) != shard {
                moving.extend(self.replicas(id).map(|node| node.id));
            }
        }
    }

    /// Makes this replica the master of its master's slots.
    pub(super) fn promote(&mut self, epoch: u64) {
        let id = self.myself().id;
        let slots = self.my_master().map(|master| master.slots().clone()).unwrap_or_default();
        self.make_master(id);
        self.assign(&slots, id);
        self.myself_mut().config_epoch = epoch;
    }

    /// Lets transfers go on with the node that has taken a master's place.
    pub(super) fn redirect_transfers(&mut self, old: Id, new: Id) {
        for peer in self.transfers.values_mut().map(Transfer::peer_mut).filter(|peer| **peer == old)
        {
            *peer = new;
        }
    }

    pub(super) fn remove(&mut self, id: Id) {
        self.nodes.swap_remove(&id);
        self.transfers.retain(|_, transfer| *transfer.peer_mut() != id);
        for node in self.nodes.values_mut() {
            node.reports.retain(|(reporter, _)| *reporter != id);
            node.master.take_if(|master| *master == id);
        }
    }
}
