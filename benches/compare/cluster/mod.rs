//! What cluster mode costs one node, and how long moving slots takes.

mod reshard;

use std::cell::OnceCell;

use crate::Listed;
use crate::host::resident_bytes;
use crate::lineup::{Lineup, interleave, key_count};
use crate::load::{Endpoint, Generator, Pool, Replies, Until};
use crate::options::Options;
use crate::report::{self, Table};
use crate::support::process::{Server, free_port, wait_until};
use crate::support::wire::Reply;

const KEYS: u64 = 1_000_000;
const DEPTH: usize = 64;
const CONNECTIONS: usize = 50;
const MAX_ROUNDS: usize = 3;
/// Cluster mode may cost a tenth.
const TARGET: f64 = 0.9;

/// Sent in this order to a fresh server, once for each key.
const PASSES: [(&str, Replies); 4] = [
    ("SET key:{shuffled:1M} {bytes:32}", Replies::Found),
    ("GET key:{rand:1M}", Replies::Found),
    ("SET key:{rand:1M} {bytes:32}", Replies::Found),
    ("DEL key:{shuffled:1M}", Replies::NonZero),
];

pub struct Row {
    name: &'static str,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// An index of `PASSES`.
    Pass(usize),
    Memory,
    Reshard,
}

pub const ROWS: &[Row] = &[
    Row { name: "cluster/set-new/p64", kind: Kind::Pass(0) },
    Row { name: "cluster/get/p64", kind: Kind::Pass(1) },
    Row { name: "cluster/set/p64", kind: Kind::Pass(2) },
    Row { name: "cluster/del/p64", kind: Kind::Pass(3) },
    Row { name: "cluster/memory", kind: Kind::Memory },
    Row { name: "cluster/reshard", kind: Kind::Reshard },
];

/// One server's way through the passes.
struct Sample {
    rates: Vec<f64>,
    /// Before the last pass.
    resident_bytes: f64,
}

fn table(lineup: &Lineup) -> Table {
    Table::new().columns(lineup.names(), 28).columns(["Ratio", "Target", "Result"], 6)
}

pub fn print_header(lineup: &Lineup) {
    let legend = "For each server at a million keys: the figure of one node with all slots, that of \
        the same server standalone, and their ratio, where below 1 means that cluster mode is \
        worse. The target is for Ruddle's. For `reshard`, the ratio is Redis's time over Ruddle's.";
    table(lineup).print_header("Cluster", legend);
}

pub struct Runner<'a> {
    lineup: &'a Lineup,
    rounds: usize,
    /// For each server, its rounds in cluster mode and then its rounds standalone.
    samples: OnceCell<Vec<Vec<Sample>>>,
}

impl<'a> Runner<'a> {
    pub fn new(lineup: &'a Lineup, options: &Options) -> Runner<'a> {
        Runner { lineup, rounds: options.rounds.get().min(MAX_ROUNDS), samples: OnceCell::new() }
    }

    pub fn run(&self, row: &Row) {
        let (lineup, rounds) = (self.lineup, self.rounds);
        let (cells, ratio, target): (Vec<String>, _, _) = match row.kind {
            Kind::Pass(pass) => {
                let pairs = self.pairs(|sample| sample.rates[pass]);
                compare(lineup, &pairs, report::rate, |[node, alone]| node / alone)
            }
            Kind::Memory => {
                let pairs = self.pairs(|sample| sample.resident_bytes);
                let megabytes = |bytes| format!("{:.1} MB", bytes / 1e6);
                compare(lineup, &pairs, megabytes, |[node, alone]| alone / node)
            }
            Kind::Reshard => {
                let times = lineup.cores.on_both(|| reshard::times(lineup, rounds));
                let against = lineup.names().position(|name| name == "Redis");
                let ratio = against.and_then(|redis| lineup.times_lower([times[0], times[redis]]));
                (times.into_iter().map(report::time).collect(), ratio, 1.0)
            }
        };
        table(lineup)
            .print_row(row.name, cells.into_iter().chain(report::judged(ratio, Some(target))));
    }

    /// Each server's medians in cluster mode and standalone.
    fn pairs(&self, figure: impl Fn(&Sample) -> f64) -> Vec<[f64; 2]> {
        let samples = self.samples.get_or_init(|| measure(self.lineup, self.rounds));
        let median = |rounds: &Vec<Sample>| report::median(rounds.iter().map(&figure).collect());
        samples.as_chunks::<2>().0.iter().map(|pair| pair.each_ref().map(median)).collect()
    }
}

/// Returns the cells, Ruddle's ratio and the target.
fn compare(
    lineup: &Lineup,
    pairs: &[[f64; 2]],
    show: fn(f64) -> String,
    ratio: fn([f64; 2]) -> f64,
) -> (Vec<String>, Option<f64>, f64) {
    let cell = |&pair: &[f64; 2]| {
        format!("{} {:>9} {:>5}", show(pair[0]), show(pair[1]), report::ratio(Some(ratio(pair))))
    };
    (pairs.iter().map(cell).collect(), lineup.is_ruddle(0).then(|| ratio(pairs[0])), TARGET)
}

fn measure(lineup: &Lineup, rounds: usize) -> Vec<Vec<Sample>> {
    let pools = PASSES.map(|(template, _)| Pool::exact(template, DEPTH, KEYS));
    // A node takes two seconds to call its cluster up, so all of them start ahead.
    let start = |index| {
        let node = as_node(|arguments| lineup.start(index, arguments));
        assert_eq!(node.connect().say("CLUSTER ADDSLOTSRANGE 0 16383"), Reply::ok());
        node
    };
    let mut nodes = interleave(lineup.count(), rounds, start);
    nodes.iter().flatten().for_each(wait_for_cluster);
    interleave(2 * lineup.count(), rounds, |turn| {
        let server = match turn % 2 {
            0 => nodes[turn / 2].pop().expect("a node for each round"),
            _ => lineup.start(turn / 2, &[]),
        };
        let mut sample = Sample { rates: Vec::new(), resident_bytes: 0.0 };
        let mut generator = Generator::connect(&Endpoint::plain(&server), CONNECTIONS, &pools[0]);
        for (pool, (template, replies)) in pools.iter().zip(PASSES) {
            sample.resident_bytes = resident_bytes(server.pid()) as f64;
            generator.switch_to(pool);
            let outcome = generator.run(Until::PoolEnd);
            let operations = replies.operations(template, outcome.commands, outcome.tally);
            sample.rates.push(operations as f64 / outcome.elapsed.as_secs_f64());
        }
        assert_eq!(key_count(&server), 0, "keys left");
        sample
    })
}

/// The bus's usual port, 10,000 above the server's, may be taken or out of range.
fn as_node(start: impl FnOnce(&[&str]) -> Server) -> Server {
    start(&["--cluster-enabled", "yes", "--cluster-port", &free_port().to_string()])
}

fn wait_for_cluster(node: &Server) {
    let mut connection = node.connect();
    wait_until("the cluster is up", || {
        connection.say("CLUSTER INFO").text().is_some_and(|info| info.contains("cluster_state:ok"))
    });
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        match self.kind {
            Kind::Pass(pass) => format!("{}, in cluster mode and standalone", PASSES[pass].0),
            Kind::Memory => "resident memory, in cluster mode and standalone".into(),
            Kind::Reshard => format!("redis-cli --cluster reshard of {} slots", reshard::SLOTS),
        }
    }
}
