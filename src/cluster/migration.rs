//! Replica migration: a spare replica moves to a master that is left without one.

use std::collections::BTreeMap;

use super::Cluster;
use super::names::Id;
use super::node::{Flags, Node};

/// Long enough for the replicas of a replaced master to find its successor.
const ORPHAN_DELAY: u64 = 5000;

impl Cluster {
    /// Every replica works out the same mover: the lowest id under the best provided masters.
    pub(super) fn consider_migrating(&mut self) {
        let Some(my_master) = self.view.myself().master else { return };
        let mut working = BTreeMap::<Id, usize>::new();
        for master in
            self.view.nodes().filter(|node| !node.has_failed()).filter_map(|node| node.master)
        {
            *working.entry(master).or_default() += 1;
        }
        let now = self.facts.now;
        for node in self.view.nodes.values_mut() {
            let is_in_need = node.has_slots()
                && !node.has_failed()
                && node.flags.contains(Flags::WANTS_REPLICAS);
            if !is_in_need || working.contains_key(&node.id) {
                node.orphaned_at = 0;
            } else if node.orphaned_at == 0 {
                node.orphaned_at = now;
            }
        }
        let orphans = self
            .view
            .owners()
            .filter(|node| node.orphaned_at != 0 && self.since(node.orphaned_at) > ORPHAN_DELAY);
        let Some(orphan) = orphans.map(|node| node.id).min() else { return };

        let most = working.values().copied().max().unwrap_or(0);
        let is_spare = |node: &&Node| {
            node.is_reachable() && node.master.is_some_and(|master| working[&master] == most)
        };
        let mover = self.view.nodes().filter(is_spare).map(|node| node.id).min();
        let staying = self.view.replicas(my_master).filter(|node| node.is_reachable()).count() - 1;
        if mover == Some(self.my_id())
            && staying >= self.settings.migration_barrier.max(1)
            && self.settings.allow_replica_migration
            && self.is_ok()
        {
            self.follow(orphan);
        }
    }
}
