//! What a full sync needs of persistence, on either side.

use std::fs::File;
use std::io;
use std::sync::Arc;

use super::log_state::Phase;
use super::shutdown::Shutdown;
use super::{Persistence, Progress, SaveTicket, publish, start_loading};
use crate::engine::{Bookmark, Core, Engine};
use crate::keyspace::Keyspace;

/// A master's stream waits while this much has yet to be handed to the log's thread.
const MOST_UNLOGGED: usize = 32 << 20;

impl Persistence {
    /// Says whether any replica waits for a snapshot to start, and whether any waits for the one
    /// that is running. Returns whether that is a new demand.
    pub fn want_sync(&mut self, next: bool, running: bool) -> bool {
        if let Some(snapshot) = self.snapshots.running.as_mut().filter(|_| !running) {
            snapshot.purpose.sync = false;
        }
        !std::mem::replace(&mut self.snapshots.sync.demanded, next) && next
    }

    /// The instant of the running snapshot, if it is for replicas.
    pub fn running_sync(&self) -> Option<Bookmark> {
        self.snapshots.running.as_ref().filter(|running| running.purpose.sync)?.bookmark
    }

    /// What came of that snapshot, once.
    pub fn take_sync(&mut self) -> Option<io::Result<File>> {
        self.snapshots.for_replicas.take()
    }

    /// Asks for the data to be kept in a side file.
    pub fn demand_aside(&mut self, core: &mut Core<'_>) -> SaveTicket {
        let ticket = SaveTicket(self.snapshots.aside.started + 1);
        self.snapshots.aside.demanded = true;
        self.start_snapshot(core);
        ticket
    }

    pub fn outcome_of_aside(&self, ticket: SaveTicket) -> Option<Result<(), Box<str>>> {
        self.snapshots.aside.outcome_of(ticket)
    }

    pub fn log_failure(&self) -> Option<&str> {
        self.log.failure.as_deref()
    }

    /// Whether a master's writes can be applied now. Nobody is told that they are stored, so they
    /// need not wait for a base.
    pub fn admits_master(&self, core: &Core<'_>) -> bool {
        self.loading.is_none()
            && self.shutdown == Shutdown::No
            && !core.is_atomic
            && !self.snapshots.is_over_budget(core)
            && core.propagation.log.stream.len() < MOST_UNLOGGED
    }

    /// Whether [`clear_for_loading`] or [`replace_data`] may follow.
    pub fn may_replace(&self, core: &Core<'_>) -> bool {
        self.snapshots.running.is_none() && self.shutdown == Shutdown::No && !core.is_atomic
    }
}

/// Empties the keyspace and answers LOADING until [`replace_data`]. The files stay as they are.
pub fn clear_for_loading<S: AsMut<Persistence>>(engine: &mut Engine<S>, progress: Arc<Progress>) {
    let (mut core, services) = engine.split();
    let persistence = services.as_mut();
    persistence.log.flush(&mut core, &mut persistence.jobs);
    engine.replace_keyspace(Keyspace::configured(engine.config()));
    start_loading(engine, progress);
}

/// Takes the data of a full sync. Until the files hold that, a restart finds the old data whole.
pub fn replace_data<S: AsMut<Persistence>>(engine: &mut Engine<S>, keyspace: Keyspace) {
    let (mut core, services) = engine.split();
    let Persistence { loading, log, snapshots, jobs, .. } = services.as_mut();
    *loading = None;
    // A dump of the new data must count as later than the log of the old.
    let sequence = log.flush(&mut core, jobs);
    core.propagation.log.restart_at(sequence + 1);
    if log.phase != Phase::Off {
        log.turn_on(&mut core, jobs);
        log.phase = Phase::NeedsBase { writes_wait: true };
    }
    snapshots.dump.demanded |= !core.config.save.is_empty();
    // Blocked clients may pop from the new data at once, which the old log must not record.
    engine.replace_keyspace(keyspace);
    engine.follow_memory_limit();
    engine.request_service();
    publish(engine);
}
