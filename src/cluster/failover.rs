//! Elections, votes and manual failover.

use std::collections::BTreeSet;

use rand::RngExt;

use super::error::ClusterError;
use super::message::{Body, Header, Marks, Message};
use super::names::Id;
use super::node::Flags;
use super::{Cluster, Output};

/// Lets the news of the failure reach the voters. As much again is added at random.
const ELECTION_DELAY: u64 = 500;
/// Added for each replica that has more of the master's data.
const RANK_DELAY: u64 = 1000;
const MIN_ELECTION_TIMEOUT: u64 = 2000;
const MANUAL_TIMEOUT: u64 = 5000;
/// Outlasts the replica's attempt, so that news of a late win arrives before any write runs.
const PAUSE_TIMEOUT: u64 = MANUAL_TIMEOUT + 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailoverMode {
    /// The master pauses, the replica catches up, and the masters vote.
    Default,
    /// The masters vote at once.
    Force,
    /// Nobody is asked.
    Takeover,
}

#[derive(Default)]
pub(super) struct Failover {
    election: Option<Election>,
    manual: Option<Manual>,
    promotion: Option<Promotion>,
    /// On a master: the replica that it has paused for, and since when.
    pause: Option<(Id, u64)>,
}

struct Election {
    starts_at: u64,
    rank: u64,
    stage: Stage,
}

enum Stage {
    Waiting,
    Saving { epoch: u64, serial: u64 },
    Polling { epoch: u64, voters: BTreeSet<Id> },
}

struct Manual {
    started_at: u64,
    /// Where the master has paused.
    master_offset: Option<u64>,
    is_ready: bool,
}

/// A win that is on its way to the disk. The node is a replica in all else until it is there.
#[derive(Clone, Copy)]
struct Promotion {
    epoch: u64,
    serial: u64,
}

impl Failover {
    pub fn is_pausing(&self) -> bool {
        self.pause.is_some()
    }

    pub fn promotion_epoch(&self) -> Option<u64> {
        self.promotion.map(|promotion| promotion.epoch)
    }
}

impl Cluster {
    /// `CLUSTER FAILOVER`. A takeover is complete once its change is saved.
    pub fn failover(&mut self, mode: FailoverMode) -> Result<(), ClusterError> {
        if self.view.myself().is_master() {
            return Err(ClusterError::FailoverOnMaster);
        }
        let master = self.view.my_master().ok_or(ClusterError::MasterUnknown)?;
        if mode == FailoverMode::Default && (master.has_failed() || !master.is_connected) {
            return Err(ClusterError::MasterDown);
        }
        let link = master.outbound;
        self.abandon_failover();
        if mode == FailoverMode::Takeover {
            let epoch = self.view.next_epoch();
            self.promote_when_saved(epoch);
            return Ok(());
        }
        let is_ready = mode == FailoverMode::Force;
        self.failover.manual =
            Some(Manual { started_at: self.facts.now, master_offset: None, is_ready });
        if !is_ready {
            self.send(link.as_slice(), Body::ManualFailoverStart);
        }
        self.advance_failover();
        Ok(())
    }

    /// Ends this node's part in any failover, as a replica or as a master.
    pub(super) fn abandon_failover(&mut self) {
        let Failover { promotion, pause, .. } = std::mem::take(&mut self.failover);
        if promotion.is_some() {
            self.note_change();
        }
        if pause.is_some() {
            // The waiting writes must find the node a replica.
            self.update_upstream();
            self.outputs.push(Output::ResumeWrites);
        }
    }

    pub(super) fn pause_for(&mut self, replica: Id) {
        let myself = self.view.myself();
        if !myself.is_master() || self.view.nodes[&replica].master != Some(myself.id) {
            return;
        }
        tracing::info!("pausing writes for a manual failover to node {replica}");
        if self.failover.pause.replace((replica, self.facts.now)).is_none() {
            self.outputs.push(Output::PauseWrites);
        }
        self.ping(replica);
    }

