//! Reading, locking and replacing the node file.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::inform;
use crate::cluster::member::{self, Member};
use crate::cluster::{Cluster, Output};
use crate::commands::Engine;
use crate::config::Config;
use crate::persistence::disk::{Disk, FileSystem, Lock};
use crate::persistence::layout::hidden_twin;
use crate::server::host::SystemClock;
use crate::server::offload::offload;
use crate::server::shell::Shell;
use crate::server::{StartError, cannot};

fn path_of(config: &Config) -> PathBuf {
    config.dir.join(&config.cluster_config_file)
}

/// Makes the engine a node, with an id that is on the disk. The lock keeps others off the file.
pub fn join(engine: &mut Engine) -> Result<Lock, StartError> {
    let path = path_of(engine.config());
    let lock = FileSystem.lock(&hidden_twin(&path, "lock")).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => {
            io::Error::other("another node uses it; give each its own 'cluster-config-file'")
        }
        _ => error,
    });
    let lock = lock.map_err(cannot(format!("lock {path:?}")))?;
    let text = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read,
    };
    engine.read_clock(&SystemClock);
    let (settings, now) = (member::settings(engine.config()), engine.keyspace.now() as u64);
    let cluster = text.and_then(|text| {
        Cluster::new(settings, &text, now, engine.rng()).map_err(io::Error::other)
    });
    let cluster = cluster.map_err(cannot(format!("read {path:?}")))?;
    tracing::info!("this is the cluster node {}", cluster.view().myself().id);
    engine.services.member = Some(Box::new(Member::new(cluster)));
    member::with(engine, |_, _| ());
    let saved = member::with(engine, |member, _| {
        let is_save = |errand: &mut Output| matches!(errand, Output::Save { .. });
        let Some(Output::Save { serial, contents }) = member.errands.extract_if(.., is_save).next()
        else {
            unreachable!("a node starts with a save")
        };
        write(&path, &contents).map(|()| member.cluster.saved(serial))
    });
    saved.transpose().map_err(cannot(format!("write {path:?}")))?;
    Ok(lock)
}

pub async fn save(shell: Rc<Shell>, serial: u64, contents: String) {
    let path = path_of(shell.engine().config());
    let saved = offload(move || write(&path, &contents)).await;
    inform(&shell, |member, engine| {
        let failure = saved.err().map(|error| Box::from(error.to_string()));
        match &failure {
            None => member.cluster.saved(serial),
            Some(_) => member.cluster.save_failed(serial),
        }
        if let Some(cause) = failure.as_ref().filter(|_| member.save_failure.is_none()) {
            tracing::error!(
                "cannot save the node file, so this node neither votes nor takes over: {cause}"
            );
        }
        member.save_failure = failure;
        engine.request_service();
    });
}

fn write(path: &Path, contents: &str) -> io::Result<()> {
    let (disk, temporary): (&dyn Disk, _) = (&FileSystem, hidden_twin(path, "tmp"));
    disk.write_file(&temporary, contents.as_bytes())?;
    disk.install(&temporary, path)
}
