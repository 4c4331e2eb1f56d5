//! Setting the process up, and cleaning up after it.

use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::{StartError, cannot};
use crate::config::Config;

/// Descriptors for listeners, files and the runtime.
const RESERVED_DESCRIPTORS: u64 = 32;
/// For the runtime of each I/O thread.
const DESCRIPTORS_PER_THREAD: u64 = 4;

/// Returns the directory's absolute path.
pub fn enter_directory(dir: &Path) -> Result<PathBuf, StartError> {
    let entered = std::env::set_current_dir(dir).and_then(|()| std::env::current_dir());
    entered.map_err(cannot(format!("work in {dir:?}")))
}

/// A panic means a broken invariant. tokio would end one task and serve on from a keyspace that
/// may be half written.
pub fn abort_on_panic() {
    std::panic::set_hook(Box::new(|panic| {
        let backtrace = std::backtrace::Backtrace::force_capture();
        tracing::error!("Ruddle has a bug and stops: {panic}\n{backtrace}");
        std::process::abort();
    }));
}

/// Raises the limit on open files as far as allowed, and returns how many clients fit.
pub fn fit_descriptor_limit(&Config { maxclients, io_threads, .. }: &Config) -> usize {
    let reserved = RESERVED_DESCRIPTORS + DESCRIPTORS_PER_THREAD * (io_threads as u64 - 1);
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maxclients as u64 + reserved;
    // Some systems have a ceiling below the one that they report.
    let enough = Rlimit { current: current.map(|limit| limit.max(wanted)), maximum };
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
        .or_else(|_| setrlimit(Resource::Nofile, enough));
    match getrlimit(Resource::Nofile).current {
        Some(limit) if limit < wanted => limit.saturating_sub(reserved).max(1) as usize,
        _ => maxclients,
    }
}

/// A file that is removed when the server stops.
pub struct OwnedFile(pub PathBuf);

impl Drop for OwnedFile {
    fn drop(&mut self) {
        if let Err(error) = std::fs::remove_file(&self.0) {
            tracing::warn!("cannot remove {:?}: {error}", self.0);
        }
    }
}

/// Failure is only logged, since stock configs name a directory that only root can write to.
pub fn write_pid_file(path: PathBuf) -> Option<OwnedFile> {
    let written = std::fs::write(&path, format!("{}\n", std::process::id()));
    written.inspect_err(|error| tracing::warn!("cannot write {path:?}: {error}")).ok()?;
    Some(OwnedFile(path))
}
