//! The command line, and which rows its filters select.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::chart;
use crate::lineup::Contestant;
use crate::support::process;

/// Measures Ruddle beside Redis and Valkey.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// Rows to run, by whole parts of their names: `get`, `get/p16`, `zsets`, `memory`.
    ///
    /// The `extra` rows run only for a filter that matches no other row, such as `extra`,
    /// `extra/zsets` or `zscore`. `io-threads`, `stalls`, `cluster`, `sweep`, `growth` and `soak`
    /// run only when named.
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,

    /// List the selected rows and run nothing.
    #[arg(long)]
    pub list: bool,

    /// Measured rounds for each row and server; at most three of a save or a start.
    #[arg(long, default_value = "5")]
    pub rounds: NonZeroUsize,

    /// Length of a round, except in rows that send a fixed number of commands.
    #[arg(long = "seconds", value_name = "SECONDS", default_value = "0.4", value_parser = seconds)]
    pub round_length: Duration,

    /// Keys in the rows that save, load and replicate. Their sorted set has 5 members for every
    /// 3 keys.
    #[arg(long, default_value = "3000000")]
    pub saved_keys: NonZeroU64,

    /// The limit of `eviction/peak-memory`, in MiB.
    #[arg(long, default_value = "1024")]
    pub churn_mib: NonZeroU64,

    /// Keys in the `stalls` rows.
    #[arg(long, default_value = "20000000")]
    pub stall_keys: NonZeroU64,

    /// Run the `stalls` rows on the peers too.
    #[arg(long)]
    pub stalls_of_peers: bool,

    /// Length of `soak`.
    #[arg(long = "minutes", value_name = "MINUTES", default_value = "30", value_parser = minutes)]
    pub soak_length: Duration,

    /// The servers that take part.
    #[arg(long, value_delimiter = ',', default_value = "ruddle,redis,valkey")]
    pub servers: Vec<Contestant>,

    /// The Ruddle binary.
    #[arg(long, value_name = "PATH", default_value_os_t = process::ruddle(), hide_default_value = true)]
    pub ruddle: PathBuf,

    /// Also print each round of a timed row and each case of a memory row.
    #[arg(long)]
    pub detail: bool,

    /// Keep the figures in this file, in place of its earlier ones for the same rows. The sweep's
    /// summary then covers the whole file.
    #[arg(long, value_name = "PATH")]
    pub figures: Option<PathBuf>,

    /// Measure nothing, and report from the file of figures.
    #[arg(long, requires = "figures", conflicts_with = "filters")]
    pub saved: bool,

    /// Draw the README's chart. Without a filter or `--saved`, measures just its rows.
    #[arg(long, value_name = "PATH", num_args = 0..=1, require_equals = true, default_missing_value = "docs/chart.svg")]
    pub chart: Option<PathBuf>,

    /// Passed by `cargo bench`, and not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    pub bench: bool,
}

impl Options {
    /// The names of the rows to run. Exits if a filter matches nothing.
    pub fn select<'a>(
        &self,
        usual: impl Iterator<Item = &'a str>,
        extra: impl Iterator<Item = &'a str>,
        sweep: impl Iterator<Item = &'a str>,
        growth: impl Iterator<Item = &'a str>,
    ) -> Vec<&'a str> {
        let groups: [Vec<&str>; 4] =
            [usual.collect(), extra.collect(), sweep.collect(), growth.collect()];
        if self.filters.is_empty() && self.chart.is_some() {
            return chart::rows().collect();
        }
        if self.filters.is_empty() {
            return if self.list { groups.concat() } else { groups[0].clone() };
        }
        let mut selected = Vec::new();
        for filter in &self.filters {
            let parts = format!("/{}/", filter.trim_matches('/'));
            let matches = |name: &&str| format!("/{name}/").contains(&parts);
            // `growth` means the rows that begin with it, and not `stalls/growth`.
            let begins = |name: &&str| format!("/{name}/").starts_with(&parts);
            let named = groups.iter().find(|group| group.iter().any(begins));
            let Some(group) =
                named.or_else(|| groups.iter().find(|group| group.iter().any(matches)))
            else {
                let message = format!("no row matches {filter:?}; --list shows the names");
                Options::command().error(ErrorKind::InvalidValue, message).exit();
            };
            selected.extend(group.iter().copied().filter(matches));
        }
        selected
    }
}

fn minutes(text: &str) -> Result<Duration, &'static str> {
    let length = seconds(text).ok().and_then(|length| length.checked_mul(60));
    length.ok_or("expected a positive number of minutes")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let length = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    length.filter(|length| !length.is_zero()).ok_or("expected a positive number of seconds")
}
