//! Reading and writing parts of a string.

use super::{longest_string, ordered_range, reply_range};
use crate::collections::string::{Str, StrView};
use crate::commands::prelude::*;
use crate::keyspace::Ttl;

pub const COMMANDS: &[Command] = &[
    Command::write("append", Exactly(3), append)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::ADD)])
        .docs("2.0.0", "key value", "Add bytes to the end of a string."),
    Command::write("setrange", Exactly(4), setrange)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::EDIT)])
        .brief()
        .docs(
            "2.2.0",
            "key offset:int value",
            "Overwrite part of a string, padding it with zeros.",
        ),
    Command::read("getrange", Exactly(4), getrange)
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .brief()
        .docs("2.4.0", "key start:int end:int", "Read part of a string."),
    Command::read("substr", Exactly(4), getrange)
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .brief()
        .docs("1.0.0", "key start:int end:int", "An older name for GETRANGE."),
];

fn append(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (entry, tail) = (cx.db.entry::<Str>(args.key(1))?, &args[2]);
    let len = entry.get().map_or(0, StrView::len) + tail.len();
    if !entry.exists() {
        entry.put_string(args.string(2), Ttl::Clear, Event::Append);
    } else if len > longest_string(cx.config) {
        return Err(CmdError::StringTooLong);
    } else {
        entry.edit(|text| (text.append(tail), Change::one(Event::Append)));
    }
    cx.reply.count(len);
    Ok(())
}

fn setrange(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let offset = usize::try_from(args.int(2)?).map_err(|_| CmdError::BadOffset)?;
    let (entry, bytes) = (cx.db.entry::<Str>(args.key(1))?, &args[3]);
    let len = if bytes.is_empty() {
        entry.get().map_or(0, StrView::len)
    } else if offset.saturating_add(bytes.len()) > longest_string(cx.config) {
        return Err(CmdError::StringTooLong);
    } else {
        entry.edit_or_create(|text| {
            text.write(offset, bytes);
            (text.content().len(), Change::one(Event::SetRange))
        })
    };
    cx.reply.count(len);
    Ok(())
}

fn getrange(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let (start, end) = (args.int(2)?, args.int(3)?);
    let text = cx.db.get::<Str>(args.key(1))?.unwrap_or_default();
    reply_range(cx.reply, text, ordered_range(start, end, text.len()));
    Ok(())
}
