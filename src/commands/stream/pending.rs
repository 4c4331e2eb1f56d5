//! Listing, acknowledging and releasing pending entries.

use super::deliver::{MOST_DELIVERIES, has_idled};
use super::{
    EDITS, READS, fast, ids, no_key_or_group, open, open_as_read, with_group, write_counted,
};
use crate::collections::stream::{Group, Id, Parts, Pending, Stream};
use crate::commands::prelude::*;
use crate::engine::{StreamError, quoted};

pub const COMMANDS: &[Command] = &[
    fast(Command::write("xack", AtLeast(4), xack), EDITS).docs(
        "5.0.0",
        "key group id...",
        "Take entries off a group's pending list.",
    ),
    fast(Command::write("xnack", AtLeast(7), xnack), EDITS).docs(
        "8.8.0",
        "key group (SILENT | FAIL | FATAL) IDS=(numids:int id...) [RETRYCOUNT=count:int] [FORCE]",
        "Release pending entries, for any consumer to claim at once.",
    ),
    Command::read("xpending", AtLeast(3), xpending)
        .acl(Acl::STREAM)
        .keys(READS)
        .tips(tips::VARIES)
        .docs(
            "5.0.0",
            "key group [[IDLE=min-idle-time:int] start end count:int [consumer]]",
            "Sum up or list a group's pending entries.",
        ),
];

fn xack(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut acknowledged = 0;
    if let Some((stream, mut changes)) = open_as_read(cx.db, args)?
        && let Some(group) = stream.groups.get_mut(&args[2])
    {
        let ids = ids::parse_all(args.words_from(3))?;
        acknowledged = ids.iter().filter(|&&id| group.acknowledge(id)).count();
        changes.count_quietly(acknowledged);
    }
    cx.reply.count(acknowledged);
    Ok(())
}

fn xnack(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (stream, mut changes) = with_group(open(cx.db, args, 1)?, args)?;
    let recount: fn(u64) -> u64 = match &*args.keyword(3) {
        b"SILENT" => |deliveries| deliveries.saturating_sub(1),
        b"FAIL" => |deliveries| deliveries,
        b"FATAL" => |_| MOST_DELIVERIES,
        _ => return Err(StreamError::BadReleaseMode.into()),
    };
    let (mut words, mut deliveries, mut is_forced) = (None, None, false);
    let mut options = args.options(4);
    while let Some(keyword) = options.keyword() {
        match (&*keyword, options.remaining()) {
            (b"FORCE", _) => is_forced = true,
            (b"RETRYCOUNT", 1..) => {
                let count = u64::try_from(options.int()?);
                deliveries = Some(count.or(Err(StreamError::NegativeRetryCount))?);
            }
            (b"IDS", 1..) => {
                let count =
                    options.int().ok().filter(|count| (1..=i32::MAX.into()).contains(count));
                let count = count.ok_or(StreamError::BadReleaseCount)? as usize;
                if count > options.remaining() {
                    return Err(StreamError::TooFewToRelease.into());
                }
                words = Some(args.words_from(options.position()).take(count));
                options = args.options(options.position() + count);
            }
            _ => return Err(StreamError::ReleaseOption(quoted(options.last())).into()),
        }
    }
    let ids = ids::parse_all(words.ok_or(StreamError::NothingToRelease)?)?;
    let Parts { entries, groups, .. } = &mut **stream;
    let (group, mut released) = (groups.get_mut(&args[2]).expect("it was checked"), 0);
    for id in ids {
        let so_far = match group.pending().get(&id) {
            Some(pending) => pending.deliveries,
            None if is_forced && entries.get(id).is_some() => 0,
            None => continue,
        };
        group.release(id, deliveries.unwrap_or(recount(so_far)));
        released += 1;
    }
    if released > 0 {
        changes.record(Change::counted(released, Event::Stirred));
        cx.replay.note_redis_only("XNACK");
    }
    cx.reply.count(released);
    Ok(())
}

fn group_of<'a>(cx: &ReadCx<'a>, args: &Args<'_>) -> CmdResult<&'a Group> {
    let stream = cx.db.get::<Stream>(args.key(1))?;
    stream.and_then(|stream| stream.groups.get(&args[2])).ok_or_else(|| no_key_or_group(args))
}

fn xpending(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let (min_idle, at) = match args.len() {
        3 => return group_of(cx, args).map(|group| write_summary(cx.reply, group)),
        6..=9 if &*args.keyword(3) == b"IDLE" => (args.int(4)?, 5),
        6..=9 => (0, 3),
        _ => return Err(CmdError::Syntax),
    };
    if at + 2 >= args.len() {
        return Err(CmdError::Syntax);
    }
    let count = args.int(at + 2)?.max(0) as usize;
    let (start, end) = (ids::parse_start(&args[at])?, ids::parse_end(&args[at + 1])?);
    let (group, now) = (group_of(cx, args)?, cx.db.now());
    let mut write = |listed: &mut dyn Iterator<Item = (Id, &Pending)>| {
        let listed = (listed.take_while(|(id, _)| *id <= end))
            .filter(|(_, pending)| has_idled(pending, min_idle, now))
            .take(count);
        write_counted(cx.reply, |reply| listed.map(|item| write_pending(reply, item, now)).count());
    };
    match args.get(at + 3).map(|name| group.consumers().get(name)) {
        None => write(&mut group.pending().iter_after(|id| *id < start).map(|(id, p)| (*id, p))),
        Some(None) => write(&mut std::iter::empty()),
        Some(Some(consumer)) => write(&mut group.pending_of(consumer, start)),
    }
    Ok(())
}

fn write_pending(reply: &mut Output, (id, pending): (Id, &Pending), now: i64) {
    reply.array(4);
    ids::write(reply, id);
    reply.bulk(pending.owner.as_deref().unwrap_or_default());
    reply.int(if pending.owner.is_some() { (now - pending.delivered_at).max(0) } else { -1 });
    reply.int(pending.deliveries as i64);
}

fn write_summary(reply: &mut Output, group: &Group) {
    reply.array(4);
    reply.count(group.pending().len());
    let Some(((first, _), (last, _))) = group.pending().first().zip(group.pending().last()) else {
        reply.null();
        reply.null();
        return reply.null_array();
    };
    ids::write(reply, *first);
    ids::write(reply, *last);
    let busy = group.consumers().iter().filter(|(_, consumer)| !consumer.pending().is_empty());
    reply.array(busy.clone().count());
    for (name, consumer) in busy {
        reply.array(2);
        reply.bulk(name);
        reply.bulk_int(consumer.pending().len() as i64);
    }
}
