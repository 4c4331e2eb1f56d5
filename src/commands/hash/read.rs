//! Reading named fields.

use super::{hash_of, reply_value};
use crate::commands::prelude::*;
use crate::engine::check_reply_size;

pub const COMMANDS: &[Command] = &[
    Command::read("hget", Exactly(3), hget)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .member_at(2)
        .docs("2.0.0", "key field", "Read one field of a hash."),
    Command::read("hmget", AtLeast(3), hmget)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .member_at(2)
        .docs("2.0.0", "key field...", "Read several fields of a hash."),
    Command::read("hexists", Exactly(3), hexists)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .member_at(2)
        .docs("2.0.0", "key field", "Tell whether a hash has a field."),
    Command::read("hstrlen", Exactly(3), hstrlen)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .member_at(2)
        .docs("3.2.0", "key field", "Count the bytes in a field's value."),
    Command::read("hlen", Exactly(2), hlen)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::RO)])
        .docs("2.0.0", "key", "Count the fields of a hash."),
];

fn hget(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let value = hash_of(cx, args)?.get(args.key(2)).map(|field| field.value);
    reply_value(cx.reply, value);
    Ok(())
}

fn hmget(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let hash = hash_of(cx, args)?;
    cx.reply.array(args.len() - 2);
    hash.get_all(args.keys_from(2)).try_for_each(|field| {
        reply_value(cx.reply, field.map(|field| field.value));
        check_reply_size(cx.reply)
    })
}

fn hexists(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.flag(hash_of(cx, args)?.get(args.key(2)).is_some());
    Ok(())
}

fn hstrlen(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply
        .count(hash_of(cx, args)?.get(args.key(2)).map_or(0, |field| field.value.bytes().len()));
    Ok(())
}

fn hlen(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.count(hash_of(cx, args)?.quick_len());
    Ok(())
}