    pub(super) fn tend_pause(&mut self) {
        let Some((replica, started_at)) = self.failover.pause else { return };
        if self.facts.now.abs_diff(started_at) > PAUSE_TIMEOUT || self.view.peer(replica).is_none()
        {
            tracing::warn!("the manual failover to node {replica} did not finish");
            self.abandon_failover();
        } else {
            self.ping(replica);
        }
    }

    pub(super) fn hear_of_pause(&mut self, header: &Header) {
        if let Some(manual) = &mut self.failover.manual
            && self.view.myself().master == Some(header.sender)
        {
            manual.master_offset = Some(header.offset);
        }
    }

    /// Takes the next step towards replacing this node's master, if there is cause to.
    pub(super) fn advance_failover(&mut self) {
        let now = self.facts.now;
        if let Some(manual) = &mut self.failover.manual {
            manual.is_ready |= manual.master_offset == Some(self.facts.offset);
            if now.abs_diff(manual.started_at) > MANUAL_TIMEOUT {
                tracing::warn!("the manual failover timed out");
                self.abandon_failover();
            }
        }
        if self.failover.promotion.is_some() || !self.may_stand() {
            return;
        }
        let timeout = self.settings.timeouts(2).max(MIN_ELECTION_TIMEOUT);
        let is_current = |election: &Election| {
            now.saturating_sub(election.starts_at) <= timeout.saturating_mul(2)
        };
        let mut election = self
            .failover
            .election
            .take()
            .filter(is_current)
            .unwrap_or_else(|| self.plan_election());
        match &election.stage {
            _ if self.since(election.starts_at) > timeout => {}
            Stage::Waiting => {
                let rank = if self.is_manual() { 0 } else { self.rank() };
                election.starts_at += rank.saturating_sub(election.rank) * RANK_DELAY;
                election.rank = election.rank.max(rank);
                if now >= election.starts_at {
                    let epoch = self.view.next_epoch();
                    tracing::info!("standing for election in epoch {epoch}");
                    election.stage = Stage::Saving { epoch, serial: self.note_change_to_await() };
                }
            }
            Stage::Polling { epoch, voters } if voters.len() >= self.view.quorum() => {
                return self.promote_when_saved(*epoch);
            }
            Stage::Saving { .. } | Stage::Polling { .. } => {}
        }
        self.failover.election = Some(election);
    }

    fn is_manual(&self) -> bool {
        self.failover.manual.as_ref().is_some_and(|manual| manual.is_ready)
    }

    fn may_stand(&self) -> bool {
        let Some(master) = self.view.my_master().filter(|master| master.has_slots()) else {
            return false;
        };
        self.is_manual()
            || (master.has_failed() && !self.settings.replica_no_failover && self.is_data_recent())
    }

    fn is_data_recent(&self) -> bool {
        let factor = self.settings.replica_validity_factor;
        // One node timeout passes before any failure is noticed, and is not held against the data.
        let limit = self
            .settings
            .timeouts(factor.saturating_add(1))
            .saturating_add(self.settings.replica_ping_period);
        factor == 0 || self.facts.master_link_down_for.is_some_and(|age| age <= limit)
    }

    /// How many replicas that could stand have more of the master's data.
    fn rank(&self) -> u64 {
        let master = self.view.myself().master;
        let rivals = self.view.peers().filter(|node| node.master == master && !node.has_failed());
        rivals
            .filter(|node| {
                !node.flags.contains(Flags::NO_FAILOVER) && node.offset > self.facts.offset
            })
            .count() as u64
    }

    fn plan_election(&mut self) -> Election {
        let mut starts_at = self.facts.now;
        if !self.is_manual() {
            starts_at += ELECTION_DELAY + self.rng.random_range(0..ELECTION_DELAY);
            // The other replicas rank themselves by this one's offset.
            let master = self.view.myself().master;
            self.send_heartbeats(Body::Pong, |node| node.master == master);
        }
        Election { starts_at, rank: 0, stage: Stage::Waiting }
    }

