//! The careful way to run a request: for clients in a special state, and for special commands.

use super::acl::Occasion;
use super::monitoring::Origin;
use super::plan::Resolved;
use super::{
    Args, ClientSlot, CmdError, Engine, Flags, Gate, Registered, ReplyMode, RoleError, RouteError,
};
use crate::resp::{Mark, Output};

bitflags::bitflags! {
    /// What must be looked at before each of a client's commands.
    #[derive(Clone, Copy)]
    pub(super) struct Checks: u8 {
        const ALL = 1 << 0;
        const WRITES = 1 << 1;
        const RIGHTS = 1 << 2;
        const SLOTS = 1 << 3;
    }
}

impl<S> Engine<S> {
    /// Whether a client has yet to give a password that is required.
    #[inline]
    pub fn needs_auth(&self, slot: ClientSlot) -> bool {
        !self.clients[slot].authenticated && !self.access.is_open
    }

    /// Whether anything changes how the client's commands are run or answered.
    #[inline]
    pub(super) fn is_guarded(&self, slot: ClientSlot) -> bool {
        let client = &self.clients[slot];
        client.transaction.is_open()
            || client.reply_mode != ReplyMode::On
            || client.is_subscriber()
            || client.is_asking
            || matches!(self.gate, Gate::Loading)
            || self.standing.is_stale
            || self.monitoring.is_exact
            || self.are_writes_paused()
            || self.is_busy()
            || self.needs_auth(slot)
    }

    #[inline]
    pub(super) fn checks_for(&self, slot: ClientSlot) -> Checks {
        let mut checks = Checks::empty();
        checks.set(Checks::ALL, self.is_guarded(slot));
        checks.set(Checks::WRITES, !matches!(self.gate, Gate::Open));
        checks.set(Checks::RIGHTS, self.clients[slot].login.is_restricted);
        checks.set(Checks::SLOTS, self.is_clustered());
        checks
    }

