//! Holding back clients' commands for a while, so that the data stands still.

use crate::engine::{Args, ClientSlot, Engine, Flags, Registered, Suspension};

/// Who asked for a pause. Each has a scope and a deadline of its own, and the widest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PausePurpose {
    ClientCommand,
    Failover,
    Shutdown,
    Migration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PauseScope {
    /// Whatever would reach a replica.
    Writes,
    All,
}

#[derive(Debug, Default)]
pub(in crate::engine) struct Pauses {
    /// With deadlines in Unix milliseconds.
    by_purpose: [Option<(PauseScope, i64)>; 4],
    scope: Option<PauseScope>,
}

impl Pauses {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.scope.is_some()
    }

    pub fn deadlines(&self) -> impl Iterator<Item = i64> {
        self.by_purpose.iter().flatten().map(|(_, deadline)| *deadline).filter(|&at| at < i64::MAX)
    }
}

impl<S> Engine<S> {
    /// Holds commands back until `deadline`, in Unix milliseconds, and removes no expired key
    /// meanwhile. A pause that is under way for `purpose` only ever grows wider and longer.
    pub fn pause_clients(&mut self, purpose: PausePurpose, scope: PauseScope, deadline: i64) {
        let pause = &mut self.pauses.by_purpose[purpose as usize];
        let (old_scope, old_deadline) = pause.unwrap_or((scope, deadline));
        *pause = Some((scope.max(old_scope), deadline.max(old_deadline)));
        self.end_due_pauses();
        self.request_service();
    }

    pub fn unpause_clients(&mut self, purpose: PausePurpose) {
        self.pauses.by_purpose[purpose as usize] = None;
        self.end_due_pauses();
    }

    /// Whether the data must not change, by expiry and eviction either.
    #[inline]
    pub fn are_writes_paused(&self) -> bool {
        self.pauses.is_active()
    }

    /// Whether writes are held back so that a replica can reach the end of the stream.
    pub fn is_handing_over(&self) -> bool {
        let [_, failover, shutdown, _] = self.pauses.by_purpose;
        failover.or(shutdown).is_some()
    }

    /// Whether anything but `MIGRATE` wants the data to stand still.
    pub fn is_paused_beyond_migration(&self) -> bool {
        let [command, ..] = self.pauses.by_purpose;
        command.is_some() || self.is_handing_over()
    }

    /// What is held back, and when the last pause that holds that much ends.
    pub fn client_pause(&self) -> Option<(PauseScope, i64)> {
        self.pauses.by_purpose.iter().flatten().copied().max()
    }

    pub(in crate::engine) fn end_due_pauses(&mut self) {
        for pause in &mut self.pauses.by_purpose {
            pause.take_if(|(_, deadline)| *deadline <= self.now_us / 1000);
        }
        let scope = self.client_pause().map(|(scope, _)| scope);
        self.keyspace.hold_expiry(scope.is_some());
        if scope < std::mem::replace(&mut self.pauses.scope, scope) {
            let is_held =
                |slot: &ClientSlot| self.clients[*slot].suspension == Some(Suspension::Paused);
            let mut held = self.clients.slots();
            held.retain(is_held);
            for slot in held {
                let client = &mut self.clients[slot];
                (client.suspension, client.last_active) = (None, self.now_us / 1000);
                self.news.wake.push(slot);
            }
        }
    }

    /// Whether the command must wait for the pause that is under way.
    #[cold]
    pub(in crate::engine) fn is_held_by_pause(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> bool {
        // These are refused at once, or are needed to stop a script.
        if self.is_busy() || (self.needs_auth(slot) && !command.flags.contains(Flags::NO_AUTH)) {
            return false;
        } else if self.pauses.scope == Some(PauseScope::All) {
            return true;
        }
        let replicates = |command: &Registered<S>| command.may_write || command.row.publishes;
        if command.is_exec {
            let mut queued = self.clients[slot].transaction.command_numbers().iter();
            return queued.any(|&number| replicates(self.commands.by_number(number)));
        }
        replicates(command)
            && !command.row.only_reads.is_some_and(|only_reads| only_reads(self, args))
    }
}
