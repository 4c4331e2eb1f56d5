//! Text that comes from other nodes. None of it can hold a separator of the node file.

use std::fmt;
use std::net::IpAddr;

use rand::RngExt;
use rand::rngs::SmallRng;

use crate::text::name;

pub(super) const ID_LEN: usize = 40;
/// The size of an address field on the bus, with its closing zero.
pub(super) const HOST_FIELD_LEN: usize = 46;
const MAX_NAME_LEN: usize = 255;

/// The name of a node or of a shard: 40 digits and lower-case letters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id([u8; ID_LEN]);

impl Id {
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut rest = text;
        while let [b'0'..=b'9' | b'a'..=b'z', tail @ ..] = rest {
            rest = tail;
        }
        text.try_into().ok().filter(|_| rest.is_empty()).map(Self)
    }

    pub(super) fn random(rng: &mut SmallRng) -> Self {
        Self(std::array::from_fn(|_| b"0123456789abcdef"[rng.random_range(0..16)]))
    }

    pub fn as_bytes(&self) -> &[u8; ID_LEN] {
        &self.0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("an id is ASCII")
    }
}

/// Where a node is reached: an IP address, or a short name given as `cluster-announce-ip`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Host {
    field: [u8; HOST_FIELD_LEN],
    len: u8,
}

impl Host {
    pub fn parse(text: &[u8]) -> Option<Self> {
        if !(1..HOST_FIELD_LEN).contains(&text.len()) || name::parse(text, name::IN_HOST).is_none()
        {
            return None;
        }
        let mut field = [0; HOST_FIELD_LEN];
        field[..text.len()].copy_from_slice(text);
        Some(Self { field, len: text.len() as u8 })
    }

    pub(super) fn field(&self) -> &[u8; HOST_FIELD_LEN] {
        &self.field
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.field[..usize::from(self.len)]).expect("a host is ASCII")
    }
}

impl From<IpAddr> for Host {
    fn from(ip: IpAddr) -> Self {
        Self::parse(ip.to_canonical().to_string().as_bytes()).expect("an IP address fits")
    }
}

macro_rules! show_as_str {
    ($($type:ty: $trait:ident),*) => {$(
        impl fmt::$trait for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.as_str())
            }
        }
    )*};
}
show_as_str!(Id: Display, Id: Debug, Host: Display, Host: Debug);

/// `text`, if it can be a `cluster-announce-hostname`. Empty means none.
pub fn valid_hostname(text: &[u8]) -> Option<&str> {
    valid_name(text, name::IN_HOSTNAME)
}

/// `text`, if it can be a `cluster-announce-human-nodename`. Empty means none.
pub fn valid_human_name(text: &[u8]) -> Option<&str> {
    valid_name(text, name::IN_NODE_NAME)
}

fn valid_name<'a>(text: &'a [u8], signs: &str) -> Option<&'a str> {
    name::parse(text, signs).filter(|name| name.len() <= MAX_NAME_LEN)
}
