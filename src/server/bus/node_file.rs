//! Reading, locking and replacing the node file.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::inform;
use crate::cluster::member::{self, Member};
use crate::cluster::{Cluster, Output, Settings, draft};
use crate::commands::Engine;
use crate::config::Config;
use crate::persistence::disk::{Disk, FileSystem, Lock, missing_is};
use crate::persistence::layout::{hidden_twin, lock_file};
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
    let lock = FileSystem.lock(&lock_file(&path)).map_err(|error| match error.kind() {
        ErrorKind::WouldBlock => {
            io::Error::other("another node uses it; give each its own 'cluster-config-file'")
        }
        _ => error,
    });
    let lock = lock.map_err(cannot(format!("lock {path:?}")))?;
    let read = |path: &Path| missing_is(Vec::new(), std::fs::read(path));
    let text = read(&path).and_then(|file| {
        let drafts = [read(&draft_path(&path, 0))?, read(&draft_path(&path, 1))?];
        Ok(draft::latest(&file, &drafts).to_vec())
    });
    engine.read_clock(&SystemClock);
    let (settings, now) = (Settings::of(engine.config()), engine.keyspace.now() as u64);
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
        write(&path, &contents)?;
        member.cluster.saved(serial);
        member.node_files = vec![draft::checksum(contents.as_bytes())];
        (0..2)
            .try_for_each(|number| missing_is((), std::fs::remove_file(draft_path(&path, number))))
    });
    saved.transpose().map_err(cannot(format!("write {path:?}")))?;
    Ok(lock)
}

pub async fn save(shell: Rc<Shell>, serial: u64, contents: String) {
    let path = path_of(shell.engine().config());
    let sum = draft::checksum(contents.as_bytes());
    let saved = offload(move || write(&path, &contents)).await;
    inform(&shell, |member, engine| {
        let failure = saved.err().map(|error| Box::from(error.to_string()));
        match &failure {
            None => {
                member.node_files.retain(|file| *file == sum);
                member.cluster.saved(serial);
            }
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

fn draft_path(path: &Path, number: u64) -> PathBuf {
    hidden_twin(path, &format!("draft{}", number % 2))
}

/// If a draft cannot be written, its commands wait for the node file instead.
pub async fn write_drafts(shell: Rc<Shell>) {
    let (path, mut covered) = (path_of(shell.engine().config()), 0);
    for number in 0.. {
        let (wanted, text) = shell
            .until(|engine| {
                let member =
                    engine.services.member.as_ref().filter(|it| it.drafts_wanted > covered)?;
                let text =
                    draft::encode(number, &member.node_files, &member.cluster.file_contents());
                Some((member.drafts_wanted, text))
            })
            .await;
        covered = wanted;
        let path = draft_path(&path, number);
        let written = offload(move || {
            let file =
                File::options().write(true).create(true).truncate(false).mode(0o600).open(path);
            file?.write_all(text.as_bytes())
        });
        if written.await.is_ok() {
            inform(&shell, |member, engine| {
                member.drafts_written = wanted;
                engine.request_service();
            });
        }
    }
}

fn write(path: &Path, contents: &str) -> io::Result<()> {
    <dyn Disk>::replace(&FileSystem, path, contents.as_bytes())
}
