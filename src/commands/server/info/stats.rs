//! The Stats section.

use super::Report;
use super::commands::milliseconds;
use crate::commands::Engine;
use crate::engine::TopicKind;

pub fn stats(engine: &Engine, out: &mut Report) {
    let (stats, keys) = (&engine.stats, &engine.keyspace.stats);
    let [commands, bytes_in, bytes_out] = stats.rates();
    out.field("total_connections_received", stats.connections_received);
    out.field("total_commands_processed", stats.commands);
    out.field("instantaneous_ops_per_sec", commands.round());
    out.field("total_net_input_bytes", stats.bytes_in);
    out.field("total_net_output_bytes", stats.bytes_out);
    out.field("instantaneous_input_kbps", format_args!("{:.2}", bytes_in / 1024.0));
    out.field("instantaneous_output_kbps", format_args!("{:.2}", bytes_out / 1024.0));
    out.field("rejected_connections", stats.rejected_connections);
    let replication = &engine.services.replication.counts;
    out.field("total_net_repl_input_bytes", replication.bytes_in);
    out.field("total_net_repl_output_bytes", replication.bytes_out);
    out.field("sync_full", replication.full_syncs);
    out.field("sync_partial_ok", replication.resumptions);
    out.field("sync_partial_err", replication.refused_resumptions);
    out.field("expired_subkeys", keys.expired_fields);
    out.field("expired_keys", keys.expired);
    out.field("expired_time_cap_reached_count", stats.expire_slices_cut_short);
    out.field("expire_cycle_cpu_milliseconds", stats.expire_cycle_ns / 1_000_000);
    out.field("evicted_keys", keys.evicted);
    out.field("evicted_clients", stats.evicted_clients);
    let exceeded = engine.memory.exceeded_since.map_or(0, |since| engine.keyspace.now() - since);
    let exceeded = exceeded.max(0) as u64;
    out.field("total_eviction_exceeded_time", stats.time_over_maxmemory_ms + exceeded);
    out.field("current_eviction_exceeded_time", exceeded);
    out.field("keyspace_hits", keys.hits.get());
    out.field("keyspace_misses", keys.misses.get());
    out.field("pubsub_channels", engine.pubsub.topics(TopicKind::Channel).len());
    out.field("pubsub_patterns", engine.pubsub.topics(TopicKind::Pattern).len());
    out.field("pubsubshard_channels", engine.pubsub.topics(TopicKind::Shard).len());
    // Snapshots take no fork.
    out.field("latest_fork_usec", 0);
    out.field("total_forks", 0);
    out.field("tracking_total_keys", engine.tracking.keys());
    out.field("tracking_total_items", engine.tracking.entries());
    out.field("tracking_total_prefixes", engine.tracking.prefixes());
    out.field("total_error_replies", stats.error_replies);
    out.field("total_reads_processed", stats.reads);
    out.field("total_writes_processed", stats.writes);
    out.field("slowlog_commands_count", stats.slow.count);
    out.field("slowlog_commands_time_ms_max", milliseconds(stats.slow.longest_ns));
    out.field("slowlog_commands_time_ms_sum", milliseconds(stats.slow.ns));
    out.field("client_query_buffer_limit_disconnections", stats.query_limit_disconnections);
    out.field("client_output_buffer_limit_disconnections", stats.output_limit_disconnections);
    let [auth, command, key, channel] = stats.access_denied;
    out.field("acl_access_denied_auth", auth);
    out.field("acl_access_denied_cmd", command);
    out.field("acl_access_denied_key", key);
    out.field("acl_access_denied_channel", channel);
}
