//! Giving a Valkey replica a snapshot that it loads.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::engine::limits_of;
use crate::persistence::disk::scratch_file;
use crate::persistence::rdb;
use crate::server::offload::{DroppedElsewhere, offload, on_own_thread};
use crate::server::shell::Shell;

/// The snapshot itself if it has the one version that Valkey shares with Redis, or else a copy.
pub async fn snapshot_for_valkey(
    shell: &Shell,
    snapshot: &Arc<File>,
) -> io::Result<DroppedElsewhere<Arc<File>>> {
    let file = Arc::clone(snapshot);
    let head = offload(move || rdb::read_head(reader(&file))).await.map_err(io::Error::other)?;
    let file = Arc::clone(snapshot);
    if head.format == "REDIS0011" {
        return Ok(DroppedElsewhere::new(file));
    }
    let config = shell.engine().config().clone();
    let converted = on_own_thread("sync", move || {
        let copy = scratch_file(&config.dir)?;
        rdb::convert_for_valkey(reader(&file), &copy, &limits_of(&config))?;
        Ok(Arc::new(copy))
    });
    converted?.await.into_inner().map(DroppedElsewhere::new).inspect_err(|error: &io::Error| {
        let engine = &mut *shell.engine();
        engine.services.replication.turn_valkey_away(error.to_string(), engine.keyspace.now());
    })
}

/// It keeps its own position, since other replicas share the file.
fn reader(file: &File) -> BufReader<impl Read> {
    struct At<'a>(&'a File, u64);

    impl Read for At<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
        }
    }

    BufReader::with_capacity(128 << 10, At(file, 0))
}
