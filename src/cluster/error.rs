//! The errors of `CLUSTER` commands.

use super::slots::Slot;
use crate::engine::{CmdError, RouteError};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClusterError {
    #[error("ERR Invalid node address specified: {0}:{1}")]
    BadAddress(Box<str>, i64),
    #[error("ERR Invalid {0} port specified: {1}")]
    BadPort(&'static str, Box<str>),
    #[error("ERR the change is made, but not saved: {0}")]
    NotSaved(Box<str>),
    #[error("ERR the message is too long for the cluster bus")]
    MessageTooLong,
    #[error("ERR The cluster has too many nodes")]
    TooManyNodes,
    #[error("ERR Unknown node {0}")]
    UnknownNode(Box<str>),

    // Slots.
    #[error("ERR Invalid or out of range slot")]
    BadSlot,
    #[error("ERR Invalid slot")]
    BadSlotToCount,
    #[error("ERR Invalid slot or number of keys")]
    BadSlotToList,
    #[error("ERR start slot number {0} is greater than end slot number {1}")]
    BackwardRange(Slot, Slot),
    #[error("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP")]
    BadSetSlot,
    #[error("ERR Slot {0} is already busy")]
    SlotBusy(Slot),
    #[error("ERR Slot {0} is already unassigned")]
    SlotUnassigned(Slot),
    #[error("ERR Slot {0} specified multiple times")]
    SlotRepeated(Slot),
    #[error("ERR Only a master can be assigned slots")]
    SlotsForReplica,
    #[error("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.")]
    FlushWithKeys,
    #[error("ERR Please use SETSLOT only with masters.")]
    SetSlotOnReplica,
    #[error("ERR I'm not the owner of hash slot {0}")]
    NotOwner(Slot),
    #[error("ERR I'm already the owner of hash slot {0}")]
    AlreadyOwner(Slot),
    #[error("ERR I don't know about node {0}")]
    UnknownPeer(Box<str>),
    #[error("ERR Target node is not a master")]
    TargetNotMaster,
    #[error(
        "ERR Can't assign hashslot {0} to a different node while I still hold keys for this hash slot."
    )]
    SlotHasKeys(Slot),

    // Roles.
    #[error("ERR Can't replicate myself")]
    ReplicateMyself,
    #[error("ERR I can only replicate a master, not a replica.")]
    ReplicateReplica,
    #[error("ERR To set a master the node must be empty and without assigned slots.")]
    ReplicateWithData,
    #[error("ERR The specified node is not a master")]
    NotMaster,
    #[error("ERR You should send CLUSTER FAILOVER to a replica")]
    FailoverOnMaster,
    #[error("ERR I'm a replica but my master is unknown to me")]
    MasterUnknown,
    #[error("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE")]
    MasterDown,

    // Membership and epochs.
    #[error("ERR I tried hard but I can't forget myself...")]
    ForgetMyself,
    #[error("ERR Can't forget my master!")]
    ForgetMaster,
    #[error("ERR CLUSTER RESET can't be called with master nodes containing keys")]
    ResetWithKeys,
    #[error("ERR Invalid config epoch specified: {0}")]
    BadEpoch(i64),
    #[error(
        "ERR The user can assign a config epoch only when the node does not know any other node."
    )]
    EpochWithPeers,
    #[error("ERR Node config epoch is already non-zero")]
    EpochAlreadySet,
}

impl From<ClusterError> for CmdError {
    fn from(error: ClusterError) -> Self {
        RouteError::Admin(error.to_string().into()).into()
    }
}

/// A client's word, made fit for one line of an error.
pub(super) fn echo(word: &[u8]) -> Box<str> {
    String::from_utf8_lossy(&word[..word.len().min(128)]).replace(char::is_control, " ").into()
}
