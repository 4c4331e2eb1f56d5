//! The sockets, files and threads of replication.

mod download;
mod feeder;
mod follower;
mod spool;
mod valkey;

use std::io;
use std::time::Duration;

pub use self::feeder::serve_replica;
pub use self::follower::follow_masters;
use super::shell::Shell;

/// How often either side shows that it is alive while it has nothing to say.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Fails if `work` takes longer than `repl-timeout`.
async fn in_time<T>(shell: &Shell, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let limit = Duration::from_secs(shell.engine().config().repl_timeout as u64);
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, "nothing moved for repl-timeout");
    tokio::time::timeout(limit, work).await.map_err(late)?
}
