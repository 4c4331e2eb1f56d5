//! Stopping only once the data is safe.

use std::io;

use super::Persistence;
use super::log_state::Phase;
use super::snapshots::{SaveTicket, Snapshots};
use super::workers::{Job, LogJob};
use crate::config::ShutdownOptions;
use crate::engine::Core;

/// Writes wait from the first step on, so what is saved is final.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shutdown {
    #[default]
    No,
    /// Waits for the dump, if one is wanted, and for a base that the log needs.
    Saving {
        options: ShutdownOptions,
        dump: Option<SaveTicket>,
    },
    /// Waits for the log's last sync. `may_fail` if the data is safe without it, or need not be.
    Closing {
        may_fail: bool,
    },
    Done,
}

impl Persistence {
    pub fn is_shutting_down(&self) -> bool {
        self.shutdown != Shutdown::No
    }

    /// Either the engine is asked to shut down in the end, or [`Self::is_shutting_down`] turns
    /// false again because the data could not be saved.
    pub fn begin_shutdown(&mut self, options: ShutdownOptions, core: &mut Core<'_>) {
        if self.loading.is_some() {
            // Nothing has changed, and saving would replace the files with part of themselves.
            self.shutdown = Shutdown::Done;
            return;
        } else if matches!(self.shutdown, Shutdown::Closing { .. } | Shutdown::Done) {
            return;
        }
        if matches!(self.log.phase, Phase::NeedsBase { .. }) && !options.force {
            self.snapshots.base.demanded = !self.snapshots.purpose().base;
        } else {
            // Besides taking time, a rewrite would drop the history that a rewind needs.
            self.snapshots.give_up_base();
        }
        let wants_dump = options.save || (!options.nosave && !core.config.save.is_empty());
        let dump = wants_dump.then(|| self.demand_dump(core).1);
        self.shutdown = Shutdown::Saving { options, dump };
    }

    /// Says whether there was a shutdown that could still be called off.
    pub fn abort_shutdown(&mut self) -> bool {
        let is_saving = matches!(self.shutdown, Shutdown::Saving { .. });
        if is_saving {
            self.shutdown = Shutdown::No;
        }
        is_saving
    }

    pub(super) fn advance_shutdown(&mut self, core: &mut Core<'_>) {
        let Shutdown::Saving { options, dump } = self.shutdown else { return };
        let Snapshots { running, dump: dumps, base, .. } = &self.snapshots;
        let awaits_base = base.demanded || self.snapshots.purpose().base;
        // A dump that is cut short changes nothing, and the next start removes it.
        let awaits_dump = !options.nosave && (running.is_some() || dumps.demanded);
        if awaits_base || awaits_dump || self.awaits_replicas {
            return;
        }
        let is_saved = dump.and_then(|ticket| self.outcome_of(ticket)) == Some(Ok(()));
        let is_safe = is_saved
            || match self.log.phase {
                Phase::On => !options.save,
                Phase::Off => dump.is_none(),
                Phase::NeedsBase { .. } => options.nosave,
            };
        if !is_safe && !options.force {
            return self.fail_shutdown();
        }
        let sequence = self.log.flush(core, &mut self.jobs);
        if let Some(bookmark) = core.propagation.bookmark().filter(|_| self.log.phase == Phase::On)
        {
            self.jobs.push(Job::Log(LogJob::Bookmark(sequence, bookmark)));
        }
        self.jobs.push(Job::Log(LogJob::Finish));
        self.shutdown = Shutdown::Closing {
            may_fail: is_saved || options.force || self.log.phase != Phase::On,
        };
    }

    /// Half a script is neither logged nor saved, so only a shutdown without saving can go on.
    pub(super) fn shut_down_amid_script(&mut self) {
        if let Shutdown::Saving { options: ShutdownOptions { nosave: true, .. }, .. } =
            self.shutdown
        {
            self.jobs.push(Job::Log(LogJob::Finish));
            self.shutdown = Shutdown::Closing { may_fail: true };
        }
    }

    pub(super) fn log_finished(&mut self, result: io::Result<()>) {
        match (result, self.shutdown) {
            (Err(error), Shutdown::Closing { may_fail: false }) => {
                self.log.lose_trust(&error, &mut self.jobs);
                return self.fail_shutdown();
            }
            (Err(error), _) => tracing::warn!("cannot sync the log: {error}"),
            (Ok(()), _) => {}
        }
        self.shutdown = Shutdown::Done;
    }

    fn fail_shutdown(&mut self) {
        tracing::error!(
            "not shutting down, since the data is not saved; SHUTDOWN FORCE stops anyway"
        );
        self.shutdown = Shutdown::No;
    }
}
