//! Single bits.

use super::bit_offset;
use crate::collections::string::{Digits, Str};
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::read("getbit", Exactly(3), getbit)
        .flags(&[Flags::FAST])
        .acl(Acl::BITMAP)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .member_at(2)
        .docs("2.2.0", "key offset:int", "Read one bit of a string."),
    Command::write("setbit", Exactly(4), setbit)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::BITMAP)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT)])
        .member_at(2)
        .brief()
        .docs(
            "2.2.0",
            "key offset:int value:int",
            "Change one bit of a string and return what it was.",
        ),
];

fn getbit(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let offset = bit_offset(&args[2], 1, cx.config)?;
    let text = cx.db.get::<Str>(args.key(1))?.unwrap_or_default();
    cx.reply.flag(text.content(&mut Digits::new()).bit(offset));
    Ok(())
}

fn setbit(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let offset = bit_offset(&args[2], 1, cx.config)?;
    let value = match &args[3] {
        b"0" => false,
        b"1" => true,
        _ => return Err(CmdError::BadBit),
    };
    let old = cx.db.entry::<Str>(args.key(1))?.edit_or_create(|text| {
        let grows = offset / 8 >= text.content().len();
        let old = text.set_bit(offset, value);
        (old, Change::when(grows || old != value, Event::SetBit))
    });
    cx.reply.flag(old);
    Ok(())
}
