//! `BITOP`: bitwise operations on whole strings.

use smallvec::SmallVec;

use crate::collections::string::{BitOp, Digits, Str};
use crate::commands::common::portable::replay_value;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::replayed("bitop", AtLeast(4), bitop)
    .flags(&[Flags::DENYOOM])
    .acl(Acl::BITMAP)
    .keys(&[KeySpec::at(2, KeyFlags::OVERWRITE), KeySpec::from(3, KeyFlags::READ)])
    .docs(
        "2.6.0",
        "(AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE) destkey:key key...",
        "Combine strings bit by bit and store the result.",
    )];

type Few<T> = SmallVec<[T; 4]>;

fn bitop(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let op = match (&*args.keyword(1), args.len() - 3) {
        (b"AND", _) => BitOp::And,
        (b"OR", _) => BitOp::Or,
        (b"XOR", _) => BitOp::Xor,
        (b"ONE", _) => BitOp::One,
        (b"NOT", 1) => BitOp::Not,
        (b"NOT", _) => return Err(CmdError::NotNeedsOneSource),
        (b"DIFF", 1) => return Err(CmdError::NeedsTwoSources("DIFF")),
        (b"DIFF", _) => BitOp::Diff,
        (b"DIFF1", 1) => return Err(CmdError::NeedsTwoSources("DIFF1")),
        (b"DIFF1", _) => BitOp::Diff1,
        (b"ANDOR", 1) => return Err(CmdError::NeedsTwoSources("ANDOR")),
        (b"ANDOR", _) => BitOp::AndOr,
        _ => return Err(CmdError::Syntax),
    };
    let result = {
        let mut digits = Few::from_elem(Digits::new(), args.len() - 3);
        let mut sources = Few::new();
        for (key, digits) in args.keys_from(3).zip(&mut digits) {
            sources.push(cx.db.get::<Str>(key)?.unwrap_or_default().content(digits));
        }
        op.apply(&sources)
    };
    cx.reply.count(result.content().len());
    if result.content().is_empty() {
        cx.db.any_entry(args.key(2)).remove();
    } else {
        cx.db.store(args.key(2), result, Event::Set);
    }
    let is_portable = matches!(op, BitOp::And | BitOp::Or | BitOp::Xor | BitOp::Not);
    Ok(if is_portable { Replay::VERBATIM } else { replay_value(cx, args.key(2)) })
}
