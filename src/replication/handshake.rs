//! What a replica says to its master before the stream, and what it makes of the answers.

use super::LinkError;
use crate::config::Config;
use crate::engine::{Bookmark, HistoryId, quoted};
use crate::text::integer;

/// How long the mark is that ends a snapshot of unknown size.
pub const MARK_LEN: usize = 40;

/// One request, which is answered by one line.
pub struct Step {
    pub name: &'static str,
    pub arguments: Vec<Vec<u8>>,
    /// The beginnings of the error replies that do not end the handshake.
    tolerated: &'static [&'static str],
}

impl Step {
    pub fn check(&self, answer: &[u8]) -> Result<(), LinkError> {
        let mut accepted = self.tolerated.iter().chain(&["+"]);
        match accepted.any(|start| answer.starts_with(start.as_bytes())) {
            true => Ok(()),
            false => Err(LinkError::Refused(self.name, quoted(answer))),
        }
    }
}

pub fn steps(config: &Config) -> Vec<Step> {
    let replconf = |words: &[&str]| Step {
        name: "REPLCONF",
        arguments: words.iter().map(|word| word.as_bytes().to_vec()).collect(),
        tolerated: &["-"],
    };
    let port = match config.replica_announce_port {
        0 if config.tls_replication && config.tls_port != 0 => config.tls_port,
        0 => config.port,
        announced => announced,
    };
    // Before the login, a refusal shows just as well that the master is there.
    let tolerated = &["-NOAUTH", "-NOPERM", "-ERR operation not permitted"];
    let mut steps = vec![Step { name: "PING", arguments: Vec::new(), tolerated }];
    if !config.masterauth.is_empty() {
        let words =
            [&config.masteruser, &config.masterauth].into_iter().filter(|it| !it.is_empty());
        steps.push(Step { name: "AUTH", arguments: words.cloned().collect(), tolerated: &[] });
    }
    steps.push(replconf(&["listening-port", &port.to_string()]));
    steps.extend(config.replica_announce_ip.iter().map(|host| replconf(&["ip-address", host])));
    steps.push(replconf(&["capa", "eof", "capa", "psync2", "capa", "ruddle"]));
    // Without this, Valkey sends a format that cannot hold hash fields with deadlines.
    steps.push(replconf(&["version", "9.0.0"]));
    steps
}

/// The answer to `PSYNC`.
#[derive(Debug, PartialEq, Eq)]
pub enum Offer {
    Resume(Option<HistoryId>),
    FullSync(HistoryId, u64),
}

impl Offer {
    pub fn parse(line: &[u8]) -> Result<Self, LinkError> {
        let words: Vec<_> = line.split(|byte| *byte == b' ').collect();
        let offer = match words[..] {
            [b"+CONTINUE"] => Some(Self::Resume(None)),
            [b"+CONTINUE", id] => HistoryId::parse(id).map(|id| Self::Resume(Some(id))),
            [b"+FULLRESYNC", id, at] => HistoryId::parse(id)
                .zip(Bookmark::parse_offset(at))
                .map(|(id, offset)| Self::FullSync(id, offset)),
            _ => None,
        };
        offer.ok_or_else(|| LinkError::Refused("PSYNC", quoted(line)))
    }
}

/// How the end of the snapshot will be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Length(u64),
    /// The master sends nothing after the mark until it gets a report.
    UntilMark([u8; MARK_LEN]),
}

impl Extent {
    pub fn parse(line: &[u8]) -> Result<Self, LinkError> {
        let extent = match (line.strip_prefix(b"$EOF:"), line.strip_prefix(b"$")) {
            (Some(mark), _) => mark.try_into().ok().map(Self::UntilMark),
            (_, length) => {
                length.and_then(integer::parse).and_then(|it| it.try_into().ok()).map(Self::Length)
            }
        };
        extent.ok_or_else(|| LinkError::Refused("PSYNC", quoted(line)))
    }
}
