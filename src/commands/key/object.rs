//! `OBJECT`: how a value is stored and used.

use crate::collections::value::View;
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::keyspace::{Item, Use};

pub const COMMANDS: &[Command] =
    &[Command::container("object", SUBCOMMANDS).docs("2.2.3", "", "Look at how a key is stored.")];

const SUBCOMMANDS: &[Command] = &[
    about_key("encoding", encoding).docs("2.2.3", "key", "Name the representation of a value."),
    about_key("idletime", idletime).docs(
        "2.2.3",
        "key",
        "Tell how many seconds ago a key was used.",
    ),
    about_key("freq", freq).docs("4.0.0", "key", "Tell how much a key is used, under LFU."),
    about_key("refcount", refcount).docs("2.2.3", "key", "Answer 1, as each key owns its value."),
    help("6.2.0").acl(Acl::KEYSPACE),
];

const fn about_key(
    name: &'static str,
    run: fn(&mut ReadCx<'_>, &Args<'_>) -> CmdResult,
) -> Command {
    const KEY: &[KeySpec] = &[KeySpec::at(2, KeyFlags::RO)];
    Command::read(name, Exactly(3), run).acl(Acl::KEYSPACE).keys(KEY).tips(tips::VARIES).brief()
}

/// The key that is asked about. If it is missing, this gives the reply.
fn subject<'a>(cx: &mut ReadCx<'a>, args: &Args<'_>) -> Option<Item<'a>> {
    let item = cx.db.inspect_quietly(args.key(2));
    if item.is_none() {
        cx.reply.null();
    }
    item
}

fn encoding(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    if let Some(item) = subject(cx, args) {
        cx.reply.bulk(item.value().encoding().as_bytes());
    }
    Ok(())
}

fn idletime(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    match subject(cx, args).map(|item| cx.db.use_of(item)) {
        Some(Use::IdleSeconds(seconds)) => cx.reply.int(seconds as i64),
        Some(Use::Frequency(_)) => return Err(CmdError::IdleTimeNotTracked),
        None => {}
    }
    Ok(())
}

fn freq(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    match subject(cx, args).map(|item| cx.db.use_of(item)) {
        Some(Use::Frequency(count)) => cx.reply.int(count.into()),
        Some(Use::IdleSeconds(_)) => return Err(CmdError::FrequencyNotTracked),
        None => {}
    }
    Ok(())
}

fn refcount(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    if subject(cx, args).is_some() {
        cx.reply.int(1);
    }
    Ok(())
}
