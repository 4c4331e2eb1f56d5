//! The tokio shell around the engine: sockets, signals, the clock and background threads.
//!
//! Connections and the engine share one thread, so a connection calls the engine directly.

#![allow(clippy::disallowed_methods, reason = "this layer supplies time and randomness")]

mod admission;
mod allocator;
mod bus;
mod connection;
mod counter;
mod cron;
mod escort;
mod gathering;
mod host;
mod io_threads;
mod listener;
mod log_sinks;
mod logging;
mod migration;
mod network;
mod offload;
mod oom_score;
mod process;
mod reaper;
mod replication;
mod shell;
mod signals;
mod storage;
mod supervision;
pub mod tls;
mod transport;
mod upkeep;
mod wire;

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use tokio::runtime::{Builder, LocalOptions};

pub use self::allocator::heap;
use self::host::{Process, SystemClock};
use self::network::Network;
use self::reaper::Reaper;
use self::shell::Shell;
use self::supervision::Supervisor;
use crate::commands::{Engine, Services, TABLE, set_up_users};
use crate::config::Loaded;
use crate::engine::Clock;
use crate::persistence::RecoveryError;
use crate::replication::Replication;

const DAEMON_PID_FILE: &str = "/var/run/redis.pid";
const QUICK_LOAD: Duration = Duration::from_millis(200);

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot {action}: {cause}")]
    System { action: String, cause: std::io::Error },
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    #[error("{0}")]
    Access(String),
    #[error("cannot load the data: {0}")]
    Recovery(#[from] RecoveryError),
}

/// For `map_err`: names what was being tried.
fn cannot(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> StartError {
    |cause| StartError::System { action: action.into(), cause }
}

/// Serves until `SHUTDOWN`, SIGTERM or SIGINT.
pub fn run(Loaded { mut config, file, without_effect }: Loaded) -> Result<(), StartError> {
    config.dir = process::enter_directory(&config.dir)?;
    let mut supervisor = Supervisor::attach(&config).map_err(cannot("go into the background"))?;
    let log = logging::start(&config)?;
    process::abort_on_panic();
    tracing::info!(
        "Ruddle {} is starting, as process {}",
        env!("CARGO_PKG_VERSION"),
        std::process::id()
    );
    supervisor.starting(&config);
    if !without_effect.is_empty() {
        tracing::info!("these settings have no effect in Ruddle: {}", without_effect.join(", "));
    }
    let fitting = process::fit_descriptor_limit(&config);
    if fitting < config.maxclients {
        tracing::warn!("maxclients is lowered to {fitting}, to fit the limit on open files");
        config.maxclients = fitting;
    }

    let has_log_file = config.logfile.is_some() || config.syslog_enabled;
    let reaper = Reaper::start().map_err(cannot("start a thread"))?;
    let network = Rc::<Network>::default();
    let host = Box::new(Process::new(reaper.clone()).serving(Rc::clone(&network)));
    host.adjust_oom_score(&config);
    let services = Services {
        config_file: file,
        ..Services::new(host, SystemClock.now_us() / 1000, rand::random())
    };
    let commands = TABLE.renamed(&config.renames).map_err(StartError::Access)?;
    let mut engine = Engine::new(config, commands, services, rand::random());
    (engine.memory.gauge, engine.memory.at_start) = (allocator::heap, allocator::heap().used);
    set_up_users(&mut engine).map_err(StartError::Access)?;
    crate::replication::with(&mut engine, Replication::start);
    let _node_lock = engine.config().cluster_enabled.then(|| bus::join(&mut engine)).transpose()?;
    let shell = Rc::new(Shell::new(engine, reaper, log, network));
    let runtime = Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::MAX)
        .on_thread_stop(allocator::publish)
        .build_local(LocalOptions::default());
    let result =
        runtime.map_err(cannot("start the event loop"))?.block_on(serve(&shell, &mut supervisor));
    // The system takes the keyspace back at once; dropping it key by key would only delay the exit.
    std::mem::forget(shell);
    // The caller reports to standard error, which nobody may be reading.
    result.inspect_err(|error| _ = has_log_file.then(|| tracing::error!("{error}")))
}

async fn serve(shell: &Rc<Shell>, supervisor: &mut Supervisor) -> Result<(), StartError> {
    let stop_signals = signals::handle(Rc::clone(shell))?;
    tokio::task::spawn_local(stop_signals);
    // While its pool has a thread, tokio queues work that it can start no other for. Else it panics.
    offload::offload(|| ()).await;
    let config = shell.engine().config().clone();
    shell.network.open(&config)?;
    io_threads::start(shell, config.io_threads).map_err(cannot("start a thread"))?;
    let _socket_file = config.unixsocket.map(process::OwnedFile);

    let mut loading = pin!(storage::load(shell));
    // Clients of a quick start wait in the backlog rather than see LOADING.
    let quickly_loaded = tokio::time::timeout(QUICK_LOAD, &mut loading).await.ok().transpose()?;
    let default_pid_file =
        matches!(supervisor, Supervisor::Parent(_)).then(|| DAEMON_PID_FILE.into());
    let _pid_file = config.pidfile.or(default_pid_file).and_then(process::write_pid_file);
    tokio::task::spawn_local(admission::accept_forever(Rc::clone(shell)));
    let workers = match quickly_loaded {
        Some(workers) => workers,
        None => tokio::select! {
            workers = loading => workers?,
            () = shell.shutdown_requested() => return Ok(()),
        },
    };
    storage::start(shell, workers)?;
    tokio::task::spawn_local(cron::run(Rc::clone(shell)));
    tokio::task::spawn_local(upkeep::run(Rc::clone(shell)));
    tokio::task::spawn_local(replication::follow_masters(Rc::clone(shell)));
    tokio::task::spawn_local(migration::run(Rc::clone(shell)));
    if config.cluster_enabled {
        tokio::task::spawn_local(bus::run(Rc::clone(shell)));
    }
    tracing::info!("Ready to accept connections");
    supervisor.ready();

    shell.shutdown_requested().await;
    supervisor.stopping();
    shell.drain().await;
    tracing::info!("stopped");
    Ok(())
}
