//! The clock, and the measurements of this process.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::{TimeVal, TimeValLike};
use rustix::time::{ClockId, clock_gettime};

use super::counter::COUNTER;
use super::network::{Network, refusal};
use super::oom_score::OomScore;
use super::reaper::Reaper;
use super::{allocator, process};
use crate::commands::{CpuTime, Host, MemoryUse};
use crate::config::{Config, SetError};
use crate::engine::{Clock, Counter};

pub struct SystemClock;

impl Clock for SystemClock {
    #[inline]
    fn now_us(&self) -> i64 {
        microseconds(ClockId::Realtime)
    }

    fn counter(&self) -> Counter {
        *COUNTER
    }
}

#[inline]
fn microseconds(clock: ClockId) -> i64 {
    let now = clock_gettime(clock);
    now.tv_sec * 1_000_000 + now.tv_nsec / 1000
}

fn cpu_of(who: UsageWho) -> CpuTime {
    let usage = getrusage(who).expect("a process may ask about itself");
    let duration = |time: TimeVal| Duration::from_micros(time.num_microseconds() as u64);
    CpuTime { user: duration(usage.user_time()), system: duration(usage.system_time()) }
}

pub struct Process {
    reaper: Reaper,
    network: Rc<Network>,
    oom_score: OomScore,
}

impl Process {
    pub fn new(reaper: Reaper) -> Self {
        Self { reaper, network: Rc::default(), oom_score: OomScore::default() }
    }

    /// At start-up, where failing is no reason to stop.
    pub fn adjust_oom_score(&self, config: &Config) {
        if let Err(error) = self.oom_score.follow(config) {
            tracing::warn!("cannot apply oom-score-adj: {error}");
        }
    }

    pub fn serving(self, network: Rc<Network>) -> Self {
        Self { network, ..self }
    }
}

impl Host for Process {
    fn memory(&self) -> MemoryUse {
        let resident = memory_stats::memory_stats().map(|process| process.physical_mem);
        MemoryUse { resident, ..allocator::totals() }
    }

    fn purge_memory(&self) {
        self.reaper.purge();
    }

    fn cpu(&self) -> CpuTime {
        cpu_of(UsageWho::RUSAGE_SELF)
    }

    #[cfg(target_os = "linux")]
    fn thread_cpu(&self) -> Option<CpuTime> {
        Some(cpu_of(UsageWho::RUSAGE_THREAD))
    }

    fn fill_secret(&self, bytes: &mut [u8]) -> Result<(), String> {
        rand::TryRng::try_fill_bytes(&mut rand::rngs::SysRng, bytes)
            .map_err(|error| error.to_string())
    }

    fn steady_us(&self) -> i64 {
        microseconds(ClockId::Monotonic)
    }

    fn lazy_frees(&self) -> (u64, u64) {
        (self.reaper.counters.pending.load(Relaxed), self.reaper.counters.freed.load(Relaxed))
    }

    fn reset_lazy_frees(&self) {
        self.reaper.counters.freed.store(0, Relaxed);
    }

    fn apply(&self, config: &Config, named: &[&'static str]) -> Result<(), SetError> {
        let mut replaced = None;
        if let Some(name) = named.iter().find(|name| name.starts_with("oom-score-adj")) {
            let reason = "Failed to set current oom_score_adj. Check server logs.";
            replaced = self.oom_score.follow(config).map_err(refusal(name, reason))?;
        }
        self.network.apply(config, named).inspect_err(|_| self.oom_score.restore(replaced))
    }

    fn fit_clients(&self, config: &Config) -> usize {
        process::fit_descriptor_limit(config)
    }
}
