//! When snapshots run, and feeding the one that does to its writer.

use std::io;

use super::history::Point;
use super::layout::Layout;
use super::log_state::Phase;
use super::shutdown::Shutdown;
use super::workers::{Job, LogJob, Outcomes, Outset, Purpose, SnapshotJob};
use super::{Persistence, Start};
use crate::engine::{Bookmark, Core};

/// How much one turn of the walk freezes, which takes about a tenth of a millisecond.
const SLICE: usize = 256 * 1024;
/// The walk pauses while the writer is this far behind.
const WALK_AHEAD: usize = 2 << 20;
/// Writes wait while the entries that they froze take this much memory.
const FROZEN_BUDGET: usize = 32 << 20;
const DUMP_RETRY_MS: i64 = 5000;
const FIRST_BASE_RETRY_MS: i64 = 250;
/// Writes are refused until a needed base is there, so it is tried often.
const LONGEST_NEEDED_RETRY_MS: i64 = 4000;
/// Each failed rewrite of a working log leaves one more increment, so it is not.
const LONGEST_REWRITE_RETRY_MS: i64 = 3_600_000;

/// How the snapshots for one purpose have gone.
#[derive(Debug, Default)]
pub struct Record {
    pub demanded: bool,
    pub started: u64,
    pub ended: u64,
    pub succeeded: u64,
    pub failure: Option<Box<str>>,
    pub failures_in_a_row: u32,
    pub last_duration_ms: Option<i64>,
    /// Unix milliseconds, as are the others.
    pub last_success: i64,
    last_end: i64,
}

impl Record {
    fn note(&mut self, what: &str, result: Result<(), &io::Error>, began: i64, now: i64) {
        (self.last_duration_ms, self.last_end) = (Some(now - began), now);
        self.failure = result.err().map(|error| error.to_string().into());
        match result {
            Ok(()) => {
                tracing::info!("wrote {what} in {} ms", now - began);
                (self.succeeded, self.failures_in_a_row, self.last_success) =
                    (self.succeeded + 1, 0, now);
            }
            Err(error) => {
                tracing::error!("cannot write {what}: {error}");
                self.failures_in_a_row += 1;
            }
        }
    }

    /// How the ticket's snapshot went, once it is over.
    pub fn outcome_of(&self, ticket: SaveTicket) -> Option<Result<(), Box<str>>> {
        (self.ended >= ticket.0).then(|| self.failure.clone().map_or(Ok(()), Err))
    }

    fn may_retry(&self, now: i64, delay: i64) -> bool {
        self.failure.is_none() || !(self.last_end..self.last_end + delay).contains(&now)
    }
}

#[derive(Debug)]
pub struct Running {
    /// What it is still wanted for.
    pub purpose: Purpose,
    /// What it began for.
    demanded_for: Purpose,
    pub bookmark: Option<Bookmark>,
    pub began: i64,
    pub keys: usize,
    pub keys_written: usize,
    sequence: u64,
    changes: u64,
    log_generation: u64,
    awaits_rotation: bool,
    is_walking: bool,
    /// The writer has failed, so the rest of the walk is not sent to it.
    has_failed: bool,
    is_ending: bool,
    copied_in_flight: usize,
    total_in_flight: usize,
}

#[derive(Debug, Default)]
pub struct Snapshots {
    pub running: Option<Running>,
    pub dump: Record,
    pub base: Record,
    pub sync: Record,
    pub aside: Record,
    /// The last snapshot for replicas, until it is taken.
    pub for_replicas: Option<io::Result<std::fs::File>>,
    /// The keyspace's count of changes as of the last dump.
    saved_changes: u64,
    /// The data was already newer than the dump when it was loaded.
    loaded_unsaved: bool,
}

/// What became of a demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Started,
    Queued,
}

/// Names the dump that answers a demand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveTicket(pub(super) u64);

impl Snapshots {
    pub fn starting(start: &Start, core: &Core<'_>) -> Self {
        let dump = Record { last_success: core.keyspace.now(), ..Record::default() };
        let saved_changes = core.keyspace.journal.changes;
        Self { dump, saved_changes, loaded_unsaved: start.is_unsaved, ..Self::default() }
    }

    pub fn unsaved_changes(&self, changes: u64) -> u64 {
        changes - self.saved_changes + u64::from(self.loaded_unsaved)
    }

    pub fn purpose(&self) -> Purpose {
        self.running.as_ref().map_or_else(Purpose::default, |running| running.purpose)
    }

