//! The Clients section.

use super::Report;
use crate::commands::Engine;
use crate::engine::{Client, PauseScope, Suspension};

pub fn clients(engine: &Engine, out: &mut Report) {
    let replicas = engine.services.replication.replicas().len();
    out.field("connected_clients", engine.clients.iter().count().saturating_sub(replicas));
    out.field(
        "cluster_connections",
        engine.services.member.as_ref().map_or(0, |it| it.cluster.links().count()),
    );
    out.field("maxclients", engine.config().maxclients);
    let largest = |size: fn(&Client) -> usize| {
        engine.clients.iter().map(|(_, it)| size(it)).max().unwrap_or(0)
    };
    out.field("client_recent_max_input_buffer", largest(|client| client.input_size));
    out.field("client_recent_max_output_buffer", largest(Client::unsent));
    let count =
        |test: fn(&Client) -> bool| engine.clients.iter().filter(|(_, it)| test(it)).count();
    out.field(
        "blocked_clients",
        count(|client| client.suspension.is_some_and(Suspension::is_open_ended)),
    );
    out.field("tracking_clients", engine.tracking.clients());
    out.field("pubsub_clients", count(Client::is_subscriber));
    out.field("watching_clients", count(|client| client.watch.count() > 0));
    out.field("clients_in_timeout_table", engine.clients_with_timeouts());
    out.field("total_watched_keys", engine.watched_keys());
    out.field("total_blocking_keys", engine.blocking_keys());
    let (actions, deadline) = match engine.client_pause() {
        Some((PauseScope::All, deadline)) => ("all", deadline),
        Some((PauseScope::Writes, deadline)) => ("write", deadline),
        None => ("none", 0),
    };
    out.field("paused_actions", actions);
    out.field("paused_timeout_milliseconds", (deadline - engine.now_ms()).max(0));
}
