//! Why a file or payload cannot be read.

use std::io;

#[derive(Debug, thiserror::Error)]
#[error("at byte {offset}{}: {cause}", in_key(.key.as_deref()))]
pub struct Error {
    /// From the start of the RDB data.
    pub offset: u64,
    /// The key that was being read.
    pub key: Option<Box<[u8]>>,
    pub cause: Cause,
}

fn in_key(key: Option<&[u8]>) -> String {
    const LONGEST: usize = 256;
    key.map_or_else(String::new, |key| {
        let more = if key.len() > LONGEST { "..." } else { "" };
        format!(", in key \"{}{more}\"", key[..key.len().min(LONGEST)].escape_ascii())
    })
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("{0}")]
    Io(#[from] io::Error),
    /// A damaged length can look the same.
    #[error("the file is cut short")]
    Truncated,
    #[error("this is not an RDB file")]
    NotRdb,
    #[error("RDB version {0} is not one that Ruddle reads (Redis's 1 to 14, and Valkey's 80)")]
    Version(u16),
    #[error("the data is damaged: {0}")]
    Damaged(&'static str),
    #[error("the data is damaged: no type has the number {0}")]
    UnknownKind(u8),
    #[error("the data is damaged: its checksum is {computed:016x}, but should be {stored:016x}")]
    Checksum { stored: u64, computed: u64 },
    #[error("a string of {0} bytes is too long to hold")]
    TooLong(u64),
    #[error("Ruddle cannot hold {0}")]
    Unsupported(Unsupported),
    #[error("database {db} is out of range, as the setting 'databases' is {databases}")]
    Database { db: usize, databases: usize },
    #[error("the key appears twice in its database")]
    DuplicateKey,
}

/// Sound data of a type that Ruddle does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("an array")]
    Array,
    #[error("a vector set")]
    VectorSet,
    #[error("a function library that is not in Lua")]
    FunctionEngine,
    #[error("a function from a release candidate of Redis 7.0")]
    PrereleaseFunction,
    #[error("a value of the module type '{0}'")]
    ModuleValue(Box<str>),
    #[error("the auxiliary data of the module type '{0}'")]
    ModuleAux(Box<str>),
    #[error("the metadata that a module attached to a key")]
    KeyMetadata,
    #[error("a slot import that Valkey had not finished")]
    SlotImport,
}

impl From<Unsupported> for Cause {
    fn from(what: Unsupported) -> Self {
        Self::Unsupported(what)
    }
}

#[inline]
pub(super) fn ensure(holds: bool, damage: &'static str) -> Result<(), Cause> {
    if holds { Ok(()) } else { Err(Cause::Damaged(damage)) }
}
