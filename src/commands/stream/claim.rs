//! Taking over pending entries.

use super::deliver::{Delivery, has_idled, once_more};
use super::ids::{self, Ids};
use super::{EDITS, TRIMS, fast, open_as_read, with_group, write_counted, write_entry};
use crate::collections::stream::{Entry, Id, Parts};
use crate::commands::prelude::*;
use crate::engine::{StreamError, check_reply_size, quoted};

pub const COMMANDS: &[Command] = &[
    fast(Command::replayed("xclaim", AtLeast(6), xclaim), EDITS).tips(tips::VARIES).docs(
        "5.0.0",
        "key group consumer min-idle-time id... [IDLE=ms:int] [TIME=unix-time-milliseconds:time] \
         [RETRYCOUNT=count:int] [FORCE] [JUSTID] [LASTID=lastid]",
        "Give a consumer some pending entries, if they have been idle for long enough.",
    ),
    fast(Command::replayed("xautoclaim", AtLeast(6), xautoclaim), TRIMS).tips(tips::VARIES).docs(
        "6.2.0",
        "key group consumer min-idle-time start [COUNT=count:int] [JUSTID]",
        "Look through a group's pending entries, and give a consumer those that have been idle.",
    ),
];

#[derive(Default)]
struct Claim {
    min_idle: i64,
    ids: Ids,
    at: Option<i64>,
    deliveries: Option<u64>,
    is_forced: bool,
    just_ids: bool,
    last_id: Id,
}

impl Claim {
    fn parse(args: &Args<'_>, now: i64) -> CmdResult<Self> {
        let invalid = |what| move |_| StreamError::BadClaimArgument(what);
        let mut claim = Self {
            min_idle: args.int(4).map_err(invalid("min-idle-time"))?,
            ids: args.words_from(5).map_while(|word| ids::parse(word).ok()).collect(),
            ..Self::default()
        };
        let mut options = args.options(5 + claim.ids.len());
        while let Some(keyword) = options.keyword() {
            match (&*keyword, options.remaining()) {
                (b"FORCE", _) => claim.is_forced = true,
                (b"JUSTID", _) => claim.just_ids = true,
                (b"IDLE", 1..) => {
                    claim.at = now.checked_sub(options.int().map_err(invalid("IDLE option"))?);
                }
                (b"TIME", 1..) => claim.at = Some(options.int().map_err(invalid("TIME option"))?),
                (b"RETRYCOUNT", 1..) => {
                    let count = options.int().map_err(invalid("RETRYCOUNT option"))?;
                    claim.deliveries = count.try_into().ok();
                }
                (b"LASTID", 1..) => claim.last_id = ids::parse(options.value()?)?,
                _ => return Err(StreamError::ClaimOption(quoted(options.last())).into()),
            }
        }
        Ok(claim)
    }
}

fn write_claimed(reply: &mut Output, entry: Entry<'_>, just_id: bool) {
    if just_id { ids::write(reply, entry.id) } else { write_entry(reply, entry, 0) }
}

/// A claim that returns only ids is not a delivery.
fn counted(deliveries: u64, just_ids: bool) -> u64 {
    if just_ids { deliveries } else { once_more(deliveries) }
}

fn xclaim(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let (now, is_replaying) = (cx.db.now(), cx.db.is_replaying());
    let (stream, changes) = with_group(open_as_read(cx.db, args)?, args)?;
    let claim = Claim::parse(args, now)?;
    let at = claim.at.filter(|&at| at >= 0 && (at <= now || is_replaying)).unwrap_or(now);
    let Parts { entries, groups, .. } = &mut **stream;
    let group = groups.get_mut(&args[2]).expect("it was checked");
    // An id can be named any number of times, so the reply is measured before anything changes.
    if !claim.just_ids && claim.ids.windows(2).any(|pair| pair[0] >= pair[1]) {
        let start = cx.reply.mark();
        for entry in claim.ids.iter().filter_map(|&id| entries.get(id)) {
            write_entry(cx.reply, entry, 0);
            check_reply_size(cx.reply)?;
        }
        cx.reply.rewind(start);
    }
    let names = [&args[1], &args[2], &args[3]];
    let mut delivery = Delivery::begin(group, changes, cx.replay, names, now);
    if claim.last_id > delivery.group.last_id {
        delivery.group.last_id = claim.last_id;
        delivery.note_progress();
    }
    let claimed = write_counted(cx.reply, |reply| {
        let mut claimed = 0;
        for &id in &claim.ids {
            let Some(entry) = entries.get(id) else {
                delivery.forget(id);
                continue;
            };
            let so_far = match delivery.group.pending().get(&id) {
                Some(pending) if has_idled(pending, claim.min_idle, now) => pending.deliveries,
                None if claim.is_forced => 1,
                _ => continue,
            };
            delivery.assign(id, at, claim.deliveries.unwrap_or(counted(so_far, claim.just_ids)));
            write_claimed(reply, entry, claim.just_ids);
            claimed += 1;
        }
        claimed
    });
    if claimed > 0 {
        delivery.note_activity();
        delivery.stir();
    }
    Ok(Replay::LISTED)
}

fn xautoclaim(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    const LOOKS_PER_CLAIM: usize = 10;
    // Redis cannot address the room that it sets aside for this many ids.
    const TOO_MANY: usize = 1 << 43;
    let now = cx.db.now();
    // The lookup counts even if the arguments are bad, but their errors come first.
    let stream = open_as_read(cx.db, args);
    let min_idle = args.int(4).or(Err(StreamError::BadAutoClaimIdle))?;
    let start = ids::parse_start(&args[5])?;
    let (mut count, mut just_ids, mut options) = (100, false, args.options(6));
    while let Some(keyword) = options.keyword() {
        match (&*keyword, options.remaining()) {
            (b"JUSTID", _) => just_ids = true,
            (b"COUNT", 1..) => {
                let given = options.int().ok().filter(|count| (1..=i64::MAX / 16).contains(count));
                count = given.ok_or(StreamError::BadAutoClaimCount)? as usize;
            }
            _ => return Err(CmdError::Syntax),
        }
    }
    let (stream, changes) = with_group(stream?, args)?;
    if count >= TOO_MANY {
        return Err(StreamError::AutoClaimCountTooHigh.into());
    }
    let Parts { entries, groups, .. } = &mut **stream;
    let group = groups.get_mut(&args[2]).expect("it was checked");

    let (mut claimed, mut gone) = (Vec::new(), Ids::new());
    let mut pending = group.pending().iter_after(|id| *id < start);
    for (id, pending) in pending.by_ref().take(count * LOOKS_PER_CLAIM) {
        match entries.get(*id) {
            None => gone.push(*id),
            Some(entry) if has_idled(pending, min_idle, now) => {
                claimed.push((entry, counted(pending.deliveries, just_ids)));
            }
            Some(_) => {}
        }
        if claimed.len() + gone.len() == count {
            break;
        }
    }
    cx.reply.array(3);
    ids::write(cx.reply, pending.next().map_or(Id::ZERO, |(id, _)| *id));

    let names = [&args[1], &args[2], &args[3]];
    let mut delivery = Delivery::begin(group, changes, cx.replay, names, now);
    cx.reply.array(claimed.len());
    for &(entry, deliveries) in &claimed {
        delivery.assign(entry.id, now, deliveries);
        write_claimed(cx.reply, entry, just_ids);
    }
    if !claimed.is_empty() {
        delivery.note_activity();
    }
    cx.reply.array(gone.len());
    for id in gone {
        delivery.forget(id);
        ids::write(cx.reply, id);
    }
    Ok(Replay::LISTED)
}
