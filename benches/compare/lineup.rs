//! The servers that take part, and how Ruddle's figure is compared with theirs.

use std::path::{self, PathBuf};
use std::process::Command;
use std::thread;

use clap::ValueEnum;

use crate::figures::Figures;
use crate::host::{self, Cores};
use crate::options::Options;
use crate::report::Table;
use crate::support::peers::Peer;
use crate::support::process::Server;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Contestant {
    Ruddle,
    Redis,
    Valkey,
}

/// What the servers keep on the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Nothing,
    /// A dump, when they are told to write one.
    Dump,
    /// The log under this fsync policy, never rewritten.
    Log(&'static str),
    /// Ruddle has its default settings, rewrites included, and the peers keep nothing.
    RuddleDefaults,
}

/// Figures that are passed to it hold one value for each contestant, in its order.
pub struct Lineup {
    programs: Vec<(Contestant, PathBuf)>,
    pub cores: Cores,
    pub figures: Figures,
}

impl Lineup {
    pub fn new(options: &Options) -> Lineup {
        let program = |contestant| match contestant {
            // Servers start in folders of their own.
            Contestant::Ruddle => path::absolute(&options.ruddle).expect("resolve --ruddle"),
            Contestant::Redis => Peer::Redis.server(),
            Contestant::Valkey => Peer::Valkey.server(),
        };
        let chosen = Contestant::value_variants().iter().filter(|c| options.servers.contains(c));
        let programs = chosen.map(|&contestant| (contestant, program(contestant))).collect();
        Lineup { programs, cores: Cores::claim(), figures: Figures::open(options) }
    }

    pub fn count(&self) -> usize {
        self.programs.len()
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.programs.iter().map(|(contestant, _)| format!("{contestant:?}"))
    }

    /// Starts the contestant at `index`, empty and pinned.
    pub fn start(&self, index: usize, arguments: &[&str]) -> Server {
        self.cores.on_server_core(|| Server::start(&self.programs[index].1, arguments))
    }

    /// Like `start`, on both cores, for rows that time nothing.
    pub fn start_untimed(&self, index: usize) -> Server {
        let server = self.start(index, &[]);
        self.cores.release(server.pid());
        server
    }

    /// Like `start`, with the files in the build folder.
    pub fn start_storing(&self, index: usize, storage: Storage, arguments: &[&str]) -> Server {
        let settings: &[&str] = match storage {
            Storage::RuddleDefaults if self.is_ruddle(index) => &[],
            Storage::Nothing | Storage::RuddleDefaults => return self.start(index, arguments),
            Storage::Dump => &["--save", ""],
            Storage::Log(policy) => &[
                ["--save", ""],
                ["--appendonly", "yes"],
                ["--appendfsync", policy],
                ["--auto-aof-rewrite-percentage", "0"],
            ]
            .concat(),
        };
        let (program, arguments) = (&self.programs[index].1, [settings, arguments].concat());
        let server = self.cores.on_server_core(|| Server::start_on_disk(program, &arguments));
        settle(&server);
        server
    }

    /// Starts it on the cores of the load, which is the caller, with its files in the build folder.
    pub fn start_beside_load(&self, index: usize, arguments: &[&str]) -> Server {
        Server::start_on_disk(&self.programs[index].1, &[&["--save", ""], arguments].concat())
    }

    pub fn restart(&self, server: &mut Server) {
        self.cores.on_server_core(|| server.restart());
    }

    /// Keeps a row's figures for the summary, the chart and `--figures`.
    pub fn record(&self, row: &str, figures: impl IntoIterator<Item = f64>) {
        self.figures.record(row, self.programs.iter().map(|program| program.0).zip(figures));
    }

    pub fn is_ruddle(&self, index: usize) -> bool {
        self.programs[index].0 == Contestant::Ruddle
    }

    /// Ruddle's figure over the highest of the peers'. Needs Ruddle and a peer.
    pub fn times_higher(&self, figures: impl IntoIterator<Item = f64>) -> Option<f64> {
        let mut figures = figures.into_iter();
        let ours = figures.next().filter(|_| self.is_ruddle(0))?;
        Some(ours / figures.reduce(f64::max)?)
    }

    /// The lowest of the peers' figures over Ruddle's. No cost at all is infinitely better.
    pub fn times_lower(&self, figures: impl IntoIterator<Item = f64>) -> Option<f64> {
        self.times_higher(figures.into_iter().map(|figure| figure.max(0.0).recip()))
    }

    /// For rows with one figure for each server, and a ratio that may have a target.
    pub fn table(&self) -> Table {
        Table::new().columns(self.names(), 10).columns(["Ratio", "Target", "Result"], 6)
    }

    pub fn print_setup(&self) {
        let Cores { server, load } = self.cores;
        println!("- Machine: {}; servers on core {server}, load on core {load}", host::describe());
        for (contestant, program) in &self.programs {
            let output = Command::new(program).arg("--version").output();
            let output = output.unwrap_or_else(|e| panic!("cannot run {}: {e}", program.display()));
            println!("- {contestant:?}: `{}`", String::from_utf8_lossy(&output.stdout).trim());
        }
        if cfg!(debug_assertions) {
            println!("- **This is a debug build, and its speed figures mean nothing.**");
        }
    }
}

/// Returns each server's samples. Servers take turns to go first, so drift favours none.
pub fn interleave<T>(
    servers: usize,
    rounds: usize,
    mut measure: impl FnMut(usize) -> T,
) -> Vec<Vec<T>> {
    let mut samples: Vec<Vec<T>> = (0..servers).map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for index in (0..servers).map(|turn| (round + turn) % servers) {
            samples[index].push(measure(index));
        }
    }
    samples
}

/// Does the work for all inputs at the same time.
pub fn at_once<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> =
            inputs.into_iter().map(|input| scope.spawn(move || work(input))).collect();
        threads.into_iter().map(|thread| thread.join().expect("load a server")).collect()
    })
}

/// Waits until the server has stopped using the core and the disk that all of them share.
pub fn settle(server: &Server) {
    server.wait_for_snapshots();
    host::sync_files(server.folder());
}

pub fn info_number(server: &Server, section: &str, field: &str) -> u64 {
    let number = server.connect().info(section).get(field).and_then(|text| text.parse().ok());
    number.unwrap_or_else(|| panic!("INFO {section} has no number {field}"))
}

pub fn evicted_keys(server: &Server) -> u64 {
    info_number(server, "stats", "evicted_keys")
}

pub fn key_count(server: &Server) -> u64 {
    let reply = server.connect().call(&["DBSIZE"]);
    reply.integer().unwrap_or_else(|| panic!("DBSIZE answered {reply:?}")).cast_unsigned()
}
