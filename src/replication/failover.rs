//! `FAILOVER`: handing the master's role to a replica that has every write.

use super::{ASK_FOR_REPORT, Replication, Subsystems};
use crate::config::Endpoint;
use crate::engine::{CmdResult, Engine, HistoryId, PausePurpose, PauseScope, RoleError};

#[derive(Debug)]
pub enum Failover {
    /// Writes wait until the target, or any replica, has caught up.
    Waiting { target: Option<Endpoint>, deadline: Option<i64>, is_forced: bool },
    /// This server has become a replica, and is asking its master to be one.
    HandingOver,
}

impl Replication {
    /// With `is_forced`, the target takes over at the deadline even if it is behind.
    pub fn begin_failover<S>(
        &mut self,
        engine: &mut Engine<S>,
        target: Option<Endpoint>,
        deadline: Option<i64>,
        is_forced: bool,
    ) -> CmdResult {
        let named = self.replicas.iter().find(|it| Some(&it.endpoint) == target.as_ref());
        let refusal = match named {
            _ if self.failover.is_some() => RoleError::FailoverUnderWay,
            _ if self.link.is_some() => RoleError::FailoverOfReplica,
            _ if self.replicas.is_empty() => RoleError::FailoverWithoutReplicas,
            _ if is_forced && (target.is_none() || deadline.is_none()) => RoleError::FailoverForce,
            None if target.is_some() => RoleError::FailoverToStranger,
            Some(replica) if !replica.is_online() => RoleError::FailoverToOffline,
            _ => {
                tracing::info!("failing over: writes wait until a replica has caught up");
                engine.propagation.replicas.say(ASK_FOR_REPORT);
                engine.pause_clients(PausePurpose::Failover, PauseScope::Writes, i64::MAX);
                self.failover = Some(Failover::Waiting { target, deadline, is_forced });
                return Ok(());
            }
        };
        Err(refusal.into())
    }

    pub fn is_failing_over(&self) -> bool {
        self.failover.is_some()
    }

    pub(super) fn is_handing_over(&self) -> bool {
        matches!(self.failover, Some(Failover::HandingOver))
    }

    pub(super) fn advance_failover<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        let Some(Failover::Waiting { target, deadline, is_forced }) = &self.failover else {
            return;
        };
        let end = Some(engine.propagation.replicas.offset());
        let mut ready = self.replicas.iter().filter(|it| it.applied == end).map(|it| &it.endpoint);
        let heir = match ready.find(|ready| target.as_ref().is_none_or(|target| target == *ready)) {
            Some(ready) => Some(ready.clone()),
            None if deadline.is_none_or(|deadline| engine.keyspace.now() < deadline) => return,
            None if *is_forced => target.clone(),
            None => return self.abort_failover(engine, "no replica caught up in time"),
        };
        self.failover = Some(Failover::HandingOver);
        self.follow(engine, heir);
    }

    pub fn abort_failover<S: Subsystems>(&mut self, engine: &mut Engine<S>, reason: &str) {
        tracing::warn!("the failover is called off: {reason}");
        if self.is_handing_over() {
            self.follow(engine, None);
        }
        self.end_failover(engine);
    }

    pub(super) fn end_failover<S>(&mut self, engine: &mut Engine<S>) {
        if self.failover.take().is_some() {
            engine.unpause_clients(PausePurpose::Failover);
        }
    }

    /// The other side: the master, whose history has that id, asks this replica to take over.
    pub fn take_over<S: Subsystems>(&mut self, engine: &mut Engine<S>, id: &[u8]) -> CmdResult {
        if self.link.is_none() {
            return Err(RoleError::HandoverToMaster.into());
        } else if HistoryId::parse(id) != Some(self.id) {
            return Err(RoleError::HandoverOfOtherHistory.into());
        }
        self.follow(engine, None);
        Ok(())
    }
}
