//! What the engine knows of one client.

use super::waiting::{Hold, Suspension};
use crate::engine::acl::Login;
use crate::engine::observers::blocking::Blocked;
use crate::engine::observers::pubsub::Subscriptions;
use crate::engine::observers::tracking::Tracker;
use crate::engine::observers::watch::Watch;
use crate::engine::transaction::Transaction;
use crate::engine::{Introduction, Relation};
use crate::resp::{Mark, Output};

/// Where a connection comes from.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    /// As `CLIENT LIST` shows them.
    pub address: String,
    pub local_address: String,
    pub descriptor: i32,
    pub is_unix: bool,
    pub is_tls: bool,
    /// Loopback or a Unix socket.
    pub is_local: bool,
}

impl Peer {
    /// Its address without the port.
    pub fn host(&self) -> &str {
        let host = self.address.rsplit_once(':').map_or("", |(host, _)| host);
        host.trim_matches(['[', ']'])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Alive,
    /// It runs no more commands, and is closed once its output is sent.
    Closing,
    Killed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyMode {
    On,
    Off,
    /// Neither the running command nor the next is answered.
    SkipNext,
    SkipThis,
}

/// Times are Unix milliseconds.
#[derive(Debug)]
pub struct Client {
    /// While the client's commands run, their context has this instead.
    pub output: Output,
    /// Whether that is so, or it is in the middle of a paused unit.
    pub is_running: bool,
    /// What an I/O thread has been given and has not sent, once that is much.
    pub(in crate::engine) in_transit: usize,
    /// Pushes that cannot go into the output yet.
    pub(in crate::engine) pushes: Option<Box<Output>>,
    pub db: usize,
    pub transaction: Transaction,
    pub watch: Watch,
    pub(in crate::engine) blocked: Option<Box<Blocked>>,
    /// Present while it has any.
    pub(in crate::engine) subscriptions: Option<Box<Subscriptions>>,
    pub(in crate::engine) subscriptions_size: usize,
    pub tracker: Option<Box<Tracker>>,
    /// Set by [`crate::engine::Engine::set_monitor`].
    pub is_monitor: bool,
    pub fate: Fate,
    pub hold: Hold,
    pub suspension: Option<Suspension>,
    /// Where the log's stream ended after its last write.
    pub write_offset: u64,
    /// The same in the replicas' stream.
    pub replicated_offset: u64,
    /// Whether it has said `ASKING`, for its next command or transaction.
    pub is_asking: bool,
    /// Whether it has said `READONLY`.
    pub reads_replicas: bool,
    pub relation: Relation,
    pub introduction: Option<Box<Introduction>>,
    /// Whether it has written in this turn.
    pub(in crate::engine) wrote: bool,
    pub reply_mode: ReplyMode,
    pub authenticated: bool,
    pub login: Login,
    pub last_active: i64,
    pub last_command: Option<&'static str>,
    pub commands: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// The memory that its unexecuted requests held when its last turn ended.
    pub input_size: usize,
    /// Its part of the total that `maxmemory-clients` limits.
    pub(in crate::engine) counted_memory: usize,
    pub is_unevictable: bool,
    /// Whether its commands count as uses of their keys.
    pub is_touching: bool,
    pub over_soft_limit_since: Option<i64>,
    pub id: u64,
    pub connected: i64,
    pub peer: Peer,
    pub name: String,
    pub library_name: String,
    pub library_version: String,
}

impl Client {
    pub(super) fn new(id: u64, peer: Peer, now: i64, login: Login, authenticated: bool) -> Self {
        Self {
            output: Output::default(),
            is_running: false,
            in_transit: 0,
            pushes: None,
            db: 0,
            transaction: Transaction::default(),
            watch: Watch::default(),
            blocked: None,
            tracker: None,
            subscriptions: None,
            is_monitor: false,
            subscriptions_size: 0,
            fate: Fate::Alive,
            hold: Hold::default(),
            suspension: None,
            write_offset: 0,
            replicated_offset: 0,
            is_asking: false,
            reads_replicas: false,
            relation: Relation::Client,
            introduction: None,
            wrote: false,
            reply_mode: ReplyMode::On,
            authenticated,
            login,
            last_active: now,
            last_command: None,
            commands: 0,
            bytes_in: 0,
            bytes_out: 0,
            input_size: 0,
            counted_memory: 0,
            is_unevictable: false,
            is_touching: true,
            over_soft_limit_since: None,
            id,
            connected: now,
            peer,
            name: String::new(),
            library_name: String::new(),
            library_version: String::new(),
        }
    }

    /// Takes back the reply since `start` if the client does not want it.
    #[inline]
    pub(in crate::engine) fn apply_reply_mode(&mut self, start: Mark, reply: &mut Output) {
        if self.reply_mode != ReplyMode::On {
            reply.rewind(start);
            self.reply_mode = match self.reply_mode {
                ReplyMode::SkipNext => ReplyMode::SkipThis,
                ReplyMode::SkipThis => ReplyMode::On,
                other => other,
            };
        }
    }

    /// Whether it runs no commands until the engine wakes it.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.hold.is_active() | self.suspension.is_some()
    }
}
