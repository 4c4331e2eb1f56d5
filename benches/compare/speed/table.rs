//! The table of speed rows.

use super::row::Row;
use crate::lineup::Lineup;
use crate::options::Options;
use crate::report::{self, Table};

/// Below this share of a core, something other than the server's CPU set the rate.
const SATURATED: f64 = 0.95;
/// How many times less CPU the main thread should use beside I/O threads than the better peer's.
const MAIN_THREAD_TARGET: f64 = 2.0;

/// One round against one server.
#[derive(Clone, Copy)]
pub struct Sample {
    pub rate: f64,
    pub server_busy: f64,
    pub cpu_nanoseconds: f64,
    pub main_thread_nanoseconds: f64,
    pub p99_nanoseconds: f64,
    pub generator_busy: f64,
}

fn table(lineup: &Lineup) -> Table {
    Table::new()
        .columns(lineup.names(), 23)
        .columns(["Speed", "CPU", "Target", "Result"], 6)
        .columns(["Load"], 4)
        .columns(["p99"], 10 * lineup.count() - 2)
}

pub fn print_header(lineup: &Lineup, options: &Options) {
    let legend = format!(
        "For each server: operations a second, CPU use, and CPU time per operation, as medians of \
         {} interleaved rounds of {:?} (or of a fixed count, where a row adds data). `*` marks a \
         server that was not saturated (under {:.0}% of its core), so its rate is a lower bound. \
         Speed and CPU say how many times better Ruddle is than the better peer; the target is for \
         Speed. Load is how busy the load generator was, at most. p99 is in the servers' order. \
         In the `everysec` and `always` rows all servers keep a log and never rewrite it. In the \
         `defaults` rows Ruddle keeps and rewrites its log, and the peers keep nothing. \
         Where clients subscribe or block, a round lasts until they have read every message. \
         `serve-10k` wakes 10,000 blocked clients, so at 100k/s it takes 100 ms to serve them all.",
        options.rounds,
        options.round_length,
        SATURATED * 100.0,
    );
    table(lineup).print_header("Speed", &legend);
}

/// `samples` holds each server's rounds.
pub fn print_row(lineup: &Lineup, row: &Row, samples: &[Vec<Sample>], detail: bool) {
    let table = table(lineup);
    let medians: Vec<Sample> = samples.iter().map(|rounds| Sample::median(rounds)).collect();
    table.print_row(row.name, cells(lineup, row, &medians));
    lineup.record(row.name, medians.iter().map(|sample| sample.rate));
    if row.threaded {
        let name = format!("{} main thread", row.name);
        let times = || medians.iter().map(|sample| sample.main_thread_nanoseconds);
        let judged = report::judged(lineup.times_lower(times()), Some(MAIN_THREAD_TARGET));
        table.print_row(&name, times().map(report::time).chain([String::new()]).chain(judged));
        lineup.record(&name, times());
    }
    if detail {
        for round in 0..samples[0].len() {
            let samples: Vec<Sample> = samples.iter().map(|rounds| rounds[round]).collect();
            table.print_row(&format!("- round {}", round + 1), cells(lineup, row, &samples));
        }
    }
}

fn cells(lineup: &Lineup, row: &Row, samples: &[Sample]) -> Vec<String> {
    let each = |figure: fn(&Sample) -> f64| samples.iter().map(figure);
    let speed = lineup.times_higher(each(|sample| sample.rate));
    let cpu = lineup.times_lower(each(|sample| sample.cpu_nanoseconds));
    let p99 = lineup.times_lower(each(|sample| sample.p99_nanoseconds));
    let p99_missed = row.p99_no_worse && p99.is_some_and(|ratio| ratio < 1.0);
    let verdict = row.target.map_or("", |target| report::verdict(speed, target));
    let load = each(|sample| sample.generator_busy).fold(0.0, f64::max);

    let mut cells: Vec<String> = samples.iter().map(Sample::cell).collect();
    cells.extend([
        report::ratio(speed),
        report::ratio(cpu),
        row.target.map(|target| target.to_string()).unwrap_or_default(),
        if p99_missed { "missed" } else { verdict }.to_owned(),
        format!("{:.0}%", load * 100.0),
    ]);
    if row.depth == 1 {
        let times: Vec<String> = each(|sample| sample.p99_nanoseconds).map(report::time).collect();
        cells.push(times.join(" / ") + if p99_missed { " (worse)" } else { "" });
    }
    cells
}

impl Sample {
    fn median(rounds: &[Sample]) -> Sample {
        let median =
            |figure: fn(&Sample) -> f64| report::median(rounds.iter().map(figure).collect());
        Sample {
            rate: median(|sample| sample.rate),
            server_busy: median(|sample| sample.server_busy),
            cpu_nanoseconds: median(|sample| sample.cpu_nanoseconds),
            main_thread_nanoseconds: median(|sample| sample.main_thread_nanoseconds),
            p99_nanoseconds: median(|sample| sample.p99_nanoseconds),
            generator_busy: median(|sample| sample.generator_busy),
        }
    }

    fn cell(&self) -> String {
        let mark = if self.server_busy < SATURATED { '*' } else { ' ' };
        let (rate, cpu) = (report::rate(self.rate), report::time(self.cpu_nanoseconds));
        format!("{rate} {:4.0}%{mark} {cpu:>7}", self.server_busy * 100.0)
    }
}
