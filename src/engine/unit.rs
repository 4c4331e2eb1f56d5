//! Running one command, and the unit that it belongs to.
//!
//! A unit is a client's command with all that runs inside it: a transaction's commands, a
//! script's calls. Nothing else runs in between, it is propagated whole, and blocked clients are
//! served after it. A long script may *pause* its unit, so that the server can answer BUSY.

use super::monitoring::Origin;
use super::rows::command::Handler;
use super::{
    Args, ClientSlot, CmdError, CmdResult, Engine, Flags, Gate, ReadCx, Registered, Replay,
    ServerCx, Targets, WriteCx,
};
use crate::resp::{Mark, Output};

type Continuation<S> = Box<dyn FnOnce(&mut ServerCx<'_, S>) -> CmdResult>;

pub(super) struct Unit<S: 'static> {
    /// Whether it may consist of several commands.
    pub is_atomic: bool,
    /// Whether any of its commands is a write, or vouches for one.
    pub has_written: bool,
    /// Whether it may have taken so long that the clock must be read before the next command.
    pub was_slow: bool,
    /// What is left of a paused unit, innermost first.
    continuations: Vec<Continuation<S>>,
    /// Whose the paused unit is, and where its reply starts.
    pub paused: Option<(ClientSlot, Mark)>,
}

impl<S> Default for Unit<S> {
    fn default() -> Self {
        Self {
            is_atomic: false,
            has_written: false,
            was_slow: false,
            continuations: Vec::new(),
            paused: None,
        }
    }
}

impl<S> ServerCx<'_, S> {
    /// Comes before the first [`Engine::call_nested`], and lasts until the unit ends.
    #[inline]
    pub fn begin_atomic(&mut self) {
        self.engine.unit.is_atomic = true;
    }

    /// Leaves the running command unfinished. Other clients get a turn, in which only commands
    /// that are allowed while busy run, and time stands still. Then `rest` runs, and may pause again.
    pub fn pause(&mut self, rest: impl FnOnce(&mut ServerCx<'_, S>) -> CmdResult + 'static) {
        self.engine.unit.continuations.push(Box::new(rest));
    }
}

