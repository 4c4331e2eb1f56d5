//! The figures that users get from Redis's own redis-benchmark.

use std::process::Command;

use crate::Listed;
use crate::lineup::{Lineup, interleave};
use crate::report::{self, Table};
use crate::support::peers::Peer;
use crate::support::process::Server;

/// In the order in which redis-benchmark runs them: the pops and ranges need the pushes' data.
const TESTS: [&str; 12] = [
    "set",
    "get",
    "incr",
    "lpush",
    "rpop",
    "sadd",
    "hset",
    "spop",
    "zadd",
    "zpopmin",
    "lrange_100",
    "mset",
];

const ROUNDS: usize = 3;

pub struct Row {
    name: &'static str,
    arguments: &'static str,
}

pub const ROWS: &[Row] = &[
    Row { name: "redis-benchmark/p1", arguments: "-r 1000000 -P 1 -n 100000" },
    Row { name: "redis-benchmark/p16", arguments: "-r 1000000 -P 16 -n 400000" },
];

fn table(lineup: &Lineup) -> Table {
    Table::new().columns(lineup.names(), 10).columns(["Ratio"], 6)
}

pub fn print_header(lineup: &Lineup) {
    let legend = "Requests a second as redis-benchmark reports them, as medians of interleaved rounds. \
        It often runs out of CPU before the server does, so these rows have no target.";
    table(lineup).print_header("redis-benchmark", legend);
}

pub fn run(row: &Row, lineup: &Lineup) {
    let servers: Vec<Server> = (0..lineup.count()).map(|index| lineup.start(index, &[])).collect();
    for test in TESTS {
        let rounds = interleave(servers.len(), ROUNDS, |index| rate(&servers[index], row, test));
        let rates: Vec<f64> = rounds.into_iter().map(report::median).collect();
        let ratio = report::ratio(lineup.times_higher(rates.iter().copied()));
        let cells = rates.into_iter().map(report::rate).chain([ratio]);
        table(lineup).print_row(&format!("{} {test}", row.name), cells);
    }
}

/// The child inherits the load's core. It exits with a failure on an error reply.
fn rate(server: &Server, row: &Row, test: &str) -> f64 {
    let output = Command::new(Peer::Redis.benchmark())
        .args(["-h", "127.0.0.1", "-p", &server.port().to_string(), "--csv", "-t", test])
        .args(row.arguments.split(' '))
        .output()
        .expect("run redis-benchmark");
    let csv = String::from_utf8_lossy(&output.stdout);
    // The last line, because a test may be preceded by one that builds its data.
    let rate = csv.lines().last().and_then(|line| line.split("\",\"").nth(1)?.parse().ok());
    rate.filter(|_| output.status.success()).unwrap_or_else(|| {
        panic!("redis-benchmark failed on {test}: {csv}{}", String::from_utf8_lossy(&output.stderr))
    })
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        format!("{} -t {}", self.arguments, TESTS.join(","))
    }
}
