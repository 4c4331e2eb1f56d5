//! The thread that frees large values, and gives pages back to the system.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{Sender, channel};

use super::allocator::{self, BEING_FREED};
use crate::keyspace::Discarded;

/// Past this many bytes of a database or huge value, its pages are given back as it goes. Left until
/// all are free, jemalloc would join them in one go, under a lock that the executor needs.
const FIRST_PURGE: u64 = 64 << 20;
/// About a millisecond of work, after which the executor gets the core if it shares it.
const PURGE_STEP: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Counters {
    pub pending: AtomicU64,
    pub freed: AtomicU64,
    is_purge_waiting: AtomicBool,
}

enum Job {
    Free(Discarded),
    Purge,
}

#[derive(Clone)]
pub struct Reaper {
    queue: Sender<Job>,
    pub counters: Arc<Counters>,
}

impl Reaper {
    pub fn start() -> std::io::Result<Self> {
        let (queue, jobs) = channel();
        let reaper = Self { queue, counters: Arc::default() };
        let counters = Arc::clone(&reaper.counters);
        let work = move || {
            give_way();
            // The allocator's thread takes its priority from this one.
            allocator::return_freed_memory();
            jobs.into_iter().for_each(|job| run(job, &counters));
        };
        std::thread::Builder::new().name("reaper".into()).spawn(work)?;
        Ok(reaper)
    }

    /// Counts it as being freed at once, but wakes the thread only after the running task has sent
    /// its replies.
    pub fn free(&self, all: Vec<Discarded>) {
        if all.is_empty() {
            return;
        }
        self.counters.pending.fetch_add(all.len() as u64, Relaxed);
        BEING_FREED.fetch_add(all.iter().map(|garbage| garbage.size).sum(), Relaxed);
        let reaper = self.clone();
        tokio::task::spawn_local(async move {
            all.into_iter().for_each(|garbage| reaper.send(Job::Free(garbage)));
        });
    }

    pub fn purge(&self) {
        if !self.counters.is_purge_waiting.swap(true, Relaxed) {
            self.send(Job::Purge);
        }
    }

    fn send(&self, job: Job) {
        self.queue.send(job).expect("the thread runs as long as its queue");
    }
}

/// On a shared core, clients would otherwise wait for whole time slices of freeing. The thread
/// still gets a tenth of a busy core. Only Linux has a priority for each thread.
fn give_way() {
    if cfg!(target_os = "linux") {
        // Failing costs only time.
        let _ = rustix::process::nice(10);
    }
}

fn run(job: Job, counters: &Counters) {
    match job {
        Job::Free(Discarded { size, dismantle }) => {
            let next_purge = Cell::new(allocator::freed_here() + FIRST_PURGE);
            dismantle(&|| {
                if allocator::freed_here() > next_purge.get() {
                    allocator::purge();
                    std::thread::yield_now();
                    next_purge.set(allocator::freed_here() + PURGE_STEP);
                }
            });
            allocator::publish();
            BEING_FREED.fetch_sub(size, Relaxed);
            counters.pending.fetch_sub(1, Relaxed);
            counters.freed.fetch_add(1, Relaxed);
        }
        Job::Purge => {
            counters.is_purge_waiting.store(false, Relaxed);
            allocator::purge();
        }
    }
}
