//! Being a master, a replica or both, in Redis's protocol.
//!
//! [`Replication`] has the state and makes the decisions, with no sockets or clock of its own. The
//! server moves the bytes, in one task for each replica and one for the link to the master.

mod backlog;
mod failover;
pub mod handshake;
pub mod intake;
mod link;
mod replicas;
mod shutdown;
mod status;
mod valkey;

use self::backlog::Backlog;
use self::failover::Failover;
pub use self::link::{Attempt, Link, LinkError, LinkState};
pub use self::replicas::{Replica, Stage, replica_limits};
use crate::config::Config;
use crate::engine::{Bookmark, Engine, HistoryId, RoleError, Standing, Targets};
use crate::persistence::Persistence;
use crate::resp::Output;

/// A buffer that one burst has made larger than this is not kept.
const LARGEST_SPARE: usize = 4 << 20;
/// Dropping more blocks of the backlog than this would keep clients waiting.
const CHEAP_BLOCKS: usize = 64;

/// The state of the subsystems, as far as replication reaches it.
pub trait Subsystems: AsMut<Replication> + AsMut<Persistence> + 'static {
    fn persistence(&mut self) -> &mut Persistence {
        self.as_mut()
    }
}

impl<S: AsMut<Replication> + AsMut<Persistence> + 'static> Subsystems for S {}

#[derive(Debug, Default)]
pub struct Counts {
    pub full_syncs: u64,
    pub resumptions: u64,
    pub refused_resumptions: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

pub struct Replication {
    id: HistoryId,
    /// The history that this one grew out of, and the last offset that they share.
    parent: Option<(HistoryId, u64)>,
    /// Present while the data is what the history holds at its end. Until a replica comes, a
    /// master keeps no history.
    backlog: Option<Backlog>,
    spare: Output,
    replicas: Vec<Replica>,
    /// Present on a replica.
    link: Option<Link>,
    /// Counts the changes of master, so that an old connection cannot pass for the present one.
    generation: u64,
    failover: Option<Failover>,
    shutdown_wait: Option<shutdown::Wait>,
    wants_reports: bool,
    /// Times are Unix milliseconds.
    last_ping: i64,
    /// When there last was a replica.
    last_needed: i64,
    for_valkey: valkey::Obstacles,
    pub counts: Counts,
}

impl Default for Replication {
    fn default() -> Self {
        Self {
            id: HistoryId::NONE,
            parent: None,
            backlog: None,
            spare: Output::default(),
            replicas: Vec::new(),
            link: None,
            generation: 0,
            failover: None,
            shutdown_wait: None,
            wants_reports: false,
            last_ping: 0,
            last_needed: 0,
            for_valkey: valkey::Obstacles::default(),
            counts: Counts::default(),
        }
    }
}

/// Does `work` on the state beside the engine, which must run no command meanwhile, and then
/// brings the engine in line with it.
pub fn with<S: Subsystems, R>(
    engine: &mut Engine<S>,
    work: impl FnOnce(&mut Replication, &mut Engine<S>) -> R,
) -> R {
    let mut replication: Replication = std::mem::take(engine.services.as_mut());
    replication.drain(engine);
    let result = work(&mut replication, engine);
    replication.drain(engine);
    replication.publish(engine);
    *engine.services.as_mut() = replication;
    result
}

/// Like [`with`], for work that the next turn of [`Replication::service`] must see soon.
pub fn change<S: Subsystems, R>(
    engine: &mut Engine<S>,
    work: impl FnOnce(&mut Replication, &mut Engine<S>) -> R,
) -> R {
    engine.request_service();
    with(engine, work)
}

impl Replication {
    /// Takes the role that the config gives, before any client is served.
    pub fn start<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        self.id = HistoryId::random(engine.rng());
        self.link = engine.config().replicaof.clone().map(Link::new);
    }

    /// Goes on from where the loaded files stand.
    pub fn resume<S: Subsystems>(&mut self, engine: &mut Engine<S>, bookmark: Bookmark) {
        if bookmark.db < engine.keyspace.databases() {
            self.adopt(engine, bookmark);
            // The run that wrote the files may have gone on further.
            if self.link.is_none() {
                self.branch(HistoryId::random(engine.rng()));
            }
        }
    }

