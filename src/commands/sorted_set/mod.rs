//! Sorted-set commands.

mod add;
mod algebra;
mod blocking;
mod bounds;
mod member;
mod pop;
mod range;
mod remove;
mod sources;

use std::ops::Range;

use super::prelude::*;
use crate::collections::members::GROUP;
use crate::collections::sorted_set::{Scored, SortedSet, SortedSetView};
use crate::collections::value::Collection;

pub const FAMILIES: &[Family] = &[Family {
    group: "sorted-set",
    commands: &[
        add::COMMANDS,
        member::COMMANDS,
        range::COMMANDS,
        remove::COMMANDS,
        pop::COMMANDS,
        blocking::COMMANDS,
        algebra::COMMANDS,
    ],
}];

const READ_FIRST: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ)];

/// The set at word `index`. A missing key reads as the empty set.
#[inline(always)]
pub(super) fn read<'a>(
    cx: &ReadCx<'a>,
    args: &Args<'_>,
    index: usize,
) -> CmdResult<SortedSetView<'a>> {
    Ok(cx.db.get::<SortedSet>(args.key(index))?.unwrap_or_default())
}

/// Splits indexes into groups whose members are worth loading together.
#[inline]
pub(super) fn groups(all: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(GROUP).map(move |start| start..all.end.min(start + GROUP))
}

/// How members appear in a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Members,
    /// Members and scores alternate.
    Flat,
    /// Each member makes an array with its score.
    Pairs,
}

impl Layout {
    /// The layout of a command that takes `WITHSCORES`.
    #[inline]
    fn of(with_scores: bool, reply: &Output) -> Self {
        match (with_scores, reply.is_resp3()) {
            (false, _) => Self::Members,
            (true, false) => Self::Flat,
            (true, true) => Self::Pairs,
        }
    }

    #[inline]
    fn header(self, reply: &mut Output, members: usize) {
        reply.array(if self == Self::Flat { 2 * members } else { members });
    }

    #[inline(always)]
    fn entry(self, reply: &mut Output, (member, score): Scored<'_>) {
        if self == Self::Pairs {
            reply.array(2);
        }
        reply.bulk(member);
        if self != Self::Members {
            reply.double(score);
        }
    }

    #[inline]
    fn list<'a>(self, reply: &mut Output, entries: impl ExactSizeIterator<Item = Scored<'a>>) {
        self.header(reply, entries.len());
        for entry in entries {
            self.entry(reply, entry);
        }
    }

    /// Lists the members with `ranks`, from the highest down if `reverse`.
    fn range(self, reply: &mut Output, set: SortedSetView<'_>, ranks: Range<usize>, reverse: bool) {
        let entries = set.range(ranks);
        if reverse { self.list(reply, entries.rev()) } else { self.list(reply, entries) }
    }
}

#[inline]
fn reply_score(reply: &mut Output, score: Option<f64>) {
    match score {
        Some(score) => reply.double(score),
        None => reply.null(),
    }
}

/// Puts a command's result at its first key, and replies with the size.
fn store(cx: &mut WriteCx<'_>, args: &Args<'_>, result: SortedSet, event: Event) {
    cx.reply.count(result.view().len());
    cx.db.store(args.key(1), result, event);
}
