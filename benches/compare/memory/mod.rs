//! Memory rows: resident memory as the kernel counts it, each case on a fresh server.

mod connections;
mod rows;

use std::time::{Duration, Instant};
use std::{panic, thread};

pub use rows::ROWS;

use crate::host::resident_bytes;
use crate::lineup::{Lineup, at_once, key_count};
use crate::load::Filling;
use crate::report;
use crate::support::process::{Server, wait_until};
use rows::{Item, Kind, Row};

/// jemalloc returns freed pages over ten seconds, so slowly at first that it can look settled.
const DECAY: Duration = Duration::from_secs(10);
const SETTLE_INTERVAL: Duration = Duration::from_millis(500);
const SETTLE_ATTEMPTS: usize = 60;
const SETTLED_WITHIN: u64 = 64 << 10;

const KEYS_BEFORE_DELETES: u64 = 3_000_000;
const WAIT_AFTER_DELETES: Duration = Duration::from_secs(10);

/// One count and size, loaded into every contestant.
struct Case {
    label: String,
    count: u64,
    payload: u64,
    /// Each with its resident bytes when it was empty.
    servers: Vec<(Server, u64)>,
    loaded_at: Instant,
}

pub fn print_header(lineup: &Lineup) {
    let legend = "Growth of resident memory beyond the payload, per item, as the mean over several \
        counts and sizes; for `after-deletes`, all resident memory; for `idle`, the growth per \
        connection. Ratio says how many times less \
        Ruddle holds than the better peer.";
    lineup.table().print_header("Memory", legend);
}

pub struct Runner<'a> {
    lineup: &'a Lineup,
    /// The rows that are still to come.
    rows: std::slice::Iter<'a, &'a Row>,
    detail: bool,
    /// The next row's cases, loaded while this row's were settling.
    ahead: Option<Vec<Case>>,
}

