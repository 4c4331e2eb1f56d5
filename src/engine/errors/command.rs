//! Every error that a command can answer with, and its text on the wire.

use crate::config::SetError;
use crate::engine::acl::AclError;
use crate::engine::{Args, RoleError, RouteError, ScriptError, StreamError};
use crate::keyspace::WrongType;
use crate::resp::ProtocolError;
use crate::text::glob::TooComplex;

pub type CmdResult<T = ()> = Result<T, CmdError>;

/// A user's text, cut short, for quoting in an error.
pub fn quoted(text: &[u8]) -> Box<str> {
    const LONGEST: usize = 128;
    String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).into()
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CmdError {
    #[error(transparent)]
    Role(#[from] RoleError),
    #[error(transparent)]
    Route(Box<RouteError>),

    // Connections and dispatch.
    #[error("ERR Protocol error: {0}")]
    Protocol(ProtocolError),
    #[error("ERR max number of clients reached")]
    TooManyClients,
    #[error(
        "DENIED Ruddle is in protected mode: it has no password, so it serves only clients on its \
         own machine. To accept others, set 'requirepass' or, on a network that you trust, \
         'protected-mode no'. Both can be set in redis.conf, or with CONFIG SET from that machine."
    )]
    ProtectedMode,
    #[error(transparent)]
    Acl(Box<AclError>),
    #[error("NOAUTH Authentication required.")]
    NoAuth,
    /// Holds the name and the first arguments, already quoted.
    #[error("ERR unknown command {0}")]
    UnknownCommand(Box<str>),
    #[error("ERR unknown subcommand '{}'. Try {} HELP.", .0.0, .0.1.to_ascii_uppercase())]
    UnknownSubcommand(Box<(Box<str>, &'static str)>),
    #[error(
        "ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.", .0.0, .0.1
    )]
    SubcommandSyntax(Box<(Box<str>, &'static str)>),
    #[error("ERR wrong number of arguments for '{0}' command")]
    Arity(&'static str),
    #[error("ERR reply is too large")]
    ReplyTooLarge,

    // Shared by the families.
    #[error("WRONGTYPE Operation against a key holding the wrong kind of value")]
    WrongType,
    #[error("ERR syntax error")]
    Syntax,
    #[error("ERR value is not an integer or out of range")]
    NotInteger,
    #[error("ERR value is not a valid float")]
    NotFloat,
    #[error("ERR value is out of range, must be positive")]
    NotPositive,
    #[error("ERR value is out of range, value must between {0} and {1}")]
    NotBetween(i64, i64),
    #[error("ERR value is out of range")]
    OutOfRange,
    #[error("ERR increment or decrement would overflow")]
    Overflow,
    #[error("ERR increment would produce NaN or Infinity")]
    NotFinite,
    #[error("ERR no such key")]
    NoSuchKey,
    #[error("ERR invalid cursor")]
    BadCursor,
    #[error("ERR invalid expire time in '{0}' command")]
    BadExpireTime(&'static str),
    #[error("ERR DB index is out of range")]
    BadDb,
    #[error("ERR numkeys should be greater than 0")]
    NumKeysNotPositive,
    #[error("ERR count should be greater than 0")]
    CountNotPositive,
    #[error("ERR LIMIT can't be negative")]
    NegativeLimit,
    #[error("ERR {0}")]
    Pattern(#[from] TooComplex),

    // Strings.
    #[error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")]
    StringTooLong,
    #[error("ERR offset is out of range")]
    BadOffset,
    #[error("ERR must be exactly 16 hexadecimal characters")]
    BadDigest,
    #[error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")]
    BadCondition,
    #[error("ERR Key should be of string type if conditions are specified")]
    ConditionNeedsString,
    #[error("ERR invalid numkeys value")]
    BadPairCount,
    #[error("ERR wrong number of key-value pairs")]
    MissingPairs,
    #[error("ERR decrement would overflow")]
    DecrementOverflow,
    #[error("ERR {0} is not an integer or out of range")]
    OptionNotInteger(&'static str),
    #[error("ERR {0} is not a valid float")]
    OptionNotFloat(&'static str),
    #[error("ERR {0} cannot be Infinity")]
    Infinite(&'static str),
    #[error("ERR applied increment would {0}")]
    BadAppliedIncrement(&'static str),
    #[error("ERR LBOUND can't be greater than UBOUND")]
    CrossedBounds,
    #[error("ERR ENX flag requires an expiration")]
    EnxNeedsExpiry,
    #[error("ERR The specified keys must contain string values")]
    LcsNeedsStrings,
    #[error("ERR If you want both the length and indexes, please just use IDX.")]
    LcsLenWithIdx,
    #[error("ERR String too long for LCS")]
    LcsTooLong,
    #[error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")]
    LcsOverLimit,
    #[error("ERR Insufficient memory, failed allocating transient memory for LCS")]
    LcsOutOfMemory,

    // Bitmaps.
    #[error("ERR bit offset is not an integer or out of range")]
    BadBitOffset,
    #[error("ERR bit is not an integer or out of range")]
    BadBit,
    #[error("ERR The bit argument must be 1 or 0.")]
    BadSoughtBit,
    #[error("ERR BITOP NOT must be called with a single source key.")]
    NotNeedsOneSource,
    #[error("ERR BITOP {0} must be called with at least two source keys.")]
    NeedsTwoSources(&'static str),
    #[error(
        "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but \
         i64 is."
    )]
    BadFieldType,
    #[error("ERR Invalid OVERFLOW type specified")]
    BadOverflow,
    #[error("ERR BITFIELD_RO only supports the GET subcommand")]
    BitfieldReadOnly,

    // HyperLogLogs.
    #[error("WRONGTYPE Key is not a valid HyperLogLog string value.")]
    NotHyperLogLog,
    #[error("INVALIDOBJ Corrupted HLL object detected")]
    CorruptHyperLogLog,
    #[error("ERR The specified key does not exist")]
    NoHyperLogLog,
    #[error("ERR HLL encoding is not sparse")]
    NotSparse,
    #[error("ERR Unknown PFDEBUG subcommand '{0}'")]
    UnknownPfDebug(Box<str>),

    // Geo.
    #[error("ERR invalid longitude,latitude pair {0}")]
    OffTheMap(Box<str>),
    #[error("ERR unsupported unit provided. please use M, KM, FT, MI")]
    BadUnit,
    #[error("ERR need numeric {0}")]
    LengthNotFloat(&'static str),
    #[error("ERR {0} cannot be negative")]
    NegativeLength(&'static str),
    #[error("ERR could not decode requested zset member")]
    NoSuchPlace,
    #[error("ERR COUNT must be > 0")]
    GeoCountNotPositive,
    #[error("ERR the ANY argument requires COUNT argument")]
    AnyWithoutCount,
    #[error("ERR {0} is not compatible with WITHDIST, WITHHASH and WITHCOORD options")]
    StoreWithExtras(&'static str),
    #[error("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {0}")]
    NoCentre(Box<str>),
    #[error("ERR exactly one of BYRADIUS and BYBOX can be specified for {0}")]
    NoShape(Box<str>),

    // Hashes and sets.
    #[error("ERR hash value is not an integer")]
    FieldNotInteger,
    #[error("ERR hash value is not a float")]
    FieldNotFloat,
    #[error("ERR value is NaN or Infinity")]
    IncrementNotFinite,
    #[error("ERR Mandatory argument FIELDS is missing or not at the right position")]
    FieldsMissing,
    #[error("ERR Number of fields must be a positive integer")]
    FieldCountNotPositive,
    #[error("ERR The `numfields` parameter must match the number of arguments")]
    FieldCountMismatch,
    #[error("ERR FIELDS keyword specified multiple times")]
    FieldsRepeated,
    #[error("ERR FIELDS requires at least numfields and one field argument")]
    FieldsCutShort,
    #[error("ERR missing FIELDS argument")]
    NoFields,
    #[error("ERR wrong number of arguments")]
    TooFewFields,
    #[error("ERR Parameter `numFields` should be greater than 0")]
    NumFieldsNotPositive,
    #[error("ERR invalid number of fields")]
    BadFieldCount,
    #[error("ERR unknown argument: {0}")]
    UnknownFieldOption(Box<str>),
    #[error("ERR invalid expire time, must be >= 0")]
    NegativeFieldTime,
    #[error("ERR missing expire time")]
    FieldTimeMissing,
    #[error("ERR Multiple condition flags specified")]
    SeveralConditions,
    #[error("ERR Only one of FXX or FNX arguments can be specified")]
    SeveralFieldConditions,
    #[error("ERR Only one of EX, PX, EXAT, PXAT or {0} arguments can be specified")]
    SeveralFieldTimes(&'static str),
    #[error("ERR Number of keys can't be greater than number of args")]
    MoreKeysThanArguments,

    // Lists and SORT.
    #[error("ERR index out of range")]
    BadIndex,
    #[error("ERR list elements must be shorter than 4 GiB")]
    ElementTooLong,
    #[error(
        "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use \
         negative to start from the end of the list"
    )]
    ZeroRank,
    #[error("ERR COUNT can't be negative")]
    NegativeCount,
    #[error("ERR MAXLEN can't be negative")]
    NegativeMaxLen,
    #[error("ERR One or more scores can't be converted into double")]
    BadSortWeight,

    // Sorted sets.
    #[error("ERR min or max is not a float")]
    BadScoreRange,
    #[error("ERR min or max not valid string range item")]
    BadLexRange,
    #[error("ERR INCR option supports a single increment-element pair")]
    IncrOfMany,
    #[error("ERR resulting score is not a number (NaN)")]
    NanScore,
    #[error(
        "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
    )]
    LimitByRank,
    #[error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")]
    ScoresByLex,
    #[error("ERR at least 1 input key is needed for '{0}' command")]
    NoSources(Box<str>),
    #[error("ERR weight value is not a float")]
    BadWeight,

    // Keys.
    #[error("ERR source and destination objects are the same")]
    SameObject,
    #[error("ERR Unsupported option {0}")]
    UnsupportedOption(Box<str>),
    #[error("ERR {0} options at the same time are not compatible")]
    ClashingConditions(&'static str),
    #[error("ERR invalid {0} DB index")]
    BadSwapIndex(&'static str),
    #[error("BUSYKEY Target key name already exists.")]
    BusyKey,
    #[error("ERR Invalid {0} value, must be >= 0")]
    NegativeRestoreTime(&'static str),
    #[error("ERR Invalid FREQ value, must be >= 0 and <= 255")]
    BadFrequency,
    #[error("ERR DUMP payload version or checksum are wrong")]
    BadPayloadFooter,
    #[error("ERR Bad data format")]
    BadPayload,
    #[error("ERR Bad data format: Ruddle cannot hold {0}")]
    UnsupportedPayload(Box<str>),
    #[error("ERR NOVALUES option can only be used in HSCAN")]
    NoValuesOutsideHscan,
    #[error(
        "ERR An LFU maxmemory policy is not selected, access frequency not tracked. Please note \
         that when switching between policies at runtime LRU and LFU data will take some time to \
         adjust."
    )]
    FrequencyNotTracked,
    #[error(
        "ERR An LFU maxmemory policy is selected, idle time not tracked. Please note that when \
         switching between policies at runtime LRU and LFU data will take some time to adjust."
    )]
    IdleTimeNotTracked,
    #[error("OOM command not allowed when used memory > 'maxmemory'.")]
    OutOfMemory,

    // Transactions.
    #[error("ERR MULTI calls can not be nested")]
    NestedMulti,
    #[error("ERR EXEC without MULTI")]
    ExecWithoutMulti,
    #[error("ERR DISCARD without MULTI")]
    DiscardWithoutMulti,
    #[error("ERR WATCH inside MULTI is not allowed")]
    WatchInsideMulti,
    #[error("ERR Command not allowed inside a transaction")]
    NotInTransaction,
    #[error("EXECABORT Transaction discarded because of previous errors.")]
    ExecAborted,
    #[error("EXECABORT Transaction discarded because of: {0}")]
    ExecRefused(Box<str>),

    // Blocking.
    #[error("UNBLOCKED client unblocked via CLIENT UNBLOCK")]
    Unblocked,
    #[error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")]
    BadUnblockReason,
    #[error("ERR timeout is not a float or out of range")]
    TimeoutNotFloat,

    // Pub/sub and tracking.
    #[error(
        "ERR Can't execute '{0}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are \
         allowed in this context"
    )]
    Subscribed(Box<str>),
    #[error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")]
    ShardSubscribeInTransaction,
    #[error("ERR The client ID you want redirect to does not exist")]
    NoRedirectTarget,
    #[error("ERR A client can only redirect to a single other client")]
    SecondRedirect,
    #[error("ERR PREFIX option requires BCAST mode to be enabled")]
    PrefixWithoutBroadcast,
    #[error(
        "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and \
         then re-enabling it with a different mode."
    )]
    BroadcastSwitched,
    #[error(
        "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and \
         then re-enabling it with a different mode."
    )]
    OptionSwitched,
    #[error("ERR OPTIN and OPTOUT are not compatible with BCAST")]
    OptionWithBroadcast,
    #[error("ERR You can't specify both OPTIN mode and OPTOUT mode")]
    OptInAndOut,
    #[error(
        "ERR Prefix '{}' overlaps with {} prefix '{}'. Prefixes for a single client must not \
         overlap.", .0.0, .0.1, .0.2
    )]
    PrefixOverlap(Box<(Box<str>, &'static str, Box<str>)>),
    #[error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN \
         or OPTOUT mode enabled"
    )]
    CachingWithoutTracking,
    #[error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")]
    CachingWithoutOptIn,
    #[error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")]
    CachingWithoutOptOut,

    // Scripts.
    #[error(
        "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE."
    )]
    BusyScript,
    #[error(
        "BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE."
    )]
    BusyFunction,
    #[error(transparent)]
    Script(#[from] ScriptError),

    // Persistence.
    #[error("LOADING Redis is loading the dataset in memory")]
    Loading,
    #[error("MISCONF Errors writing to the AOF file: {0}")]
    LogFailing(Box<str>),
    #[error(
        "MISCONF Writes are refused because the last snapshot could not be saved ({0}), and \
         stop-writes-on-bgsave-error is on. They are accepted again once a save succeeds."
    )]
    SaveFailing(Box<str>),
    #[error("MISCONF The write may have been applied, but it could not be logged: {0}")]
    NotLogged(Box<str>),
    #[error("ERR Background save already in progress")]
    SaveInProgress,
    #[error("ERR Background append only file rewriting already in progress")]
    RewriteInProgress,
    #[error("ERR The snapshot could not be saved: {0}")]
    SaveFailed(Box<str>),
    #[error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")]
    WaitWithoutLog,
    #[error("ERR timeout is not an integer or out of range")]
    TimeoutNotInteger,
    #[error("ERR timeout is negative")]
    NegativeTimeout,
    #[error("ERR timeout is out of range")]
    TimeoutOutOfRange,

    // Streams.
    #[error(transparent)]
    Stream(#[from] StreamError),

    // Connection and server commands.
    #[error("NOPROTO unsupported protocol version")]
    NoProto,
    #[error("ERR Protocol version is not an integer or out of range")]
    ProtocolNotInteger,
    #[error("ERR Syntax error in HELLO option '{0}'")]
    HelloOption(Box<str>),
    #[error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO \
         <proto> AUTH <user> <pass> option can be used to authenticate the client and select the \
         RESP protocol version at the same time"
    )]
    HelloBeforeAuth,
    #[error("WRONGPASS invalid username-password pair or user is disabled.")]
    WrongPassword,
    #[error(
        "ERR AUTH <password> called without any password configured for the default user. Are you \
         sure your configuration is correct?"
    )]
    NoPasswordSet,
    #[error("ERR {0} cannot contain spaces, newlines or special characters.")]
    BadLabel(Box<str>),
    #[error("ERR Unrecognized option '{0}'")]
    UnrecognizedOption(Box<str>),
    #[error("ERR Unknown client type '{0}'")]
    UnknownClientType(Box<str>),
    #[error("ERR Invalid client ID")]
    BadClientId,
    #[error("ERR client-id should be greater than 0")]
    ClientIdNotPositive,
    #[error("ERR maxage is not an integer or out of range")]
    MaxAgeNotInteger,
    #[error("ERR maxage should be greater than 0")]
    MaxAgeNotPositive,
    #[error("ERR No such user '{0}'")]
    NoSuchUser(Box<str>),
    #[error("ERR No such client")]
    NoSuchClient,
    #[error("ERR This instance has cluster support disabled")]
    ClusterDisabled,
    #[error("ERR {0}")]
    Config(#[from] Box<SetError>),
    #[error("ERR Replica can't interact with the keyspace")]
    Monitoring,
    #[error("ERR MONITOR isn't allowed for DENY BLOCKING client")]
    MonitorInTransaction,
    #[error("ERR count should be greater than or equal to -1")]
    BadSlowlogCount,
    #[error("ERR No samples available for event '{0}'")]
    NoLatencySamples(Box<str>),
    #[error("ERR CLIENT PAUSE mode must be WRITE or ALL")]
    BadPauseMode,
    #[error(
        "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", \
         you can run it from a local connection, otherwise you need to set this option in the \
         configuration file, and then restart the server."
    )]
    DebugNotAllowed,
    #[error("ERR RESP2 is not supported by this command")]
    NeedsResp3,
    #[error(
        "ERR Wrong protocol type name. Please use one of the following: \
         string|integer|double|bignum|null|array|set|map|attrib|push|verbatim|true|false"
    )]
    UnknownProtocolType,
    #[error("ERR MODULE command not allowed. Ruddle does not load modules.")]
    NoModules,
    #[error("ERR The server is running without a config file")]
    NoConfigFile,
    #[error("ERR Rewriting config file: {0}")]
    ConfigNotRewritten(Box<str>),
    #[error("ERR No shutdown in progress.")]
    NoShutdown,
    #[error("ERR Errors trying to SHUTDOWN. Check logs.")]
    ShutdownFailed,
    #[error("ERR Invalid command specified")]
    SubjectUnknown,
    #[error("ERR The command has no key arguments")]
    SubjectWithoutKeys,
    #[error("ERR Invalid number of arguments specified for command")]
    SubjectArity,
    #[error("ERR Invalid arguments specified for command")]
    SubjectMalformed,
}

impl CmdError {
    /// For a request whose word 1 is a subcommand of `container`, or passes for one.
    #[cold]
    pub fn misuse(container: &'static str, args: &Args<'_>) -> Self {
        Self::SubcommandSyntax(Box::new((quoted(&args[1]), container)))
    }
}

impl From<WrongType> for CmdError {
    #[inline]
    fn from(_: WrongType) -> Self {
        Self::WrongType
    }
}
