//! Failure detection, and whether the cluster as a whole can serve.

use super::Cluster;
use super::message::Body;
use super::names::Id;
use super::node::Flags;
use crate::text::slot::SLOTS;

/// A master that starts waits this long to hear whether it has been replaced.
const START_DELAY: u64 = 2000;
/// So does one that comes back from a minority: for the node timeout, within these bounds.
const MIN_REJOIN_DELAY: u64 = 500;
const MAX_REJOIN_DELAY: u64 = 5000;
/// In node timeouts.
const REPORT_LIFE: u64 = 2;
/// For how many node timeouts a failed master stays so, to let a replica take over.
const FAILURE_LIFE: u64 = 2;

pub(super) struct Health {
    /// Something has happened that the state or the upstream may depend on.
    pub is_stale: bool,
    /// False only if no node is suspected. It spares each heartbeat a search.
    pub has_suspects: bool,
    is_ok: bool,
    /// A master does not begin to serve before this time.
    not_before: u64,
}

impl Health {
    pub fn new(now: u64) -> Self {
        Self { is_stale: true, has_suspects: true, is_ok: false, not_before: now + START_DELAY }
    }
}

impl Cluster {
    /// `cluster_state`, as of the last `drain`.
    pub fn is_ok(&self) -> bool {
        self.health.is_ok
    }

    pub(super) fn suspect_silent_nodes(&mut self) {
        self.health.has_suspects = false;
        let oldest = self.facts.now.saturating_sub(self.settings.timeouts(REPORT_LIFE));
        for index in 1..self.view.nodes.len() {
            let is_silent = self.silence(&self.view.nodes[index]) > self.settings.node_timeout;
            let node = &mut self.view.nodes[index];
            if !node.reports.is_empty() {
                node.reports.retain(|&(_, time)| time >= oldest);
            }
            let is_new = is_silent && node.is_reachable() && !node.is_in_handshake();
            self.health.has_suspects |= is_new || node.is_suspected();
            if is_new {
                node.flags |= Flags::SUSPECTED;
                let id = node.id;
                self.check_reports(id);
            }
        }
    }

    /// Declares a node failed if this one and a majority of the masters suspect it.
    pub(super) fn check_reports(&mut self, id: Id) {
        let node = &self.view.nodes[&id];
        if !node.is_suspected() {
            return;
        }
        let (own, quorum) = (usize::from(self.view.myself().has_slots()), self.view.quorum());
        let voters =
            node.reports.iter().filter(|(reporter, _)| self.view.nodes[reporter].has_slots());
        if own + node.reports.len() >= quorum && own + voters.count() >= quorum {
            self.hear_of_failure(id);
            self.send(&self.links_to(|_| true), Body::Fail(id));
        }
    }

    pub(super) fn hear_of_failure(&mut self, id: Id) {
        if self.view.peer(id).is_some_and(|node| !node.has_failed()) {
            tracing::warn!("node {id} has failed");
            let node = &mut self.view.nodes[&id];
            node.flags = (node.flags - Flags::SUSPECTED) | Flags::FAILED;
            node.failed_at = self.facts.now;
            self.note_change();
        }
    }

    /// A node has answered a ping.
    pub(super) fn hear_answer(&mut self, id: Id) {
        let now = self.facts.now;
        let node = &mut self.view.nodes[&id];
        (node.ping_sent, node.pong_received) = (0, now);
        if node.is_reachable() {
            return;
        }
        node.flags -= Flags::SUSPECTED;
        self.health.is_stale = true;
        let is_overdue = now.saturating_sub(node.failed_at) > self.settings.timeouts(FAILURE_LIFE);
        if node.has_failed() && (!node.has_slots() || is_overdue) {
            tracing::info!("node {id} is back");
            node.flags -= Flags::FAILED;
            self.note_change();
        }
    }

    pub(super) fn update_state(&mut self) {
        let (mut size, mut reachable, mut heard, mut served) = (0, 0, 0, 0);
        for node in self.view.owners() {
            size += 1;
            if node.is_reachable() {
                reachable += 1;
                // A master that restarts into a partition suspects nobody at first.
                heard += usize::from(node.is_myself() || node.heard_at != 0);
            }
            served += if node.has_failed() { 0 } else { node.slot_count() };
        }
        let now = self.facts.now;
        // Also undoes a step back of the clock.
        self.health.not_before = self.health.not_before.min(now + MAX_REJOIN_DELAY);
        if size > 0 && reachable <= size / 2 {
            let delay = self.settings.node_timeout.clamp(MIN_REJOIN_DELAY, MAX_REJOIN_DELAY);
            self.health.not_before = self.health.not_before.max(now + delay);
        }
        let is_covered = served == SLOTS || !self.settings.require_full_coverage;
        let must_wait =
            !self.health.is_ok && self.view.myself().is_master() && now < self.health.not_before;
        let is_ok = is_covered && heard > size / 2 && !must_wait;
        if is_ok != self.health.is_ok {
            tracing::info!("the cluster is {}", if is_ok { "up" } else { "down" });
            self.health.is_ok = is_ok;
            self.version += 1;
        }
    }
}
