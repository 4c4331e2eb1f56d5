//! Commands that wait for a key to have something for them.
//!
//! A blocked command is kept whole, and runs again once one of its keys holds its type. That
//! happens right after the unit that made it so, for the longest waiter first. A stream can
//! exist and have nothing for a command, which then waits on in its place.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::key_map::KeyMap;
use crate::collections::table::Key;
use crate::engine::acl::Occasion;
use crate::engine::clients::memory::size_of_name;
use crate::engine::{
    Args, ClientSlot, CmdError, CommandTable, Engine, Fate, Gate, Registered, ReplyMode, Suspension,
};
use crate::keyspace::AnyView;
use crate::resp::Stored;

/// The type of value that a command waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Awaited {
    List,
    SortedSet,
    Stream,
    /// A stream's consumer group. Its reader also runs, and fails, when the stream goes.
    Group,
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
    /// When to run the command again though no key has changed.
    pub retry_at: Option<i64>,
    /// Words whose meaning depends on the moment, by rising index, with what they mean now.
    pub pinned: Vec<(usize, Box<[u8]>)>,
}

impl Block {
    pub fn new(keys: Range<usize>, awaited: Awaited, deadline: Option<i64>) -> Self {
        Self { keys, awaited, deadline, retry_at: None, pinned: Vec::new() }
    }

    /// The last millisecond in which it needs no attention.
    fn alarm(&self) -> Option<i64> {
        self.deadline.into_iter().chain(self.retry_at.map(|at| at - 1)).min()
    }
}

#[derive(Debug)]
pub struct Blocked {
    block: Block,
    command: u16,
    request: Stored,
    /// Its place in every queue.
    ticket: u64,
    is_answered: bool,
    /// The memory that the request and its places in the queues hold.
    pub(in crate::engine) size: usize,
}

impl Blocked {
    pub(in crate::engine) fn request<'a, S>(
        &'a self,
        table: &'a CommandTable<S>,
    ) -> (&'a Registered<S>, Args<'a>) {
        (table.by_number(self.command), Args(self.request.batch().request(0)))
    }
}

#[derive(Debug, Default)]
struct Queue {
    /// By type first, so that writes to a key never step over those who wait for another type.
    waiters: BTreeMap<(Awaited, u64), ClientSlot>,
    is_ready: bool,
}

#[derive(Debug, Default)]
pub(in crate::engine) struct Blocking {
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

