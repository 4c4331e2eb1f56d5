//! The commands: a module per family, with each command's row beside its handler.

mod acl;
mod bitmap;
mod cluster;
mod common;
mod connection;
mod docs;
mod geo;
mod hash;
mod hyperloglog;
mod key;
mod list;
mod pubsub;
mod replication;
mod scripting;
mod server;
mod services;
mod set;
mod sort;
mod sorted_set;
mod stream;
mod string;
mod transaction;

use std::sync::LazyLock;

pub use self::acl::set_up_users;
pub use self::cluster::Migration;
pub use self::docs::reference;
pub use self::services::{CpuTime, Host, MemoryUse, Services};
use crate::engine::{self, CommandTable, Family};

pub type Engine = engine::Engine<Services>;

/// What nearly every family needs.
mod prelude {
    pub use super::common::tips;
    pub use crate::engine::Arity::{AtLeast, Exactly};
    pub use crate::engine::{
        Acl, Args, CmdError, CmdResult, Flags, KeyFlags, KeySpec, ReadCx, Replay, Replayed,
        RouteError, WriteCx,
    };
    pub use crate::keyspace::{Change, Event};
    pub use crate::resp::Output;

    pub type Command = crate::engine::Command<super::Services>;
    pub type Family = crate::engine::Family<super::Services>;
    pub type ServerCx<'a> = crate::engine::ServerCx<'a, super::Services>;
    pub type ServerHandler = fn(&mut ServerCx<'_>, &Args<'_>) -> CmdResult;

    /// For commands that do not need the data to be there, or to be current.
    pub const WITHOUT_DATA: &[Flags] = &[Flags::LOADING, Flags::STALE];
    /// For administrative commands, which no script may call.
    pub const RESTRICTED: &[Flags] = &[Flags::ADMIN, Flags::NOSCRIPT];
}

pub static TABLE: LazyLock<CommandTable<Services>> = LazyLock::new(|| {
    let families: &[&[Family<Services>]] = &[
        string::FAMILIES,
        bitmap::FAMILIES,
        hyperloglog::FAMILIES,
        geo::FAMILIES,
        hash::FAMILIES,
        list::FAMILIES,
        set::FAMILIES,
        sorted_set::FAMILIES,
        stream::FAMILIES,
        key::FAMILIES,
        sort::FAMILIES,
        transaction::FAMILIES,
        pubsub::FAMILIES,
        scripting::FAMILIES,
        connection::FAMILIES,
        server::FAMILIES,
        replication::FAMILIES,
        cluster::FAMILIES,
        acl::FAMILIES,
    ];
    CommandTable::new(families.iter().copied().flatten())
});
