//! The Clients section.

use super::Report;
use crate::commands::Engine;
use crate::engine::{Client, Suspension};

pub fn clients(engine: &Engine, out: &mut Report) {
    out.field("connected_clients", engine.clients.iter().count());
    out.field("maxclients", engine.config().maxclients);
    let count =
        |test: fn(&Client) -> bool| engine.clients.iter().filter(|(_, it)| test(it)).count();
    out.field("blocked_clients", count(|client| client.suspension == Some(Suspension::Blocked)));
    out.field("tracking_clients", engine.tracking.clients());
    out.field("pubsub_clients", count(Client::is_subscriber));
    out.field("watching_clients", count(|client| client.watch.count() > 0));
    out.field("total_watched_keys", engine.watched_keys());
    out.field("total_blocking_keys", engine.blocking_keys());
}
