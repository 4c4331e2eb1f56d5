//! Running a stream of propagated commands.

use crate::engine::plan::Resolved;
use crate::engine::{Args, ClientSlot, Engine, Registered, Replayed, quoted};
use crate::resp::{BATCH, Input, Limits, Output};

/// Why a stream cannot be reproduced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("it is not a series of whole commands")]
    Malformed,
    #[error("Ruddle cannot replay the command {name:?} (first argument {first:?})")]
    Unsupported { name: Box<str>, first: Box<str> },
    #[error("the command {name:?} (first argument {first:?}) fails: {cause}")]
    Failed { name: Box<str>, first: Box<str>, cause: Box<str> },
    #[error("a script fails: {0:?}")]
    Script(Box<str>),
}

pub(in crate::engine) const LIMITS: Limits =
    Limits { max_bulk_len: usize::MAX, authenticated: true };

pub(in crate::engine) fn names_of(args: &Args<'_>) -> (Box<str>, Box<str>) {
    (quoted(args.word(0)), quoted(args.get(1).unwrap_or_default()))
}

impl<S> Engine<S> {
    #[inline]
    pub(in crate::engine) fn judge_replayed(
        &self,
        args: &Args<'_>,
        resolved: Resolved<S>,
    ) -> Result<(&'static Registered<S>, Replayed), ReplayError> {
        let command = self.resolve_logged(args, resolved);
        let command = command.filter(|command| command.row.arity.allows(args.len()));
        command.and_then(|command| Some((command, command.replayed_as?))).ok_or_else(|| {
            let (name, first) = names_of(args);
            ReplayError::Unsupported { name, first }
        })
    }

    /// Runs whole commands and transactions for `slot`, and drops the replies. Only commands that
    /// succeeded are ever propagated, so an error means that the data would differ.
    pub fn replay(&mut self, slot: ClientSlot, input: &mut Input) -> Result<(), ReplayError> {
        let mut reply = Output::default();
        let start = reply.mark();
        self.keyspace.select(self.clients[slot].db);
        while !input.is_idle() {
            let batch = input.batch(LIMITS).ok().filter(|batch| !batch.is_empty());
            let batch = batch.ok_or(ReplayError::Malformed)?;
            let mut commands = [None; BATCH];
            self.prepare(batch, &mut commands);
            for (index, command) in commands[..batch.len()].iter().enumerate() {
                let args = Args(batch.request(index));
                match self.judge_replayed(&args, *command)? {
                    (command, Replayed::Write | Replayed::Select) => {
                        if let Err(error) = self.invoke(slot, command, &args, &mut reply) {
                            let ((name, first), cause) =
                                (names_of(&args), error.to_string().into());
                            return Err(ReplayError::Failed { name, first, cause });
                        }
                        self.keyspace.select(self.clients[slot].db);
                        reply.rewind(start);
                        self.block_request = None;
                    }
                    (command, Replayed::Script) => {
                        let replayed = self.replay_script(slot, command, &args);
                        self.finish_unit(slot, start, &mut reply);
                        replayed?;
                    }
                    // Nobody sees the data before the whole stream has run, or hears a message.
                    _ => {}
                }
            }
            let count = batch.len();
            input.consume(count);
        }
        Ok(())
    }

    /// A script was logged whatever it returned, so its own error replies pass. The server's
    /// general ones do not, as they may stem from a command that only Ruddle lacks.
    pub(in crate::engine) fn replay_script(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> Result<(), ReplayError> {
        let mut reply = Output::default();
        self.call_nested(slot, command, args, &mut reply);
        while !self.resume(slot, &mut reply) {}
        let reply = reply.take_bytes();
        if reply.starts_with(b"-ERR ") || reply.starts_with(b"-NOSCRIPT ") {
            return Err(ReplayError::Script(quoted(reply[1..].trim_ascii_end())));
        }
        Ok(())
    }
}
