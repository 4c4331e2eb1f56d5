//! Reading a whole log, and telling a torn tail from damage.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::{framed, plain};
use crate::persistence::disk::{Disk, about, parent};
use crate::persistence::history::Point;
use crate::persistence::{Progress, rdb};

/// How much is searched at a time for valid commands after bad bytes.
const SEARCH_WINDOW: usize = 256 * 1024;

/// Whole commands and whole transactions, checked if the file has checksums.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    pub file: &'a Path,
    /// Where the group starts in the file, its annotation included.
    pub offset: u64,
    /// In Unix milliseconds, if the file tells. No command of the group ran later.
    pub time: Option<i64>,
    /// Before the group, in one of Ruddle's logs.
    pub point: Option<Point>,
    pub commands: &'a [u8],
}

pub trait Visitor {
    /// Reads an RDB that starts a file, and no further. Of Ruddle's base, the head is enough.
    fn base(&mut self, input: &mut impl BufRead) -> Result<rdb::Head, rdb::Error>;
    /// An error says why the commands cannot be used.
    fn group(&mut self, group: Group<'_>) -> Result<(), String>;
}

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("damaged bytes are followed by valid commands")]
    Corrupt,
    #[error("commands are missing or out of order")]
    Gap,
    #[error(
        "commands without checksums follow Ruddle's own, as if another server continued the log"
    )]
    Unframed,
    #[error("it ends in the middle of a write, and 'aof-load-truncated' is off")]
    Torn,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{}: {cause}", file.display())]
    Rdb { file: PathBuf, cause: rdb::Error },
    #[error("{}, at offset {offset}: {damage}", file.display())]
    Damaged { file: PathBuf, offset: u64, damage: Damage },
    #[error("{}, in the commands at offset {offset}: {reason}", file.display())]
    Unusable { file: PathBuf, offset: u64, reason: String },
}

/// How a file ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Clean,
    /// Nothing valid follows this offset.
    Torn(u64),
}

/// One file of commands, being read.
pub(super) struct Scan<'a, R> {
    pub input: R,
    pub file: &'a Path,
    pub len: u64,
    pub offset: u64,
}

impl<R> Scan<'_, R> {
    pub fn damaged(&self, damage: Damage) -> Fault {
        Fault::Damaged { file: self.file.into(), offset: self.offset, damage }
    }
}

impl<R: BufRead + Seek> Scan<'_, R> {
    /// Whether `accepts` any place after the start of the bad bytes where `marker` occurs.
    /// It gets the input positioned there, and how many bytes are left.
    pub fn finds_later(
        &mut self,
        mut from: u64,
        marker: &[u8],
        mut accepts: impl FnMut(&mut R, u64) -> io::Result<bool>,
    ) -> io::Result<bool> {
        let mut window = Vec::new();
        while from < self.len {
            window.clear();
            self.input.seek(SeekFrom::Start(from))?;
            self.input
                .by_ref()
                .take((SEARCH_WINDOW + marker.len() - 1) as u64)
                .read_to_end(&mut window)?;
            for found in memchr::memmem::find_iter(&window, marker).map(|at| from + at as u64) {
                let here = self.input.stream_position()?;
                self.input.seek_relative(found as i64 - here as i64)?;
                if accepts(&mut self.input, self.len - found)? {
                    return Ok(true);
                }
            }
            from += SEARCH_WINDOW as u64;
        }
        Ok(false)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Where the log ends, if it is Ruddle's.
    pub end: Option<Point>,
    /// Files that end in a torn tail, each with its length without it.
    pub torn: Vec<(PathBuf, u64)>,
    pub base_size: u64,
    /// Of all files, without their torn tails.
    pub size: u64,
}

/// A log on disk.
#[derive(Clone, Debug)]
pub struct Log {
    /// The manifest, or the one file of an old log.
    pub path: PathBuf,
    pub manifest: Option<Manifest>,
}

impl Log {
    /// In the order of loading.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.manifest {
            Some(manifest) => {
                manifest.parts().map(|part| parent(&self.path).join(&part.name)).collect()
            }
            None => vec![self.path.clone()],
        }
    }

    /// The head of the base, if the log starts with an RDB.
    pub fn head(&self, disk: &dyn Disk) -> Result<Option<rdb::Head>, Fault> {
        let (file, progress) = (self.files().swap_remove(0), Progress::default());
        let mut input = progress.open(disk, &file)?;
        let head = starts_with_rdb(&mut input)?.then(|| rdb::read_head(input));
        head.transpose().map_err(|cause| Fault::Rdb { file, cause })
    }

    /// Where the log starts, if it is Ruddle's: if it has a manifest, and Ruddle wrote its base.
    pub fn base_point(&self, base: &rdb::Head) -> Option<Point> {
        Point::of(base).filter(|_| self.manifest.is_some())
    }

    /// Shows the whole log to `visitor`. In Ruddle's, every command must be under a checksum.
    pub fn read(
        &self,
        disk: &dyn Disk,
        progress: &Progress,
        visitor: &mut impl Visitor,
    ) -> Result<Summary, Fault> {
        let files = self.files();
        let lens = files.iter().map(|file| {
            disk.len(file)?
                .ok_or_else(|| about(file)(io::Error::other("a file of the log is missing")))
        });
        let lens: Vec<u64> = lens.collect::<io::Result<_>>()?;
        progress.restart(lens.iter().sum());
        let mut summary = Summary { base_size: lens[0], ..Summary::default() };
        for (index, (file, len)) in files.iter().zip(lens).enumerate() {
            let mut input = progress.open(disk, file)?;
            if index == 0 && starts_with_rdb(&mut input)? {
                let head = visitor
                    .base(&mut input)
                    .map_err(|cause| Fault::Rdb { file: file.clone(), cause })?;
                summary.end = self.base_point(&head);
                if summary.end.is_some() {
                    // Ruddle puts no commands in a base.
                    summary.size = len;
                    continue;
                }
            }
            let offset = input.stream_position()?;
            let mut scan = Scan { input, file, len, offset };
            // What looked like a torn tail is damage if a later file goes on.
            let earlier_damage = || {
                let (file, offset) = summary.torn.first()?.clone();
                Some(Fault::Damaged { file, offset, damage: Damage::Corrupt })
            };
            let mut visit = |group: Group<'_>| match earlier_damage() {
                Some(fault) => Err(fault),
                None => visitor.group(group).map_err(|reason| Fault::Unusable {
                    file: group.file.into(),
                    offset: group.offset,
                    reason,
                }),
            };
            let ending = match &mut summary.end {
                Some(point) => framed::scan(&mut scan, point, &mut visit),
                None => plain::scan(&mut scan, &mut visit),
            };
            let ending = ending.map_err(|fault| earlier_damage().unwrap_or(fault))?;
            summary.size += match ending {
                Ending::Clean => len,
                Ending::Torn(whole) => {
                    summary.torn.push((file.clone(), whole));
                    whole
                }
            };
        }
        Ok(summary)
    }
}

fn starts_with_rdb(input: &mut impl BufRead) -> io::Result<bool> {
    let start = input.fill_buf()?;
    Ok(start.starts_with(b"REDIS") || start.starts_with(b"VALKEY"))
}
