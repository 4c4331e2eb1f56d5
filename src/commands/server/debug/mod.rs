//! `DEBUG`: what test suites need to provoke or look into a server.

mod data;
mod digest;
mod protocol;

use std::time::Duration;

use super::OPERATORS_ONLY;
use crate::commands::docs::write_help;
use crate::commands::prelude::*;
use crate::engine::{ErrorCounts, Gate};
use crate::text::{float, integer};

pub const COMMANDS: &[Command] = &[Command::server("debug", AtLeast(2), debug)
    .flags(OPERATORS_ONLY)
    .may_write()
    .only_reads_if(|_, args| &*args.keyword(1) != b"POPULATE")
    .docs("1.0.0", "", "Help with tests, if `enable-debug-command` allows. DEBUG HELP says how.")];

/// Redis declares no subcommands for `DEBUG`, so these are not rows of the command table.
struct Action {
    /// The name, then the arguments, with optional ones in brackets.
    usage: &'static str,
    summary: &'static str,
    run: fn(&mut ServerCx<'_>, &Args<'_>) -> CmdResult,
}

const ACTIONS: &[Action] = &[
    Action { usage: "DIGEST", summary: "Hash all the data.", run: digest::of_all },
    Action {
        usage: "DIGEST-VALUE [key...]",
        summary: "Hash each key's value.",
        run: digest::of_keys,
    },
    Action { usage: "ERROR text", summary: "Answer with this error.", run: error },
    Action { usage: "OBJECT key", summary: "Describe how a value is stored.", run: data::object },
    Action {
        usage: "POPULATE count [prefix] [size]",
        summary: "Set prefix:0 and so on, where they are missing, to strings of this size.",
        run: data::populate,
    },
    Action {
        usage: "PROTOCOL type",
        summary: "Answer with a sample of a type.",
        run: protocol::sample,
    },
    Action {
        usage: "RELOAD",
        summary: "Encode every value as in a snapshot, and decode it again. No file is written.",
        run: data::reload,
    },
    Action {
        usage: "SET-ACTIVE-EXPIRE 0|1",
        summary: "Stop or resume removing expired keys that nobody touches.",
        run: set_active_expire,
    },
    Action { usage: "SLEEP seconds", summary: "Stall the whole server.", run: sleep },
    Action { usage: "HELP", summary: "List the subcommands.", run: help },
];

impl Action {
    fn fits(&self, args: &Args<'_>) -> bool {
        let words = self.usage.split(' ');
        let least = words.clone().filter(|word| !word.starts_with('[')).count();
        let most = if self.usage.ends_with("...]") { usize::MAX } else { words.clone().count() };
        words.take(1).all(|name| name.as_bytes() == &*args.keyword(1))
            && (least..=most).contains(&(args.len() - 1))
    }
}

fn debug(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if !cx.engine.config().enable_debug_command.admits(cx.client().peer.is_local) {
        return Err(CmdError::DebugNotAllowed);
    }
    match ACTIONS.iter().find(|action| action.fits(args)) {
        Some(action) => (action.run)(cx, args),
        None => Err(CmdError::misuse("DEBUG", args)),
    }
}

fn require_data(cx: &ServerCx<'_>) -> CmdResult {
    if *cx.engine.gate() == Gate::Loading { Err(CmdError::Loading) } else { Ok(()) }
}

fn help(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let entries = ACTIONS.iter().map(|action| (action.usage.into(), action.summary));
    write_help("debug", entries, cx.reply);
    Ok(())
}

fn error(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut errors = ErrorCounts::default();
    errors.add_made_up(&args[2]);
    cx.engine.note_written_errors(errors);
    cx.reply.error(&String::from_utf8_lossy(&args[2]));
    Ok(())
}

/// As in Redis, what is no number counts as 0.
fn set_active_expire(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.engine.expires_actively = integer::parse(&args[2]).is_some_and(|number| number != 0);
    cx.reply.ok();
    Ok(())
}

fn sleep(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let seconds = float::parse(&args[2]).unwrap_or(0.0);
    std::thread::sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default());
    cx.reply.ok();
    Ok(())
}
