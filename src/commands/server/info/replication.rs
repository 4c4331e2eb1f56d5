//! The sections about other servers.

use super::Report;
use crate::commands::Engine;

pub fn replication(engine: &Engine, out: &mut Report) {
    engine.services.replication.describe(engine, &mut |name, value| out.field(name, value));
}

pub fn cluster(engine: &Engine, out: &mut Report) {
    out.field("cluster_enabled", u8::from(engine.is_clustered()));
}
