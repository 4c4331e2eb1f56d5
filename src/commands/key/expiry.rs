//! Setting, reading and removing deadlines.

use crate::commands::common::deadline::TimeForm::{self, Millis, Seconds, UnixMillis, UnixSeconds};
use crate::commands::common::portable::replay_del;
use crate::commands::prelude::*;
use crate::engine::quoted;

const EDITED: &[KeySpec] = &[KeySpec::at(1, KeyFlags::EDIT)];
const READ: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ)];

const fn quick(row: Command, keys: &'static [KeySpec]) -> Command {
    row.flags(&[Flags::FAST]).acl(Acl::KEYSPACE).keys(keys)
}

pub const COMMANDS: &[Command] = &[
    quick(Command::replayed("expire", AtLeast(3), expire), EDITED).docs(
        "1.0.0",
        "key seconds:int [NX | XX | GT | LT]",
        "Make a key expire after a number of seconds.",
    ),
    quick(Command::replayed("pexpire", AtLeast(3), pexpire), EDITED).docs(
        "2.6.0",
        "key milliseconds:int [NX | XX | GT | LT]",
        "Make a key expire after a number of milliseconds.",
    ),
    quick(Command::replayed("expireat", AtLeast(3), expireat), EDITED).docs(
        "1.2.0",
        "key unix-time-seconds:time [NX | XX | GT | LT]",
        "Make a key expire at a Unix time in seconds.",
    ),
    quick(Command::replayed("pexpireat", AtLeast(3), pexpireat), EDITED).docs(
        "2.6.0",
        "key unix-time-milliseconds:time [NX | XX | GT | LT]",
        "Make a key expire at a Unix time in milliseconds.",
    ),
    quick(Command::write("persist", Exactly(2), persist), EDITED).docs(
        "2.2.0",
        "key",
        "Keep a key from expiring.",
    ),
    quick(Command::read("ttl", Exactly(2), |cx, args| tell(cx, args, Seconds)), READ)
        .tips(tips::VARIES)
        .docs("1.0.0", "key", "Tell how many seconds a key has left."),
    quick(Command::read("pttl", Exactly(2), |cx, args| tell(cx, args, Millis)), READ)
        .tips(tips::VARIES)
        .docs("2.6.0", "key", "Tell how many milliseconds a key has left."),
    quick(Command::read("expiretime", Exactly(2), |cx, args| tell(cx, args, UnixSeconds)), READ)
        .docs("7.0.0", "key", "Tell when a key expires, as a Unix time in seconds."),
    quick(Command::read("pexpiretime", Exactly(2), |cx, args| tell(cx, args, UnixMillis)), READ)
        .docs("7.0.0", "key", "Tell when a key expires, as a Unix time in milliseconds."),
];

/// What must hold of a key's present deadline for it to get the new one.
#[derive(Clone, Copy, Default)]
struct Condition {
    absent: bool,
    present: bool,
    extends: bool,
    shortens: bool,
}

impl Condition {
    #[inline]
    fn parse(args: &Args<'_>) -> CmdResult<Self> {
        let (mut condition, mut options) = (Self::default(), args.options(3));
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"NX" => condition.absent = true,
                b"XX" => condition.present = true,
                b"GT" => condition.extends = true,
                b"LT" => condition.shortens = true,
                _ => return Err(CmdError::UnsupportedOption(quoted(options.last()))),
            }
        }
        let Self { absent, present, extends, shortens } = condition;
        if absent && (present || extends || shortens) {
            Err(CmdError::ClashingConditions("NX and XX, GT or LT"))
        } else if extends && shortens {
            Err(CmdError::ClashingConditions("GT and LT"))
        } else {
            Ok(condition)
        }
    }

    #[inline]
    fn allows(self, old: Option<i64>, new: i64) -> bool {
        match old {
            // Having no deadline counts as having the latest one.
            None => !self.present && !self.extends,
            Some(old) => {
                !self.absent && (!self.extends || new > old) && (!self.shortens || new < old)
            }
        }
    }
}

fn expire(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    set_deadline(cx, args, Seconds, "expire")
}

fn pexpire(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    set_deadline(cx, args, Millis, "pexpire")
}

fn expireat(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    set_deadline(cx, args, UnixSeconds, "expireat")
}

fn pexpireat(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    set_deadline(cx, args, UnixMillis, "pexpireat")
}

fn set_deadline(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    form: TimeForm,
    command: &'static str,
) -> CmdResult<Replay> {
    let condition = Condition::parse(args)?;
    let deadline = form.deadline(args.int(2)?, cx.db.now(), command)?;
    let deletes = cx.db.is_due_on_arrival(deadline);
    let entry = cx.db.any_entry(args.key(1));
    let applies = entry.exists() && condition.allows(entry.deadline(), deadline);
    cx.reply.flag(applies);
    if !applies {
        return Ok(Replay::VERBATIM);
    }
    entry.expire(deadline);
    if deletes {
        return Ok(replay_del(cx, &args[1]));
    }
    Ok(cx.replay.instead(|replay| {
        replay.word(b"PEXPIREAT").word(&args[1]).int(deadline).words(args.words_from(3))
    }))
}

fn persist(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    cx.reply.flag(cx.db.any_entry(args.key(1)).persist());
    Ok(())
}

fn tell(cx: &mut ReadCx<'_>, args: &Args<'_>, form: TimeForm) -> CmdResult {
    const NO_KEY: i64 = -2;
    const NO_DEADLINE: i64 = -1;
    cx.reply.int(match cx.db.inspect(args.key(1)).map(|item| item.deadline()) {
        None => NO_KEY,
        Some(None) => NO_DEADLINE,
        Some(Some(deadline)) => form.express(deadline, cx.db.now()),
    });
    Ok(())
}
