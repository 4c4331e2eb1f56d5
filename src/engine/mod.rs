//! The executor: it owns the keyspace and every client, and runs their commands one at a time.
//!
//! It is synchronous. Bytes, time and randomness come in as arguments, and what it wants from the
//! outside waits in [`Engine::take_news`].

pub mod acl;
mod args;
mod blocking;
mod client;
mod client_memory;
mod cluster_error;
mod command;
mod context;
mod cron;
mod dispatch;
mod effects;
mod error;
mod feed;
mod following;
mod guard;
mod key_map;
mod key_spec;
mod local_deadlines;
mod memory;
mod monitoring;
mod notify;
mod outputs;
mod pause;
mod plan;
mod propagation;
mod pubsub;
mod readers;
mod rename;
mod replay;
mod role_error;
mod routing;
mod standing;
mod stats;
mod stream_error;
mod table;
mod tracking;
mod transaction;
mod unit;
mod waiting;
mod watch;

use rand::SeedableRng;
use rand::rngs::SmallRng;

pub use self::args::{Args, Keyword, Options, parse_int};
use self::blocking::Blocking;
pub use self::blocking::{Awaited, Block};
pub use self::client::{Client, ClientSlot, Clients, Fate, Peer, ReplyMode};
use self::client_memory::ClientMemory;
pub use self::cluster_error::RouteError;
pub use self::command::{Acl, Arity, Command, Docs, Flags};
pub use self::context::{MAX_AMPLIFIED_REPLY, ReadCx, ServerCx, WriteCx, check_reply_size};
pub use self::cron::TICK_MS;
pub use self::dispatch::Turn;
pub use self::error::{CmdError, CmdResult, quoted};
pub use self::feed::{Bookmark, Feed, HistoryId};
pub use self::following::Follower;
pub use self::key_spec::{Begin, Find, KeyFlags, KeySpec};
use self::local_deadlines::LocalDeadlines;
pub use self::memory::{Heap, Memory};
pub use self::monitoring::{
    CommandStats, Counter, ErrorCounts, Histogram, LatencyEvent, LatencySample, Monitoring,
    Secrets, SlowEntry, SlowLog, SlowTotals, Stopwatch,
};
use self::pause::Pauses;
pub use self::pause::{PausePurpose, PauseScope};
pub use self::propagation::{Propagation, Replay, Replayer, Targets};
pub use self::pubsub::{PubSub, TopicKind, channel_matches};
pub use self::replay::ReplayError;
pub use self::role_error::RoleError;
use self::routing::Router;
pub use self::routing::Routing;
pub use self::standing::{Introduction, Relation, Standing};
pub use self::stats::Stats;
pub use self::stream_error::{GroupPath, StreamError};
pub use self::table::{CommandTable, Family, Registered};
pub use self::tracking::{Tracker, Tracking, TrackingMode, TrackingOptions};
use self::unit::Unit;
use self::waiting::Wait;
pub use self::waiting::{Gate, Suspension};
use self::watch::Watchers;
use crate::collections::value::{Limits, SmallLimit};
use crate::config::Config;
use crate::keyspace::{Discarded, Keyspace};
use crate::resp::Spares;

pub trait Clock {
    /// Unix time in microseconds.
    fn now_us(&self) -> i64;
    /// What commands are timed with. The engine keeps it.
    fn counter(&self) -> Counter;
}

/// What the engine needs done outside.
#[derive(Default)]
pub struct News {
    /// Clients whose fate or output was changed by something other than their own turn.
    pub wake: Vec<ClientSlot>,
    pub garbage: Vec<Discarded>,
    pub changed_parameters: Vec<&'static str>,
    pub shut_down: bool,
}

