//! What is written for people from the command table: `HELP` replies and the reference.

pub mod syntax;

use super::prelude::*;
use super::{Services, TABLE};
use crate::engine::Registered;

/// The `HELP` subcommand of any container.
pub const fn help(since: &'static str) -> Command {
    Command::server("help", Exactly(2), reply_help).flags(WITHOUT_DATA).docs(
        since,
        "",
        "List the subcommands.",
    )
}

fn reply_help(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let container = cx.engine.commands.find(&args[0]).expect("its subcommand is running");
    let subcommands = container.subcommands.iter();
    let entries = subcommands.map(|it| (usage(it.row.name, it), it.row.docs.summary));
    write_help(container.row.name, entries, cx.reply);
    Ok(())
}

/// Each entry is a subcommand's usage and its summary.
pub fn write_help(
    name: &str,
    entries: impl ExactSizeIterator<Item = (String, &'static str)>,
    reply: &mut Output,
) {
    reply.array(1 + 2 * entries.len());
    reply.status(&format!("{} takes one of these:", name.to_ascii_uppercase()));
    for (usage, summary) in entries {
        reply.status(&usage);
        reply.status(&format!("    {summary}"));
    }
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
