//! Clients that wait: for the log to have their writes, for writes to be let in, or for an event.

use crate::engine::{ClientSlot, CmdError, CmdResult, Engine, ReplyMode, ServerCx, Targets};
use crate::resp::{Mark, Output};

/// Which commands the subsystems let run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Gate {
    #[default]
    Open,
    WritesWait,
    WritesRefused(CmdError),
    Loading,
}

/// Why a client runs no commands for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspension {
    /// Its next command is a write, and writes wait.
    Gated,
    /// Its command ends when the server has done what it asked for.
    Working,
    /// Its command waits for something that may never happen, so it ends if the client leaves.
    Blocked,
    /// Its next command waits for a pause to end, and is dropped if the client leaves.
    Paused,
}

impl Suspension {
    /// Whether it can last so long that the client may give up.
    #[inline]
    pub fn is_open_ended(self) -> bool {
        matches!(self, Self::Blocked | Self::Paused)
    }
}

/// What keeps a client's output from being sent.
#[derive(Debug, Default)]
pub struct Hold {
    /// The offset in the propagated stream that must be logged first.
    until: Option<u64>,
    /// Runs of replies to writes: where each starts and ends, and how many replies it has.
    acknowledgements: Vec<(Mark, Mark, usize)>,
}

impl Hold {
    #[inline]
    pub fn is_active(&self) -> bool {
        self.until.is_some()
    }

    #[inline]
    pub(in crate::engine) fn note_acknowledgement(&mut self, start: Mark, end: Mark) {
        match self.acknowledgements.last_mut() {
            Some((_, last_end, count)) if *last_end == start => {
                (*last_end, *count) = (end, *count + 1)
            }
            _ => self.acknowledgements.push((start, end, 1)),
        }
    }
}

/// Looks at whether a suspended command is over, and if so writes its reply. The flag says that
/// its time is up, and then it must be over.
type Check<S> = Box<dyn FnMut(&Engine<S>, &mut Output, bool) -> Option<CmdResult>>;

pub(in crate::engine) struct Wait<S: 'static> {
    pub slot: ClientSlot,
    /// In Unix milliseconds.
    deadline: Option<i64>,
    answered: bool,
    check: Check<S>,
}

impl<S> ServerCx<'_, S> {
    /// Leaves the running command unanswered until `check` gives its outcome.
    pub fn suspend(
        &mut self,
        suspension: Suspension,
        deadline: Option<i64>,
        mut check: impl FnMut(&Engine<S>, &mut Output, bool) -> Option<CmdResult> + 'static,
    ) {
        if self.engine.is_atomic() && !self.engine.is_busy() {
            // Nothing can happen inside a transaction or script, so the time is up at once.
            if let Some(Err(error)) = check(self.engine, self.reply, true) {
                self.engine.reply_error(self.reply, &error);
            }
            return;
        }
        self.client().suspension = Some(suspension);
        let answered = self.client().reply_mode == ReplyMode::On;
        self.engine.waits.push(Wait {
            slot: self.slot,
            deadline,
            answered,
            check: Box::new(check),
        });
        self.engine.request_service();
    }
}

impl<S> Engine<S> {
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Fails if writes are refused, for a command that writes without being flagged so.
    #[inline]
    pub fn check_gate(&self) -> CmdResult {
        if let Gate::WritesRefused(error) = &self.gate { Err(error.clone()) } else { Ok(()) }
    }

    pub fn set_gate(&mut self, for_storage: Gate) {
        self.storage_gate = for_storage;
        let gate = self.combined_gate();
        if gate != Gate::WritesWait {
            for slot in self.gated.drain(..) {
                self.clients[slot].suspension = None;
                self.news.wake.push(slot);
            }
        }
        self.gate = gate;
    }

    /// Holds the client's output until all that has been propagated so far is logged.
    #[inline]
    pub(in crate::engine) fn hold(&mut self, slot: ClientSlot) {
        let offset = self.propagation.log.offset();
        let hold = &mut self.clients[slot].hold;
        if offset <= self.logged {
            hold.acknowledgements.clear();
        } else if hold.until.replace(offset).is_none() {
            self.held.push(slot);
        }
    }

