//! Stream commands.

mod add;
mod claim;
mod delete;
mod deliver;
mod group;
mod ids;
mod info;
mod pending;
mod range;
mod read;
mod settings;
mod trim;

use super::prelude::*;
use crate::collections::stream::{Entry, Group, Stream};
use crate::engine::{GroupPath, StreamError};
use crate::keyspace::{Keyspace, Opened};

pub const FAMILIES: &[Family] = &[Family {
    group: "stream",
    commands: &[
        add::COMMANDS,
        range::COMMANDS,
        read::COMMANDS,
        delete::COMMANDS,
        group::COMMANDS,
        pending::COMMANDS,
        claim::COMMANDS,
        settings::COMMANDS,
        info::COMMANDS,
    ],
}];

const READS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ)];
const EDITS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::EDIT)];
const TRIMS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::TRIM)];

const fn fast(row: Command, keys: &'static [KeySpec]) -> Command {
    row.flags(&[Flags::FAST]).acl(Acl::STREAM).keys(keys)
}

/// The stream that word `key` names, to be edited.
#[inline]
fn open<'a>(
    db: &'a mut Keyspace,
    args: &Args<'a>,
    key: usize,
) -> CmdResult<Option<Opened<'a, Stream>>> {
    Ok(db.entry::<Stream>(args.key(key))?.open())
}

/// Like [`open`] for word 1, but it counts as a hit or a miss.
#[inline]
fn open_as_read<'a>(
    db: &'a mut Keyspace,
    args: &Args<'a>,
) -> CmdResult<Option<Opened<'a, Stream>>> {
    let mut entry = db.any_entry(args.key(1));
    entry.note_read();
    Ok(entry.typed::<Stream>()?.open())
}

/// Insists on a stream with the group that word 2 names.
fn with_group<'a>(
    stream: Option<Opened<'a, Stream>>,
    args: &Args<'_>,
) -> CmdResult<Opened<'a, Stream>> {
    let stream = stream.filter(|(stream, _)| stream.groups.get(&args[2]).is_some());
    stream.ok_or_else(|| no_key_or_group(args))
}

fn no_key_or_group(args: &Args<'_>) -> CmdError {
    StreamError::NoKeyOrGroup(GroupPath::new(&args[1], &args[2])).into()
}

/// For subcommands, whose words 2 and 3 are a key and a group.
fn no_group(args: &Args<'_>) -> CmdError {
    StreamError::NoGroup(GroupPath::new(&args[2], &args[3])).into()
}

fn entries_read(group: &Group) -> Option<i64> {
    group.entries_read.map(|read| read as i64)
}

/// Counts where zero or less means no limit.
fn all_unless_positive(count: i64) -> usize {
    if count > 0 { count as usize } else { usize::MAX }
}

/// Writes an array whose length `write` returns, and passes that on.
#[inline]
fn write_counted(reply: &mut Output, write: impl FnOnce(&mut Output) -> usize) -> usize {
    let start = reply.mark();
    let count = write(reply);
    reply.insert(start, |reply| reply.array(count));
    count
}

#[inline]
fn write_entries<'a>(reply: &mut Output, entries: impl Iterator<Item = Entry<'a>>) -> usize {
    write_counted(reply, |reply| entries.map(|entry| write_entry(reply, entry, 0)).count())
}

/// The caller adds `extra` more elements.
#[inline]
fn write_entry(reply: &mut Output, entry: Entry<'_>, extra: usize) {
    reply.array(2 + extra);
    ids::write(reply, entry.id);
    reply.array(2 * entry.pair_count());
    for (name, value) in entry.pairs() {
        reply.bulk(name);
        reply.bulk(value);
    }
}
