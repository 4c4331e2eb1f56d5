//! The values of the parameters of replication.

use std::fmt;

use super::syntax::{Arity, Choice, Integer, Syntax, words};
use crate::text::name;

/// Where another server listens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// A host name or address, which cannot break the lines and fields that it is shown in.
pub fn parse_host(word: &[u8]) -> Option<String> {
    name::parse(word, name::IN_HOST).filter(|host| (1..256).contains(&host.len())).map(String::from)
}

/// A host, or the empty string for none.
pub struct OptionalHost;

impl Syntax<Option<String>> for OptionalHost {
    fn parse(&self, text: &[u8], _: &Option<String>) -> Result<Option<String>, String> {
        let host = || parse_host(text).ok_or_else(|| "expected a host name or an address".into());
        (!text.is_empty()).then(host).transpose()
    }

    fn print(&self, value: &Option<String>) -> Vec<u8> {
        value.clone().unwrap_or_default().into()
    }

    fn describe(&self) -> String {
        "host name or address, or `\"\"`".into()
    }
}

pub struct Master;

impl Syntax<Option<Endpoint>> for Master {
    const ARITY: Arity = Arity::Several;

    fn parse(&self, text: &[u8], _: &Option<Endpoint>) -> Result<Option<Endpoint>, String> {
        match words(text)[..] {
            [] => Ok(None),
            [no, one] if no.eq_ignore_ascii_case(b"no") && one.eq_ignore_ascii_case(b"one") => {
                Ok(None)
            }
            [host, port] => {
                let host = parse_host(host).ok_or("Invalid master host")?;
                let port = Integer(0, 65535).parse(port, &0).map_err(|_| "Invalid master port")?;
                Ok(Some(Endpoint { host, port }))
            }
            _ => Err("expected a host and a port, or 'no one'".into()),
        }
    }

    fn print(&self, value: &Option<Endpoint>) -> Vec<u8> {
        value.as_ref().map_or(Vec::new(), |Endpoint { host, port }| format!("{host} {port}").into())
    }

    fn describe(&self) -> String {
        "`host port`, or `no one`".into()
    }
}

/// Only `swapdb` makes a difference. The others are kept so that they read back as they were set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisklessLoad {
    Disabled,
    OnEmptyDb,
    SwapDb,
    FlushDb,
    FlushBeforeLoad,
}

pub const DISKLESS_LOADS: Choice<DisklessLoad> = Choice(&[
    ("disabled", DisklessLoad::Disabled),
    ("on-empty-db", DisklessLoad::OnEmptyDb),
    ("swapdb", DisklessLoad::SwapDb),
    ("flushdb", DisklessLoad::FlushDb),
    ("flush-before-load", DisklessLoad::FlushBeforeLoad),
]);
