//! What nodes say to each other.

use bytes::Bytes;

use super::names::{Host, Id};
use super::node::Flags;
use super::slots::Slots;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub header: Header,
    pub body: Body,
}

/// The sender's account of itself, which every message carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub sender: Id,
    pub flags: Flags,
    pub master: Option<Id>,
    /// Without one, the sender is where its connection comes from.
    pub host: Option<Host>,
    pub ports: WirePorts,
    pub current_epoch: u64,
    /// A replica gives its master's epoch and slots.
    pub config_epoch: u64,
    pub slots: Slots,
    pub offset: u64,
    pub is_cluster_ok: bool,
    pub marks: Marks,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Marks: u8 {
        /// The sender has paused writes for a manual failover.
        const PAUSED = 1;
        /// Vote even though the master has not failed.
        const FORCE_VOTE = 2;
        /// The sender understands extensions.
        const EXTENSIONS = 4;
    }
}

/// The primary client port is the TLS one if the bus uses TLS, and otherwise the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WirePorts {
    pub primary: u16,
    pub secondary: u16,
    pub bus: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Ping(Heartbeat),
    Pong(Heartbeat),
    Meet(Heartbeat),
    Fail(Id),
    Publish(Publication),
    VoteRequest,
    Vote,
    Update {
        node: Id,
        config_epoch: u64,
        slots: Slots,
    },
    ManualFailoverStart,
    /// A module's message, or one of a later version, by its type number.
    Other(u16),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Publication {
    pub channel: Bytes,
    pub payload: Bytes,
    pub is_sharded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heartbeat {
    pub gossip: Vec<Gossip>,
    pub extensions: Vec<Extension>,
}

/// What the sender knows of a third node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gossip {
    pub id: Id,
    /// In seconds, as is `pong_received`.
    pub ping_sent: u32,
    pub pong_received: u32,
    pub host: Option<Host>,
    pub ports: WirePorts,
    pub flags: Flags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Extension {
    Hostname(String),
    HumanName(String),
    Forgotten { node: Id, seconds: u64 },
    Shard(Id),
    Secret([u8; 40]),
}

/// The type numbers on the bus.
pub(super) mod kind {
    pub const PING: u16 = 0;
    pub const PONG: u16 = 1;
    pub const MEET: u16 = 2;
    pub const FAIL: u16 = 3;
    pub const PUBLISH: u16 = 4;
    pub const VOTE_REQUEST: u16 = 5;
    pub const VOTE: u16 = 6;
    pub const UPDATE: u16 = 7;
    pub const MANUAL_FAILOVER_START: u16 = 8;
    pub const PUBLISH_SHARD: u16 = 10;
}

/// The names of the types in `CLUSTER INFO`, by number.
pub const MESSAGE_NAMES: [&str; 11] = [
    "ping",
    "pong",
    "meet",
    "fail",
    "publish",
    "auth-req",
    "auth-ack",
    "update",
    "mfstart",
    "module",
    "publishshard",
];

impl Body {
    pub(super) fn kind(&self) -> u16 {
        match self {
            Self::Ping(_) => kind::PING,
            Self::Pong(_) => kind::PONG,
            Self::Meet(_) => kind::MEET,
            Self::Fail(_) => kind::FAIL,
            Self::Publish(Publication { is_sharded: false, .. }) => kind::PUBLISH,
            Self::Publish(_) => kind::PUBLISH_SHARD,
            Self::VoteRequest => kind::VOTE_REQUEST,
            Self::Vote => kind::VOTE,
            Self::Update { .. } => kind::UPDATE,
            Self::ManualFailoverStart => kind::MANUAL_FAILOVER_START,
            Self::Other(kind) => *kind,
        }
    }

    pub(super) fn heartbeat(&self) -> Option<&Heartbeat> {
        match self {
            Self::Ping(heartbeat) | Self::Pong(heartbeat) | Self::Meet(heartbeat) => {
                Some(heartbeat)
            }
            _ => None,
        }
    }
}
