//! List commands.

mod blocking;
mod edit;
mod ends;
mod read;

use super::prelude::*;
use crate::collections::list::{End, MAX_ELEMENT};

pub const FAMILIES: &[Family] = &[Family {
    group: "list",
    commands: &[ends::COMMANDS, read::COMMANDS, edit::COMMANDS, blocking::COMMANDS],
}];

/// Only a raised `proto-max-bulk-len` lets an element arrive that is too long to store.
#[inline]
pub fn storable(element: &[u8]) -> CmdResult<&[u8]> {
    if element.len() > MAX_ELEMENT { Err(CmdError::ElementTooLong) } else { Ok(element) }
}

/// The index from the front that `index` names, where -1 is the last, if the list has it.
#[inline]
fn resolve_index(index: i64, len: usize) -> Option<usize> {
    let index = if index < 0 { index + len as i64 } else { index };
    usize::try_from(index).ok().filter(|&index| index < len)
}

/// A number whose sign says which end to count from.
fn from_end(number: i64) -> CmdResult<(End, usize)> {
    let size = number.checked_abs().ok_or(CmdError::NotBetween(-i64::MAX, i64::MAX))?;
    Ok((if number < 0 { End::Back } else { End::Front }, size as usize))
}

/// For the options where zero means no limit.
fn all_if_zero(count: usize) -> usize {
    if count == 0 { usize::MAX } else { count }
}