    /// The walk goes on, since it must reach its end, but no base comes of it.
    pub fn give_up_base(&mut self) {
        self.base.demanded = false;
        if let Some(running) = &mut self.running {
            running.purpose.base = false;
        }
    }

    pub fn is_over_budget(&self, core: &Core<'_>) -> bool {
        self.frozen_size() + core.keyspace.frozen_size() > FROZEN_BUDGET
    }

    /// The copies of entries that are on their way to the writer.
    pub fn frozen_size(&self) -> usize {
        self.running.as_ref().map_or(0, |running| running.copied_in_flight)
    }

    /// Those and the pages that they share, which outlive their key until they are written.
    pub fn held_size(&self) -> usize {
        self.running.as_ref().map_or(0, |running| running.total_in_flight)
    }

    /// Does one slice, and says whether the next could follow at once.
    pub fn walk(&mut self, core: &mut Core<'_>, jobs: &mut Vec<Job>) -> bool {
        let Some(running) = &mut self.running else { return false };
        if running.is_walking {
            let is_paused = running.total_in_flight >= WALK_AHEAD;
            let (frozen, ended) = core.keyspace.walk_snapshot(if is_paused { 0 } else { SLICE });
            running.is_walking = !ended;
            if !frozen.is_empty() && !running.has_failed && !running.purpose.is_empty() {
                running.copied_in_flight += frozen.copied_size();
                running.total_in_flight += frozen.total_size();
                jobs.push(Job::Snapshot(SnapshotJob::Write(frozen)));
            }
        }
        if !running.is_walking
            && !running.awaits_rotation
            && !std::mem::replace(&mut running.is_ending, true)
        {
            jobs.push(Job::Snapshot(SnapshotJob::End(running.purpose)));
        }
        running.is_walking && running.total_in_flight < WALK_AHEAD
    }

    pub fn written(&mut self, keys: usize, copied: usize, total: usize, has_failed: bool) {
        let running = self.running.as_mut().expect("it ends after its writes");
        running.keys_written += keys;
        running.copied_in_flight -= copied;
        running.total_in_flight -= total;
        running.has_failed = has_failed;
    }
}

impl Persistence {
    /// Asks for a dump of the data as it is now or, if a snapshot is running, after that.
    pub fn demand_dump(&mut self, core: &mut Core<'_>) -> (Admission, SaveTicket) {
        let ticket = SaveTicket(self.snapshots.dump.started + 1);
        self.snapshots.dump.demanded = true;
        (self.start_snapshot(core), ticket)
    }

    pub fn demand_base(&mut self, core: &mut Core<'_>) -> Admission {
        self.snapshots.base.demanded = true;
        self.start_snapshot(core)
    }

    /// How the ticket's dump went, once it is over.
    pub fn outcome_of(&self, ticket: SaveTicket) -> Option<Result<(), Box<str>>> {
        self.snapshots.dump.outcome_of(ticket)
    }

    pub(super) fn demand_what_is_due(&mut self, core: &Core<'_>) {
        let (config, now, snapshots) = (core.config, core.keyspace.now(), &mut self.snapshots);
        if snapshots.running.is_some() || self.shutdown != Shutdown::No {
            return;
        }
        let unsaved = snapshots.unsaved_changes(core.keyspace.journal.changes);
        let age = (now - snapshots.dump.last_success).max(0) as u64 / 1000;
        let has_failed = snapshots.dump.failure.is_some();
        // While writes are refused no more changes come, so a failed dump cannot wait for any.
        let is_reached =
            |&(seconds, changes): &(u64, u64)| has_failed || (age >= seconds && unsaved >= changes);
        snapshots.dump.demanded |=
            config.save.iter().any(is_reached) && snapshots.dump.may_retry(now, DUMP_RETRY_MS);

        let log = &self.log;
        let growth = u128::from(log.size.saturating_sub(log.base_size)) * 100
            / u128::from(log.base_size.max(1));
        let has_outgrown = log.size > config.auto_aof_rewrite_min_size
            && config.auto_aof_rewrite_percentage > 0
            && growth >= u128::from(config.auto_aof_rewrite_percentage);
        let is_due = match log.phase {
            Phase::Off => false,
            Phase::NeedsBase { .. } => true,
            Phase::On => has_outgrown && log.failure.is_none(),
        };
        let longest =
            if log.phase == Phase::On { LONGEST_REWRITE_RETRY_MS } else { LONGEST_NEEDED_RETRY_MS };
        let delay = (FIRST_BASE_RETRY_MS << snapshots.base.failures_in_a_row.min(20)).min(longest);
        snapshots.base.demanded |= is_due && snapshots.base.may_retry(now, delay);
    }

