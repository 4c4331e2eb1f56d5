//! The servers that take part, and how Ruddle's figure is compared with theirs.

use std::path::{self, PathBuf};
use std::process::Command;

use clap::ValueEnum;

use crate::host::{self, Cores};
use crate::options::Options;
use crate::support::peers::Peer;
use crate::support::process::Server;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Contestant {
    Ruddle,
    Redis,
    Valkey,
}

/// Figures that are passed to it hold one value for each contestant, in its order.
pub struct Lineup {
    programs: Vec<(Contestant, PathBuf)>,
    cores: Cores,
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
        Lineup { programs, cores: Cores::claim() }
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

    /// Ruddle's figure over the highest of the peers'. Needs Ruddle and a peer.
    pub fn times_higher(&self, figures: impl IntoIterator<Item = f64>) -> Option<f64> {
        let mut figures = figures.into_iter();
        let ours = figures.next().filter(|_| self.programs[0].0 == Contestant::Ruddle)?;
        Some(ours / figures.reduce(f64::max)?)
    }

    /// The lowest of the peers' figures over Ruddle's. No cost at all is infinitely better.
    pub fn times_lower(&self, figures: impl IntoIterator<Item = f64>) -> Option<f64> {
        self.times_higher(figures.into_iter().map(|figure| figure.max(0.0).recip()))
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

pub fn key_count(server: &Server) -> u64 {
    let reply = server.connect().call(&["DBSIZE"]);
    reply.integer().unwrap_or_else(|| panic!("DBSIZE answered {reply:?}")).cast_unsigned()
}
