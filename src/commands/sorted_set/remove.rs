//! Removing members by name or by range.

use super::bounds::{Bounds, By};
use super::groups;
use crate::collections::sorted_set::SortedSet;
use crate::collections::value::Collection;
use crate::commands::common::portable::replay_numbers;
use crate::commands::prelude::*;

const TRIM_FIRST: &[KeySpec] = &[KeySpec::at(1, KeyFlags::TRIM)];

pub const COMMANDS: &[Command] = &[
    Command::write("zrem", AtLeast(3), zrem)
        .flags(&[Flags::FAST])
        .acl(Acl::SORTEDSET)
        .keys(TRIM_FIRST)
        .member_at(2)
        .docs("1.2.0", "key member...", "Take members out of a sorted set."),
    Command::replayed("zremrangebyrank", Exactly(4), |cx, args| remove_range(cx, args, By::Rank))
        .acl(Acl::SORTEDSET)
        .keys(TRIM_FIRST)
        .docs("2.0.0", "key start:int stop:int", "Remove the members in a range of ranks."),
    Command::replayed("zremrangebyscore", Exactly(4), |cx, args| remove_range(cx, args, By::Score))
        .acl(Acl::SORTEDSET)
        .keys(TRIM_FIRST)
        .docs("1.2.0", "key min:float max:float", "Remove the members between two scores."),
    Command::replayed("zremrangebylex", Exactly(4), |cx, args| remove_range(cx, args, By::Lex))
        .acl(Acl::SORTEDSET)
        .keys(TRIM_FIRST)
        .docs("2.8.9", "key min max", "Remove the members between two names."),
];

fn zrem(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let removed = cx.db.entry::<SortedSet>(args.key(1))?.edit(|set| {
        let mut removed = 0;
        for group in groups(2..args.len()) {
            let members = group.map(|index| args.key(index));
            set.view().prefetch_members(members.clone());
            removed += members.filter(|&member| set.remove(member)).count();
        }
        (removed, Change::counted(removed, Event::ZRem))
    });
    cx.reply.count(removed.unwrap_or(0));
    Ok(())
}

fn remove_range(cx: &mut WriteCx<'_>, args: &Args<'_>, by: By) -> CmdResult<Replay> {
    let bounds = Bounds::parse(by, args.word(2), args.word(3))?;
    let event = match by {
        By::Rank => Event::ZRemRangeByRank,
        By::Score => Event::ZRemRangeByScore,
        By::Lex => Event::ZRemRangeByLex,
    };
    let entry = cx.db.entry::<SortedSet>(args.key(1))?;
    let set = entry.get().unwrap_or_default();
    let ranks = bounds.ranks(set);
    let (first, last) = (ranks.start as i64, ranks.end as i64 - 1);
    let is_ambiguous = cx.replay.is_wanted() && bounds.is_ambiguous_in(set);
    cx.reply.count(ranks.len());
    let change = Change::counted(ranks.len(), event);
    entry.edit_discarding(|set| (set.remove_ranks(ranks), change));
    Ok(match by {
        By::Score => replay_numbers(cx, "ZREMRANGEBYSCORE", args, |index| index >= 2),
        By::Lex if is_ambiguous => cx.replay.instead(|replay| {
            replay.words([b"ZREMRANGEBYRANK", args.word(1)]).int(first).int(last)
        }),
        By::Lex | By::Rank => Replay::VERBATIM,
    })
}
