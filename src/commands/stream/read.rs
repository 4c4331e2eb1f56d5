//! Reading on from an id or as a group, and waiting for more.

use std::ops::Range;

use smallvec::SmallVec;

use super::deliver::{Delivery, once_more};
use super::{all_unless_positive, ids, open, write_counted, write_entries, write_entry};
use crate::collections::stream::{Entries, History, Id, Parts, Stream};
use crate::commands::common::timeout;
use crate::commands::prelude::*;
use crate::engine::{
    Awaited, Block, GroupPath, MAX_AMPLIFIED_REPLY, StreamError, check_reply_size,
};
use crate::resp::Mark;

pub const COMMANDS: &[Command] = &[
    Command::waiting_read("xread", AtLeast(4), xread)
        .acl(Acl::STREAM)
        .keys(&[KeySpec::half_after("STREAMS", 1, KeyFlags::READ)])
        .docs(
            "5.0.0",
            "[COUNT=count:int] [BLOCK=milliseconds:int] STREAMS=(key... id...)",
            "Get the entries after an id from each of some streams, or wait for some.",
        ),
    Command::replayed("xreadgroup", AtLeast(7), xreadgroup)
        .flags(&[Flags::BLOCKING])
        .acl(Acl::STREAM)
        .keys(&[KeySpec::half_after("STREAMS", 4, KeyFlags::READ)])
        .docs(
            "5.0.0",
            "GROUP=(group consumer) [COUNT=count:int] [BLOCK=milliseconds:int] \
             [CLAIM=min-idle-time:int] [NOACK] STREAMS=(key... id...)",
            "Give a consumer entries that are new to its group, or wait to, or repeat its own.",
        ),
];

#[derive(Default)]
struct Request<'a> {
    count: usize,
    may_wait: bool,
    deadline: Option<i64>,
    /// The names of the group and the consumer.
    reader: Option<[&'a [u8]; 2]>,
    skips_pending: bool,
    min_idle: Option<i64>,
    /// Each key's id is as many words further on as there are keys.
    keys: Range<usize>,
}

impl<'a> Request<'a> {
    fn parse(args: &Args<'a>, as_group: bool, now: i64) -> CmdResult<Self> {
        let mut request = Self { count: usize::MAX, ..Self::default() };
        let mut options = args.options(1);
        let only_for_groups =
            |name| if as_group { Ok(()) } else { Err(StreamError::OnlyForGroups(name)) };
        loop {
            match (&*options.keyword().ok_or(CmdError::Syntax)?, options.remaining()) {
                (b"COUNT", 1..) => request.count = all_unless_positive(options.int()?),
                (b"BLOCK", 1..) => {
                    request.may_wait = true;
                    request.deadline = timeout::parse_millis(options.value()?, now)?;
                }
                (b"GROUP", 2..) => {
                    only_for_groups("GROUP")?;
                    request.reader = Some([options.value()?, options.value()?]);
                }
                (b"NOACK", _) => {
                    only_for_groups("NOACK")?;
                    request.skips_pending = true;
                }
                (b"CLAIM", 1..) => {
                    only_for_groups("CLAIM")?;
                    match options.int().or(Err(StreamError::MinIdleNotInteger))? {
                        ..0 => return Err(StreamError::NegativeMinIdle.into()),
                        ms => request.min_idle = Some(ms),
                    }
                }
                (b"STREAMS", words @ 1..) if words.is_multiple_of(2) => {
                    request.keys = options.position()..options.position() + words / 2;
                    return Ok(request);
                }
                (b"STREAMS", 1..) if as_group => {
                    return Err(StreamError::UnbalancedGroupRead.into());
                }
                (b"STREAMS", 1..) => return Err(StreamError::UnbalancedRead.into()),
                _ => return Err(CmdError::Syntax),
            }
        }
    }

