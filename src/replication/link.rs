//! The replica's side: which master it follows, and the state of the connection to it.

use std::collections::VecDeque;
use std::io;

use super::{Replication, Subsystems};
use crate::config::{Config, Endpoint};
use crate::engine::{Bookmark, ClientSlot, Engine, HistoryId, ReplayError, RoleError};
use crate::persistence::rdb;

const RETRY_MS: i64 = 1000;
/// After a link that went up only to drop, so that such a master is not called in a tight loop.
const SHORT_RETRY_MS: i64 = 100;
/// A full sync costs the master much, so one that keeps failing is tried ever more rarely.
const LONGEST_RETRY_MS: i64 = 60_000;
/// A link that has lasted this long wipes out the failures before it.
const HEALTHY_MS: i64 = 60_000;
const MOST_CHECKPOINTS: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the master answered {0} with {1:?}")]
    Refused(&'static str, Box<str>),
    #[error("the master's snapshot cannot be loaded: {0}")]
    Snapshot(#[from] rdb::Error),
    #[error("the master's stream cannot be applied: {0}")]
    Stream(#[from] ReplayError),
    #[error("the old data cannot be set aside: {0}")]
    Aside(Box<str>),
    #[error("the log cannot be written: {0}")]
    Log(Box<str>),
    #[error("it was closed on this side")]
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkState {
    Down,
    Connecting,
    Handshake,
    /// A snapshot of `total` bytes, if that is known, is arriving or being loaded.
    Syncing {
        total: Option<u64>,
        read: u64,
    },
    Up,
}

/// Times are Unix milliseconds.
#[derive(Debug)]
pub struct Link {
    pub master: Endpoint,
    pub state: LinkState,
    pub last_heard: i64,
    /// When it last went up or down, unless it has never been up.
    pub changed: Option<i64>,
    /// Why the last attempt ended, while it is down.
    pub failure: Option<Box<str>>,
    /// The master's client, while it is up.
    pub slot: Option<ClientSlot>,
    pub(super) attempts: u64,
    retry_at: i64,
    costly_failures: u32,
    /// The keyspace's count of changes when the server stopped being a master.
    demoted_at: Option<u64>,
    /// Offsets in the log that wait to be synced, each with the same place in the master's stream.
    checkpoints: VecDeque<(u64, u64)>,
    stored: Option<u64>,
}

impl Link {
    pub(super) fn new(master: Endpoint) -> Self {
        Self {
            master,
            state: LinkState::Down,
            last_heard: 0,
            changed: None,
            failure: None,
            slot: None,
            attempts: 0,
            retry_at: 0,
            costly_failures: 0,
            demoted_at: None,
            checkpoints: VecDeque::new(),
            stored: None,
        }
    }
}

/// One connection to one master.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt(u64);

impl Replication {
    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref()
    }

    /// `None` once the server follows another master, or none.
    pub fn link_of(&mut self, attempt: Attempt) -> Option<&mut Link> {
        self.link.as_mut().filter(|_| attempt.0 == self.generation)
    }

    /// Becomes a replica of `master`, or with `None` a master. The data and its history stay.
    pub fn follow<S: Subsystems>(&mut self, engine: &mut Engine<S>, master: Option<Endpoint>) {
        self.generation += 1;
        let old = std::mem::replace(&mut self.link, master.clone().map(Link::new));
        if let Some(slot) = old.as_ref().and_then(|old| old.slot) {
            engine.kill(slot);
        }
        match (&mut self.link, old) {
            (Some(link), old) => {
                tracing::info!("now a replica of {}", link.master);
                link.demoted_at = match old {
                    Some(old) => old.demoted_at,
                    None => {
                        engine.unblock_all(&RoleError::Demoted.into());
                        Some(engine.keyspace.journal.changes)
                    }
                };
            }
            (None, Some(old)) => {
                tracing::info!("now a master");
                self.forget_history_if_written(engine, old.demoted_at);
                self.branch(HistoryId::random(engine.rng()));
                self.drop_replicas(engine);
            }
            (None, None) => {}
        }
        // A cluster node has its master in the node file, and a config that named one would not load.
        if !engine.config().cluster_enabled {
            let config = Config { replicaof: master, ..engine.config().clone() };
            engine.reconfigure(config, vec!["replicaof"]);
        }
    }

    /// Starts a connection, if one is due.
    pub fn attempt<S: Subsystems>(
        &mut self,
        engine: &mut Engine<S>,
    ) -> Option<(Attempt, Endpoint)> {
        let (now, link) = (engine.keyspace.now(), self.link.as_mut()?);
        let is_waiting = (link.retry_at - LONGEST_RETRY_MS..link.retry_at).contains(&now);
        let persistence = engine.services.persistence();
        let is_unfit = persistence.log_failure().is_some() || persistence.is_shutting_down();
        if is_waiting || is_unfit || engine.is_atomic() {
            return None;
        }
        (link.state, link.attempts) = (LinkState::Connecting, link.attempts + 1);
        let (master, demoted_at) = (link.master.clone(), link.demoted_at.take());
        self.forget_history_if_written(engine, demoted_at);
        Some((Attempt(self.generation), master))
    }

    /// The transaction that made it a replica may have gone on to write, which no stream has.
    fn forget_history_if_written<S>(&mut self, engine: &mut Engine<S>, demoted_at: Option<u64>) {
        if demoted_at.is_some_and(|at| at != engine.keyspace.journal.changes) {
            self.forget_history(engine);
            self.id = HistoryId::random(engine.rng());
        }
    }

    /// The words of the request for the master's stream.
    pub fn psync(&self) -> Vec<String> {
        let mut words = vec!["PSYNC".into()];
        words.extend(match &self.backlog {
            Some(backlog) => [self.id.to_string(), (backlog.end() + 1).to_string()],
            None => ["?".into(), "-1".into()],
        });
        words.extend(self.is_handing_over().then(|| "FAILOVER".into()));
        words
    }

    /// The master goes on where this server stands, perhaps under a new id.
    pub fn resumed<S>(
        &mut self,
        engine: &mut Engine<S>,
        id: Option<HistoryId>,
    ) -> Result<(), LinkError> {
        if self.backlog.is_none() {
            return Err(LinkError::Refused("PSYNC", "+CONTINUE".into()));
        }
        self.end_failover(engine);
        if let Some(id) = id.filter(|id| *id != self.id) {
            self.branch(id);
            self.drop_replicas(engine);
        }
        Ok(())
    }

    /// The master will send all its data.
    pub fn starts_full_sync<S>(&mut self, engine: &mut Engine<S>) {
        self.end_failover(engine);
    }

    /// Whether the data is, or lately was, a state of that history.
    pub fn is_related_to(&self, id: HistoryId) -> bool {
        id == self.id || self.parent.is_some_and(|(parent, _)| parent == id)
    }

    /// Comes before the data is cleared.
    pub fn leave_history<S>(&mut self, engine: &mut Engine<S>) {
        self.forget_history(engine);
    }

    /// The data has become the master's snapshot.
    pub fn synced<S>(&mut self, engine: &mut Engine<S>, bookmark: Bookmark) {
        self.adopt(engine, bookmark);
        match &mut self.link {
            Some(link) => (link.checkpoints, link.stored) = Default::default(),
            // The cluster has made it a master while it was loading.
            None => self.branch(HistoryId::random(engine.rng())),
        }
    }

    /// How far the master's stream is applied and, if there is a log, how far it is on the disk.
    pub fn progress<S: Subsystems>(&mut self, engine: &mut Engine<S>) -> (u64, Option<u64>) {
        let (logged, applied) =
            (engine.propagation.log.offset(), engine.propagation.replicas.offset());
        let Some(link) = self.link.as_mut().filter(|_| engine.config().appendonly) else {
            return (applied, None);
        };
        let is_full = link.checkpoints.len() == MOST_CHECKPOINTS;
        link.checkpoints.pop_back_if(|(sequence, _)| is_full || *sequence == logged);
        link.checkpoints.push_back((logged, applied));
        let persistence = engine.services.persistence();
        while let Some((_, offset)) =
            link.checkpoints.pop_front_if(|(at, _)| persistence.is_durable(*at))
        {
            link.stored = Some(offset);
        }
        (applied, link.stored)
    }

    pub fn went_up(&mut self, attempt: Attempt, slot: ClientSlot, now: i64) {
        if let Some(link) = self.link_of(attempt) {
            tracing::info!("the link to the master {} is up", link.master);
            (link.state, link.slot) = (LinkState::Up, Some(slot));
            (link.changed, link.last_heard, link.failure) = (Some(now), now, None);
        }
    }

    pub fn attempt_ended<S: Subsystems>(
        &mut self,
        engine: &mut Engine<S>,
        attempt: Attempt,
        error: &LinkError,
    ) {
        let now = engine.keyspace.now();
        let Some(link) = self.link_of(attempt) else { return };
        let text: Box<str> = error.to_string().replace(['\r', '\n'], " ").into();
        if link.failure.replace(text.clone()) != Some(text) {
            tracing::warn!("the link to the master {} is down: {error}", link.master);
        }
        let was_up = std::mem::replace(&mut link.state, LinkState::Down) == LinkState::Up;
        let has_lasted = |millis| was_up && link.changed.is_some_and(|since| now - since >= millis);
        link.costly_failures *= u32::from(!has_lasted(HEALTHY_MS));
        let delay = match error {
            LinkError::Snapshot(_) | LinkError::Stream(_) | LinkError::Aside(_) => {
                link.costly_failures += 1;
                (RETRY_MS << (link.costly_failures - 1).min(10)).min(LONGEST_RETRY_MS)
            }
            _ if has_lasted(SHORT_RETRY_MS) => 0,
            _ if was_up => SHORT_RETRY_MS,
            _ => RETRY_MS,
        };
        (link.retry_at, link.slot) = (now + delay, None);
        link.changed = if was_up { Some(now) } else { link.changed };
        if let LinkError::Stream(_) = error {
            // The data may be part of the way through a transaction, so only a full sync will do.
            self.forget_history(engine);
        }
        if self.is_handing_over() {
            self.abort_failover(engine, "the new master did not take over");
        }
    }
}
