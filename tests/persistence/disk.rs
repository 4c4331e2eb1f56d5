//! A disk in memory that knows what has been synced, and fails on demand.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, ErrorKind, IoSlice};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use rand::RngExt;
use rand::rngs::SmallRng;
use ruddle::persistence::disk::{Disk, Lock, Sink, Source, parent};

/// Contents by path. A directory is a path that ends in a slash.
pub type Files = BTreeMap<String, Vec<u8>>;

type Entries = BTreeMap<String, usize>;
/// Names that come or go in one atomic step.
type Change = Vec<(String, Option<usize>)>;

#[derive(Clone, Default)]
struct Node {
    is_dir: bool,
    data: Vec<u8>,
    synced_data: Vec<u8>,
    /// A failed sync has dropped some of the data.
    has_hole: bool,
    entries: Entries,
    synced_entries: Entries,
    unsynced_changes: Vec<Change>,
}

fn apply(entries: &mut Entries, change: &Change) {
    for (name, node) in change {
        match node {
            Some(node) => entries.insert(name.clone(), *node),
            None => entries.remove(name),
        };
    }
}

/// What a power cut does to all that is not synced. Except with `All`, any subset of the changes
/// to directories survives.
#[derive(Clone, Copy, Debug)]
pub enum Loss {
    All,
    /// Files keep all their data.
    Names,
    /// Files keep a prefix of their new data.
    Suffix,
    /// Files keep their length, and a prefix of their new data is followed by zeros.
    Zeros,
}

/// The whole disk at one instant. The first node is the root.
#[derive(Clone)]
pub struct Image(Vec<Arc<Node>>);

impl Image {
    pub fn files(&self) -> Files {
        let (mut files, mut dirs) = (Files::new(), vec![(String::new(), 0)]);
        while let Some((path, dir)) = dirs.pop() {
            for (name, &id) in &self.0[dir].entries {
                let path = format!("{path}{name}{}", if self.0[id].is_dir { "/" } else { "" });
                files.insert(path.clone(), self.0[id].data.clone());
                dirs.extend(self.0[id].is_dir.then_some((path, id)));
            }
        }
        files
    }

    pub fn after_power_cut(&self, loss: Loss, rng: &mut SmallRng) -> Self {
        let survive = |node: &Arc<Node>| {
            if node.unsynced_changes.is_empty() && node.data == node.synced_data {
                return Arc::clone(node);
            }
            let mut entries = node.synced_entries.clone();
            for change in &node.unsynced_changes {
                if !matches!(loss, Loss::All) && rng.random() {
                    apply(&mut entries, change);
                }
            }
            let mut data = node.data.clone();
            let kept = rng.random_range(node.synced_data.len().min(data.len())..=data.len());
            match loss {
                Loss::All => data = node.synced_data.clone(),
                Loss::Names => {}
                Loss::Suffix => data.truncate(kept),
                Loss::Zeros => data[kept..].fill(0),
            }
            let (synced_data, synced_entries) = (data.clone(), entries.clone());
            let unsynced_changes = Vec::new();
            Arc::new(Node {
                data,
                synced_data,
                entries,
                synced_entries,
                unsynced_changes,
                ..**node
            })
        };
        Self(self.0.iter().map(survive).collect())
    }

    /// Whether a failed sync has dropped data from an increment that is still there.
    pub fn has_hole_in_log(&self) -> bool {
        let mut entries = self.0.iter().flat_map(|node| &node.entries);
        entries.any(|(name, &id)| name.ends_with(".aof") && self.0[id].has_hole)
    }

    fn find(&self, path: &Path) -> io::Result<usize> {
        path.components().filter(|part| *part != Component::CurDir).try_fold(0, |dir, name| {
            let name = name.as_os_str().to_string_lossy();
            self.0[dir].entries.get(&*name).copied().ok_or(ErrorKind::NotFound.into())
        })
    }

    fn node(&mut self, id: usize) -> &mut Node {
        Arc::make_mut(&mut self.0[id])
    }

    /// All paths are in one directory.
    fn change(&mut self, names: &[(&Path, Option<usize>)]) -> io::Result<()> {
        let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
        let change = names.iter().map(|&(path, node)| (name(path), node)).collect();
        let dir = self.node(self.find(parent(names[0].0))?);
        apply(&mut dir.entries, &change);
        dir.unsynced_changes.push(change);
        Ok(())
    }

    fn add(&mut self, path: &Path, is_dir: bool) -> io::Result<usize> {
        let id = self.0.len();
        self.0.push(Arc::new(Node { is_dir, ..Node::default() }));
        self.change(&[(path, Some(id))]).map(|()| id)
    }
}

/// An operation that changes the disk.
#[derive(Clone, Debug)]
pub struct Operation {
    /// Counts from zero.
    pub number: usize,
    /// Such as `sync ./dump.rdb`.
    pub text: String,
}

type Fault = Box<dyn FnMut(&Operation) -> bool + Send>;

struct State {
    image: Image,
    operations: usize,
    fault: Option<Fault>,
    longest_write: usize,
    /// Each operation with the disk as it was just before.
    record: Option<Vec<(Operation, Image)>>,
    locks: BTreeSet<PathBuf>,
}

