//! The clock, and the measurements of this process.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustix::time::{ClockId, clock_gettime};

use super::reaper::Counters;
use crate::commands::{CpuTime, Host, MemoryUse};
use crate::engine::Clock;

pub struct SystemClock;

impl Clock for SystemClock {
    #[inline]
    fn now_us(&self) -> i64 {
        let now = clock_gettime(ClockId::Realtime);
        now.tv_sec * 1_000_000 + now.tv_nsec / 1000
    }
}

pub struct Process {
    frees: Arc<Counters>,
}

impl Process {
    pub fn new(frees: Arc<Counters>) -> Self {
        Self { frees }
    }
}

impl Host for Process {
    fn memory(&self) -> MemoryUse {
        unimplemented!()
    }

    fn cpu(&self) -> CpuTime {
        unimplemented!()
    }

    fn lazy_frees(&self) -> (u64, u64) {
        (self.frees.pending.load(Relaxed), self.frees.freed.load(Relaxed))
    }
}
