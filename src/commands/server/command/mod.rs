//! `COMMAND`: the table, as clients see it.

mod docs;
mod entry;

use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::commands::{Services, TABLE};
use crate::engine::{self, Arity, check_reply_size};
use crate::text::glob::Pattern;

type Registered = engine::Registered<Services>;

pub const COMMANDS: &[Command] = &[row("command", AtLeast(1), info)
    .tips(tips::UNORDERED)
    .subcommands(SUBCOMMANDS)
    .docs("2.8.13", "", "Give the arity, flags and key positions of every command.")];

const SUBCOMMANDS: &[Command] = &[
    row("count", Exactly(2), count).docs("2.8.13", "", "Count the commands."),
    row("list", AtLeast(2), list).tips(tips::UNORDERED).docs(
        "7.0.0",
        "[FILTERBY=(MODULE=module-name | ACLCAT=category | PATTERN=pattern:pattern)]",
        "Name the commands and subcommands.",
    ),
    row("info", AtLeast(2), info).tips(tips::UNORDERED).docs(
        "2.8.13",
        "[command-name...]",
        "Give the arity, flags and key positions of some or all commands.",
    ),
    row("docs", AtLeast(2), docs).tips(tips::UNORDERED).docs(
        "7.0.0",
        "[command-name...]",
        "Give the summary and arguments of some or all commands.",
    ),
    row("getkeys", AtLeast(3), getkeys).docs(
        "2.8.13",
        "command [arg...]",
        "Pick out the keys of a request.",
    ),
    row("getkeysandflags", AtLeast(3), getkeysandflags).docs(
        "7.0.0",
        "command [arg...]",
        "Pick out the keys of a request, with what it does to each.",
    ),
    help("5.0.0").acl(Acl::CONNECTION),
];

const fn row(
    name: &'static str,
    arity: Arity,
    run: fn(&mut ServerCx<'_>, &Args<'_>) -> CmdResult,
) -> Command {
    Command::server(name, arity, run).flags(WITHOUT_DATA).acl(Acl::CONNECTION)
}

/// What each word after the subcommand names, or every command if there is no such word.
fn subjects(args: &Args<'_>) -> Vec<Option<&'static Registered>> {
    match args.len() {
        ..=2 => TABLE.all().iter().map(Some).collect(),
        _ => args.words_from(2).map(|name| TABLE.find_by_full_name(name)).collect(),
    }
}

fn count(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.count(TABLE.all().len());
    Ok(())
}

fn list(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut commands: Vec<_> = TABLE.with_subcommands().collect();
    match args.len() {
        2 => {}
        5 if &*args.keyword(2) == b"FILTERBY" => match &*args.keyword(3) {
            b"MODULE" => commands.clear(),
            b"ACLCAT" => {
                let category = str::from_utf8(&args.keyword(4)).ok().and_then(Acl::from_name);
                commands.retain(|command| category.is_some_and(|acl| command.acl.contains(acl)));
            }
            b"PATTERN" => {
                let pattern = Pattern::ignoring_case(&args[4])?;
                commands.retain(|command| pattern.matches(command.full_name.as_bytes()));
            }
            _ => return Err(CmdError::Syntax),
        },
        _ => return Err(CmdError::Syntax),
    }
    cx.reply.bulks(commands.iter().map(|command| &command.full_name));
    Ok(())
}

fn info(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let commands = subjects(args);
    cx.reply.array(commands.len());
    for command in commands {
        match command {
            Some(command) => entry::write(cx.reply, command),
            None => cx.reply.null(),
        }
        check_reply_size(cx.reply)?;
    }
    Ok(())
}

fn docs(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let commands: Vec<_> = subjects(args).into_iter().flatten().collect();
    cx.reply.map(commands.len());
    for command in commands {
        docs::write(cx.reply, command);
        check_reply_size(cx.reply)?;
    }
    Ok(())
}

/// The keys of the request that follows the subcommand.
fn keys_of<'a>(args: &Args<'a>) -> CmdResult<Vec<(&'a [u8], KeyFlags)>> {
    let request = Args(args.tail(2));
    let row = TABLE.resolve(&request).ok_or(CmdError::SubjectUnknown)?.row;
    if row.key_specs.iter().all(|spec| spec.flags.contains(KeyFlags::NOT_KEY)) {
        return Err(CmdError::SubjectWithoutKeys);
    } else if !row.arity.allows(request.len()) {
        return Err(CmdError::SubjectArity);
    }
    let keys = row.find_keys(&request).filter(|keys| !keys.is_empty());
    let keys = keys.ok_or(CmdError::SubjectMalformed)?;
    Ok(keys.into_iter().map(|(index, flags)| (request.word(index), flags)).collect())
}

fn getkeys(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.bulks(keys_of(args)?.into_iter().map(|(key, _)| key));
    Ok(())
}

fn getkeysandflags(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = keys_of(args)?;
    cx.reply.array(keys.len());
    for (key, flags) in keys {
        cx.reply.array(2);
        cx.reply.bulk(key);
        entry::write_key_flags(cx.reply, flags);
    }
    Ok(())
}
