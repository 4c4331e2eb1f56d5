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
use crate::lineup::{Lineup, Storage, evicted_keys, info_number, interleave, key_count, settle};
use crate::load::{Endpoint, Filling, Generator, Pool, Until};
use crate::options::Options;
use crate::replication::Replica;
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
            Rounds::Timed if row.threaded => self.lineup.cores.on_both(|| self.run_timed(row)),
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
        let mut generators: Vec<Generator> =
            loaded.servers.iter().map(|server| connect(row, server, &pool)).collect();
        let masters = loaded.servers.iter().enumerate().filter(|_| row.replicated);
        let replicas: Vec<Replica> =
            masters.map(|(index, master)| Replica::attach(self.lineup, index, master)).collect();
        let mut round = |index: usize| {
            let until = || Until::Time(Instant::now() + self.options.round_length);
            measure(
                row,
                &loaded.servers[index],
                replicas.get(index),
                &mut generators[index],
                until,
                0,
            )
        };
        for warm_up in 0..self.lineup.count() {
            round(warm_up);
        }
        let samples = self.interleave(round);
        // A master goes on filling its backlog after its replica has left.
        self.loaded = (!row.replicated).then_some(loaded);
        samples
    }

    fn run_fresh(&mut self, row: &Row, steps: u64, new_keys: u64) -> Vec<Vec<Sample>> {
        self.loaded = None;
        let fillings = fillings(row.data);
        let pool = Pool::exact(row.template, row.depth, steps);
        self.interleave(|index| {
            let server = self.start(index, row, &fillings);
            let mut generator = connect(row, &server, &pool);
            measure(row, &server, None, &mut generator, || Until::PoolEnd, new_keys)
        })
    }

    fn start(&self, index: usize, row: &Row, fillings: &[Filling]) -> Server {
        let server = if row.threaded {
            self.lineup.start_beside_load(index, row.server_arguments)
        } else {
            self.lineup.start_storing(index, row.storage, row.server_arguments)
        };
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

fn connect<'a>(row: &Row, server: &Server, pool: &'a Pool) -> Generator<'a> {
    let generator =
        Generator::connect(&Endpoint::prepare(server, row.access), row.connections, pool);
    let generator = if row.reconnects { generator.reconnecting() } else { generator };
    // Spinning would take the core from the replica or an I/O thread.
    if row.replicated || row.threaded { generator.patient() } else { generator }
}

fn fillings(data: Data) -> Vec<Filling> {
    data.iter().map(|&(template, steps)| Filling::new(template, steps)).collect()
}

/// One round. Counting keys catches a write that misses the data set and makes keys of its own.
fn measure(
    row: &Row,
    server: &Server,
    replica: Option<&Replica>,
    generator: &mut Generator,
    until: impl FnOnce() -> Until,
    new_keys: u64,
) -> Sample {
    let (keys_before, evicted_before) = (key_count(server), evicted_keys(server));
    // An audience comes for one round, since three large ones could pass the limit on open files.
    if let Some(audience) = row.audience {
        generator.listen(audience.gather(server), audience.messages_per_command());
    }
    let cpu_before = host::cpu_time(server.pid());
    let main_before = host::main_thread_cpu_time(server.pid());
    let outcome = generator.run(until());
    // What the master has yet to send is part of its cost.
    if let Some(replica) = replica {
        replica.catch_up(server);
    }
    let cpu = (host::cpu_time(server.pid()) - cpu_before).as_secs_f64();
    let main = (host::main_thread_cpu_time(server.pid()) - main_before).as_secs_f64();
    if row.audience.is_some() {
        generator.listen(Vec::new(), 0);
        // The connection that asks is one of them.
        let clients = || info_number(server, "clients", "connected_clients");
        wait_until("the audience has left", || clients() <= row.connections as u64 + 1);
    }
    settle(server);
    if row.evicts {
        let (evicted, commands) = (evicted_keys(server) - evicted_before, outcome.commands);
        assert!(evicted > commands / 2, "{commands} commands evicted only {evicted} keys");
    } else {
        let keys = key_count(server);
        assert_eq!(keys, keys_before + new_keys, "{} left the wrong number of keys", row.name);
    }

    let operations = row.replies.operations(row.name, outcome.commands, outcome.tally) as f64;
    let elapsed = outcome.elapsed.as_secs_f64();
    Sample {
        rate: operations / elapsed,
        server_busy: cpu / elapsed,
        cpu_nanoseconds: cpu * 1e9 / operations,
        main_thread_nanoseconds: main * 1e9 / operations,
        p99_nanoseconds: outcome.latency.value_at_quantile(0.99) as f64,
        generator_busy: 1.0 - outcome.idle.as_secs_f64() / elapsed,
    }
}