impl<'a> Runner<'a> {
    /// `run` must be given these rows, in this order.
    pub fn new(lineup: &'a Lineup, rows: &'a [&'a Row], detail: bool) -> Runner<'a> {
        Runner { lineup, rows: rows.iter(), detail, ahead: None }
    }

    pub fn run(&mut self, row: &Row) {
        assert_eq!(self.rows.next().map(|next| next.name), Some(row.name));
        let lineup = self.lineup;
        let print = |name: &str, figures: &[f64], unit: &str, target: Option<f64>| {
            let ratio = lineup.times_lower(figures.iter().copied());
            let cells = figures.iter().map(|figure| format!("{figure:.1} {unit}"));
            lineup.table().print_row(name, cells.chain(report::judged(ratio, target)));
        };
        let (figures, details, unit) = match row.kind {
            Kind::Overhead { sizes, item } => {
                let cases = self.overheads(sizes, item);
                let total = |index: usize| cases.iter().map(|(_, each)| each[index]).sum::<f64>();
                let means = (0..lineup.count()).map(|index| total(index) / cases.len() as f64);
                (means.collect(), cases, "B")
            }
            Kind::IdleConnections(access) => (connections::idle_cost(lineup, access), vec![], "B"),
            Kind::AfterDeletes => {
                let (before, after) = around_deletes(lineup);
                (after, vec![("before deleting".to_owned(), before)], "MB")
            }
        };
        lineup.record(row.name, figures.iter().copied());
        print(row.name, &figures, unit, Some(row.target));
        for (label, figures) in details.iter().filter(|_| self.detail) {
            print(&format!("- {label}"), figures, unit, None);
        }
    }

    /// Each case's label and its overhead on each server.
    fn overheads(&mut self, sizes: &[u64], item: fn(u64) -> Item) -> Vec<(String, Vec<f64>)> {
        let lineup = self.lineup;
        let cases = self.ahead.take().unwrap_or_else(|| load_cases(lineup, sizes, item));
        if let Some(&&Row { kind: Kind::Overhead { sizes, item }, .. }) =
            self.rows.as_slice().first()
        {
            // If that fails, it fails again in its own turn.
            self.ahead = panic::catch_unwind(|| load_cases(lineup, sizes, item)).ok();
        }
        settle(&cases);
        cases.iter().map(|case| (case.label.clone(), case.overheads())).collect()
    }
}

fn load_cases(lineup: &Lineup, sizes: &[u64], item: fn(u64) -> Item) -> Vec<Case> {
    let of_size = |&size: &u64| {
        let item = item(size);
        at_once(item.counts(), |count| Case::load(lineup, &item, count, size))
    };
    sizes.iter().flat_map(of_size).collect()
}

impl Case {
    fn load(lineup: &Lineup, item: &Item, count: u64, size: u64) -> Case {
        let filling = Filling::new(&item.template, count * item.steps);
        let servers = at_once(0..lineup.count(), |index| {
            let server = lineup.start_untimed(index);
            // The code that answers the benchmark's own questions is no part of the data.
            assert!(key_count(&server) == 0 && is_rehashed(&server));
            let empty = resident_bytes(server.pid());
            filling.send_patiently_to(&server);
            assert_eq!(key_count(&server), if item.own_key { count } else { 1 }, "keys loaded");
            (server, empty)
        });
        let label = format!("{count} of size {size}");
        Case { label, count, payload: item.payload, servers, loaded_at: Instant::now() }
    }

    fn overheads(&self) -> Vec<f64> {
        let overhead = |(server, empty): &(Server, u64)| {
            let growth = resident_bytes(server.pid()) as f64 - *empty as f64;
            growth / self.count as f64 - self.payload as f64
        };
        self.servers.iter().map(overhead).collect()
    }
}

/// An idle peer moves to a larger table slowly, and holds both until it is through.
fn is_rehashed(server: &Server) -> bool {
    let memory = server.connect().info("memory");
    memory.get("mem_overhead_db_hashtable_rehashing").is_none_or(|bytes| bytes == "0")
}

fn settle(cases: &[Case]) {
    let read = || -> Vec<u64> {
        let servers = cases.iter().flat_map(|case| &case.servers);
        servers.map(|(server, _)| resident_bytes(server.pid())).collect()
    };
    cases.iter().for_each(|case| thread::sleep(DECAY.saturating_sub(case.loaded_at.elapsed())));
    for (server, _) in cases.iter().flat_map(|case| &case.servers) {
        wait_until("rehashing ends", || is_rehashed(server));
    }
    let settled = (0..SETTLE_ATTEMPTS).any(|_| {
        let before = read();
        thread::sleep(SETTLE_INTERVAL);
        before.iter().zip(read()).all(|(before, now)| before.abs_diff(now) <= SETTLED_WITHIN)
    });
    assert!(settled, "resident memory does not settle");
}

/// Each server's resident megabytes when full and after the deletes. Each server's wait starts
/// when its own deletes end.
fn around_deletes(lineup: &Lineup) -> (Vec<f64>, Vec<f64>) {
    let kept = KEYS_BEFORE_DELETES / 10;
    let sets = Filling::new("SET key:{seq} {bytes:32}", KEYS_BEFORE_DELETES);
    let deletes = format!("DEL key:{{shuffled:{KEYS_BEFORE_DELETES}}}");
    let deletes = Filling::new(&deletes, KEYS_BEFORE_DELETES - kept);
    let measure = |index| {
        let server = lineup.start_untimed(index);
        let megabytes = || resident_bytes(server.pid()) as f64 / 1e6;
        sets.send_patiently_to(&server);
        let full = megabytes();
        deletes.send_patiently_to(&server);
        thread::sleep(WAIT_AFTER_DELETES);
        let after = megabytes();
        assert_eq!(key_count(&server), kept, "keys left");
        (full, after)
    };
    at_once(0..lineup.count(), measure).into_iter().unzip()
}
