//! Counters for `INFO`.

use super::{CommandStats, ErrorCounts, SlowTotals};

/// How many cron ticks a rate is averaged over.
const RATE_WINDOW: usize = 16;

#[derive(Debug, Default)]
pub struct Stats {
    pub commands: u64,
    /// By the commands' indexes, as far as any has been used.
    pub(super) by_command: Vec<CommandStats>,
    pub slow: SlowTotals,
    /// [`Self::count_errors`] keeps this and the next in step.
    pub error_replies: u64,
    pub errors: ErrorCounts,
    pub connections_received: u64,
    pub rejected_connections: u64,
    /// By [`Reason`](super::acl::Reason).
    pub access_denied: [u64; 4],
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub reads: u64,
    pub writes: u64,
    pub expire_cycle_ns: u64,
    /// How many slices of expiry ended with more to do.
    pub expire_slices_cut_short: u64,
    pub query_limit_disconnections: u64,
    pub output_limit_disconnections: u64,
    pub evicted_clients: u64,
    pub time_over_maxmemory_ms: u64,
    /// The oldest is first.
    samples: std::collections::VecDeque<Sample>,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    at_ms: i64,
    counters: [u64; 3],
}

impl Stats {
    pub(super) fn sample(&mut self, at_ms: i64) {
        if self.samples.len() > RATE_WINDOW {
            self.samples.pop_front();
        }
        let counters = [self.commands, self.bytes_in, self.bytes_out];
        self.samples.push_back(Sample { at_ms, counters });
    }

    /// Commands, bytes in and bytes out per second, of late.
    pub fn rates(&self) -> [f64; 3] {
        match (self.samples.front(), self.samples.back()) {
            (Some(first), Some(last)) if last.at_ms > first.at_ms => std::array::from_fn(|index| {
                let seconds = (last.at_ms - first.at_ms) as f64 / 1000.0;
                (last.counters[index] - first.counters[index]) as f64 / seconds
            }),
            _ => [0.0; 3],
        }
    }
}
