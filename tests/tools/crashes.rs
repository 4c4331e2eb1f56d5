//! Stopping a change at each of its steps.

use std::collections::BTreeSet;
use std::io::{self, IoSlice};
use std::sync::{Arc, Mutex};

use ruddle::persistence::disk::{Disk, FileSystem, Lock, Sink, Source};
use ruddle::tools::check_aof::{self, Options};

use super::*;

#[derive(Default)]
struct State {
    steps_left: usize,
    /// Files and directories with changes that a power cut would lose.
    unsynced: BTreeSet<PathBuf>,
}

/// Fails from some step on. It also insists that all else is synced before a step that destroys
/// anything, so that a power cut could leave nothing worse than these failures do.
#[derive(Clone)]
struct Failing(Arc<Mutex<State>>);

impl Failing {
    fn step(&self, note: impl FnOnce(&mut BTreeSet<PathBuf>)) -> io::Result<()> {
        let mut state = self.0.lock().unwrap();
        state.steps_left = state.steps_left.checked_sub(1).ok_or(io::Error::other("crashed"))?;
        note(&mut state.unsynced);
        Ok(())
    }

    fn destroying(&self, changed: Option<&Path>) -> io::Result<()> {
        self.step(|unsynced| {
            assert!(unsynced.is_empty(), "{unsynced:?}");
            unsynced.extend(changed.map(PathBuf::from));
        })
    }
}

struct File(Failing, PathBuf, Arc<dyn Sink>);

impl Sink for File {
    fn append(&self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.step(|unsynced| _ = unsynced.insert(self.1.clone()))?;
        self.2.append(pieces)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.step(|unsynced| _ = unsynced.remove(&self.1))
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.destroying(Some(&self.1))?;
        self.2.truncate(len)
    }
}

impl Disk for Failing {
    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        FileSystem.read(path)
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn Sink>> {
        let must_last = path.extension().is_some_and(|extension| extension != "tmp");
        self.step(|unsynced| unsynced.extend(path.parent().filter(|_| must_last).map(Into::into)))?;
        Ok(Arc::new(File(self.clone(), path.into(), FileSystem.create(path)?)))
    }

    fn reopen(&self, path: &Path) -> io::Result<Arc<dyn Sink>> {
        Ok(Arc::new(File(self.clone(), path.into(), FileSystem.reopen(path)?)))
    }

    fn overwrite_start(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        unreachable!("no change writes a snapshot")
    }

    fn len(&self, path: &Path) -> io::Result<Option<u64>> {
        FileSystem.len(path)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<PathBuf>> {
        FileSystem.list(dir)
    }

    fn create_dir(&self, _: &Path) -> io::Result<()> {
        unreachable!("no change needs a directory")
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.destroying(to.parent())?;
        FileSystem.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.destroying(None)?;
        FileSystem.remove(path)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.step(|unsynced| _ = unsynced.remove(dir))
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        FileSystem.lock(path)
    }
}

/// Whether a file's bytes are all there, under any name, or as a start and a side file.
fn survives(old: &[u8], files: &BTreeMap<String, Vec<u8>>) -> bool {
    let mut starts = files.values().filter_map(|rest| old.strip_suffix(&rest[..]));
    starts.any(|start| files.values().any(|file| file.starts_with(start)))
}

fn crash_at_every_step(original: &Data, options: fn() -> Options, expected: &str) {
    let original = original.files();
    for steps_left in 0.. {
        let data = Data::new();
        original.iter().for_each(|(name, bytes)| data.write(name, bytes));
        let run = |disk: &dyn Disk| {
            check_aof::run(disk, &Options { path: data.path(""), ..options() }, &mut io::sink())
        };
        let disk = Failing(Arc::new(Mutex::new(State { steps_left, ..State::default() })));
        let outcome = run(&disk);
        let files = data.files();
        for (name, bytes) in &original {
            assert!(survives(bytes, &files), "{name} after {steps_left} steps");
        }
        if outcome.is_err() {
            // This has nothing left to do if only the last sync failed.
            let _ = run(&FileSystem);
        }
        assert_eq!(data.keys(), expected, "after {steps_left} steps");
        if outcome.is_ok() {
            assert!(steps_left > 5 && disk.0.lock().unwrap().unsynced.is_empty());
            return;
        }
        assert!(outcome.unwrap_err().to_string().contains("crashed"));
    }
}

#[test]
fn an_undo_can_be_run_again() {
    let data = undo::flushed_in_a_group();
    data.split_before("last");
    crash_at_every_step(
        &data,
        || Options { before_flush: true, ..Options::default() },
        "a b first",
    );
}

#[test]
fn a_repair_can_be_run_again() {
    let data = Data::after(&["SET a one", "SET b two", "SET c three"]);
    data.split_before("three");
    data.edit(INCREMENT, flip("two"));
    crash_at_every_step(&data, || Options { fix: true, ..Options::default() }, "a");
}

#[test]
fn accepting_can_be_run_again() {
    let options = || Options { accept: true, ..Options::default() };
    crash_at_every_step(&repair::continued(), options, "b c d");
}
