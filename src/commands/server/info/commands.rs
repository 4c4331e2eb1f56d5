//! The sections with a line for each command or error.

use super::Report;
use crate::commands::Engine;
use crate::config::spell_percentile;
use crate::engine::{CommandStats, SlowTotals};

fn used(engine: &Engine) -> impl Iterator<Item = (&str, &CommandStats)> {
    let commands = engine.commands.with_subcommands();
    commands
        .filter_map(|command| Some((command.full_name.as_str(), engine.stats.command(command)?)))
}

pub fn milliseconds(ns: u64) -> String {
    format!("{:.2}", ns as f64 / 1e6)
}

pub fn counts(engine: &Engine, out: &mut Report) {
    for (name, CommandStats { calls, ns, rejected, failed, slow, .. }) in used(engine) {
        let mut line = format!(
            "calls={calls},usec={},usec_per_call={:.2},rejected_calls={rejected},failed_calls={failed}",
            ns / 1000,
            *ns as f64 / 1000.0 / *calls.max(&1) as f64,
        );
        if let SlowTotals { count: count @ 1.., ns, longest_ns } = *slow {
            let [sum, max] = [ns, longest_ns].map(milliseconds);
            line += &format!(
                ",slowlog_count={count},slowlog_time_ms_sum={sum},slowlog_time_ms_max={max}"
            );
        }
        out.field(format_args!("cmdstat_{name}"), line);
    }
}

pub fn errors(engine: &Engine, out: &mut Report) {
    for (code, count) in engine.stats.errors.iter() {
        out.field(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

pub fn percentiles(engine: &Engine, out: &mut Report) {
    let config = engine.config();
    for (name, stats) in used(engine).filter(|_| config.latency_tracking) {
        let Some(histogram) = &stats.histogram else { continue };
        let parts = config.latency_tracking_info_percentiles.iter().map(|&percent| {
            let microseconds = histogram.percentile(percent) as f64 / 1000.0;
            format!("p{}={microseconds:.3}", spell_percentile(percent))
        });
        out.field(
            format_args!("latency_percentiles_usec_{name}"),
            parts.collect::<Vec<_>>().join(","),
        );
    }
}
