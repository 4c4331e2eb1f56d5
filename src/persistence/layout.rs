//! Where the files are.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::disk::{Disk, Lock, about};
use crate::config::Config;

/// The extension of [`Layout::before_sync`].
pub const BEFORE_SYNC: &str = "before-sync";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub dump: PathBuf,
    pub log_dir: PathBuf,
    /// What the names of the log's files begin with.
    pub log_name: PathBuf,
}

/// A name in the same directory that only this server uses.
pub fn hidden_twin(path: &Path, extension: &str) -> PathBuf {
    let name = OsString::from_iter([".".as_ref(), path.file_name().unwrap_or_default()]);
    path.with_file_name(name).with_added_extension(extension)
}

/// What a server locks while it uses `path`.
pub fn lock_file(path: &Path) -> PathBuf {
    hidden_twin(path, "lock")
}

impl Layout {
    pub fn of(config: &Config) -> Self {
        Self {
            dump: config.dir.join(&config.dbfilename),
            log_dir: config.dir.join(&config.appenddirname),
            log_name: config.appendfilename.clone(),
        }
    }

    pub fn manifest(&self) -> PathBuf {
        self.log_dir.join(&self.log_name).with_added_extension("manifest")
    }

    pub fn temporary_dump(&self) -> PathBuf {
        hidden_twin(&self.dump, "tmp")
    }

    pub fn temporary_base(&self) -> PathBuf {
        hidden_twin(&self.log_dir.join(&self.log_name), "base.tmp")
    }

    /// Exists while a log waits for its first manifest, to tell that from having lost it.
    pub fn first_base_marker(&self) -> PathBuf {
        hidden_twin(&self.log_dir.join(&self.log_name), "new")
    }

    pub fn bookmark(&self) -> PathBuf {
        hidden_twin(&self.log_dir.join(&self.log_name), "replication")
    }

    /// The data that the latest full sync from an unrelated master replaced.
    pub fn before_sync(&self) -> PathBuf {
        self.dump.with_added_extension(BEFORE_SYNC)
    }

    pub fn temporary_before_sync(&self) -> PathBuf {
        hidden_twin(&self.before_sync(), "tmp")
    }

    /// The log as Redis 6 and earlier kept it.
    pub fn single_log(&self) -> PathBuf {
        self.log_dir.with_file_name(&self.log_name)
    }

    /// Keeps other servers off these files. Servers with other file names may share the directory.
    pub fn lock(&self, disk: &dyn Disk) -> io::Result<[Lock; 2]> {
        let lock = |path: &Path, setting: &str| {
            let file = lock_file(path);
            disk.lock(&file).map_err(|error| match error.kind() {
                ErrorKind::WouldBlock => io::Error::new(
                    error.kind(),
                    format!(
                        "{} is in use by another server; give each its own 'dir', or its own '{setting}'",
                        path.display()
                    ),
                ),
                _ => about(&file)(error),
            })
        };
        Ok([lock(&self.dump, "dbfilename")?, lock(&self.single_log(), "appendfilename")?])
    }
}
