//! How readily Linux kills the process when memory runs out. Other systems have no such score.

use std::cell::Cell;
use std::{fs, io};

use crate::config::{Config, OomAdjustment};

const FILE: &str = "/proc/self/oom_score_adj";

#[derive(Default)]
pub struct OomScore {
    /// What the process had before its first adjustment.
    inherited: Cell<Option<i32>>,
}

impl OomScore {
    /// Returns the score that it replaced, if any, for [`Self::restore`].
    pub fn follow(&self, config: &Config) -> io::Result<Option<i32>> {
        if config.oom_score_adj == OomAdjustment::No && self.inherited.get().is_none() {
            return Ok(None);
        }
        let present = fs::read_to_string(FILE)?.trim().parse().map_err(io::Error::other)?;
        let inherited = self.inherited.get().unwrap_or(present);
        let own = config.oom_score_adj_values[usize::from(config.replicaof.is_some())];
        write(match config.oom_score_adj {
            OomAdjustment::No => inherited,
            OomAdjustment::Relative => inherited + own,
            OomAdjustment::Absolute => own,
        })?;
        self.inherited.set(Some(inherited));
        Ok(Some(present))
    }

    pub fn restore(&self, replaced: Option<i32>) {
        if let Some(Err(error)) = replaced.map(write) {
            tracing::warn!("cannot restore {FILE}: {error}");
        }
    }
}

fn write(score: i32) -> io::Result<()> {
    fs::write(FILE, score.clamp(-1000, 1000).to_string())
}