impl<S> Engine<S> {
    /// Whether a transaction or script is under way.
    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.unit.is_atomic
    }

    /// Whether a unit has paused, and is yet to end. Its own commands see that too.
    pub fn has_paused_unit(&self) -> bool {
        self.unit.paused.is_some()
    }

    /// Whether a unit is set aside just now, so that whatever runs is no part of it.
    #[inline]
    pub fn is_busy(&self) -> bool {
        !self.unit.continuations.is_empty()
    }

    /// Runs a command of a transaction, right after the one before. It never blocks.
    #[inline]
    pub fn call_nested(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        self.call_for(Origin::Client, slot, command, args, reply);
    }

    /// Like [`Self::call_nested`], for a script's command.
    #[inline]
    pub fn call_from_script(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        self.monitoring.start_lap();
        self.keyspace.is_scripted = true;
        self.call_for(Origin::Script, slot, command, args, reply);
        self.keyspace.is_scripted = false;
    }

    #[inline]
    fn call_for(
        &mut self,
        origin: Origin,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        self.perform_timed(slot, command, args, reply, origin);
        self.block_request = None;
        self.keyspace.select(self.clients[slot].db);
    }

    /// Runs a command that neither blocks nor nests as a unit of its own.
    #[inline(always)]
    pub(super) fn call_plain(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        let start = reply.mark();
        self.perform_inline(slot, command, args, reply);
        if self.is_observed {
            self.finish_unit(slot, start, reply);
        }
    }

    #[inline(never)]
    pub(super) fn perform(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        self.perform_inline(slot, command, args, reply);
    }

    #[inline(always)]
    fn perform_inline(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        let (start, changes) = (reply.mark(), self.keyspace.journal.changes);
        let replay = self.invoke(slot, command, args, reply).unwrap_or_else(|error| {
            debug_assert!(
                self.unit.is_atomic || self.keyspace.journal.changes == changes,
                "a failed command wrote"
            );
            reply.rewind(start);
            self.stats.of(command).failed += 1;
            self.reply_error(reply, &error);
            Replay::VERBATIM
        });
        self.stats.commands += 1;
        self.keyspace.settle();
        if self.is_observed {
            self.after_command(
                slot,
                command,
                args,
                self.keyspace.journal.changes != changes,
                replay,
            );
        }
    }

    #[inline(never)]
    fn after_command(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        changed: bool,
        replay: Replay,
    ) {
        // Keys that expired are propagated first, since the command ran as if they were gone.
        self.apply_effects(Some(slot));
        if self.tracking.is_active() {
            self.track_reads(slot, command, args);
        }
        if command.is_renamed {
            let request = command.under_original_name(args);
            return self.propagate(command, &Args(request.batch().request(0)), changed, replay);
        }
        self.propagate(command, args, changed, replay);
    }

    #[inline(always)]
    fn propagate(
        &mut self,
        command: &Registered<S>,
        args: &Args<'_>,
        changed: bool,
        replay: Replay,
    ) {
        // The writes inside a transaction or script have propagated themselves.
        if command.flags.contains(Flags::WRITE) && self.is_propagating() {
            self.propagate_command(args, changed, replay);
            // Even a write that changed nothing vouches for the state that it found.
            self.unit.has_written = true;
        } else if changed && command.row.is_caching() && self.is_propagating() {
            self.propagate_command(args, changed, replay);
        } else if command.row.publishes && self.is_propagating() && !self.is_clustered() {
            self.propagate_message(args);
        }
    }

    #[inline(always)]
    pub(super) fn invoke(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) -> CmdResult<Replay> {
        let Self {
            keyspace: db, replayer: replay, block_request: block, rng, limits, config, ..
        } = self;
        match command.row.handler {
            Handler::Read(run) => run(&mut ReadCx { db, reply, rng, config }, args)?,
            Handler::Caching(run, _)
                if matches!(self.gate, Gate::WritesWait | Gate::WritesRefused(_))
                    || self.pauses.is_active() =>
            {
                run(&mut ReadCx { db, reply, rng, config }, args)?
            }
            Handler::Write(run) | Handler::Caching(_, run) => {
                run(&mut WriteCx { db, reply, replay, block, rng, limits, config }, args)?
            }
            Handler::Replayed(run) => {
                return run(&mut WriteCx { db, reply, replay, block, rng, limits, config }, args);
            }
            Handler::Server(run) => run(&mut ServerCx { engine: self, slot, reply }, args)?,
            Handler::None => unreachable!("a container's arity demands a subcommand"),
        }
        Ok(Replay::VERBATIM)
    }

    #[cold]
    pub(super) fn reply_error(&mut self, reply: &mut Output, error: &CmdError) {
        let text = error.to_string();
        self.stats.count_errors(&text, 1);
        reply.error(&text);
    }

    /// Goes on with a paused unit, and says whether it has ended.
    pub(super) fn resume(&mut self, slot: ClientSlot, reply: &mut Output) -> bool {
        let mut outer = std::mem::take(&mut self.unit.continuations).into_iter();
        while !self.is_busy()
            && let Some(rest) = outer.next()
        {
            if let Err(error) = rest(&mut ServerCx { engine: self, slot, reply }) {
                self.reply_error(reply, &error);
            }
            self.keyspace.select(self.clients[slot].db);
        }
        self.unit.continuations.extend(outer);
        !self.is_busy()
    }

    /// `start` is where the unit's reply begins.
    #[inline]
    pub(super) fn finish_unit(&mut self, slot: ClientSlot, start: Mark, reply: &mut Output) {
        if std::mem::take(&mut self.unit.is_atomic) {
            self.propagation.end_atomic();
        }
        self.acknowledge(slot, start, reply);
        if self.tracking.is_active() {
            self.end_tracked_unit(slot);
        }
        if self.blocking.has_ready() {
            self.serve_blocked();
        }
        self.clients[slot].take_pushes(reply);
    }

    /// Makes the reply since `start` wait for the log, if it answers a write.
    #[inline]
    pub(super) fn acknowledge(&mut self, slot: ClientSlot, start: Mark, reply: &Output) {
        if !self.is_busy() && std::mem::take(&mut self.unit.has_written) {
            let client = &mut self.clients[slot];
            client.replicated_offset = self.propagation.replicas.offset();
            if self.propagation.wanted.contains(Targets::LOG) {
                (client.wrote, client.write_offset) = (true, self.propagation.log.offset());
                if reply.mark() != start {
                    client.hold.note_acknowledgement(start, reply.mark());
                }
            }
        }
    }
}
