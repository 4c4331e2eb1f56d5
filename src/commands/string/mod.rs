//! String commands.

use super::prelude::*;
use crate::collections::string::{Str, StrView};
use crate::keyspace::Ttl;

pub const FAMILIES: &[Family] = &[Family { group: "string", commands: COMMANDS }];

const COMMANDS: &[Command] = &[
    Command::read("get", Exactly(2), get)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .docs("1.0.0", "key", "Read a string."),
    Command::replayed("set", AtLeast(3), set)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT.union(KeyFlags::VARIABLE_FLAGS))])
        .brief()
        .docs("1.0.0", "key value", "Store a string, whatever the key held."),
];

#[inline(always)]
pub fn reply_string(reply: &mut Output, text: Option<StrView<'_>>) {
    match text {
        Some(StrView::Whole(bytes) | StrView::Edited(bytes)) => reply.bulk(bytes),
        Some(StrView::Int(number)) => reply.bulk_int(number),
        Some(StrView::Shared(bytes)) => reply.bulk_shared(bytes.clone()),
        None => reply.null(),
    }
}

fn get(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    reply_string(cx.reply, cx.db.get::<Str>(args.key(1))?);
    Ok(())
}

fn set(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    if args.len() > 3 {
        return Err(CmdError::Syntax);
    }
    cx.db.any_entry(args.key(1)).put_string(args.string(2), Ttl::Clear, Event::Set);
    cx.reply.ok();
    Ok(Replay::VERBATIM)
}
