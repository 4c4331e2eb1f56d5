//! A client's turn: parse a batch, load its keys ahead, and run its commands.

use super::guard::Checks;
use super::{Args, ClientSlot, Clock, CmdError, Engine, Fate, Flags, Registered, Suspension};
use crate::resp::{self, BATCH, Batch, Input, Output};

/// How long one client, or one slice of background work, keeps the others waiting.
pub(super) const TURN_US: i64 = 1000;
/// A client's commands wait while it has this much output unsent.
pub(super) const OUTPUT_THRESHOLD: usize = 256 * 1024;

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
        client.last_active = self.now_us / 1000;
        self.keyspace.select(client.db);
        self.keyspace.usage.set_touching(client.is_touching);
        let mut reply = self.take_output(slot);
        let turn = self.run_batches(slot, input, &mut reply, clock);
        self.put_output(slot, reply);
        if self.clients[slot].is_running {
            return Turn::TimeUp;
        }
        self.clients[slot].input_size = if input.is_idle() { 0 } else { input.size() };
        self.enforce_input_limit(slot);
        self.enforce_output_limit(slot);
        if self.clients[slot].fate == Fate::Killed { Turn::Finished } else { turn }
    }

    #[inline]
    pub fn request_limits(&self, slot: ClientSlot) -> resp::Limits {
        resp::Limits {
            max_bulk_len: self.config.proto_max_bulk_len,
            authenticated: !self.needs_auth(slot),
        }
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
        if let Some((_, start)) = self.unit.paused.filter(|(paused, _)| *paused == slot)
            && self.resume(slot, reply)
        {
            self.unit.paused = None;
            self.clients[slot].is_asking = false;
            self.conclude(slot, start, reply);
            self.request_service();
            self.read_clock(clock);
        }
        loop {
            if self.unit.paused.is_some_and(|(paused, _)| paused == slot) {
                return Turn::TimeUp;
            } else if self.clients[slot].fate != Fate::Alive || self.news.shut_down {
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
            match input.batch(self.request_limits(slot)) {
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

    /// Whether nothing can refuse or hold up a command that only uses the keyspace.
    #[inline(always)]
    fn is_plain(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        checks: Checks,
    ) -> bool {
        (checks.is_empty() || self.passes(checks, slot, command, args)) && !self.lacks_room(command)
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
        self.monitoring.start_batch(self.now_us);
        let (mut executed, mut checks) = (0, self.checks_for(slot));
        while let Some(&command) = commands[..batch.len()].get(executed) {
            let mut args = Args(batch.request(executed));
            executed += 1;
            match command {
                Some(command)
                    if !command.needs_care && self.is_plain(slot, command, &args, checks) =>
                {
                    let first = executed - 1;
                    loop {
                        self.call_plain(slot, command, &args, reply);
                        let next = commands.get(executed).copied().flatten();
                        if !next.is_some_and(|next| std::ptr::eq(next, command))
                            || command.may_be_slow
                            || reply.len() >= OUTPUT_THRESHOLD
                        {
                            break;
                        }
                        args = Args(batch.request(executed));
                        if !self.is_plain(slot, command, &args, checks) {
                            break;
                        }
                        executed += 1;
                    }
                    self.end_run(slot, command, &batch, first..executed);
                }
                Some(command)
                    if self.are_writes_paused() && self.is_held_by_pause(slot, command, &args) =>
                {
                    self.clients[slot].suspension = Some(Suspension::Paused);
                    executed -= 1;
                    break;
                }
                Some(command) if self.must_wait(slot, command) => {
                    self.clients[slot].suspension = Some(Suspension::Gated);
                    self.gated.push(slot);
                    executed -= 1;
                    break;
                }
                Some(command)
                    if (command.may_write
                        || command.is_exec
                        || command.flags.contains(Flags::DENYOOM))
                        && !self.make_room(slot, clock, deadline) =>
                {
                    executed -= 1;
                    break;
                }
                _ => {
                    self.call_guarded(slot, command, &args, reply);
                    checks = self.checks_for(slot);
                    if std::mem::take(&mut self.unit.was_slow) {
                        self.set_time(self.monitoring.lap_us());
                        break;
                    }
                    let client = &self.clients[slot];
                    if client.fate != Fate::Alive
                        || client.suspension.is_some()
                        || self.news.shut_down
                        || self.is_busy()
                    {
                        break;
                    }
                }
            }
            // After a slow command the time is stale: a deadline set from it would be early, and
            // the client would seem to have been idle.
            if command.is_some_and(|command| command.may_be_slow) {
                self.set_time(self.monitoring.lap_us());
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
}
