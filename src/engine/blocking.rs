//! Commands that wait for a key to have something for them.
//!
//! A blocked command is kept whole, and runs again once one of its keys holds its type. That
//! happens right after the unit that made it so, for the longest waiter first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::key_map::KeyMap;
use super::{Args, ClientSlot, CmdError, Engine, Registered, ReplyMode, Suspension};
use crate::collections::table::Key;
use crate::keyspace::AnyView;
use crate::resp::Stored;

/// The type of value that a command waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Awaited {
    List,
    SortedSet,
}

/// What a handler that found nothing asks to wait for. It also writes the reply for where it
/// cannot wait: in a transaction or a script.
#[derive(Clone, Debug)]
pub struct Block {
    /// The indexes of the words that are the keys.
    pub keys: Range<usize>,
    pub awaited: Awaited,
    /// In Unix milliseconds.
    pub deadline: Option<i64>,
}

#[derive(Debug)]
pub struct Blocked {
    block: Block,
    command: u16,
    request: Stored,
    /// Its place in every queue.
    ticket: u64,
    is_answered: bool,
}

#[derive(Debug, Default)]
struct Queue {
    /// By type first, so that writes to a key never step over those who wait for another type.
    waiters: BTreeMap<(Awaited, u64), ClientSlot>,
    is_ready: bool,
}

#[derive(Debug, Default)]
pub(super) struct Blocking {
    queues: KeyMap<Queue>,
    ready: VecDeque<(usize, Box<[u8]>)>,
    deadlines: BTreeSet<(i64, ClientSlot)>,
    last_ticket: u64,
}

impl Blocking {
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.queues.is_empty()
    }

    #[inline]
    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn next_deadline(&self) -> Option<i64> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    #[inline]
    pub fn note_change(&mut self, db: usize, key: &[u8]) {
        if self
            .queues
            .get_mut(db, key)
            .is_some_and(|queue| !std::mem::replace(&mut queue.is_ready, true))
        {
            self.ready.push_back((db, key.into()));
        }
    }

    pub fn note_swap(&mut self, db: usize) {
        let mut keys: Vec<_> = (self.queues.in_db(db))
            .map(|(key, queue)| (queue.waiters.keys().next().copied(), Box::<[u8]>::from(key)))
            .collect();
        keys.sort_unstable();
        keys.iter().for_each(|(_, key)| self.note_change(db, key));
    }
}

impl<S> Engine<S> {
    pub fn blocking_keys(&self) -> usize {
        self.blocking.queues.len()
    }

    pub(super) fn block(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        block: Block,
    ) {
        let (client, blocking) = (&mut self.clients[slot], &mut self.blocking);
        blocking.last_ticket += 1;
        let (ticket, mut request) = (blocking.last_ticket, Stored::default());
        for index in block.keys.clone() {
            let queue = blocking.queues.get_or_default(client.db, args.word(index));
            queue.waiters.insert((block.awaited, ticket), slot);
        }
        if let Some(deadline) = block.deadline {
            // The server sleeps until the earliest deadline that it knows of.
            self.service_requested |= blocking.next_deadline().is_none_or(|next| deadline < next);
            blocking.deadlines.insert((deadline, slot));
        }
        request.push(args);
        let is_answered = client.reply_mode == ReplyMode::On;
        client.blocked = Some(Box::new(Blocked {
            block,
            command: command.number,
            request,
            ticket,
            is_answered,
        }));
        client.suspension = Some(Suspension::Blocked);
        self.refresh_observers();
    }

    /// Takes the client out of its queues, and has it woken.
    pub(super) fn dequeue(&mut self, slot: ClientSlot) -> Option<Box<Blocked>> {
        let client = &mut self.clients[slot];
        let blocked = client.blocked.take()?;
        let request = blocked.request.batch().request(0);
        for index in blocked.block.keys.clone() {
            self.blocking.queues.shrink(client.db, request.word(index), |queue| {
                queue.waiters.remove(&(blocked.block.awaited, blocked.ticket));
                queue.waiters.is_empty()
            });
        }
        if let Some(deadline) = blocked.block.deadline {
            self.blocking.deadlines.remove(&(deadline, slot));
        }
        (client.suspension, client.last_active) = (None, self.keyspace.now());
        self.news.wake.push(slot);
        self.refresh_observers();
        Some(blocked)
    }

    /// Runs the commands that can now succeed, which may make further keys ready.
    #[inline(never)]
    pub(super) fn serve_blocked(&mut self) {
        let home = self.keyspace.selected();
        while let Some((db, key)) = self.blocking.ready.pop_front() {
            if let Some(queue) = self.blocking.queues.get_mut(db, &key) {
                queue.is_ready = false;
            }
            self.keyspace.select(db);
            while let Some(slot) = self.first_served_by(db, &key) {
                self.serve(slot);
            }
        }
        self.keyspace.select(home);
    }

    fn first_served_by(&mut self, db: usize, key: &[u8]) -> Option<ClientSlot> {
        let queue = self.blocking.queues.get_mut(db, key)?;
        let held = match self.keyspace.peek(Key::new(key))?.value() {
            AnyView::List(_) => Awaited::List,
            AnyView::SortedSet(_) => Awaited::SortedSet,
            _ => return None,
        };
        queue.waiters.range((held, 0)..=(held, u64::MAX)).next().map(|(_, slot)| *slot)
    }

    /// Runs a blocked command again, as a unit of its own.
    fn serve(&mut self, slot: ClientSlot) {
        let blocked = self.dequeue(slot).expect("it was in a queue");
        let command = self.commands.by_number(blocked.command);
        let mut reply = self.take_output(slot);
        let start = reply.mark();
        self.perform(slot, command, &Args(blocked.request.batch().request(0)), &mut reply);
        debug_assert!(self.block_request.is_none(), "a key of its type is never empty");
        // It was counted when it blocked.
        self.stats.commands -= 1;
        if !blocked.is_answered {
            reply.rewind(start);
        }
        self.acknowledge(slot, start, &reply);
        self.put_output(slot, reply);
    }

    /// Ends a blocked command as if its time were up, or with `error`. Says if there was one.
    ///
    /// This can happen amid another client's transaction, so it leaves the running unit alone.
    pub fn unblock(&mut self, slot: ClientSlot, error: Option<CmdError>) -> bool {
        let Some(blocked) = self.dequeue(slot) else { return self.interrupt_wait(slot, error) };
        if blocked.is_answered {
            let mut reply = self.take_output(slot);
            match error {
                Some(error) => self.reply_error(&mut reply, &error),
                None => reply.null_array(),
            }
            self.put_output(slot, reply);
        }
        true
    }

    pub(super) fn time_out_blocked(&mut self) {
        while let Some(&(deadline, slot)) = self.blocking.deadlines.first()
            && deadline < self.now_us / 1000
        {
            self.unblock(slot, None);
        }
    }
}