    /// Starts one snapshot for all that is demanded, unless one is running.
    pub(super) fn start_snapshot(&mut self, core: &mut Core<'_>) -> Admission {
        let Snapshots { running, dump, base, sync, aside, .. } = &mut self.snapshots;
        let purpose = Purpose {
            dump: dump.demanded,
            base: base.demanded,
            sync: sync.demanded,
            aside: aside.demanded,
        };
        if running.is_some() || core.is_atomic || purpose.is_empty() {
            return Admission::Queued;
        }
        for record in [dump, base, sync, aside] {
            record.started += u64::from(std::mem::take(&mut record.demanded));
        }
        let point = Point { lineage: self.lineage, sequence: self.log.flush(core, &mut self.jobs) };
        let layout = Layout::of(core.config);
        if purpose.base {
            let (listed, layout) = (self.log.phase == Phase::On, layout.clone());
            self.jobs.push(Job::Log(LogJob::Rotate { listed, layout }));
        }
        let (time, compress) = (core.keyspace.now(), core.config.rdbcompression);
        let libraries = core.keyspace.libraries().clone();
        let bookmark = core.propagation.bookmark();
        let sizes = (0..core.keyspace.databases()).map(|db| core.keyspace.size(db)).collect();
        let outset = Outset { purpose, layout, point, bookmark, time, compress, libraries, sizes };
        self.jobs.push(Job::Snapshot(SnapshotJob::Begin(outset)));
        *running = Some(Running {
            // The data may have been flushed since the demand, and must not replace what is kept.
            purpose: Purpose { aside: purpose.aside && !core.keyspace.is_empty(), ..purpose },
            demanded_for: purpose,
            bookmark,
            began: time,
            keys: core.keyspace.start_snapshot(),
            keys_written: 0,
            sequence: point.sequence,
            changes: core.keyspace.journal.changes,
            log_generation: self.log.generation,
            awaits_rotation: purpose.base,
            is_walking: true,
            has_failed: false,
            is_ending: false,
            copied_in_flight: 0,
            total_in_flight: 0,
        });
        Admission::Started
    }

    pub(super) fn rotated(&mut self, result: io::Result<()>, now: i64) {
        let running = self.snapshots.running.as_mut().expect("it ends after its rotation");
        running.awaits_rotation = false;
        match result {
            Ok(()) => self.log.increment_size = 0,
            Err(error) if std::mem::take(&mut running.purpose.base) => {
                let began = running.began;
                self.base_ended(Err(&error), began, now);
            }
            Err(_) => {}
        }
    }

    pub(super) fn snapshot_ended(&mut self, outcomes: Outcomes, now: i64) {
        let Outcomes { dump, base, sync, aside } = outcomes;
        let running = self.snapshots.running.take().expect("only a running one ends");
        let snapshots = &mut self.snapshots;
        snapshots.dump.ended += u64::from(running.demanded_for.dump);
        snapshots.aside.ended += u64::from(running.demanded_for.aside);
        if let Some(result) = aside {
            let what = "the data that a full sync will replace";
            snapshots.aside.note(what, result.as_ref().copied(), running.began, now);
        }
        if let Some(result) = &sync {
            let what = "a snapshot for replicas";
            snapshots.sync.note(what, result.as_ref().map(drop), running.began, now);
        }
        snapshots.for_replicas = sync;
        if let Some(result) = dump {
            snapshots.dump.note("the dump", result.as_ref().copied(), running.began, now);
            if result.is_ok() {
                (snapshots.saved_changes, snapshots.loaded_unsaved) = (running.changes, false);
            }
        }
        if let Some(result) = base {
            self.base_ended(result.as_ref().map(drop), running.began, now);
            if let Some(size) =
                result.ok().filter(|_| running.log_generation == self.log.generation)
            {
                self.log.based(running.sequence, size);
            }
        }
    }

    fn base_ended(&mut self, result: Result<(), &io::Error>, began: i64, now: i64) {
        self.snapshots.base.note("a new base for the log", result, began, now);
        if let (Err(error), Phase::NeedsBase { .. }) = (result, self.log.phase) {
            self.log.lose_trust(error, &mut self.jobs);
        }
    }
}
