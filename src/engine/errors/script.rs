//! The errors of scripts and functions.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScriptError {
    #[error("NOTBUSY No scripts in execution right now.")]
    NotBusy,
    #[error(
        "UNKILLABLE Sorry the script already executed write commands against the dataset. You can \
         either wait the script termination or kill the server in a hard way using the SHUTDOWN \
         NOSAVE command."
    )]
    Unkillable,
    #[error("NOSCRIPT No matching script. Please use EVAL.")]
    NoScript,
    #[error("ERR The Lua interpreter could not be started: {0}")]
    NoInterpreter(Box<str>),
    #[error("ERR Number of keys can't be negative")]
    NegativeKeyCount,
    #[error("ERR Error compiling script (new function): {0}")]
    BadScript(Box<str>),
    #[error("ERR Invalid {0} shebang")]
    BadShebang(&'static str),
    #[error("ERR Unexpected engine in script shebang: {0}")]
    ShebangEngine(Box<str>),
    #[error("ERR Unknown lua shebang option: {0}")]
    ShebangOption(Box<str>),
    #[error("ERR Unexpected flag in script shebang: {0}")]
    ShebangFlag(Box<str>),
    #[error("ERR Can not execute a script with write flag using *_ro command.")]
    WritingScript,
    #[error("ERR Write commands are not allowed from read-only scripts.")]
    ReadOnlyScript,
    #[error("ERR Please specify at least one argument for this redis lib call")]
    EmptyScriptCall,
    #[error("ERR Lua redis lib command arguments must be strings or integers")]
    BadScriptArgument,
    #[error("ERR The arguments of a command called from script exceed 1 GiB")]
    ScriptCallTooLarge,
    #[error("ERR Unknown Redis command called from script")]
    UnknownInScript,
    #[error("ERR Wrong number of args calling Redis command from script")]
    ArityInScript,
    #[error("ERR This Redis command is not allowed from script")]
    NotInScript,
    #[error("ERR Invalid command passed to redis.acl_check_cmd()")]
    UnknownInCheck,
    #[error("ERR Wrong number of args for redis.acl_check_cmd()")]
    ArityInCheck,
    #[error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")]
    BadScriptFlush,
    #[error("ERR Use SCRIPT DEBUG YES/SYNC/NO")]
    BadDebugMode,
    #[error("ERR Ruddle has no Lua debugger")]
    NoDebugger,

    // Functions.
    #[error("ERR Function not found")]
    NoSuchFunction,
    #[error("ERR Bad number of keys provided")]
    BadKeyCount,
    #[error("ERR Missing library metadata")]
    NoMetadata,
    #[error("ERR Invalid library metadata")]
    BadMetadata,
    #[error("ERR Invalid metadata value given: {0}")]
    BadMetadataValue(Box<str>),
    #[error("ERR Invalid metadata value, name argument was given multiple times")]
    LibraryNamedTwice,
    #[error("ERR Library name was not given")]
    LibraryUnnamed,
    #[error(
        "ERR Library names can only contain letters, numbers, or underscores(_) and must be at \
         least one character long"
    )]
    BadLibraryName,
    #[error("ERR Engine '{0}' not found")]
    NoSuchEngine(Box<str>),
    #[error("ERR Error compiling function: {0}")]
    BadLibrary(Box<str>),
    #[error("ERR Error registering functions: ERR {0}")]
    Registration(Box<str>),
    #[error("ERR No functions registered")]
    NoFunctions,
    #[error("ERR Library {0} already exists")]
    LibraryExists(Box<str>),
    #[error("ERR Function {0} already exists")]
    FunctionExists(Box<str>),
    #[error("ERR Library not found")]
    NoSuchLibrary,
    #[error("ERR Unknown option given: {0}")]
    UnknownLoadOption(Box<str>),
    #[error("ERR Unknown argument {0}")]
    UnknownListArgument(Box<str>),
    #[error("ERR library name argument was not given")]
    NoLibraryPattern,
    #[error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")]
    BadFunctionFlush,
    #[error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")]
    BadRestorePolicy,
    #[error("ERR Pre-GA function format not supported")]
    PrereleaseLibrary,
    #[error("ERR given type is not a function")]
    NotLibrary,
    #[error("ERR Failed loading library payload")]
    DamagedLibrary,
}
