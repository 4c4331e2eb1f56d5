//! The Memory section.

use super::Report;
use crate::commands::Engine;

pub fn memory(engine: &Engine, out: &mut Report) {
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
