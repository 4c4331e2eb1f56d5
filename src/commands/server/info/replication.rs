//! The sections about other servers.

use super::Report;
use crate::commands::Engine;

pub fn replication(_: &Engine, out: &mut Report) {
    out.field("role", "master");
    out.field("connected_slaves", 0);
}

pub fn cluster(_: &Engine, out: &mut Report) {
    out.field("cluster_enabled", 0);
}
