//! The Redis Cluster protocol, as a state machine with no sockets, files or clock.
//!
//! The server feeds a [`Cluster`] and, after every input or command, carries out what
//! [`Cluster::drain`] returns and then looks at [`Cluster::version`]. [`member`] does the engine's
//! part of that.
//!
//! | To | Call |
//! |---|---|
//! | keep time | `tick`, every [`TICK`] milliseconds. Calls without [`Facts`] go by the latest ones |
//! | run the bus | `accepted`, `connected`, `closed`, and `receive` for each message from [`decode`] |
//! | keep the node file | `saved`, `save_failed`; `change_serial` and `is_saved` for a command's reply |
//! | route and report | `view`, `is_ok`, `version`, `links`, `counters` |
//! | run commands | `publish`, and the methods that are named after `CLUSTER`'s subcommands |

mod admin;
mod claims;
mod codec;
pub mod draft;
mod error;
mod failover;
mod gossip;
mod health;
mod io;
mod links;
pub mod member;
pub mod message;
mod migration;
mod names;
mod node;
mod node_file;
mod receive;
mod saving;
mod slots;
mod view;

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::rngs::SmallRng;

pub use admin::SetSlot;
pub use codec::{DecodeError, decode, encode};
pub use error::ClusterError;
pub use failover::FailoverMode;
pub use io::{Facts, Output, Settings, Upstream};
pub use links::LinkId;
pub use message::{MESSAGE_NAMES, Message, Publication};
pub use names::{Host, Id, valid_hostname, valid_human_name};
pub use node::{Flags, Node, Ports};
pub use node_file::NodeFileError;
pub use slots::{Slot, Slots};
pub use view::{Coverage, Transfer, View};

/// The milliseconds between calls of [`Cluster::tick`].
pub const TICK: u64 = 100;
const TICKS_A_SECOND: u64 = 1000 / TICK;

pub struct Cluster {
    settings: Settings,
    facts: Facts,
    rng: SmallRng,
    view: View,
    links: links::Links,
    saving: saving::Saving,
    health: health::Health,
    failover: failover::Failover,
    /// Forgotten nodes, and until when gossip may not bring each back.
    bans: BTreeMap<Id, u64>,
    /// Redis nodes let each other in with this. All settle on the lowest that any has.
    secret: [u8; 40],
    /// What the server was last told to follow.
    upstream: Option<Upstream>,
    outputs: Vec<Output>,
    version: u64,
    ticks: u64,
}

impl Cluster {
    /// Starts from a node file, or as a new master if `file` is empty.
    ///
    /// `rng` makes up the node's id, so it must differ between servers. The first `drain` asks
    /// for a save, which should finish before the server tells anyone its id.
    pub fn new(
        settings: Settings,
        file: &[u8],
        now: u64,
        rng: &mut SmallRng,
    ) -> Result<Self, NodeFileError> {
        let mut rng = SmallRng::from_rng(rng);
        let view = node_file::parse(file, settings.tls, now, &mut rng)?.unwrap_or_else(|| {
            let (id, shard) = (Id::random(&mut rng), Id::random(&mut rng));
            View::new(Node::new(id, shard, Flags::MYSELF | Flags::MASTER, now))
        });
        let mut cluster = Self {
            settings: settings.clone(),
            facts: Facts { now, ..Facts::default() },
            secret: *Id::random(&mut rng).as_bytes(),
            rng,
            saving: saving::Saving::new(&view),
            view,
            links: links::Links::default(),
            health: health::Health::new(now),
            failover: failover::Failover::default(),
            bans: BTreeMap::new(),
            upstream: None,
            outputs: Vec::new(),
            version: 0,
            ticks: 0,
        };
        cluster.configure(settings);
        Ok(cluster)
    }

    pub fn configure(&mut self, settings: Settings) {
        let myself = self.view.myself_mut();
        let identity = |node: &Node| {
            (node.host, node.ports, node.flags, node.hostname.clone(), node.human_name.clone())
        };
        let before = identity(myself);
        if settings.announce_ip.is_some() || self.settings.announce_ip.is_some() {
            myself.host = settings.announce_ip;
        }
        myself.ports = settings.ports;
        myself.hostname = valid_hostname(settings.hostname.as_bytes()).unwrap_or("").into();
        myself.human_name = valid_human_name(settings.human_name.as_bytes()).unwrap_or("").into();
        myself.flags.set(Flags::NO_FAILOVER, settings.replica_no_failover);
        if identity(myself) != before {
            self.note_rerouting();
            self.announce_when_saved();
        }
        self.settings = settings;
        self.health.is_stale = true;
    }

    pub fn tick(&mut self, facts: Facts) {
        self.observe(facts);
        self.ticks += 1;
        self.tend_links();
        if self.ticks.is_multiple_of(TICKS_A_SECOND) {
            self.bans.retain(|_, until| *until > facts.now);
            self.close_idle_strangers();
            self.ping_at_random();
            self.consider_migrating();
        }
        self.suspect_silent_nodes();
        self.tend_pause();
        self.advance_failover();
        self.health.is_stale = true;
    }

    /// Finishes the work of the inputs so far, and returns what the server is to do.
    pub fn drain(&mut self) -> Vec<Output> {
        if std::mem::take(&mut self.health.is_stale) {
            self.leave_demoted_master();
            self.update_state();
            self.update_upstream();
        }
        self.start_save();
        std::mem::take(&mut self.outputs)
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// Changes with the slots' owners, transfers, addresses, roles and [`Self::is_ok`].
    pub fn version(&self) -> u64 {
        self.version
    }

    fn observe(&mut self, facts: Facts) {
        self.facts = facts;
        self.view.myself_mut().offset = facts.offset;
    }

    /// The milliseconds since `time`.
    fn since(&self, time: u64) -> u64 {
        self.facts.now.saturating_sub(time)
    }

    fn my_id(&self) -> Id {
        self.view.myself().id
    }

    /// Notes a change to what the node file holds.
    fn note_change(&mut self) {
        self.saving.is_dirty = true;
        self.health.is_stale = true;
    }

    /// Notes a change that also bears on where requests go.
    fn note_rerouting(&mut self) {
        self.note_change();
        self.version += 1;
    }

    fn update_upstream(&mut self) {
        if self.view.myself().is_master() {
            self.outputs.extend(self.upstream.take().map(|_| Output::BecomeMaster));
        } else if let Some(&Node { id, host: Some(host), ports, .. }) = self.view.my_master() {
            let upstream = Upstream { id, host, ports };
            if self.upstream.replace(upstream) != Some(upstream) {
                self.outputs.push(Output::Follow(upstream));
            }
        }
    }
}
