//! The thread that frees large values.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Sender, channel};

use crate::keyspace::Garbage;

#[derive(Debug, Default)]
pub struct Counters {
    pub pending: AtomicU64,
    pub freed: AtomicU64,
}

pub struct Reaper {
    queue: Sender<Garbage>,
    counters: Arc<Counters>,
}

impl Reaper {
    pub fn start() -> std::io::Result<Self> {
        let (queue, arrivals) = channel::<Garbage>();
        let reaper = Self { queue, counters: Arc::default() };
        let counters = reaper.counters();
        std::thread::Builder::new().name("reaper".into()).spawn(move || {
            for garbage in arrivals {
                drop(garbage);
                counters.pending.fetch_sub(1, Relaxed);
                counters.freed.fetch_add(1, Relaxed);
            }
        })?;
        Ok(reaper)
    }

    pub fn counters(&self) -> Arc<Counters> {
        Arc::clone(&self.counters)
    }

    pub fn free(&self, all: Vec<Garbage>) {
        for garbage in all {
            self.counters.pending.fetch_add(1, Relaxed);
            self.queue.send(garbage).expect("the thread runs as long as its queue");
        }
    }
}
