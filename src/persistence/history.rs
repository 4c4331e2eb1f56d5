//! Telling which of two files is the later, and whether they are related at all.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::aof::{Log, checksum};
use super::disk::{Disk, about};
use super::rdb;

const AUX_NAME: &str = "ruddle-history";

/// A state of the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// Drawn at random whenever a server starts from anything but a log of Ruddle's.
    pub lineage: u64,
    /// Grows by each byte that is logged or, while nothing is, by each change.
    pub sequence: u64,
}

impl Point {
    pub fn to_aux(self) -> (&'static str, String) {
        (AUX_NAME, format!("{:016x} {}", self.lineage, self.sequence))
    }

    /// `None` for a file that Ruddle did not write.
    pub fn of(head: &rdb::Head) -> Option<Self> {
        let (lineage, sequence) = str::from_utf8(head.aux(AUX_NAME)?).ok()?.split_once(' ')?;
        // Half the range leaves the sequence room to grow.
        let sequence = u64::try_from(sequence.parse::<i64>().ok()?).ok()?;
        Some(Self { lineage: u64::from_str_radix(lineage, 16).ok()?, sequence })
    }
}

/// Tells a file from any other, whoever wrote it: an RDB starts with its time and ends with its
/// checksum. `None` if there is no such file.
pub fn fingerprint(disk: &dyn Disk, path: &Path) -> io::Result<Option<u64>> {
    const END: u64 = 4096;
    let Some(len) = disk.len(path)? else { return Ok(None) };
    let mut bytes = len.to_le_bytes().to_vec();
    let mut file = disk.read(path).map_err(about(path))?;
    for start in [0, len.saturating_sub(END)] {
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(END).read_to_end(&mut bytes).map_err(about(path))?;
    }
    Ok(Some(checksum([&bytes[..]])))
}

/// Changes when a log is continued or rewritten.
pub fn log_fingerprint(disk: &dyn Disk, log: &Log) -> io::Result<u64> {
    let mut bytes = Vec::new();
    for file in log.files() {
        bytes.extend(fingerprint(disk, &file)?.unwrap_or(0).to_le_bytes());
    }
    Ok(checksum([&bytes[..]]))
}

/// Says in a dump that it is later than another server's log, which cannot record that itself.
pub fn replacement_aux(log_fingerprint: u64) -> (&'static str, String) {
    ("ruddle-replaces", format!("{log_fingerprint:016x}"))
}

pub fn replaces(dump: &rdb::Head, log_fingerprint: u64) -> bool {
    let (name, value) = replacement_aux(log_fingerprint);
    dump.aux(name) == Some(value.as_bytes())
}
