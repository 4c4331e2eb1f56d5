//! Running a stream of propagated commands.

use super::{Args, ClientSlot, CmdError, Engine, Flags, Registered, quoted};
use crate::resp::{BATCH, Input, Limits, Output};

/// Why a stream cannot be reproduced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReplayError {
    #[error("it is not a series of whole commands")]
    Malformed,
    #[error("Ruddle cannot replay the command {name:?} (first argument {first:?})")]
    Unsupported { name: Box<str>, first: Box<str> },
    #[error("the command {name:?} (first argument {first:?}) fails: {cause}")]
    Failed { name: Box<str>, first: Box<str>, cause: CmdError },
    #[error("a script fails: {0:?}")]
    Script(Box<str>),
}

/// Redis 6 and earlier can log a script in place of its writes.
fn is_scripting(args: &Args<'_>) -> bool {
    match &*args.keyword(0) {
        b"EVAL" | b"EVALSHA" => true,
        b"SCRIPT" => args.len() > 1 && matches!(&*args.keyword(1), b"LOAD" | b"FLUSH"),
        _ => false,
    }
}

impl<S> Engine<S> {
    /// Runs whole commands and transactions for `slot`, and drops the replies. Only commands that
    /// succeeded are ever propagated, so an error means that the data would differ.
    pub fn replay(&mut self, slot: ClientSlot, input: &mut Input) -> Result<(), ReplayError> {
        const LIMITS: Limits = Limits { max_bulk_len: usize::MAX, authenticated: true };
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
                let names = || (quoted(args.word(0)), quoted(args.get(1).unwrap_or_default()));
                match self.resolve_logged(&args, *command) {
                    Some(command)
                        if command.flags.contains(Flags::WRITE)
                            || command.row.is_caching()
                            || command.row.name == "select" =>
                    {
                        if let Err(cause) = self.invoke(slot, command, &args, &mut reply) {
                            let (name, first) = names();
                            return Err(ReplayError::Failed { name, first, cause });
                        }
                        self.keyspace.select(self.clients[slot].db);
                        reply.rewind(start);
                        self.block_request = None;
                    }
                    Some(command)
                        if is_scripting(&args) && command.row.arity.allows(args.len()) =>
                    {
                        self.replay_script(slot, command, &args)?;
                    }
                    // Nobody sees the data before the whole stream has run.
                    Some(command) if matches!(command.row.name, "multi" | "exec") => {}
                    _ => {
                        let (name, first) = names();
                        return Err(ReplayError::Unsupported { name, first });
                    }
                }
            }
            let count = batch.len();
            input.consume(count);
        }
        Ok(())
    }

    /// A script was logged whatever it returned, so its own error replies pass. The server's
    /// general ones do not, as they may stem from a command that only Ruddle lacks.
    fn replay_script(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
    ) -> Result<(), ReplayError> {
        let mut reply = Output::default();
        let start = reply.mark();
        self.call_nested(slot, command, args, &mut reply);
        while !self.resume(slot, &mut reply) {}
        self.finish_unit(slot, start, &mut reply);
        let reply = reply.take_bytes();
        if reply.starts_with(b"-ERR ") || reply.starts_with(b"-NOSCRIPT ") {
            return Err(ReplayError::Script(quoted(reply[1..].trim_ascii_end())));
        }
        Ok(())
    }
}
