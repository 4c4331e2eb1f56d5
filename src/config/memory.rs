//! The values of the parameters that limit memory.

use super::syntax::{Choice, Size, Syntax};
use crate::text::integer;

/// Which keys go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coldness {
    LeastRecentlyUsed,
    LeastRecentlyModified,
    LeastFrequentlyUsed,
    Random,
    NearestDeadline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    NoEviction,
    AllKeys(Coldness),
    /// Only keys with a deadline are evicted.
    Volatile(Coldness),
}

impl Policy {
    pub fn coldness(self) -> Option<Coldness> {
        match self {
            Self::NoEviction => None,
            Self::AllKeys(coldness) | Self::Volatile(coldness) => Some(coldness),
        }
    }

    pub fn name(self) -> &'static str {
        POLICIES.0.iter().find(|(_, policy)| *policy == self).expect("it was parsed").0
    }
}

pub const POLICIES: Choice<Policy> = Choice(&[
    ("volatile-lru", Policy::Volatile(Coldness::LeastRecentlyUsed)),
    ("volatile-lfu", Policy::Volatile(Coldness::LeastFrequentlyUsed)),
    ("volatile-random", Policy::Volatile(Coldness::Random)),
    ("volatile-ttl", Policy::Volatile(Coldness::NearestDeadline)),
    ("volatile-lrm", Policy::Volatile(Coldness::LeastRecentlyModified)),
    ("allkeys-lru", Policy::AllKeys(Coldness::LeastRecentlyUsed)),
    ("allkeys-lfu", Policy::AllKeys(Coldness::LeastFrequentlyUsed)),
    ("allkeys-random", Policy::AllKeys(Coldness::Random)),
    ("allkeys-lrm", Policy::AllKeys(Coldness::LeastRecentlyModified)),
    ("noeviction", Policy::NoEviction),
]);

/// A number of bytes, or a part of `maxmemory`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Bytes(usize),
    Percent(u8),
}

impl Share {
    pub fn of(self, maxmemory: usize) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => (maxmemory as u128 * u128::from(percent) / 100) as usize,
        }
    }
}

pub struct SizeOrPercent;

impl Syntax<Share> for SizeOrPercent {
    fn parse(&self, text: &[u8], _: &Share) -> Result<Share, String> {
        const NEITHER: &str = "argument must be a memory or percent value";
        match text.strip_suffix(b"%").map(integer::parse) {
            None => Size(0, i64::MAX).parse(text, &0).map(Share::Bytes).map_err(|_| NEITHER.into()),
            Some(Some(0)) => Ok(Share::Bytes(0)),
            Some(Some(percent @ 1..=100)) => Ok(Share::Percent(percent as u8)),
            Some(Some(101..)) => Err("percentage argument must be less or equal to 100".into()),
            Some(_) => Err(NEITHER.into()),
        }
    }

    fn print(&self, value: &Share) -> Vec<u8> {
        match value {
            Share::Bytes(bytes) => bytes.to_string().into(),
            Share::Percent(percent) => format!("{percent}%").into(),
        }
    }

    fn describe(&self) -> String {
        "a size, or a percentage such as `10%`".into()
    }
}
