//! `INCREX`: a counter with bounds and a deadline.

use super::counter::{counter, float_text, stored_float, stored_int};
use super::options::{Expiry, replay_set};
use crate::collections::string::{Digits, Str, StrView};
use crate::commands::prelude::*;
use crate::keyspace::Ttl;
use crate::text::extended::Extended;
use crate::text::integer;

pub const COMMANDS: &[Command] = &[counter(Command::replayed("increx", AtLeast(2), increx)).docs(
    "8.8.0",
    "key [BYFLOAT=float:float | BYINT=integer:int] [SATURATE] [LBOUND=lowerbound] \
     [UBOUND=upperbound] [EX=seconds:int | PX=milliseconds:int | EXAT=unix-time-seconds:time \
     | PXAT=unix-time-milliseconds:time | PERSIST] [ENX]",
    "Add to a number within bounds, and change when it expires.",
)];

/// The two kinds of arithmetic.
trait Number: Copy + PartialOrd + From<i64> {
    const EVENT: Event;

    /// The bounds that apply unless others are given.
    fn limits() -> [Self; 2];
    /// `option` is named in the error.
    fn parse(word: &[u8], option: &'static str) -> CmdResult<Self>;
    fn load(text: Option<StrView<'_>>) -> CmdResult<Self>;
    /// The sum, unless it overflows.
    fn plus(self, increment: Self) -> Option<Self>;
    fn distance_from(self, old: Self) -> CmdResult<Self>;
    /// Passes the number as it is stored.
    fn as_string<R>(self, take: impl FnOnce(StrView<'_>) -> R) -> R;
    fn reply(self, reply: &mut Output);
}

impl Number for i64 {
    const EVENT: Event = Event::IncrBy;

    fn limits() -> [Self; 2] {
        [Self::MIN, Self::MAX]
    }

    fn parse(word: &[u8], option: &'static str) -> CmdResult<Self> {
        integer::parse(word).ok_or(CmdError::OptionNotInteger(option))
    }

    fn load(text: Option<StrView<'_>>) -> CmdResult<Self> {
        stored_int(text)
    }

    fn plus(self, increment: Self) -> Option<Self> {
        self.checked_add(increment)
    }

    fn distance_from(self, old: Self) -> CmdResult<Self> {
        self.checked_sub(old).ok_or(CmdError::BadAppliedIncrement("overflow"))
    }

    fn as_string<R>(self, take: impl FnOnce(StrView<'_>) -> R) -> R {
        take(StrView::Int(self))
    }

    fn reply(self, reply: &mut Output) {
        reply.int(self);
    }
}

impl Number for Extended {
    const EVENT: Event = Event::IncrByFloat;

    fn limits() -> [Self; 2] {
        [-Self::MAX, Self::MAX]
    }

    fn parse(word: &[u8], option: &'static str) -> CmdResult<Self> {
        Self::parse(word).ok_or(CmdError::OptionNotFloat(option))
    }

    fn load(text: Option<StrView<'_>>) -> CmdResult<Self> {
        finite(stored_float(text)?).ok_or(CmdError::Infinite("value"))
    }

    fn plus(self, increment: Self) -> Option<Self> {
        finite(self + increment)
    }

    fn distance_from(self, old: Self) -> CmdResult<Self> {
        finite(self - old).ok_or(CmdError::BadAppliedIncrement("be Infinity"))
    }

    fn as_string<R>(self, take: impl FnOnce(StrView<'_>) -> R) -> R {
        take(StrView::Whole(&float_text(self)))
    }

    /// It has more digits than [`Output::double`] would print.
    fn reply(self, reply: &mut Output) {
        let text = float_text(self);
        reply.double_text(&text);
    }
}

fn finite(number: Extended) -> Option<Extended> {
    number.is_finite().then_some(number)
}

#[derive(Clone, Copy)]
enum Increment {
    Int(i64),
    Float(Extended),
}

#[derive(Default)]
struct Request<'a> {
    increment: Option<Increment>,
    /// They are parsed last, in the increment's arithmetic.
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    saturate: bool,
    expiry: Expiry<'a>,
    /// `ENX`: a deadline that the key already has stays.
    keep_deadline: bool,
}

impl<'a> Request<'a> {
    /// No option may be repeated.
    fn parse(args: &Args<'a>) -> CmdResult<Self> {
        let (mut options, mut request) = (args.options(2), Self::default());
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"BYINT" if request.increment.is_none() => {
                    let increment = Number::parse(options.value()?, "Increment")?;
                    request.increment = Some(Increment::Int(increment));
                }
                b"BYFLOAT" if request.increment.is_none() => {
                    let increment = finite(Number::parse(options.value()?, "Increment")?);
                    let increment = increment.ok_or(CmdError::Infinite("BYFLOAT increment"))?;
                    request.increment = Some(Increment::Float(increment));
                }
                b"LBOUND" if request.lower.is_none() => request.lower = Some(options.value()?),
                b"UBOUND" if request.upper.is_none() => request.upper = Some(options.value()?),
                b"SATURATE" if !request.saturate => request.saturate = true,
                b"ENX" if !request.keep_deadline => request.keep_deadline = true,
                keyword if matches!(request.expiry, Expiry::Unspoken) => {
                    request.expiry.read(keyword, b"PERSIST", &mut options)?;
                }
                _ => return Err(CmdError::Syntax),
            }
            if request.keep_deadline && matches!(request.expiry, Expiry::Bare) {
                return Err(CmdError::Syntax);
            }
        }
        Ok(request)
    }

    fn bounds<N: Number>(&self) -> CmdResult<[N; 2]> {
        let [least, most] = N::limits();
        let lower = self.lower.map_or(Ok(least), |word| N::parse(word, "LBOUND"))?;
        let upper = self.upper.map_or(Ok(most), |word| N::parse(word, "UBOUND"))?;
        if lower > upper { Err(CmdError::CrossedBounds) } else { Ok([lower, upper]) }
    }

    fn run<N: Number>(&self, cx: &mut WriteCx<'_>, args: &Args<'_>, by: N) -> CmdResult<Replay> {
        let [lower, upper] = self.bounds::<N>()?;
        if self.keep_deadline && matches!(self.expiry, Expiry::Unspoken) {
            return Err(CmdError::EnxNeedsExpiry);
        }
        let ttl = self.expiry.or_keep(cx.db.now(), "increx")?;
        let entry = cx.db.entry::<Str>(args.key(1))?;
        let old = N::load(entry.get())?;
        let (new, within) = match old.plus(by) {
            Some(sum) if sum > upper => (upper, false),
            Some(sum) if sum < lower => (lower, false),
            Some(sum) => (sum, true),
            None if by > N::from(0) => (upper, false),
            None => (lower, false),
        };
        let refused = !within && !self.saturate;
        let new = if refused { old } else { new };
        cx.reply.array(2);
        new.reply(cx.reply);
        new.distance_from(old)?.reply(cx.reply);
        if refused {
            return Ok(Replay::VERBATIM);
        }

        let ttl = if self.keep_deadline && entry.deadline().is_some() { Ttl::Keep } else { ttl };
        let persists = ttl == Ttl::Clear && entry.deadline().is_some();
        let stored_ttl = if persists { Ttl::Keep } else { ttl };
        new.as_string(|text| entry.put_string(text, stored_ttl, N::EVENT));
        if persists {
            // A step of its own, since it is an event of its own.
            cx.db.any_entry(args.key(1)).persist();
        }
        if !cx.replay.is_wanted() {
            return Ok(Replay::VERBATIM);
        }
        Ok(new.as_string(|text| {
            replay_set(
                cx,
                &args[1],
                |replay| replay.word(&text.contiguous(&mut Digits::new())),
                ttl,
            )
        }))
    }
}

fn increx(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let request = Request::parse(args)?;
    match request.increment.unwrap_or(Increment::Int(1)) {
        Increment::Int(increment) => request.run(cx, args, increment),
        Increment::Float(increment) => request.run(cx, args, increment),
    }
}
