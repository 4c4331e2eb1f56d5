//! `INFO`. A field is here only if it is measured, or cannot be otherwise.

use std::fmt::{Display, Write};

use super::{REDIS_VERSION, WITHOUT_DATA};
use crate::commands::Engine;
use crate::commands::prelude::*;
use crate::engine::{Client, Suspension, TopicKind};

pub const COMMANDS: &[Command] = &[Command::server("info", AtLeast(1), info)
    .flags(WITHOUT_DATA)
    .acl(Acl::DANGEROUS)
    .tips(&["nondeterministic_output", "request_policy:all_shards", "response_policy:special"])
    .docs("1.0.0", "[section...]", "Report the server's state and counters.")];

type WriteSection = fn(&Engine, &mut Report);

/// Each section's title, which also selects it, in the order of the reply.
const SECTIONS: &[(&str, WriteSection)] = &[
    ("Server", server),
    ("Clients", clients),
    ("Memory", memory),
    ("Persistence", persistence),
    ("Stats", stats),
    ("Replication", replication),
    ("CPU", cpu),
    ("Cluster", cluster),
    ("Keyspace", keyspace),
];

#[derive(Default)]
struct Report(String);

impl Report {
    fn field(&mut self, name: impl Display, value: impl Display) {
        write!(self.0, "{name}:{value}\r\n").expect("a string takes any text");
    }

    /// A number of bytes, and the same for people.
    fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let power = (bytes.max(1).ilog(1024) as usize).min(5);
        let scaled = bytes as f64 / 1024f64.powi(power as i32);
        let (decimals, unit) = (if power == 0 { 0 } else { 2 }, &"BKMGTP"[power..=power]);
        self.field(format_args!("{name}_human"), format_args!("{scaled:.decimals$}{unit}"));
    }
}

fn info(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let names =
        |name: &str| args.words_from(1).any(|word| word.eq_ignore_ascii_case(name.as_bytes()));
    let wants_all = args.len() == 1 || ["default", "all", "everything"].into_iter().any(names);
    let mut report = Report::default();
    for (title, write) in SECTIONS.iter().filter(|(title, _)| wants_all || names(title)) {
        let gap = if report.0.is_empty() { "" } else { "\r\n" };
        report.0.extend([gap, "# ", title, "\r\n"]);
        write(cx.engine, &mut report);
    }
    cx.reply.verbatim(report.0.as_bytes());
    Ok(())
}

fn server(engine: &Engine, out: &mut Report) {
    let (services, system) = (&engine.services, rustix::system::uname());
    let os = [system.sysname(), system.release(), system.machine()];
    let uptime = (engine.keyspace.now() - services.started).max(0) / 1000;
    let config_file = services.config_file.clone().unwrap_or_default();
    out.field("redis_version", REDIS_VERSION);
    out.field("server_name", "ruddle");
    out.field("ruddle_version", env!("CARGO_PKG_VERSION"));
    out.field("redis_mode", "standalone");
    out.field("os", os.map(|part| part.to_string_lossy()).join(" "));
    out.field("arch_bits", usize::BITS);
    out.field("process_id", std::process::id());
    out.field("run_id", services.run_id.map(|byte| format!("{byte:02x}")).concat());
    out.field("tcp_port", engine.config().port);
    out.field("server_time_usec", engine.now_us());
    out.field("uptime_in_seconds", uptime);
    out.field("uptime_in_days", uptime / (24 * 60 * 60));
    out.field("config_file", config_file.to_string_lossy().replace(['\r', '\n'], " "));
}

fn clients(engine: &Engine, out: &mut Report) {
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

fn memory(engine: &Engine, out: &mut Report) {
    let memory = engine.services.host.memory();
    let (pending, freed) = engine.services.host.lazy_frees();
    out.size("used_memory", memory.allocated);
    if let Some(resident) = memory.resident {
        out.size("used_memory_rss", resident);
        let ratio = resident as f64 / memory.allocated.max(1) as f64;
        out.field("mem_fragmentation_ratio", format_args!("{ratio:.2}"));
        out.field("mem_fragmentation_bytes", resident as i64 - memory.allocated as i64);
    }
    out.field("allocator_allocated", memory.allocated);
    out.field("allocator_active", memory.allocator_active);
    out.field("allocator_resident", memory.allocator_resident);
    out.field("number_of_cached_scripts", engine.services.scripting.cache.count());
    out.field("number_of_libraries", engine.keyspace.libraries().len());
    out.size("maxmemory", 0);
    out.field("maxmemory_policy", "noeviction");
    out.field("mem_allocator", "jemalloc");
    out.field("lazyfree_pending_objects", pending);
    out.field("lazyfreed_objects", freed);
}

fn persistence(engine: &Engine, out: &mut Report) {
    engine.services.persistence.describe(engine, |name, value| out.field(name, value));
}

fn stats(engine: &Engine, out: &mut Report) {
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
    out.field("expired_subkeys", keys.expired_fields);
    out.field("expired_keys", keys.expired);
    out.field("evicted_keys", 0);
    out.field("keyspace_hits", keys.hits.get());
    out.field("keyspace_misses", keys.misses.get());
    out.field("pubsub_channels", engine.pubsub.topics(TopicKind::Channel).len());
    out.field("pubsub_patterns", engine.pubsub.topics(TopicKind::Pattern).len());
    out.field("pubsubshard_channels", engine.pubsub.topics(TopicKind::Shard).len());
    out.field("tracking_total_keys", engine.tracking.keys());
    out.field("tracking_total_items", engine.tracking.entries());
    out.field("tracking_total_prefixes", engine.tracking.prefixes());
    out.field("total_error_replies", stats.error_replies);
    out.field("client_query_buffer_limit_disconnections", stats.query_limit_disconnections);
    out.field("client_output_buffer_limit_disconnections", stats.output_limit_disconnections);
}

fn replication(_: &Engine, out: &mut Report) {
    out.field("role", "master");
    out.field("connected_slaves", 0);
}

fn cpu(engine: &Engine, out: &mut Report) {
    let cpu = engine.services.host.cpu();
    out.field("used_cpu_sys", format_args!("{:.6}", cpu.system.as_secs_f64()));
    out.field("used_cpu_user", format_args!("{:.6}", cpu.user.as_secs_f64()));
}

fn cluster(_: &Engine, out: &mut Report) {
    out.field("cluster_enabled", 0);
}

fn keyspace(engine: &Engine, out: &mut Report) {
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

#[cfg(test)]
mod tests {
    use super::Report;

    #[test]
    fn sizes_are_spelled_as_in_redis() {
        for (bytes, human) in [(0, "0B"), (1023, "1023B"), (875_696, "855.17K"), (3 << 29, "1.50G")]
        {
            let mut report = Report::default();
            report.size("a", bytes);
            assert_eq!(report.0, format!("a:{bytes}\r\na_human:{human}\r\n"));
        }
    }
}
