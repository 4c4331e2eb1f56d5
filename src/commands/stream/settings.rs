//! Setting what a stream knows besides its entries.

use super::{EDITS, fast, ids, open};
use crate::collections::stream::{Id, Stream};
use crate::commands::prelude::*;
use crate::config::Config;
use crate::engine::StreamError;

pub const COMMANDS: &[Command] = &[
    fast(Command::write("xsetid", AtLeast(3), xsetid), EDITS).flags(&[Flags::DENYOOM]).docs(
        "5.0.0",
        "key last-id [ENTRIESADDED=entries-added:int] [MAXDELETEDID=max-deleted-id]",
        "Set a stream's last id and its record of what was added and deleted.",
    ),
    fast(Command::write("xcfgset", AtLeast(2), xcfgset), EDITS).docs(
        "8.6.0",
        "key [IDMP-DURATION=idmp-duration:int] [IDMP-MAXSIZE=idmp-maxsize:int]",
        "Set for how long, and how many, idempotent messages a stream remembers.",
    ),
    fast(Command::write("xidmprecord", Exactly(5), xidmprecord), EDITS)
        .flags(&[Flags::DENYOOM])
        .docs(
            "8.6.2",
            "key pid iid stream-id",
            "Note which idempotent message an entry came from.",
        ),
];

pub fn new_stream(config: &Config) -> Stream {
    let mut stream = Stream::default();
    stream.producers.duration = config.stream_idmp_duration;
    stream.producers.max_size = config.stream_idmp_maxsize;
    stream
}

pub fn remember(stream: &mut Stream, producer: &[u8], message: &[u8], id: Id) {
    stream.producers.record(producer, message, id);
    stream.producers.added = stream.producers.added.saturating_add(1);
}

fn xsetid(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (id, mut added, mut max_deleted) = (ids::parse(&args[2])?, None, Id::ZERO);
    let mut options = args.options(3);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"ENTRIESADDED" => {
                added = Some(u64::try_from(options.int()?).or(Err(StreamError::NegativeAdded))?);
            }
            b"MAXDELETEDID" => max_deleted = ids::parse(options.value()?)?,
            _ => return Err(CmdError::Syntax),
        }
        if id < max_deleted {
            return Err(StreamError::BelowGivenDeleted.into());
        }
    }
    let is_replaying = cx.db.is_replaying();
    let (stream, mut changes) = open(cx.db, args, 1)?.ok_or(CmdError::NoSuchKey)?;
    // Redis 6 keeps no record of what it has deleted.
    if id < stream.max_deleted_id && !is_replaying {
        return Err(StreamError::BelowDeleted.into());
    } else if stream.entries.last().is_some_and(|top| id < top.id) {
        return Err(StreamError::BelowTop.into());
    } else if added.is_some_and(|added| added < stream.entries.len() as u64) {
        return Err(StreamError::AddedBelowLength.into());
    }
    (stream.last_id, stream.max_deleted_id) = (id, stream.max_deleted_id.min(id));
    stream.entries_added = added.unwrap_or(stream.entries_added);
    if max_deleted != Id::ZERO {
        stream.max_deleted_id = max_deleted;
    }
    changes.record(Change::one(Event::XSetId));
    cx.reply.ok();
    Ok(())
}

fn xcfgset(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    use StreamError::{BadDuration, BadMaxSize, DurationTwice, MaxSizeTwice};
    let (stream, mut changes) = open(cx.db, args, 1)?.ok_or(CmdError::NoSuchKey)?;
    let (mut duration, mut max_size, mut options) = (None, None, args.options(2));
    while let Some(keyword) = options.keyword() {
        let (setting, most, twice, out_of_range) = match (&*keyword, options.remaining()) {
            (b"IDMP-DURATION", 1..) => (&mut duration, 86_400, DurationTwice, BadDuration),
            (b"IDMP-MAXSIZE", 1..) => (&mut max_size, 10_000, MaxSizeTwice, BadMaxSize),
            _ => return Err(CmdError::Syntax),
        };
        if setting.is_some() {
            return Err(twice.into());
        }
        let value = Some(options.int()?).filter(|value| (1..=most).contains(value));
        *setting = Some(value.ok_or(out_of_range)? as u64);
    }
    duration.or(max_size).ok_or(StreamError::NoSetting)?;
    let producers = &mut stream.producers;
    let wanted = (duration.unwrap_or(producers.duration), max_size.unwrap_or(producers.max_size));
    if wanted != (producers.duration, producers.max_size) {
        (producers.duration, producers.max_size) = wanted;
        producers.clear();
        cx.replay.note_redis_only("XCFGSET");
        changes.count_quietly(1);
    }
    cx.reply.ok();
    Ok(())
}

fn xidmprecord(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let (now, is_replaying) = (cx.db.now(), cx.db.is_replaying());
    let (stream, mut changes) = open(cx.db, args, 1)?.ok_or(CmdError::NoSuchKey)?;
    let (producer, message, id) = (&args[2], &args[3], ids::parse(&args[4])?);
    if producer.is_empty() {
        return Err(StreamError::EmptyProducer.into());
    } else if message.is_empty() {
        return Err(StreamError::EmptyMessage.into());
    }
    stream.entries.get(id).ok_or(StreamError::NoSuchEntry)?;
    match stream.producers.find(producer, message, 0) {
        Some(known) if known == id => {}
        Some(known) if known.ms >= stream.producers.horizon(now) && !is_replaying => {
            return Err(StreamError::MessageTaken.into());
        }
        _ => {
            remember(stream, producer, message, id);
            cx.replay.note_redis_only("XIDMPRECORD");
            changes.count_quietly(1);
        }
    }
    cx.reply.ok();
    Ok(())
}
