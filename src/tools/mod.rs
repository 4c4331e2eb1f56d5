//! The subcommands that check and repair files while no server uses them.

#![allow(clippy::disallowed_methods, reason = "this layer supplies the time")]

pub mod check_aof;
mod check_rdb;
mod display;

use std::io;
use std::path::PathBuf;

use crate::persistence::aof::Fault;
use crate::persistence::disk::FileSystem;

#[derive(clap::Subcommand)]
pub enum Tool {
    /// Verify and summarise a dump
    #[command(override_usage = "ruddle check-rdb <FILE>")]
    CheckRdb { file: PathBuf },
    /// Verify and summarise an append-only log, repair it, or undo its last writes
    #[command(override_usage = "ruddle check-aof [OPTIONS] <PATH>")]
    CheckAof(check_aof::Options),
}

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Fault(#[from] Fault),
    /// Nothing has been changed.
    #[error("{0}")]
    Refused(String),
}

fn refuse<T>(reason: impl Into<String>) -> Result<T, ToolError> {
    Err(ToolError::Refused(reason.into()))
}

impl Tool {
    pub fn run(self) -> Result<(), ToolError> {
        let out = &mut io::stdout();
        match self {
            Self::CheckRdb { file } => check_rdb::run(&FileSystem, &file, out),
            Self::CheckAof(options) => check_aof::run(&FileSystem, &options, out),
        }
    }
}
