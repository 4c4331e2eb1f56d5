//! What operators see of commands: counts and times, the slow log, latency events and `MONITOR`.

mod commands;
mod errors;
mod feed;
mod histogram;
mod latency;
mod secrets;
mod slowlog;
mod timing;

pub use self::commands::{CommandStats, SlowTotals};
pub use self::errors::ErrorCounts;
pub use self::histogram::Histogram;
pub use self::latency::LatencyEvent;
pub use self::secrets::Secrets;
pub use self::slowlog::SlowLog;
pub use self::timing::Counter;
pub(super) use self::timing::Origin;
use super::{ClientSlot, Engine};

/// With a threshold below this, a run of quick commands could pass it, so none is formed.
const LEAST_THRESHOLD_FOR_RUNS_NS: u64 = 1_000_000;

#[derive(Default)]
pub struct Monitoring {
    pub slowlog: SlowLog,
    pub latency: std::collections::BTreeMap<&'static str, LatencyEvent>,
    counter: Counter,
    /// The reading of the counter from which the next command is timed.
    lap: u64,
    /// The Unix time in microseconds and the counter, as the latest batch began.
    batch_start: (i64, u64),
    /// The lower of the thresholds of the slow log and the latency monitor.
    notable_ns: u64,
    /// Whether every command is timed by itself.
    pub(super) is_exact: bool,
    /// Whether the running command has answered with an error that its handler did not return.
    has_failed: bool,
    monitors: Vec<ClientSlot>,
}

impl<S> Engine<S> {
    /// Must follow every change to the thresholds or the monitors.
    pub(super) fn refresh_monitoring(&mut self) {
        let notable_ns = self.slowlog_threshold_ns().min(self.latency_threshold_ns());
        let monitoring = &mut self.monitoring;
        monitoring.notable_ns = notable_ns;
        monitoring.is_exact =
            notable_ns < LEAST_THRESHOLD_FOR_RUNS_NS || !monitoring.monitors.is_empty();
        monitoring.slowlog.entries.truncate(self.config.slowlog_max_len);
    }
}
