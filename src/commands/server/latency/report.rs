//! The latency monitor's samples, told for people.

use crate::commands::Engine;
use crate::engine::LatencyEvent;

const LONGEST_BAR: u64 = 50;

fn milliseconds(event: &LatencyEvent) -> impl Iterator<Item = u64> {
    event.samples.iter().map(|sample| sample.ms)
}

fn age(seconds: i64) -> String {
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1, 's'));
    format!("{}{unit}", seconds.max(0) / size)
}

/// A bar for each sample, the oldest first. `now` is in Unix seconds.
pub fn graph(name: &str, event: &LatencyEvent, now: i64) -> String {
    let (high, low) =
        (milliseconds(event).max().unwrap_or(1), milliseconds(event).min().unwrap_or(1));
    let mut text =
        format!("{name} - high {high} ms, low {low} ms (all time high {} ms)\n", event.worst_ms);
    for sample in &event.samples {
        let bar = "#".repeat((sample.ms * LONGEST_BAR).div_ceil(high) as usize);
        text += &format!("{:>4} ago {:>6} ms {bar}\n", age(now - sample.time), sample.ms);
    }
    text
}

fn advice(event: &str) -> Option<&'static str> {
    Some(match event {
        "command" => {
            "SLOWLOG GET names the commands that passed slowlog-log-slower-than. Read large \
             collections in parts, and prefer SCAN to KEYS."
        }
        "fast-command" => {
            "These commands do little work, so unless their values are huge the process was not \
             running. Look for swapping, a CPU quota or busy neighbours."
        }
        "expire-cycle" => {
            "Expiry works in slices of a millisecond. Longer ones mean that very many clients \
             follow the expired keys, or that the process was not running."
        }
        "eviction-cycle" => {
            "Much had to be evicted at once. Look for very large writes, or raise maxmemory."
        }
        _ => return None,
    })
}

pub fn diagnosis(engine: &Engine) -> String {
    let (events, threshold) =
        (&engine.monitoring.latency, engine.config().latency_monitor_threshold);
    let mut text = match threshold {
        0 => "The latency monitor is off. CONFIG SET latency-monitor-threshold <milliseconds> \
              turns it on.\n"
            .into(),
        _ if events.is_empty() => format!("No delay of {threshold} ms or more is on record.\n"),
        _ => format!("Delays of {threshold} ms or more are being recorded.\n"),
    };
    for (name, event) in events {
        let count = event.samples.len() as u64;
        let last = event.samples.back().expect("an event has a sample");
        text += &format!(
            "\n{name}: samples {count}, mean {} ms, worst ever {} ms, last {} ago.\n",
            milliseconds(event).sum::<u64>() / count,
            event.worst_ms,
            age(engine.now_us() / 1_000_000 - last.time),
        );
        text.extend(advice(name).map(|advice| format!("  {advice}\n")));
    }
    text
}
