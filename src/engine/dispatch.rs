//! A client's turn: parse a batch, load its keys ahead, and run its commands.

use super::command::Handler;
use super::plan::Resolved;
use super::{
    Args, ClientSlot, Clock, CmdError, CmdResult, Engine, Fate, Flags, Gate, ReadCx, Registered,
    Replay, ReplyMode, ServerCx, Suspension, WriteCx,
};
use crate::resp::{self, BATCH, Batch, Input, Output};

/// How long one client, or one slice of background work, keeps the others waiting.
pub(super) const TURN_US: i64 = 1000;
/// A client's commands wait while it has this much output unsent.
const OUTPUT_THRESHOLD: usize = 256 * 1024;

/// Why a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    NeedsInput,
    /// Its output must be sent before it goes on.
    OutputFull,
    /// It has more to do, after the others.
    TimeUp,
    /// The engine will wake it.
    Waiting,
    /// It runs no more commands.
    Finished,
}

impl<S> Engine<S> {
    /// Runs a client's waiting requests, for a bounded time, and adds the replies to its output.
    pub fn run(&mut self, slot: ClientSlot, input: &mut Input, clock: &impl Clock) -> Turn {
        self.read_clock(clock);
        let client = &mut self.clients[slot];
        client.last_active = self.keyspace.now();
        self.keyspace.select(client.db);
        let mut reply = std::mem::take(&mut client.output);
        reply.borrow_buffer(&mut self.spare_buffer);
        let turn = self.run_batches(slot, input, &mut reply, clock);
        // The turn may have ended by turning the log off, and its writes wait all the same.
        let wrote = std::mem::take(&mut self.clients[slot].wrote);
        if wrote || (self.holds_reads && !reply.is_empty()) {
            self.hold(slot);
        }
        reply.return_buffer(&mut self.spare_buffer);
        let client = &mut self.clients[slot];
        client.output = reply;
        client.input_size = if input.is_idle() { 0 } else { input.size() };
        if self.enforce_buffer_limits(slot) { turn } else { Turn::Finished }
    }

    #[inline]
    fn run_batches(
        &mut self,
        slot: ClientSlot,
        input: &mut Input,
        reply: &mut Output,
        clock: &impl Clock,
    ) -> Turn {
        let deadline = self.now_us + TURN_US;
        loop {
            if self.clients[slot].fate != Fate::Alive || self.news.shut_down {
                return Turn::Finished;
            } else if self.clients[slot].suspension.is_some() {
                return Turn::Waiting;
            } else if input.is_idle() {
                return Turn::NeedsInput;
            } else if reply.len() >= OUTPUT_THRESHOLD {
                return Turn::OutputFull;
            } else if self.now_us >= deadline {
                return Turn::TimeUp;
            }
            let limits = resp::Limits {
                max_bulk_len: self.config.proto_max_bulk_len,
                authenticated: !self.needs_auth(slot),
            };
            match input.batch(limits) {
                Ok(batch) if batch.is_empty() => return Turn::NeedsInput,
                Ok(batch) => {
                    let executed = self.run_batch(slot, batch, reply, clock, deadline);
                    input.consume(executed);
                    if !input.is_idle() {
                        self.read_clock(clock);
                    }
                }
                Err(error) => {
                    tracing::debug!(
                        client = self.clients[slot].peer.address,
                        ?error,
                        "protocol error"
                    );
                    self.reply_error(reply, &CmdError::Protocol(error));
                    self.clients[slot].fate = Fate::Closing;
                }
            }
        }
    }

    /// Returns how many requests ran.
    #[inline]
    fn run_batch(
        &mut self,
        slot: ClientSlot,
        batch: Batch<'_>,
        reply: &mut Output,
        clock: &impl Clock,
        deadline: i64,
    ) -> usize {
        let mut commands = [None; BATCH];
        self.prepare(batch, &mut commands);
        let (mut executed, mut guarded) = (0, self.is_guarded(slot));
        for &command in &commands[..batch.len()] {
            let args = Args(batch.request(executed));
            executed += 1;
            match command {
                Some(command) if !guarded && !matches!(command.row.handler, Handler::Server(_)) => {
                    self.call(slot, command, &args, reply);
                }
                Some(command) if self.must_wait(slot, command) => {
                    self.clients[slot].suspension = Some(Suspension::Gated);
                    self.gated.push(slot);
                    executed -= 1;
                    break;
                }
                _ => {
                    self.call_guarded(slot, command, &args, reply);
                    guarded = self.is_guarded(slot);
                    let client = &self.clients[slot];
                    if client.fate != Fate::Alive
                        || client.suspension.is_some()
                        || self.news.shut_down
                    {
                        break;
                    }
                }
            }
            // After a slow command the time is stale, and a deadline set from it would be early.
            if executed < batch.len() && command.is_some_and(|command| command.may_be_slow) {
                self.read_clock(clock);
                if self.now_us >= deadline {
                    break;
                }
            }
            if reply.len() >= OUTPUT_THRESHOLD {
                break;
            }
        }
        let client = &mut self.clients[slot];
        client.commands += executed as u64;
        client.last_command =
            commands[executed.saturating_sub(1)].map(|command| command.full_name.as_str());
        executed
    }

