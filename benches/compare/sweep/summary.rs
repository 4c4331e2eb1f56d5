//! The end of the sweep: its rows from the worst to the best, and what they add up to.

use crate::figures::Figures;
use crate::report::{self, Table};

const MEAN_TARGET: f64 = 2.0;

pub fn summarize(figures: &Figures) {
    let lines = figures.lines().into_iter().filter(|(name, _)| name.starts_with("sweep/"));
    let rows = lines.map(|(name, line)| (line[0] / line[1].max(line[2]), name, line));
    let mut rows: Vec<_> = rows.filter(|(ratio, ..)| !ratio.is_nan()).collect();
    if rows.is_empty() {
        return;
    }
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let table = Table::new().columns(["Ruddle", "Redis", "Valkey"], 10).columns(["Speed"], 6);
    table.print_header(
        "Sweep, worst first",
        "Operations a second, and the ratio to the better peer.",
    );
    for (ratio, name, line) in &rows {
        table.print_row(name, line.map(rate).into_iter().chain([report::ratio(Some(*ratio))]));
    }
    let behind = rows.iter().filter(|(ratio, ..)| *ratio < 1.0).count();
    println!("\n- Below 1: {behind} of {} rows.", rows.len());
    let pipelined = rows.iter().filter(|(_, name, _)| !name.ends_with("/p1"));
    let logarithms: Vec<f64> = pipelined.map(|(ratio, ..)| ratio.ln()).collect();
    if !logarithms.is_empty() {
        let mean = Some((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
        println!(
            "- Geometric mean of the {} pipelined rows: {} (target {MEAN_TARGET}, {}).",
            logarithms.len(),
            report::ratio(mean),
            report::verdict(mean, MEAN_TARGET),
        );
    }
}

/// Empty for a server that lacks the command.
pub fn rate(per_second: f64) -> String {
    if per_second.is_nan() { String::new() } else { report::rate(per_second) }
}
