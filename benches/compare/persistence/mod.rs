//! Persistence rows: saving, starting from files, and what a snapshot costs clients.

mod background;
mod rows;

use std::time::Instant;

pub use rows::{Data, EXTRAS, ROWS};

use crate::host;
use crate::lineup::{Lineup, Storage, interleave, settle};
use crate::load::Filling;
use crate::options::Options;
use crate::report;
use crate::support::process::Server;
use crate::support::wire::Reply;
use background::{WRITES_PER_SECOND, Writer};
use rows::{Kind, Row};

/// How many times shorter than the better peer's every time is to be.
pub const TIME_TARGET: f64 = 2.0;
/// Saves and starts take seconds and vary little.
pub const MOST_LONG_ROUNDS: usize = 3;
/// The requests for this many items are in memory at a time.
const FILL_STEP: u64 = 1_000_000;

pub struct Runner<'a> {
    lineup: &'a Lineup,
    options: &'a Options,
    /// Left by the previous row, for the next to use if it can.
    loaded: Option<((Data, Storage), Vec<Server>)>,
}

pub fn print_header(lineup: &Lineup, options: &Options) {
    let keys = options.saved_keys.get();
    let legend = format!(
        "{keys} keys of 100 B, or one sorted set of {} members. `wait` is the longest round trip \
         during BGSAVE under {WRITES_PER_SECOND} random overwrites a second, as the median of {} \
         rounds. `memory` is the peak growth of the server and its children (PSS) in one more. \
         Saves and starts are medians of {}, and starts read from the page cache. Ratio says how \
         many times less Ruddle takes than the better peer.",
        Data::SortedSet.items(keys),
        options.rounds,
        options.rounds.get().min(MOST_LONG_ROUNDS),
    );
    lineup.table().print_header("Persistence", &legend);
}