/// `S` is the state of the subsystems, which the commands define.
pub struct Engine<S: 'static> {
    pub keyspace: Keyspace,
    pub clients: Clients,
    pub commands: &'static CommandTable<S>,
    pub stats: Stats,
    pub monitoring: Monitoring,
    pub propagation: Propagation,
    pub access: acl::AccessControl<S>,
    pub pubsub: PubSub,
    pub tracking: Tracking,
    pub memory: Memory,
    pub services: S,
    client_memory: ClientMemory,
    config: Config,
    limits: Limits,
    pub replayer: Replayer,
    rng: SmallRng,
    now_us: i64,
    spare_buffers: Spares,
    /// Whether anything follows what commands do: see [`Self::refresh_observers`].
    is_observed: bool,
    unit: Unit<S>,
    /// What clients are told while a unit is paused.
    pub busy_error: CmdError,
    watchers: Watchers,
    /// Asks a blocked client's socket whether it is closed, where the news of that could come
    /// after the push that another client sent later.
    pub has_left: Option<fn(&Peer) -> bool>,
    blocking: Blocking,
    /// Left by the running command if it found nothing.
    block_request: Option<Block>,
    news: News,
    /// What persistence allows, and what comes of that and the standing.
    storage_gate: Gate,
    gate: Gate,
    standing: Standing,
    local_deadlines: LocalDeadlines,
    /// Present in cluster mode.
    router: Option<Box<Router>>,
    pauses: Pauses,
    /// How much of the propagated stream is logged, as far as replies are concerned.
    logged: u64,
    /// Whether every reply waits for the log, and not only those to writes.
    pub holds_reads: bool,
    /// Whether the cron removes expired keys that nobody touches.
    pub expires_actively: bool,
    held: Vec<ClientSlot>,
    gated: Vec<ClientSlot>,
    waits: Vec<Wait<S>>,
    service_requested: bool,
}

/// The parts of the engine that a subsystem works on.
pub struct Core<'a> {
    pub keyspace: &'a mut Keyspace,
    pub propagation: &'a mut Propagation,
    pub config: &'a Config,
    /// A transaction or script is under way, so this is no instant to save or to log up to.
    pub is_atomic: bool,
}

impl<S> Engine<S> {
    pub fn new(config: Config, commands: &'static CommandTable<S>, services: S, seed: u64) -> Self {
        let mut engine = Self {
            keyspace: Keyspace::configured(&config),
            clients: Clients::default(),
            commands,
            stats: Stats::default(),
            monitoring: Monitoring::default(),
            propagation: Propagation::default(),
            access: acl::AccessControl::new(&config),
            pubsub: PubSub::default(),
            tracking: Tracking::default(),
            memory: Memory::default(),
            services,
            client_memory: ClientMemory::default(),
            limits: limits_of(&config),
            config,
            replayer: Replayer::default(),
            rng: SmallRng::seed_from_u64(seed),
            now_us: 0,
            spare_buffers: Spares::default(),
            is_observed: false,
            unit: Unit::default(),
            busy_error: CmdError::BusyScript,
            watchers: Watchers::default(),
            has_left: None,
            blocking: Blocking::default(),
            block_request: None,
            news: News::default(),
            storage_gate: Gate::Open,
            gate: Gate::Open,
            standing: Standing::default(),
            local_deadlines: LocalDeadlines::default(),
            router: None,
            pauses: Pauses::default(),
            logged: 0,
            holds_reads: false,
            expires_actively: true,
            held: Vec::new(),
            gated: Vec::new(),
            waits: Vec::new(),
            service_requested: false,
        };
        engine.refresh_monitoring();
        engine.follow_memory_limit();
        engine.follow_client_memory_limit();
        engine
    }

