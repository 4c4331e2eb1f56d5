//! What this node knows of one node.

use super::links::LinkId;
use super::message::WirePorts;
use super::names::{Host, Id};
use super::slots::Slots;

bitflags::bitflags! {
    /// The values are those on the bus.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u16 {
        const MASTER = 1;
        const REPLICA = 1 << 1;
        /// It has not answered this node in time: PFAIL.
        const SUSPECTED = 1 << 2;
        /// A majority of the masters suspects it: FAIL.
        const FAILED = 1 << 3;
        const MYSELF = 1 << 4;
        /// It has not answered yet, and its id is made up.
        const HANDSHAKE = 1 << 5;
        const NO_ADDRESS = 1 << 6;
        /// It is to be greeted with MEET, so that it adds this node in turn.
        const MEET = 1 << 7;
        /// A master that gets a spare replica if it is left with none.
        const WANTS_REPLICAS = 1 << 8;
        const NO_FAILOVER = 1 << 9;
    }
}

/// Zero stands for no port.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ports {
    pub tcp: u16,
    pub tls: u16,
    pub bus: u16,
}

impl Ports {
    pub fn client(self, tls: bool) -> u16 {
        if tls { self.tls } else { self.tcp }
    }

    pub(super) fn to_wire(self, tls: bool) -> WirePorts {
        WirePorts { primary: self.client(tls), secondary: self.client(!tls), bus: self.bus }
    }

    pub(super) fn from_wire(WirePorts { primary, secondary, bus }: WirePorts, tls: bool) -> Self {
        let (tcp, tls) = if tls { (secondary, primary) } else { (primary, secondary) };
        Self { tcp, tls, bus }
    }
}

/// Times are milliseconds since 1970, and zero stands for never.
#[derive(Clone, Debug)]
pub struct Node {
    pub id: Id,
    pub shard: Id,
    pub flags: Flags,
    /// A known node. A replica has none until its master is known.
    pub master: Option<Id>,
    /// This node's own is unknown until it is announced or another node connects.
    pub host: Option<Host>,
    pub ports: Ports,
    /// Empty if there is none, as is `human_name`.
    pub hostname: String,
    pub human_name: String,
    pub config_epoch: u64,
    /// The replication offset that it last reported.
    pub offset: u64,
    /// When the oldest unanswered ping was sent.
    pub ping_sent: u64,
    pub pong_received: u64,
    slots: Slots,
    slot_count: usize,
    /// Those of its slots that it has stopped claiming. Any claim wins them, and they are not
    /// passed on as its own: with its later epoch they would be taken from their new owner.
    pub(super) disowned: Option<Slots>,
    pub(super) created_at: u64,
    pub(super) heard_at: u64,
    pub(super) failed_at: u64,
    /// When this node last voted for one of its replicas.
    pub(super) voted_at: u64,
    pub(super) orphaned_at: u64,
    /// The masters that suspect it, and when each last said so.
    pub(super) reports: Vec<(Id, u64)>,
    pub(super) outbound: Option<LinkId>,
    pub(super) inbound: Option<LinkId>,
    pub(super) is_connected: bool,
    pub(super) knows_extensions: bool,
}

impl Node {
    pub(super) fn new(id: Id, shard: Id, flags: Flags, now: u64) -> Self {
        Self {
            id,
            shard,
            flags,
            master: None,
            host: None,
            ports: Ports::default(),
            hostname: String::new(),
            human_name: String::new(),
            config_epoch: 0,
            offset: 0,
            ping_sent: 0,
            pong_received: 0,
            slots: Slots::default(),
            slot_count: 0,
            disowned: None,
            created_at: now,
            heard_at: 0,
            failed_at: 0,
            voted_at: 0,
            orphaned_at: 0,
            reports: Vec::new(),
            outbound: None,
            inbound: None,
            is_connected: false,
            knows_extensions: false,
        }
    }

    fn has(&self, flag: Flags) -> bool {
        self.flags.bits() & flag.bits() != 0
    }

    pub fn is_myself(&self) -> bool {
        self.has(Flags::MYSELF)
    }

    pub fn is_master(&self) -> bool {
        self.has(Flags::MASTER)
    }

    pub fn is_replica(&self) -> bool {
        self.has(Flags::REPLICA)
    }

    pub fn is_in_handshake(&self) -> bool {
        self.has(Flags::HANDSHAKE)
    }

    pub fn is_suspected(&self) -> bool {
        self.has(Flags::SUSPECTED)
    }

    pub fn has_failed(&self) -> bool {
        self.has(Flags::FAILED)
    }

    pub(super) fn is_reachable(&self) -> bool {
        !self.is_suspected() && !self.has_failed()
    }

    /// Only masters have slots, and only those that do have a vote.
    pub fn has_slots(&self) -> bool {
        self.slot_count > 0
    }

    pub fn slots(&self) -> &Slots {
        &self.slots
    }

    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    pub(super) fn set_slots(&mut self, slots: Slots) {
        self.disowned =
            self.disowned.take().map(|old| old.and(&slots)).filter(|left| !left.is_empty());
        self.slot_count = slots.len();
        self.slots = slots;
    }

    /// Its slots, less those that it has disowned.
    pub(super) fn claimed(&self) -> Slots {
        self.disowned.as_ref().map_or_else(|| self.slots.clone(), |gone| self.slots.without(gone))
    }
}
