//! SIGTERM, SIGINT, SIGHUP and SIGXFSZ.

use std::rc::Rc;

use tokio::signal::unix::{SignalKind, signal};

use super::host::SystemClock;
use super::shell::Shell;
use super::{StartError, cannot};
use crate::{persistence, replication};

/// Takes the signals over at once, and returns the task that acts on them.
pub fn handle(shell: Rc<Shell>) -> Result<impl Future<Output = ()>, StartError> {
    let take = |kind| signal(kind).map_err(cannot("handle signals"));
    let (mut terminate, mut interrupt) =
        (take(SignalKind::terminate())?, take(SignalKind::interrupt())?);
    // The handler stays, and makes a write past the file size limit fail as on a full disk.
    drop(take(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    // A closed terminal or a log rotator must not end the server.
    drop(take(SignalKind::hangup())?);
    Ok(async move {
        loop {
            let is_interrupt = tokio::select! {
                _ = terminate.recv() => false,
                _ = interrupt.recv() => true,
            };
            let engine = &mut *shell.engine();
            engine.read_clock(&SystemClock);
            if !engine.services.persistence.is_shutting_down() {
                let config = engine.config();
                let (name, options) = match is_interrupt {
                    true => ("SIGINT", config.shutdown_on_sigint),
                    false => ("SIGTERM", config.shutdown_on_sigterm),
                };
                tracing::info!("shutting down on {name}");
                replication::change(engine, |it, engine| it.begin_shutdown(engine, options));
            } else if is_interrupt {
                tracing::warn!("interrupted while shutting down, so stopping at once");
                std::process::exit(1);
            }
            persistence::publish(engine);
            engine.request_service();
            shell.act_on_news(engine);
        }
    })
}
