//! The words of a `SORT` request.

use std::ops::Range;

use super::pattern::Pattern;
use crate::collections::table::Key;
use crate::commands::prelude::*;
use crate::config::Config;

#[derive(Default)]
pub struct Options<'a> {
    pub by: Option<Pattern<'a>>,
    /// Whether some `BY` gives every element the same weight, so that nothing is sorted.
    pub keeps_order: bool,
    pub gets: Vec<Pattern<'a>>,
    pub descending: bool,
    pub alpha: bool,
    pub store: Option<Key<'a>>,
    offset: usize,
    count: Option<usize>,
}

impl<'a> Options<'a> {
    pub fn parse(args: &Args<'a>, may_store: bool, config: &Config) -> CmdResult<Self> {
        let local = |pattern: Pattern<'a>, option| match config.cluster_enabled
            && !pattern.stays_with(args.word(1))
        {
            true => Err(RouteError::SortPattern(option)),
            false => Ok(pattern),
        };
        let (mut parsed, mut words) = (Self::default(), args.options(2));
        while let Some(keyword) = words.keyword() {
            match &*keyword {
                b"ASC" => parsed.descending = false,
                b"DESC" => parsed.descending = true,
                b"ALPHA" => parsed.alpha = true,
                b"LIMIT" if words.remaining() >= 2 => {
                    parsed.offset = usize::try_from(words.int()?).unwrap_or(0);
                    parsed.count = usize::try_from(words.int()?).ok();
                }
                b"STORE" if may_store => parsed.store = Some(Key::new(words.value()?)),
                b"GET" => parsed.gets.push(local(Pattern::parse(words.value()?), "GET")?),
                b"BY" => match Pattern::parse(words.value()?) {
                    pattern @ Pattern::Lookup { .. } => parsed.by = Some(local(pattern, "BY")?),
                    _ => parsed.keeps_order = true,
                },
                _ => return Err(CmdError::Syntax),
            }
        }
        Ok(parsed)
    }

    /// The part of `len` ordered elements that `LIMIT` leaves.
    pub fn window(&self, len: usize) -> Range<usize> {
        let start = self.offset.min(len);
        start..start + self.count.unwrap_or(len).min(len - start)
    }
}

/// The source and the last `STORE`. The keys that patterns name depend on the data.
pub fn find_keys(args: &Args<'_>) -> Vec<(usize, KeyFlags)> {
    let (mut index, mut store) = (2, None);
    while index + 1 < args.len() {
        index += match &*args.keyword(index) {
            b"LIMIT" => 3,
            b"BY" | b"GET" => 2,
            b"STORE" => {
                store = Some((index + 1, KeyFlags::OVERWRITE));
                2
            }
            _ => 1,
        };
    }
    [(1, KeyFlags::READ)].into_iter().chain(store).collect()
}
