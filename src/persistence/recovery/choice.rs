//! Choosing between the dump and the log, and loading the choice.

use std::cmp::Ordering;
use std::io;

use super::RecoveryError;
use super::visitors::{Loader, Skimmer};
use crate::config::Config;
use crate::engine::Bookmark;
use crate::keyspace::ExpiryMode;
use crate::persistence::aof::manifest::Manifest;
use crate::persistence::aof::{Damage, Fault, Log, Summary, Visitor};
use crate::persistence::catalog::Catalog;
use crate::persistence::disk::{Disk, about};
use crate::persistence::history::{Point, fingerprint, log_fingerprint, replaces};
use crate::persistence::{Progress, bookmark, rdb};

pub struct Recovery<'a, S: 'static> {
    pub disk: &'a dyn Disk,
    pub config: &'a Config,
    pub catalog: Catalog,
    pub progress: &'a Progress,
    pub loader: Loader<S>,
    /// That of the dump, if it was loaded.
    pub bookmark: Option<Bookmark>,
}

struct Dump {
    head: rdb::Head,
    fingerprint: u64,
}

pub struct LoadedLog {
    pub summary: Summary,
    /// Where the dump beside it stands.
    pub dump: Option<Point>,
}

/// `None` if the data did not come from a log.
type Outcome = Result<Option<LoadedLog>, RecoveryError>;

fn in_log(log: &Log) -> impl FnOnce(Fault) -> RecoveryError {
    |fault| RecoveryError::Log { log: log.path.clone(), fault }
}