    /// Completes the reply for `served` streams. If there were none, it may ask to wait.
    fn conclude(&self, reply: &mut Output, start: Mark, served: usize) -> bool {
        match served {
            0 => reply.null_array(),
            _ if reply.is_resp3() => reply.insert(start, |reply| reply.map(served)),
            _ => reply.insert(start, |reply| reply.array(served)),
        }
        served == 0 && self.may_wait
    }
}

/// Writes a stream's part of the reply, and takes it back unless `write` says that it stands.
fn write_stream(reply: &mut Output, key: &[u8], write: impl FnOnce(&mut Output) -> bool) -> usize {
    let start = reply.mark();
    if !reply.is_resp3() {
        reply.array(2);
    }
    reply.bulk(key);
    let stands = write(reply);
    if !stands {
        reply.rewind(start);
    }
    usize::from(stands)
}

fn xread(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let request = Request::parse(args, false, cx.db.now())?;
    let (start, mut served, mut pinned) = (cx.reply.mark(), 0, Vec::new());
    for key in request.keys.clone() {
        let (stream, at) = (cx.db.get::<Stream>(args.key(key))?, key + request.keys.len());
        let first = match args.word(at) {
            b">" => return Err(StreamError::UndeliveredWithoutGroup.into()),
            b"+" => stream.and_then(|stream| stream.entries.last()).map(|entry| entry.id),
            b"$" => {
                let last = stream.map_or(Id::ZERO, |stream| stream.last_id);
                pinned.push((at, ids::spell(last, |text| text.into())));
                None
            }
            id => ids::parse(id)?.successor(),
        };
        if let Some((stream, first)) = stream.zip(first) {
            let entries = stream.entries.range(first, Id::MAX).take(request.count);
            served += write_stream(cx.reply, &args[key], |reply| write_entries(reply, entries) > 0);
            check_reply_size(cx.reply)?;
        }
    }
    // Redis announces each missing key a second time.
    if cx.db.journal.lists_misses {
        let missing = request.keys.clone().map(|key| args.key(key));
        missing.filter(|&key| cx.db.peek(key).is_none()).for_each(|key| _ = cx.db.lookup(key));
    }
    if request.conclude(cx.reply, start, served) {
        let block = Block::new(request.keys, Awaited::Stream, request.deadline);
        *cx.block = Some(Block { pinned, ..block });
    }
    Ok(())
}

fn xreadgroup(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let now = cx.db.now();
    let mut request = Request::parse(args, true, now)?;
    let [group, consumer] = request.reader.ok_or(StreamError::GroupNotNamed)?;
    // The greatest id stands for the entries that are new to the group.
    let mut positions = SmallVec::<[Id; 4]>::new();
    for key in request.keys.clone() {
        let stream = cx.db.get::<Stream>(args.key(key))?;
        if stream.is_none_or(|stream| stream.groups.get(group).is_none()) {
            return Err(StreamError::NoGroupToRead(GroupPath::new(&args[key], group)).into());
        }
        positions.push(match args.word(key + request.keys.len()) {
            b">" => Id::MAX,
            &[sign @ (b'$' | b'+')] => {
                return Err(StreamError::MeaninglessForGroup(sign.into()).into());
            }
            id => ids::parse(id)?,
        });
    }

    let (start, mut served, mut retry_at) = (cx.reply.mark(), 0, None);
    for (key, after) in request.keys.clone().zip(positions) {
        // A key can be named any number of times. Those that are left out lose nothing.
        if served > 0 && cx.reply.owned_size() > MAX_AMPLIFIED_REPLY {
            break;
        }
        // As in Redis, reading a history turns claiming off for the keys that follow.
        request.min_idle = request.min_idle.filter(|_| after == Id::MAX);
        let (stream, changes) = open(cx.db, args, key)?.expect("it was checked");
        let history = stream.history();
        let Parts { entries, groups, .. } = &mut **stream;
        let names = [&args[key], group, consumer];
        let group = groups.get_mut(group).expect("it was checked");
        let delivery = Delivery::begin(group, changes, cx.replay, names, now);
        let mut reading = Reading { delivery, entries, request: &request, now };
        served += write_stream(cx.reply, &args[key], |reply| {
            let first = after.successor();
            let count = write_counted(reply, |reply| match first {
                Some(first) => reading.repeat(reply, consumer, first),
                None => {
                    let claimed = reading.claim(reply, &mut retry_at);
                    claimed + reading.advance(reply, history, request.count - claimed)
                }
            });
            count > 0 || first.is_some()
        });
    }
    if request.conclude(cx.reply, start, served) {
        let block = Block::new(request.keys, Awaited::Group, request.deadline);
        *cx.block = Some(Block { retry_at, ..block });
    }
    Ok(Replay::LISTED)
}

