//! Argument shapes and replies that several families share.

pub mod deadline;
pub mod key_words;
pub mod multi_pop;
pub mod portable;
pub mod range;
pub mod sample;
pub mod scan;
pub mod timeout;
pub mod tips;

use super::prelude::*;
use crate::text::integer;

/// An integer of at least `least`. Any other word gets `error`.
#[inline]
pub fn count_from(least: usize, word: &[u8], error: CmdError) -> CmdResult<usize> {
    let count = integer::parse(word).and_then(|count| usize::try_from(count).ok());
    count.filter(|&count| count >= least).ok_or(error)
}
