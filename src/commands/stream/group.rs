//! `XGROUP`: making and removing groups and consumers.

use super::{ids, no_group, open, settings};
use crate::collections::stream::{Group, Stream};
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::engine::StreamError;
use crate::keyspace::{Keyspace, Opened};

pub const COMMANDS: &[Command] = &[Command::container("xgroup", SUBCOMMANDS).docs(
    "5.0.0",
    "",
    "Manage the consumer groups of a stream.",
)];

const ADDS: &[KeySpec] = &[KeySpec::at(2, KeyFlags::ADD)];
const REMOVES: &[KeySpec] = &[KeySpec::at(2, KeyFlags::TRIM)];

const SUBCOMMANDS: &[Command] = &[
    adding(Command::replayed("create", AtLeast(5), create)).docs(
        "5.0.0",
        "key group (id | '$') [MKSTREAM] [ENTRIESREAD=entriesread:int]",
        "Make a group that reads the entries after an id.",
    ),
    Command::replayed("setid", AtLeast(5), setid)
        .acl(Acl::STREAM)
        .keys(&[KeySpec::at(2, KeyFlags::EDIT)])
        .docs(
            "5.0.0",
            "key group (id | '$') [ENTRIESREAD=entriesread:int]",
            "Set the id after which a group reads.",
        ),
    Command::write("destroy", Exactly(4), destroy).acl(Acl::STREAM).keys(REMOVES).docs(
        "5.0.0",
        "key group",
        "Remove a group.",
    ),
    adding(Command::write("createconsumer", Exactly(5), create_consumer)).docs(
        "6.2.0",
        "key group consumer",
        "Add a consumer to a group.",
    ),
    Command::write("delconsumer", Exactly(5), delete_consumer).acl(Acl::STREAM).keys(REMOVES).docs(
        "5.0.0",
        "key group consumer",
        "Remove a consumer with its pending entries.",
    ),
    help("5.0.0").acl(Acl::STREAM),
];

const fn adding(row: Command) -> Command {
    row.flags(&[Flags::DENYOOM]).acl(Acl::STREAM).keys(ADDS)
}

/// Returns whether `MKSTREAM` is given, and the count of entries read.
fn parse_options(args: &Args<'_>, is_create: bool) -> CmdResult<(bool, Option<u64>)> {
    let (mut makes_stream, mut read, mut options) = (false, None, args.options(5));
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"MKSTREAM" if is_create => makes_stream = true,
            b"ENTRIESREAD" if options.remaining() > 0 => match options.int()? {
                ..-1 => return Err(StreamError::BadEntriesRead.into()),
                count => read = u64::try_from(count).ok(),
            },
            _ => return Err(CmdError::misuse("XGROUP", args)),
        }
    }
    Ok((makes_stream, read))
}

fn existing<'a>(db: &'a mut Keyspace, args: &Args<'a>) -> CmdResult<Opened<'a, Stream>> {
    Ok(open(db, args, 2)?.ok_or(StreamError::GroupWithoutKey)?)
}

fn named<'a>(stream: &'a mut Stream, args: &Args<'_>) -> CmdResult<&'a mut Group> {
    stream.groups.get_mut(&args[3]).ok_or_else(|| no_group(args))
}

/// Valkey does not cut a count of entries read to those that were `added`.
fn replay_cut(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    read: Option<u64>,
    added: u64,
    makes_stream: bool,
) -> Replay {
    if read <= Some(added) {
        return Replay::VERBATIM;
    }
    cx.replay.instead(|replay| {
        replay.word(b"XGROUP").words(args.words_from(1).take(4));
        replay.words(makes_stream.then_some(b"MKSTREAM")).word(b"ENTRIESREAD").int(added as i64)
    })
}

fn create(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (makes_stream, read) = parse_options(args, true)?;
    let entry = cx.db.entry::<Stream>(args.key(2))?;
    if !entry.exists() && !makes_stream {
        return Err(StreamError::GroupWithoutKey.into());
    } else if args.len() > 8 {
        return Err(CmdError::misuse("XGROUP", args));
    }
    let id = (&args[4] != b"$").then(|| ids::parse(&args[4])).transpose()?;
    let event = if entry.exists() { Event::XGroupCreate } else { Event::XGroupCreateWithKey };
    let (stream, mut changes) = entry.open_or(|| settings::new_stream(cx.config));
    if stream.groups.get(&args[3]).is_some() {
        return Err(StreamError::GroupExists.into());
    }
    let added = stream.entries_added;
    let group = Group::new(id.unwrap_or(stream.last_id), read.map(|read| read.min(added)));
    stream.groups.insert(args.word(3).into(), group);
    changes.record(Change::one(event));
    cx.reply.ok();
    Ok(replay_cut(cx, args, read, added, makes_stream))
}

fn setid(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (_, read) = parse_options(args, false)?;
    let is_replaying = cx.db.is_replaying();
    let (stream, mut changes) = existing(cx.db, args)?;
    // Reading can take the count past the entries that were added, and is logged as this command.
    let (last_id, added) =
        (stream.last_id, if is_replaying { u64::MAX } else { stream.entries_added });
    let group = named(stream, args)?;
    if args.len() > 7 {
        return Err(CmdError::misuse("XGROUP", args));
    }
    group.last_id = if &args[4] == b"$" { last_id } else { ids::parse_or_extreme(&args[4], 0)? };
    group.entries_read = read.map(|read| read.min(added));
    changes.record(Change::one(Event::XGroupSetId));
    cx.reply.ok();
    Ok(replay_cut(cx, args, read, added, false))
}

fn destroy(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (stream, mut changes) = existing(cx.db, args)?;
    let group = stream.groups.remove(&args[3]);
    cx.reply.flag(group.is_some());
    if let Some(group) = group {
        let size = group.heap_size();
        changes.discard(group, size, Group::dismantle);
        changes.record(Change::one(Event::XGroupDestroy));
        changes.record(Change::counted(0, Event::Stirred));
    }
    Ok(())
}

fn create_consumer(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let now = cx.db.now();
    let (stream, mut changes) = existing(cx.db, args)?;
    let is_new = named(stream, args)?.add_consumer(&args[4], now, -1);
    if is_new {
        changes.record(Change::one(Event::XGroupCreateConsumer));
    }
    cx.reply.flag(is_new);
    Ok(())
}

fn delete_consumer(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (stream, mut changes) = existing(cx.db, args)?;
    let pending = named(stream, args)?.remove_consumer(&args[4]);
    if pending.is_some() {
        changes.record(Change::one(Event::XGroupDelConsumer));
    }
    cx.reply.count(pending.unwrap_or(0));
    Ok(())
}
