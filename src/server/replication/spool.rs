//! Keeping a replica's stream on the disk while it gets and loads its snapshot.
//!
//! In memory, heavy writes would take it past its limit before it could start, again and again.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::Notify;

use crate::commands::Engine;
use crate::engine::ClientSlot;
use crate::persistence::disk::scratch_file;
use crate::replication::replica_limits;
use crate::resp::Output;
use crate::server::offload::{DroppedElsewhere, offload};
use crate::server::shell::Shell;

const PART: u64 = 512 << 10;
/// The stream goes to the file once this much is unsent, or a quarter of a lower limit.
const MOST_IN_MEMORY: usize = 8 << 20;
/// The file may hold this many times the hard limit, or twice the snapshot if that is more.
const HARD_LIMITS: u64 = 16;

/// The start of `range`, as much as is worth one trip to the disk.
pub async fn read_part(file: &Arc<File>, range: Range<u64>) -> io::Result<Bytes> {
    let file = Arc::clone(file);
    offload(move || {
        let mut part = vec![0; (range.end - range.start).min(PART) as usize];
        file.read_exact_at(&mut part, range.start).map(|()| part.into())
    })
    .await
}

/// What it holds comes before what the backlog has yet to give the replica.
pub struct Spool<'a> {
    shell: &'a Shell,
    slot: ClientSlot,
    file: RefCell<Option<DroppedElsewhere<Arc<File>>>>,
    /// Offsets in the file: how far it is read, is written, and will be when a write has ended.
    read: Cell<u64>,
    written: Cell<u64>,
    taken: Cell<u64>,
    has_grown: Notify,
    snapshot_len: Cell<u64>,
}

impl<'a> Spool<'a> {
    pub fn new(shell: &'a Shell, slot: ClientSlot) -> Self {
        let [read, written, taken, snapshot_len] = Default::default();
        let (file, has_grown) = Default::default();
        Self { shell, slot, file, read, written, taken, has_grown, snapshot_len }
    }

    pub fn is_empty(&self) -> bool {
        self.read == self.taken
    }

    pub fn allow_for_snapshot(&self, len: u64) {
        self.snapshot_len.set(len);
    }

    /// `None` if it is empty.
    pub async fn next_part(&self) -> io::Result<Option<Bytes>> {
        if self.is_empty() {
            return Ok(None);
        }
        while self.read.get() == self.written.get() {
            self.has_grown.notified().await;
        }
        let file = Arc::clone(self.file.borrow().as_ref().expect("it has been written"));
        let part = read_part(&file, self.read.get()..self.written.get()).await?;
        self.read.update(|read| read + part.len() as u64);
        if self.is_empty() {
            self.file.take();
            [&self.read, &self.written, &self.taken].into_iter().for_each(|offset| offset.set(0));
        }
        Ok(Some(part))
    }

    /// Takes what the replica is not ready for, until it has caught up for the first time.
    pub async fn fill(&self) -> io::Result<Infallible> {
        while let Some(stream) = self.shell.until(|engine| self.take_excess(engine)).await {
            let start = self.taken.replace(self.taken.get() + stream.len() as u64);
            let dir = self.shell.engine().config().dir.clone();
            let [hard, _] = replica_limits(self.shell.engine().config());
            let most = (hard as u64).saturating_mul(HARD_LIMITS).max(2 * self.snapshot_len.get());
            if hard > 0 && self.taken.get() > most {
                return Err(io::Error::other(
                    "it does not catch up with the writes since its snapshot",
                ));
            }
            let file = self.file.borrow().as_deref().cloned();
            let file = offload(move || {
                let file = file.map_or_else(|| scratch_file(&dir).map(Arc::new), Ok)?;
                stream.pieces().try_fold(start, |at, piece| {
                    file.write_all_at(piece, at).map(|()| at + piece.len() as u64)
                })?;
                io::Result::Ok(file)
            });
            let file = file.await?;
            self.file.borrow_mut().get_or_insert_with(|| DroppedElsewhere::new(file));
            self.written.set(self.taken.get());
            self.has_grown.notify_one();
        }
        std::future::pending().await
    }

    /// Gives `Some(None)` once the spool has no more use.
    fn take_excess(&self, engine: &mut Engine) -> Option<Option<Output>> {
        let limits = replica_limits(engine.config()).into_iter().filter(|limit| *limit > 0);
        let most = limits.map(|limit| limit / 4).fold(MOST_IN_MEMORY, usize::min);
        let replication = &mut engine.services.replication;
        let unsent = replication.unsent(self.slot) as usize;
        if unsent > most {
            let mut stream = Output::default();
            replication.take_stream(self.slot, unsent, &mut stream);
            return Some(Some(stream));
        }
        let replica = replication.replica(self.slot)?;
        let has_loaded =
            replica.applied.is_some() || (replica.is_online() && !replica.knows_offsets);
        (has_loaded && self.is_empty()).then_some(None)
    }
}
