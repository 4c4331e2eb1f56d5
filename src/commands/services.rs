//! The state that commands reach beyond the engine's own.

use std::collections::VecDeque;
use std::time::Duration;

use super::Migration;
use super::scripting::Busy;
use super::server::REDIS_VERSION;
use crate::cluster::member::{self, Member};
use crate::config::{Config, SetError};
use crate::persistence::Persistence;
use crate::replication::Replication;
use crate::scripting::Scripting;

pub struct Services {
    pub persistence: Persistence,
    pub replication: Replication,
    /// Present in cluster mode.
    pub member: Option<Box<Member>>,
    /// Waiting for the server to carry them out.
    pub migrations: VecDeque<Migration>,
    pub scripting: Scripting,
    pub busy_script: Option<Box<Busy>>,
    pub host: Box<dyn Host>,
    /// Unix time in milliseconds.
    pub started: i64,
    /// Tells this run of the server from any other.
    pub run_id: [u8; 20],
    pub config_file: Option<std::path::PathBuf>,
}

impl Services {
    pub fn new(host: Box<dyn Host>, started: i64, run_id: [u8; 20]) -> Self {
        Self {
            persistence: Persistence::default(),
            replication: Replication::default(),
            member: None,
            migrations: VecDeque::new(),
            scripting: Scripting::new(REDIS_VERSION),
            busy_script: None,
            host,
            started,
            run_id,
            config_file: None,
        }
    }
}

impl AsMut<Persistence> for Services {
    fn as_mut(&mut self) -> &mut Persistence {
        &mut self.persistence
    }
}

impl AsMut<Replication> for Services {
    fn as_mut(&mut self) -> &mut Replication {
        &mut self.replication
    }
}

impl member::Subsystems for Services {
    fn member(&mut self) -> &mut Option<Box<Member>> {
        &mut self.member
    }
}

/// What only the process can measure.
pub trait Host {
    fn memory(&self) -> MemoryUse;
    /// Has the allocator's unused pages given back to the system, off the executor.
    fn purge_memory(&self);
    fn cpu(&self) -> CpuTime;
    /// The calling thread's share, if the system tells.
    fn thread_cpu(&self) -> Option<CpuTime> {
        None
    }
    /// Microseconds on a clock that is never set, and that goes on during a command.
    fn steady_us(&self) -> i64;
    /// How many values wait to be freed off the executor, and how many have been.
    fn lazy_frees(&self) -> (u64, u64);
    /// Starts the second of those counts again.
    fn reset_lazy_frees(&self);
    /// Fills `bytes` from the system's source of randomness for secrets.
    fn fill_secret(&self, bytes: &mut [u8]) -> Result<(), String>;
    /// Makes room for `maxclients` connections if the system allows, and returns how many fit.
    fn fit_clients(&self, config: &Config) -> usize;
    /// Brings sockets and certificates in line with `config`, all or nothing. `named` lists the
    /// parameters that were set, even to the values that they had.
    fn apply(&self, _config: &Config, _named: &[&'static str]) -> Result<(), SetError> {
        Ok(())
    }
}

/// In bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUse {
    pub allocated: usize,
    pub allocator_active: usize,
    pub allocator_resident: usize,
    /// The whole process's resident set, if the system tells.
    pub resident: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CpuTime {
    pub user: Duration,
    pub system: Duration,
}