    /// Whether a command that only uses the keyspace can do without the careful way.
    #[inline(never)]
    pub(super) fn passes(
        &self,
        checks: Checks,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> bool {
        !checks.intersects(if command.may_write {
            Checks::ALL | Checks::WRITES
        } else {
            Checks::ALL
        }) && (!checks.contains(Checks::RIGHTS) || self.is_cleared(slot, command, args))
            && self.is_surely_local(slot, command, args)
    }

    /// In RESP2 a message looks like a reply, so a subscriber may do little but listen.
    #[inline]
    pub fn only_listens(&self, slot: ClientSlot) -> bool {
        self.clients[slot].is_subscriber() && !self.clients[slot].output.is_resp3()
    }

    /// Whether the command would write now, while writes wait.
    #[inline]
    pub(super) fn must_wait(&self, slot: ClientSlot, command: &Registered<S>) -> bool {
        let transaction = &self.clients[slot].transaction;
        matches!(self.gate, Gate::WritesWait)
            && if transaction.is_open() {
                command.is_exec && transaction.may_write()
            } else {
                command.may_write
            }
            && !self.needs_auth(slot)
            && !self.is_busy()
    }

    /// Why a well-formed command may not run, or be queued, now.
    #[inline]
    fn objection(&self, slot: ClientSlot, command: &Registered<S>) -> Option<CmdError> {
        let (flags, transaction) = (command.flags, &self.clients[slot].transaction);
        let writes = flags.contains(Flags::WRITE) || (command.is_exec && transaction.writes());
        let needs_memory =
            flags.contains(Flags::DENYOOM) || (command.is_exec && transaction.needs_memory());
        Some(match &self.gate {
            _ if self.needs_auth(slot) && !flags.contains(Flags::NO_AUTH) => CmdError::NoAuth,
            _ if transaction.is_open() && flags.contains(Flags::NO_MULTI) => {
                CmdError::NotInTransaction
            }
            _ if needs_memory
                && !self.is_busy()
                && let Err(error) = self.check_memory() =>
            {
                error
            }
            Gate::WritesRefused(error) if writes => error.clone(),
            _ if self.only_listens(slot) && !command.row.suits_subscribers => {
                CmdError::Subscribed(command.full_name.as_str().into())
            }
            _ if self.standing.is_stale
                && (!flags.contains(Flags::STALE)
                    || (command.is_exec && transaction.uses_data())) =>
            {
                RoleError::Stale.into()
            }
            Gate::Loading
                if !flags.contains(Flags::LOADING)
                    || (command.is_exec && transaction.uses_data()) =>
            {
                CmdError::Loading
            }
            _ if self.is_busy() && !flags.contains(Flags::ALLOW_BUSY) => self.busy_error.clone(),
            _ if self.clients[slot].is_monitor && touches_data(command) => CmdError::Monitoring,
            _ => return None,
        })
    }

    #[inline(never)]
    pub(super) fn call_guarded(
        &mut self,
        slot: ClientSlot,
        command: Resolved<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        let (start, was_paused) = (reply.mark(), self.is_busy());
        match command {
            None if is_http(args) => {
                let client = &self.clients[slot].peer.address;
                tracing::warn!(
                    client,
                    "dropped an HTTP request: a web page may be aiming at this port"
                );
                self.kill(slot);
            }
            None => {
                self.refuse(slot, self.commands.resolve(args), self.commands.refusal(args), reply)
            }
            Some(command)
                if let Err(error) = self.authorize(slot, command, args, Occasion::Request) =>
            {
                self.refuse(slot, Some(command), error, reply);
            }
            Some(command)
                if self.is_clustered()
                    && !self.needs_auth(slot)
                    && let Err(error) = self.route(slot, command, args) =>
            {
                self.refuse(slot, Some(command), error.into(), reply);
            }
            Some(command) if let Some(error) = self.objection(slot, command) => {
                self.refuse(slot, Some(command), error, reply);
            }
            Some(command)
                if self.clients[slot].transaction.is_open() && !command.row.is_never_queued =>
            {
                self.clients[slot].transaction.queue(command, args, reply);
                // Nothing has run, so only the reply can need attention.
                return self.clients[slot].apply_reply_mode(start, reply);
            }
            Some(command) => {
                self.clients[slot].last_command = Some(&command.full_name);
                if self.clients[slot].transaction.is_open() {
                    // What was queued before it is not timed.
                    self.monitoring.start_lap();
                }
                self.perform_timed(slot, command, args, reply, Origin::Client);
                if let Some(block) = self.block_request.take() {
                    reply.rewind(start);
                    self.block(slot, command, args, block);
                }
            }
        }
        // It holds for the next command, or for all of the next transaction.
        if self.clients[slot].is_asking
            && !self.clients[slot].transaction.is_open()
            && command.is_none_or(|it| !it.row.keeps_asking)
            && !self.is_busy()
        {
            self.clients[slot].is_asking = false;
        }
        if was_paused {
            self.keyspace.select(self.clients[slot].db);
            self.clients[slot].apply_reply_mode(start, reply);
        } else if self.is_busy() {
            self.unit.paused = Some((slot, start));
        } else {
            self.conclude(slot, start, reply);
        }
    }

    #[inline]
    pub(super) fn conclude(&mut self, slot: ClientSlot, start: Mark, reply: &mut Output) {
        let client = &mut self.clients[slot];
        client.apply_reply_mode(start, reply);
        self.keyspace.select(client.db);
        self.finish_unit(slot, start, reply);
    }

    /// A refusal spoils an open transaction, and ends it if the command is `EXEC`.
    #[cold]
    fn refuse(
        &mut self,
        slot: ClientSlot,
        command: Resolved<S>,
        mut error: CmdError,
        reply: &mut Output,
    ) {
        self.clients[slot].transaction.spoil();
        // A crash must not bring back a key that a client has been sent to write on another node.
        self.unit.has_written |=
            matches!(&error, CmdError::Route(route) if matches!(**route, RouteError::Ask(..)));
        if command.is_some_and(|command| command.is_exec) {
            self.discard(slot);
            // A client must see a redirection as one.
            if !matches!(error, CmdError::Route(_)) {
                let text = error.to_string();
                error = CmdError::ExecRefused(text.strip_prefix("ERR ").unwrap_or(&text).into());
            }
        }
        self.reject(command, &error, reply);
        self.monitoring.start_lap();
    }
}

fn touches_data<S>(command: &Registered<S>) -> bool {
    command.may_write || command.row.publishes || command.flags.contains(Flags::READONLY)
}

/// A browser can be made to post a body of commands here, but only after these lines.
fn is_http(args: &Args<'_>) -> bool {
    matches!(&*args.keyword(0), b"POST" | b"HOST:")
}
