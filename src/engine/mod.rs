//! The executor: it owns the keyspace and every client, and runs their commands one at a time.
//!
//! It is synchronous. Bytes, time and randomness come in as arguments, and what it wants from the
//! outside waits in [`Engine::take_news`].

pub mod acl;
mod clients;
mod cron;
mod dispatch;
mod errors;
mod guard;
mod history;
mod memory;
mod monitoring;
mod observers;
mod plan;
mod routing;
mod rows;
mod stats;
mod transaction;
mod unit;

use rand::SeedableRng;
use rand::rngs::SmallRng;

pub use self::clients::client::{Client, Fate, Peer, ReplyMode};
use self::clients::memory::ClientMemory;
use self::clients::pause::Pauses;
pub use self::clients::pause::{PausePurpose, PauseScope};
pub use self::clients::roster::{ClientSlot, Clients};
use self::clients::waiting::Wait;
pub use self::clients::waiting::{Gate, Suspension};
pub use self::cron::TICK_MS;
pub use self::dispatch::Turn;
pub use self::errors::command::{CmdError, CmdResult, quoted};
pub use self::errors::role::RoleError;
pub use self::errors::route::RouteError;
pub use self::errors::script::ScriptError;
pub use self::errors::stream::{GroupPath, StreamError};
pub use self::history::feed::{Bookmark, Feed, HistoryId};
pub use self::history::following::Follower;
use self::history::local_deadlines::LocalDeadlines;
pub use self::history::propagation::{Propagation, Replay, Replayer, Targets};
pub use self::history::replay::ReplayError;
pub use self::history::standing::{Introduction, Relation, Standing};
pub use self::memory::{Heap, Memory};
pub use self::monitoring::{
    CommandStats, Counter, ErrorCounts, Histogram, LatencyEvent, Monitoring, Secrets, SlowTotals,
};
use self::observers::blocking::Blocking;
pub use self::observers::blocking::{Awaited, Block};
pub use self::observers::pubsub::{PubSub, TopicKind, channel_matches};
pub use self::observers::tracking::{Tracker, Tracking, TrackingMode, TrackingOptions};
use self::observers::watch::Watchers;
use self::routing::Router;
pub use self::routing::Routing;
pub use self::rows::args::{Args, Keyword, Options, parse_int};
pub use self::rows::command::{Acl, Arity, Channels, Command, Flags, Replayed};
pub use self::rows::context::{MAX_AMPLIFIED_REPLY, ReadCx, ServerCx, WriteCx, check_reply_size};
pub use self::rows::key_spec::{Begin, Find, KeyFlags, KeySpec};
pub use self::rows::table::{CommandTable, Family, Registered};
pub use self::stats::Stats;
use self::unit::Unit;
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

    /// The same in milliseconds. Unlike the keyspace's time, it goes on while a unit is paused.
    #[inline]
    pub fn now_ms(&self) -> i64 {
        self.now_us / 1000
    }

    #[inline]
    pub fn read_clock(&mut self, clock: &impl Clock) {
        self.set_time(clock.now_us());
    }

    #[inline]
    fn set_time(&mut self, now_us: i64) {
        self.now_us = now_us;
        if !self.is_busy() {
            self.keyspace.set_now(self.now_us / 1000);
        }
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
