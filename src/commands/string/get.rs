//! Reading one whole string.

use super::options::{Expiry, is_due};
use super::reply_string;
use crate::collections::string::{Str, StrView};
use crate::commands::common::portable::replay_del;
use crate::commands::prelude::*;
use crate::keyspace::{Entry, Ttl};

pub const COMMANDS: &[Command] = &[
    Command::read("get", Exactly(2), get)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .docs("1.0.0", "key", "Read a string."),
    Command::replayed("getdel", Exactly(2), getdel)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::TAKE)])
        .docs("6.2.0", "key", "Read a string and delete its key."),
    Command::replayed("getex", AtLeast(2), getex)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .docs(
            "6.2.0",
            "key [EX=seconds:int | PX=milliseconds:int | EXAT=unix-time-seconds:time \
             | PXAT=unix-time-milliseconds:time | PERSIST]",
            "Read a string and change when it expires.",
        ),
    Command::read("strlen", Exactly(2), strlen)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .docs("2.2.0", "key", "Count the bytes of a string."),
];

/// The string that a write is about to replace or remove. It counts as a read.
#[inline]
pub fn read_old<'a>(entry: &'a mut Entry<'_>) -> CmdResult<Option<StrView<'a>>> {
    entry.note_read();
    Ok(entry.item().map(|item| item.typed::<Str>()).transpose()?)
}

fn get(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    reply_string(cx.reply, cx.db.get::<Str>(args.key(1))?);
    Ok(())
}

fn getdel(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let mut entry = cx.db.any_entry(args.key(1));
    reply_string(cx.reply, read_old(&mut entry)?);
    entry.remove();
    Ok(replay_del(cx, &args[1]))
}

fn getex(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (mut options, mut expiry) = (args.options(2), Expiry::Unspoken);
    while let Some(keyword) = options.keyword() {
        expiry.read(&keyword, b"PERSIST", &mut options)?;
    }
    let (key, now) = (args.key(1), cx.db.now());
    let mut entry = cx.db.any_entry(key);
    reply_string(cx.reply, read_old(&mut entry)?);
    if !entry.exists() {
        return Ok(Replay::VERBATIM);
    }
    Ok(match expiry.or_keep(now, "getex")? {
        Ttl::Keep => Replay::VERBATIM,
        Ttl::Clear => {
            entry.persist();
            cx.replay.instead(|replay| replay.word(b"PERSIST").word(key.bytes))
        }
        ttl @ Ttl::At(deadline) => {
            entry.expire(deadline);
            if is_due(cx.db, ttl) {
                replay_del(cx, key.bytes)
            } else {
                cx.replay.instead(|replay| replay.word(b"PEXPIREAT").word(key.bytes).int(deadline))
            }
        }
    })
}

fn strlen(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(cx.db.get::<Str>(args.key(1))?.map_or(0, StrView::len));
    Ok(())
}
