//! What commands can ask about replication.

use std::fmt::Display;

use super::backlog::Backlog;
use super::failover::Failover;
use super::{Link, LinkState, Replication, Stage};
use crate::engine::{Engine, HistoryId};

type Field<'a> = &'a mut dyn FnMut(&str, &dyn Display);

impl Replication {
    pub fn backlog_size(&self) -> usize {
        self.backlog.as_ref().map_or(0, Backlog::size)
    }

    /// Gives the fields of INFO's replication section.
    pub fn describe<S>(&self, engine: &Engine<S>, field: Field<'_>) {
        let (config, now) = (engine.config(), engine.keyspace.now());
        let offset = engine.propagation.replicas.offset();
        field("role", &if self.link.is_some() { "slave" } else { "master" });
        if let Some(link) = &self.link {
            describe_link(link, engine, field);
        }
        field("connected_slaves", &self.replicas.len());
        if let Some(good) = self.good_replicas(config, now) {
            field("min_slaves_good_slaves", &good);
        }
        for (number, replica) in self.replicas.iter().enumerate() {
            let state = match replica.stage {
                Stage::AwaitingSnapshot | Stage::Snapshotting(..) => "wait_bgsave",
                Stage::Receiving => "send_bulk",
                Stage::Online => "online",
            };
            let (host, port) = (&replica.endpoint.host, replica.endpoint.port);
            let applied = replica.applied.unwrap_or(0);
            let lag = if replica.is_online() { replica.lag(now) } else { 0 };
            let line = format!("ip={host},port={port},state={state},offset={applied},lag={lag}");
            field(&format!("slave{number}"), &line);
        }
        let failover = match self.failover {
            None => "no-failover",
            Some(Failover::Waiting { .. }) => "waiting-for-sync",
            Some(Failover::HandingOver) => "failover-in-progress",
        };
        field("master_failover_state", &failover);
        field("master_replid", &self.id);
        field("master_replid2", &self.parent.map_or(HistoryId::NONE, |(id, _)| id));
        field("master_repl_offset", &offset);
        field("second_repl_offset", &self.parent.map_or(-1, |(_, last)| last as i64 + 1));
        field("repl_backlog_active", &u8::from(self.backlog.is_some()));
        field("repl_backlog_size", &config.repl_backlog_size);
        let start = self.backlog.as_ref().map(Backlog::start);
        field("repl_backlog_first_byte_offset", &start.map_or(0, |start| start + 1));
        field("repl_backlog_histlen", &start.map_or(0, |start| offset - start));
    }
}

fn describe_link<S>(link: &Link, engine: &Engine<S>, field: Field<'_>) {
    let (config, is_up) = (engine.config(), link.state == LinkState::Up);
    let seconds_since = |then: i64| (engine.keyspace.now() - then).max(0) / 1000;
    field("master_host", &link.master.host);
    field("master_port", &link.master.port);
    field("master_link_status", &if is_up { "up" } else { "down" });
    field("master_last_io_seconds_ago", &if is_up { seconds_since(link.last_heard) } else { -1 });
    field("master_sync_in_progress", &u8::from(matches!(link.state, LinkState::Syncing { .. })));
    field("slave_repl_offset", &engine.propagation.replicas.offset());
    field("master_total_sync_attempts", &link.attempts);
    if let LinkState::Syncing { total, read } = link.state {
        field("master_sync_total_bytes", &total.map_or(-1, |total| total as i64));
        field("master_sync_read_bytes", &read);
        field("master_sync_last_io_seconds_ago", &seconds_since(link.last_heard));
    }
    let name =
        if is_up { "master_link_up_since_seconds" } else { "master_link_down_since_seconds" };
    field(name, &link.changed.map_or(-1, seconds_since));
    if let Some(failure) = &link.failure {
        field("master_link_error", failure);
    }
    field("slave_priority", &config.replica_priority);
    field("slave_read_only", &u8::from(config.replica_read_only));
    field("replica_announced", &u8::from(config.replica_announced));
}
