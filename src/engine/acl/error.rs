//! The errors of access control, and their texts on the wire.

use crate::engine::CmdError;
use crate::text::glob::TooComplex;

/// Why one rule cannot be applied. No text quotes the rule, which may hold a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    #[error("Syntax error")]
    Syntax,
    #[error("Unknown command or category name in ACL")]
    UnknownName,
    #[error("Allowing first-arg of a subcommand is not supported")]
    SubcommandArgument,
    #[error(
        "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not \
         have any effect. Try 'resetkeys' to start with an empty list of patterns"
    )]
    AfterAllKeys,
    #[error(
        "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does \
         not have any effect. Try 'resetchannels' to start with an empty list of channels"
    )]
    AfterAllChannels,
    #[error("The password you are trying to remove from the user does not exist")]
    NoSuchPassword,
    #[error(
        "The password hash must be exactly 64 characters and contain only lowercase hexadecimal \
         characters"
    )]
    BadHash,
    #[error("Unmatched parenthesis in acl selector")]
    Unmatched,
    #[error(transparent)]
    Pattern(#[from] TooComplex),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AclError {
    #[error("NOPERM {0}")]
    Denied(String),
    #[error("ERR ACL failure in script: {0}")]
    DeniedInScript(String),
    #[error(
        "NOPERM ACLs rules changed between the moment the transaction was accumulated and the \
         EXEC call. This command is no longer allowed for the following reason: {0}"
    )]
    DeniedSinceQueued(&'static str),
    #[error("ERR {0} option of SORT denied due to insufficient ACL permissions.")]
    SortPattern(&'static str),
    #[error("ERR Error in ACL SETUSER modifier '{0}': {1}")]
    Rule(Box<str>, RuleError),
    #[error("ERR Unmatched parenthesis in acl selector starting at '{0}'.")]
    Unmatched(Box<str>),
    #[error("ERR Usernames can't contain spaces or null characters")]
    BadName,
    #[error("ERR Usernames can't be empty")]
    EmptyName,
    #[error("ERR The 'default' user cannot be removed")]
    DefaultRemoved,
    #[error("ERR Unknown category '{0}'")]
    UnknownCategory(Box<str>),
    #[error("ERR User '{0}' not found")]
    UnknownUser(Box<str>),
    #[error("ERR Command '{0}' not found")]
    UnknownCommand(Box<str>),
    #[error(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive \
         number up to 4096"
    )]
    PasswordBits,
    #[error("ERR The system gave no random bytes: {0}")]
    NoRandomness(String),
    #[error(
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify \
         users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a \
         Redis configuration file set) in order to store users in the Redis configuration."
    )]
    NoFile,
    #[error(
        "ERR {0}. WARNING: ACL errors detected, no change to the previously active ACL rules was \
         performed"
    )]
    Load(String),
    #[error(
        "ERR There was an error trying to save the ACLs. Please check the server logs for more \
         information"
    )]
    Save,
}

impl From<AclError> for CmdError {
    fn from(error: AclError) -> Self {
        Self::Acl(Box::new(error))
    }
}
