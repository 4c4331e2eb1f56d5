//! The executor's side of the log: what is written, what is synced, and whether it can be trusted.

use std::io;

use super::Start;
use super::workers::{Job, LogJob};
use crate::config::Fsync;
use crate::engine::Core;
use crate::resp::Output;

const SYNC_INTERVAL_MS: i64 = 1000;
/// Syncing this early keeps short the fsync that a rotation makes writers wait for.
const MOST_UNSYNCED: u64 = 16 << 20;
const APPEND_RETRY_MS: i64 = 100;
/// A buffer that one burst has made larger than this is not kept.
const LARGEST_SPARE: usize = 4 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Off,
    /// The files in force do not lead up to the present data.
    NeedsBase {
        writes_wait: bool,
    },
    On,
}

#[derive(Default)]
pub struct LogState {
    pub phase: Phase,
    /// Why writes cannot be logged.
    pub failure: Option<Box<str>>,
    /// A failure that held replies have yet to be told of.
    pub new_failure: Option<Box<str>>,
    /// Replies that wait for no more than this sequence may leave.
    pub released: u64,
    written: u64,
    synced: u64,
    /// A client waits for this sequence to be synced.
    pub wanted_synced: u64,
    /// Counts the times that a base became needed, so that an older one does not pass for it.
    pub generation: u64,
    pub appends_running: usize,
    sync_running: Option<u64>,
    last_append: i64,
    last_sync: i64,
    spare: Output,
    /// The memory of the groups that are being written.
    in_flight: usize,
    /// While the log is off, the changes that the sequence has been advanced for.
    counted_changes: u64,
    pub base_size: u64,
    pub size: u64,
    /// The size of the increment that is being written.
    pub increment_size: u64,
}

impl LogState {
    pub fn starting(start: &Start, core: &Core<'_>) -> Self {
        let phase = match start.open_log {
            _ if !core.config.appendonly => Phase::Off,
            Some(_) => Phase::On,
            None => Phase::NeedsBase { writes_wait: true },
        };
        let (sequence, (base_size, size)) =
            (start.point.sequence, start.open_log.unwrap_or_default());
        Self {
            phase,
            released: sequence,
            written: sequence,
            synced: sequence,
            counted_changes: core.keyspace.journal.changes,
            base_size,
            size,
            ..Self::default()
        }
    }

    /// Whether everything up to `sequence` would survive a power cut.
    pub fn is_durable(&self, sequence: u64) -> bool {
        self.phase == Phase::On && self.synced >= sequence
    }

    /// The memory that holds commands on their way to the file, or is kept for more.
    pub fn buffer_size(&self) -> usize {
        self.in_flight + self.spare.capacity()
    }

    pub fn is_syncing(&self) -> bool {
        self.sync_running.is_some()
    }

    /// The sequence of the present data. All that is propagated is on its way to the log.
    pub fn flush(&mut self, core: &mut Core<'_>, jobs: &mut Vec<Job>) -> u64 {
        let changes = core.keyspace.journal.changes;
        let uncounted = changes - std::mem::replace(&mut self.counted_changes, changes);
        if !core.propagation.log.stream.is_empty() {
            self.append(core, jobs);
        }
        let sequence =
            core.propagation.log.offset() + if self.phase == Phase::Off { uncounted } else { 0 };
        core.propagation.log.restart_at(sequence);
        sequence
    }

    pub fn advance(&mut self, core: &mut Core<'_>, jobs: &mut Vec<Job>) {
        let (now, policy) = (core.keyspace.now(), core.config.appendfsync);
        let has_passed = |since: i64, millis| !(since..since + millis).contains(&now);
        // While one write runs, the next group gathers.
        let wants_append = match self.failure {
            Some(_) if self.phase == Phase::On => has_passed(self.last_append, APPEND_RETRY_MS),
            _ => !core.propagation.log.stream.is_empty(),
        };
        if wants_append && self.appends_running == 0 {
            self.append(core, jobs);
        }
        let wants_sync = self.wanted_synced > self.synced
            || (policy != Fsync::Never && has_passed(self.last_sync, SYNC_INTERVAL_MS))
            || (policy != Fsync::Never && self.written > self.synced + MOST_UNSYNCED);
        if wants_sync
            && self.written > self.synced
            && self.sync_running.is_none()
            && self.phase != Phase::Off
        {
            (self.sync_running, self.last_sync) = (Some(self.written), now);
            jobs.push(Job::Sync(self.written));
        }
    }

