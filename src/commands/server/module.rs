//! `MODULE`, for clients that ask which modules there are.

use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::engine::Arity;

const REFUSAL: &str = "Fail, as there are no modules.";

pub const COMMANDS: &[Command] =
    &[Command::container("module", SUBCOMMANDS).docs("4.0.0", "", "Ask about modules.")];

const SUBCOMMANDS: &[Command] = &[
    Command::server("list", Exactly(2), list).flags(RESTRICTED).tips(tips::UNORDERED).docs(
        "4.0.0",
        "",
        "Give an empty list.",
    ),
    refused("load", AtLeast(3)).docs("4.0.0", "path [arg...]", REFUSAL),
    refused("loadex", AtLeast(3)).docs(
        "7.0.0",
        "path [CONFIG=(name value)]... [ARGS=args...]",
        REFUSAL,
    ),
    refused("unload", Exactly(3)).docs("4.0.0", "name", REFUSAL),
    help("5.0.0"),
];

const fn refused(name: &'static str, arity: Arity) -> Command {
    Command::server(name, arity, |_, _| Err(CmdError::NoModules))
        .flags(RESTRICTED)
        .flags(&[Flags::NO_ASYNC_LOADING])
}

fn list(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.array(0);
    Ok(())
}
