//! Counting and finding bits in a range.

use std::ops::Range;

use crate::collections::string::{Digits, Str};
use crate::commands::prelude::*;
use crate::commands::string::{clamped_range, ordered_range};

pub const COMMANDS: &[Command] = &[
    Command::read("bitcount", AtLeast(2), bitcount)
        .acl(Acl::BITMAP)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .docs("2.6.0", "key [start:int end:int [BYTE | BIT]]", "Count the bits that are set."),
    Command::read("bitpos", AtLeast(3), bitpos)
        .acl(Acl::BITMAP)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .docs(
            "2.8.7",
            "key bit:int [start:int [end:int [BYTE | BIT]]]",
            "Find the first bit that is set, or the first that is clear.",
        ),
];

/// An inclusive range, in units of `unit` bits.
struct Span {
    start: i64,
    end: i64,
    unit: usize,
}

impl Span {
    const WHOLE: Self = Self { start: 0, end: -1, unit: 8 };

    /// The bits that it covers in a string of `len` bytes.
    fn bits(&self, len: usize, resolve: fn(i64, i64, usize) -> Range<usize>) -> Range<usize> {
        let units = resolve(self.start, self.end, len * 8 / self.unit);
        units.start * self.unit..units.end * self.unit
    }
}

/// The unit that word `index` names, if there is such a word.
fn unit(args: &Args<'_>, index: usize) -> CmdResult<usize> {
    match args.options(index).keyword().as_deref() {
        None | Some(b"BYTE") => Ok(8),
        Some(b"BIT") => Ok(1),
        _ => Err(CmdError::Syntax),
    }
}

fn bitcount(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let span = match args.len() {
        2 => Span::WHOLE,
        4 | 5 => Span { start: args.int(2)?, end: args.int(3)?, unit: unit(args, 4)? },
        _ => return Err(CmdError::Syntax),
    };
    let text = cx.db.get::<Str>(args.key(1))?.unwrap_or_default();
    let bits = span.bits(text.len(), ordered_range);
    cx.reply.count(text.content(&mut Digits::new()).count_ones(bits));
    Ok(())
}

fn bitpos(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let wanted = match args.int(2)? {
        bit @ (0 | 1) => bit == 1,
        _ => return Err(CmdError::BadSoughtBit),
    };
    let span = match args.len() {
        3 => Span::WHOLE,
        4 => Span { start: args.int(3)?, ..Span::WHOLE },
        5 | 6 => Span { start: args.int(3)?, unit: unit(args, 5)?, end: args.int(4)? },
        _ => return Err(CmdError::Syntax),
    };
    let position = match cx.db.get::<Str>(args.key(1))? {
        Some(text) => {
            let bits = span.bits(text.len(), clamped_range);
            // Without an end, the string counts as followed by zeros.
            let past_end = (!wanted && args.len() < 5 && !bits.is_empty()).then_some(bits.end);
            text.content(&mut Digits::new()).find_bit(wanted, bits).or(past_end)
        }
        None => (!wanted).then_some(0),
    };
    cx.reply.int(position.map_or(-1, |position| position as i64));
    Ok(())
}
