//! The deadlines of fields.

use smallvec::SmallVec;

use super::options::{self, Condition, Extended, Fields, Moment};
use super::write::take_fields;
use super::{hash_of, reply_value};
use crate::collections::hash::{Hash, HashView};
use crate::collections::value::Collection;
use crate::commands::common::deadline::TimeForm::{self, Millis, Seconds, UnixMillis, UnixSeconds};
use crate::commands::prelude::*;
use crate::commands::string::with_ttl;
use crate::engine::{Replayer, check_reply_size};
use crate::keyspace::{Entry, Ttl};

const FIELDS: &str = "key FIELDS=(numfields:int field...)";
const EDIT: &[KeySpec] = &[KeySpec::at(1, KeyFlags::EDIT)];

pub const COMMANDS: &[Command] = &[
    setter("hexpire", |cx, args| expire(cx, args, Seconds, "hexpire")).docs(
        "7.4.0",
        "key seconds:int [NX|XX|GT|LT] FIELDS=(numfields:int field...)",
        "Make fields expire after some seconds.",
    ),
    setter("hpexpire", |cx, args| expire(cx, args, Millis, "hpexpire")).docs(
        "7.4.0",
        "key milliseconds:int [NX|XX|GT|LT] FIELDS=(numfields:int field...)",
        "Make fields expire after some milliseconds.",
    ),
    setter("hexpireat", |cx, args| expire(cx, args, UnixSeconds, "hexpireat")).docs(
        "7.4.0",
        "key unix-time-seconds:time [NX|XX|GT|LT] FIELDS=(numfields:int field...)",
        "Make fields expire at a Unix time in seconds.",
    ),
    setter("hpexpireat", |cx, args| expire(cx, args, UnixMillis, "hpexpireat")).docs(
        "7.4.0",
        "key unix-time-milliseconds:time [NX|XX|GT|LT] FIELDS=(numfields:int field...)",
        "Make fields expire at a Unix time in milliseconds.",
    ),
    getter("httl", |cx, args| tell(cx, args, Seconds)).tips(tips::VARIES).docs(
        "7.4.0",
        FIELDS,
        "Tell how many seconds fields have left.",
    ),
    getter("hpttl", |cx, args| tell(cx, args, Millis)).tips(tips::VARIES).docs(
        "7.4.0",
        FIELDS,
        "Tell how many milliseconds fields have left.",
    ),
    getter("hexpiretime", |cx, args| tell(cx, args, UnixSeconds)).docs(
        "7.4.0",
        FIELDS,
        "Tell when fields expire, in Unix seconds.",
    ),
    getter("hpexpiretime", |cx, args| tell(cx, args, UnixMillis)).docs(
        "7.4.0",
        FIELDS,
        "Tell when fields expire, in Unix milliseconds.",
    ),
    Command::replayed("hpersist", AtLeast(5), hpersist)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(EDIT)
        .member_at(4)
        .docs("7.4.0", FIELDS, "Remove the deadlines of fields."),
    Command::replayed("hgetex", AtLeast(5), hgetex)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .member_at(6)
        .docs(
            "8.0.0",
            "key [EX=seconds:int|PX=milliseconds:int|EXAT=unix-time-seconds:time|\
             PXAT=unix-time-milliseconds:time|PERSIST] FIELDS=(numfields:int field...)",
            "Read fields and change their deadlines.",
        ),
    Command::replayed("hsetex", AtLeast(6), hsetex)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HASH)
        .keys(EDIT)
        .member_at(6)
        .docs(
            "8.0.0",
            "key [FNX|FXX] [EX=seconds:int|PX=milliseconds:int|EXAT=unix-time-seconds:time|\
             PXAT=unix-time-milliseconds:time|KEEPTTL] FIELDS=(numfields:int (field value)...)",
            "Store fields with a deadline.",
        ),
];

const fn setter(
    name: &'static str,
    run: fn(&mut WriteCx<'_>, &Args<'_>) -> CmdResult<Replay>,
) -> Command {
    Command::replayed(name, AtLeast(6), run)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(EDIT)
        .member_at(5)
}

