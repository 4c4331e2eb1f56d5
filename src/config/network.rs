//! The compound values that describe listeners and connections.

use std::fmt;
use std::net::IpAddr;

use super::syntax::{Arity, INT_MAX, Integer, Size, Syntax, words};
use crate::text::name;

/// What a listener binds to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// `*`
    AnyV4,
    /// `::*`
    AnyV6,
    Ip(IpAddr),
    /// Anything else, for the system's resolver.
    Name(String),
}

/// One word of `bind`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BindAddress {
    pub host: Host,
    /// Written with a leading `-`: the server starts even if the machine lacks this address.
    pub optional: bool,
}

pub fn every_interface() -> Vec<BindAddress> {
    vec![
        BindAddress { host: Host::AnyV4, optional: false },
        BindAddress { host: Host::AnyV6, optional: true },
    ]
}

impl BindAddress {
    fn parse(word: &[u8]) -> Option<Self> {
        let word = str::from_utf8(word).ok()?;
        let (optional, word) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
        let host = match (word, word.parse()) {
            ("*", _) => Host::AnyV4,
            ("::*", _) => Host::AnyV6,
            (_, Ok(address)) => Host::Ip(address),
            _ if !word.is_empty() && name::parse(word.as_bytes(), name::IN_HOST).is_some() => {
                Host::Name(word.into())
            }
            _ => return None,
        };
        Some(Self { host, optional })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AnyV4 => f.write_str("*"),
            Self::AnyV6 => f.write_str("::*"),
            Self::Ip(address) => address.fmt(f),
            Self::Name(name) => f.write_str(name),
        }
    }
}

impl fmt::Display for BindAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.optional { "-" } else { "" }, self.host)
    }
}

/// A list of [`BindAddress`]es.
pub struct Addresses;

impl Syntax<Vec<BindAddress>> for Addresses {
    const ARITY: Arity = Arity::Several;

    fn parse(&self, text: &[u8], _: &Vec<BindAddress>) -> Result<Vec<BindAddress>, String> {
        let addresses: Option<_> = words(text).into_iter().map(BindAddress::parse).collect();
        addresses.ok_or_else(|| "expected IP addresses or host names, separated by spaces".into())
    }

    fn print(&self, value: &Vec<BindAddress>) -> Vec<u8> {
        value.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ").into()
    }

    fn describe(&self) -> String {
        "addresses or host names".into()
    }
}

/// How much unsent output one client may have. Zero bytes means no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferLimit {
    /// Bytes at which the client is disconnected at once.
    pub hard: usize,
    /// Bytes at which it is disconnected after `soft_seconds` without relief.
    pub soft: usize,
    pub soft_seconds: u64,
}

/// A [`BufferLimit`] for each class of client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferLimits {
    pub normal: BufferLimit,
    pub replica: BufferLimit,
    pub pubsub: BufferLimit,
}

impl Default for BufferLimits {
    fn default() -> Self {
        Self {
            normal: BufferLimit::default(),
            replica: BufferLimit { hard: 256 << 20, soft: 64 << 20, soft_seconds: 60 },
            pubsub: BufferLimit { hard: 32 << 20, soft: 8 << 20, soft_seconds: 60 },
        }
    }
}

/// Groups of class, hard limit, soft limit and seconds. A class left out keeps its limits.
pub struct LimitsByClass;

impl Syntax<BufferLimits> for LimitsByClass {
    const ARITY: Arity = Arity::Several;

    fn parse(&self, text: &[u8], current: &BufferLimits) -> Result<BufferLimits, String> {
        let failure = |what| format!("{what} in buffer limit configuration.");
        let bad_number = |_| failure("Error in hard, soft or soft_seconds setting");
        let words = words(text);
        let (groups, []) = words.as_chunks() else {
            return Err(failure("Wrong number of arguments"));
        };
        let mut limits = *current;
        for [class, hard, soft, seconds] in groups {
            let limit = match &class.to_ascii_lowercase()[..] {
                b"normal" => &mut limits.normal,
                b"replica" | b"slave" => &mut limits.replica,
                b"pubsub" => &mut limits.pubsub,
                _ => return Err(failure("Invalid client class specified")),
            };
            *limit = BufferLimit {
                hard: Size(0, i64::MAX).parse(hard, &0).map_err(bad_number)?,
                soft: Size(0, i64::MAX).parse(soft, &0).map_err(bad_number)?,
                soft_seconds: Integer(0, INT_MAX).parse(seconds, &0).map_err(bad_number)?,
            };
        }
        Ok(limits)
    }

    fn print(&self, value: &BufferLimits) -> Vec<u8> {
        [("normal", value.normal), ("slave", value.replica), ("pubsub", value.pubsub)]
            .map(|(class, limit)| {
                format!("{class} {} {} {}", limit.hard, limit.soft, limit.soft_seconds)
            })
            .join(" ")
            .into()
    }

    fn describe(&self) -> String {
        "`class hard soft seconds` ...".into()
    }
}
