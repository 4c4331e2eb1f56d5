//! The wire texts of replication.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RoleError {
    #[error("READONLY You can't write against a read only replica.")]
    ReadOnly,
    #[error("NOREPLICAS Not enough good replicas to write.")]
    TooFewReplicas,
    #[error("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.")]
    Stale,
    #[error("ERR Can not execute the command on a stale replica")]
    StaleInScript,
    #[error(
        "UNBLOCKED force unblock from blocking operation, instance state changed \
         (master -> replica?)"
    )]
    Demoted,
    #[error("NOMASTERLINK Can't SYNC while not connected with my master")]
    NoMasterLink,
    #[error("NOMASTERLINK Can't SYNC while failing over")]
    SyncWhileFailingOver,
    #[error("ERR there is no snapshot for this replica: {0}")]
    NoSnapshotForValkey(Box<str>),
    #[error("ERR PSYNC FAILOVER can't be sent to a master.")]
    HandoverToMaster,
    #[error("ERR PSYNC FAILOVER replid must match my replid.")]
    HandoverOfOtherHistory,
    #[error("ERR Invalid master port")]
    BadPort,
    #[error("ERR Invalid master host")]
    BadHost,
    #[error("ERR REPLCONF ip-address must be a host name or an address")]
    BadAnnouncedHost,
    #[error("ERR REPLICAOF not allowed while failing over.")]
    ChangeWhileFailingOver,
    #[error("ERR Unrecognized REPLCONF option: {0}")]
    UnknownOption(Box<str>),
    #[error("ERR Unsupported rdb-filter-only option: {0}")]
    UnknownFilter(Box<str>),
    #[error(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if \
         a replica is configured to be writable (which is not the default) writes to replicas are \
         just local and are not propagated."
    )]
    WaitOnReplica,
    #[error(
        "ERR WAITAOF cannot be used with replica instances. Please also note that writes to \
         replicas are just local and are not propagated."
    )]
    WaitForLogOnReplica,
    #[error("ERR No failover in progress.")]
    NoFailover,
    #[error("ERR FAILOVER already in progress.")]
    FailoverUnderWay,
    #[error("ERR FAILOVER timeout must be greater than 0")]
    FailoverTimeout,
    #[error("ERR FAILOVER is not valid when server is a replica.")]
    FailoverOfReplica,
    #[error("ERR FAILOVER requires connected replicas.")]
    FailoverWithoutReplicas,
    #[error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")]
    FailoverForce,
    #[error("ERR FAILOVER target HOST and PORT is not a replica.")]
    FailoverToStranger,
    #[error("ERR FAILOVER target replica is not online.")]
    FailoverToOffline,
}
