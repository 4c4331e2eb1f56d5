//! Pops and moves that wait for a list to exist.

use super::ends::{MOVE_KEYS, move_one, parse_end, pop_command, pop_first, pop_one};
use crate::collections::list::End;
use crate::commands::common::multi_pop::MultiPop;
use crate::commands::common::timeout::{KEYS_AFTER_TIMEOUT, KEYS_BEFORE_TIMEOUT, Timeout};
use crate::commands::prelude::*;
use crate::engine::Awaited;

pub const COMMANDS: &[Command] = &[
    blocking(Command::replayed("blpop", AtLeast(3), |cx, args| bpop(cx, args, End::Front)))
        .keys(KEYS_BEFORE_TIMEOUT)
        .brief()
        .docs(
            "2.0.0",
            "key... timeout:float",
            "Take the first element of the first of some lists that exists, or wait for one.",
        ),
    blocking(Command::replayed("brpop", AtLeast(3), |cx, args| bpop(cx, args, End::Back)))
        .keys(KEYS_BEFORE_TIMEOUT)
        .brief()
        .docs(
            "2.0.0",
            "key... timeout:float",
            "Take the last element of the first of some lists that exists, or wait for one.",
        ),
    blocking(Command::replayed("blmpop", AtLeast(5), blmpop)).keys(KEYS_AFTER_TIMEOUT).docs(
        "7.0.0",
        "timeout:float numkeys:int key... (LEFT | RIGHT) [COUNT=count:int]",
        "Take elements from an end of the first of some lists that exists, or wait for one.",
    ),
    moving(Command::replayed("blmove", Exactly(6), blmove)).docs(
        "6.2.0",
        "source:key destination:key (LEFT | RIGHT) (LEFT | RIGHT) timeout:float",
        "Move an element from an end of one list to an end of another, or wait to.",
    ),
    moving(Command::replayed("brpoplpush", Exactly(4), brpoplpush)).docs(
        "2.2.0",
        "source:key destination:key timeout:float",
        "Move the last element of one list to the front of another, or wait to.",
    ),
];

const fn blocking(row: Command) -> Command {
    row.flags(&[Flags::BLOCKING]).acl(Acl::LIST)
}

const fn moving(row: Command) -> Command {
    blocking(row).flags(&[Flags::DENYOOM]).keys(MOVE_KEYS).brief()
}

fn bpop(cx: &mut WriteCx<'_>, args: &Args<'_>, end: End) -> CmdResult<Replay> {
    let keys = 1..args.len() - 1;
    let timeout = Timeout::parse(args.word(keys.end), cx.db.now())?;
    for key in keys.clone().map(|index| args.key(index)) {
        if pop_one(cx, key, end, Some(key.bytes))? {
            return Ok(cx.replay.instead(|replay| replay.words([pop_command(end), key.bytes])));
        }
    }
    cx.reply.null_array();
    Ok(timeout.block(cx, keys, Awaited::List))
}

fn blmpop(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let request = MultiPop::parse(args, 2, parse_end)?;
    let timeout = Timeout::parse(args.word(1), cx.db.now())?;
    Ok(pop_first(cx, args, &request)?
        .unwrap_or_else(|| timeout.block(cx, request.keys, Awaited::List)))
}

fn blmove(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    bmove(cx, args, (parse_end(args.word(3))?, parse_end(args.word(4))?), b"LMOVE")
}

fn brpoplpush(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    bmove(cx, args, (End::Back, End::Front), b"RPOPLPUSH")
}

/// `plain` is the command that takes the same words without the timeout.
fn bmove(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    (from, to): (End, End),
    plain: &[u8],
) -> CmdResult<Replay> {
    let last = args.len() - 1;
    let timeout = Timeout::parse(args.word(last), cx.db.now())?;
    if move_one(cx, (args.key(1), from), (args.key(2), to))? {
        let words = args.words_from(1).take(last - 1);
        return Ok(cx.replay.instead(|replay| replay.word(plain).words(words)));
    }
    cx.reply.null();
    Ok(timeout.block(cx, 1..2, Awaited::List))
}
