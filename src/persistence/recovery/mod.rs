//! Start-up: from the files in the directory to a keyspace, and workers that go on writing them.
//!
//! Nothing on the disk changes before the data has loaded, and nothing is ever deleted but what
//! the server itself has left half made.

mod choice;
mod error;
mod visitors;

use std::io::{self, Read};
use std::sync::Arc;

use self::choice::{LoadedLog, Recovery};
pub use self::error::RecoveryError;
use self::visitors::Loader;
use super::catalog::Catalog;
use super::disk::{Disk, about};
use super::history::Point;
use super::layout::Layout;
use super::workers::{self, Workers};
use super::{Progress, bookmark};
use crate::config::Config;
use crate::engine::{Bookmark, Engine};
use crate::keyspace::Keyspace;

/// What the server starts from.
pub struct Recovered {
    pub keyspace: Keyspace,
    pub start: Start,
    pub workers: Workers,
}

#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub point: Point,
    /// The sizes of the base and of the whole log, if the server goes on writing to it.
    pub open_log: Option<(u64, u64)>,
    /// Whether the data is newer than the dump.
    pub is_unsaved: bool,
    /// Where the data stands in a master's history, if the files tell.
    pub bookmark: Option<Bookmark>,
}

/// Loads into `engine`, which is new and serves nobody. `lineage` is a random number.
pub fn recover<S>(
    disk: Arc<dyn Disk>,
    mut engine: Engine<S>,
    lineage: u64,
    progress: &Progress,
) -> Result<Recovered, RecoveryError> {
    let config = engine.config().clone();
    // What was stored under other limits must still load.
    engine.reconfigure(Config { proto_max_bulk_len: usize::MAX, ..config.clone() }, Vec::new());
    let mut catalog = Catalog::new(Arc::clone(&disk), Layout::of(&config));
    if config.appendonly || !config.save.is_empty() {
        catalog.locks = Some(catalog.take_over()?);
    }
    let loader = Loader::new(engine);
    let mut recovery =
        Recovery { disk: &*disk, config: &config, catalog, progress, loader, bookmark: None };
    let source = recovery.load()?;
    let Recovery { mut catalog, loader, bookmark, .. } = recovery;

    let mut start = Start {
        point: Point { lineage, sequence: 0 },
        open_log: None,
        is_unsaved: false,
        bookmark,
    };
    let mut increment = None;
    if let Some(LoadedLog { summary, dump }) = source {
        start.point = summary.end.unwrap_or(start.point);
        start.bookmark = read_bookmark(&catalog, start.point)?;
        start.is_unsaved =
            dump != Some(start.point) && (dump.is_some() || !loader.engine.keyspace.is_empty());
        if let Some(manifest) = &catalog.manifest
            && config.appendonly
            && summary.end.is_some()
            && !manifest.increments.is_empty()
        {
            // A killed server may have left any of this unsynced, and it is about to be served.
            for part in &manifest.increments {
                let path = catalog.layout.log_dir.join(&part.name);
                let file = disk.reopen(&path).and_then(|file| file.sync().map(|()| file));
                increment = Some(file.map_err(about(&path))?);
            }
            start.open_log = Some((summary.base_size, summary.size));
        }
    }
    if catalog.locks.is_some() {
        remove_leftovers(&mut catalog)?;
    }
    let workers = workers::hire(catalog, start.point.lineage, increment);
    Ok(Recovered { keyspace: loader.engine.keyspace, start, workers })
}

fn read_bookmark(catalog: &Catalog, end: Point) -> io::Result<Option<Bookmark>> {
    let (path, mut line) = (catalog.layout.bookmark(), Vec::new());
    if catalog.disk.len(&path)?.is_some() {
        catalog.disk.read(&path)?.take(1024).read_to_end(&mut line).map_err(about(&path))?;
    }
    Ok(bookmark::in_line(&line, end))
}

fn remove_leftovers(catalog: &mut Catalog) -> io::Result<()> {
    let (disk, layout) = (&catalog.disk, &catalog.layout);
    let mut files = vec![
        layout.temporary_dump(),
        layout.temporary_base(),
        layout.temporary_before_sync(),
        layout.bookmark(),
    ];
    if catalog.manifest.is_some() && !catalog.is_foreign {
        files.extend(catalog.unlisted_files()?);
        files.push(layout.first_base_marker());
    }
    for file in files {
        if disk.len(&file)?.is_some() {
            disk.remove(&file).map_err(about(&file))?;
        }
    }
    Ok(())
}
