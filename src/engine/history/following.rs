//! Applying a master's stream, and passing it on byte for byte.

use super::replay::{LIMITS, names_of};

use crate::engine::dispatch::TURN_US;
use crate::engine::monitoring::Origin;
use crate::engine::{
    Args, ClientSlot, Clock, Engine, Gate, Peer, Registered, Relation, ReplayError, Replayed,
};
use crate::keyspace::ExpiryMode;
use crate::resp::{BATCH, Batch, Input, Mark, Output, Stored};

/// The engine's side of a link to a master.
pub struct Follower {
    pub slot: ClientSlot,
    /// Whether the master has asked how far its stream is applied.
    pub is_asked: bool,
    /// From its `MULTI` on. Nothing of it is applied or passed on before its `EXEC`.
    transaction: Stored,
    reply: Output,
}

impl Follower {
    pub fn is_in_transaction(&self) -> bool {
        !self.transaction.batch().is_empty()
    }
}

impl<S> Engine<S> {
    /// For a stream that goes on where the replicas' feed ends.
    pub fn start_following(&mut self, peer: Peer) -> Follower {
        let slot = self.internal_client();
        let client = &mut self.clients[slot];
        (client.peer, client.relation) = (peer, Relation::Master);
        client.db = self.propagation.replicas.db.unwrap_or(0);
        Follower { slot, is_asked: false, transaction: Stored::default(), reply: Output::default() }
    }

    /// Applies whole requests for one turn, and says whether more are waiting. After an error the
    /// data may not be what the master's ever was.
    pub fn follow(
        &mut self,
        follower: &mut Follower,
        input: &mut Input,
        clock: &impl Clock,
    ) -> Result<bool, ReplayError> {
        self.read_clock(clock);
        self.clients[follower.slot].last_active = self.keyspace.now();
        self.keyspace.select(self.clients[follower.slot].db);
        self.keyspace.usage.set_touching(true);
        // The master has judged all this already, and sends a delete for each key that expires.
        self.keyspace.set_expiry_mode(ExpiryMode::Ignore);
        let gate = std::mem::replace(&mut self.gate, Gate::Open);
        let longest = std::mem::replace(&mut self.config.proto_max_bulk_len, usize::MAX);
        let outcome = self.follow_batches(follower, input, clock);
        if outcome.is_err() {
            self.finish_unit(follower.slot, follower.reply.mark(), &mut follower.reply);
        }
        (self.gate, self.config.proto_max_bulk_len) = (gate, longest);
        self.keyspace.set_expiry_mode(self.expiry_mode());
        self.propagation.replicas.db = Some(self.clients[follower.slot].db);
        outcome
    }

    fn follow_batches(
        &mut self,
        follower: &mut Follower,
        input: &mut Input,
        clock: &impl Clock,
    ) -> Result<bool, ReplayError> {
        let deadline = self.now_us + TURN_US;
        while !input.is_idle() && self.now_us < deadline {
            let batch = input.batch(LIMITS).map_err(|_| ReplayError::Malformed)?;
            if batch.is_empty() {
                return Ok(false);
            }
            if !self.make_room(follower.slot, clock, deadline) {
                break;
            }
            self.follow_batch(follower, batch)?;
            let count = batch.len();
            self.clients[follower.slot].commands += count as u64;
            input.consume(count);
            self.read_clock(clock);
        }
        Ok(!input.is_idle())
    }

    fn follow_batch(
        &mut self,
        follower: &mut Follower,
        batch: Batch<'_>,
    ) -> Result<(), ReplayError> {
        let mut commands = [None; BATCH];
        self.prepare(batch, &mut commands);
        self.monitoring.start_batch(self.now_us);
        let (slot, start) = (follower.slot, follower.reply.mark());
        let mut first = 0;
        for (index, resolved) in commands[..batch.len()].iter().enumerate() {
            let args = Args(batch.request(index));
            let (command, kind) = self.judge_replayed(&args, *resolved)?;
            let is_open = follower.is_in_transaction();
            if kind == Replayed::Exec && is_open {
                self.follow_transaction(follower)?;
            } else if kind == Replayed::Multi || is_open {
                follower.transaction.push(&args);
                first = index + 1;
                continue;
            } else if kind == Replayed::Write && !self.monitoring.is_exact {
                self.perform(slot, command, &args, &mut follower.reply);
                check_reply(&args, &mut follower.reply, start)?;
                let next = commands.get(index + 1).copied().flatten();
                if !next.is_some_and(|next| std::ptr::eq(next, command)) || command.may_be_slow {
                    self.end_run(slot, command, &batch, first..index + 1);
                    first = index + 1;
                }
            } else {
                self.follow_one(follower, command, kind, &args)?;
            }
            if kind != Replayed::Write || self.monitoring.is_exact {
                first = index + 1;
            }
            self.propagation.replicas.request(&args);
            self.block_request = None;
            if self.is_observed || self.unit.is_atomic {
                self.finish_unit(slot, start, &mut follower.reply);
            }
        }
        follower.reply.clear();
        let last = commands[batch.len() - 1];
        self.clients[slot].last_command = last.map(|command| command.full_name.as_str());
        Ok(())
    }

    fn follow_transaction(&mut self, follower: &mut Follower) -> Result<(), ReplayError> {
        let mut transaction = std::mem::take(&mut follower.transaction);
        let batch = transaction.batch();
        let requests = || (0..batch.len()).map(|index| Args(batch.request(index)));
        self.unit.is_atomic = true;
        let applied = requests().try_for_each(|args| {
            let (command, kind) = self.judge_replayed(&args, self.commands.resolve(&args))?;
            self.follow_one(follower, command, kind, &args)
        });
        applied?;
        requests().for_each(|args| self.propagation.replicas.request(&args));
        transaction.clear();
        follower.transaction = transaction;
        Ok(())
    }

    fn follow_one(
        &mut self,
        follower: &mut Follower,
        command: &Registered<S>,
        kind: Replayed,
        args: &Args<'_>,
    ) -> Result<(), ReplayError> {
        let (slot, start) = (follower.slot, follower.reply.mark());
        match kind {
            Replayed::Write | Replayed::Select | Replayed::Message => {
                self.perform_timed(slot, command, args, &mut follower.reply, Origin::Client);
                self.keyspace.select(self.clients[slot].db);
                self.block_request = None;
                return check_reply(args, &mut follower.reply, start);
            }
            Replayed::Script => return self.replay_script(slot, command, args),
            Replayed::Question => follower.is_asked = true,
            Replayed::Multi | Replayed::Exec | Replayed::Ping => {}
        }
        Ok(())
    }
}

/// Drops the reply, unless it is an error.
#[inline]
fn check_reply(args: &Args<'_>, reply: &mut Output, start: Mark) -> Result<(), ReplayError> {
    if let Some([b'-', text @ ..]) = reply.contiguous() {
        let (name, first) = names_of(args);
        let cause = String::from_utf8_lossy(text.trim_ascii_end()).into();
        reply.rewind(start);
        return Err(ReplayError::Failed { name, first, cause });
    }
    reply.rewind(start);
    Ok(())
}
