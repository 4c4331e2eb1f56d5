//! Eviction rows that time nothing: hit rates, and resident memory against the limit.

mod churn;
mod hit_rate;

use crate::Listed;
use crate::lineup::Lineup;
use crate::options::Options;
use crate::report;
use hit_rate::{Case, Limit, Load};

/// The most that Ruddle's resident memory may be, as a multiple of the limit.
const PEAK_TARGET: f64 = 1.15;

pub struct Row {
    name: &'static str,
    kind: Kind,
}

enum Kind {
    HitRate(Case),
    Churn,
}

const fn hits(name: &'static str, load: Load, policy: &'static str, limit: Limit) -> Row {
    Row { name, kind: Kind::HitRate(Case { load, policy, limit }) }
}

pub const ROWS: &[Row] = &[
    hits("eviction/hits/zipf/lru/same-memory", Load::Zipf, "allkeys-lru", Limit::SameMemory),
    hits("eviction/hits/zipf/lru/same-keys", Load::Zipf, "allkeys-lru", Limit::SameKeys),
    hits("eviction/hits/zipf/lfu/same-memory", Load::Zipf, "allkeys-lfu", Limit::SameMemory),
    hits("eviction/hits/zipf/lfu/same-keys", Load::Zipf, "allkeys-lfu", Limit::SameKeys),
    hits("eviction/hits/scan/lru/same-memory", Load::Sweeps, "allkeys-lru", Limit::SameMemory),
    hits("eviction/hits/scan/lru/same-keys", Load::Sweeps, "allkeys-lru", Limit::SameKeys),
    hits("eviction/hits/scan/lfu/same-memory", Load::Sweeps, "allkeys-lfu", Limit::SameMemory),
    hits("eviction/hits/scan/lfu/same-keys", Load::Sweeps, "allkeys-lfu", Limit::SameKeys),
    Row { name: "eviction/peak-memory", kind: Kind::Churn },
];

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        match self.kind {
            Kind::HitRate(Case { policy, .. }) => format!("GET, and SET on a miss, under {policy}"),
            Kind::Churn => format!("SET of values of {:?} bytes in turn", churn::VALUE_SIZES),
        }
    }
}

pub fn print_header(lineup: &Lineup, options: &Options) {
    let legend = format!(
        "`hits` is the share of GETs that found their key, with the same requests sent to all \
         servers in step. `peak-memory` is the most resident memory under shifting value sizes, as \
         a multiple of a limit of {} MiB, and its target is for that multiple. Ratio says how many \
         times better Ruddle is than the better peer.",
        options.churn_mib,
    );
    lineup.table().print_header("Eviction", &legend);
}

pub fn run(row: &Row, lineup: &Lineup, options: &Options) {
    let table = lineup.table();
    let percent = |share: &f64| format!("{:.2}%", share * 100.0);
    match row.kind {
        Kind::HitRate(case) => {
            let (rates, keys): (Vec<f64>, Vec<u64>) = case.measure(lineup).into_iter().unzip();
            let judged = report::judged(lineup.times_higher(rates.iter().copied()), Some(1.0));
            table.print_row(row.name, rates.iter().map(percent).chain(judged));
            table.print_row("- keys held, on average", keys.iter().map(u64::to_string));
        }
        Kind::Churn => {
            let figures = churn::measure(lineup, options.churn_mib.get() << 20);
            let peaks: Vec<f64> = figures.iter().map(|it| it.peak).collect();
            let room = lineup.is_ruddle(0).then(|| PEAK_TARGET / peaks[0]);
            let judged = [
                report::ratio(lineup.times_lower(peaks.iter().copied())),
                format!("<={PEAK_TARGET}"),
                report::verdict(room, 1.0).into(),
            ];
            table.print_row(row.name, peaks.iter().map(|peak| format!("{peak:.3}")).chain(judged));
            table.print_row(
                "- hot keys found in the last pass",
                figures.iter().map(|it| percent(&it.kept)),
            );
            table.print_row(
                "- writes refused with OOM",
                figures.iter().map(|it| it.refused.to_string()),
            );
        }
    }
}
