//! Bitmap commands, which treat a string as bits.

mod bit;
mod bitfield;
mod bitop;
mod search;

use super::prelude::*;
use super::string::longest_string;
use crate::config::Config;
use crate::text::integer;

pub const FAMILIES: &[Family] = &[Family {
    group: "bitmap",
    commands: &[bit::COMMANDS, search::COMMANDS, bitop::COMMANDS, bitfield::COMMANDS],
}];

/// The offset of a bit, which `word` gives in units of `scale` bits.
#[inline]
fn bit_offset(word: &[u8], scale: u32, config: &Config) -> CmdResult<usize> {
    let count = integer::parse(word).and_then(|count| usize::try_from(count).ok());
    match count.and_then(|count| count.checked_mul(scale as usize)) {
        Some(offset) if offset / 8 < longest_string(config) => Ok(offset),
        _ => Err(CmdError::BadBitOffset),
    }
}
