//! Keeping a Valkey replica from drifting. It skips a command that it does not know, so it is never
//! sent one: it starts again from a snapshot, if it can hold that.

use super::Replication;
use crate::engine::{CmdResult, Engine, RoleError};

/// Each try at a snapshot that Valkey cannot hold costs a whole one, so they are this far apart.
const REFUSAL_MS: i64 = 60_000;

#[derive(Debug, Default)]
pub(super) struct Obstacles {
    /// The offset after the latest command that Valkey lacks, and what that was.
    pub command: Option<(u64, &'static str)>,
    /// When a snapshot could not be converted, and why.
    snapshot: Option<(i64, String)>,
}

impl Replication {
    /// Comes after the stream has been drained, before any of it is sent.
    pub(super) fn shield_valkey<S>(&mut self, engine: &mut Engine<S>) {
        if let Some(what) = engine.replayer.take_redis_only() {
            self.for_valkey.command = self.backlog.as_ref().map(|backlog| (backlog.end(), what));
        }
        let Some((end, what)) = self.for_valkey.command else { return };
        self.drop_if(engine, |replica| {
            let would_get_it = replica.is_valkey && replica.sent.is_some_and(|sent| sent < end);
            would_get_it.then(|| format!("it is Valkey, which cannot apply {what}"))
        });
    }

    pub(super) fn may_valkey_resume(&self, offset: u64) -> bool {
        self.for_valkey.command.is_none_or(|(end, _)| offset >= end)
    }

    pub fn turn_valkey_away(&mut self, reason: String, now: i64) {
        self.for_valkey.snapshot = Some((now, reason));
    }

    pub fn check_may_serve_valkey(&self, now: i64) -> CmdResult {
        match &self.for_valkey.snapshot {
            Some((since, reason)) if (*since..since + REFUSAL_MS).contains(&now) => {
                Err(RoleError::NoSnapshotForValkey(reason.as_str().into()).into())
            }
            _ => Ok(()),
        }
    }
}
