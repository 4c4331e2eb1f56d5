//! Fields as counters.

use std::iter::once;

use crate::collections::hash::Hash;
use crate::commands::prelude::*;
use crate::text::extended::Extended;
use crate::text::integer;

pub const COMMANDS: &[Command] = &[
    Command::write("hincrby", Exactly(4), hincrby)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .member_at(2)
        .docs("2.0.0", "key field increment:int", "Add an integer to a field, which starts at 0."),
    Command::replayed("hincrbyfloat", Exactly(4), hincrbyfloat)
        .flags(&[Flags::DENYOOM, Flags::FAST])
        .acl(Acl::HASH)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .member_at(2)
        .docs(
            "2.6.0",
            "key field increment:float",
            "Add any number to a field, which starts at 0.",
        ),
];

/// Sets the field in word 2 to what `make` derives from its value.
#[inline]
fn update_field<'v>(
    cx: &mut WriteCx<'_>,
    args: &Args<'_>,
    event: Event,
    make: impl FnOnce(Option<&[u8]>) -> CmdResult<&'v [u8]>,
) -> CmdResult {
    cx.db.entry::<Hash>(args.key(1))?.without_expired(once(args.key(2))).edit_or_create(|hash| {
        let outcome = hash.update(args.key(2), cx.limits.hash, make);
        let change = Change::when(outcome.is_ok(), event);
        (outcome.map(drop), change)
    })
}

fn hincrby(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let increment = args.int(3)?;
    let (mut sum, mut digits) = (0, itoa::Buffer::new());
    update_field(cx, args, Event::HIncrBy, |old| {
        let old = old.map_or(Some(0), integer::parse).ok_or(CmdError::FieldNotInteger)?;
        sum = old.checked_add(increment).ok_or(CmdError::Overflow)?;
        Ok(digits.format(sum).as_bytes())
    })?;
    cx.reply.int(sum);
    Ok(())
}

fn hincrbyfloat(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let increment = Extended::parse(args.word(3)).ok_or(CmdError::NotFloat)?;
    if !increment.is_finite() {
        return Err(CmdError::IncrementNotFinite);
    }
    let mut text = Vec::with_capacity(48);
    update_field(cx, args, Event::HIncrByFloat, |old| {
        let old = old.map_or(Some(Extended::ZERO), Extended::parse);
        let sum = old.ok_or(CmdError::FieldNotFloat)? + increment;
        if !sum.is_finite() {
            return Err(CmdError::NotFinite);
        }
        sum.write_to(&mut text);
        Ok(&text)
    })?;
    cx.reply.bulk(&text);
    Ok(cx.replay.instead(|log| {
        let hash = cx.db.peek(args.key(1)).and_then(|item| item.typed::<Hash>().ok());
        match hash.and_then(|hash| hash.field(args.key(2))?.deadline) {
            Some(_) => log.words([b"HSETEX", args.word(1), b"KEEPTTL", b"FIELDS", b"1"]),
            None => log.words([b"HSET", args.word(1)]),
        };
        log.words([args.word(2), &text])
    }))
}
