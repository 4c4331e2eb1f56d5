//! Reading, counting and copying ranges.

use std::ops::Range;

use super::bounds::{Bounds, By};
use super::{Layout, READ_FIRST, read, store};
use crate::collections::sorted_set::{SortedSet, SortedSetView};
use crate::commands::common::portable::{is_plain_number, replay_del};
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::read("zrange", AtLeast(4), |cx, args| list(cx, args, Form::Open))
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs(
            "1.2.0",
            "key start stop [BYSCORE | BYLEX] [REV] [LIMIT=(offset:int count:int)] [WITHSCORES]",
            "List the members in a range of ranks, scores or names.",
        ),
    Command::read("zrevrange", AtLeast(4), |cx, args| list(cx, args, Form::Reverse(By::Rank)))
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs(
            "1.2.0",
            "key start:int stop:int [WITHSCORES]",
            "List the members in a range of ranks, counted from the highest score.",
        ),
    Command::read("zrangebyscore", AtLeast(4), |cx, args| list(cx, args, Form::Forward(By::Score)))
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs(
            "1.0.5",
            "key min:float max:float [WITHSCORES] [LIMIT=(offset:int count:int)]",
            "List the members between two scores, lowest first.",
        ),
    Command::read("zrevrangebyscore", AtLeast(4), |cx, args| {
        list(cx, args, Form::Reverse(By::Score))
    })
    .acl(Acl::SORTEDSET)
    .keys(READ_FIRST)
    .docs(
        "2.2.0",
        "key max:float min:float [WITHSCORES] [LIMIT=(offset:int count:int)]",
        "List the members between two scores, highest first.",
    ),
    Command::read("zrangebylex", AtLeast(4), |cx, args| list(cx, args, Form::Forward(By::Lex)))
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs(
            "2.8.9",
            "key min max [LIMIT=(offset:int count:int)]",
            "List the members between two names, where all scores are equal.",
        ),
    Command::read("zrevrangebylex", AtLeast(4), |cx, args| list(cx, args, Form::Reverse(By::Lex)))
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs(
            "2.8.9",
            "key max min [LIMIT=(offset:int count:int)]",
            "List the members between two names, last first, where all scores are equal.",
        ),
    Command::replayed("zrangestore", AtLeast(5), zrangestore)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::SORTEDSET)
        .keys(&[KeySpec::at(1, KeyFlags::OVERWRITE), KeySpec::at(2, KeyFlags::READ)])
        .docs(
            "6.2.0",
            "dst:key src:key min max [BYSCORE | BYLEX] [REV] [LIMIT=(offset:int count:int)]",
            "Copy a range of one sorted set to another key.",
        ),
    Command::read("zcount", Exactly(4), |cx, args| count(cx, args, By::Score))
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs("2.0.0", "key min:float max:float", "Count the members between two scores."),
    Command::read("zlexcount", Exactly(4), |cx, args| count(cx, args, By::Lex))
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(READ_FIRST)
        .docs("2.8.9", "key min max", "Count the members between two names."),
];

/// What a command's name settles.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Options give the kind of bounds and the direction.
    Open,
    /// The same, with a destination before the source.
    Store,
    Forward(By),
    Reverse(By),
}

struct Query<'a> {
    bounds: Bounds<'a>,
    reverse: bool,
    with_scores: bool,
    /// A negative offset selects nothing, and a negative count everything.
    offset: i64,
    count: i64,
}

impl<'a> Query<'a> {
    #[inline]
    fn parse(args: &Args<'a>, form: Form) -> CmdResult<Self> {
        let (mut by, mut reverse) = match form {
            Form::Open | Form::Store => (None, None),
            Form::Forward(by) => (Some(by), Some(false)),
            Form::Reverse(by) => (Some(by), Some(true)),
        };
        let first = if form == Form::Store { 3 } else { 2 };
        let (mut with_scores, mut offset, mut count) = (false, 0, -1);
        let mut options = args.options(first + 2);
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"WITHSCORES" if form != Form::Store => with_scores = true,
                b"LIMIT" if options.remaining() >= 2 => {
                    (offset, count) = (options.int()?, options.int()?);
                }
                b"REV" if reverse.is_none() => reverse = Some(true),
                b"BYSCORE" if by.is_none() => by = Some(By::Score),
                b"BYLEX" if by.is_none() => by = Some(By::Lex),
                _ => return Err(CmdError::Syntax),
            }
        }
        let (by, reverse) = (by.unwrap_or(By::Rank), reverse.unwrap_or(false));
        let (mut min, mut max) = (args.word(first), args.word(first + 1));
        match by {
            By::Rank if count != -1 => return Err(CmdError::LimitByRank),
            By::Lex if with_scores => return Err(CmdError::ScoresByLex),
            By::Score | By::Lex if reverse => (min, max) = (max, min),
            _ => {}
        }
        Ok(Self { bounds: Bounds::parse(by, min, max)?, reverse, with_scores, offset, count })
    }

    #[inline]
    fn ranks(&self, set: SortedSetView<'_>) -> Range<usize> {
        let ranks = self.bounds.ranks(set);
        // `part` is counted within `whole`, from the end at which the listing starts.
        let (whole, part) = if let Bounds::Rank(..) = self.bounds {
            (0..set.len(), ranks)
        } else {
            let at_most = |wanted: i64, most| usize::try_from(wanted).map_or(most, |n| n.min(most));
            let skipped = at_most(self.offset, ranks.len());
            let taken = at_most(self.count, ranks.len() - skipped);
            (ranks, skipped..skipped + taken)
        };
        if self.reverse {
            whole.end - part.end..whole.end - part.start
        } else {
            whole.start + part.start..whole.start + part.end
        }
    }
}

fn list(cx: &mut ReadCx<'_>, args: &Args<'_>, form: Form) -> CmdResult {
    let query = Query::parse(args, form)?;
    let set = read(cx, args, 1)?;
    Layout::of(query.with_scores, cx.reply).range(cx.reply, set, query.ranks(set), query.reverse);
    Ok(())
}

fn zrangestore(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (query, limit) = (Query::parse(args, Form::Store)?, cx.limits.sorted_set);
    let is_replayed = cx.replay.is_wanted();
    let set = read(&cx.reading(), args, 2)?;
    let ranks = query.ranks(set);
    let has_odd_score = matches!(query.bounds, Bounds::Score(..))
        && !args.words_from(3).take(2).all(is_plain_number);
    let is_by_rank = is_replayed && (has_odd_score || query.bounds.is_ambiguous_in(set));
    let result = SortedSet::from_sorted(set.range(ranks.clone()), limit);
    store(cx, args, result, Event::ZRangeStore);
    Ok(match is_by_rank {
        false => Replay::VERBATIM,
        true if ranks.is_empty() => replay_del(cx, args.word(1)),
        true => cx.replay.instead(|replay| {
            replay.words([b"ZRANGESTORE", args.word(1), args.word(2)]);
            replay.int(ranks.start as i64).int(ranks.end as i64 - 1)
        }),
    })
}

fn count(cx: &mut ReadCx<'_>, args: &Args<'_>, by: By) -> CmdResult {
    let bounds = Bounds::parse(by, args.word(2), args.word(3))?;
    cx.reply.count(bounds.ranks(read(cx, args, 1)?).len());
    Ok(())
}
