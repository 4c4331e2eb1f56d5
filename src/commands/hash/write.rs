//! Setting and removing fields.

use super::options::Fields;
use super::reply_value;
use crate::collections::hash::Hash;
use crate::commands::prelude::*;
use crate::engine::Replayer;
use crate::keyspace::Entry;

pub const COMMANDS: &[Command] = &[
    Command::write("hset", AtLeast(4), hset)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::EDIT)])
        .member_at(2)
        .docs("2.0.0", "key (field value)...", "Store fields in a hash and count the new ones."),
    Command::write("hmset", AtLeast(4), hmset)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::EDIT)])
        .member_at(2)
        .docs("2.0.0", "key (field value)...", "Store fields in a hash and answer OK."),
    Command::write("hsetnx", Exactly(4), hsetnx)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::ADD)])
        .member_at(2)
        .docs("2.0.0", "key field value", "Store a field unless the hash has it already."),
    Command::write("hdel", AtLeast(3), hdel)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::TRIM)])
        .member_at(2)
        .docs("2.0.0", "key field...", "Remove fields from a hash."),
    Command::replayed("hgetdel", AtLeast(5), hgetdel)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::TAKE)])
        .member_at(4)
        .docs("8.0.0", "key FIELDS=(numfields:int field...)", "Read fields and remove them."),
];

/// Returns how many of the fields are new.
#[inline]
fn set_fields(cx: &mut WriteCx<'_>, args: &Args<'_>, command: &'static str) -> CmdResult<usize> {
    if !args.len().is_multiple_of(2) {
        return Err(CmdError::Arity(command));
    }
    let pairs = (1..args.len() / 2).map(|pair| (args.key(2 * pair), args.word(2 * pair + 1)));
    let change = Change::counted(pairs.len(), Event::HSet);
    let entry =
        cx.db.entry::<Hash>(args.key(1))?.without_expired(pairs.clone().map(|(field, _)| field));
    Ok(entry.edit_or_create(|hash| (hash.insert_all(pairs, cx.limits.hash), change)))
}

fn hset(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let added = set_fields(cx, args, "hset")?;
    cx.reply.count(added);
    Ok(())
}

fn hmset(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    set_fields(cx, args, "hmset")?;
    cx.reply.ok();
    Ok(())
}

fn hsetnx(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let entry = cx.db.entry::<Hash>(args.key(1))?.without_expired(std::iter::once(args.key(2)));
    let added = entry.edit_or_create(|hash| {
        let outcome = hash.update(args.key(2), cx.limits.hash, |old| match old {
            Some(_) => Err(()),
            None => Ok(args.word(3)),
        });
        (outcome.is_ok(), Change::when(outcome.is_ok(), Event::HSet))
    });
    cx.reply.flag(added);
    Ok(())
}

fn hdel(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let entry = cx.db.entry::<Hash>(args.key(1))?.without_expired(args.keys_from(2));
    let removed = entry.edit(|hash| {
        let removed = hash.remove_all(args.keys_from(2), |_| {});
        (removed, Change::counted(removed, Event::HDel))
    });
    cx.reply.count(removed.unwrap_or(0));
    Ok(())
}

fn hgetdel(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let is_replaying = cx.db.is_replaying();
    let entry = cx.db.entry::<Hash>(args.key(1))?;
    let fields = Fields::fixed(args, is_replaying)?;
    let entry = entry.without_expired(fields.names(args));
    Ok(take_fields(entry, args, &fields, cx.reply, cx.replay))
}

/// Replies with the values of fields, and removes them.
pub fn take_fields(
    entry: Entry<'_, Hash>,
    args: &Args<'_>,
    fields: &Fields,
    reply: &mut Output,
    log: &mut Replayer,
) -> Replay {
    reply.array(fields.words.len());
    entry.edit_or_create(|hash| {
        let removed = hash.remove_all(fields.names(args), |value| reply_value(reply, value));
        ((), Change::counted(removed, Event::HDel))
    });
    let names = fields.indexes().map(|index| args.word(index));
    log.instead(|log| log.words([b"HDEL", args.word(1)]).words(names))
}
