//! The counters of each command.

use super::Histogram;
use crate::engine::{CmdError, Engine, Registered, Stats};
use crate::resp::Output;

#[derive(Debug, Default)]
pub struct CommandStats {
    pub calls: u64,
    pub ns: u64,
    /// Refused before it ran, and so not among the calls.
    pub rejected: u64,
    pub failed: u64,
    pub slow: SlowTotals,
    /// Present once a call has been tracked.
    pub histogram: Option<Histogram>,
}

/// What has been put in the slow log, whether or not it is still there.
#[derive(Clone, Copy, Debug, Default)]
pub struct SlowTotals {
    pub count: u64,
    pub ns: u64,
    pub longest_ns: u64,
}

impl SlowTotals {
    pub(super) fn add(&mut self, ns: u64) {
        *self =
            Self { count: self.count + 1, ns: self.ns + ns, longest_ns: self.longest_ns.max(ns) };
    }
}

impl CommandStats {
    /// Adds `calls` that took `ns` together.
    #[inline(always)]
    pub(super) fn record(&mut self, calls: u64, ns: u64, is_tracked: bool) {
        self.calls += calls;
        self.ns += ns;
        if is_tracked {
            let each = if calls > 1 { ns / calls } else { ns };
            self.histogram.get_or_insert_with(Histogram::new).add(each, calls);
        }
    }
}

impl Stats {
    #[inline(always)]
    pub(in crate::engine) fn of<S>(&mut self, command: &Registered<S>) -> &mut CommandStats {
        if command.index >= self.by_command.len() {
            self.make_room(command.index);
        }
        &mut self.by_command[command.index]
    }

    #[cold]
    fn make_room(&mut self, index: usize) {
        self.by_command.resize_with(index + 1, CommandStats::default);
    }

    /// Absent for a command that has been neither called nor rejected.
    pub fn command<S>(&self, command: &Registered<S>) -> Option<&CommandStats> {
        self.by_command.get(command.index).filter(|stats| stats.calls + stats.rejected > 0)
    }
}

impl<S> Engine<S> {
    /// Answers a request that may not run. `command` is the one that it names, if any.
    #[cold]
    pub fn reject(
        &mut self,
        command: Option<&Registered<S>>,
        error: &CmdError,
        reply: &mut Output,
    ) {
        if let Some(command) = command {
            self.stats.of(command).rejected += 1;
        }
        self.reply_error(reply, error);
    }
}
