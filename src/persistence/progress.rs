//! Reading files while another thread watches how far that has come.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::disk::{Disk, Source, about};

const READ_BUFFER: usize = 256 * 1024;

/// Bytes read and bytes to read.
#[derive(Debug, Default)]
pub struct Progress {
    pub done: AtomicU64,
    pub total: AtomicU64,
}

struct Counted<'a>(Box<dyn Source>, &'a Progress);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.done.fetch_add(count as u64, Relaxed))
    }
}

impl Seek for Counted<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

impl Progress {
    pub fn restart(&self, total: u64) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub fn open<'a>(
        &'a self,
        disk: &dyn Disk,
        path: &Path,
    ) -> io::Result<impl BufRead + Seek + use<'a>> {
        Ok(self.count(disk.read(path).map_err(about(path))?))
    }

    pub fn count(&self, source: Box<dyn Source>) -> impl BufRead + Seek + use<'_> {
        BufReader::with_capacity(READ_BUFFER, Counted(source, self))
    }
}
