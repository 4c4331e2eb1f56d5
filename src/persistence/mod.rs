//! Keeping the data on disk: snapshots, the append-only log, and start-up from either.
//!
//! [`Persistence`] is the part that runs beside the engine. It does no I/O: it hands out jobs for
//! the [`workers`], takes their reports, and tells the engine which replies may leave.

pub mod aof;
pub mod bookmark;
mod catalog;
pub mod disk;
pub mod history;
pub mod layout;
mod log_state;
mod progress;
pub mod rdb;
mod recovery;
mod resync;
mod shutdown;
mod snapshots;
mod status;
pub mod workers;

use std::sync::Arc;

use self::log_state::{LogState, Phase};
pub use self::progress::Progress;
pub use self::recovery::{Recovered, RecoveryError, Start, recover};
pub use self::resync::{clear_for_loading, replace_data};
use self::shutdown::Shutdown;
use self::snapshots::Snapshots;
pub use self::snapshots::{Admission, SaveTicket};
use self::workers::{Job, Report};
use crate::config::Fsync;
use crate::engine::{CmdError, Core, Engine, Gate, Targets};
use crate::keyspace::Keyspace;

#[derive(Default)]
pub struct Persistence {
    /// Set from start-up until the data is there, with the time when loading began.
    loading: Option<(Arc<Progress>, i64)>,
    lineage: u64,
    log: LogState,
    snapshots: Snapshots,
    shutdown: Shutdown,
    /// Keeps a shutdown from its last step.
    pub awaits_replicas: bool,
    jobs: Vec<Job>,
}

/// What a turn of [`service`] asks of the server.
pub struct Served {
    /// Each goes to its worker, in this order.
    pub jobs: Vec<Job>,
    /// Whether another turn has work to do without waiting for anything.
    pub has_more: bool,
}

/// Puts the engine in the loading state, in which it stays until [`finish_loading`].
pub fn start_loading<S: AsMut<Persistence>>(engine: &mut Engine<S>, progress: Arc<Progress>) {
    engine.services.as_mut().loading = Some((progress, engine.keyspace.now()));
    engine.set_gate(Gate::Loading);
}

pub fn finish_loading<S: AsMut<Persistence>>(
    engine: &mut Engine<S>,
    keyspace: Keyspace,
    start: Start,
) {
    let (core, services) = engine.split();
    let persistence = services.as_mut();
    core.keyspace.adopt(keyspace);
    core.propagation.log.restart_at(start.point.sequence);
    (persistence.loading, persistence.lineage) = (None, start.point.lineage);
    persistence.log = LogState::starting(&start, &core);
    persistence.snapshots = Snapshots::starting(&start, &core);
    engine.follow_memory_limit();
    publish(engine);
}

/// Takes the workers' reports and does a slice of work. The server calls this after commands have
/// asked for it, when there are reports, and on each cron tick.
pub fn service<S: AsMut<Persistence>>(
    engine: &mut Engine<S>,
    reports: impl IntoIterator<Item = Report>,
) -> Served {
    let (mut core, services) = engine.split();
    let persistence = services.as_mut();
    for report in reports {
        persistence.take_report(report, &core);
    }
    let has_more = persistence.loading.is_none() && persistence.advance(&mut core);
    let jobs = std::mem::take(&mut persistence.jobs);
    publish(engine);
    Served { jobs, has_more }
}

/// Brings the engine in line with the state of persistence. Commands that change that state call
/// this, so that the very next command runs under it.
pub fn publish<S: AsMut<Persistence>>(engine: &mut Engine<S>) {
    let (core, services) = engine.split();
    let persistence = services.as_mut();
    let gate = persistence.gate(&core);
    let log = &mut persistence.log;
    let (is_on, released, failure) =
        (log.phase != Phase::Off, log.released, log.new_failure.take());
    let holds_reads = is_on && core.config.appendfsync == Fsync::Always && log.failure.is_none();
    let may_exit = persistence.shutdown == Shutdown::Done;
    engine.memory.for_storage = persistence.log.buffer_size() + persistence.snapshots.held_size();
    engine.propagate_to(Targets::LOG, is_on);
    engine.release(released);
    if let Some(cause) = failure {
        engine.fail_held(&CmdError::NotLogged(cause));
    }
    engine.holds_reads = holds_reads;
    engine.set_gate(gate);
    if may_exit {
        engine.request_shutdown();
    }
}

impl Persistence {
    pub fn log_buffer_size(&self) -> usize {
        self.log.buffer_size()
    }

    fn take_report(&mut self, report: Report, core: &Core<'_>) {
        let now = core.keyspace.now();
        match report {
            // Reports come in order, so this one is about a log that had been closed.
            Report::Appended { .. } if self.shutdown == Shutdown::Done => self.log.came_too_late(),
            Report::Appended { sequence, file_bytes, commands, result } => {
                self.log.appended(sequence, file_bytes, commands, result);
            }
            Report::Synced { sequence, result } => {
                self.log.synced(sequence, result, &mut self.jobs)
            }
            Report::Finished(result) => self.log_finished(result),
            Report::Rotated(result) => self.rotated(result, now),
            Report::Written { keys, copied, total, has_failed } => {
                self.snapshots.written(keys, copied, total, has_failed);
            }
            Report::Ended(outcomes) => self.snapshot_ended(outcomes, now),
        }
    }

    fn advance(&mut self, core: &mut Core<'_>) -> bool {
        if core.is_atomic {
            self.shut_down_amid_script();
            return false;
        }
        self.follow_config(core);
        self.log.advance(core, &mut self.jobs);
        self.demand_what_is_due(core);
        self.start_snapshot(core);
        let has_more = self.snapshots.walk(core, &mut self.jobs);
        self.advance_shutdown(core);
        has_more
    }

    /// Turns the log on or off, as `appendonly` now says.
    pub fn follow_config(&mut self, core: &mut Core<'_>) {
        if self.loading.is_some()
            || core.is_atomic
            || core.config.appendonly == (self.log.phase != Phase::Off)
        {
            return;
        }
        if core.config.appendonly {
            self.log.turn_on(core, &mut self.jobs);
        } else {
            self.log.turn_off(core, &mut self.jobs);
        }
        self.snapshots.give_up_base();
    }

    fn gate(&self, core: &Core<'_>) -> Gate {
        let config = core.config;
        let stops_on_save_error = config.stop_writes_on_bgsave_error && !config.save.is_empty();
        if self.loading.is_some() {
            Gate::Loading
        } else if let Some(cause) = &self.log.failure {
            Gate::WritesRefused(CmdError::LogFailing(cause.clone()))
        } else if let Some(cause) =
            self.snapshots.dump.failure.as_ref().filter(|_| stops_on_save_error)
        {
            Gate::WritesRefused(CmdError::SaveFailing(cause.clone()))
        } else if self.log.phase == (Phase::NeedsBase { writes_wait: true })
            || self.shutdown != Shutdown::No
            || self.snapshots.is_over_budget(core)
        {
            Gate::WritesWait
        } else {
            Gate::Open
        }
    }
}
