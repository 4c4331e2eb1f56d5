//! `CLIENT PAUSE` and `CLIENT UNPAUSE`.

use super::client::row;
use crate::commands::common::timeout;
use crate::commands::prelude::*;
use crate::engine::{PausePurpose, PauseScope};

pub const PAUSE: Command = row("pause", AtLeast(3), pause).flags(&[Flags::ADMIN]).docs(
    "3.0.0",
    "timeout:int [WRITE | ALL]",
    "Make all commands, or only writes, wait for this many milliseconds.",
);

pub const UNPAUSE: Command = row("unpause", Exactly(2), unpause).flags(&[Flags::ADMIN]).docs(
    "6.2.0",
    "",
    "End a pause of writes early.",
);

fn pause(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let scope = match args.len() {
        3 => PauseScope::All,
        4 => match &*args.keyword(3) {
            b"WRITE" => PauseScope::Writes,
            b"ALL" => PauseScope::All,
            _ => return Err(CmdError::BadPauseMode),
        },
        _ => return Err(CmdError::misuse("CLIENT", args)),
    };
    let now = cx.engine.now_ms();
    let deadline = timeout::parse_millis(&args[2], now)?.unwrap_or(now);
    cx.engine.pause_clients(PausePurpose::ClientCommand, scope, deadline);
    cx.reply.ok();
    Ok(())
}

fn unpause(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.unpause_clients(PausePurpose::ClientCommand);
    cx.reply.ok();
    Ok(())
}
