//! The options that `SET`, `MSETEX`, `GETEX` and `INCREX` have in common.

use crate::commands::common::deadline::TimeForm;
use crate::commands::common::portable::replay_del;
use crate::commands::prelude::*;
use crate::engine::{Options, Replayer, parse_int};
use crate::keyspace::{Keyspace, Ttl};

/// What a command was told about the key's deadline. The time is checked after the syntax.
#[derive(Clone, Copy, Debug, Default)]
pub enum Expiry<'a> {
    #[default]
    Unspoken,
    /// The command's option without a time: `KEEPTTL` or `PERSIST`.
    Bare,
    Timed(TimeForm, &'a [u8]),
}

impl<'a> Expiry<'a> {
    /// Reads an option, which must be about expiry. It may repeat an earlier one.
    #[inline]
    pub fn read(&mut self, keyword: &[u8], bare: &[u8], options: &mut Options<'a>) -> CmdResult {
        *self = match (TimeForm::of_keyword(keyword), *self) {
            (Some(form), Self::Unspoken) => Self::Timed(form, options.value()?),
            (Some(form), Self::Timed(old, _)) if form == old => Self::Timed(form, options.value()?),
            (None, Self::Unspoken | Self::Bare) if keyword == bare => Self::Bare,
            _ => return Err(CmdError::Syntax),
        };
        Ok(())
    }

    /// For a command that clears the deadline unless it is told `KEEPTTL`.
    #[inline]
    pub fn or_clear(self, now: i64, command: &'static str) -> CmdResult<Ttl> {
        match self {
            Self::Unspoken => Ok(Ttl::Clear),
            Self::Bare => Ok(Ttl::Keep),
            Self::Timed(form, time) => match parse_int(time)? {
                time @ 1.. => Ok(Ttl::At(form.deadline(time, now, command)?)),
                _ => Err(CmdError::BadExpireTime(command)),
            },
        }
    }

    /// For a command that keeps the deadline unless it is told `PERSIST`.
    #[inline]
    pub fn or_keep(self, now: i64, command: &'static str) -> CmdResult<Ttl> {
        match self {
            Self::Unspoken => Ok(Ttl::Keep),
            Self::Bare => Ok(Ttl::Clear),
            Self::Timed(..) => self.or_clear(now, command),
        }
    }
}

/// Whether a key must exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Either,
    Absent,
    Present,
}

impl Presence {
    /// Takes `NX` or `XX`, which exclude each other.
    #[inline]
    pub fn require(&mut self, wanted: Self) -> CmdResult {
        match std::mem::replace(self, wanted) {
            old if old == Self::Either || old == wanted => Ok(()),
            _ => Err(CmdError::Syntax),
        }
    }

    #[inline]
    pub fn allows(self, exists: bool) -> bool {
        self != if exists { Self::Absent } else { Self::Present }
    }
}

/// Whether `ttl` deletes the key that gets it.
#[inline]
pub fn is_due(db: &Keyspace, ttl: Ttl) -> bool {
    matches!(ttl, Ttl::At(deadline) if db.is_due_on_arrival(deadline))
}

/// Adds the option that gives `ttl` whenever it is replayed.
pub fn with_ttl(replay: &mut Replayer, ttl: Ttl) -> &mut Replayer {
    match ttl {
        Ttl::Clear => replay,
        Ttl::Keep => replay.word(b"KEEPTTL"),
        Ttl::At(deadline) => replay.word(b"PXAT").int(deadline),
    }
}

/// Replays a write of one string as its outcome.
#[inline]
pub fn replay_set(
    cx: &mut WriteCx<'_>,
    key: &[u8],
    value: impl FnOnce(&mut Replayer) -> &mut Replayer,
    ttl: Ttl,
) -> Replay {
    if cx.replay.is_wanted() && is_due(cx.db, ttl) {
        return replay_del(cx, key);
    }
    cx.replay.instead(|replay| with_ttl(value(replay.words([b"SET", key])), ttl))
}
