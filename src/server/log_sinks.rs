//! The log's file, and syslog.

use std::ffi::{CString, c_int};
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tracing::Level;
use tracing_subscriber::fmt::MakeWriter;

/// Writes to whichever file has the path, because logrotate renames the log and sends no signal.
pub struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: path.into(), file: File::options().create(true).append(true).open(path)? })
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let identity = |file: io::Result<Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        // If no new file can be opened, as when descriptors have run out, the old one still serves.
        if identity(self.path.metadata()) != identity(self.file.metadata())
            && let Ok(reopened) = Self::open(&self.path)
        {
            *self = reopened;
        }
        self.file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Goes through the C library, which knows where each system's daemon listens.
pub struct Syslog(());

pub struct SyslogLine(c_int);

impl Syslog {
    pub fn open(identity: &[u8], facility: u8) -> io::Result<Self> {
        let identity = CString::new(identity)?.into_raw();
        // SAFETY: the C library keeps the pointer, and the string is never freed.
        #[allow(unsafe_code)]
        unsafe {
            libc::openlog(identity, libc::LOG_PID | libc::LOG_NDELAY, c_int::from(facility) << 3);
        }
        Ok(Self(()))
    }
}

impl MakeWriter<'_> for Syslog {
    type Writer = SyslogLine;

    fn make_writer(&self) -> SyslogLine {
        SyslogLine(libc::LOG_NOTICE)
    }

    fn make_writer_for(&self, event: &tracing::Metadata<'_>) -> SyslogLine {
        SyslogLine(match *event.level() {
            Level::ERROR => libc::LOG_ERR,
            Level::WARN => libc::LOG_WARNING,
            Level::INFO => libc::LOG_NOTICE,
            Level::DEBUG => libc::LOG_INFO,
            Level::TRACE => libc::LOG_DEBUG,
        })
    }
}

impl Write for SyslogLine {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = CString::new(String::from_utf8_lossy(line.trim_ascii()).replace('\0', "\\0"))?;
        // SAFETY: the format takes one C string, and is given one.
        #[allow(unsafe_code)]
        unsafe {
            libc::syslog(self.0, c"%s".as_ptr(), text.as_ptr());
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
