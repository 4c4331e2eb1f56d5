//! The arguments of the commands that pop from the first of several keys.

use std::ops::Range;

use super::count_from;
use crate::commands::prelude::*;

#[derive(Clone, Debug)]
pub struct MultiPop<End> {
    /// The indexes of the keys.
    pub keys: Range<usize>,
    pub end: End,
    pub count: usize,
}

impl<End> MultiPop<End> {
    /// Reads `numkeys key... end [COUNT count]` from word `first` on.
    pub fn parse(
        args: &Args<'_>,
        first: usize,
        parse_end: impl FnOnce(&[u8]) -> CmdResult<End>,
    ) -> CmdResult<Self> {
        let keys = count_from(1, args.word(first), CmdError::NumKeysNotPositive)?;
        let keys = first + 1..keys.saturating_add(first + 1);
        let mut options = args.options(keys.end);
        let (end, mut count) = (parse_end(options.value()?)?, None);
        while let Some(keyword) = options.keyword() {
            if *keyword != *b"COUNT" || count.is_some() {
                return Err(CmdError::Syntax);
            }
            count = Some(count_from(1, options.value()?, CmdError::CountNotPositive)?);
        }
        Ok(Self { keys, end, count: count.unwrap_or(1) })
    }
}
