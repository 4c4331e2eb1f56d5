//! A replica's full sync. The old data stays until the whole snapshot has come and been read.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, Write};
use std::pin::pin;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;

use super::follower::Session;
use super::{HEARTBEAT, in_time};
use crate::commands::Engine;
use crate::config::DisklessLoad;
use crate::engine::{Bookmark, HistoryId};
use crate::persistence::Progress;
use crate::persistence::disk::scratch_file;
use crate::persistence::layout::Layout;
use crate::replication::handshake::{Extent, MARK_LEN};
use crate::replication::intake::{self, Intake};
use crate::replication::{LinkError, LinkState, Replication};
use crate::server::allocator;
use crate::server::offload::{DroppedElsewhere, on_own_thread};
use crate::{persistence, replication};

const PART: usize = 256 << 10;
const PARTS_AHEAD: usize = 16;
/// Beside more old data than this, the new might not fit in memory.
const LITTLE_DATA: usize = 64 << 20;

enum Arrived {
    Loaded(Box<Intake>),
    /// It has been read through once without a fault.
    Stored(File),
}

pub async fn full_sync(
    session: &mut Session<'_>,
    id: HistoryId,
    offset: u64,
) -> Result<(), LinkError> {
    let shell = session.shell;
    session.change(Replication::starts_full_sync)?;
    session.update(|link| link.state = LinkState::Syncing { total: None, read: 0 })?;
    let extent = Extent::parse(&session.read_line().await?)?;
    let arrived = receive(session, extent).await?;
    set_aside(session, id).await?;
    while_waiting(session, shell.until(may_replace)).await;
    session.update(|_| ())?;
    let intake = match arrived.into_inner() {
        Arrived::Loaded(intake) => *intake,
        Arrived::Stored(file) => load_stored(session, file).await?,
    };
    let engine = &mut *shell.engine();
    let bookmark = Bookmark { id, offset, db: intake.db };
    replication::change(engine, |it, engine| it.synced(engine, bookmark));
    persistence::replace_data(engine, intake.keyspace);
    shell.act_on_news(engine);
    tracing::info!("loaded the master's data, at offset {offset} of {id}");
    Ok(())
}

fn may_replace(engine: &mut Engine) -> Option<()> {
    let (core, services) = engine.split();
    services.persistence.may_replace(&core).then_some(())
}

/// Sends line breaks meanwhile, so that the master does not give up. If it has, that shows later.
async fn while_waiting<T>(session: &mut Session<'_>, work: impl Future<Output = T>) -> T {
    let heartbeats = async {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            if session.stream.write_all(b"\n").await.is_ok() {
                let _ = session.stream.flush().await;
            }
        }
    };
    tokio::select! {
        biased;
        result = work => result,
        never = heartbeats => never,
    }
}

async fn receive(
    session: &mut Session<'_>,
    extent: Extent,
) -> Result<DroppedElsewhere<Arrived>, LinkError> {
    let (config, now, has_little) = {
        let engine = session.shell.engine();
        let has_little = engine.keyspace.is_empty() || engine.memory_level() < LITTLE_DATA;
        (engine.config().clone(), engine.keyspace.now(), has_little)
    };
    let (sender, parts) = mpsc::channel(PARTS_AHEAD);
    let mut reading = pin!(on_own_thread("sync", move || {
        let mut input = Parts { parts, part: Bytes::new(), copy: None };
        if has_little || config.repl_diskless_load == DisklessLoad::SwapDb {
            return Ok(Arrived::Loaded(intake::load(&mut input, &config, now)?.into()));
        }
        input.copy = Some(scratch_file(&config.dir)?);
        intake::check(&mut input, &config, rand::random())?;
        Ok::<_, LinkError>(Arrived::Stored(input.copy.expect("it was just made")))
    })?);
    let mut early = None;
    {
        let mut transfer = pin!(transfer(session, extent, sender));
        tokio::select! {
            transferred = &mut transfer => transferred?,
            // The reader has failed, or has come to the snapshot's end before the mark.
            read = &mut reading => {
                early = Some(DroppedElsewhere::new(read.into_inner()?));
                transfer.await?;
            }
        }
    }
    match early {
        Some(arrived) => Ok(arrived),
        None => while_waiting(session, reading).await.into_inner().map(DroppedElsewhere::new),
    }
}

