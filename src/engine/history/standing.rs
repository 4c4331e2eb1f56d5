//! What the server's place among other servers means for its clients.

use crate::engine::{CmdError, Engine, Gate};
use crate::keyspace::ExpiryMode;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    pub is_replica: bool,
    /// Why clients may not write.
    pub refusal: Option<CmdError>,
    /// Whether the data may be out of date, and is not to be served so.
    pub is_stale: bool,
}

/// What a connection is to the server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Relation {
    #[default]
    Client,
    Replica,
    Master,
}

/// What a client has said of itself with `REPLCONF`, before it asks for the data.
#[derive(Clone, Debug, Default)]
pub struct Introduction {
    pub host: Option<String>,
    pub port: u16,
    /// Whether it can take a new id when it resumes.
    pub follows_id: bool,
    pub wants_no_stream: bool,
    pub wants_no_keys: bool,
    pub wants_no_functions: bool,
    pub tells_version: bool,
    pub is_ruddle: bool,
}

impl Introduction {
    /// Redis does not tell its version.
    pub fn is_valkey(&self) -> bool {
        self.tells_version && !self.is_ruddle
    }
}

impl<S> Engine<S> {
    #[inline]
    pub fn standing(&self) -> &Standing {
        &self.standing
    }

    pub fn set_standing(&mut self, standing: Standing) {
        if standing == self.standing {
            return;
        }
        let old = std::mem::replace(&mut self.standing, standing);
        if old.is_replica != self.standing.is_replica {
            self.keyspace.set_expiry_mode(self.expiry_mode());
            // A master's cron finds every key that is due.
            (0..self.keyspace.databases()).for_each(|db| self.drop_local_deadlines(db));
            self.follow_memory_limit();
            self.refresh_observers();
        }
        self.set_gate(self.storage_gate.clone());
    }

    /// How expired keys look to clients.
    pub fn expiry_mode(&self) -> ExpiryMode {
        if self.standing.is_replica { ExpiryMode::Hide } else { ExpiryMode::Delete }
    }

    /// The gate that comes of storage's and of the standing together.
    pub(in crate::engine) fn combined_gate(&self) -> Gate {
        match (&self.storage_gate, &self.standing.refusal) {
            (Gate::Loading, _) | (_, None) => self.storage_gate.clone(),
            (Gate::WritesRefused(_), _) if !self.standing.is_replica => self.storage_gate.clone(),
            (_, Some(refusal)) => Gate::WritesRefused(refusal.clone()),
        }
    }
}
