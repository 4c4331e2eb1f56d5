//! Measuring and steering jemalloc.
//!
//! Its total takes tens of microseconds to read, but each thread's own counts are a load away. So
//! the other threads [`publish`] theirs after each job, and the engine's thread adds its own.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::CStr;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use tikv_jemalloc_ctl::thread::{ThreadLocal, allocatedp, deallocatedp, tcache_enabled};
use tikv_jemalloc_ctl::{background_thread, epoch, max_background_threads, raw, stats};
use tikv_jemalloc_sys::{mallctl, mallctlbymib};

use crate::commands::MemoryUse;
use crate::engine::Heap;

const ENABLED: &str = "jemalloc is built with statistics";

static PUBLISHED: AtomicI64 = AtomicI64::new(0);
/// The estimated size of what waits for the reaper.
pub static BEING_FREED: AtomicUsize = AtomicUsize::new(0);

struct Counts {
    allocated: ThreadLocal<u64>,
    freed: ThreadLocal<u64>,
    published: Cell<i64>,
}

impl Counts {
    #[inline]
    fn unpublished(&self) -> i64 {
        // SAFETY: only this thread has these pointers, and no thread-local destructor gets here.
        let (allocated, freed) = unsafe { (self.allocated.get(), self.freed.get()) };
        allocated.wrapping_sub(freed) as i64 - self.published.get()
    }
}

thread_local! {
    static COUNTS: Counts = Counts {
        allocated: allocatedp::read().expect(ENABLED),
        freed: deallocatedp::read().expect(ENABLED),
        published: Cell::new(0),
    };
}

/// What is in use, if jemalloc is the global allocator.
pub fn heap() -> Heap {
    let used = PUBLISHED.load(Relaxed) + COUNTS.with(Counts::unpublished);
    Heap { used: used.max(0) as usize, being_freed: BEING_FREED.load(Relaxed) }
}

/// Makes what this thread has allocated and freed part of [`heap`] for the others.
pub fn publish() {
    COUNTS.with(|counts| {
        let change = counts.unpublished();
        if change != 0 {
            counts.published.set(counts.published.get() + change);
            PUBLISHED.fetch_add(change, Relaxed);
        }
    });
}

/// How many bytes this thread has freed so far.
pub fn freed_here() -> u64 {
    // SAFETY: as in `Counts::unpublished`.
    COUNTS.with(|counts| unsafe { counts.freed.get() })
}

pub fn totals() -> MemoryUse {
    // It works out its figures only when asked to.
    epoch::advance().expect(ENABLED);
    MemoryUse {
        allocated: stats::allocated::read().expect(ENABLED),
        allocator_active: stats::active::read().expect(ENABLED),
        allocator_resident: stats::resident::read().expect(ENABLED),
        resident: None,
    }
}

/// Without its cache, what this thread frees goes straight back to its slab, and what it allocates
/// comes from the oldest that has room.
pub fn use_cache(on: bool) {
    // SAFETY: the thread is alive and outside the allocator, and caches are on by default.
    unsafe { tcache_enabled::write(on) }.expect("jemalloc has the switch");
}

/// Gives what this thread's cache holds back to its slabs.
pub fn empty_cache() {
    trigger(c"thread.tcache.flush");
}

/// Whether more than an eighth of the buffer's slab is free.
#[allow(clippy::ptr_arg, reason = "it must be the start of an allocation")]
pub fn lies_among_holes(buffer: &Vec<u8>) -> bool {
    static QUERY: LazyLock<[usize; 3]> = LazyLock::new(|| {
        let mut path = [0; 3];
        raw::name_to_mib(b"experimental.utilization.batch_query\0", &mut path)
            .expect("it is there");
        path
    });
    if buffer.capacity() == 0 {
        return false;
    }
    let (mut address, mut answer) = (buffer.as_ptr(), [0usize; 3]);
    let mut answer_size = size_of_val(&answer);
    // SAFETY: this control reads the address of a live allocation, and writes three words.
    unsafe {
        let (asked, answered) = ((&raw mut address).cast(), (&raw mut answer).cast());
        let (path, size) = (QUERY.as_ptr(), size_of_val(&address));
        mallctlbymib(path, QUERY.len(), answered, &raw mut answer_size, asked, size);
    }
    let [free, places, _] = answer;
    free * 8 > places
}

/// What the allocator keeps to manage its memory. [`totals`] brings it up to date.
pub fn bookkeeping() -> usize {
    stats::metadata::read().expect(ENABLED)
}

/// Gives all unused pages back to the system.
pub fn purge() {
    const EVERY_ARENA: &CStr = c"arena.4096.purge";
    trigger(EVERY_ARENA);
}

fn trigger(control: &CStr) {
    use std::ptr::null_mut;
    // SAFETY: the name is a C string, and the control is given no value to read or write.
    unsafe {
        mallctl(control.as_ptr(), null_mut(), null_mut(), null_mut(), 0);
    }
}

/// Without a thread of its own, jemalloc gives freed pages back only in the course of later
/// allocations, which a quiet server does not make.
pub fn return_freed_memory() {
    // The arena for blocks of 8 MiB and more frees at once only if it is older than the thread.
    // Otherwise values of changing sizes would each leave their pages behind for seconds.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
    let started = max_background_threads::write(1).and_then(|()| background_thread::write(true));
    if let Err(error) = started {
        tracing::info!("freed memory will go back to the system only under load: {error}");
    }
}
