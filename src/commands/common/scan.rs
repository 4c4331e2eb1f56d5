//! What `SCAN` and its kin share.

use crate::commands::prelude::*;
use crate::engine::Options;
use crate::text::glob::Pattern;
use crate::text::integer;

const DEFAULT_COUNT: usize = 10;

pub fn parse_cursor(word: &[u8]) -> CmdResult<u64> {
    let cursor = match integer::parse(word) {
        Some(plain) => u64::try_from(plain).ok(),
        // Redis reads any other spelling as C does: after spaces and a sign, modulo 2^64.
        None => str::from_utf8(word.trim_ascii_start())
            .ok()
            .and_then(|digits| digits.parse::<i128>().ok())
            .filter(|loose| loose.unsigned_abs() <= u64::MAX.into())
            .map(|loose| loose as u64),
    };
    cursor.ok_or(CmdError::BadCursor)
}

/// The error for an option that a command does not take.
pub fn refusal(keyword: &[u8]) -> CmdError {
    if keyword == b"NOVALUES" { CmdError::NoValuesOutsideHscan } else { CmdError::Syntax }
}

pub struct Scan {
    pub count: usize,
    pattern: Option<Pattern>,
}

impl Scan {
    /// Reads `MATCH` and `COUNT`, and gives any other keyword to `other`.
    pub fn parse<'a>(
        mut options: Options<'a>,
        mut other: impl FnMut(&[u8], &mut Options<'a>) -> CmdResult,
    ) -> CmdResult<Self> {
        let (mut count, mut pattern) = (DEFAULT_COUNT, None);
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"COUNT" => match options.int()? {
                    positive @ 1.. => count = positive as usize,
                    _ => return Err(CmdError::Syntax),
                },
                b"MATCH" => pattern = Some(options.value()?),
                keyword => other(keyword, &mut options)?,
            }
        }
        Ok(Self { count, pattern: pattern.map(Pattern::new).transpose()? })
    }

    #[inline]
    pub fn matches(&self, name: &[u8]) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(name))
    }
}

/// Replies with a cursor and a list. `walk` writes the list's elements, and returns the next
/// cursor and how many it wrote.
pub fn reply_with(reply: &mut Output, walk: impl FnOnce(&mut Output) -> (u64, usize)) {
    let start = reply.mark();
    let (cursor, written) = walk(reply);
    reply.insert(start, |reply| {
        reply.array(2);
        reply.bulk(itoa::Buffer::new().format(cursor).as_bytes());
        reply.array(written);
    });
}