const fn getter(name: &'static str, run: fn(&mut ReadCx<'_>, &Args<'_>) -> CmdResult) -> Command {
    const READ: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ)];
    Command::read(name, AtLeast(5), run)
        .flags(&[Flags::FAST])
        .acl(Acl::HASH)
        .keys(READ)
        .member_at(4)
}

/// What a reply says about each field.
mod outcome {
    pub const NO_FIELD: i64 = -2;
    pub const NO_DEADLINE: i64 = -1;
    pub const REFUSED: i64 = 0;
    pub const CHANGED: i64 = 1;
    pub const DELETED: i64 = 2;
}

/// What a command does to the deadlines of its fields.
#[derive(Clone, Copy)]
struct Retiming {
    deadline: Option<i64>,
    condition: Condition,
    deletes: bool,
}

/// The indexes of the words that name fields which have changed.
type Changed = SmallVec<[usize; 8]>;

impl Retiming {
    const PERSIST: Self = Self { deadline: None, condition: Condition::Any, deletes: false };

    fn at(deadline: i64, condition: Condition, entry: &Entry<'_, Hash>) -> Self {
        Self { deadline: Some(deadline), condition, deletes: entry.is_due_on_arrival(deadline) }
    }

    fn apply(
        self,
        entry: Entry<'_, Hash>,
        args: &Args<'_>,
        fields: &Fields,
        mut report: impl FnMut(i64),
    ) -> Changed {
        let event = match self.deadline {
            Some(_) if self.deletes => Event::HDel,
            Some(_) => Event::HExpire,
            None => Event::HPersist,
        };
        entry.edit_or_create(|hash| {
            let mut changed = Changed::new();
            for index in fields.indexes() {
                let name = args.key(index);
                let old = hash.view().field(name).map(|field| field.deadline);
                let outcome = match (old, self.deadline) {
                    (None, _) => outcome::NO_FIELD,
                    (Some(None), None) => outcome::NO_DEADLINE,
                    (Some(old), Some(new)) if !self.condition.allows(old, new) => outcome::REFUSED,
                    _ if self.deletes => {
                        hash.remove_all(std::iter::once(name), |_| {});
                        outcome::DELETED
                    }
                    _ => {
                        hash.set_deadline(name, self.deadline);
                        outcome::CHANGED
                    }
                };
                changed.extend((outcome >= outcome::CHANGED).then_some(index));
                report(outcome);
            }
            let change = Change::counted(changed.len(), event);
            (changed, change)
        })
    }

    fn replay(self, log: &mut Replayer, args: &Args<'_>, changed: &[usize]) -> Replay {
        log.instead(|log| {
            match self.deadline {
                Some(_) if self.deletes => log.words([b"HDEL", args.word(1)]),
                Some(deadline) => log.words([b"HPEXPIREAT", args.word(1)]).int(deadline),
                None => log.words([b"HPERSIST", args.word(1)]),
            };
            if !self.deletes {
                log.word(b"FIELDS").int(changed.len() as i64);
            }
            log.words(changed.iter().map(|&index| args.word(index)))
        })
    }
}

fn expire(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    form: TimeForm,
    command: &'static str,
) -> CmdResult<Replay> {
    let moment = Moment::of(cx.db);
    let entry = cx.db.entry::<Hash>(args.key(1))?;
    let deadline = options::deadline(form, args.word(2), moment, command)?;
    let (condition, fields) = Condition::parse(args, moment.is_replaying)?;
    let entry = entry.without_expired(fields.names(args));
    let retiming = Retiming::at(deadline, condition, &entry);
    cx.reply.array(fields.words.len());
    let changed = retiming.apply(entry, args, &fields, |outcome| cx.reply.int(outcome));
    Ok(retiming.replay(cx.replay, args, &changed))
}

fn hpersist(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let is_replaying = cx.db.is_replaying();
    let entry = cx.db.entry::<Hash>(args.key(1))?;
    let fields = Fields::fixed(args, is_replaying)?;
    let entry = entry.without_expired(fields.names(args));
    cx.reply.array(fields.words.len());
    let changed = Retiming::PERSIST.apply(entry, args, &fields, |outcome| cx.reply.int(outcome));
    Ok(Retiming::PERSIST.replay(cx.replay, args, &changed))
}

