//! What the blocking commands share: their timeout, and asking to wait.

use std::ops::Range;

use crate::commands::prelude::*;
use crate::engine::{Awaited, Block};
use crate::text::extended::Extended;
use crate::text::{float, integer};

/// The keys of a command whose last word is its timeout.
pub const KEYS_BEFORE_TIMEOUT: &[KeySpec] = &[KeySpec::range(1, -2, 1, KeyFlags::TAKE)];
/// The keys of a command that starts with its timeout and their number.
pub const KEYS_AFTER_TIMEOUT: &[KeySpec] = &[KeySpec::counted(2, 1, KeyFlags::TAKE)];

#[derive(Clone, Copy, Debug)]
pub struct Timeout {
    /// In Unix milliseconds.
    deadline: Option<i64>,
}

impl Timeout {
    /// Reads a number of seconds, rounded up to a millisecond. Zero means for ever.
    #[inline]
    pub fn parse(word: &[u8], now: i64) -> CmdResult<Self> {
        let seconds =
            float::parse(word).or_else(|| extreme(word)).ok_or(CmdError::TimeoutNotFloat)?;
        // Binary rounding puts some whole numbers of milliseconds just above themselves.
        let millis = (seconds * 1000.0 * (1.0 - f64::EPSILON)).ceil() as i64;
        Ok(Self { deadline: deadline_after(millis, now)? })
    }

    /// Asks to run again when one of the words `keys` holds the type. The handler still writes
    /// the reply for where it cannot wait.
    pub fn block(self, cx: &mut WriteCx<'_>, keys: Range<usize>, awaited: Awaited) -> Replay {
        *cx.block = Some(Block::new(keys, awaited, self.deadline));
        Replay::VERBATIM
    }
}

/// The deadline that a timeout in whole milliseconds sets. Zero sets none.
pub fn parse_millis(word: &[u8], now: i64) -> CmdResult<Option<i64>> {
    deadline_after(integer::parse(word).ok_or(CmdError::TimeoutNotInteger)?, now)
}

#[inline]
fn deadline_after(millis: i64, now: i64) -> CmdResult<Option<i64>> {
    match millis {
        ..0 => Err(CmdError::NegativeTimeout),
        0 => Ok(None),
        _ => millis.checked_add(now).map(Some).ok_or(CmdError::TimeoutOutOfRange),
    }
}

/// Timeouts have the range of a `long double`. One too small for a double still is not zero.
#[cold]
fn extreme(word: &[u8]) -> Option<f64> {
    let nearest = Extended::parse(word).and(float::parse_lenient(word))?;
    Some(nearest + f64::MIN_POSITIVE.copysign(nearest))
}
