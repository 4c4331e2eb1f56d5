//! `MEMORY`.

use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::commands::{Engine, MemoryUse};

pub const COMMANDS: &[Command] =
    &[Command::container("memory", SUBCOMMANDS).docs("4.0.0", "", "Look at the use of memory.")];

const SUBCOMMANDS: &[Command] = &[
    Command::read("usage", AtLeast(3), usage).keys(&[KeySpec::at(2, KeyFlags::RO)]).docs(
        "4.0.0",
        "key [SAMPLES=count:int]",
        "Estimate the bytes that a key and its value take. SAMPLES has no effect.",
    ),
    Command::server("stats", Exactly(2), stats).tips(tips::REPORT_BY_SHARD).docs(
        "4.0.0",
        "",
        "Break the memory in use down.",
    ),
    Command::server("doctor", Exactly(2), doctor).tips(tips::REPORT_BY_SHARD).docs(
        "4.0.0",
        "",
        "Say in words where memory goes that is not data.",
    ),
    Command::server("purge", Exactly(2), purge).tips(tips::EVERY_SHARD).docs(
        "4.0.0",
        "",
        "Start giving unused pages back to the system.",
    ),
    help("4.0.0"),
];

fn usage(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut options = args.options(3);
    while let Some(keyword) = options.keyword() {
        if &*keyword != b"SAMPLES" || options.int()? < 0 {
            return Err(CmdError::Syntax);
        }
    }
    match cx.db.peek(args.key(2)) {
        Some(item) => cx.reply.count(item.memory_usage()),
        None => cx.reply.null(),
    }
    Ok(())
}

/// Where memory goes, in bytes.
pub struct Breakdown {
    pub used: usize,
    pub peak: usize,
    pub peak_time: i64,
    pub at_start: usize,
    pub clients: usize,
    /// The replicas' stream: as much as is always kept, and what slow replicas hold beyond that.
    pub backlog: usize,
    pub replicas: usize,
    pub log_buffers: usize,
    /// What `maxmemory` leaves out. It includes the log's buffers.
    pub not_counted: usize,
    pub allocator: MemoryUse,
}

/// How far one measure of memory lies above another.
pub struct Gap {
    pub in_info: &'static str,
    in_stats: [&'static str; 2],
    pub ratio: f64,
    pub bytes: i64,
}

impl Breakdown {
    pub fn of(engine: &Engine) -> Self {
        let (memory, used) = (&engine.memory, (engine.memory.gauge)().used);
        let stream = engine.services.replication.backlog_size();
        let backlog = stream.min(engine.config().repl_backlog_size);
        Self {
            backlog,
            replicas: stream - backlog,
            used,
            peak: memory.peak.max(used),
            peak_time: if used > memory.peak { engine.keyspace.now() } else { memory.peak_time },
            at_start: memory.at_start,
            not_counted: used.saturating_sub(engine.memory_level()),
            clients: engine.clients.iter().map(|(_, client)| client.memory()).sum(),
            log_buffers: engine.services.persistence.log_buffer_size()
                + engine.propagation.log.stream.capacity(),
            allocator: engine.services.host.memory(),
        }
    }

    pub fn overhead(&self) -> usize {
        (self.at_start + self.clients + self.not_counted).min(self.used)
    }

    /// Keys lie inside their tables, so those are part of this.
    pub fn dataset(&self) -> usize {
        self.used - self.overhead()
    }

    pub fn dataset_percentage(&self) -> f64 {
        100.0 * ratio(self.dataset(), self.used.saturating_sub(self.at_start))
    }

    pub fn peak_percentage(&self) -> f64 {
        100.0 * ratio(self.used, self.peak)
    }

    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        let MemoryUse { allocated, allocator_active: active, allocator_resident: held, resident } =
            self.allocator;
        let gap = |in_info, in_stats, more: Option<usize>, less| {
            let more = more?;
            Some(Gap {
                in_info,
                in_stats,
                ratio: ratio(more, less),
                bytes: more as i64 - less as i64,
            })
        };
        let holes = ["allocator-fragmentation.ratio", "allocator-fragmentation.bytes"];
        [
            gap("allocator_frag", holes, Some(active), allocated),
            gap(
                "allocator_rss",
                ["allocator-rss.ratio", "allocator-rss.bytes"],
                Some(held),
                active,
            ),
            gap("rss_overhead", ["rss-overhead.ratio", "rss-overhead.bytes"], resident, held),
            gap("mem_fragmentation", ["fragmentation", "fragmentation.bytes"], resident, self.used),
        ]
        .into_iter()
        .flatten()
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn stats(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (it, keyspace) = (Breakdown::of(cx.engine), &cx.engine.keyspace);
    let keys: usize = (0..keyspace.databases()).map(|db| keyspace.size(db).keys).sum();
    let sizes = [
        ("peak.allocated", it.peak),
        ("total.allocated", it.used),
        ("startup.allocated", it.at_start),
        ("replication.backlog", it.backlog),
        ("clients.slaves", it.replicas),
        ("clients.normal", it.clients),
        ("aof.buffer", it.log_buffers),
        ("overhead.total", it.overhead()),
        ("keys.count", keys),
        ("keys.bytes-per-key", it.dataset().checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", it.dataset()),
        ("allocator.allocated", it.allocator.allocated),
        ("allocator.active", it.allocator.allocator_active),
        ("allocator.resident", it.allocator.allocator_resident),
    ];
    let mut counts = sizes.map(|(name, size)| (name, size as i64)).to_vec();
    let mut ratios = vec![
        ("dataset.percentage", it.dataset_percentage()),
        ("peak.percentage", it.peak_percentage()),
    ];
    for Gap { in_stats: [ratio_name, bytes_name], ratio, bytes, .. } in it.gaps() {
        ratios.push((ratio_name, ratio));
        counts.push((bytes_name, bytes));
    }
    cx.reply.map(counts.len() + ratios.len());
    for (name, count) in counts {
        cx.reply.bulk(name.as_bytes());
        cx.reply.int(count);
    }
    for (name, ratio) in ratios {
        cx.reply.bulk(name.as_bytes());
        cx.reply.double(ratio);
    }
    Ok(())
}

fn doctor(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let it = Breakdown::of(cx.engine);
    let MemoryUse { allocated, allocator_active: active, allocator_resident: held, .. } =
        it.allocator;
    let findings = [
        (
            it.clients,
            "are held by clients. CLIENT LIST shows which, and maxmemory-clients limits it",
        ),
        (it.not_counted, "are on their way to the disk or to replicas, or are being freed"),
        (
            active.saturating_sub(allocated),
            "are holes between values, which the server packs by itself",
        ),
        (
            held.saturating_sub(active),
            "are free but not yet back with the system. MEMORY PURGE hurries that",
        ),
    ];
    let notable = findings.iter().filter(|(size, _)| *size > (it.used / 10).max(16 << 20));
    let report: String =
        notable.map(|(size, what)| format!("{} MB {what}.\n", size >> 20)).collect();
    let nothing = "No kind of overhead is above both 16 MB and a tenth of the memory in use.\n";
    cx.reply.verbatim(if report.is_empty() { nothing } else { &report }.as_bytes());
    Ok(())
}

fn purge(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.services.host.purge_memory();
    cx.reply.ok();
    Ok(())
}