    pub fn alarms(&self) -> usize {
        self.deadlines.len()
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

    pub(in crate::engine) fn block(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        mut block: Block,
    ) {
        let (client, blocking) = (&mut self.clients[slot], &mut self.blocking);
        blocking.last_ticket += 1;
        let (ticket, mut request) = (blocking.last_ticket, Stored::default());
        for index in block.keys.clone() {
            let queue = blocking.queues.get_or_default(client.db, args.word(index));
            queue.waiters.insert((block.awaited, ticket), slot);
        }
        if block.pinned.is_empty() {
            request.push(args);
        } else {
            let mut pinned = std::mem::take(&mut block.pinned).into_iter().peekable();
            for (index, word) in args.words_from(0).enumerate() {
                let meaning = pinned.next_if(|(at, _)| *at == index);
                request.push_word(meaning.as_ref().map_or(word, |(_, meaning)| meaning));
            }
            request.end_request();
        }
        // The client's own copy of each name is in the request.
        let names = block.keys.clone().map(|index| args.word(index));
        let size = request.size() + names.map(|it| size_of_name(it) - it.len()).sum::<usize>();
        let alarm = block.alarm();
        let is_answered = client.reply_mode == ReplyMode::On;
        client.blocked = Some(Box::new(Blocked {
            block,
            command: command.number,
            request,
            ticket,
            is_answered,
            size,
        }));
        client.suspension = Some(Suspension::Blocked);
        self.set_alarm(slot, alarm);
        self.refresh_observers();
    }

    fn set_alarm(&mut self, slot: ClientSlot, alarm: Option<i64>) {
        if let Some(alarm) = alarm {
            // The server sleeps until the earliest deadline that it knows of.
            self.service_requested |= self.blocking.next_deadline().is_none_or(|next| alarm < next);
            self.blocking.deadlines.insert((alarm, slot));
        }
    }

    fn set_retry(&mut self, slot: ClientSlot, retry_at: Option<i64>) {
        let block = &mut self.clients[slot].blocked.as_mut().expect("it is in a queue").block;
        let old = block.alarm();
        block.retry_at = retry_at;
        let new = block.alarm();
        if new != old {
            old.inspect(|&old| _ = self.blocking.deadlines.remove(&(old, slot)));
            self.set_alarm(slot, new);
        }
    }

    /// Takes the client out of its queues, and has it woken.
    pub(in crate::engine) fn dequeue(&mut self, slot: ClientSlot) -> Option<Box<Blocked>> {
        let client = &mut self.clients[slot];
        let blocked = client.blocked.take()?;
        let request = blocked.request.batch().request(0);
        for index in blocked.block.keys.clone() {
            self.blocking.queues.shrink(client.db, request.word(index), |queue| {
                queue.waiters.remove(&(blocked.block.awaited, blocked.ticket));
                queue.waiters.is_empty()
            });
        }
        if let Some(deadline) = blocked.block.alarm() {
            self.blocking.deadlines.remove(&(deadline, slot));
        }
        (client.suspension, client.last_active) = (None, self.now_us / 1000);
        self.news.wake.push(slot);
        self.refresh_observers();
        Some(blocked)
    }

    /// Runs the commands that can now succeed, which may make further keys ready.
    #[inline(never)]
    pub(in crate::engine) fn serve_blocked(&mut self) {
        let home = self.keyspace.selected();
        while let Some((db, key)) = self.blocking.ready.pop_front() {
            if let Some(queue) = self.blocking.queues.get_mut(db, &key) {
                queue.is_ready = false;
            }
            self.keyspace.select(db);
            let mut passed = 0;
            while let Some((ticket, slot)) = self.next_served_by(db, &key, passed) {
                passed = ticket;
                if self.has_left.is_some_and(|has_left| has_left(&self.clients[slot].peer)) {
                    self.abandon_wait(slot);
                    self.news.wake.push(slot);
                } else {
                    self.serve(slot);
                }
            }
        }
        self.keyspace.select(home);
    }

    /// The ticket and slot of the first client after the ticket `passed` that the key concerns.
    fn next_served_by(&mut self, db: usize, key: &[u8], passed: u64) -> Option<(u64, ClientSlot)> {
        let queue = self.blocking.queues.get_mut(db, key)?;
        let held = match self.keyspace.peek(Key::new(key)).map(|item| item.value()) {
            Some(AnyView::List(_)) => Some(Awaited::List),
            Some(AnyView::SortedSet(_)) => Some(Awaited::SortedSet),
            Some(AnyView::Stream(_)) => Some(Awaited::Stream),
            _ => None,
        };
        (held.into_iter().chain([Awaited::Group]))
            .filter_map(|kind| queue.waiters.range((kind, passed + 1)..=(kind, u64::MAX)).next())
            .map(|(&(_, ticket), &slot)| (ticket, slot))
            .min()
    }

    /// Runs a blocked command again, as a unit of its own.
    fn serve(&mut self, slot: ClientSlot) {
        let blocked = self.clients[slot].blocked.take().expect("it is in a queue");
        let command = self.commands.by_number(blocked.command);
        let mut reply = self.take_output(slot);
        let start = reply.mark();
        let args = Args(blocked.request.batch().request(0));
        // Its user may have changed while it waited.
        match self.authorize(slot, command, &args, Occasion::Request) {
            Ok(()) => {
                self.perform_again(slot, command, &args, &mut reply);
                // It was counted when it blocked.
                self.stats.commands -= 1;
            }
            Err(error) => self.reject(Some(command), &error, &mut reply),
        }
        let again = self.block_request.take();
        let is_answered = blocked.is_answered && again.is_none();
        self.clients[slot].blocked = Some(blocked);
        match again {
            Some(block) => self.set_retry(slot, block.retry_at),
            None => drop(self.dequeue(slot)),
        }
        if !is_answered {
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
        self.stats.of(self.commands.by_number(blocked.command)).failed +=
            u64::from(error.is_some());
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

    /// Ends every blocked command with `error`, and closes the connections, which sends their
    /// clients to look for the new master.
    pub fn unblock_all(&mut self, error: &CmdError) {
        for slot in self.clients.slots() {
            if self.unblock(slot, Some(error.clone())) {
                self.clients[slot].fate = Fate::Closing;
            }
        }
    }

    pub(in crate::engine) fn time_out_blocked(&mut self) {
        while let Some(&(deadline, slot)) = self.blocking.deadlines.first()
            && deadline < self.now_us / 1000
        {
            let blocked = self.clients[slot].blocked.as_ref().expect("it has an alarm");
            if blocked.block.deadline == Some(deadline) {
                self.unblock(slot, None);
            } else {
                self.retry(slot);
            }
        }
    }

    /// Runs a command whose time to try again has come, or puts that off while no write can run.
    fn retry(&mut self, slot: ClientSlot) {
        const POSTPONEMENT_MS: i64 = 100;
        self.set_retry(slot, Some(self.now_us / 1000 + POSTPONEMENT_MS));
        if !self.is_atomic()
            && !self.is_busy()
            && self.gate == Gate::Open
            && !self.are_writes_paused()
        {
            let home = self.keyspace.selected();
            self.keyspace.select(self.clients[slot].db);
            self.serve(slot);
            self.keyspace.select(home);
            self.request_service();
        }
    }
}
