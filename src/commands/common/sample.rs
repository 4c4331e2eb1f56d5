//! The count of `SRANDMEMBER` and its kin.

use crate::commands::prelude::*;

/// The most elements that a negative count may ask for. The size of such a reply has nothing to
/// do with the size of the data.
const MAX_REPEATS: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// Up to this many different elements.
    Distinct(usize),
    /// Exactly this many, drawn independently.
    Repeating(u64),
}

impl Sample {
    pub fn parse(word: &[u8]) -> CmdResult<Self> {
        match crate::engine::parse_int(word)? {
            i64::MIN => Err(CmdError::NotBetween(-i64::MAX, i64::MAX)),
            count @ 0.. => Ok(Self::Distinct(count as usize)),
            count => Ok(Self::Repeating(count.unsigned_abs())),
        }
    }

    /// How many elements the reply has for a collection of `len`.
    pub fn reply_len(self, len: usize) -> CmdResult<usize> {
        match self {
            Self::Distinct(count) => Ok(count.min(len)),
            Self::Repeating(_) if len == 0 => Ok(0),
            Self::Repeating(count @ ..=MAX_REPEATS) => Ok(count as usize),
            Self::Repeating(_) => Err(CmdError::ReplyTooLarge),
        }
    }
}