    /// Whether a client has yet to give a password that is required.
    #[inline]
    pub fn needs_auth(&self, slot: ClientSlot) -> bool {
        !self.clients[slot].authenticated && !self.config.requirepass.is_empty()
    }

    /// Whether the client is in any state that changes how its commands are run or answered.
    #[inline]
    fn is_guarded(&self, slot: ClientSlot) -> bool {
        self.needs_auth(slot)
            || self.clients[slot].reply_mode != ReplyMode::On
            || !matches!(self.gate, Gate::Open)
    }

    fn must_wait(&self, slot: ClientSlot, command: &Registered<S>) -> bool {
        self.gate == Gate::WritesWait
            && command.flags.contains(Flags::WRITE)
            && !self.needs_auth(slot)
    }

    /// Why a well-formed command may not run now.
    fn objection(&self, slot: ClientSlot, command: &Registered<S>) -> Option<CmdError> {
        match &self.gate {
            _ if self.needs_auth(slot) && !command.flags.contains(Flags::NO_AUTH) => {
                Some(CmdError::NoAuth)
            }
            Gate::WritesRefused(error) if command.flags.contains(Flags::WRITE) => {
                Some(error.clone())
            }
            Gate::Loading if !command.flags.contains(Flags::LOADING) => Some(CmdError::Loading),
            _ => None,
        }
    }

    #[inline(never)]
    fn call_guarded(
        &mut self,
        slot: ClientSlot,
        command: Resolved<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        let start = reply.mark();
        match command {
            None if is_http(args) => {
                let client = &self.clients[slot].peer.address;
                tracing::warn!(
                    client,
                    "dropped an HTTP request: a web page may be aiming at this port"
                );
                self.kill(slot);
            }
            None => self.reply_error(reply, &self.commands.refusal(args)),
            Some(command) if let Some(error) = self.objection(slot, command) => {
                self.reply_error(reply, &error);
            }
            Some(command) => {
                self.clients[slot].last_command = Some(&command.full_name);
                self.call(slot, command, args, reply);
            }
        }
        let client = &mut self.clients[slot];
        if client.reply_mode != ReplyMode::On {
            reply.rewind(start);
            client.reply_mode = match client.reply_mode {
                ReplyMode::SkipNext => ReplyMode::SkipThis,
                ReplyMode::SkipThis => ReplyMode::On,
                other => other,
            };
        }
        self.keyspace.select(client.db);
    }

    #[inline(always)]
    fn call(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        let (start, changes) = (reply.mark(), self.keyspace.journal.changes);
        let replay = self.invoke(slot, command, args, reply).unwrap_or_else(|error| {
            debug_assert_eq!(self.keyspace.journal.changes, changes, "a failed command wrote");
            reply.rewind(start);
            self.reply_error(reply, &error);
            Replay::VERBATIM
        });
        self.stats.commands += 1;
        self.keyspace.settle();
        if self.is_observed() {
            self.propagate_command(args, self.keyspace.journal.changes != changes, replay);
            // Even a write that changed nothing vouches for the state that it found.
            if command.flags.contains(Flags::WRITE) {
                let client = &mut self.clients[slot];
                (client.wrote, client.write_offset) = (true, self.propagation.offset());
                if client.reply_mode == ReplyMode::On {
                    client.hold.note_acknowledgement(start, reply.mark());
                }
            }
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
        let Self { keyspace: db, replayer: replay, rng, limits, config, .. } = self;
        match command.row.handler {
            Handler::Read(run) => run(&mut ReadCx { db, reply, rng, limits, config }, args)?,
            Handler::Write(run) => {
                run(&mut WriteCx { db, reply, replay, rng, limits, config }, args)?
            }
            Handler::Replayed(run) => {
                return run(&mut WriteCx { db, reply, replay, rng, limits, config }, args);
            }
            Handler::Server(run) => run(&mut ServerCx { engine: self, slot, reply }, args)?,
            Handler::None => unreachable!("a container's arity demands a subcommand"),
        }
        Ok(Replay::VERBATIM)
    }

    #[cold]
    pub(super) fn reply_error(&mut self, reply: &mut Output, error: &CmdError) {
        self.stats.error_replies += 1;
        reply.error(&error.to_string());
    }

    /// Kills a client that holds more than it may, and says whether it lives.
    #[inline]
    fn enforce_buffer_limits(&mut self, slot: ClientSlot) -> bool {
        const UNAUTHENTICATED_INPUT: usize = 1 << 20;
        let client = &self.clients[slot];
        let input_limit = match self.needs_auth(slot) {
            true => UNAUTHENTICATED_INPUT,
            false => self.config.client_query_buffer_limit,
        };
        let output_limit = self.config.client_output_buffer_limit.normal.hard;
        let (counter, limit) = if client.input_size > input_limit {
            (&mut self.stats.query_limit_disconnections, "client-query-buffer-limit")
        } else if output_limit > 0 && client.output.len() >= output_limit {
            (&mut self.stats.output_limit_disconnections, "client-output-buffer-limit")
        } else {
            return true;
        };
        *counter += 1;
        tracing::warn!(client = client.peer.address, "disconnected a client that passed {limit}");
        self.kill(slot);
        false
    }
}

/// A browser can be made to post a body of commands here, but only after these lines.
fn is_http(args: &Args<'_>) -> bool {
    matches!(&*args.keyword(0), b"POST" | b"HOST:")
}
