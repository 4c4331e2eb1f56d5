//! Replacing a file of settings.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

/// Who may use the new file.
#[derive(PartialEq, Eq)]
pub enum FileAccess {
    /// It keeps its mode and, as far as this process may, its owner. A new one is private.
    Kept,
    Private,
}

/// A crash leaves the old file or the new. A symbolic link stays one.
pub fn replace_file(path: &Path, text: &[u8], access: FileAccess) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    let is_new = old.is_none() && !path.is_symlink();
    let path = if is_new { std::path::absolute(path)? } else { path.canonicalize()? };
    // It is hidden so that no wildcard includes it.
    let temporary = path.with_file_name(format!(".ruddle-{}.tmp", std::process::id()));
    // An earlier process may have had the same id.
    let _ = fs::remove_file(&temporary);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&temporary)?;
    old.filter(|_| access == FileAccess::Kept)
        .map_or(Ok(()), |old| copy_access(&old, &file))
        .and_then(|()| file.write_all(text))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&temporary, &path))
        .inspect_err(|_| drop(fs::remove_file(&temporary)))?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

fn copy_access(old: &Metadata, new: &File) -> io::Result<()> {
    // Only root may give a file away.
    let has_group = fchown(new, Some(old.uid()), Some(old.gid()))
        .or_else(|_| fchown(new, None, Some(old.gid())))
        .is_ok();
    // What one group was allowed must not pass to another.
    let mode = old.mode() & if has_group { 0o777 } else { 0o707 };
    new.set_permissions(Permissions::from_mode(mode))
}
