//! The three ways to name a range of members.

use std::ops::Range;

use crate::collections::sorted_set::{Cut, NameCut, SortedSetView};
use crate::commands::common::range::by_index;
use crate::commands::prelude::*;
use crate::engine::parse_int;
use crate::text::float;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Rank,
    Score,
    Lex,
}

#[derive(Clone, Copy, Debug)]
pub enum Bounds<'a> {
    Rank(i64, i64),
    Score(Cut<'a>, Cut<'a>),
    Lex(NameCut<'a>, NameCut<'a>),
}

impl<'a> Bounds<'a> {
    #[inline]
    pub fn parse(by: By, min: &'a [u8], max: &'a [u8]) -> CmdResult<Self> {
        Ok(match by {
            By::Rank => Self::Rank(parse_int(min)?, parse_int(max)?),
            By::Score => Self::Score(score_cut(min, false)?, score_cut(max, true)?),
            By::Lex => Self::Lex(name_cut(min, false)?, name_cut(max, true)?),
        })
    }

    #[inline]
    pub fn ranks(self, set: SortedSetView<'_>) -> Range<usize> {
        let (start, end) = match self {
            Self::Rank(start, stop) => return by_index(start, stop, set.len()),
            Self::Score(min, max) => (set.rank_at(min), set.rank_at(max)),
            Self::Lex(min, max) => (set.rank_at_name(min), set.rank_at_name(max)),
        };
        start..end.max(start)
    }

    /// Whether another copy of `set` may give other ranks. Where scores differ, names are out of
    /// order, and what a search for one finds depends on how the set is laid out.
    pub fn is_ambiguous_in(self, set: SortedSetView<'_>) -> bool {
        matches!(self, Self::Lex(..)) && !set.is_empty() && set.get(0).1 != set.get(set.len() - 1).1
    }
}

fn score_cut(word: &[u8], is_max: bool) -> CmdResult<Cut<'static>> {
    let exclusive = word.strip_prefix(b"(");
    let Some(score) = float::parse_lenient(exclusive.unwrap_or(word)) else {
        return Err(CmdError::BadScoreRange);
    };
    Ok(Cut {
        score,
        ties: if exclusive.is_some() == is_max { NameCut::Start } else { NameCut::End },
    })
}

fn name_cut(word: &[u8], is_max: bool) -> CmdResult<NameCut<'_>> {
    match (word, is_max) {
        ([b'-'] | [b'-', 0, ..], _) => Ok(NameCut::Start),
        ([b'+'] | [b'+', 0, ..], _) => Ok(NameCut::End),
        ([b'[', name @ ..], false) | ([b'(', name @ ..], true) => Ok(NameCut::Before(name)),
        ([b'(', name @ ..], false) | ([b'[', name @ ..], true) => Ok(NameCut::After(name)),
        _ => Err(CmdError::BadLexRange),
    }
}
