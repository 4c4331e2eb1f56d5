//! Why the server cannot start from its files, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use crate::persistence::aof::{Damage, Fault};
use crate::persistence::rdb;

#[derive(Debug, thiserror::Error)]
pub enum RecoveryError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{}: {cause}", file.display())]
    Dump { file: PathBuf, cause: rdb::Error },
    #[error("{fault}{}", repair_advice(fault, log))]
    Log { log: PathBuf, fault: Fault },
    #[error(
        "{} and {} hold different data: {reason}. To start from either, move the other away.",
        .files[0].display(), .files[1].display()
    )]
    Conflict { files: [PathBuf; 2], reason: &'static str },
}

fn repair_advice(fault: &Fault, log: &Path) -> String {
    let (option, effect) = match fault {
        Fault::Damaged { damage: Damage::Unframed, .. } => ("--accept", "accept those commands"),
        Fault::Damaged { .. } => ("--fix", "cut the log there, keeping the rest in a side file"),
        _ => return String::new(),
    };
    format!(". To {effect}, run: ruddle check-aof {option} {log:?}")
}
