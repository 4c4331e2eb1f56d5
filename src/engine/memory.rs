//! Keeping memory under `maxmemory`.

use super::dispatch::TURN_US;
use super::{ClientSlot, Clock, CmdError, CmdResult, Engine, Gate, Registered};

/// How many steps of eviction lie between two readings of the clock.
const STEPS: usize = 32;

/// What the allocator has handed out, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Heap {
    pub used: usize,
    /// The part of it that another thread is about to free.
    pub being_freed: usize,
}

pub struct Memory {
    /// Asked before every write while there is a limit, so it must be cheap.
    pub gauge: fn() -> Heap,
    /// What the subsystems hold for the log and snapshots, and for replicas. Evicting keys adds
    /// to these, so counting them would evict ever more.
    pub for_storage: usize,
    pub for_replicas: usize,
    /// What a write must bring the level down to, or 0 for no limit. It is above `maxmemory` only
    /// while the cron works down to a lowered limit, which is no one client's job.
    ceiling: usize,
    /// As of the start of the running unit.
    is_exhausted: bool,
    /// Since when the level has been over the limit, in Unix milliseconds.
    pub exceeded_since: Option<i64>,
    pub at_start: usize,
    pub peak: usize,
    pub peak_time: i64,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            gauge: Heap::default,
            for_storage: 0,
            for_replicas: 0,
            ceiling: 0,
            is_exhausted: false,
            exceeded_since: None,
            at_start: 0,
            peak: 0,
            peak_time: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fits,
    TimeUp,
    NothingToFree,
}

impl<S> Engine<S> {
    /// The memory that counts against the limit.
    #[inline]
    pub fn memory_level(&self) -> usize {
        let Heap { used, being_freed } = (self.memory.gauge)();
        let passing = self.keyspace.journal.garbage.size()
            + self.keyspace.held_for_snapshot()
            + self.propagation.capacity();
        used.saturating_sub(
            being_freed + passing + self.memory.for_storage + self.memory.for_replicas,
        )
    }

    /// Must follow a change to the limit, and loading.
    pub fn follow_memory_limit(&mut self) {
        let is_exempt = self.standing.is_replica && self.config.replica_ignore_maxmemory;
        let limit = if is_exempt { 0 } else { self.config.maxmemory };
        self.keyspace.usage.configure(&self.config);
        self.keyspace.journal.garbage.is_weighed = limit > 0;
        self.memory.is_exhausted = false;
        self.memory.ceiling = if limit == 0 { 0 } else { limit.max(self.memory_level()) };
    }

    /// Whether [`Self::make_room`] has anything to do before the command.
    #[inline(always)]
    pub(super) fn lacks_room(&self, command: &Registered<S>) -> bool {
        command.may_write && self.is_short_of_memory()
    }

    #[inline(always)]
    fn is_short_of_memory(&self) -> bool {
        self.memory.ceiling > 0 && self.memory_level() > self.config.maxmemory
    }

    /// Comes before a unit that may need memory. If it returns false, the client's turn is used up and
    /// its command must be tried again, so writers cannot outrun eviction.
    #[inline]
    pub(super) fn make_room(&mut self, slot: ClientSlot, clock: &impl Clock, until: i64) -> bool {
        if self.is_busy() {
            return true;
        }
        self.memory.is_exhausted = false;
        !self.is_short_of_memory() || self.make_room_now(slot, clock, until)
    }

    #[inline(never)]
    fn make_room_now(&mut self, slot: ClientSlot, clock: &impl Clock, until: i64) -> bool {
        if self.needs_auth(slot) || !self.may_evict() {
            return true;
        }
        let outcome = self.evict_down_to(self.memory.ceiling, clock, until);
        self.memory.is_exhausted = outcome == Outcome::NothingToFree;
        outcome != Outcome::TimeUp
    }

    /// Fails if the running unit began with memory full and nothing to evict, and it still is full.
    #[inline]
    pub fn check_memory(&self) -> CmdResult {
        if self.memory.is_exhausted && self.is_short_of_memory() {
            Err(CmdError::OutOfMemory)
        } else {
            Ok(())
        }
    }

    /// Works towards the limit for one turn, and says whether there is more to do.
    pub(super) fn evict_slice(&mut self, clock: &impl Clock) -> bool {
        self.is_short_of_memory()
            && self.may_evict()
            && self.evict_down_to(self.config.maxmemory, clock, self.now_us + TURN_US)
                == Outcome::TimeUp
    }

    fn may_evict(&self) -> bool {
        !matches!(self.gate, Gate::Loading | Gate::WritesWait) && !self.are_writes_paused()
    }

    fn evict_down_to(&mut self, goal: usize, clock: &impl Clock, until: i64) -> Outcome {
        let (policy, mut steps) = (self.config.maxmemory_policy, 0);
        let (evicted, stopwatch) = (self.keyspace.stats.evicted, self.stopwatch());
        let outcome = loop {
            steps += 1;
            // A goal above the limit is enough only while there are keys to evict.
            let is_evicting = self.keyspace.stats.evicted != evicted;
            if self.memory_level() <= if is_evicting { goal } else { self.config.maxmemory } {
                break Outcome::Fits;
            } else if steps % STEPS == 0 && clock.now_us() >= until {
                break Outcome::TimeUp;
            } else if !self.keyspace.free_some(policy, &mut self.rng) {
                break Outcome::NothingToFree;
            }
            self.apply_effects(None);
        };
        self.follow_own_changes();
        self.report_latency("eviction-cycle", stopwatch);
        let level = self.memory_level().max(self.config.maxmemory);
        self.memory.ceiling = self.memory.ceiling.min(level);
        outcome
    }

    /// Keeps the peak, and the time spent over the limit, as of each cron tick.
    pub fn sample_memory(&mut self) {
        let (used, now) = ((self.memory.gauge)().used, self.keyspace.now());
        if used > self.memory.peak {
            (self.memory.peak, self.memory.peak_time) = (used, now);
        }
        if self.is_short_of_memory() {
            self.memory.exceeded_since.get_or_insert(now);
        } else if let Some(since) = self.memory.exceeded_since.take() {
            self.stats.time_over_maxmemory_ms += (now - since).max(0) as u64;
        }
    }
}
