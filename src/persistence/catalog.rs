//! Changing which files are in force. Each step leaves a directory that starts up correctly.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::aof::manifest::{Manifest, Part};
use super::disk::{Disk, Lock, Sink, about, parent};
use super::history::fingerprint;
use super::layout::Layout;

const BASE: &str = "base.rdb";
const INCREMENT: &str = "incr.aof";
/// Other servers can also write a base as commands.
const KINDS: [&str; 3] = [BASE, INCREMENT, "base.aof"];

pub struct Catalog {
    pub disk: Arc<dyn Disk>,
    pub layout: Layout,
    /// A server that does not persist takes these only if it is told to write.
    pub locks: Option<[Lock; 2]>,
    /// The manifest in force, if it belongs to this server's history.
    pub manifest: Option<Manifest>,
    /// Whether that is another server's log, which cannot record anything.
    pub is_foreign: bool,
    /// The fingerprint of another server's log that the data came from, until a base replaces it.
    pub foreign_source: Option<u64>,
    /// Whether the data came from a single-file log that is still there.
    pub has_single_log: bool,
    /// The increment that is being written.
    pub increment: Option<Part>,
    /// The dump's first path in this directory, where a restart is likely to look.
    first_dump: PathBuf,
    /// The last save of the manifest failed, so it is not known which one a restart would find.
    is_uncertain: bool,
    /// What is known of directories that the server has left, in case it comes back to one.
    former: Vec<Catalog>,
}

impl Catalog {
    pub fn new(disk: Arc<dyn Disk>, layout: Layout) -> Self {
        Self {
            disk,
            first_dump: layout.dump.clone(),
            layout,
            locks: None,
            manifest: None,
            is_foreign: false,
            foreign_source: None,
            has_single_log: false,
            increment: None,
            is_uncertain: false,
            former: Vec::new(),
        }
    }

    /// Follows a change of `dir` or `dbfilename`. The locks are taken anew before the next write.
    pub fn move_to(&mut self, layout: Layout) {
        if layout == self.layout {
            return;
        }
        self.locks = None;
        if layout.log_dir != self.layout.log_dir {
            let mut former = std::mem::take(&mut self.former);
            let next = match former.iter().position(|it| it.layout.log_dir == layout.log_dir) {
                Some(index) => former.swap_remove(index),
                None => Self::new(Arc::clone(&self.disk), layout.clone()),
            };
            former.push(std::mem::replace(self, next));
            former.retain(|it| it.manifest.is_some() || it.foreign_source.is_some());
            self.former = former;
        }
        self.layout = layout;
    }

    /// Takes the locks, and makes durable whatever names a killed server has left unsynced, so
    /// that nothing is built on a file that a power cut could take back.
    pub fn take_over(&self) -> io::Result<[Lock; 2]> {
        let locks = self.layout.lock(&*self.disk)?;
        for dir in [parent(&self.layout.dump), &self.layout.log_dir] {
            if self.disk.len(dir)?.is_some() {
                self.sync_dir(dir)?;
            }
        }
        Ok(locks)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.disk.sync_dir(dir).map_err(about(dir))
    }

    pub fn lock(&mut self) -> io::Result<()> {
        if self.locks.is_some() {
            return Ok(());
        }
        let locks = self.take_over()?;
        // Until now another server was free to write here.
        let manifest = self.layout.manifest();
        let found = Manifest::load(&*self.disk, &manifest)?;
        if found.is_some() && found != self.manifest {
            let problem = "another server has written this log since this one started";
            return Err(about(&manifest)(io::Error::other(problem)));
        }
        (self.manifest, self.locks) = (found, Some(locks));
        Ok(())
    }

    /// A name for a new file of the log, past every number in use.
    fn new_part(&self, kind: &str) -> io::Result<Part> {
        let names = self.disk.list(&self.layout.log_dir)?;
        let number = names.iter().filter_map(|name| self.number_in(name, kind)).max().unwrap_or(0);
        let listed = self.manifest.iter().flat_map(|manifest| match kind {
            BASE => manifest.base.as_slice(),
            _ => &manifest.increments,
        });
        let number = listed.map(|part| part.number).fold(number, u64::max) + 1;
        Ok(Part {
            name: self.layout.log_name.with_added_extension(format!("{number}.{kind}")),
            number,
        })
    }

    fn number_in(&self, name: &Path, kind: &str) -> Option<u64> {
        let prefix = self.layout.log_name.as_os_str().as_encoded_bytes();
        let rest =
            str::from_utf8(name.as_os_str().as_encoded_bytes().strip_prefix(prefix)?).ok()?;
        rest.strip_prefix('.')?
            .strip_suffix(kind)?
            .strip_suffix('.')?
            .parse::<u32>()
            .ok()
            .map(u64::from)
    }

    pub fn create_log_dir(&self) -> io::Result<()> {
        let dir = &self.layout.log_dir;
        self.disk.create_dir(dir).and_then(|()| self.disk.sync_dir(parent(dir))).map_err(about(dir))
    }