    /// The server calls this after each turn of persistence.
    pub fn service<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        self.hand_out_snapshot(engine);
        self.drop_laggards(engine);
        if !engine.is_atomic() {
            self.advance_failover(engine);
            self.speak_to_replicas(engine);
        }
        self.advance_shutdown(engine);
        self.trim(engine);
    }

    /// Has the replicas asked how far they are.
    pub fn ask_for_reports(&mut self) {
        self.wants_reports = true;
    }

    fn drain<S>(&mut self, engine: &mut Engine<S>) {
        let feed = &mut engine.propagation.replicas;
        if !feed.stream.is_empty() {
            let (_, mut stream) = feed.take(std::mem::take(&mut self.spare));
            if let Some(backlog) = &mut self.backlog {
                backlog.append(&stream);
            }
            if stream.capacity() <= LARGEST_SPARE {
                stream.advance(stream.len());
                self.spare = stream;
            }
        }
        self.shield_valkey(engine);
    }

    fn publish<S>(&self, engine: &mut Engine<S>) {
        let (config, now) = (engine.config(), engine.keyspace.now());
        let refusal = match &self.link {
            Some(_) => config.replica_read_only.then_some(RoleError::ReadOnly),
            None => self
                .good_replicas(config, now)
                .filter(|good| *good < config.min_replicas_to_write)
                .map(|_| RoleError::TooFewReplicas),
        };
        let is_down = self.link.as_ref().is_some_and(|link| link.state != LinkState::Up);
        engine.set_standing(Standing {
            is_replica: self.link.is_some(),
            refusal: refusal.map(Into::into),
            is_stale: is_down && !config.replica_serve_stale_data,
        });
        engine.propagate_to(Targets::REPLICAS, self.link.is_none() && self.backlog.is_some());
        engine.propagation.history = self.backlog.as_ref().map(|_| self.id);
        engine.memory.for_replicas = self.backlog_size() + self.spare.capacity();
    }

    /// How many replicas count for `min-replicas-to-write`, if that rule is on.
    fn good_replicas(&self, config: &Config, now: i64) -> Option<usize> {
        let most_lag = config.min_replicas_max_lag;
        let is_good =
            |replica: &&Replica| replica.applied.is_some() && replica.lag(now) <= most_lag;
        (config.min_replicas_to_write > 0 && most_lag > 0)
            .then(|| self.replicas.iter().filter(is_good).count())
    }

    /// The data has become what `bookmark` names, with nothing before it.
    fn adopt<S>(&mut self, engine: &mut Engine<S>, bookmark: Bookmark) {
        self.forget_history(engine);
        engine.propagation.go_on_from(bookmark);
        (self.id, self.last_needed) = (bookmark.id, engine.keyspace.now());
        self.backlog = Some(Backlog::starting_at(bookmark.offset));
    }

    /// The history goes on under another id.
    fn branch(&mut self, id: HistoryId) {
        let old = std::mem::replace(&mut self.id, id);
        self.parent = self.backlog.as_ref().map(|backlog| (old, backlog.end()));
    }

    /// Nobody can resume from this server, and it cannot resume from anybody.
    fn forget_history<S>(&mut self, engine: &mut Engine<S>) {
        self.drop_replicas(engine);
        (self.parent, self.for_valkey.command) = (None, None);
        if let Some(backlog) = self.backlog.take() {
            engine.keyspace.journal.garbage.push(backlog, Backlog::size);
        }
    }

    fn speak_to_replicas<S>(&mut self, engine: &mut Engine<S>) {
        if self.link.is_some() || self.replicas.is_empty() {
            return;
        }
        let (now, period) =
            (engine.keyspace.now(), engine.config().repl_ping_replica_period * 1000);
        // A handover waits for a replica to reach the end of the stream, so that must stand still.
        if engine.is_handing_over() {
            return;
        }
        if std::mem::take(&mut self.wants_reports) {
            engine.propagation.replicas.say(ASK_FOR_REPORT);
        }
        if !(self.last_ping..self.last_ping + period).contains(&now) {
            self.last_ping = now;
            engine.propagation.replicas.say(&["ping"]);
        }
    }

    fn trim<S>(&mut self, engine: &mut Engine<S>) {
        let Some(backlog) = &mut self.backlog else { return };
        let (config, now) = (engine.config(), engine.keyspace.now());
        if self.link.is_some() || !self.replicas.is_empty() {
            self.last_needed = now;
        } else if (1..=(now - self.last_needed) / 1000).contains(&(config.repl_backlog_ttl as i64))
            && !engine.is_atomic()
        {
            tracing::info!("dropped the replication backlog, which no replica has needed of late");
            self.id = HistoryId::random(engine.rng());
            return self.forget_history(engine);
        }
        let kept = backlog.end().saturating_sub(config.repl_backlog_size as u64);
        let needed = self.replicas.iter().filter_map(|replica| replica.sent).fold(kept, u64::min);
        let blocks = backlog.take_before(needed);
        if blocks.len() > CHEAP_BLOCKS {
            let size = blocks.iter().map(|(_, block)| block.len()).sum();
            engine.keyspace.journal.garbage.push(blocks, |_| size);
        }
    }
}

const ASK_FOR_REPORT: &[&str] = &["REPLCONF", "GETACK", "*"];
