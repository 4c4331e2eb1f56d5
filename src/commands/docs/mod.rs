//! What is written for people from the command table: `HELP` replies and the reference.

pub mod syntax;

use super::prelude::*;
use super::{Services, TABLE};
use crate::engine::Registered;

/// The `HELP` subcommand of any container.
pub const fn help(since: &'static str) -> Command {
    Command::server("help", Exactly(2), reply_help).flags(&[Flags::LOADING, Flags::STALE]).docs(
        since,
        "",
        "List the subcommands.",
    )
}

fn reply_help(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let container = cx.engine.commands.find(&args[0]).expect("its subcommand is running");
    cx.reply.array(1 + 2 * container.subcommands.len());
    cx.reply.status(&format!("{} takes one of these:", container.row.name.to_ascii_uppercase()));
    for command in &container.subcommands {
        cx.reply.status(&usage(command.row.name, command));
        cx.reply.status(&format!("    {}", command.row.docs.summary));
    }
    Ok(())
}

fn usage(name: &str, command: &Registered<Services>) -> String {
    let mut line = name.replace('|', " ").to_ascii_uppercase();
    line.extend(syntax::arguments_of(command.row).iter().map(|argument| format!(" {argument}")));
    line
}

/// The text of `docs/commands.md`.
pub fn reference() -> String {
    // A name that only groups subcommands has no entry of its own.
    let mut commands: Vec<_> = TABLE
        .with_subcommands()
        .filter(|command| command.row.arity.allows(1) || command.subcommands.is_empty())
        .collect();
    commands.sort_by_key(|command| (command.group, &command.full_name));
    let mut text = include_str!("reference.md").to_owned();
    for group in commands.chunk_by(|one, other| one.group == other.group) {
        let (initial, rest) = group[0].group.split_at(1);
        text += &format!("\n## {}{}\n\n", initial.to_ascii_uppercase(), rest.replace('-', " "));
        for command in group {
            let (usage, summary) = (usage(&command.full_name, command), command.row.docs.summary);
            text += &format!("- `{usage}`\\\n  {summary}\n");
        }
    }
    text
}
