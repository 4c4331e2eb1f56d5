//! The `CLUSTER` subcommands that change or ask about membership, slots and epochs.
//!
//! Nodes are named by the client's own words, which the errors repeat. A refused command changes
//! nothing. The reply to an accepted one should wait until its change is saved.

use std::net::IpAddr;

use super::error::{ClusterError, echo};
use super::gossip::BAN_SECONDS;
use super::message::WirePorts;
use super::names::Id;
use super::node::{Flags, Node, Ports};
use super::slots::{Slot, Slots};
use super::view::{Transfer, View};
use super::{Cluster, Output};
use crate::config::BUS_PORT_OFFSET;

#[derive(Clone, Copy, Debug)]
pub enum SetSlot<'a> {
    Migrating(&'a [u8]),
    Importing(&'a [u8]),
    Stable,
    Node(&'a [u8]),
}

impl Cluster {
    pub fn meet(
        &mut self,
        ip: &[u8],
        port: i64,
        bus_port: Option<i64>,
    ) -> Result<(), ClusterError> {
        let valid = |port: i64| u16::try_from(port).ok().filter(|&port| port != 0);
        let address = str::from_utf8(ip).ok().and_then(|ip| ip.parse::<IpAddr>().ok());
        let bus = bus_port.unwrap_or(port.saturating_add(BUS_PORT_OFFSET.into()));
        let (Some(address), Some(primary), Some(bus)) = (address, valid(port), valid(bus)) else {
            return Err(ClusterError::BadAddress(echo(ip), port));
        };
        let ports = Ports::from_wire(WirePorts { primary, secondary: 0, bus }, self.settings.tls);
        self.start_handshake(address.into(), ports, Flags::MEET)
            .then_some(())
            .ok_or(ClusterError::TooManyNodes)
    }

    /// `ADDSLOTS` and `ADDSLOTSRANGE`. It stops reading `slots` at the first that it refuses.
    pub fn add_slots(&mut self, slots: impl IntoIterator<Item = Slot>) -> Result<(), ClusterError> {
        let slots = distinct(slots, &self.view.assigned(), ClusterError::SlotBusy)?;
        if !self.view.myself().is_master() {
            return Err(ClusterError::SlotsForReplica);
        }
        self.view.transfers.retain(|&slot, _| !slots.contains(slot));
        self.view.assign(&slots, self.my_id());
        self.note_rerouting();
        Ok(())
    }

    /// `DELSLOTS` and `DELSLOTSRANGE`.
    pub fn del_slots(&mut self, slots: impl IntoIterator<Item = Slot>) -> Result<(), ClusterError> {
        let vacant = Slots::all().without(&self.view.assigned());
        self.view.unassign(&distinct(slots, &vacant, ClusterError::SlotUnassigned)?);
        self.note_rerouting();
        Ok(())
    }

    pub fn flush_slots(&mut self, has_keys: bool) -> Result<(), ClusterError> {
        if has_keys {
            return Err(ClusterError::FlushWithKeys);
        }
        self.view.myself_mut().set_slots(Slots::default());
        self.note_rerouting();
        Ok(())
    }

    pub fn set_slot(
        &mut self,
        slot: Slot,
        action: SetSlot<'_>,
        slot_has_keys: bool,
    ) -> Result<(), ClusterError> {
        if !self.view.myself().is_master() {
            return Err(ClusterError::SetSlotOnReplica);
        }
        let is_mine = self.view.myself().slots().contains(slot);
        let target = |name, unknown: fn(Box<str>) -> ClusterError| match self.member(name) {
            Err(_) => Err(unknown(echo(name))),
            Ok(node) if node.is_replica() => Err(ClusterError::TargetNotMaster),
            Ok(node) => Ok(node.id),
        };
        match action {
            SetSlot::Migrating(_) if !is_mine => return Err(ClusterError::NotOwner(slot)),
            SetSlot::Importing(_) if is_mine => return Err(ClusterError::AlreadyOwner(slot)),
            SetSlot::Migrating(name) => {
                let peer = target(name, ClusterError::UnknownPeer)?;
                self.view.transfers.insert(slot, Transfer::MigratingTo(peer));
            }
            SetSlot::Importing(name) => {
                let peer = target(name, ClusterError::UnknownPeer)?;
                self.view.transfers.insert(slot, Transfer::ImportingFrom(peer));
            }
            SetSlot::Stable => drop(self.view.transfers.remove(&slot)),
            SetSlot::Node(name) => {
                let owner = target(name, ClusterError::UnknownNode)?;
                if is_mine && slot_has_keys && owner != self.my_id() {
                    return Err(ClusterError::SlotHasKeys(slot));
                }
                self.give_slot(slot, owner, slot_has_keys);
            }
        }
        self.note_rerouting();
        Ok(())
    }

    fn give_slot(&mut self, slot: Slot, owner: Id, has_keys: bool) {
        let had_slots = self.view.myself().has_slots();
        self.view.make_master(owner);
        self.view.assign(&Slots::from_iter([slot]), owner);
        match self.view.transfers.get(&slot) {
            Some(Transfer::MigratingTo(_)) if !has_keys => drop(self.view.transfers.remove(&slot)),
            Some(Transfer::ImportingFrom(_)) if owner == self.my_id() => {
                self.view.transfers.remove(&slot);
                // The claim must beat the old owner's.
                self.bump_epoch();
                self.announce_when_saved();
            }
            _ => {}
        }
        if had_slots && !self.view.myself().has_slots() && self.settings.allow_replica_migration {
            self.follow(owner);
        }
    }

    pub fn replicate(&mut self, name: &[u8], has_keys: bool) -> Result<(), ClusterError> {
        let (master, myself) = (self.member(name)?, self.view.myself());
        if master.is_myself() {
            Err(ClusterError::ReplicateMyself)
        } else if master.is_replica() {
            Err(ClusterError::ReplicateReplica)
        } else if myself.is_master() && (myself.has_slots() || has_keys) {
            Err(ClusterError::ReplicateWithData)
        } else {
            self.follow(master.id);
            Ok(())
        }
    }

    /// For `REPLICAS` and `SLAVES`.
    pub fn replicas(&self, name: &[u8]) -> Result<Vec<&Node>, ClusterError> {
        match self.named(name)? {
            node if node.is_replica() => Err(ClusterError::NotMaster),
            node => Ok(self.view.replicas(node.id).collect()),
        }
    }

    pub fn count_failure_reports(&self, name: &[u8]) -> Result<usize, ClusterError> {
        Ok(self.named(name)?.reports.len())
    }

    pub fn forget(&mut self, name: &[u8]) -> Result<(), ClusterError> {
        match self.named(name) {
            // Gossip may have brought the news first.
            Err(_) if Id::parse(name).is_some_and(|id| self.bans.contains_key(&id)) => {}
            Err(error) => return Err(error),
            Ok(node) if node.is_myself() => return Err(ClusterError::ForgetMyself),
            Ok(node) if self.view.myself().master == Some(node.id) => {
                return Err(ClusterError::ForgetMaster);
            }
            Ok(node) => self.ban(node.id, BAN_SECONDS),
        }
        Ok(())
    }

    /// A replica becomes a master and drops all its keys. A hard reset also gives a new id.
    pub fn reset(&mut self, is_hard: bool, has_keys: bool) -> Result<(), ClusterError> {
        let was_master = self.view.myself().is_master();
        if was_master && has_keys {
            return Err(ClusterError::ResetWithKeys);
        }
        self.abandon_failover();
        for link in self.links.open.keys().copied().collect::<Vec<_>>() {
            self.close(Some(link));
        }
        let mut myself = self.view.myself().clone();
        myself.flags = (myself.flags & Flags::NO_FAILOVER) | Flags::MYSELF | Flags::MASTER;
        myself.master = None;
        myself.shard = Id::random(&mut self.rng);
        myself.set_slots(Slots::default());
        let mut epochs = (self.view.current_epoch, self.view.last_vote_epoch);
        if is_hard {
            (myself.id, myself.config_epoch, epochs) = (Id::random(&mut self.rng), 0, (0, 0));
        }
        self.view = View::new(myself);
        (self.view.current_epoch, self.view.last_vote_epoch) = epochs;
        self.bans.clear();
        self.saving.disown_records();
        self.note_rerouting();
        if !was_master {
            self.update_upstream();
            self.outputs.push(Output::DropKeys(Slots::all()));
        }
        Ok(())
    }

    pub fn set_config_epoch(&mut self, epoch: i64) -> Result<(), ClusterError> {
        let epoch = u64::try_from(epoch).map_err(|_| ClusterError::BadEpoch(epoch))?;
        if self.view.nodes.len() > 1 {
            return Err(ClusterError::EpochWithPeers);
        }
        if self.view.myself().config_epoch != 0 {
            return Err(ClusterError::EpochAlreadySet);
        }
        self.view.myself_mut().config_epoch = epoch;
        self.view.current_epoch = self.view.highest_epoch();
        self.note_change();
        Ok(())
    }

    /// Takes a new epoch unless this node has the latest. Returns whether it did, and its epoch.
    pub fn bump_epoch(&mut self) -> (bool, u64) {
        let mine = self.view.myself().config_epoch;
        let is_shared = self.view.peers().any(|node| node.has_slots() && node.config_epoch == mine);
        let is_behind = mine == 0 || mine < self.view.highest_epoch() || is_shared;
        if is_behind {
            self.take_new_epoch();
        }
        (is_behind, self.view.myself().config_epoch)
    }

    fn named(&self, name: &[u8]) -> Result<&Node, ClusterError> {
        Id::parse(name)
            .and_then(|id| self.view.node(id))
            .ok_or_else(|| ClusterError::UnknownNode(echo(name)))
    }

    /// The id of a node in a handshake is about to change, so nothing may refer to it.
    fn member(&self, name: &[u8]) -> Result<&Node, ClusterError> {
        let node = Some(self.named(name)?).filter(|node| !node.is_in_handshake());
        node.ok_or_else(|| ClusterError::UnknownNode(echo(name)))
    }
}

fn distinct(
    slots: impl IntoIterator<Item = Slot>,
    refused: &Slots,
    refusal: fn(Slot) -> ClusterError,
) -> Result<Slots, ClusterError> {
    let mut set = Slots::default();
    for slot in slots {
        if refused.contains(slot) {
            return Err(refusal(slot));
        }
        if !set.insert(slot) {
            return Err(ClusterError::SlotRepeated(slot));
        }
    }
    Ok(set)
}