fn tell(cx: &mut ReadCx<'_>, args: &Args<'_>, form: TimeForm) -> CmdResult {
    let (hash, fields) = (hash_of(cx, args)?, Fields::fixed(args, false)?);
    let origin = if matches!(form, Seconds | Millis) { cx.db.now() } else { 0 };
    let unit = if matches!(form, Seconds | UnixSeconds) { 1000 } else { 1 };
    cx.reply.array(fields.words.len());
    for field in hash.get_all(fields.names(args)) {
        cx.reply.int(match field.map(|field| field.deadline) {
            None => outcome::NO_FIELD,
            Some(None) => outcome::NO_DEADLINE,
            // Unlike a key's time, a field's is rounded up.
            Some(Some(deadline)) => ((deadline - origin).max(0) + unit - 1) / unit,
        });
    }
    Ok(())
}

fn hgetex(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let moment = Moment::of(cx.db);
    let entry = cx.db.entry::<Hash>(args.key(1))?;
    let Extended { fields, ttl, .. } = Extended::parse(args, moment, false)?;
    let entry = entry.without_expired(fields.names(args));
    let retiming = match ttl {
        Ttl::At(deadline) if entry.is_due_on_arrival(deadline) => {
            return Ok(take_fields(entry, args, &fields, cx.reply, cx.replay));
        }
        Ttl::At(deadline) => Some(Retiming::at(deadline, Condition::Any, &entry)),
        Ttl::Clear => Some(Retiming::PERSIST),
        Ttl::Keep => None,
    };
    cx.reply.array(fields.words.len());
    for field in entry.get().unwrap_or(HashView::EMPTY).get_all(fields.names(args)) {
        reply_value(cx.reply, field.map(|field| field.value));
        check_reply_size(cx.reply)?;
    }
    let Some(retiming) = retiming else {
        // An edit that changes nothing still counts as a use.
        entry.edit(|_| ((), Change::counted(0, Event::HExpire)));
        return Ok(Replay::VERBATIM);
    };
    let changed = retiming.apply(entry, args, &fields, |_| {});
    Ok(retiming.replay(cx.replay, args, &changed))
}

fn hsetex(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let Extended { fields, ttl, must_exist } = Extended::parse(args, Moment::of(cx.db), true)?;
    let entry = cx.db.entry::<Hash>(args.key(1))?.without_expired(fields.names(args));
    let is_allowed = must_exist.is_none_or(|must_exist| {
        let hash = entry.get().unwrap_or(HashView::EMPTY);
        hash.get_all(fields.names(args)).all(|field| field.is_some() == must_exist)
    });
    cx.reply.flag(is_allowed);
    if !is_allowed {
        return Ok(Replay::VERBATIM);
    }
    entry.edit_or_create(|hash| {
        let pairs = fields.indexes().map(|index| (args.key(index), args.word(index + 1)));
        let change = Change::counted(pairs.len(), Event::HSet);
        match ttl {
            Ttl::Keep => {
                pairs.for_each(|(name, value)| _ = hash.set(name, value, cx.limits.hash, true))
            }
            _ => _ = hash.insert_all(pairs, cx.limits.hash),
        }
        ((), change)
    });
    // Valkey wants the options first.
    let pairs = fields.words.clone().map(|index| args.word(index));
    let replay = |log: &mut Replayer| {
        log.instead(|log| {
            with_ttl(log.words([b"HSETEX", args.word(1)]), ttl);
            log.word(b"FIELDS").int(fields.indexes().len() as i64).words(pairs)
        })
    };
    let Ttl::At(deadline) = ttl else { return Ok(replay(cx.replay)) };
    let entry = cx.db.entry::<Hash>(args.key(1)).expect("it was just written");
    let retiming = Retiming::at(deadline, Condition::Any, &entry);
    let changed = retiming.apply(entry, args, &fields, |_| {});
    if retiming.deletes {
        return Ok(retiming.replay(cx.replay, args, &changed));
    }
    Ok(replay(cx.replay))
}
