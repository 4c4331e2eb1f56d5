//! The latency monitor: for each kind of work, when it kept clients waiting and for how long.

use std::collections::VecDeque;

use super::timing::Stopwatch;
use crate::engine::Engine;

const MAX_SAMPLES: usize = 160;

#[derive(Debug, Default)]
pub struct LatencyEvent {
    /// The worst of each second that had any, the oldest first. There is at least one.
    pub samples: VecDeque<LatencySample>,
    /// Also among the samples that have been dropped.
    pub worst_ms: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct LatencySample {
    /// In Unix seconds.
    pub time: i64,
    pub ms: u64,
}

impl<S> Engine<S> {
    pub(super) fn latency_threshold_ns(&self) -> u64 {
        match self.config.latency_monitor_threshold {
            0 => u64::MAX,
            ms => ms.saturating_mul(1_000_000),
        }
    }

    /// Ends work that began at [`Self::stopwatch`], and returns its nanoseconds. They are a sample
    /// of `event` if they reach the threshold, and count toward no plain command.
    pub fn report_latency(&mut self, event: &'static str, stopwatch: Stopwatch) -> u64 {
        let ns = self.stop(stopwatch);
        self.sample_latency(event, ns);
        ns
    }

    pub(super) fn sample_latency(&mut self, event: &'static str, ns: u64) {
        if ns < self.latency_threshold_ns() {
            return;
        }
        let (time, ms) = (self.now_us / 1_000_000, ns / 1_000_000);
        let event = self.monitoring.latency.entry(event).or_default();
        event.worst_ms = event.worst_ms.max(ms);
        match event.samples.back_mut() {
            Some(last) if last.time == time => last.ms = last.ms.max(ms),
            _ => event.samples.push_back(LatencySample { time, ms }),
        }
        if event.samples.len() > MAX_SAMPLES {
            event.samples.pop_front();
        }
    }
}
