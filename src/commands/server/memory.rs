//! `MEMORY`.

use crate::commands::docs::help;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] =
    &[Command::container("memory", SUBCOMMANDS).docs("4.0.0", "", "Look at the use of memory.")];

const SUBCOMMANDS: &[Command] = &[
    Command::read("usage", AtLeast(3), usage).keys(&[KeySpec::at(2, KeyFlags::RO)]).docs(
        "4.0.0",
        "key [SAMPLES=count:int]",
        "Estimate the bytes that a key and its value take. SAMPLES has no effect.",
    ),
    help("4.0.0"),
];

fn usage(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut options = args.options(3);
    while let Some(keyword) = options.keyword() {
        if &*keyword != b"SAMPLES" || options.int()? < 0 {
            return Err(CmdError::Syntax);
        }
    }
    match cx.db.peek(args.key(2)) {
        Some(item) => cx.reply.count(item.memory_usage()),
        None => cx.reply.null(),
    }
    Ok(())
}
