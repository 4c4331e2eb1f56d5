//! The seam between persistence and the file system, where tests cut the power.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, IoSlice, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::hidden_twin;

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

/// A file that is open for adding to its end.
pub trait Sink: Send + Sync {
    /// May take only some of the bytes.
    fn append(&self, pieces: &[IoSlice<'_>]) -> io::Result<usize>;
    fn sync(&self) -> io::Result<()>;
    fn truncate(&self, len: u64) -> io::Result<()>;

    /// A hint that what has been written from `_offset` on will be synced.
    fn start_writeback(&self, _offset: u64) {}

    /// A hint that what has been synced will not be read soon.
    fn release_cache(&self) {}
}

/// Held for as long as the value lives.
pub type Lock = Box<dyn Send>;

/// A change to a directory survives a power cut only once that directory is synced.
pub trait Disk: Send + Sync {
    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>>;
    /// Makes an empty file, in place of any that is there.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn Sink>>;
    fn reopen(&self, path: &Path) -> io::Result<Arc<dyn Sink>>;
    /// Replaces a file's first bytes. Syncing the file, through any [`Sink`], covers them.
    fn overwrite_start(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// The length of a file, or `None` if nothing has that name.
    fn len(&self, path: &Path) -> io::Result<Option<u64>>;
    /// The names in a directory; none if it is missing.
    fn list(&self, dir: &Path) -> io::Result<Vec<PathBuf>>;
    /// Succeeds if it exists already.
    fn create_dir(&self, dir: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// Fails with `WouldBlock` if another process has it.
    fn lock(&self, path: &Path) -> io::Result<Lock>;
}

/// Names the file in an error.
pub fn about(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// A [`Sink`] as a writer.
pub struct Appender<'a>(pub &'a dyn Sink);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.append(&[IoSlice::new(bytes)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl dyn Disk + '_ {
    /// Writes and syncs a new file. Its name is not durable yet.
    pub fn write_file(&self, path: &Path, mut contents: impl Read) -> io::Result<()> {
        let written = self.create(path).and_then(|file| {
            io::copy(&mut contents, &mut Appender(&*file))?;
            file.sync()
        });
        written.map_err(about(path))
    }

    /// Renames within one directory, durably.
    pub fn install(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.rename(from, to).and_then(|()| self.sync_dir(parent(to))).map_err(about(to))
    }

    /// A crash leaves the old file or the new.
    pub fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let temporary = hidden_twin(path, "tmp");
        self.write_file(&temporary, contents)?;
        self.install(&temporary, path)
    }

    /// The first of `path.label`, `path.label-2` and so on that nothing has.
    pub fn unused_name(&self, path: &Path, label: &str) -> io::Result<PathBuf> {
        let mut name = path.with_added_extension(label);
        for number in 2.. {
            if self.len(&name)?.is_none() {
                break;
            }
            name = path.with_added_extension(format!("{label}-{number}"));
        }
        Ok(name)
    }

    /// Moves a file or directory out of the server's sight, and returns where to.
    pub fn set_aside(&self, path: &Path) -> io::Result<PathBuf> {
        let aside = self.unused_name(path, "aside")?;
        self.install(path, &aside)?;
        Ok(aside)
    }

    /// Shortens a file to `len`, after keeping the rest in a side file, whose name it returns.
    pub fn cut(&self, path: &Path, len: u64) -> io::Result<PathBuf> {
        let kept = self.unused_name(path, "cut")?;
        let mut tail = self.read(path).map_err(about(path))?;
        tail.seek(io::SeekFrom::Start(len))?;
        self.write_file(&kept, tail)?;
        self.sync_dir(parent(path))?;
        let file = self.reopen(path).map_err(about(path))?;
        file.truncate(len).and_then(|()| file.sync()).map_err(about(path))?;
        Ok(kept)
    }
}

/// A file in `dir` that has no name, and so goes away with the last handle to it.
pub fn scratch_file(dir: &Path) -> io::Result<File> {
    tempfile::tempfile_in(dir).map_err(about(dir))
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The real file system. What it creates, only its owner can read.
pub struct FileSystem;

fn private() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

pub fn missing_is<T>(default: T, result: io::Result<T>) -> io::Result<T> {
    result
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(default) } else { Err(error) })
}

impl Disk for FileSystem {
    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        Ok(Box::new(File::open(path)?))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn Sink>> {
        // Removing first never writes through a link that was left under this name.
        missing_is((), fs::remove_file(path))?;
        Ok(Arc::new(private().append(true).create_new(true).open(path)?))
    }

    fn reopen(&self, path: &Path) -> io::Result<Arc<dyn Sink>> {
        Ok(Arc::new(File::options().append(true).open(path)?))
    }

    fn overwrite_start(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // On Linux, a descriptor that appends does so whatever the offset.
        File::options().write(true).open(path)?.write_all_at(bytes, 0)
    }

    fn len(&self, path: &Path) -> io::Result<Option<u64>> {
        missing_is(None, fs::metadata(path).map(|file| Some(file.len()))).map_err(about(path))
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<PathBuf>> {
        let names = fs::read_dir(dir)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect());
        missing_is(Vec::new(), names).map_err(about(dir))
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(dir)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        File::open(dir)?.sync_all()
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        let file = private().append(true).create(true).open(path)?;
        file.try_lock()?;
        Ok(Box::new(LockedFile(file)))
    }
}

struct LockedFile(File);

impl Drop for LockedFile {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl Sink for File {
    fn append(&self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        Write::write_vectored(&mut &*self, pieces)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    #[cfg(target_os = "linux")]
    fn start_writeback(&self, offset: u64) {
        // This starts writing dirty pages without waiting, and evicts only clean ones.
        let _ = rustix::fs::fadvise(self, offset, None, rustix::fs::Advice::DontNeed);
    }

    #[cfg(target_os = "linux")]
    fn release_cache(&self) {
        /// An append to a page that has been dropped would wait for the disk to read it.
        const KEPT_TAIL: u64 = 4 << 20;
        let len = self.metadata().map_or(0, |file| file.len().saturating_sub(KEPT_TAIL));
        if let Some(len) = std::num::NonZero::new(len) {
            let _ = rustix::fs::fadvise(self, 0, Some(len), rustix::fs::Advice::DontNeed);
        }
    }
}
