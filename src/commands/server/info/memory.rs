//! The Memory section.

use super::Report;
use crate::commands::Engine;
use crate::commands::server::memory::Breakdown;

pub fn memory(engine: &Engine, out: &mut Report) {
    let (it, config) = (Breakdown::of(engine), engine.config());
    let (pending, freed) = engine.services.host.lazy_frees();
    out.size("used_memory", it.used);
    if let Some(resident) = it.allocator.resident {
        out.size("used_memory_rss", resident);
    }
    out.size("used_memory_peak", it.peak);
    out.field("used_memory_peak_time", it.peak_time / 1000);
    out.field("used_memory_peak_perc", format_args!("{:.2}%", it.peak_percentage()));
    out.field("used_memory_overhead", it.overhead());
    out.field("used_memory_startup", it.at_start);
    out.field("used_memory_dataset", it.dataset());
    out.field("used_memory_dataset_perc", format_args!("{:.2}%", it.dataset_percentage()));
    out.field("allocator_allocated", it.allocator.allocated);
    out.field("allocator_active", it.allocator.allocator_active);
    out.field("allocator_resident", it.allocator.allocator_resident);
    out.field("number_of_cached_scripts", engine.services.scripting.cache.count());
    out.field("number_of_libraries", engine.keyspace.libraries().len());
    out.size("maxmemory", config.maxmemory);
    out.field("maxmemory_policy", config.maxmemory_policy.name());
    for gap in it.gaps() {
        out.field(format_args!("{}_ratio", gap.in_info), format_args!("{:.2}", gap.ratio));
        out.field(format_args!("{}_bytes", gap.in_info), gap.bytes);
    }
    out.field("mem_not_counted_for_evict", it.not_counted);
    out.field("mem_replication_backlog", it.backlog);
    out.field("mem_total_replication_buffers", it.backlog + it.replicas);
    out.field("mem_clients_slaves", it.replicas);
    out.field("mem_clients_normal", it.clients);
    out.field("mem_aof_buffer", it.log_buffers);
    out.field("mem_allocator", "jemalloc");
    out.field("lazyfree_pending_objects", pending);
    out.field("lazyfreed_objects", freed);
}
