//! Writing and syncing the log's last increment.

use std::io::{self, ErrorKind, IoSlice};
use std::sync::{Arc, Mutex};

use super::{Job, LogJob, Report, Worker, locked, same_error};
use crate::persistence::aof::checksum;
use crate::persistence::aof::frame::Frame;
use crate::persistence::bookmark;
use crate::persistence::catalog::Catalog;
use crate::persistence::disk::Sink;
use crate::persistence::history::Point;
use crate::resp::Output;

/// Every fsync of the increment goes through this, one at a time, because the system reports a
/// failure only once and the next call may succeed with the data gone.
#[derive(Clone)]
pub struct Syncer(Arc<Mutex<io::Result<Increment>>>);

/// `None` while the log is closed.
type Increment = Option<Arc<dyn Sink>>;

impl Syncer {
    pub fn new(file: Increment) -> Self {
        Self(Arc::new(Mutex::new(Ok(file))))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = locked(&self.0);
        let synced =
            state.as_ref().map_err(same_error)?.as_ref().map_or(Ok(()), |file| file.sync());
        synced.inspect_err(|error| *state = Err(same_error(error)))
    }

    /// Fails if an earlier sync has. It does not wait for one that is running.
    fn check(&self) -> io::Result<()> {
        self.0.try_lock().map_or(Ok(()), |state| state.as_ref().map(drop).map_err(same_error))
    }

    fn replace(&self, file: Increment) {
        *locked(&self.0) = Ok(file);
    }
}

impl Worker for Syncer {
    fn run(&mut self, job: Job, report: &mut dyn FnMut(Report)) {
        let Job::Sync(sequence) = job else { unreachable!("another worker's job") };
        report(Report::Synced { sequence, result: self.sync() });
        // Only a restart reads the log, so its pages serve better for the writes to come.
        let file = locked(&self.0).as_ref().ok().cloned().flatten();
        file.inspect(|file| file.release_cache());
    }
}

pub struct LogWriter {
    catalog: Arc<Mutex<Catalog>>,
    syncer: Syncer,
    lineage: u64,
    file: Increment,
    /// The sequence after the last group, written or not.
    sequence: u64,
    /// What must reach the file next. A failed write goes on where it stopped.
    unwritten: Vec<u8>,
}

impl LogWriter {
    pub fn new(
        catalog: Arc<Mutex<Catalog>>,
        syncer: Syncer,
        lineage: u64,
        file: Increment,
    ) -> Self {
        Self { catalog, syncer, lineage, file, sequence: 0, unwritten: Vec::new() }
    }

    /// Returns how many bytes this adds to the file, now or after a failure has passed.
    fn append(&mut self, sequence: u64, time: i64, commands: &mut Output) -> (u64, io::Result<()>) {
        let (len, before) = (commands.len() as u64, self.unwritten.len());
        self.sequence = sequence + len;
        if self.file.is_none() {
            commands.advance(commands.len());
            return (0, Ok(()));
        }
        if len > 0 {
            let frame = Frame { len, time, sequence, checksum: checksum(commands.pieces()) };
            frame.write(self.lineage, &mut self.unwritten);
        }
        let added = (self.unwritten.len() - before) as u64 + len;
        let result = self.write(commands);
        if result.is_err() {
            self.unwritten.extend(commands.take_bytes());
        }
        (added, result)
    }

    fn write(&mut self, commands: &mut Output) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        // Valid groups after the hole that a failed sync leaves would stop the next start.
        self.syncer.check()?;
        while !(self.unwritten.is_empty() && commands.is_empty()) {
            let mut slices = [IoSlice::new(&self.unwritten); 64];
            let count = 1 + commands.gather(&mut slices[1..]).len();
            match file.append(&slices[..count]) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(written) => {
                    let first = written.min(self.unwritten.len());
                    self.unwritten.drain(..first);
                    commands.advance(written - first);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.unwritten.shrink_to(4096);
        Ok(())
    }

    fn sync(&self, report: &mut dyn FnMut(Report)) -> io::Result<()> {
        let result = self.syncer.sync();
        let outcome = result.as_ref().map_err(same_error).copied();
        report(Report::Synced { sequence: self.sequence, result });
        outcome
    }

    fn rotate(&mut self, listed: bool, report: &mut dyn FnMut(Report)) -> io::Result<()> {
        if !listed {
            self.open(None);
        } else if self.file.is_none() || !self.unwritten.is_empty() {
            return Err(io::Error::other("the log cannot be written"));
        } else {
            // A power cut must not leave a hole before commands in the next increment.
            self.sync(report)?;
        }
        let file = locked(&self.catalog).add_increment(listed)?;
        self.open(Some(file));
        Ok(())
    }

    fn open(&mut self, file: Increment) {
        self.syncer.replace(file.clone());
        (self.file, self.unwritten) = (file, Vec::new());
    }
}

impl Worker for LogWriter {
    fn run(&mut self, job: Job, report: &mut dyn FnMut(Report)) {
        let Job::Log(job) = job else { unreachable!("another worker's job") };
        match job {
            LogJob::Append { sequence, time, mut commands, sync } => {
                let (file_bytes, result) = self.append(sequence, time, &mut commands);
                let result = result.and_then(|()| if sync { self.sync(report) } else { Ok(()) });
                report(Report::Appended { sequence: self.sequence, file_bytes, commands, result });
            }
            LogJob::Rotate { listed, layout } => {
                locked(&self.catalog).move_to(layout);
                let result = self.rotate(listed, report);
                report(Report::Rotated(result));
            }
            LogJob::Close => {
                // Nothing relies on this sync, so it has nobody to fail.
                if let Err(error) = self.syncer.sync() {
                    tracing::debug!("cannot sync the log that is being closed: {error}");
                }
                self.open(None);
            }
            LogJob::Bookmark(sequence, bookmark) => {
                let Catalog { disk, layout, .. } = &*locked(&self.catalog);
                let line = bookmark::line(bookmark, Point { lineage: self.lineage, sequence });
                if let Err(error) = disk.write_file(&layout.bookmark(), line.as_bytes()) {
                    tracing::warn!("replication will need a full sync after the restart: {error}");
                }
            }
            LogJob::Finish => {
                let result = self.syncer.sync();
                self.open(None);
                report(Report::Finished(result));
            }
        }
    }
}
