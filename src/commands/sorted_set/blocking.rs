//! Pops that wait for a sorted set to exist.

use super::Layout;
use super::pop::{End, pop, pop_first};
use crate::collections::sorted_set::SortedSet;
use crate::commands::common::multi_pop::MultiPop;
use crate::commands::common::timeout::{KEYS_AFTER_TIMEOUT, KEYS_BEFORE_TIMEOUT, Timeout};
use crate::commands::prelude::*;
use crate::engine::Awaited;

pub const COMMANDS: &[Command] = &[
    single(Command::replayed("bzpopmin", AtLeast(3), |cx, args| bzpop(cx, args, End::Min))).docs(
        "5.0.0",
        "key... timeout:float",
        "Take the lowest member of the first sorted set that has any, or wait for one.",
    ),
    single(Command::replayed("bzpopmax", AtLeast(3), |cx, args| bzpop(cx, args, End::Max))).docs(
        "5.0.0",
        "key... timeout:float",
        "Take the highest member of the first sorted set that has any, or wait for one.",
    ),
    Command::replayed("bzmpop", AtLeast(5), bzmpop)
        .flags(&[Flags::BLOCKING])
        .acl(Acl::SORTEDSET)
        .keys(KEYS_AFTER_TIMEOUT)
        .docs(
            "7.0.0",
            "timeout:float numkeys:int key... (MIN | MAX) [COUNT=count:int]",
            "Take the lowest or highest members of the first sorted set that has any, or wait.",
        ),
];

const fn single(row: Command) -> Command {
    row.flags(&[Flags::BLOCKING, Flags::FAST]).acl(Acl::SORTEDSET).keys(KEYS_BEFORE_TIMEOUT)
}

fn bzpop(cx: &mut WriteCx<'_>, args: &Args<'_>, end: End) -> CmdResult<Replay> {
    let keys = 1..args.len() - 1;
    let timeout = Timeout::parse(args.word(keys.end), cx.db.now())?;
    for key in keys.clone().map(|index| args.key(index)) {
        let entry = cx.db.entry::<SortedSet>(key)?;
        if entry.exists() {
            cx.reply.array(3);
            cx.reply.bulk(key.bytes);
            pop(entry, end, 1, |popped| popped.for_each(|one| Layout::Flat.entry(cx.reply, one)));
            return Ok(cx.replay.instead(|replay| replay.words([end.command(), key.bytes])));
        }
    }
    cx.reply.null_array();
    Ok(timeout.block(cx, keys, Awaited::SortedSet))
}

fn bzmpop(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let request = MultiPop::parse(args, 2, End::parse)?;
    let timeout = Timeout::parse(args.word(1), cx.db.now())?;
    Ok(pop_first(cx, args, &request)?
        .unwrap_or_else(|| timeout.block(cx, request.keys, Awaited::SortedSet)))
}
