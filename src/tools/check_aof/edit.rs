//! Changing a log's files. Bytes are in a synced side file before they leave the log.

use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::len_of;
use super::survey::Place;
use crate::persistence::Progress;
use crate::persistence::aof::frame::Frame;
use crate::persistence::aof::{self, Fault, Log};
use crate::persistence::disk::{Appender, Disk, about, parent};
use crate::persistence::history::Point;
use crate::persistence::layout::hidden_twin;
use crate::tools::display::with_progress;

const WRITE_BUFFER: usize = 256 * 1024;

pub struct Cut {
    pub place: Place,
    /// Goes where the cut bytes were.
    pub ending: Vec<u8>,
}

impl Cut {
    pub fn at(place: &Place) -> Self {
        Self { place: place.clone(), ending: Vec::new() }
    }
}

/// Where another server's commands start.
pub struct Unframed {
    pub place: Place,
    pub point: Point,
}

/// Commands as a group of Ruddle's log at `point`, or else of another server's.
pub fn annotated(commands: &[u8], point: Option<Point>, time: Option<i64>) -> Vec<u8> {
    let mut group = Vec::new();
    if let (Some(Point { lineage, sequence }), Some(time)) = (point, time) {
        let (len, checksum) = (commands.len() as u64, aof::checksum([commands]));
        Frame { len, time, sequence, checksum }.write(lineage, &mut group);
    }
    group.extend_from_slice(commands);
    group
}

pub struct Editor<'a> {
    pub disk: &'a dyn Disk,
    pub log: Log,
    pub out: &'a mut dyn Write,
}

impl Editor<'_> {
    pub fn cut(&mut self, Cut { place, ending }: &Cut) -> Result<(), Fault> {
        self.drop_files_after(&place.file)?;
        if !ending.is_empty() {
            return self.replace_from(place, |out, _| Ok(out.write_all(ending)?));
        }
        // This needs no room for a copy of what stays.
        let kept = self.disk.cut(&place.file, place.offset)?;
        Ok(self.tell_kept(place, &kept)?)
    }

    /// Commands that have no time get `now`.
    pub fn frame(&mut self, unframed: &Unframed, now: i64) -> Result<(), Fault> {
        let (disk, start, mut point) = (self.disk, &unframed.place, unframed.point);
        for file in self.log.files().into_iter().skip_while(|file| *file != start.file) {
            let offset = if file == start.file { start.offset } else { 0 };
            if len_of(disk, &file)? == offset {
                continue;
            }
            self.replace_from(&Place { file: file.clone(), offset }, |out, progress| {
                let ending =
                    aof::read_unframed(progress.open(disk, &file)?, &file, offset, |group| {
                        out.write_all(&annotated(
                            group.commands,
                            Some(point),
                            group.time.or(Some(now)),
                        ))?;
                        point.sequence += group.commands.len() as u64;
                        Ok(())
                    });
                ending.map(drop)
            })?;
        }
        Ok(())
    }

    /// They are copied, since a server deletes unlisted files and refuses to miss listed ones.
    fn drop_files_after(&mut self, last: &Path) -> io::Result<()> {
        let later: Vec<_> =
            self.log.files().into_iter().skip_while(|file| file != last).skip(1).collect();
        let Some(mut manifest) = self.log.manifest.clone().filter(|_| !later.is_empty()) else {
            return Ok(());
        };
        for file in later.iter().chain([&self.log.path.clone()]) {
            self.keep_from(&Place { file: file.clone(), offset: 0 })?;
        }
        manifest.increments.truncate(manifest.increments.len() - later.len());
        manifest.save(self.disk, &self.log.path)?;
        self.log.manifest = Some(manifest);
        later.iter().try_for_each(|file| self.disk.remove(file).map_err(about(file)))
    }

    /// In one rename, puts what `write` gives in place of the file's bytes from `place` on.
    fn replace_from(
        &mut self,
        place: &Place,
        write: impl FnOnce(&mut dyn Write, &Progress) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (disk, temporary) = (self.disk, hidden_twin(&place.file, "tmp"));
        let written = with_progress("writing", |progress| {
            progress.restart(len_of(disk, &place.file)?);
            let file = disk.create(&temporary)?;
            let mut out = BufWriter::with_capacity(WRITE_BUFFER, Appender(&*file));
            io::copy(&mut progress.open(disk, &place.file)?.take(place.offset), &mut out)?;
            write(&mut out, progress)?;
            Ok(out.flush().and_then(|()| file.sync())?)
        });
        let written = written.map_err(|fault| match fault {
            Fault::Io(error) => about(&temporary)(error).into(),
            fault => fault,
        });
        let replaced = written.and_then(|()| {
            self.keep_from(place)?;
            Ok(disk.install(&temporary, &place.file)?)
        });
        // The first failure is the one to report.
        replaced.inspect_err(|_| _ = disk.remove(&temporary))
    }

    fn keep_from(&mut self, place: &Place) -> io::Result<()> {
        let (disk, kept) = (self.disk, self.disk.unused_name(&place.file, "cut")?);
        with_progress("keeping", |progress| {
            progress.restart(len_of(disk, &place.file)?.saturating_sub(place.offset));
            let mut tail = progress.open(disk, &place.file)?;
            tail.seek(SeekFrom::Start(place.offset))?;
            disk.write_file(&kept, tail)
        })?;
        disk.sync_dir(parent(&kept)).map_err(about(&kept))?;
        self.tell_kept(place, &kept)
    }

    fn tell_kept(&mut self, place: &Place, kept: &Path) -> io::Result<()> {
        writeln!(self.out, "The bytes from {place} are kept in {kept:?}.")
    }
}