impl<S> Recovery<'_, S> {
    pub fn load(&mut self) -> Outcome {
        let dump = self.find_dump()?;
        let Some(log) = self.find_log()? else {
            return dump.map_or(Ok(()), |dump| self.load_dump(&dump)).map(|()| None);
        };
        let head = log.head(self.disk).map_err(in_log(&log))?;
        let base_point = head.and_then(|head| log.base_point(&head));
        self.catalog.is_foreign = log.manifest.is_some() && base_point.is_none();
        let Some(dump) = dump else { return self.load_log(&log, None).map(Some) };
        match base_point {
            Some(base) => self.choose_by_history(&dump, &log, base),
            None if replaces(&dump.head, log_fingerprint(self.disk, &log)?) => {
                self.prefer_dump(&dump)
            }
            None => self.choose_by_config(&dump, &log),
        }
    }

    /// For a dump beside a log of Ruddle's that starts at `base`.
    fn choose_by_history(&mut self, dump: &Dump, log: &Log, base: Point) -> Outcome {
        let point = Point::of(&dump.head);
        let order = match point
            .filter(|point| point.lineage == base.lineage && point.sequence >= base.sequence)
        {
            Some(point) => {
                let summary =
                    log.read(self.disk, self.progress, &mut Skimmer).map_err(in_log(log))?;
                summary.end.map(|end| point.sequence.cmp(&end.sequence))
            }
            None => None,
        };
        let is_known = self.knows(dump.fingerprint);
        if order == Some(Ordering::Greater) {
            return self.prefer_dump(dump);
        } else if !is_known && order != Some(Ordering::Equal) {
            return self
                .conflict(log, "the log does not know this dump, which may be a restored backup");
        }
        let loaded = self.load_log(log, point)?;
        if !is_known && self.catalog.locks.is_some() {
            self.catalog.record_dump(dump.fingerprint)?;
        }
        Ok(Some(loaded))
    }

    /// For a dump beside another server's log, where nothing tells which is the later.
    fn choose_by_config(&mut self, dump: &Dump, log: &Log) -> Outcome {
        if !self.config.appendonly_given {
            let reason = "another server left them, and 'appendonly' is not set to choose the log (yes) or the dump (no)";
            return self.conflict(log, reason);
        } else if !self.config.appendonly {
            if !dump.head.has_data {
                self.read_log(log)?;
                if !self.loader.engine.keyspace.is_empty() {
                    return self.conflict(log, "'appendonly no' chooses the dump, which is empty");
                }
            }
            return self.prefer_dump(dump);
        }
        let summary = self.read_log(log)?;
        if dump.head.has_data && self.loader.engine.keyspace.is_empty() {
            return self.conflict(log, "'appendonly yes' chooses the log, which is empty");
        }
        self.finish_log(log, &summary)?;
        let file = &self.catalog.layout.dump;
        let aside = self.disk.set_aside(file)?;
        tracing::warn!("the dump {file:?} is not in use, and is now kept as {aside:?}");
        Ok(Some(LoadedLog { summary, dump: None }))
    }

    fn conflict(&self, log: &Log, reason: &'static str) -> Outcome {
        let layout = &self.catalog.layout;
        let log = if log.manifest.is_some() { &layout.log_dir } else { &log.path };
        Err(RecoveryError::Conflict { files: [layout.dump.clone(), log.clone()], reason })
    }

    fn find_dump(&self) -> Result<Option<Dump>, RecoveryError> {
        let file = &self.catalog.layout.dump;
        let Some(fingerprint) = fingerprint(self.disk, file)? else { return Ok(None) };
        let head = rdb::read_head(self.progress.open(self.disk, file)?);
        let head = head.map_err(|cause| RecoveryError::Dump { file: file.clone(), cause })?;
        Ok(Some(Dump { head, fingerprint }))
    }

    fn find_log(&mut self) -> Result<Option<Log>, RecoveryError> {
        let (path, single) = (self.catalog.layout.manifest(), self.catalog.layout.single_log());
        self.catalog.manifest = Manifest::load(self.disk, &path)?;
        let single_fingerprint = fingerprint(self.disk, &single)?;
        self.catalog.has_single_log = single_fingerprint.is_some();
        if self.catalog.manifest.is_none() {
            self.refuse_log_without_manifest()?;
            return Ok(single_fingerprint.map(|_| Log { path: single, manifest: None }));
        }
        if single_fingerprint.is_some_and(|fingerprint| !self.knows(fingerprint)) {
            let files = [single, self.catalog.layout.log_dir.clone()];
            return Err(RecoveryError::Conflict { files, reason: "they are two separate logs" });
        }
        Ok(Some(Log { path, manifest: self.catalog.manifest.clone() }))
    }

    fn refuse_log_without_manifest(&self) -> io::Result<()> {
        let layout = &self.catalog.layout;
        if self.disk.len(&layout.first_base_marker())?.is_none()
            && !self.catalog.unlisted_files()?.is_empty()
        {
            let problem = "the manifest is missing, but the log's files are there; restore it, or move them away";
            return Err(about(&layout.manifest())(io::Error::other(problem)));
        }
        Ok(())
    }

    fn knows(&self, fingerprint: u64) -> bool {
        self.catalog.manifest.as_ref().is_some_and(|manifest| manifest.known.contains(&fingerprint))
    }

    fn load_dump(&mut self, dump: &Dump) -> Result<(), RecoveryError> {
        let file = &self.catalog.layout.dump;
        tracing::info!("loading {file:?}");
        self.bookmark = bookmark::of(&dump.head);
        if self.bookmark.is_some() {
            // Replicas that resume from there have the expired keys too, and must get the deletes.
            self.loader.engine.keyspace.set_expiry_mode(ExpiryMode::Hide);
        }
        self.progress.restart(self.disk.len(file)?.unwrap_or(0));
        let loaded = self.loader.base(&mut self.progress.open(self.disk, file)?);
        loaded.map(drop).map_err(|cause| RecoveryError::Dump { file: file.clone(), cause })
    }

    fn prefer_dump(&mut self, dump: &Dump) -> Outcome {
        self.load_dump(dump)?;
        self.catalog.lock()?;
        self.catalog.retire_single_log()?;
        self.catalog.retire_log()?;
        Ok(None)
    }

    fn load_log(&mut self, log: &Log, dump: Option<Point>) -> Result<LoadedLog, RecoveryError> {
        let summary = self.read_log(log)?;
        self.finish_log(log, &summary)?;
        Ok(LoadedLog { summary, dump })
    }

    fn read_log(&mut self, log: &Log) -> Result<Summary, RecoveryError> {
        tracing::info!("loading {:?}", log.path);
        // The log has a delete for each key that expired, at the point where it did.
        self.loader.engine.keyspace.set_expiry_mode(ExpiryMode::Ignore);
        log.read(self.disk, self.progress, &mut self.loader).map_err(in_log(log))
    }

    /// Cuts off what a crash left of the last write.
    fn finish_log(&mut self, log: &Log, summary: &Summary) -> Result<(), RecoveryError> {
        for (file, offset) in summary.torn.iter().cloned() {
            if !self.config.aof_load_truncated {
                return Err(in_log(log)(Fault::Damaged { file, offset, damage: Damage::Torn }));
            } else if self.catalog.locks.is_some() {
                let kept = self.disk.cut(&file, offset)?;
                tracing::warn!(
                    "{file:?} ended in a torn write; it is cut at offset {offset}, and the rest is kept in {kept:?}"
                );
            } else {
                tracing::warn!(
                    "{file:?} ends in a torn write, so it is loaded only up to offset {offset}"
                );
            }
        }
        if summary.end.is_none() {
            self.catalog.foreign_source = Some(log_fingerprint(self.disk, log)?);
        }
        if log.manifest.is_some() && self.catalog.locks.is_some() {
            self.catalog.retire_single_log()?;
        }
        Ok(())
    }
}