    /// Makes the next increment. It is `listed` at once if it continues the log in force;
    /// otherwise only with the base that it follows.
    pub fn add_increment(&mut self, listed: bool) -> io::Result<Arc<dyn Sink>> {
        self.lock()?;
        self.create_log_dir()?;
        if !listed {
            // Earlier attempts at a base have left increments that nothing lists.
            self.increment = None;
            self.unlisted_files()?.iter().try_for_each(|file| self.disk.remove(file))?;
        }
        let marker = self.layout.first_base_marker();
        if self.manifest.is_none() {
            if self.disk.len(&marker)?.is_none() {
                self.disk.create(&marker).map_err(about(&marker))?;
            }
            self.sync_dir(&self.layout.log_dir)?;
        }
        let part = self.new_part(INCREMENT)?;
        let path = self.layout.log_dir.join(&part.name);
        let file = self.disk.create(&path).map_err(about(&path))?;
        self.sync_dir(&self.layout.log_dir)?;
        if listed {
            let mut manifest = self.manifest.clone().expect("a log is in force");
            manifest.increments.push(part.clone());
            self.save(manifest)?;
        }
        self.increment = Some(part);
        Ok(file)
    }

    /// Puts in force a base that the present increment follows. Returns the files to remove.
    pub fn commit_base(&mut self, temporary: &Path) -> io::Result<Vec<PathBuf>> {
        let base = self.new_part(BASE)?;
        self.disk.install(temporary, &self.layout.log_dir.join(&base.name))?;
        let single_log = self.layout.single_log();
        let mut known = Vec::from_iter(fingerprint(&*self.disk, &self.layout.dump)?);
        if let Some(manifest) = self.manifest.as_ref().filter(|_| !self.is_foreign) {
            // A dump that someone has put there since does not become part of this history.
            known = manifest.known.clone();
        } else if self.has_single_log {
            known.extend(fingerprint(&*self.disk, &single_log)?);
        }
        self.save(Manifest {
            base: Some(base),
            increments: Vec::from_iter(self.increment.clone()),
            known,
        })?;
        self.retire_single_log()?;
        Ok([self.unlisted_files()?, vec![self.layout.first_base_marker()]].concat())
    }

    /// Notes in Ruddle's manifest that a dump belongs with the log.
    pub fn record_dump(&mut self, dump: u64) -> io::Result<()> {
        let Some(mut manifest) = self.manifest.clone().filter(|_| !self.is_foreign) else {
            return Ok(());
        };
        // What is there stays known, since a crash may leave it. After the sync, nothing older can
        // come back.
        self.sync_dir(parent(&self.layout.dump))?;
        let present = [
            fingerprint(&*self.disk, &self.layout.dump)?,
            fingerprint(&*self.disk, &self.first_dump)?,
            fingerprint(&*self.disk, &self.layout.single_log())?,
        ];
        manifest.known.retain(|&known| present.contains(&Some(known)));
        manifest.known.push(dump);
        self.save(manifest)
    }

    pub fn commit_dump(&mut self, temporary: &Path) -> io::Result<()> {
        if let Some(dump) = fingerprint(&*self.disk, temporary)? {
            self.record_dump(dump)?;
        }
        self.disk.install(temporary, &self.layout.dump)
    }

    /// Sets the log's directory aside, which is one step, unless it holds other logs too.
    pub fn retire_log(&mut self) -> io::Result<()> {
        let Some(manifest) = &self.manifest else { return Ok(()) };
        let (dir, manifest_path) = (&self.layout.log_dir, self.layout.manifest());
        let names = self.disk.list(dir)?;
        let prefix = self.layout.log_name.as_os_str().as_encoded_bytes();
        let is_ours = |name: &PathBuf| {
            let bytes = name.as_os_str().as_encoded_bytes();
            bytes.strip_prefix(b".").unwrap_or(bytes).starts_with(prefix)
                || manifest.parts().any(|part| part.name == *name)
        };
        if !names.iter().all(is_ours) {
            let problem = "this log is out of date, but shares its directory; move its files away";
            return Err(about(&manifest_path)(io::Error::other(problem)));
        }
        let aside = self.disk.set_aside(dir)?;
        tracing::warn!("the log in {dir:?} is not in use, and is now kept in {aside:?}");
        (self.manifest, self.is_foreign) = (None, false);
        Ok(())
    }

    pub fn retire_single_log(&mut self) -> io::Result<()> {
        let log = self.layout.single_log();
        // An earlier attempt may have failed after the move.
        if self.has_single_log && self.disk.len(&log)?.is_some() {
            let aside = self.disk.set_aside(&log)?;
            tracing::warn!("the log {log:?} is not in use, and is now kept as {aside:?}");
        }
        self.has_single_log = false;
        Ok(())
    }

    fn save(&mut self, manifest: Manifest) -> io::Result<()> {
        let path = self.layout.manifest();
        let saved = manifest.save(&*self.disk, &path);
        self.is_uncertain = saved.is_err();
        // If only the last sync failed, this is the one that a restart is likely to find.
        let is_in_place =
            || Manifest::load(&*self.disk, &path).is_ok_and(|it| it.as_ref() == Some(&manifest));
        if saved.is_ok() || is_in_place() {
            (self.manifest, self.is_foreign, self.foreign_source) = (Some(manifest), false, None);
        }
        saved
    }

    /// Bases and increments that a rewrite has replaced, or that a crash left half made.
    pub fn unlisted_files(&self) -> io::Result<Vec<PathBuf>> {
        let listed = || self.manifest.iter().flat_map(Manifest::parts).chain(&self.increment);
        let mut names = self.disk.list(&self.layout.log_dir)?;
        names.retain(|name| {
            !self.is_uncertain
                && KINDS.iter().any(|kind| self.number_in(name, kind).is_some())
                && !listed().any(|part| part.name == *name)
        });
        Ok(names.iter().map(|name| self.layout.log_dir.join(name)).collect())
    }
}