    fn promote_when_saved(&mut self, epoch: u64) {
        self.failover.promotion = Some(Promotion { epoch, serial: self.note_change_to_await() });
    }

    /// Does what waited for a save. Returns whether this node has become a master.
    pub(super) fn resume_failover(&mut self) -> bool {
        if let Some(Promotion { epoch, serial }) = self.failover.promotion
            && self.is_saved(serial)
        {
            self.abandon_failover();
            // The master may have moved on to a later epoch meanwhile.
            if self.view.my_master().is_none_or(|master| master.config_epoch >= epoch) {
                return false;
            }
            tracing::info!("now a master, in epoch {epoch}");
            self.view.promote(epoch);
            self.note_rerouting();
            return true;
        }
        if let Some(Election { stage: Stage::Saving { epoch, serial }, .. }) =
            self.failover.election
            && self.is_saved(serial)
        {
            let mut header = Header { current_epoch: epoch, ..self.header() };
            header.marks.set(Marks::FORCE_VOTE, self.is_manual());
            self.send_message(
                &self.links_to(|_| true),
                &Message { header, body: Body::VoteRequest },
            );
            if let Some(election) = &mut self.failover.election {
                election.stage = Stage::Polling { epoch, voters: BTreeSet::new() };
            }
        }
        false
    }

    pub(super) fn count_vote(&mut self, header: &Header) {
        if let Some(Election { stage: Stage::Polling { epoch, voters }, .. }) =
            &mut self.failover.election
            && header.current_epoch == *epoch
            && self.view.nodes[&header.sender].has_slots()
        {
            voters.insert(header.sender);
        }
    }

    pub(super) fn consider_voting(&mut self, request: &Header) {
        if !self.view.myself().has_slots() {
            return;
        }
        let (candidate, epoch) = (request.sender, request.current_epoch);
        match self.judge(request) {
            Ok(master) => {
                tracing::info!("voting for node {candidate} in epoch {epoch}");
                self.view.last_vote_epoch = epoch;
                self.view.nodes[&master].voted_at = self.facts.now;
                self.vote_when_saved(candidate, epoch);
            }
            Err(reason) => {
                tracing::info!("no vote for node {candidate} in epoch {epoch}: {reason}")
            }
        }
    }

    /// Returns the master that the candidate may replace, or the reason to refuse.
    fn judge(&self, request: &Header) -> Result<Id, &'static str> {
        let master =
            self.view.nodes[&request.sender].master.filter(|&id| request.master == Some(id));
        let master =
            &self.view.nodes[&master.ok_or("it is not known as a replica of that master")?];
        let mut later =
            self.view.owners().filter(|owner| owner.config_epoch > request.config_epoch);
        if request.current_epoch < self.view.current_epoch {
            Err("the epoch is past")
        } else if request.current_epoch <= self.view.last_vote_epoch {
            Err("this node has voted in it")
        } else if !master.has_failed() && !request.marks.contains(Marks::FORCE_VOTE) {
            Err("its master is up")
        } else if master.voted_at != 0 && self.since(master.voted_at) < self.settings.timeouts(2) {
            Err("a replica of its master had a vote a moment ago")
        } else if later.any(|owner| !owner.claimed().and(&request.slots).is_empty()) {
            Err("some of its slots have a later owner")
        } else {
            Ok(master.id)
        }
    }

    pub(super) fn send_vote(&mut self, candidate: Id, epoch: u64) {
        // The current epoch may have moved on, and the vote must not count in a later election.
        let header = Header { current_epoch: epoch, ..self.header() };
        self.send_message(
            &self.links_to(|node| node.id == candidate),
            &Message { header, body: Body::Vote },
        );
    }
}
