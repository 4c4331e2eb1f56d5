//! Taking the lowest or highest members.

use super::Layout;
use crate::collections::sorted_set::{Entries, Scored, SortedSet};
use crate::collections::value::Collection;
use crate::commands::common::count_from;
use crate::commands::common::multi_pop::MultiPop;
use crate::commands::prelude::*;
use crate::engine::Keyword;
use crate::keyspace::Entry;

const TAKE_FIRST: &[KeySpec] = &[KeySpec::at(1, KeyFlags::TAKE)];

pub const COMMANDS: &[Command] = &[
    Command::write("zpopmin", AtLeast(2), |cx, args| zpop(cx, args, End::Min))
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(TAKE_FIRST)
        .docs("5.0.0", "key [count:int]", "Take the members with the lowest scores."),
    Command::write("zpopmax", AtLeast(2), |cx, args| zpop(cx, args, End::Max))
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(TAKE_FIRST)
        .docs("5.0.0", "key [count:int]", "Take the members with the highest scores."),
    Command::replayed("zmpop", AtLeast(4), zmpop)
        .acl(Acl::SORTEDSET)
        .keys(&[KeySpec::counted(1, 1, KeyFlags::TAKE)])
        .docs(
            "7.0.0",
            "numkeys:int key... (MIN | MAX) [COUNT=count:int]",
            "Take the lowest or highest members of the first sorted set that has any.",
        ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Min,
    Max,
}

impl End {
    pub fn parse(word: &[u8]) -> CmdResult<Self> {
        match &*Keyword::of(word) {
            b"MIN" => Ok(Self::Min),
            b"MAX" => Ok(Self::Max),
            _ => Err(CmdError::Syntax),
        }
    }

    /// The command that replays a pop from this end.
    pub fn command(self) -> &'static [u8] {
        if self == Self::Min { b"ZPOPMIN" } else { b"ZPOPMAX" }
    }
}

/// Removes up to `count` members, and returns how many. `report` first sees them, outermost first.
#[inline]
pub fn pop(
    entry: Entry<'_, SortedSet>,
    end: End,
    count: usize,
    report: impl FnOnce(Popped<'_>),
) -> usize {
    let mut taken = 0;
    entry.edit_discarding(|set| {
        let len = set.view().len();
        taken = count.min(len);
        let (ranks, event) = match end {
            End::Min => (0..taken, Event::ZPopMin),
            End::Max => (len - taken..len, Event::ZPopMax),
        };
        report(Popped { entries: set.view().range(ranks.clone()), end });
        (set.remove_ranks(ranks), Change::counted(taken, event))
    });
    taken
}

/// The members that a pop is about to remove.
pub struct Popped<'a> {
    entries: Entries<'a>,
    end: End,
}

impl<'a> Iterator for Popped<'a> {
    type Item = Scored<'a>;

    #[inline]
    fn next(&mut self) -> Option<Scored<'a>> {
        if self.end == End::Min { self.entries.next() } else { self.entries.next_back() }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.entries.size_hint()
    }
}

impl ExactSizeIterator for Popped<'_> {}

fn zpop(cx: &mut WriteCx<'_>, args: &Args<'_>, end: End) -> CmdResult {
    let (count, layout) = match args.len() {
        2 => (1, Layout::Flat),
        3 => (count_from(0, args.word(2), CmdError::NotPositive)?, Layout::of(true, cx.reply)),
        _ => return Err(CmdError::Syntax),
    };
    pop(cx.db.entry(args.key(1))?, end, count, |popped| layout.list(cx.reply, popped));
    Ok(())
}

/// Pops from the first of the keys that exists, if one does, and replies as `ZMPOP` does.
pub fn pop_first(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    request: &MultiPop<End>,
) -> CmdResult<Option<Replay>> {
    let MultiPop { keys, end, count } = request.clone();
    for key in keys.map(|index| args.key(index)) {
        let entry = cx.db.entry::<SortedSet>(key)?;
        if entry.exists() {
            cx.reply.array(2);
            cx.reply.bulk(key.bytes);
            let taken = pop(entry, end, count, |popped| Layout::Pairs.list(cx.reply, popped));
            let words = [end.command(), key.bytes];
            return Ok(Some(cx.replay.instead(|replay| replay.words(words).int(taken as i64))));
        }
    }
    cx.reply.null_array();
    Ok(None)
}

fn zmpop(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    Ok(pop_first(cx, args, &MultiPop::parse(args, 1, End::parse)?)?.unwrap_or(Replay::VERBATIM))
}
