//! Finding the log that a path means, and the data directory around it.

use std::io;
use std::path::{Path, PathBuf};

use super::len_of;
use crate::persistence::aof::Log;
use crate::persistence::aof::manifest::Manifest;
use crate::persistence::disk::{Disk, about, parent};
use crate::persistence::layout::BEFORE_SYNC;
use crate::tools::{ToolError, refuse};

pub struct Site {
    /// The manifest, or the one file of an old log.
    pub path: PathBuf,
}

impl Site {
    pub fn find(disk: &dyn Disk, path: &Path) -> Result<Self, ToolError> {
        len_of(disk, path)?;
        let mut found = match disk.list(path) {
            Ok(_) => logs_in(disk, &absolute_dir(path)?),
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                let file = absolute_dir(parent(path))?.join(path.file_name().unwrap_or_default());
                vec![manifest_listing(disk, &file).unwrap_or(file)]
            }
            Err(error) => return Err(error.into()),
        };
        match found.len() {
            0 => refuse(format!("there is no log in {path:?}")),
            1 => Ok(Self { path: found.remove(0) }),
            _ => refuse(format!("there are several logs; name one of {found:?}")),
        }
    }

    pub fn open(&self, disk: &dyn Disk) -> io::Result<Log> {
        let manifest =
            if is_manifest(&self.path) { Manifest::load(disk, &self.path)? } else { None };
        Ok(Log { path: self.path.clone(), manifest })
    }

    /// The server's `dir`.
    pub fn data_dir(&self) -> &Path {
        let dir = parent(&self.path);
        if is_manifest(&self.path) { dir.parent().unwrap_or(dir) } else { dir }
    }

    /// The server's `appendfilename` in its `dir`, which is what it locks.
    pub fn lock_name(&self) -> PathBuf {
        let name =
            if is_manifest(&self.path) { self.path.file_stem() } else { self.path.file_name() };
        self.data_dir().join(name.unwrap_or_default())
    }
}

/// Links stay unresolved where they can, since the log's directory may be one to another disk.
fn absolute_dir(dir: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(dir).map_err(about(dir))?;
    if absolute.file_name().is_some() {
        Ok(absolute)
    } else {
        dir.canonicalize().map_err(about(dir))
    }
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "manifest")
}

/// What a server might use: neither temporary nor set aside. None if `dir` cannot be listed.
pub fn entries_in_use(disk: &dyn Disk, dir: &Path) -> Vec<PathBuf> {
    let mut names = disk.list(dir).unwrap_or_default();
    names.retain(|name| {
        let label = name.extension().unwrap_or_default().as_encoded_bytes();
        let bytes = name.as_os_str().as_encoded_bytes();
        let is_temporary = label == b"tmp" || (bytes.starts_with(b"temp-") && is_manifest(name));
        !is_temporary && !label.starts_with(b"aside") && label != BEFORE_SYNC.as_bytes()
    });
    names.sort();
    names.iter().map(|name| dir.join(name)).collect()
}

fn manifests_in(disk: &dyn Disk, dir: &Path) -> Vec<PathBuf> {
    entries_in_use(disk, dir).into_iter().filter(|path| is_manifest(path)).collect()
}

fn logs_in(disk: &dyn Disk, dir: &Path) -> Vec<PathBuf> {
    let (here, entries) = (manifests_in(disk, dir), entries_in_use(disk, dir));
    if !here.is_empty() {
        return here;
    }
    let below = entries.iter().flat_map(|entry| manifests_in(disk, entry));
    let single = entries.iter().filter(|entry| entry.extension().is_some_and(|it| it == "aof"));
    below.chain(single.cloned()).collect()
}

/// A part cannot be verified or cut apart from the rest of its log.
fn manifest_listing(disk: &dyn Disk, file: &Path) -> Option<PathBuf> {
    manifests_in(disk, parent(file)).into_iter().find(|path| {
        let log = Site { path: path.clone() }.open(disk);
        log.is_ok_and(|log| log.files().iter().any(|part| part == file))
    })
}
