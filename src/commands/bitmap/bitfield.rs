//! `BITFIELD`: integers of any width at any offset.

use smallvec::SmallVec;

use super::bit_offset;
use crate::collections::string::{Content, Digits, Field, Str};
use crate::commands::prelude::*;
use crate::config::Config;
use crate::engine::Options;
use crate::text::integer;

pub const COMMANDS: &[Command] = &[
    Command::write("bitfield", AtLeast(2), bitfield)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::BITMAP)
        .keys(&[KeySpec::at(1, KeyFlags::READ_EDIT.union(KeyFlags::VARIABLE_FLAGS))])
        .key_finder(bitfield_keys)
        .brief()
        .docs(
            "3.2.0",
            "key [GET=(encoding offset:int) | ([OVERFLOW=(WRAP | SAT | FAIL)] \
             (SET=(encoding offset:int value:int) | INCRBY=(encoding offset:int increment:int)))]...",
            "Read, write and add to integers of any width within a string.",
        ),
    Command::read("bitfield_ro", AtLeast(2), bitfield_ro)
        .flags(&[Flags::FAST])
        .acl(Acl::BITMAP)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .docs(
            "6.0.0",
            "key [GET=(encoding offset:int)]...",
            "Read integers of any width within a string.",
        ),
];

#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Get,
    Set(i64),
    Add(i64),
}

/// An integer within a string.
#[derive(Clone, Copy)]
struct Slot {
    field: Field,
    signed: bool,
}

impl Slot {
    /// Reads a type, such as `i16`, and an offset.
    fn parse(options: &mut Options<'_>, config: &Config) -> CmdResult<Self> {
        let (signed, width) = match options.value()? {
            [b'i', width @ ..] => (true, integer::parse(width)),
            [b'u', width @ ..] => (false, integer::parse(width)),
            _ => return Err(CmdError::BadFieldType),
        };
        let width = width.filter(|width| (1..=63 + i64::from(signed)).contains(width));
        let width = width.ok_or(CmdError::BadFieldType)? as u32;
        let offset = match options.value()? {
            [b'#', index @ ..] => bit_offset(index, width, config)?,
            offset => bit_offset(offset, 1, config)?,
        };
        Ok(Self { field: Field { offset, width }, signed })
    }

    /// The number that the low bits of `bits` stand for.
    fn wrap(self, bits: u64) -> i64 {
        let spare = 64 - self.field.width;
        if self.signed {
            (bits << spare) as i64 >> spare
        } else {
            (bits & self.field.mask()) as i64
        }
    }

    fn read(self, content: Content<'_>) -> i64 {
        self.wrap(content.field(self.field))
    }

    fn max(self) -> i64 {
        (self.field.mask() >> u32::from(self.signed)) as i64
    }

    /// What `SET` takes `value` to mean.
    fn assigned(self, value: i64) -> i128 {
        // Redis saturates upwards when the distance to the maximum overflows 64 bits.
        let is_far = self.field.width < 64 && self.max().checked_sub(value).is_none();
        if !self.signed || is_far { (value as u64).into() } else { value.into() }
    }

    /// What to store for `number`, if anything.
    fn fit(self, number: i128, overflow: Overflow) -> Option<i64> {
        let min = if self.signed { !self.max() } else { 0 };
        let nearest = number.clamp(min.into(), self.max().into());
        match overflow {
            Overflow::Wrap => Some(self.wrap(number as u64)),
            Overflow::Fail if nearest != number => None,
            Overflow::Fail | Overflow::Saturate => Some(nearest as i64),
        }
    }
}

struct Step {
    slot: Slot,
    action: Action,
    overflow: Overflow,
}

impl Step {
    /// Replies, and says whether the string changed.
    fn run(&self, text: &mut Str, reply: &mut Output) -> bool {
        let old = self.slot.read(text.content());
        let number = match self.action {
            Action::Get => old.into(),
            Action::Set(value) => self.slot.assigned(value),
            Action::Add(increment) => i128::from(old) + i128::from(increment),
        };
        let Some(new) = self.slot.fit(number, self.overflow) else {
            reply.null();
            return false;
        };
        reply.int(if let Action::Add(_) = self.action { new } else { old });
        if new != old {
            text.set_field(self.slot.field, new as u64);
        }
        new != old
    }
}

type Steps = SmallVec<[Step; 8]>;

fn parse(args: &Args<'_>, config: &Config) -> CmdResult<Steps> {
    let (mut options, mut overflow, mut steps) = (args.options(2), Overflow::Wrap, Steps::new());
    while let Some(keyword) = options.keyword() {
        let (slot, action) = match (&*keyword, options.remaining()) {
            (b"GET", 2..) => (Slot::parse(&mut options, config)?, Action::Get),
            (b"SET", 3..) => (Slot::parse(&mut options, config)?, Action::Set(options.int()?)),
            (b"INCRBY", 3..) => (Slot::parse(&mut options, config)?, Action::Add(options.int()?)),
            (b"OVERFLOW", 1..) => {
                overflow = match options.keyword().as_deref() {
                    Some(b"WRAP") => Overflow::Wrap,
                    Some(b"SAT") => Overflow::Saturate,
                    Some(b"FAIL") => Overflow::Fail,
                    _ => return Err(CmdError::BadOverflow),
                };
                continue;
            }
            _ => return Err(CmdError::Syntax),
        };
        steps.push(Step { slot, action, overflow });
    }
    Ok(steps)
}

/// The length that the string needs for the steps that write, if any does.
fn written_len(steps: &[Step]) -> Option<usize> {
    let writes = steps.iter().filter(|step| step.action != Action::Get);
    writes.map(|step| step.slot.field.bytes().end).max()
}

fn bitfield_keys(args: &Args<'_>) -> Vec<(usize, KeyFlags)> {
    let mut next = 2;
    while next < args.len() {
        next += match (&*args.keyword(next), args.len() - next) {
            (b"GET", 3..) => 3,
            (b"OVERFLOW", 2..) => 2,
            _ => return vec![(1, KeyFlags::READ_EDIT)],
        };
    }
    vec![(1, KeyFlags::READ)]
}

fn read_all(cx: &mut ReadCx<'_>, args: &Args<'_>, steps: &[Step]) -> CmdResult {
    let digits = &mut Digits::new();
    let content = cx.db.get::<Str>(args.key(1))?.unwrap_or_default().content(digits);
    cx.reply.array(steps.len());
    steps.iter().for_each(|step| cx.reply.int(step.slot.read(content)));
    Ok(())
}

fn bitfield_ro(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let steps = parse(args, cx.config)?;
    if written_len(&steps).is_some() {
        return Err(CmdError::BitfieldReadOnly);
    }
    read_all(cx, args, &steps)
}

fn bitfield(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    let steps = parse(args, cx.config)?;
    let Some(len) = written_len(&steps) else {
        return read_all(&mut cx.reading(), args, &steps);
    };
    cx.db.entry::<Str>(args.key(1))?.edit_or_create(|text| {
        // It grows even for a write that then fails.
        let grew = text.grow_to(len);
        cx.reply.array(steps.len());
        let changed = steps.iter().filter(|step| step.run(text, cx.reply)).count();
        ((), Change::counted(changed.max(grew.into()), Event::SetBit))
    });
    Ok(())
}
