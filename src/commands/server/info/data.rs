//! The sections about the data and its files.

use super::Report;
use crate::commands::Engine;

pub fn persistence(engine: &Engine, out: &mut Report) {
    engine.services.persistence.describe(engine, |name, value| out.field(name, value));
}

pub fn keyspace(engine: &Engine, out: &mut Report) {
    let space = &engine.keyspace;
    let sizes = (0..space.databases()).map(|db| (db, space.size(db)));
    for (db, size) in sizes.filter(|(_, size)| size.keys > 0) {
        let mean_ttl = size.mean_deadline.map_or(0, |mean| mean.saturating_sub(space.now()).max(0));
        out.field(
            format_args!("db{db}"),
            format_args!(
                "keys={},expires={},avg_ttl={mean_ttl},subexpiry={}",
                size.keys, size.with_deadline, size.with_field_deadlines
            ),
        );
    }
}
