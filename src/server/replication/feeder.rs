//! Serving one replica: its snapshot, then the stream, and meanwhile hearing its reports.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::spool::{Spool, read_part};
use super::valkey::snapshot_for_valkey;
use super::{HEARTBEAT, in_time};
use crate::engine::{Args, ClientSlot};
use crate::replication::{Replica, Stage};
use crate::resp::{Input, Limits, Output};
use crate::server::host::SystemClock;
use crate::server::offload::DroppedElsewhere;
use crate::server::shell::Shell;
use crate::server::wire::send;

/// The most that is taken from the backlog at once.
const PORTION: usize = 256 << 10;

/// Runs until the link ends. `input` is what the replica has sent after its request.
pub async fn serve_replica(
    shell: &Shell,
    slot: ClientSlot,
    stream: impl AsyncRead + AsyncWrite,
    input: Box<Input>,
) {
    let (reader, writer) = tokio::io::split(stream);
    let (mut feeder, spool) = (Feeder { shell, slot, writer }, Spool::new(shell, slot));
    let outcome = tokio::select! {
        biased;
        () = shell.killed(slot) => Ok(()),
        outcome = feeder.run(&spool) => outcome,
        Err(error) = hear(shell, slot, reader, input) => Err(error),
        Err(error) = spool.fill() => Err(error),
    };
    let engine = &mut *shell.engine();
    if let (Err(error), Some(replica)) = (outcome, engine.services.replication.replica(slot)) {
        tracing::warn!("lost the replica {}: {error}", replica.endpoint);
    }
}

async fn hear(
    shell: &Shell,
    slot: ClientSlot,
    mut reader: impl AsyncRead + Unpin,
    mut input: Box<Input>,
) -> io::Result<Infallible> {
    /// Reports are small.
    const LIMITS: Limits = Limits { max_bulk_len: 1024, authenticated: false };
    loop {
        let count = reader.read_buf(&mut input.read_target()).await?;
        let engine = &mut *shell.engine();
        engine.read_clock(&SystemClock);
        engine.note_received(slot, count);
        // The keyspace's time stands still under a long script, after which all would seem to lag.
        let now = engine.now_us() / 1000;
        engine.clients[slot].last_active = now;
        let replica = engine.services.replication.replica(slot).filter(|_| count > 0);
        let replica = replica.ok_or(ErrorKind::UnexpectedEof)?;
        replica.note_life(now);
        while let batch =
            input.batch(LIMITS).map_err(|error| io::Error::other(error.to_string()))?
            && !batch.is_empty()
        {
            replica.hear(&Args(batch.request(0)), now);
            input.consume(1);
        }
        engine.request_service();
        shell.act_on_news(engine);
    }
}

struct Feeder<'a, W> {
    shell: &'a Shell,
    slot: ClientSlot,
    writer: W,
}

impl<W: AsyncWrite + Unpin> Feeder<'_, W> {
    async fn run(&mut self, spool: &Spool<'_>) -> io::Result<()> {
        if !self.await_replica(|replica| Some(replica.is_online())).await? {
            self.send_snapshot(spool).await?;
            if !self.await_replica(|replica| Some(replica.wants_stream)).await? {
                return Ok(());
            }
        }
        let (shell, slot, mut out) = (self.shell, self.slot, Output::default());
        loop {
            if let Some(part) = spool.next_part().await? {
                out.share(part);
            } else {
                let taken = shell.until(|engine| {
                    if spool.is_empty() {
                        engine.services.replication.take_stream(slot, PORTION, &mut out);
                    }
                    (!out.is_empty() || !spool.is_empty()).then_some(())
                });
                taken.await;
            }
            // A replica that stops reading is found by its silence, or by how far it falls behind.
            self.count(out.len());
            let is_behind = out.len() >= PORTION;
            send(&mut self.writer, &mut out).await?;
            if is_behind {
                tokio::task::yield_now().await;
            }
        }
    }

    async fn send_snapshot(&mut self, spool: &Spool<'_>) -> io::Result<()> {
        let begun = self.await_replica(|replica| match replica.stage {
            Stage::Snapshotting(bookmark, _) => Some(replica.knows_offsets.then_some(bookmark)),
            _ => None,
        });
        if let Some(at) = begun.await? {
            self.write(format!("+FULLRESYNC {} {}\r\n", at.id, at.offset).as_bytes()).await?;
        }
        let written = self.await_replica(|replica| {
            let Stage::Snapshotting(_, file) = &mut replica.stage else { return None };
            let file = file.take()?;
            replica.stage = Stage::Receiving;
            Some(file)
        });
        let mut file: DroppedElsewhere<Arc<File>> = DroppedElsewhere::new(written.await?);
        if self.await_replica(|replica| Some(replica.is_valkey)).await? {
            file = self.while_waiting(snapshot_for_valkey(self.shell, &file)).await??;
        }
        let len = file.metadata()?.len();
        spool.allow_for_snapshot(len);
        self.write(format!("${len}\r\n").as_bytes()).await?;
        let mut sent = 0;
        while sent < len {
            let part = read_part(&file, sent..len).await?;
            self.write(&part).await?;
            sent += part.len() as u64;
        }
        let now = self.shell.engine().keyspace.now();
        self.await_replica(|replica| {
            tracing::info!("sent the replica {} its snapshot of {len} bytes", replica.endpoint);
            replica.go_online(now);
            Some(())
        })
        .await
    }

    /// Waits until `check` gives something.
    async fn await_replica<T>(
        &mut self,
        mut check: impl FnMut(&mut Replica) -> Option<T>,
    ) -> io::Result<T> {
        let (shell, slot) = (self.shell, self.slot);
        self.while_waiting(shell.until(|it| check(it.services.replication.replica(slot)?))).await
    }

    /// Sends line breaks meanwhile, to keep the replica from timing out.
    async fn while_waiting<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(HEARTBEAT, &mut work).await {
                Ok(found) => return Ok(found),
                Err(_) => self.write(b"\n").await?,
            }
        }
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.count(bytes.len());
        let written = async {
            self.writer.write_all(bytes).await?;
            self.writer.flush().await
        };
        in_time(self.shell, written).await
    }

    fn count(&self, bytes: usize) {
        let engine = &mut *self.shell.engine();
        engine.services.replication.counts.bytes_out += bytes as u64;
        engine.clients[self.slot].bytes_out += bytes as u64;
        engine.stats.bytes_out += bytes as u64;
    }
}
