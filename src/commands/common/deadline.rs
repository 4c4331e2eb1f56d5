//! The four ways to say when a key expires.

use crate::commands::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeForm {
    Seconds,
    Millis,
    UnixSeconds,
    UnixMillis,
}

impl TimeForm {
    /// The form that an option such as `EX` introduces.
    #[inline]
    pub fn of_keyword(keyword: &[u8]) -> Option<Self> {
        match keyword {
            b"EX" => Some(Self::Seconds),
            b"PX" => Some(Self::Millis),
            b"EXAT" => Some(Self::UnixSeconds),
            b"PXAT" => Some(Self::UnixMillis),
            _ => None,
        }
    }

    /// The deadline in Unix milliseconds. `command` is named if it overflows.
    #[inline]
    pub fn deadline(self, time: i64, now: i64, command: &'static str) -> CmdResult<i64> {
        let deadline = match self {
            Self::Seconds => time.checked_mul(1000).and_then(|millis| millis.checked_add(now)),
            Self::Millis => time.checked_add(now),
            Self::UnixSeconds => time.checked_mul(1000),
            Self::UnixMillis => Some(time),
        };
        deadline.ok_or(CmdError::BadExpireTime(command))
    }

    /// A deadline in this form, to the nearest unit and not below zero.
    #[inline]
    pub fn express(self, deadline: i64, now: i64) -> i64 {
        let origin = if matches!(self, Self::Seconds | Self::Millis) { now } else { 0 };
        let millis = deadline.saturating_sub(origin).max(0);
        match self {
            Self::Millis | Self::UnixMillis => millis,
            Self::Seconds | Self::UnixSeconds => ((millis as u64 + 500) / 1000) as i64,
        }
    }
}