impl<'a> Runner<'a> {
    pub fn new(lineup: &'a Lineup, options: &'a Options) -> Runner<'a> {
        Runner { lineup, options, loaded: None }
    }

    pub fn run(&mut self, row: &Row) {
        let items = row.data.items(self.options.saved_keys.get());
        match row.kind {
            Kind::Save => self.with_servers(row, items, |runner, servers| {
                runner.time(row, |index| timed(|| save(&servers[index])));
                let sizes: Vec<f64> = servers.iter().map(dump_size).collect();
                runner.print("- size of the dump", &sizes, megabytes, None);
            }),
            Kind::Start => self.with_servers(row, items, |runner, servers| {
                if row.storage == Storage::Dump {
                    servers.iter().for_each(save);
                }
                runner.time(row, |index| runner.restart(&mut servers[index]));
            }),
            Kind::BackgroundSave(memory_target) => {
                self.with_servers(row, items, |runner, servers| {
                    runner.save_under_writes(row, items, servers, memory_target);
                })
            }
            Kind::TenTimes => self.ten_times(row, items),
        }
    }

    fn with_servers(&mut self, row: &Row, items: u64, measure: impl FnOnce(&Self, &mut [Server])) {
        let wanted = (row.data, row.storage);
        let (_, mut servers) = (self.loaded.take().filter(|(held, _)| *held == wanted))
            .unwrap_or_else(|| {
                (wanted, load(self.lineup, row.data, row.storage, items, self.lineup.count()))
            });
        measure(self, &mut servers);
        servers.iter().for_each(|server| check_count(server, row.data, items));
        self.loaded = Some((wanted, servers));
    }

    fn restart(&self, server: &mut Server) -> f64 {
        server.kill();
        host::cache_files(server.folder());
        let time = timed(|| self.lineup.restart(server));
        settle(server);
        time
    }

    fn save_under_writes(&self, row: &Row, items: u64, servers: &[Server], memory_target: f64) {
        let pool = background::writes(row.data, items);
        let mut writers = vec![Writer::new(&pool); servers.len()];
        let extra = writers.iter_mut().zip(servers).map(|(writer, it)| writer.extra_memory(it));
        let extra: Vec<f64> = extra.collect();
        self.print(&format!("{} memory", row.name), &extra, megabytes, Some(memory_target));
        let waits = interleave(servers.len(), self.options.rounds.get(), |index| {
            writers[index].longest_wait(&servers[index])
        });
        self.print_times(&format!("{} wait", row.name), &waits);
    }

    fn ten_times(&mut self, row: &Row, items: u64) {
        assert!(self.lineup.is_ruddle(0), "{} compares Ruddle with itself", row.name);
        self.loaded = None;
        let sizes = [items, 10 * items];
        let servers =
            sizes.map(|items| load(self.lineup, row.data, row.storage, items, 1).remove(0));
        let pools = sizes.map(|items| background::writes(row.data, items));
        let mut writers = pools.each_ref().map(Writer::new);
        let waits = interleave(sizes.len(), self.options.rounds.get(), |index| {
            writers[index].longest_wait(&servers[index])
        });
        let [usual, tenfold] = [0, 1].map(|index| report::median(waits[index].clone()));
        let peers = vec![String::new(); self.lineup.count() - 1];
        let cells = [report::time(tenfold)].into_iter().chain(peers);
        let table = self.lineup.table();
        table.print_row(row.name, cells.chain(report::judged(Some(usual / tenfold), Some(1.0))));
        table.print_row(&format!("- against, at {items} keys"), [report::time(usual)]);
    }

    fn time(&self, row: &Row, measure: impl FnMut(usize) -> f64) {
        let rounds = self.options.rounds.get().min(MOST_LONG_ROUNDS);
        self.print_times(row.name, &interleave(self.lineup.count(), rounds, measure));
    }

    /// `samples` holds each server's rounds.
    fn print_times(&self, name: &str, samples: &[Vec<f64>]) {
        let medians: Vec<f64> = samples.iter().cloned().map(report::median).collect();
        self.print(name, &medians, report::time, Some(TIME_TARGET));
        for round in (0..samples[0].len()).filter(|_| self.options.detail) {
            let times: Vec<f64> = samples.iter().map(|rounds| rounds[round]).collect();
            self.print(&format!("- round {}", round + 1), &times, report::time, None);
        }
    }

    fn print(&self, name: &str, figures: &[f64], show: fn(f64) -> String, target: Option<f64>) {
        let ratio = self.lineup.times_lower(figures.iter().copied());
        let cells = figures.iter().copied().map(show).chain(report::judged(ratio, target));
        self.lineup.table().print_row(name, cells);
    }
}

/// Starts and fills the first `count` contestants.
pub fn load(
    lineup: &Lineup,
    data: Data,
    storage: Storage,
    items: u64,
    count: usize,
) -> Vec<Server> {
    let servers: Vec<Server> =
        (0..count).map(|index| lineup.start_storing(index, storage, &[])).collect();
    for first in (0..items).step_by(FILL_STEP as usize) {
        let template = data.write(&format!("seq+{first}"));
        let filling = Filling::new(&template, FILL_STEP.min(items - first));
        servers.iter().for_each(|server| filling.send_to(server));
    }
    for server in &servers {
        if let Storage::Log(_) = storage {
            // A peer may put off writing what it has acknowledged.
            let reply = server.connect().call(&["CONFIG", "SET", "appendfsync", "always"]);
            assert_eq!(reply, Reply::ok());
        }
        check_count(server, data, items);
        settle(server);
    }
    servers
}

/// In nanoseconds.
pub fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64
}

fn save(server: &Server) {
    assert_eq!(server.connect().call(&["SAVE"]), Reply::ok());
}

fn check_count(server: &Server, data: Data, items: u64) {
    assert_eq!(server.connect().call(data.count()), Reply::Integer(items.cast_signed()));
}

fn dump_size(server: &Server) -> f64 {
    server.folder().join("dump.rdb").metadata().expect("find the dump").len() as f64
}

fn megabytes(bytes: f64) -> String {
    format!("{:.1} MB", bytes / 1e6)
}
