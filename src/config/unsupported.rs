//! Parameters that promise something Ruddle does not do, and so must stay off.

use super::parameter::Access::{self, Hidden, Mutable, StartUp};
use super::parameter::Kind::{self, Choice, Flag, Integer, Text, Words};
use super::parameter::{Parameter, Role};

const fn row(
    names: &'static str,
    access: Access,
    kind: Kind,
    off: &'static [&'static str],
    reason: &'static str,
) -> Parameter {
    Parameter { names, access, role: Role::Unsupported { kind, off, reason } }
}

const ONE_LOG_FORMAT: &str = "Ruddle has one log format";

#[rustfmt::skip]
pub const PARAMETERS: &[Parameter] = &[
    row("import-mode", Mutable, Flag, &["no"], "Ruddle does not suspend expiry"),
    row("locale-collate", Mutable, Text, &["", "C", "POSIX", "C.UTF-8"],
        "Ruddle compares strings byte by byte"),
    row("hash-seed", StartUp, Text, &[""], "Ruddle always seeds its hash tables at random"),

    row("sentinel", Hidden, Words, &[""], "Ruddle is not a Sentinel"),

    row("loadmodule", Hidden, Words, &[""], "Ruddle does not load modules"),

    row("rdma-port", Mutable, Integer(0, 65535), &["0"], "Ruddle does not speak RDMA"),
    row("mptcp", StartUp, Flag, &["no"], "Ruddle does not speak Multipath TCP"),
    row("gopher-enabled", Hidden, Flag, &["no"], "Ruddle does not speak Gopher"),
    row("socket-mark-id", StartUp, Integer(0, u32::MAX as i64), &["0"],
        "Ruddle does not mark its sockets"),
    row("unixsocketgroup", StartUp, Text, &[""], "Ruddle does not change its socket's group"),

    row("log-format", Mutable, Choice("legacy logfmt json"), &["legacy"], ONE_LOG_FORMAT),
    row("log-timestamp-format", Mutable, Choice("legacy iso8601 milliseconds"), &["legacy"],
        ONE_LOG_FORMAT),
];
