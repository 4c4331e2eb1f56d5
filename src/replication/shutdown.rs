//! Letting replicas catch up before their master stops.

use super::{ASK_FOR_REPORT, Replication, Subsystems};
use crate::config::ShutdownOptions;
use crate::engine::{Engine, PausePurpose, PauseScope};

/// A shutdown's wait for replicas.
#[derive(Debug)]
pub(super) struct Wait {
    longest_ms: i64,
    /// In Unix milliseconds. It begins once no script is running.
    began: Option<i64>,
}

impl Replication {
    /// Fixes the end of the stream first, so that the files and the replicas stop at one offset.
    pub fn begin_shutdown<S: Subsystems>(
        &mut self,
        engine: &mut Engine<S>,
        options: ShutdownOptions,
    ) {
        if self.link.is_none() && !self.replicas.is_empty() {
            let seconds = if options.now { 0 } else { engine.config().shutdown_timeout };
            self.shutdown_wait = Some(Wait { longest_ms: seconds * 1000, began: None });
            engine.services.persistence().awaits_replicas = true;
            // That does not belong among a script's writes, and replicas also report unasked.
            if !engine.is_atomic() {
                engine.propagation.replicas.say(ASK_FOR_REPORT);
            }
            engine.pause_clients(PausePurpose::Shutdown, PauseScope::Writes, i64::MAX);
        }
        let (mut core, services) = engine.split();
        services.persistence().begin_shutdown(options, &mut core);
    }

    pub(super) fn advance_shutdown<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        let Some(wait) = &mut self.shutdown_wait else { return };
        let (end, now) = (Some(engine.propagation.replicas.offset()), engine.keyspace.now());
        let (is_atomic, persistence) = (engine.is_atomic(), engine.services.persistence());
        if !persistence.is_shutting_down() {
            (self.shutdown_wait, persistence.awaits_replicas) = (None, false);
            return engine.unpause_clients(PausePurpose::Shutdown);
        } else if is_atomic {
            return;
        }
        let deadline = *wait.began.get_or_insert(now) + wait.longest_ms;
        let mut behind = self.replicas.iter().filter(|it| it.knows_offsets && it.applied != end);
        if persistence.awaits_replicas && (now >= deadline || behind.next().is_none()) {
            behind.for_each(|it| tracing::warn!("the replica {} has not caught up", it.endpoint));
            persistence.awaits_replicas = false;
            engine.request_service();
        }
    }
}
