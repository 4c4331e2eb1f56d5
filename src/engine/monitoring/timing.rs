//! Timing commands with few readings of the clock.
//!
//! The reading that ends one command starts the next. Quick commands of one row that follow each
//! other form a *run*, which is read once, at its end, and whose time they share evenly.

use std::ops::Range;

use super::Monitoring;
use crate::engine::{Args, ClientSlot, Clock, Engine, Flags, Registered, ServerCx};
use crate::resp::{Batch, Output, Stored};

/// A steady count of ticks that is cheap to read.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub read: fn() -> u64,
    /// How many nanoseconds 2^32 ticks take.
    pub scale: u64,
}

impl Default for Counter {
    /// One that stands still, for an engine that has not been shown a clock.
    fn default() -> Self {
        Self::of_nanoseconds(|| 0)
    }
}

impl Counter {
    pub const fn of_nanoseconds(read: fn() -> u64) -> Self {
        Self { read, scale: 1 << 32 }
    }

    /// Cores may disagree by a few ticks, so `end` can be the smaller.
    #[inline(always)]
    fn ns_between(&self, start: u64, end: u64) -> u64 {
        ((u128::from(end.saturating_sub(start)) * u128::from(self.scale)) >> 32) as u64
    }
}

/// The start of work that is no part of the command that it may interrupt.
#[must_use]
pub struct Stopwatch(u64);

/// Who asked for a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Client,
    Script,
}

impl Monitoring {
    /// Leaves the time since the last reading out of the next command's.
    #[inline(always)]
    pub(in crate::engine) fn start_lap(&mut self) {
        self.lap = (self.counter.read)();
    }

    #[inline(always)]
    fn ns_since(&mut self, start: u64) -> u64 {
        self.start_lap();
        self.counter.ns_between(start, self.lap)
    }

    #[inline(always)]
    pub(in crate::engine) fn start_batch(&mut self, now_us: i64) {
        self.start_lap();
        self.batch_start = (now_us, self.lap);
    }

    /// The Unix time of the last reading, in microseconds.
    #[inline]
    pub(in crate::engine) fn lap_us(&self) -> i64 {
        let (start_us, start) = self.batch_start;
        start_us + (self.counter.ns_between(start, self.lap) / 1000) as i64
    }
}

impl<S> Engine<S> {
    pub(in crate::engine) fn adopt_counter(&mut self, clock: &impl Clock) {
        self.monitoring.counter = clock.counter();
    }

    pub fn stopwatch(&self) -> Stopwatch {
        Stopwatch((self.monitoring.counter.read)())
    }

    /// Returns the nanoseconds since `stopwatch`, and leaves them out of the running command's.
    pub(super) fn stop(&mut self, stopwatch: Stopwatch) -> u64 {
        let Monitoring { counter, lap, .. } = &mut self.monitoring;
        let now = (counter.read)();
        *lap = now.min(*lap + now.saturating_sub(stopwatch.0));
        counter.ns_between(stopwatch.0, now)
    }

    /// Accounts for the requests `run` of `batch`, which have just run, all as `command`.
    #[inline(always)]
    pub(in crate::engine) fn end_run(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        batch: &Batch<'_>,
        run: Range<usize>,
    ) {
        let ns = self.monitoring.ns_since(self.monitoring.lap);
        self.stats.of(command).record(run.len() as u64, ns, self.config.latency_tracking);
        if ns >= self.monitoring.notable_ns {
            self.note_slow_run(slot, command, batch, run, ns);
        }
    }

    #[cold]
    fn note_slow_run(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        batch: &Batch<'_>,
        run: Range<usize>,
        ns: u64,
    ) {
        let count = run.len();
        let requests = run.rev().map(|index| Args(batch.request(index)));
        let longest =
            requests.max_by_key(|args| args.words_from(0).map(<[u8]>::len).sum::<usize>());
        self.note_slow(Some(slot), command, &longest.expect("a run has a request"), count, ns);
    }

    /// `slot` is absent for a script's command.
    #[cold]
    fn note_slow(
        &mut self,
        slot: Option<ClientSlot>,
        command: &Registered<S>,
        args: &Args<'_>,
        count: usize,
        ns: u64,
    ) {
        let is_fast = command.flags.contains(Flags::FAST);
        self.sample_latency(if is_fast { "fast-command" } else { "command" }, ns);
        if ns >= self.slowlog_threshold_ns() && !command.flags.contains(Flags::SKIP_SLOWLOG) {
            self.log_slow(slot, command, args, count, ns);
        }
    }

    /// Runs a command, timed by itself from the last reading, and shows it to the monitors.
    #[inline]
    pub(in crate::engine) fn perform_timed(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
        origin: Origin,
    ) {
        // What runs a script is shown ahead of the script's commands.
        if self.has_monitors() && command.flags.contains(Flags::SKIP_MONITOR) {
            self.feed_monitors(slot, command, args, origin);
        }
        let (start, was_paused) = (self.monitoring.lap, self.is_busy());
        self.perform(slot, command, args, reply);
        if self.is_busy() && !was_paused {
            return self.end_command_later(slot, command, args, reply, start);
        }
        // A transaction ends with its last command, which has just been timed.
        if !command.is_exec || self.monitoring.lap == start {
            self.monitoring.start_lap();
        }
        self.end_command(slot, command, args, origin, start);
    }

    /// Accounts for a command that ran from `start` to the last reading.
    #[inline(always)]
    fn end_command(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        origin: Origin,
        start: u64,
    ) {
        let ns = self.monitoring.counter.ns_between(start, self.monitoring.lap);
        let stats = self.stats.of(command);
        stats.record(1, ns, self.config.latency_tracking);
        stats.failed += u64::from(std::mem::take(&mut self.monitoring.has_failed));
        if ns >= self.monitoring.notable_ns {
            self.note_slow((origin == Origin::Client).then_some(slot), command, args, 1, ns);
        }
        if self.has_monitors() && !command.flags.contains(Flags::SKIP_MONITOR) {
            self.feed_monitors(slot, command, args, origin);
        }
    }

    /// For a command whose unit has paused. A script's own commands never do that.
    #[cold]
    fn end_command_later(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
        start: u64,
    ) {
        let (number, mut request) = (command.number, Stored::default());
        request.push(args);
        ServerCx { engine: self, slot, reply }.pause(move |cx| {
            let (command, args) =
                (cx.engine.commands.by_number(number), request.batch().request(0));
            cx.engine.monitoring.start_lap();
            cx.engine.end_command(slot, command, &Args(args), Origin::Client, start);
            Ok(())
        });
    }

    /// Runs a blocked command again. It was counted, and shown, when it blocked.
    pub(in crate::engine) fn perform_again(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        let stopwatch = self.stopwatch();
        self.perform(slot, command, args, reply);
        let ns = self.stop(stopwatch);
        self.stats.of(command).ns += ns;
        if ns >= self.monitoring.notable_ns {
            self.note_slow(Some(slot), command, args, 1, ns);
        }
    }
}
