//! All disk work, as jobs for three workers that each run theirs in order.
//!
//! The server gives each worker a thread, so a slow fsync does not hold up the log's writes, and
//! nothing holds up the executor. Tests run them in any interleaving.

mod log;
mod snapshot;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use self::log::{LogWriter, Syncer};
use self::snapshot::SnapshotWriter;
use super::catalog::Catalog;
use super::disk::Sink;
use super::history::Point;
use super::layout::Layout;
use crate::engine::Bookmark;
use crate::keyspace::{DbSize, Frozen, Libraries};
use crate::resp::Output;

pub enum Job {
    Log(LogJob),
    /// Forces the log to the disk, which has been written up to this sequence.
    Sync(u64),
    Snapshot(SnapshotJob),
}

pub enum LogJob {
    /// Writes what an earlier failure left unwritten, and then these commands as one group.
    Append { sequence: u64, time: i64, commands: Output, sync: bool },
    /// Goes on in a new increment, which is `listed` if the log is whole up to here.
    Rotate { listed: bool, layout: Layout },
    /// Until the next rotation, appends are dropped.
    Close,
    /// Notes where in a master's history the log ends, as it is about to.
    Bookmark(u64, Bookmark),
    /// Syncs, and writes no more.
    Finish,
}

/// What a snapshot is for. One can be for several things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Purpose {
    pub dump: bool,
    pub base: bool,
    /// For replicas, in a file without a name.
    pub sync: bool,
    /// Keeps data that a full sync is about to replace.
    pub aside: bool,
}

impl Purpose {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

/// What is fixed at a snapshot's instant, besides the keys.
pub struct Outset {
    pub purpose: Purpose,
    pub layout: Layout,
    pub point: Point,
    pub bookmark: Option<Bookmark>,
    pub time: i64,
    pub compress: bool,
    pub libraries: Libraries,
    pub sizes: Vec<DbSize>,
}

pub enum SnapshotJob {
    Begin(Outset),
    Write(Frozen),
    /// Puts in force the files that `purpose` still names, and removes any other.
    End(Purpose),
}

pub enum Report {
    /// The log has reached `sequence`, unless this failed. `commands` is given back empty.
    Appended {
        sequence: u64,
        file_bytes: u64,
        commands: Output,
        result: io::Result<()>,
    },
    /// After a failure the file cannot be trusted.
    Synced {
        sequence: u64,
        result: io::Result<()>,
    },
    Rotated(io::Result<()>),
    Finished(io::Result<()>),
    /// A [`SnapshotJob::Write`] is over, with these sizes of its entries.
    Written {
        keys: usize,
        copied: usize,
        total: usize,
        has_failed: bool,
    },
    Ended(Outcomes),
}

/// The outcome for each purpose that a snapshot had.
#[derive(Default)]
pub struct Outcomes {
    pub dump: Option<io::Result<()>>,
    /// With its size.
    pub base: Option<io::Result<u64>>,
    pub sync: Option<io::Result<std::fs::File>>,
    pub aside: Option<io::Result<()>>,
}

pub trait Worker: Send {
    fn run(&mut self, job: Job, report: &mut dyn FnMut(Report));
}

impl Job {
    /// The index of the worker that runs it.
    pub fn worker(&self) -> usize {
        match self {
            Self::Log(_) => 0,
            Self::Sync(_) => 1,
            Self::Snapshot(_) => 2,
        }
    }
}

pub type Workers = [(&'static str, Box<dyn Worker>); 3];

/// The workers, with names for their threads. `increment` is the open end of the log, if any.
pub(super) fn hire(catalog: Catalog, lineage: u64, increment: Option<Arc<dyn Sink>>) -> Workers {
    let catalog = Arc::new(Mutex::new(catalog));
    let syncer = Syncer::new(increment.clone());
    [
        (
            "aof-write",
            Box::new(LogWriter::new(Arc::clone(&catalog), syncer.clone(), lineage, increment)),
        ),
        ("aof-sync", Box::new(syncer)),
        ("snapshot", Box::new(SnapshotWriter::new(catalog))),
    ]
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic stops the process")
}

/// Errors cannot be cloned, but one cause may fail several things.
fn same_error(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}
