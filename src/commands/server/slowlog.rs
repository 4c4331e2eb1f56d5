//! `SLOWLOG`.

use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::text::integer;

const DEFAULT_COUNT: usize = 10;

pub const COMMANDS: &[Command] = &[Command::container("slowlog", SUBCOMMANDS).docs(
    "2.2.12",
    "",
    "Look at the latest commands that took long.",
)];

const SUBCOMMANDS: &[Command] = &[
    admin(Command::server("get", AtLeast(2), get))
        .tips(&["request_policy:all_nodes", "nondeterministic_output"])
        .docs("2.2.12", "[count:int]", "List the newest entries: ten, this many, or all for -1."),
    admin(Command::server("len", Exactly(2), len))
        .tips(&["request_policy:all_nodes", "response_policy:agg_sum", "nondeterministic_output"])
        .docs("2.2.12", "", "Count the entries."),
    admin(Command::server("reset", Exactly(2), reset)).tips(tips::EVERY_NODE).docs(
        "2.2.12",
        "",
        "Drop the entries.",
    ),
    help("6.2.0"),
];

const fn admin(row: Command) -> Command {
    row.flags(WITHOUT_DATA).flags(&[Flags::ADMIN])
}

fn get(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 3 {
        return Err(CmdError::misuse("SLOWLOG", args));
    }
    let count = match args.get(2).map(integer::parse) {
        None => DEFAULT_COUNT,
        Some(Some(count @ -1..)) => usize::try_from(count).unwrap_or(usize::MAX),
        Some(_) => return Err(CmdError::BadSlowlogCount),
    };
    let entries = cx.engine.monitoring.slowlog.entries.iter().take(count);
    cx.reply.array(entries.len());
    for entry in entries {
        cx.reply.array(6);
        cx.reply.int(entry.id as i64);
        cx.reply.int(entry.time);
        cx.reply.int(entry.microseconds as i64);
        cx.reply.bulks(entry.words.iter());
        cx.reply.bulk(entry.client_address.as_bytes());
        cx.reply.bulk(entry.client_name.as_bytes());
    }
    Ok(())
}

fn len(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.count(cx.engine.monitoring.slowlog.entries.len());
    Ok(())
}

fn reset(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.monitoring.slowlog.entries.clear();
    cx.reply.ok();
    Ok(())
}
