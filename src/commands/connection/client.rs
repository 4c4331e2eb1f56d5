//! `CLIENT`, and those of its subcommands that concern the caller alone.

use super::tracking;
use super::{client_list, pause, unblock};
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::engine::{Arity, ReplyMode, quoted};

pub const COMMANDS: &[Command] =
    &[Command::container("client", SUBCOMMANDS).docs("2.4.0", "", "Manage connections.")];

const SUBCOMMANDS: &[Command] = &[
    row("id", Exactly(2), id).docs("5.0.0", "", "Tell this connection's number."),
    row("setname", Exactly(3), setname).tips(tips::EVERY_NODE).docs(
        "2.6.9",
        "connection-name",
        "Name this connection. An empty name removes it.",
    ),
    row("getname", Exactly(2), getname).docs("2.6.9", "", "Tell this connection's name."),
    row("setinfo", Exactly(4), setinfo).tips(tips::EVERY_NODE).docs(
        "7.2.0",
        "(LIB-NAME=libname | LIB-VER=libver)",
        "Say which library this connection comes from.",
    ),
    row("reply", Exactly(3), reply).docs(
        "3.2.0",
        "(ON | OFF | SKIP)",
        "Turn replies on or off, or leave out the next one.",
    ),
    row("no-evict", Exactly(3), no_evict).flags(&[Flags::ADMIN]).docs(
        "7.0.0",
        "(ON | OFF)",
        "Keep this connection even when clients hold more than maxmemory-clients.",
    ),
    row("no-touch", Exactly(3), no_touch).docs(
        "7.2.0",
        "(ON | OFF)",
        "Keep this connection's commands from counting as uses of keys, except TOUCH.",
    ),
    client_list::INFO,
    client_list::LIST,
    client_list::KILL,
    tracking::TRACKING,
    tracking::CACHING,
    tracking::GETREDIR,
    tracking::TRACKINGINFO,
    unblock::UNBLOCK,
    pause::PAUSE,
    pause::UNPAUSE,
    help("5.0.0").keeps_caching().acl(Acl::CONNECTION),
];

pub const fn row(
    name: &'static str,
    arity: Arity,
    run: fn(&mut ServerCx<'_>, &Args<'_>) -> CmdResult,
) -> Command {
    Command::server(name, arity, run)
        .keeps_caching()
        .flags(&[Flags::NOSCRIPT, Flags::LOADING, Flags::STALE])
        .acl(Acl::CONNECTION)
}

pub fn parse_name(word: &[u8]) -> CmdResult<String> {
    parse_label(word, b"Client names")
}

/// Text that cannot break the lines and fields of `CLIENT LIST`.
fn parse_label(word: &[u8], what: &[u8]) -> CmdResult<String> {
    let label = str::from_utf8(word).ok().filter(|_| word.iter().all(u8::is_ascii_graphic));
    label.map(String::from).ok_or_else(|| CmdError::BadLabel(quoted(what)))
}

fn id(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.int(cx.engine.clients[cx.slot].id as i64);
    Ok(())
}

fn setname(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.client().name = parse_name(&args[2])?;
    cx.reply.ok();
    Ok(())
}

fn getname(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let name = cx.engine.clients[cx.slot].name.as_bytes();
    cx.reply.bulk_or_null(Some(name).filter(|name| !name.is_empty()));
    Ok(())
}

fn setinfo(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let field = match &*args.keyword(2) {
        b"LIB-NAME" => &mut cx.client().library_name,
        b"LIB-VER" => &mut cx.client().library_version,
        _ => return Err(CmdError::UnrecognizedOption(quoted(&args[2]))),
    };
    *field = parse_label(&args[3], &args[2])?;
    cx.reply.ok();
    Ok(())
}

fn reply(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let mode = &mut cx.client().reply_mode;
    *mode = match &*args.keyword(2) {
        b"ON" => ReplyMode::On,
        b"OFF" => ReplyMode::Off,
        b"SKIP" if *mode == ReplyMode::Off => ReplyMode::Off,
        b"SKIP" => ReplyMode::SkipNext,
        _ => return Err(CmdError::Syntax),
    };
    // Dispatch takes this back unless replies are now on.
    cx.reply.ok();
    Ok(())
}

fn parse_switch(args: &Args<'_>) -> CmdResult<bool> {
    match &*args.keyword(2) {
        b"ON" => Ok(true),
        b"OFF" => Ok(false),
        _ => Err(CmdError::Syntax),
    }
}

fn no_evict(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.client().is_unevictable = parse_switch(args)?;
    cx.reply.ok();
    Ok(())
}

fn no_touch(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.set_touching(!parse_switch(args)?);
    cx.reply.ok();
    Ok(())
}
