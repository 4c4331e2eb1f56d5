//! Replication rows: a full sync, and whether a replica keeps up.

mod replica;

use std::time::Duration;

pub use replica::Replica;

use crate::lineup::{Lineup, Storage, interleave, key_count, settle};
use crate::load::{Endpoint, Generator, Pool, Until};
use crate::options::Options;
use crate::persistence::{self, Data, MOST_LONG_ROUNDS, TIME_TARGET, timed};
use crate::report;
use crate::{Listed, host};

const BURST: &str = "SET key:{rand:1M} {bytes:32}";
const BURST_DEPTH: usize = 64;
const BURST_CONNECTIONS: usize = 50;

pub enum Row {
    KeepUp,
    FullSync,
}

pub const ROWS: &[Row] = &[Row::KeepUp, Row::FullSync];

impl Listed for Row {
    fn name(&self) -> &'static str {
        match self {
            Row::KeepUp => "replication/keep-up",
            Row::FullSync => "replication/full-sync",
        }
    }

    fn describe(&self) -> String {
        match self {
            Row::KeepUp => format!("the replica's lag and CPU time for a burst of {BURST}"),
            Row::FullSync => format!("REPLICAOF until in sync ({})", Data::Strings.write("seq")),
        }
    }
}

fn rounds(options: &Options) -> usize {
    options.rounds.get().min(MOST_LONG_ROUNDS)
}

pub fn print_header(lineup: &Lineup, options: &Options) {
    let legend = format!(
        "Each master has a replica of its own kind on the load's core. `keep-up` is the time from \
         the end of a burst of {count} SETs until the offsets meet. A replica that takes less CPU \
         time than its master can keep up on a core of its own. `full-sync` is the time from \
         REPLICAOF until the link is up with all {count} keys of 100 B. Figures are medians of {}. \
         Ratio says how many times less Ruddle takes than the better peer.",
        rounds(options),
        count = options.saved_keys,
    );
    lineup.table().print_header("Replication", &legend);
}

pub fn run(row: &Row, lineup: &Lineup, options: &Options) {
    let count = options.saved_keys.get();
    let print = |name: &str, samples: Vec<Vec<f64>>, target| {
        let medians: Vec<f64> = samples.into_iter().map(report::median).collect();
        let judged = report::judged(lineup.times_lower(medians.iter().copied()), target);
        lineup.table().print_row(name, medians.into_iter().map(report::time).chain(judged));
    };
    match row {
        Row::KeepUp => {
            let pool = Pool::exact(BURST, BURST_DEPTH, count);
            let samples =
                interleave(lineup.count(), rounds(options), |it| burst(lineup, it, &pool));
            let names =
                [row.name(), "- the burst", "- master's CPU a SET", "- replica's CPU a SET"];
            for (figure, name) in names.into_iter().enumerate() {
                let column = |rounds: &Vec<[f64; 4]>| rounds.iter().map(|it| it[figure]).collect();
                print(name, samples.iter().map(column).collect(), None);
            }
        }
        Row::FullSync => {
            let masters =
                persistence::load(lineup, Data::Strings, Storage::Dump, count, lineup.count());
            let samples = interleave(lineup.count(), rounds(options), |index| {
                let replica = Replica::prepare(lineup, index, &masters[index]);
                let time = timed(|| replica.sync(&masters[index]));
                drop(replica);
                settle(&masters[index]);
                time
            });
            print(row.name(), samples, Some(TIME_TARGET));
        }
    }
}

/// In nanoseconds: the lag, the burst, and the master's and the replica's CPU time per command.
fn burst(lineup: &Lineup, index: usize, pool: &Pool) -> [f64; 4] {
    let master = lineup.start(index, &[]);
    let replica = Replica::attach(lineup, index, &master);
    // A peer starts to stream only once its replica has acknowledged the sync.
    master.connect().say("SET key:000000000000 first");
    replica.catch_up(&master);
    let mut generator =
        Generator::connect(&Endpoint::plain(&master), BURST_CONNECTIONS, pool).patient();
    let cpu_times = || [master.pid(), replica.server.pid()].map(host::cpu_time);
    let before = cpu_times();
    let outcome = generator.run(Until::PoolEnd);
    let lag = timed(|| replica.catch_up(&master));
    let after = cpu_times();
    assert_eq!(key_count(&replica.server), key_count(&master), "keys on the replica");
    let each = |time: Duration| time.as_nanos() as f64 / outcome.commands as f64;
    [lag, outcome.elapsed.as_nanos() as f64, each(after[0] - before[0]), each(after[1] - before[1])]
}
