//! Removing entries.

use std::ops::Range;

use super::trim::{TrimOptions, references_named, replay_ack};
use super::{TRIMS, fast, ids, open, open_as_read};
use crate::collections::stream::References;
use crate::commands::prelude::*;
use crate::engine::StreamError;

const EDITS_AND_TRIMS: &[KeySpec] = &[KeySpec::at(1, KeyFlags::EDIT.union(KeyFlags::DELETE))];

pub const COMMANDS: &[Command] = &[
    fast(Command::write("xdel", AtLeast(3), xdel), TRIMS).docs(
        "5.0.0",
        "key id...",
        "Delete entries of a stream.",
    ),
    fast(Command::replayed("xdelex", AtLeast(5), |cx, args| delete(cx, args, None)), TRIMS).docs(
        "8.2.0",
        "key [KEEPREF | DELREF | ACKED] IDS=(numids:int id...)",
        "Delete entries of a stream, minding the groups that have them pending.",
    ),
    fast(Command::replayed("xackdel", AtLeast(6), xackdel), EDITS_AND_TRIMS).docs(
        "8.2.0",
        "key group [KEEPREF | DELREF | ACKED] IDS=(numids:int id...)",
        "Acknowledge entries for a group, and delete them.",
    ),
    Command::replayed("xtrim", AtLeast(4), xtrim).acl(Acl::STREAM).keys(TRIMS).tips(tips::VARIES).docs(
        "5.0.0",
        "key ((MAXLEN | MINID) ['=' | '~'] threshold [LIMIT=count:int] [KEEPREF | DELREF | ACKED])",
        "Delete the oldest entries of a stream.",
    ),
];

fn xdel(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut deleted = 0;
    if let Some((stream, mut changes)) = open(cx.db, args, 1)? {
        let ids = ids::parse_all(args.words_from(2))?;
        deleted = ids.iter().filter(|&&id| stream.delete(id)).count();
        if deleted > 0 {
            changes.record(Change::counted(deleted, Event::XDel));
        }
    }
    cx.reply.count(deleted);
    Ok(())
}

fn xtrim(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (mut trim, mut options) = (TrimOptions::default(), args.options(2));
    while let Some(keyword) = options.keyword() {
        if !trim.take(&keyword, &mut options)? {
            return Err(CmdError::Syntax);
        }
    }
    let trimming = trim.finish(cx, true)?.ok_or(StreamError::NoThreshold)?;
    let Some((stream, mut changes)) = open(cx.db, args, 1)? else {
        cx.reply.count(0);
        return Ok(Replay::VERBATIM);
    };
    let Some(trimmed) = trimming.apply(stream, &mut changes) else {
        cx.reply.count(0);
        return Ok(Replay::VERBATIM);
    };
    changes.record(Change::counted(trimmed.removed, Event::XTrim));
    cx.reply.count(trimmed.removed);
    trimmed.prepare_replay(cx.replay, &args[1]);
    Ok(cx.replay.last(|replay| trimmed.replay(replay.word(b"XTRIM").word(&args[1]))))
}

/// Returns the policy, and which words are the ids.
fn parse_deletion(args: &Args<'_>, mut at: usize) -> CmdResult<(References, Range<usize>)> {
    let (mut references, mut ids) = (None, None);
    while at < args.len() {
        let keyword = args.keyword(at);
        if &*keyword == b"IDS" && at + 1 < args.len() {
            let count = args.int(at + 1).ok().filter(|&count| count > 0);
            let words = at + 2..at + 2 + count.ok_or(StreamError::BadIdCount)? as usize;
            if words.end > args.len() {
                return Err(StreamError::TooFewIds.into());
            }
            (at, ids) = (words.end, Some(words));
        } else {
            let named = references_named(&keyword).filter(|_| references.is_none());
            (at, references) = (at + 1, Some(named.ok_or(CmdError::Syntax)?));
        }
    }
    Ok((references.unwrap_or_default(), ids.ok_or(StreamError::NoIds)?))
}

fn xackdel(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    delete(cx, args, Some(&args[2]))
}

/// With a `group`, only the entries that it has pending are deleted, once acknowledged. It is
/// replayed as `XACK` and `XDEL`, which Valkey has too.
fn delete(cx: &mut WriteCx<'_>, args: &Args<'_>, group: Option<&[u8]>) -> CmdResult<Replay> {
    const ABSENT: i64 = -1;
    const DELETED: i64 = 1;
    const STILL_REFERENCED: i64 = 2;
    let opened = if group.is_some() { open_as_read(cx.db, args)? } else { open(cx.db, args, 1)? };
    let (references, words) = parse_deletion(args, 2 + usize::from(group.is_some()))?;
    cx.reply.array(words.len());
    let Some((stream, mut changes)) =
        opened.filter(|(stream, _)| group.is_none_or(|name| stream.groups.get(name).is_some()))
    else {
        words.for_each(|_| cx.reply.int(ABSENT));
        return Ok(Replay::VERBATIM);
    };
    let mut deleted = ids::Ids::new();
    for id in ids::parse_all(words.map(|at| args.word(at)))? {
        if let Some(group) = group.and_then(|name| stream.groups.get_mut(name)) {
            if !group.acknowledge(id) {
                cx.reply.int(ABSENT);
                continue;
            }
            changes.count_quietly(1);
            replay_ack(cx.replay, &args[1], &args[2], id);
        }
        if references == References::Respect && stream.groups.need_of(id).is_some() {
            cx.reply.int(STILL_REFERENCED);
            continue;
        } else if references == References::Delete {
            let holders = stream.groups.drop_references(id);
            holders.iter().for_each(|holder| replay_ack(cx.replay, &args[1], holder, id));
            changes.count_quietly(usize::from(!holders.is_empty()));
        }
        let existed = stream.delete(id);
        deleted.extend(existed.then_some(id));
        cx.reply.int(if existed || group.is_some() { DELETED } else { ABSENT });
    }
    if !deleted.is_empty() {
        changes.record(Change::counted(deleted.len(), Event::XDel));
        cx.replay.also(|replay| {
            let replay = replay.words([b"XDEL", args.word(1)]);
            deleted.iter().fold(replay, |replay, &id| ids::spell(id, |id| replay.word(id)))
        });
    }
    Ok(Replay::LISTED)
}
