//! The errors of stream commands.

use crate::engine::quoted;

/// A key and a group, for quoting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupPath(Box<[Box<str>; 2]>);

impl GroupPath {
    pub fn new(key: &[u8], group: &[u8]) -> Self {
        Self(Box::new([quoted(key), quoted(group)]))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StreamError {
    #[error("ERR Elements are too large to be stored")]
    EntryTooLarge,

    // Ids.
    #[error("ERR Invalid stream ID specified as stream command argument")]
    BadId,
    #[error("ERR invalid start ID for the interval")]
    BadStart,
    #[error("ERR invalid end ID for the interval")]
    BadEnd,
    #[error("ERR The ID specified in XADD must be greater than 0-0")]
    ZeroId,
    #[error("ERR The ID specified in XADD is equal or smaller than the target stream top item")]
    IdNotAbove,
    #[error("ERR The stream has exhausted the last possible ID, unable to add more items")]
    IdsExhausted,
    #[error("ERR The ID specified in XSETID is smaller than the target stream top item")]
    BelowTop,
    #[error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")]
    BelowGivenDeleted,
    #[error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")]
    BelowDeleted,
    #[error("ERR entries_added must be positive")]
    NegativeAdded,
    #[error("ERR The entries_added specified in XSETID is smaller than the target stream length")]
    AddedBelowLength,

    // Trimming and deleting.
    #[error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")]
    TwoThresholds,
    #[error("ERR The MAXLEN argument must be >= 0.")]
    NegativeMaxLen,
    #[error("ERR The LIMIT argument must be >= 0.")]
    NegativeLimit,
    #[error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")]
    LimitWithoutThreshold,
    #[error("ERR syntax error, LIMIT cannot be used without the special ~ option")]
    LimitWhenExact,
    #[error("ERR syntax error, XTRIM must be called with a trimming strategy")]
    NoThreshold,
    #[error("ERR Number of IDs must be a positive integer")]
    BadIdCount,
    #[error("ERR The `numids` parameter must match the number of arguments")]
    TooFewIds,
    #[error("ERR IDS option is required")]
    NoIds,

    // Idempotent producers.
    #[error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")]
    IdempotentWithId,
    #[error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")]
    IdempotentTwice,
    #[error("ERR syntax error, IDMP requires a non-empty producer ID")]
    IdmpWithoutProducer,
    #[error("ERR syntax error, IDMP requires a non-empty idempotent ID")]
    IdmpWithoutMessage,
    #[error("ERR syntax error, IDMPAUTO requires a non-empty producer ID")]
    IdmpAutoWithoutProducer,
    #[error("ERR producer ID must be non-empty")]
    EmptyProducer,
    #[error("ERR idempotent ID must be non-empty")]
    EmptyMessage,
    #[error("ERR No such message in stream")]
    NoSuchEntry,
    #[error("ERR IID already exists for this producer with a different stream ID")]
    MessageTaken,
    #[error("ERR At least one parameter must be specified")]
    NoSetting,
    #[error("ERR IDMP-DURATION must be between 1 and 86400 seconds")]
    BadDuration,
    #[error("ERR IDMP-MAXSIZE must be between 1 and 10000 entries")]
    BadMaxSize,
    #[error("ERR IDMP-DURATION specified multiple times")]
    DurationTwice,
    #[error("ERR IDMP-MAXSIZE specified multiple times")]
    MaxSizeTwice,

    // Reading.
    #[error(
        "ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be \
         specified."
    )]
    UnbalancedRead,
    #[error(
        "ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be \
         specified."
    )]
    UnbalancedGroupRead,
    #[error("ERR The {0} option is only supported by XREADGROUP. You called XREAD instead.")]
    OnlyForGroups(&'static str),
    #[error("ERR Missing GROUP option for XREADGROUP")]
    GroupNotNamed,
    #[error(
        "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> \
         <consumer> option."
    )]
    UndeliveredWithoutGroup,
    #[error(
        "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history \
         of this consumer by specifying a proper ID, or use the > ID to get new messages. The {0} \
         ID would just return an empty result set."
    )]
    MeaninglessForGroup(char),
    #[error("ERR min-idle-time is not an integer or out of range")]
    MinIdleNotInteger,
    #[error("ERR min-idle-time must be a positive integer")]
    NegativeMinIdle,

    // Groups.
    #[error("NOGROUP No such key '{}' or consumer group '{}'", .0.0[0], .0.0[1])]
    NoKeyOrGroup(GroupPath),
    #[error(
        "NOGROUP No such key '{}' or consumer group '{}' in XREADGROUP with GROUP option",
        .0.0[0], .0.0[1]
    )]
    NoGroupToRead(GroupPath),
    #[error("NOGROUP No such consumer group '{}' for key name '{}'", .0.0[1], .0.0[0])]
    NoGroup(GroupPath),
    #[error("BUSYGROUP Consumer Group name already exists")]
    GroupExists,
    #[error(
        "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to \
         use the MKSTREAM option to create an empty stream automatically."
    )]
    GroupWithoutKey,
    #[error("ERR value for ENTRIESREAD must be positive or -1")]
    BadEntriesRead,

    // Claims and releases.
    #[error("ERR Invalid {0} argument for XCLAIM")]
    BadClaimArgument(&'static str),
    #[error("ERR Unrecognized XCLAIM option '{0}'")]
    ClaimOption(Box<str>),
    #[error("ERR Invalid min-idle-time argument for XAUTOCLAIM")]
    BadAutoClaimIdle,
    #[error("ERR COUNT must be > 0")]
    BadAutoClaimCount,
    #[error("ERR Insufficient memory, failed allocating transient memory, COUNT too high.")]
    AutoClaimCountTooHigh,
    #[error("ERR mode must be SILENT, FAIL, or FATAL")]
    BadReleaseMode,
    #[error("ERR Unrecognized XNACK option '{0}'")]
    ReleaseOption(Box<str>),
    #[error("ERR numids must be a positive integer")]
    BadReleaseCount,
    #[error("ERR number of IDs doesn't match numids")]
    TooFewToRelease,
    #[error("ERR syntax error, expected IDS keyword")]
    NothingToRelease,
    #[error("ERR Invalid RETRYCOUNT value, must be >= 0")]
    NegativeRetryCount,
}