impl State {
    fn begin(&mut self, verb: &str, path: &Path) -> io::Result<()> {
        let operation =
            Operation { number: self.operations, text: format!("{verb} {}", path.display()) };
        self.operations += 1;
        let fails = self.fault.as_mut().is_some_and(|fails| fails(&operation));
        if let Some(record) = &mut self.record {
            record.push((operation, self.image.clone()));
        }
        if fails { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

impl SimulatedDisk {
    pub fn empty() -> Self {
        Self::from_image(Image(vec![Arc::new(Node { is_dir: true, ..Node::default() })]))
    }

    pub fn from_image(image: Image) -> Self {
        Self(Arc::new(Mutex::new(State {
            image,
            operations: 0,
            fault: None,
            longest_write: usize::MAX,
            record: None,
            locks: BTreeSet::new(),
        })))
    }

    /// All of it is synced.
    pub fn holding(files: &Files) -> Self {
        let mut image = Self::empty().image();
        for (path, data) in files {
            let id = image.add(Path::new(path), path.ends_with('/')).unwrap();
            image.node(id).data = data.clone();
        }
        for node in image.0.iter_mut().map(Arc::make_mut) {
            (node.synced_data, node.synced_entries) = (node.data.clone(), node.entries.clone());
            node.unsynced_changes.clear();
        }
        Self::from_image(image)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn image(&self) -> Image {
        self.state().image.clone()
    }

    pub fn files(&self) -> Files {
        self.state().image.files()
    }

    pub fn operations(&self) -> usize {
        self.state().operations
    }

    /// A sync that fails turns the file's unsynced data into zeros, and the next one succeeds.
    pub fn fail_when(&self, fails: impl FnMut(&Operation) -> bool + Send + 'static) {
        self.state().fault = Some(Box::new(fails));
    }

    /// Fails each operation with this verb on a path with this ending.
    pub fn fail(&self, verb: &'static str, ending: &'static str) {
        self.fail_when(move |Operation { text, .. }| {
            text.split(' ').next() == Some(verb) && text.ends_with(ending)
        });
    }

    /// Fails the sync that would make the next rename to this path durable.
    pub fn fail_after_rename(&self, to: &'static str) {
        let mut renamed = None;
        self.fail_when(move |Operation { number, text }| {
            renamed = renamed.or((*text == format!("rename ./{to}")).then_some(*number));
            renamed.is_some_and(|renamed| *number == renamed + 1)
        });
    }

    pub fn heal(&self) {
        self.state().fault = None;
    }

    pub fn shorten_writes(&self, longest: usize) {
        self.state().longest_write = longest;
    }

    /// The operations since the last call. The first call starts the recording.
    pub fn take_record(&self) -> Vec<(Operation, Image)> {
        self.state().record.replace(Vec::new()).unwrap_or_default()
    }

    fn open(&self, id: usize, path: &Path) -> Arc<dyn Sink> {
        Arc::new(OpenFile { disk: self.clone(), id, path: path.into() })
    }
}

impl Disk for SimulatedDisk {
    fn read(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        let image = &self.state().image;
        Ok(Box::new(Cursor::new(image.0[image.find(path)?].data.clone())))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn Sink>> {
        let mut state = self.state();
        state.begin("create", path)?;
        if state.image.find(path).is_ok() {
            state.image.change(&[(path, None)])?;
        }
        Ok(self.open(state.image.add(path, false)?, path))
    }

    fn reopen(&self, path: &Path) -> io::Result<Arc<dyn Sink>> {
        Ok(self.open(self.state().image.find(path)?, path))
    }

    fn overwrite_start(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.state();
        state.begin("write", path)?;
        let id = state.image.find(path)?;
        state.image.node(id).data[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn len(&self, path: &Path) -> io::Result<Option<u64>> {
        let image = &self.state().image;
        Ok(image.find(path).ok().map(|id| image.0[id].data.len() as u64))
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<PathBuf>> {
        let image = &self.state().image;
        let names = image.find(dir).into_iter().flat_map(|id| image.0[id].entries.keys());
        Ok(names.map(PathBuf::from).collect())
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.state();
        if state.image.find(dir).is_err() {
            state.begin("create-dir", dir)?;
            state.image.add(dir, true)?;
        }
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        assert_eq!(parent(from), parent(to));
        let mut state = self.state();
        let id = state.image.find(from)?;
        state.begin("rename", to)?;
        state.image.change(&[(from, None), (to, Some(id))])
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.state();
        state.image.find(path)?;
        state.begin("remove", path)?;
        state.image.change(&[(path, None)])
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.state();
        let id = state.image.find(dir)?;
        state.begin("sync-dir", dir)?;
        let dir = state.image.node(id);
        (dir.synced_entries, dir.unsynced_changes) = (dir.entries.clone(), Vec::new());
        Ok(())
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        if !self.state().locks.insert(path.into()) {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(Box::new(HeldLock(self.clone(), path.into())))
    }
}

struct HeldLock(SimulatedDisk, PathBuf);

impl Drop for HeldLock {
    fn drop(&mut self) {
        self.0.state().locks.remove(&self.1);
    }
}

struct OpenFile {
    disk: SimulatedDisk,
    id: usize,
    path: PathBuf,
}

impl Sink for OpenFile {
    fn append(&self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        let mut state = self.disk.state();
        state.begin("write", &self.path)?;
        let mut bytes = pieces.iter().map(|piece| &**piece).collect::<Vec<_>>().concat();
        bytes.truncate(state.longest_write);
        state.image.node(self.id).data.extend_from_slice(&bytes);
        Ok(bytes.len())
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.disk.state();
        let result = state.begin("sync", &self.path);
        let file = state.image.node(self.id);
        if result.is_err() && file.data.len() > file.synced_data.len() {
            file.data[file.synced_data.len()..].fill(0);
            file.has_hole = true;
        }
        file.synced_data = file.data.clone();
        result
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        let mut state = self.disk.state();
        state.begin("truncate", &self.path)?;
        state.image.node(self.id).data.truncate(len as usize);
        Ok(())
    }
}
