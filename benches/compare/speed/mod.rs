//! Speed rows: interleaved rounds of the same requests against each server.

mod data;
mod extras;
mod row;
mod table;
mod targets;

use std::time::Instant;

pub use extras::EXTRAS;
pub use table::print_header;
pub use targets::TARGETS;

use crate::host;
use crate::lineup::{Lineup, Storage, interleave, key_count, settle};
use crate::load::{Filling, Generator, Pool, Until};
use crate::options::Options;
use crate::support::process::{Server, wait_until};
use row::{Data, Rounds, Row};
use table::Sample;

pub struct Runner<'a> {
    lineup: &'a Lineup,
    options: &'a Options,
    /// Left by the previous row, for the next to use if it can.
    loaded: Option<Loaded>,
}

struct Loaded {
    data: Data,
    server_arguments: &'static [&'static str],
    storage: Storage,
    servers: Vec<Server>,
}

impl<'a> Runner<'a> {
    pub fn new(lineup: &'a Lineup, options: &'a Options) -> Runner<'a> {
        Runner { lineup, options, loaded: None }
    }

    pub fn run(&mut self, row: &Row) {
        let samples = match row.rounds {
            Rounds::Timed => self.run_timed(row),
            Rounds::Fresh { steps, new_keys } => self.run_fresh(row, steps, new_keys),
        };
        table::print_row(self.lineup, row, &samples, self.options.detail);
    }

    fn run_timed(&mut self, row: &Row) -> Vec<Vec<Sample>> {
        let Row { data, server_arguments, storage, .. } = *row;
        let reusable = |old: &Loaded| {
            (old.data, old.server_arguments, old.storage) == (data, server_arguments, storage)
        };
        let loaded = self.loaded.take().filter(reusable).unwrap_or_else(|| {
            let fillings = fillings(data);
            let servers = (0..self.lineup.count()).map(|index| self.start(index, row, &fillings));
            Loaded { data, server_arguments, storage, servers: servers.collect() }
        });
        let pool = Pool::cyclic(&load_script(row, &loaded.servers), row.depth);
        let mut generators: Vec<Generator> = loaded
            .servers
            .iter()
            .map(|server| Generator::connect(server.address(), row.connections, &pool))
            .collect();
        let mut round = |index: usize| {
            let until = || Until::Time(Instant::now() + self.options.round_length);
            measure(row, &loaded.servers[index], &mut generators[index], until, 0)
        };
        for warm_up in 0..self.lineup.count() {
            round(warm_up);
        }
        let samples = self.interleave(round);
        self.loaded = Some(loaded);
        samples
    }

    fn run_fresh(&mut self, row: &Row, steps: u64, new_keys: u64) -> Vec<Vec<Sample>> {
        self.loaded = None;
        let fillings = fillings(row.data);
        let pool = Pool::exact(row.template, row.depth, steps);
        self.interleave(|index| {
            let server = self.start(index, row, &fillings);
            let mut generator = Generator::connect(server.address(), row.connections, &pool);
            measure(row, &server, &mut generator, || Until::PoolEnd, new_keys)
        })
    }

    fn start(&self, index: usize, row: &Row, fillings: &[Filling]) -> Server {
        let server = self.lineup.start_storing(index, row.storage, row.server_arguments);
        fillings.iter().for_each(|filling| filling.send_to(&server));
        settle(&server);
        server
    }

    fn interleave(&self, measure: impl FnMut(usize) -> Sample) -> Vec<Vec<Sample>> {
        interleave(self.lineup.count(), self.options.rounds.get(), measure)
    }
}

/// Returns the row's template, with the digest of its script if it has one.
fn load_script(row: &Row, servers: &[Server]) -> String {
    let Some(script) = row.script else { return row.template.into() };
    let replies: Vec<_> =
        servers.iter().map(|server| server.connect().call(&["SCRIPT", "LOAD", script])).collect();
    assert!(replies.iter().all(|reply| !reply.is_error() && *reply == replies[0]), "{replies:?}");
    row.template.replace("{sha}", replies[0].text().expect("a digest"))
}

/// The connection that asks is one of them.
fn client_count(server: &Server) -> usize {
    server.connect().info("clients")["connected_clients"].parse().expect("a count")
}

fn fillings(data: Data) -> Vec<Filling> {
    data.iter().map(|&(template, steps)| Filling::new(template, steps)).collect()
}

/// One round. Counting keys catches a write that misses the data set and makes keys of its own.
fn measure(
    row: &Row,
    server: &Server,
    generator: &mut Generator,
    until: impl FnOnce() -> Until,
    new_keys: u64,
) -> Sample {
    let keys_before = key_count(server);
    // An audience comes for one round, since three large ones could pass the limit on open files.
    if let Some(audience) = row.audience {
        generator.listen(audience.gather(server), audience.messages_per_command());
    }
    let cpu_before = host::cpu_time(server.pid());
    let outcome = generator.run(until());
    let cpu = (host::cpu_time(server.pid()) - cpu_before).as_secs_f64();
    if row.audience.is_some() {
        generator.listen(Vec::new(), 0);
        wait_until("the audience has left", || client_count(server) <= row.connections + 1);
    }
    settle(server);
    let keys = key_count(server);
    assert_eq!(keys, keys_before + new_keys, "{} left the wrong number of keys", row.name);

    let operations = row.operations(&outcome) as f64;
    let elapsed = outcome.elapsed.as_secs_f64();
    Sample {
        rate: operations / elapsed,
        server_busy: cpu / elapsed,
        cpu_nanoseconds: cpu * 1e9 / operations,
        p99_nanoseconds: outcome.latency.value_at_quantile(0.99) as f64,
        generator_busy: 1.0 - outcome.idle.as_secs_f64() / elapsed,
    }
}
