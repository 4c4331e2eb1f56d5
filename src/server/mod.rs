//! The tokio shell around the engine: sockets, signals, the clock and background threads.
//!
//! Connections and the engine share one thread, so a connection calls the engine directly.

#![allow(clippy::disallowed_methods, reason = "this layer supplies time and randomness")]

mod connection;
mod cron;
mod host;
mod listener;
mod logging;
mod process;
mod reaper;
mod shell;

use std::rc::Rc;

use tokio::runtime::{Builder, LocalOptions};
use tokio::signal::unix::{SignalKind, signal};

use self::host::{Process, SystemClock};
use self::reaper::Reaper;
use self::shell::Shell;
use crate::commands::{Engine, Services, TABLE};
use crate::config::Loaded;
use crate::engine::Clock;

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action}: {cause}")]
pub struct StartError {
    action: String,
    cause: std::io::Error,
}

/// For `map_err`: names what was being tried.
fn cannot(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> StartError {
    |cause| StartError { action: action.into(), cause }
}

/// Serves until `SHUTDOWN`, SIGTERM or SIGINT.
pub fn run(Loaded { mut config, file, without_effect }: Loaded) -> Result<(), StartError> {
    config.dir = process::enter_directory(&config.dir)?;
    let log = logging::start(&config)?;
    process::abort_on_panic();
    tracing::info!(
        "Ruddle {} is starting, as process {}",
        env!("CARGO_PKG_VERSION"),
        std::process::id()
    );
    if !without_effect.is_empty() {
        tracing::info!("these settings have no effect in Ruddle: {}", without_effect.join(", "));
    }
    process::refuse_to_ignore_data(&config)?;
    config.maxclients = process::fit_descriptor_limit(config.maxclients);

    let reaper = Reaper::start().map_err(cannot("start a thread"))?;
    let services = Services {
        host: Box::new(Process::new(reaper.counters())),
        started: SystemClock.now_us() / 1000,
        run_id: rand::random(),
        config_file: file,
    };
    let shell =
        Rc::new(Shell::new(Engine::new(config, &TABLE, services, rand::random()), reaper, log));
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default());
    let result = runtime.map_err(cannot("start the event loop"))?.block_on(serve(&shell));
    // The system takes the keyspace back at once; dropping it key by key would only delay the exit.
    std::mem::forget(shell);
    result
}

async fn serve(shell: &Rc<Shell>) -> Result<(), StartError> {
    let mut terminate = signal(SignalKind::terminate()).map_err(cannot("handle SIGTERM"))?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(cannot("handle SIGINT"))?;
    let config = shell.engine().config().clone();
    let listeners = listener::open_all(&config)?;
    let _socket_file = config.unixsocket.map(process::OwnedFile);
    let _pid_file = config.pidfile.and_then(process::write_pid_file);
    for listener in listeners {
        tokio::task::spawn_local(listener.accept_forever(Rc::clone(shell)));
    }
    tokio::task::spawn_local(cron::run(Rc::clone(shell)));
    tracing::info!("Ready to accept connections");

    let cause = tokio::select! {
        _ = terminate.recv() => "SIGTERM",
        _ = interrupt.recv() => "SIGINT",
        () = shell.shutdown_requested() => "SHUTDOWN",
    };
    tracing::info!("shutting down on {cause}");
    shell.drain().await;
    Ok(())
}
