//! `XINFO`: the state of a stream, its groups and their consumers.

use super::{all_unless_positive, entries_read, ids, no_group, write_entries, write_entry};
use crate::collections::stream::{Group, History, Id, Stream};
use crate::commands::docs::help;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::container("xinfo", SUBCOMMANDS).docs(
    "5.0.0",
    "",
    "Look at a stream and its groups.",
)];

const SUBCOMMANDS: &[Command] = &[
    about(Command::read("stream", AtLeast(3), stream)).docs(
        "5.0.0",
        "key [FULL [COUNT=count:int]]",
        "Describe a stream.",
    ),
    about(Command::read("groups", Exactly(3), groups)).docs(
        "5.0.0",
        "key",
        "Describe the groups of a stream.",
    ),
    about(Command::read("consumers", Exactly(4), consumers)).tips(tips::VARIES).docs(
        "5.0.0",
        "key group",
        "Describe the consumers of a group.",
    ),
    help("5.0.0").acl(Acl::STREAM),
];

const fn about(row: Command) -> Command {
    const KEY: &[KeySpec] = &[KeySpec::at(2, KeyFlags::READ)];
    row.acl(Acl::STREAM).keys(KEY)
}

fn subject<'a>(cx: &ReadCx<'a>, args: &Args<'_>) -> CmdResult<&'a Stream> {
    cx.db.get::<Stream>(args.key(2))?.ok_or(CmdError::NoSuchKey)
}

/// Writes a field's name, for its value to follow.
fn field<'a>(reply: &'a mut Output, name: &str) -> &'a mut Output {
    reply.bulk(name.as_bytes());
    reply
}

fn stream(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    const USUAL_COUNT: usize = 10;
    let stream = subject(cx, args)?;
    let is = |index, keyword: &[u8]| *args.keyword(index) == *keyword;
    let full = match args.len() {
        3 => None,
        4 if is(3, b"FULL") => Some(USUAL_COUNT),
        6 if is(3, b"FULL") && is(4, b"COUNT") => match args.int(5)? {
            ..0 => Some(USUAL_COUNT),
            count => Some(all_unless_positive(count)),
        },
        _ => return Err(CmdError::misuse("XINFO", args)),
    };
    let (reply, entries, producers) = (&mut *cx.reply, &stream.entries, &stream.producers);
    reply.map(if full.is_some() { 15 } else { 16 });
    field(reply, "length").count(entries.len());
    field(reply, "radix-tree-keys").count(entries.page_count());
    field(reply, "radix-tree-nodes").count(entries.page_count() + 1);
    ids::write(field(reply, "last-generated-id"), stream.last_id);
    ids::write(field(reply, "max-deleted-entry-id"), stream.max_deleted_id);
    field(reply, "entries-added").int(stream.entries_added as i64);
    ids::write(field(reply, "recorded-first-entry-id"), stream.first_id());
    field(reply, "idmp-duration").int(producers.duration as i64);
    field(reply, "idmp-maxsize").int(producers.max_size as i64);
    let (tracked_producers, tracked_messages) = producers.tracked(producers.horizon(cx.db.now()));
    field(reply, "pids-tracked").count(tracked_producers);
    field(reply, "iids-tracked").count(tracked_messages);
    field(reply, "iids-added").int(producers.added as i64);
    field(reply, "iids-duplicates").int(producers.duplicates as i64);
    if let Some(count) = full {
        write_entries(field(reply, "entries"), entries.iter().take(count));
        field(reply, "groups").array(stream.groups.len());
        for (name, group) in stream.groups.iter() {
            write_full_group(reply, name, group, stream.history(), count);
        }
        return Ok(());
    }
    field(reply, "groups").count(stream.groups.len());
    for (name, entry) in [("first-entry", entries.first()), ("last-entry", entries.last())] {
        match entry {
            Some(entry) => write_entry(field(reply, name), entry, 0),
            None => field(reply, name).null(),
        }
    }
    Ok(())
}

/// Writes three fields.
fn write_progress(reply: &mut Output, group: &Group, history: History) {
    ids::write(field(reply, "last-delivered-id"), group.last_id);
    for (name, number) in [("entries-read", entries_read(group)), ("lag", history.lag(group))] {
        match number {
            Some(number) => field(reply, name).int(number),
            None => field(reply, name).null(),
        }
    }
}

fn write_full_group(reply: &mut Output, name: &[u8], group: &Group, history: History, most: usize) {
    reply.map(8);
    field(reply, "name").bulk(name);
    write_progress(reply, group, history);
    field(reply, "pel-count").count(group.pending().len());
    field(reply, "nacked-count").count(group.released().count());
    field(reply, "pending").array(group.pending().len().min(most));
    for (id, pending) in group.pending().iter().take(most) {
        reply.array(4);
        ids::write(reply, *id);
        reply.bulk(pending.owner.as_deref().unwrap_or_default());
        reply.int(pending.delivered_at);
        reply.int(pending.deliveries as i64);
    }
    field(reply, "consumers").array(group.consumers().len());
    for (name, consumer) in group.consumers().iter() {
        reply.map(5);
        field(reply, "name").bulk(name);
        field(reply, "seen-time").int(consumer.seen_at);
        field(reply, "active-time").int(consumer.active_at);
        field(reply, "pel-count").count(consumer.pending().len());
        field(reply, "pending").array(consumer.pending().len().min(most));
        for (id, pending) in group.pending_of(consumer, Id::ZERO).take(most) {
            reply.array(3);
            ids::write(reply, id);
            reply.int(pending.delivered_at);
            reply.int(pending.deliveries as i64);
        }
    }
}

fn groups(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let stream = subject(cx, args)?;
    cx.reply.array(stream.groups.len());
    for (name, group) in stream.groups.iter() {
        cx.reply.map(6);
        field(cx.reply, "name").bulk(name);
        field(cx.reply, "consumers").count(group.consumers().len());
        field(cx.reply, "pending").count(group.pending().len());
        write_progress(cx.reply, group, stream.history());
    }
    Ok(())
}

fn consumers(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let group = subject(cx, args)?.groups.get(&args[3]).ok_or_else(|| no_group(args))?;
    let since = |time: i64| cx.db.now().saturating_sub(time).max(0);
    cx.reply.array(group.consumers().len());
    for (name, consumer) in group.consumers().iter() {
        cx.reply.map(4);
        field(cx.reply, "name").bulk(name);
        field(cx.reply, "pending").count(consumer.pending().len());
        field(cx.reply, "idle").int(since(consumer.seen_at));
        let inactive = if consumer.active_at == -1 { -1 } else { since(consumer.active_at) };
        field(cx.reply, "inactive").int(inactive);
    }
    Ok(())
}
