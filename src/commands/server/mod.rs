//! Commands about the server.

mod command;
mod config;
mod info;
mod memory;

use super::prelude::*;

/// What clients are told. They choose features by it, and some accept only a plain `8.x.y`.
pub const REDIS_VERSION: &str = "8.4.0";

pub const FAMILIES: &[Family] = &[
    Family { group: "server", commands: COMMANDS },
    Family { group: "server", commands: command::COMMANDS },
    Family { group: "server", commands: config::COMMANDS },
    Family { group: "server", commands: info::COMMANDS },
    Family { group: "server", commands: memory::COMMANDS },
];

/// For commands that do not need the data to be there, or to be current.
const WITHOUT_DATA: &[Flags] = &[Flags::LOADING, Flags::STALE];

const COMMANDS: &[Command] = &[
    Command::server("time", Exactly(1), time)
        .flags(WITHOUT_DATA)
        .flags(&[Flags::FAST])
        .tips(&["nondeterministic_output"])
        .docs("2.6.0", "", "Tell the server's Unix time, as seconds and microseconds."),
    Command::server("shutdown", AtLeast(1), shutdown)
        .flags(WITHOUT_DATA)
        .flags(&[Flags::ADMIN, Flags::NOSCRIPT, Flags::NO_MULTI, Flags::ALLOW_BUSY])
        .docs(
            "1.0.0",
            "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
            "Stop the server. Data cannot be saved, so SAVE fails unless FORCE is given.",
        ),
];

fn time(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let now = cx.engine.now_us();
    cx.reply.array(2);
    cx.reply.bulk_int(now / 1_000_000);
    cx.reply.bulk_int(now % 1_000_000);
    Ok(())
}

/// Success has no reply: the connection closes.
fn shutdown(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let [mut nosave, mut save, mut now, mut force, mut abort] = [false; 5];
    let mut options = args.options(1);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"NOSAVE" => nosave = true,
            b"SAVE" => save = true,
            b"NOW" => now = true,
            b"FORCE" => force = true,
            b"ABORT" => abort = true,
            _ => return Err(CmdError::Syntax),
        }
    }
    if (save && nosave) || (abort && (save || nosave || now || force)) {
        return Err(CmdError::Syntax);
    } else if abort {
        return Err(CmdError::NoShutdown);
    } else if save {
        tracing::warn!("SHUTDOWN SAVE cannot save: this version keeps data in memory only");
        if !force {
            return Err(CmdError::ShutdownFailed);
        }
    }
    cx.engine.request_shutdown();
    Ok(())
}
