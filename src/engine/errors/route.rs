//! The wire texts of routing in a cluster, and of `MIGRATE`.

use crate::engine::CmdError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RouteError {
    #[error("MOVED {0} {1}")]
    Moved(u16, Box<str>),
    #[error("ASK {0} {1}")]
    Ask(u16, Box<str>),
    #[error("CROSSSLOT Keys in request don't hash to the same slot")]
    CrossSlot,
    #[error("TRYAGAIN Multiple keys request during rehashing of slot")]
    TryAgain,
    #[error("CLUSTERDOWN The cluster is down")]
    Down,
    #[error("CLUSTERDOWN The cluster is down and only accepts read commands")]
    DownForWrites,
    #[error("CLUSTERDOWN Hash slot not served")]
    Unserved,

    #[error("ERR {0} is not allowed in cluster mode")]
    OneDatabase(&'static str),
    #[error("ERR REPLICAOF not allowed in cluster mode.")]
    ReplicaOf,
    #[error("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.")]
    Failover,
    #[error(
        "ERR {0} option of SORT denied in Cluster mode when keys formed by the pattern may be in \
         different slots."
    )]
    SortPattern(&'static str),

    #[error("ERR Can not run script on cluster, 'no-cluster' flag is set.")]
    ScriptForbids,
    #[error(
        "ERR Script attempted to execute a write command while the cluster is down and readonly"
    )]
    ScriptWriteWhileDown,
    #[error("ERR Script attempted to execute a command while the cluster is down")]
    ScriptWhileDown,
    #[error(
        "ERR Command '{0}' in script attempted to access keys that don't hash to the same slot"
    )]
    ScriptCommandCrossSlot(&'static str),
    #[error(
        "ERR Unable to execute command '{0}' in script because undeclared keys were \
         accessed during rehashing of the slot"
    )]
    ScriptAmidMigration(&'static str),
    #[error("ERR Script attempted to access a slot not served")]
    ScriptUnserved,
    #[error("ERR Script attempted to access a non local key in a cluster node")]
    ScriptElsewhere,
    #[error("ERR Script attempted to access keys that do not hash to the same slot")]
    ScriptCrossSlot,

    #[error("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")]
    MigrateKeyAndKeys,
    #[error("ERR MIGRATE cannot run inside a transaction or script")]
    MigrateInUnit,
    #[error("IOERR error or timeout connecting to the client")]
    MigrateConnect,
    #[error("IOERR error or timeout {0} to target instance")]
    MigrateTransfer(&'static str),
    #[error("ERR Target instance replied with error: {0}")]
    MigrateRefused(Box<str>),
    /// The whole text of an error that the cluster's own layer defines.
    #[error("{0}")]
    Admin(Box<str>),
}

impl From<RouteError> for CmdError {
    fn from(error: RouteError) -> Self {
        Self::Route(error.into())
    }
}
