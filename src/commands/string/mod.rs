//! String commands.

mod compare;
mod counter;
mod get;
mod increx;
mod lcs;
mod many;
mod options;
mod range;
mod set;

use std::ops::Range;

pub(super) use self::options::with_ttl;
use super::common::range::by_index;
use super::prelude::*;
use crate::collections::string::{Content, Digits, MAX_LEN, StrView};
use crate::config::Config;
use crate::resp::LARGE;

pub const FAMILIES: &[Family] = &[Family {
    group: "string",
    commands: &[
        get::COMMANDS,
        set::COMMANDS,
        many::COMMANDS,
        compare::COMMANDS,
        counter::COMMANDS,
        increx::COMMANDS,
        range::COMMANDS,
        lcs::COMMANDS,
    ],
}];

/// How long an edit may make a string.
#[inline]
pub fn longest_string(config: &Config) -> usize {
    config.proto_max_bulk_len.min(MAX_LEN)
}

#[inline(always)]
pub fn reply_string(reply: &mut Output, text: Option<StrView<'_>>) {
    match text {
        Some(StrView::Whole(bytes) | StrView::Edited(bytes)) => reply.bulk(bytes),
        Some(StrView::Int(number)) => reply.bulk_int(number),
        Some(long) => reply_range(reply, long, 0..long.len()),
        None => reply.null(),
    }
}

/// Sends a long part of a long string from where it lies.
#[inline(never)]
fn reply_range(reply: &mut Output, text: StrView<'_>, range: Range<usize>) {
    let len = range.len();
    match text {
        StrView::Shared(bytes) if len >= LARGE => reply.bulk_shared(bytes.slice(range)),
        StrView::Paged(paged) if len >= LARGE => {
            reply.bulk_from(len, |out| paged.share(range).for_each(|piece| out.share(piece)));
        }
        _ => match text.content(&mut Digits::new()) {
            Content::Flat(bytes) => reply.bulk(&bytes[range]),
            paged => {
                reply.bulk_from(len, |out| {
                    paged.pieces(range).for_each(|piece| out.copy(piece.bytes))
                });
            }
        },
    }
}

/// Resolves an inclusive range of `0..len`, where -1 is the last index. Unlike in a list, an end
/// before the first index means the first index.
#[inline]
pub fn clamped_range(start: i64, end: i64, len: usize) -> Range<usize> {
    by_index(start, end.max(-(len as i64)), len)
}

/// Like [`clamped_range`], but two negative indexes in the wrong order select nothing, even if
/// both lie before the start.
#[inline]
pub fn ordered_range(start: i64, end: i64, len: usize) -> Range<usize> {
    if end < start && start < 0 { 0..0 } else { clamped_range(start, end, len) }
}
