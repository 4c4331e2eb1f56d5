//! Ruddle beside Redis and Valkey in one run, reported as Markdown. Linux only.
//!
//! Every server is pinned to one core and the load comes from another. Run
//! `cargo bench -- --help` for the options.

mod chart;
mod cluster;
mod eviction;
mod figures;
mod growth;
mod host;
mod lineup;
mod load;
mod memory;
mod options;
mod persistence;
mod redis_benchmark;
mod replication;
mod report;
mod soak;
mod speed;
mod stalls;
#[path = "../../tests/support/mod.rs"]
mod support;
mod sweep;

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use clap::Parser;

use figures::Figures;
use lineup::Lineup;
use options::Options;

/// A row of any table.
trait Listed {
    fn name(&self) -> &'static str;
    fn describe(&self) -> String;
}

fn main() -> ExitCode {
    let options = Options::parse();
    if !options.bench && !options.list {
        eprintln!("Not measuring: the comparison runs under `cargo bench`, which passes --bench.");
        return ExitCode::SUCCESS;
    }
    if options.saved {
        let figures = Figures::open(&options);
        sweep::summarize(&figures);
        return conclude(draw(&figures, &options).as_slice());
    }
    let sweep = sweep::rows();
    let growth = growth::rows(&sweep);
    let selection = options.select(
        names(speed::TARGETS)
            .chain(names(memory::ROWS))
            .chain(names(persistence::ROWS))
            .chain(names(eviction::ROWS))
            .chain(names(replication::ROWS))
            .chain(names(redis_benchmark::ROWS)),
        names(speed::EXTRAS)
            .chain(names(persistence::EXTRAS))
            .chain(names(stalls::ROWS))
            .chain(names(cluster::ROWS))
            .chain(names(soak::ROWS)),
        names(&sweep),
        names(&growth),
    );
    let speed_rows = pick(speed::TARGETS.iter().chain(speed::EXTRAS), &selection);
    let memory_rows = pick(memory::ROWS, &selection);
    let persistence_rows = pick(persistence::ROWS.iter().chain(persistence::EXTRAS), &selection);
    let eviction_rows = pick(eviction::ROWS, &selection);
    let replication_rows = pick(replication::ROWS, &selection);
    let soak_rows = pick(soak::ROWS, &selection);
    let stock_rows = pick(redis_benchmark::ROWS, &selection);
    let stall_rows = pick(stalls::ROWS, &selection);
    let cluster_rows = pick(cluster::ROWS, &selection);
    let sweep_rows = pick(&sweep, &selection);
    let growth_rows = pick(&growth, &selection);
    if options.list {
        list(&speed_rows);
        list(&memory_rows);
        list(&persistence_rows);
        list(&eviction_rows);
        list(&replication_rows);
        list(&stock_rows);
        list(&stall_rows);
        list(&cluster_rows);
        list(&sweep_rows);
        list(&growth_rows);
        list(&soak_rows);
        return ExitCode::SUCCESS;
    }

    host::allow_all_files();
    // The soak needs no peers, and comes before the lineup pins this thread.
    let mut failed =
        run_table(&soak_rows, || soak::print_header(&options), |_| soak::run(&options));
    if selection.len() == soak_rows.len() {
        return conclude(&failed);
    }
    let lineup = Lineup::new(&options);
    lineup.print_setup();
    let mut speed = speed::Runner::new(&lineup, &options);
    failed.extend(run_table(
        &speed_rows,
        || speed::print_header(&lineup, &options),
        |row| speed.run(row),
    ));
    drop(speed);
    let mut memory = memory::Runner::new(&lineup, &memory_rows, options.detail);
    failed.extend(run_table(&memory_rows, || memory::print_header(&lineup), |row| memory.run(row)));
    drop(memory);
    let mut persistence = persistence::Runner::new(&lineup, &options);
    failed.extend(run_table(
        &persistence_rows,
        || persistence::print_header(&lineup, &options),
        |row| persistence.run(row),
    ));
    drop(persistence);
    failed.extend(run_table(
        &eviction_rows,
        || eviction::print_header(&lineup, &options),
        |row| eviction::run(row, &lineup, &options),
    ));
    failed.extend(run_table(
        &replication_rows,
        || replication::print_header(&lineup, &options),
        |row| replication::run(row, &lineup, &options),
    ));
    failed.extend(run_table(
        &stock_rows,
        || redis_benchmark::print_header(&lineup),
        |row| redis_benchmark::run(row, &lineup),
    ));
    let mut stalls = stalls::Runner::new(&lineup, &options);
    failed.extend(run_table(&stall_rows, || stalls::print_header(&options), |row| stalls.run(row)));
    drop(stalls);
    let cluster = cluster::Runner::new(&lineup, &options);
    failed.extend(run_table(
        &cluster_rows,
        || cluster::print_header(&lineup),
        |row| cluster.run(row),
    ));
    let mut sweep = sweep::Runner::new(&lineup, &options);
    failed.extend(run_table(&sweep_rows, || sweep::print_header(&lineup), |row| sweep.run(row)));
    if !sweep_rows.is_empty() {
        sweep::summarize(&lineup.figures);
    }
    drop(sweep);
    let mut growth = growth::Runner::new(&lineup);
    failed.extend(run_table(&growth_rows, || growth::print_header(&lineup), |row| growth.run(row)));
    growth.summarize();
    failed.extend(draw(&lineup.figures, &options));
    conclude(&failed)
}

/// Draws the chart if it is wanted. Returns a name for it if that fails.
fn draw(figures: &Figures, options: &Options) -> Option<&'static str> {
    let error = chart::write(figures, options.chart.as_ref()?).err()?;
    eprintln!("{error}");
    Some("the chart")
}

fn conclude(failed: &[&str]) -> ExitCode {
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    println!("\nCould not be measured: {}.", failed.join(", "));
    ExitCode::FAILURE
}

fn names(rows: &[impl Listed]) -> impl Iterator<Item = &'static str> {
    rows.iter().map(Listed::name)
}

fn pick<'a, R: Listed>(rows: impl IntoIterator<Item = &'a R>, names: &[&str]) -> Vec<&'a R> {
    rows.into_iter().filter(|row| names.contains(&row.name())).collect()
}

fn list(rows: &[&impl Listed]) {
    for row in rows {
        println!("{:width$} {}", row.name(), row.describe(), width = report::NAME_WIDTH);
    }
}

/// Returns the rows that failed. A row fails by panicking, which makes its servers print their
/// logs, and does not cost the rest of a long run.
fn run_table<R: Listed>(
    rows: &[&R],
    print_header: impl FnOnce(),
    mut run: impl FnMut(&R),
) -> Vec<&'static str> {
    if !rows.is_empty() {
        print_header();
    }
    let failed =
        rows.iter().filter(|row| panic::catch_unwind(AssertUnwindSafe(|| run(row))).is_err());
    failed.map(|row| row.name()).collect()
}