    fn append(&mut self, core: &mut Core<'_>, jobs: &mut Vec<Job>) {
        let (sequence, commands) = core.propagation.log.take(std::mem::take(&mut self.spare));
        let (time, sync) = (core.keyspace.now(), core.config.appendfsync == Fsync::Always);
        self.appends_running += 1;
        self.in_flight += commands.capacity();
        self.last_append = time;
        jobs.push(Job::Log(LogJob::Append { sequence, time, commands, sync }));
    }

    pub fn appended(
        &mut self,
        sequence: u64,
        file_bytes: u64,
        commands: Output,
        result: io::Result<()>,
    ) {
        self.appends_running -= 1;
        self.in_flight = match self.appends_running {
            0 => 0,
            _ => self.in_flight.saturating_sub(commands.capacity()),
        };
        self.size += file_bytes;
        self.increment_size += file_bytes;
        if commands.capacity() <= LARGEST_SPARE {
            self.spare = commands;
        }
        match (result, self.phase) {
            (Err(error), Phase::Off) => {
                tracing::warn!(
                    "the last writes before the log was turned off are not in it: {error}"
                );
                self.new_failure = Some(error.to_string().into());
            }
            (Err(error), _) => self.fail(&error),
            // The bytes of the failed append may have gone with its file.
            (Ok(()), Phase::Off) if self.new_failure.is_some() => {}
            // Only a new base ends this failure.
            (Ok(()), Phase::NeedsBase { .. }) if self.failure.is_some() => self.written = sequence,
            (Ok(()), _) => {
                (self.written, self.released, self.new_failure) = (sequence, sequence, None);
                if self.failure.take().is_some() {
                    tracing::warn!("the log can be written again, so writes are accepted");
                }
            }
        }
    }

    /// An append was dropped, since a shutdown had finished the log.
    pub fn came_too_late(&mut self) {
        self.appends_running -= 1;
        self.new_failure = Some("the server is shutting down".into());
    }

    pub fn synced(&mut self, sequence: u64, result: io::Result<()>, jobs: &mut Vec<Job>) {
        self.sync_running.take_if(|running| *running == sequence);
        match result {
            Ok(()) => self.synced = self.synced.max(sequence),
            Err(error) if self.phase == Phase::Off => {
                tracing::warn!("cannot sync the log: {error}")
            }
            // The system may have dropped the pages that it could not write.
            Err(error) => self.lose_trust(&error, jobs),
        }
    }

    /// Stops using the present files. Writes are refused until there is a new base.
    pub fn lose_trust(&mut self, error: &io::Error, jobs: &mut Vec<Job>) {
        self.fail(error);
        self.phase = Phase::NeedsBase { writes_wait: false };
        self.generation += 1;
        jobs.push(Job::Log(LogJob::Close));
    }

    fn fail(&mut self, error: &io::Error) {
        if self.failure.is_none() {
            tracing::error!(
                "cannot write the log, so writes are refused until that works: {error}"
            );
        }
        self.failure = Some(error.to_string().into());
        self.new_failure = self.failure.clone();
    }

    /// A base at `sequence` is in force, and the increment that is being written follows it.
    pub fn based(&mut self, sequence: u64, base_size: u64) {
        (self.base_size, self.size) = (base_size, base_size + self.increment_size);
        self.synced = self.synced.max(sequence);
        self.written = self.written.max(sequence);
        // A failure that remains is that of an append, and ends when its retry works.
        if let Phase::NeedsBase { .. } = self.phase {
            self.phase = Phase::On;
        }
    }

    pub fn turn_on(&mut self, core: &mut Core<'_>, jobs: &mut Vec<Job>) {
        self.flush(core, jobs);
        self.phase = Phase::NeedsBase { writes_wait: false };
        self.generation += 1;
        // A rewrite that was asked for while the log was off has an increment open.
        jobs.push(Job::Log(LogJob::Close));
        // This is empty, and brings `released` up to the sequence after any earlier appends.
        self.append(core, jobs);
    }

    pub fn turn_off(&mut self, core: &mut Core<'_>, jobs: &mut Vec<Job>) {
        self.flush(core, jobs);
        jobs.push(Job::Log(LogJob::Close));
        (self.phase, self.failure) = (Phase::Off, None);
    }
}
