//! Strings as numbers.

use super::options::replay_set;
use crate::collections::string::{Digits, Str, StrView};
use crate::commands::prelude::*;
use crate::keyspace::Ttl;
use crate::text::extended::Extended;

/// What the rows of all counters have in common.
pub const fn counter(command: Command) -> Command {
    const KEY: &[KeySpec] = &[KeySpec::at(1, KeyFlags::READ_EDIT)];
    command.flags(&[Flags::DENYOOM, Flags::FAST]).acl(Acl::STRING).keys(KEY)
}

pub const COMMANDS: &[Command] = &[
    counter(Command::write("incr", Exactly(2), |cx, args| add(cx, args, 1))).docs(
        "1.0.0",
        "key",
        "Add one to an integer, which starts at zero.",
    ),
    counter(Command::write("decr", Exactly(2), |cx, args| add(cx, args, -1))).docs(
        "1.0.0",
        "key",
        "Take one from an integer, which starts at zero.",
    ),
    counter(Command::write("incrby", Exactly(3), |cx, args| add(cx, args, args.int(2)?))).docs(
        "1.0.0",
        "key increment:int",
        "Add to an integer, which starts at zero.",
    ),
    counter(Command::write("decrby", Exactly(3), decrby)).docs(
        "1.0.0",
        "key decrement:int",
        "Take from an integer, which starts at zero.",
    ),
    counter(Command::replayed("incrbyfloat", Exactly(3), incrbyfloat)).docs(
        "2.6.0",
        "key increment:float",
        "Add to a decimal number, which starts at zero.",
    ),
];

#[inline(always)]
pub fn stored_int(text: Option<StrView<'_>>) -> CmdResult<i64> {
    match text.map_or(Some(0), StrView::to_int) {
        Some(number) => Ok(number),
        None => Err(CmdError::NotInteger),
    }
}

pub fn stored_float(text: Option<StrView<'_>>) -> CmdResult<Extended> {
    match text.unwrap_or(StrView::Int(0)) {
        StrView::Int(number) => Ok(number.into()),
        text => (text.content(&mut Digits::new()).flat().and_then(Extended::parse))
            .ok_or(CmdError::NotFloat),
    }
}

pub fn float_text(number: Extended) -> Vec<u8> {
    let mut text = Vec::with_capacity(48);
    number.write_to(&mut text);
    text
}

fn add(cx: &mut WriteCx<'_>, args: &Args<'_>, increment: i64) -> CmdResult {
    let entry = cx.db.entry::<Str>(args.key(1))?;
    let Some(sum) = stored_int(entry.get())?.checked_add(increment) else {
        return Err(CmdError::Overflow);
    };
    entry.put_string(StrView::Int(sum), Ttl::Keep, Event::IncrBy);
    cx.reply.int(sum);
    Ok(())
}

fn decrby(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    // Redis 6 lets the negation wrap, and propagates the command.
    let wrapped = cx.db.is_replaying().then_some(i64::MIN);
    add(cx, args, args.int(2)?.checked_neg().or(wrapped).ok_or(CmdError::DecrementOverflow)?)
}

fn incrbyfloat(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let entry = cx.db.entry::<Str>(args.key(1))?;
    let sum = stored_float(entry.get())? + Extended::parse(&args[2]).ok_or(CmdError::NotFloat)?;
    if !sum.is_finite() {
        return Err(CmdError::NotFinite);
    }
    let text = float_text(sum);
    entry.put_string(StrView::Whole(&text), Ttl::Keep, Event::IncrByFloat);
    cx.reply.bulk(&text);
    Ok(replay_set(cx, &args[1], |replay| replay.word(&text), Ttl::Keep))
}
