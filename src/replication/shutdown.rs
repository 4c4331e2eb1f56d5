//! Letting replicas catch up before their master stops.

use super::{ASK_FOR_REPORT, Replication, Subsystems};
use crate::config::ShutdownOptions;
use crate::engine::{Engine, PausePurpose, PauseScope};

impl Replication {
    /// Fixes the end of the stream first, so that the files and the replicas stop at one offset.
    pub fn begin_shutdown<S: Subsystems>(
        &mut self,
        engine: &mut Engine<S>,
        options: ShutdownOptions,
    ) {
        if self.link.is_none() && !self.replicas.is_empty() && !engine.is_atomic() {
            let seconds = if options.now { 0 } else { engine.config().shutdown_timeout };
            self.shutdown_deadline = Some(engine.keyspace.now() + seconds * 1000);
            engine.services.persistence().awaits_replicas = true;
            engine.propagation.replicas.say(ASK_FOR_REPORT);
            engine.pause_clients(PausePurpose::Shutdown, PauseScope::Writes, i64::MAX);
        }
        let (mut core, services) = engine.split();
        services.persistence().begin_shutdown(options, &mut core);
    }

    pub(super) fn advance_shutdown<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        let Some(deadline) = self.shutdown_deadline else { return };
        let (end, now) = (Some(engine.propagation.replicas.offset()), engine.keyspace.now());
        let persistence = engine.services.persistence();
        if !persistence.is_shutting_down() {
            (self.shutdown_deadline, persistence.awaits_replicas) = (None, false);
            return engine.unpause_clients(PausePurpose::Shutdown);
        }
        let mut behind = self.replicas.iter().filter(|it| it.knows_offsets && it.applied != end);
        if persistence.awaits_replicas && (now >= deadline || behind.next().is_none()) {
            behind.for_each(|it| tracing::warn!("the replica {} has not caught up", it.endpoint));
            persistence.awaits_replicas = false;
            engine.request_service();
        }
    }
}
