//! Storing one whole string.

use super::compare::Comparison;
use super::get::read_old;
use super::options::{Expiry, Presence, replay_set};
use super::reply_string;
use crate::commands::common::deadline::TimeForm;
use crate::commands::prelude::*;
use crate::keyspace::Ttl;

pub const COMMANDS: &[Command] = &[
    Command::replayed("set", AtLeast(3), set)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT.union(KeyFlags::VARIABLE_FLAGS))])
        .key_finder(set_keys)
        .brief()
        .docs(
            "1.0.0",
            "key value [NX | XX | IFEQ=ifeq-value | IFNE=ifne-value | IFDEQ=ifdeq-digest:int \
             | IFDNE=ifdne-digest:int] [GET] [EX=seconds:int | PX=milliseconds:int \
             | EXAT=unix-time-seconds:time | PXAT=unix-time-milliseconds:time | KEEPTTL]",
            "Store a string, whatever the key held.",
        ),
    Command::write("setnx", Exactly(3), setnx)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::CREATE)])
        .docs("1.0.0", "key value", "Store a string unless the key exists."),
    Command::replayed("setex", Exactly(4), |cx, args| {
        expiring(cx, args, TimeForm::Seconds, "setex")
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::STRING)
    .keys(&[KeySpec::at(1, KeyFlags::OVERWRITE)])
    .brief()
    .docs("2.0.0", "key seconds:int value", "Store a string for a number of seconds."),
    Command::replayed("psetex", Exactly(4), |cx, args| {
        expiring(cx, args, TimeForm::Millis, "psetex")
    })
    .flags(&[Flags::DENYOOM])
    .acl(Acl::STRING)
    .keys(&[KeySpec::at(1, KeyFlags::OVERWRITE)])
    .brief()
    .docs(
        "2.6.0",
        "key milliseconds:int value",
        "Store a string for a number of milliseconds.",
    ),
    Command::replayed("getset", Exactly(3), getset)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .docs("1.0.0", "key value", "Store a string and return the one that it replaces."),
];

#[derive(Default)]
struct SetOptions<'a> {
    presence: Presence,
    comparison: Option<(Comparison, &'a [u8])>,
    get: bool,
    expiry: Expiry<'a>,
}

impl<'a> SetOptions<'a> {
    #[inline]
    fn parse(args: &Args<'a>) -> CmdResult<Self> {
        let (mut options, mut parsed) = (args.options(3), Self::default());
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"NX" => parsed.presence.require(Presence::Absent)?,
                b"XX" => parsed.presence.require(Presence::Present)?,
                b"GET" => parsed.get = true,
                keyword => match Comparison::of_keyword(keyword) {
                    Some(comparison) => parsed.compare(comparison, options.value()?)?,
                    None => parsed.expiry.read(keyword, b"KEEPTTL", &mut options)?,
                },
            }
        }
        Ok(parsed)
    }

    /// As in Redis, `NX` and `XX` may follow a comparison but not come before it.
    fn compare(&mut self, comparison: Comparison, operand: &'a [u8]) -> CmdResult {
        let earlier = self.comparison.replace((comparison, operand));
        if self.presence != Presence::Either || earlier.is_some_and(|(old, _)| old != comparison) {
            return Err(CmdError::Syntax);
        }
        Ok(())
    }
}

fn set_keys(args: &Args<'_>) -> Vec<(usize, KeyFlags)> {
    let words = (3..args.len()).map(|index| args.keyword(index));
    let flags = if words.clone().any(|word| &*word == b"GET") {
        KeyFlags::READ_EDIT
    } else if words.into_iter().any(|word| Comparison::of_keyword(&word).is_some()) {
        KeyFlags::EDIT
    } else {
        KeyFlags::OVERWRITE
    };
    vec![(1, flags)]
}

fn set(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    if args.len() > 3 {
        return set_with_options(cx, args);
    }
    cx.db.any_entry(args.key(1)).put_string(args.string(2), Ttl::Clear, Event::Set);
    cx.reply.ok();
    Ok(Replay::VERBATIM)
}

#[inline(never)]
fn set_with_options(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let SetOptions { presence, comparison, get, expiry } = SetOptions::parse(args)?;
    let ttl = expiry.or_clear(cx.db.now(), "set")?;
    let mut entry = cx.db.any_entry(args.key(1));
    if get {
        reply_string(cx.reply, read_old(&mut entry)?);
    }
    let allowed = presence.allows(entry.exists())
        && match comparison {
            None => true,
            Some((comparison, _)) if !entry.exists() => comparison.is_negated(),
            Some((comparison, operand)) => {
                comparison.holds(read_old(&mut entry)?.unwrap_or_default(), operand)?
            }
        };
    if allowed {
        entry.put_string(args.string(2), ttl, Event::Set);
    }
    match (get, allowed) {
        (true, _) => {}
        (false, true) => cx.reply.ok(),
        (false, false) => cx.reply.null(),
    }
    // Valkey lacks most comparisons, and is to load the log too.
    Ok(if allowed && (get || comparison.is_some() || matches!(ttl, Ttl::At(_))) {
        replay_set(cx, &args[1], |replay| replay.argument(args, 2), ttl)
    } else {
        Replay::VERBATIM
    })
}

fn setnx(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let entry = cx.db.any_entry(args.key(1));
    cx.reply.flag(!entry.exists());
    if !entry.exists() {
        entry.put_string(args.string(2), Ttl::Clear, Event::Set);
    }
    Ok(())
}

fn expiring(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    form: TimeForm,
    command: &'static str,
) -> CmdResult<Replay> {
    let ttl = Expiry::Timed(form, &args[2]).or_clear(cx.db.now(), command)?;
    cx.db.any_entry(args.key(1)).put_string(args.string(3), ttl, Event::Set);
    cx.reply.ok();
    Ok(replay_set(cx, &args[1], |replay| replay.argument(args, 3), ttl))
}

fn getset(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let mut entry = cx.db.any_entry(args.key(1));
    reply_string(cx.reply, read_old(&mut entry)?);
    entry.put_string(args.string(2), Ttl::Clear, Event::Set);
    Ok(replay_set(cx, &args[1], |replay| replay.argument(args, 2), Ttl::Clear))
}