async fn transfer(
    session: &mut Session<'_>,
    extent: Extent,
    parts: mpsc::Sender<Bytes>,
) -> Result<(), LinkError> {
    let total = if let Extent::Length(total) = extent { Some(total) } else { None };
    let (mut read, mut last) = (0, Vec::new());
    while Some(read) != total && !matches!(extent, Extent::UntilMark(mark) if mark[..] == last) {
        let mut part = Vec::with_capacity(PART);
        let mut rest = (&mut session.stream).take(total.map_or(u64::MAX, |total| total - read));
        let count = in_time(session.shell, rest.read_buf(&mut part)).await?;
        session.note_received(count)?;
        read += count as u64;
        session.update(|link| link.state = LinkState::Syncing { total, read })?;
        last.extend_from_slice(&part[count.saturating_sub(MARK_LEN)..]);
        last.drain(..last.len().saturating_sub(MARK_LEN));
        let _ = parts.send(part.into()).await;
    }
    Ok(())
}

/// Keeps the data in a side file, if it would otherwise be lost to a master that knows nothing of it.
async fn set_aside(session: &mut Session<'_>, id: HistoryId) -> Result<(), LinkError> {
    let demanded = session.change(|it, engine| {
        let persists = engine.config().appendonly || !engine.config().save.is_empty();
        let is_needed = persists && !engine.keyspace.is_empty() && !it.is_related_to(id);
        let (mut core, services) = engine.split();
        is_needed.then(|| services.persistence.demand_aside(&mut core))
    });
    let Some(ticket) = demanded? else { return Ok(()) };
    let written =
        session.shell.until(|engine| engine.services.persistence.outcome_of_aside(ticket));
    while_waiting(session, written).await.map_err(LinkError::Aside)?;
    let file = Layout::of(session.shell.engine().config()).before_sync();
    tracing::warn!(
        "the master has an unrelated history, so the data that it replaces is kept in {file:?}"
    );
    Ok(())
}

async fn load_stored(session: &mut Session<'_>, mut file: File) -> Result<Intake, LinkError> {
    let (shell, progress) = (session.shell, Arc::<Progress>::default());
    progress.restart(file.metadata()?.len());
    file.rewind()?;
    session.change(Replication::leave_history)?;
    let (config, now) = {
        let engine = &mut *shell.engine();
        persistence::clear_for_loading(engine, Arc::clone(&progress));
        shell.act_on_news(engine);
        (engine.config().clone(), engine.keyspace.now())
    };
    let loading = on_own_thread("sync", move || {
        intake::load(&mut progress.count(Box::new(file)), &config, now)
    });
    let loaded = match loading {
        Ok(loading) => while_waiting(session, loading).await.into_inner().map_err(LinkError::from),
        Err(error) => Err(error.into()),
    };
    loaded.inspect_err(|error| {
        tracing::error!("stopping, so that a restart finds the old data in its files: {error}");
        std::process::exit(1);
    })
}

/// The snapshot as it arrives.
struct Parts {
    parts: mpsc::Receiver<Bytes>,
    part: Bytes,
    copy: Option<File>,
}

impl BufRead for Parts {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.part.is_empty() {
            allocator::publish();
            self.part = self.parts.blocking_recv().unwrap_or_default();
            self.copy.as_ref().map_or(Ok(()), |mut copy| copy.write_all(&self.part))?;
        }
        Ok(&self.part)
    }

    fn consume(&mut self, count: usize) {
        self.part.advance(count);
    }
}

impl Read for Parts {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = Read::read(&mut self.fill_buf()?, buffer)?;
        self.consume(count);
        Ok(count)
    }
}
