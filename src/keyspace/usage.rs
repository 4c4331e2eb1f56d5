//! The three bytes in which a key remembers its use.
//!
//! They hold either the second of its last use, or a logarithmic count of uses with the minute of
//! the last one. The eviction policy decides which.

use std::cell::RefCell;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::config::{Coldness, Config};

pub(super) type Stamp = [u8; 3];

/// A new key's count, which lets it outlive keys that have fallen out of use.
const FIRST_COUNT: u8 = 5;
const SECONDS: u32 = 0xff_ffff;
/// A longer idle time counts as this, which stays two weeks short of where the stamp wraps.
const LONGEST_IDLE_SECONDS: u64 = 180 * 24 * 60 * 60;

/// What a stamp says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    IdleSeconds(u64),
    Frequency(u8),
}

/// Reads stamps as of one instant.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reading {
    now_seconds: i64,
    counts: bool,
    decay_minutes: u32,
}

impl Reading {
    #[inline]
    pub fn of(self, stamp: Stamp) -> Use {
        match self.counts {
            true => Use::Frequency(self.count(stamp)),
            false => Use::IdleSeconds(self.idle_seconds(stamp).into()),
        }
    }

    /// Lower for a key that is less worth keeping.
    #[inline]
    pub fn warmth(self, stamp: Stamp) -> u32 {
        match self.counts {
            true => u32::from(self.count(stamp)) << 16 | u32::from(!self.idle_minutes(stamp)),
            false => SECONDS - self.idle_seconds(stamp),
        }
    }

    /// A stamp from the future, after the clock was set back, counts as just made.
    #[inline]
    fn idle_seconds(self, [low, middle, high]: Stamp) -> u32 {
        const A_WEEK: u32 = 7 * 24 * 60 * 60;
        let then = u32::from_le_bytes([low, middle, high, 0]);
        let idle = (self.now_seconds as u32).wrapping_sub(then) & SECONDS;
        if idle > SECONDS - A_WEEK { 0 } else { idle }
    }

    #[inline]
    fn idle_minutes(self, [_, low, high]: Stamp) -> u16 {
        ((self.now_seconds / 60) as u16).wrapping_sub(u16::from_le_bytes([low, high]))
    }

    #[inline]
    fn count(self, stamp: Stamp) -> u8 {
        let periods = u32::from(self.idle_minutes(stamp)).checked_div(self.decay_minutes);
        u32::from(stamp[0]).saturating_sub(periods.unwrap_or(0)) as u8
    }

    #[inline]
    fn stamp(self, used: Option<Use>) -> Stamp {
        let [minute_low, minute_high, ..] = (self.now_seconds / 60).to_le_bytes();
        let idle = match used {
            Some(Use::Frequency(count)) if self.counts => return [count, minute_low, minute_high],
            _ if self.counts => return [FIRST_COUNT, minute_low, minute_high],
            Some(Use::IdleSeconds(idle)) => idle.min(LONGEST_IDLE_SECONDS) as i64,
            _ => 0,
        };
        let [low, middle, high, ..] = (self.now_seconds - idle).to_le_bytes();
        [low, middle, high]
    }
}

/// Makes stamps.
#[derive(Debug)]
pub struct Usage {
    pub(super) reading: Reading,
    /// A new key's.
    pub(super) fresh: Stamp,
    /// Whether every use gives a key that same stamp.
    is_simple: bool,
    is_touching: bool,
    coldness: Option<Coldness>,
    log_factor: u64,
    rng: RefCell<SmallRng>,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            reading: Reading::default(),
            fresh: Stamp::default(),
            is_simple: true,
            is_touching: true,
            coldness: None,
            log_factor: 0,
            rng: RefCell::new(SmallRng::seed_from_u64(0)),
        }
    }
}

impl Usage {
    pub fn configure(&mut self, config: &Config) {
        (self.coldness, self.log_factor) =
            (config.maxmemory_policy.coldness(), config.lfu_log_factor);
        self.reading.counts = self.coldness == Some(Coldness::LeastFrequentlyUsed);
        self.reading.decay_minutes = config.lfu_decay_time;
        self.fresh = self.reading.stamp(None);
        self.decide_if_simple();
    }

    /// Whether the running client's commands count as uses.
    #[inline]
    pub fn set_touching(&mut self, is_touching: bool) {
        if self.is_touching != is_touching {
            self.is_touching = is_touching;
            self.decide_if_simple();
        }
    }

    /// Whether keys can be evicted.
    #[inline(always)]
    pub(super) fn has_policy(&self) -> bool {
        self.coldness.is_some()
    }

    fn decide_if_simple(&mut self) {
        self.is_simple = self.is_touching && !self.reading.counts && !self.ignores_reads();
    }

    fn ignores_reads(&self) -> bool {
        self.coldness == Some(Coldness::LeastRecentlyModified)
    }

    #[inline]
    pub(super) fn set_now(&mut self, now_ms: i64) {
        if self.reading.now_seconds != now_ms / 1000 {
            self.reading.now_seconds = now_ms / 1000;
            self.fresh = self.reading.stamp(None);
        }
    }

    /// For a snapshot, if eviction goes by the stamps.
    pub(super) fn worth_saving(&self) -> Option<Reading> {
        let ignores = matches!(self.coldness?, Coldness::Random | Coldness::NearestDeadline);
        (!ignores).then_some(self.reading)
    }

    /// The stamp of a key that comes from elsewhere.
    #[inline]
    pub(super) fn restored(&self, used: Option<Use>) -> Stamp {
        if used.is_none() { self.fresh } else { self.reading.stamp(used) }
    }

    #[inline(always)]
    pub(super) fn after_read(&self, old: Stamp) -> Stamp {
        match self.is_simple {
            true => self.fresh,
            false if self.is_touching => self.after_touch(old),
            false => old,
        }
    }

    /// What a write makes of `used`, which [`Self::after_read`] gave when it found the key.
    #[inline(always)]
    pub(super) fn after_change(&self, used: Stamp) -> Stamp {
        if self.is_simple || self.ignores_reads() { self.fresh } else { used }
    }

    /// Like [`Self::after_read`], whatever the client has asked for.
    #[inline(never)]
    pub(super) fn after_touch(&self, old: Stamp) -> Stamp {
        if !self.reading.counts {
            return if self.ignores_reads() { old } else { self.fresh };
        }
        let count = self.reading.count(old);
        let odds = u64::from(count.saturating_sub(FIRST_COUNT)) * self.log_factor + 1;
        let rises = self.rng.borrow_mut().random_range(0..odds) == 0;
        [count.saturating_add(u8::from(rises)), self.fresh[1], self.fresh[2]]
    }
}