    /// The offset that the log must reach before what has been written so far is acknowledged.
    pub fn awaited_offset(&self) -> u64 {
        let is_logging = self.propagation.wanted.contains(Targets::LOG);
        if is_logging { self.propagation.log.offset() } else { 0 }
    }

    pub fn is_logged(&self, offset: u64) -> bool {
        offset <= self.logged
    }

    /// Lets go of the output that waited for the stream up to `offset`.
    pub fn release(&mut self, offset: u64) {
        self.logged = offset;
        let (clients, wake) = (&mut self.clients, &mut self.news.wake);
        wake.extend(self.held.extract_if(.., |slot| {
            let hold = &mut clients[*slot].hold;
            hold.until
                .take_if(|until| *until <= offset)
                .map(|_| hold.acknowledgements.clear())
                .is_some()
        }));
    }

    /// Lets go of all held output, with `error` in place of each reply to a write.
    pub fn fail_held(&mut self, error: &CmdError) {
        let text = error.to_string();
        for slot in self.held.drain(..) {
            let client = &mut self.clients[slot];
            for (start, end, count) in
                std::mem::take(&mut client.hold).acknowledgements.into_iter().rev()
            {
                client.output.replace(start, end, |out| (0..count).for_each(|_| out.error(&text)));
                self.stats.count_errors(&text, count as u64);
            }
            self.news.wake.push(slot);
        }
    }

    /// Ends the suspended commands whose event has come or whose time is up.
    pub fn check_waits(&mut self) {
        self.end_due_pauses();
        self.time_out_blocked();
        let mut waits = std::mem::take(&mut self.waits);
        waits.retain_mut(|wait| {
            let timed_out = wait.deadline.is_some_and(|deadline| deadline < self.now_us / 1000);
            !self.try_ending(wait.slot, wait.answered, |engine, reply| {
                (wait.check)(engine, reply, timed_out)
            })
        });
        self.waits = waits;
    }

    /// Ends a blocked wait as if its time were up, or with `error`. Says if there was one.
    pub(in crate::engine) fn interrupt_wait(
        &mut self,
        slot: ClientSlot,
        error: Option<CmdError>,
    ) -> bool {
        let is_blocked = self.clients[slot].suspension == Some(Suspension::Blocked);
        let Some(index) = self.waits.iter().position(|wait| is_blocked && wait.slot == slot) else {
            return false;
        };
        let mut wait = self.waits.remove(index);
        self.try_ending(slot, wait.answered, |engine, reply| {
            error.map(Err).or_else(|| (wait.check)(engine, reply, true))
        })
    }

    fn try_ending(
        &mut self,
        slot: ClientSlot,
        answered: bool,
        check: impl FnOnce(&Self, &mut Output) -> Option<CmdResult>,
    ) -> bool {
        let mut reply = std::mem::take(&mut self.clients[slot].output);
        let start = reply.mark();
        let outcome = check(self, &mut reply);
        if let Some(Err(error)) = &outcome {
            self.reply_error(&mut reply, error);
        }
        if !answered {
            reply.rewind(start);
        }
        let client = &mut self.clients[slot];
        client.output = reply;
        if outcome.is_some() {
            (client.suspension, client.last_active) = (None, self.now_us / 1000);
            self.news.wake.push(slot);
        }
        outcome.is_some()
    }

    /// When [`Self::check_waits`] next has a timeout to act on, in Unix milliseconds.
    pub fn next_timeout(&self) -> Option<i64> {
        let deadlines =
            self.waits.iter().filter_map(|wait| wait.deadline).chain(self.blocking.next_deadline());
        deadlines.chain(self.pauses.deadlines()).min().map(|deadline| deadline.saturating_add(1))
    }

    /// How many clients are blocked with a time at which something happens.
    pub fn clients_with_timeouts(&self) -> usize {
        self.waits.iter().filter(|wait| wait.deadline.is_some()).count() + self.blocking.alarms()
    }

    pub(in crate::engine) fn stop_waiting(&mut self, slot: ClientSlot) {
        if self.clients[slot].is_waiting() {
            self.held.retain(|&other| other != slot);
            self.gated.retain(|&other| other != slot);
            self.waits.retain(|wait| wait.slot != slot);
        }
    }
}