/// A consumer's turn at one stream. Each method writes entries, and says how many.
struct Reading<'a> {
    delivery: Delivery<'a>,
    entries: &'a Entries,
    request: &'a Request<'a>,
    now: i64,
}

impl Reading<'_> {
    /// The consumer's own pending entries.
    fn repeat(&mut self, reply: &mut Output, consumer: &[u8], first: Id) -> usize {
        let group = &*self.delivery.group;
        let consumer = group.consumers().get(consumer).expect("it was added");
        let own = group.pending_of(consumer, first).take(self.request.count);
        let own: Vec<_> = own.map(|(id, pending)| (id, pending.deliveries)).collect();
        for &(id, deliveries) in &own {
            if let Some(entry) = self.entries.get(id) {
                write_entry(reply, entry, 0);
                self.delivery.assign(id, self.now, once_more(deliveries));
            } else {
                reply.array(2);
                ids::write(reply, id);
                reply.null_array();
            }
        }
        own.len()
    }

    /// Entries that have been idle for long enough. Brings `retry_at` forward to when more may be.
    fn claim(&mut self, reply: &mut Output, retry_at: &mut Option<i64>) -> usize {
        let Some(min_idle) = self.request.min_idle else { return 0 };
        let is_due = |at: i64| at < 0 || min_idle == 0 || self.now - at >= min_idle;
        let group = &*self.delivery.group;
        let (mut due, mut next_delivered_at) = (Vec::new(), (min_idle > 0).then_some(self.now));
        let first = self.entries.first().map_or(Id::MAX, |entry| entry.id);
        for (at, id) in group.by_delivery() {
            if !is_due(at) || due.len() == self.request.count {
                next_delivered_at = Some(at);
                break;
            }
            // Entries that were trimmed stay pending, and are passed over on every read.
            if let Some(entry) = (id >= first).then(|| self.entries.get(id)).flatten() {
                due.extend(group.pending().get(&id).map(|pending| (entry, pending.clone())));
            }
        }
        let next_due = next_delivered_at.and_then(|at| at.checked_add(min_idle));
        *retry_at = retry_at.iter().copied().chain(next_due).min();
        for (entry, pending) in &due {
            write_entry(reply, *entry, 2);
            reply.int((self.now - pending.delivered_at).max(0));
            reply.int(pending.deliveries as i64);
            self.delivery.assign(entry.id, self.now, once_more(pending.deliveries));
        }
        if !due.is_empty() {
            self.delivery.note_activity();
        }
        due.len()
    }

    /// Entries that are new to the group.
    fn advance(&mut self, reply: &mut Output, history: History, most: usize) -> usize {
        let Some(first) = self.delivery.group.last_id.successor() else { return 0 };
        let (extra, mut count) = (if self.request.min_idle.is_some() { 2 } else { 0 }, 0);
        for entry in self.entries.range(first, Id::MAX).take(most) {
            history.advance(self.delivery.group, entry.id);
            write_entry(reply, entry, extra);
            (0..extra).for_each(|_| reply.int(0));
            if !self.request.skips_pending {
                self.delivery.assign(entry.id, self.now, 1);
            }
            count += 1;
        }
        if count > 0 {
            self.delivery.note_progress();
            if !self.request.skips_pending {
                self.delivery.note_activity();
            }
        }
        count
    }
}