    #[inline]
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn rng(&mut self) -> &mut SmallRng {
        &mut self.rng
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn split(&mut self) -> (Core<'_>, &mut S) {
        let Self { keyspace, propagation, config, services, unit, .. } = self;
        (Core { keyspace, propagation, config, is_atomic: unit.is_atomic }, services)
    }

    /// Asks for the subsystems to have a turn soon.
    pub fn request_service(&mut self) {
        self.service_requested = true;
    }

    /// Whether [`Self::request_service`] has been called. Asking resets that.
    #[inline]
    pub fn take_explicit_request(&mut self) -> bool {
        std::mem::take(&mut self.service_requested)
    }

    /// Whether commands have left the subsystems something to do. Asking resets a request.
    #[inline]
    pub fn take_service_request(&mut self) -> bool {
        self.take_explicit_request()
            | !self.propagation.log.stream.is_empty()
            | !self.propagation.replicas.stream.is_empty()
            | (self.keyspace.frozen_size() > 0)
    }

    /// Puts a validated config in force. `changed` names the parameters that differ.
    pub fn reconfigure(&mut self, config: Config, changed: Vec<&'static str>) {
        self.limits = limits_of(&config);
        self.config = config;
        if changed.contains(&"requirepass") {
            self.follow_requirepass();
        }
        self.refresh_observers();
        self.refresh_monitoring();
        self.follow_memory_limit();
        self.follow_client_memory_limit();
        self.news.changed_parameters.extend(changed);
        self.request_service();
    }

    /// Unix time in microseconds, as of the start of the running command's batch.
    #[inline]
    pub fn now_us(&self) -> i64 {
        self.now_us
    }

    #[inline]
    pub fn read_clock(&mut self, clock: &impl Clock) {
        self.set_time(clock.now_us());
    }

    #[inline]
    fn set_time(&mut self, now_us: i64) {
        self.now_us = now_us;
        if !self.is_paused() {
            self.keyspace.set_now(self.now_us / 1000);
        }
    }

    /// Admits a client, or gives the error that it is turned away with.
    pub fn connect(&mut self, peer: Peer, clock: &impl Clock) -> Result<ClientSlot, CmdError> {
        self.read_clock(clock);
        self.adopt_counter(clock);
        let open = !self.access.default_has_password();
        let refusal = if self.clients.len() >= self.config.maxclients {
            CmdError::TooManyClients
        } else if self.config.protected_mode && open && !peer.is_local {
            CmdError::ProtectedMode
        } else {
            self.stats.connections_received += 1;
            let login = self.access.default_login();
            return Ok(self.clients.add(peer, self.keyspace.now(), login, self.access.is_open));
        };
        self.stats.rejected_connections += 1;
        Err(refusal)
    }

    /// A client with no connection, for [`Self::replay`].
    pub fn internal_client(&mut self) -> ClientSlot {
        self.clients.add(Peer::default(), self.keyspace.now(), acl::Login::internal(), true)
    }

    pub fn disconnect(&mut self, slot: ClientSlot) {
        self.dequeue(slot);
        self.stop_waiting(slot);
        self.discard(slot);
        self.unsubscribe_from_all(slot);
        self.stop_tracking(slot);
        self.set_monitor(slot, false);
        self.uncount(slot);
        self.clients.remove(slot);
    }

    /// Ends a blocked command without an answer, for a client that has stopped sending.
    pub fn abandon_wait(&mut self, slot: ClientSlot) {
        self.dequeue(slot);
        self.waits.retain(|wait| wait.slot != slot);
        (self.clients[slot].suspension, self.clients[slot].fate) = (None, Fate::Closing);
    }

    /// Closes a client's connection without sending what it has waiting.
    pub fn kill(&mut self, slot: ClientSlot) {
        self.clients[slot].fate = Fate::Killed;
        self.uncount(slot);
        self.dequeue(slot);
        self.news.wake.push(slot);
    }

    /// Accounts for bytes read from a client's socket.
    #[inline]
    pub fn note_received(&mut self, slot: ClientSlot, count: usize) {
        self.clients[slot].bytes_in += count as u64;
        self.stats.bytes_in += count as u64;
        self.stats.reads += 1;
    }

    pub fn request_shutdown(&mut self) {
        self.news.shut_down = true;
    }

    #[inline]
    pub fn take_news(&mut self) -> Option<News> {
        let News { wake, changed_parameters, shut_down, .. } = &self.news;
        let garbage = &mut self.keyspace.journal.garbage;
        let quiet =
            wake.is_empty() & garbage.items.is_empty() & changed_parameters.is_empty() & !shut_down;
        if quiet {
            return None;
        }
        // No command runs after a shutdown, so that request stays.
        let next = News { shut_down: *shut_down, ..News::default() };
        Some(News { garbage: garbage.take(), ..std::mem::replace(&mut self.news, next) })
    }
}

pub fn limits_of(config: &Config) -> Limits {
    let small = |entries, item_len| SmallLimit { entries, item_len };
    Limits {
        hash: small(config.hash_max_listpack_entries, config.hash_max_listpack_value),
        set: small(config.set_max_listpack_entries, config.set_max_listpack_value),
        intset_entries: config.set_max_intset_entries,
        sorted_set: small(config.zset_max_listpack_entries, config.zset_max_listpack_value),
        list: config.list_max_listpack_size,
    }
}
