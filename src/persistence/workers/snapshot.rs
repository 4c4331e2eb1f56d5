//! Encoding frozen entries into the files that a snapshot is for.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Job, Outcomes, Outset, Purpose, Report, SnapshotJob, Worker, locked, same_error};
use crate::keyspace::Frozen;
use crate::persistence::bookmark;
use crate::persistence::catalog::Catalog;
use crate::persistence::disk::{Appender, Disk, Sink, about, missing_is, parent, scratch_file};
use crate::persistence::history;
use crate::persistence::layout::Layout;
use crate::persistence::rdb;

/// Writing back as it goes overlaps the disk with the encoding, and keeps the last fsync short.
const WRITEBACK_STEP: u64 = 8 << 20;

/// The temporary files, which all get the same bytes.
struct Files {
    disk: Arc<dyn Disk>,
    open: Vec<(PathBuf, Arc<dyn Sink>)>,
    /// For replicas. It is never synced.
    scratch: Option<File>,
    len: u64,
}

impl Write for Files {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let steps = self.len / WRITEBACK_STEP;
        self.len += bytes.len() as u64;
        for (path, file) in &self.open {
            Appender(&**file).write_all(bytes).map_err(about(path))?;
            if self.len / WRITEBACK_STEP > steps {
                file.start_writeback(steps * WRITEBACK_STEP);
            }
        }
        self.scratch.as_ref().map_or(Ok(()), |mut file| file.write_all(bytes))?;
        // Where threads share a core, clients would otherwise wait out a whole time slice.
        std::thread::yield_now();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open.iter().try_for_each(|(path, file)| file.sync().map_err(about(path)))
    }
}

impl rdb::Output for Files {
    fn overwrite_start(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.scratch.as_ref().map_or(Ok(()), |file| file.write_all_at(bytes, 0))?;
        let mut paths = self.open.iter().map(|(path, _)| path);
        paths.try_for_each(|path| self.disk.overwrite_start(path, bytes).map_err(about(path)))
    }
}

pub struct SnapshotWriter {
    catalog: Arc<Mutex<Catalog>>,
    disk: Arc<dyn Disk>,
    layout: Layout,
    /// The first failure takes the writer's place.
    writer: Option<io::Result<rdb::Writer<Files>>>,
    /// The temporary files that this snapshot has made.
    temporaries: Vec<PathBuf>,
}

impl SnapshotWriter {
    pub fn new(catalog: Arc<Mutex<Catalog>>) -> Self {
        let Catalog { disk, layout, .. } = &*locked(&catalog);
        let (disk, layout) = (Arc::clone(disk), layout.clone());
        Self { catalog: Arc::clone(&catalog), disk, layout, writer: None, temporaries: Vec::new() }
    }

    fn begin(&mut self, outset: Outset) -> io::Result<rdb::Writer<Files>> {
        let Outset { purpose, layout, point, bookmark, time, compress, libraries, sizes } = outset;
        self.layout = layout.clone();
        let mut catalog = locked(&self.catalog);
        catalog.move_to(layout);
        if purpose.dump || purpose.base || purpose.aside {
            catalog.lock()?;
        }
        if purpose.base {
            catalog.create_log_dir()?;
        }
        let replaced_log = catalog.foreign_source;
        drop(catalog);
        let wanted = [
            (purpose.dump, self.layout.temporary_dump()),
            (purpose.base, self.layout.temporary_base()),
            (purpose.aside, self.layout.temporary_before_sync()),
        ];
        let mut open = Vec::new();
        for (_, path) in wanted.into_iter().filter(|(wanted, _)| *wanted) {
            open.push((path.clone(), self.disk.create(&path).map_err(about(&path))?));
            self.temporaries.push(path);
        }
        let mut aux = vec![
            ("ruddle-ver", env!("CARGO_PKG_VERSION").into()),
            ("ctime", (time / 1000).to_string()),
            point.to_aux(),
        ];
        aux.extend(replaced_log.map(history::replacement_aux));
        aux.extend(bookmark.into_iter().flat_map(bookmark::to_aux));
        let scratch = purpose.sync.then(|| scratch_file(parent(&self.layout.dump))).transpose()?;
        let files = Files { disk: Arc::clone(&self.disk), open, scratch, len: 0 };
        let mut writer = rdb::Writer::new(files, &aux, compress)?;
        writer.declare(sizes);
        writer.libraries(&libraries)?;
        Ok(writer)
    }

    fn write(&mut self, frozen: &Frozen) {
        if let Some(Ok(writer)) = &mut self.writer {
            let mut entries = frozen.entries();
            if let Err(error) = entries.try_for_each(|entry| writer.entry(entry)) {
                self.writer = Some(Err(error));
            }
        }
    }

    fn end(&mut self, purpose: Purpose) -> (Report, Vec<PathBuf>) {
        let writer = self.writer.take().expect("a snapshot has begun");
        let mut unwanted = Vec::new();
        if purpose.is_empty() {
            return (Report::Ended(Outcomes::default()), unwanted);
        }
        let mut scratch = None;
        let finished = writer.and_then(rdb::Writer::finish).and_then(|mut files| {
            scratch = files.scratch.take();
            files.flush().map(|()| files.len)
        });
        let finished = || finished.as_ref().map_err(same_error).copied();
        // The base comes first, so that its manifest is there to record the dump.
        let base = purpose.base.then(|| {
            let len = finished()?;
            unwanted = locked(&self.catalog).commit_base(&self.layout.temporary_base())?;
            Ok(len)
        });
        let dump = purpose.dump.then(|| {
            finished()?;
            locked(&self.catalog).commit_dump(&self.layout.temporary_dump())
        });
        let aside = purpose.aside.then(|| {
            finished()?;
            self.disk.install(&self.layout.temporary_before_sync(), &self.layout.before_sync())
        });
        let sync = purpose.sync.then(|| finished().map(|_| scratch.expect("it began with one")));
        (Report::Ended(Outcomes { dump, base, sync, aside }), unwanted)
    }
}

impl Worker for SnapshotWriter {
    fn run(&mut self, job: Job, report: &mut dyn FnMut(Report)) {
        let Job::Snapshot(job) = job else { unreachable!("another worker's job") };
        match job {
            SnapshotJob::Begin(outset) => self.writer = Some(self.begin(outset)),
            SnapshotJob::Write(frozen) => {
                self.write(&frozen);
                let (keys, copied, total) =
                    (frozen.len(), frozen.copied_size(), frozen.total_size());
                drop(frozen);
                report(Report::Written {
                    keys,
                    copied,
                    total,
                    has_failed: matches!(self.writer, Some(Err(_))),
                });
            }
            SnapshotJob::End(purpose) => {
                let (outcome, replaced) = self.end(purpose);
                for path in self.temporaries.drain(..).chain(replaced) {
                    // A temporary file that was put in force is gone already.
                    if let Err(error) = missing_is((), self.disk.remove(&path)) {
                        tracing::warn!("cannot remove {path:?}: {error}");
                    }
                }
                report(outcome);
            }
        }
    }
}
