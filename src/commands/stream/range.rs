//! Reading entries by their ids.

use super::{READS, fast, ids, write_entries};
use crate::collections::stream::Stream;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    fast(Command::read("xlen", Exactly(2), xlen), &[KeySpec::at(1, KeyFlags::RO)]).docs(
        "5.0.0",
        "key",
        "Count the entries of a stream.",
    ),
    Command::read("xrange", AtLeast(4), |cx, args| range(cx, args, false))
        .acl(Acl::STREAM)
        .keys(READS)
        .docs("5.0.0", "key start end [COUNT=count:int]", "Get the entries between two ids."),
    Command::read("xrevrange", AtLeast(4), |cx, args| range(cx, args, true))
        .acl(Acl::STREAM)
        .keys(READS)
        .docs(
            "5.0.0",
            "key end start [COUNT=count:int]",
            "Get the entries between two ids, newest first.",
        ),
];

fn xlen(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(cx.db.get::<Stream>(args.key(1))?.map_or(0, |stream| stream.entries.len()));
    Ok(())
}

fn range(cx: &mut ReadCx<'_>, args: &Args<'_>, is_reversed: bool) -> CmdResult {
    let (start, end) = if is_reversed { (&args[3], &args[2]) } else { (&args[2], &args[3]) };
    let (start, end) = (ids::parse_start(start)?, ids::parse_end(end)?);
    let (mut count, mut options) = (usize::MAX, args.options(4));
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"COUNT" => count = options.int()?.max(0) as usize,
            _ => return Err(CmdError::Syntax),
        }
    }
    match cx.db.get::<Stream>(args.key(1))?.map(|stream| &stream.entries) {
        None => cx.reply.array(0),
        Some(_) if count == 0 => cx.reply.null_array(),
        Some(entries) if is_reversed => {
            write_entries(cx.reply, entries.range_back(start, end).take(count));
        }
        Some(entries) => _ = write_entries(cx.reply, entries.range(start, end).take(count)),
    }
    Ok(())
}
