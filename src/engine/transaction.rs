//! `MULTI` and `EXEC`.

use super::acl::Occasion;
use super::dispatch::OUTPUT_THRESHOLD;
use super::{
    Args, ClientSlot, CmdError, CmdResult, CommandTable, Engine, Flags, Registered, ServerCx,
};
use crate::resp::{BATCH, Output, Stored};

#[derive(Debug, Default)]
pub struct Transaction {
    is_open: bool,
    /// A command was refused instead of queued.
    is_spoiled: bool,
    may_write: bool,
    writes: bool,
    needs_memory: bool,
    uses_data: bool,
    may_be_slow: bool,
    /// The commands' numbers in the table, beside their requests.
    commands: Vec<u16>,
    requests: Stored,
}

impl Transaction {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn queued(&self) -> usize {
        self.commands.len()
    }

    /// The memory that the queued commands hold.
    #[inline]
    pub fn size(&self) -> usize {
        self.requests.size()
    }

    pub(super) fn command_numbers(&self) -> &[u16] {
        &self.commands
    }

    pub(super) fn may_write(&self) -> bool {
        self.may_write
    }

    pub(super) fn writes(&self) -> bool {
        self.writes
    }

    pub(super) fn needs_memory(&self) -> bool {
        self.needs_memory
    }

    /// Whether any of its commands needs the data to be loaded and current.
    pub(super) fn uses_data(&self) -> bool {
        self.uses_data
    }

    pub(super) fn commands<'a, S>(
        &'a self,
        table: &'a CommandTable<S>,
    ) -> impl Iterator<Item = (&'a Registered<S>, Args<'a>)> {
        let request = |index| Args(self.requests.batch().request(index));
        self.commands
            .iter()
            .enumerate()
            .map(move |(index, &it)| (table.by_number(it), request(index)))
    }

    pub(super) fn spoil(&mut self) {
        self.is_spoiled = self.is_open;
    }

    #[inline]
    pub(super) fn queue<S>(
        &mut self,
        command: &Registered<S>,
        args: &Args<'_>,
        reply: &mut Output,
    ) {
        if !self.is_spoiled {
            self.may_write |= command.may_write;
            self.writes |= command.flags.contains(Flags::WRITE);
            self.needs_memory |= command.flags.contains(Flags::DENYOOM);
            self.uses_data |= !command.flags.contains(Flags::LOADING | Flags::STALE);
            self.may_be_slow |= command.may_be_slow || self.commands.len() >= BATCH;
            self.commands.push(command.number);
            self.requests.push(args);
        }
        reply.copy(b"+QUEUED\r\n");
    }

    #[inline]
    fn close(&mut self) {
        self.commands.clear();
        self.commands.shrink_to(256);
        self.requests.clear();
        (self.is_open, self.is_spoiled, self.may_be_slow) = Default::default();
        (self.may_write, self.writes, self.needs_memory, self.uses_data) = Default::default();
    }
}

impl<S> Engine<S> {
    /// Drops the client's transaction, if it has one, and its watches.
    pub fn discard(&mut self, slot: ClientSlot) {
        self.clients[slot].transaction.close();
        self.unwatch(slot);
    }
}

impl<S> ServerCx<'_, S> {
    pub fn open_transaction(&mut self) -> CmdResult {
        let was_open = std::mem::replace(&mut self.client().transaction.is_open, true);
        if was_open { Err(CmdError::NestedMulti) } else { Ok(()) }
    }

    pub fn execute_transaction(&mut self) -> CmdResult {
        let Transaction { is_open, is_spoiled, .. } = self.client().transaction;
        if !is_open {
            return Err(CmdError::ExecWithoutMulti);
        } else if is_spoiled {
            self.engine.discard(self.slot);
            return Err(CmdError::ExecAborted);
        } else if self.engine.is_watch_tripped(self.slot) {
            self.engine.discard(self.slot);
            self.reply.null_array();
            return Ok(());
        }
        self.engine.unwatch(self.slot);
        let transaction = std::mem::take(&mut self.client().transaction);
        self.reply.array(transaction.queued());
        self.begin_atomic();
        self.engine.unit.was_slow = transaction.may_be_slow;
        self.run_queued(transaction, 0)
    }

    fn run_queued(&mut self, mut transaction: Transaction, first: usize) -> CmdResult {
        let start = self.reply.mark();
        for (index, &number) in transaction.commands.iter().enumerate().skip(first) {
            let args = Args(transaction.requests.batch().request(index));
            let command = self.engine.commands.by_number(number);
            match self.engine.authorize(self.slot, command, &args, Occasion::Exec) {
                Ok(()) => self.engine.call_nested(self.slot, command, &args, self.reply),
                Err(error) => self.engine.reject(Some(command), &error, self.reply),
            }
            if self.engine.is_busy() {
                self.pause(move |cx| cx.run_queued(transaction, index + 1));
                return Ok(());
            } else if self.reply.len() >= OUTPUT_THRESHOLD {
                self.engine.limit_growing_reply(self.slot, start, self.reply);
            }
        }
        transaction.close();
        self.client().transaction = transaction;
        Ok(())
    }
}
