//! Lending out clients' outputs, pushing to them, and the limits on what they hold.

use crate::config::BufferLimit;
use crate::engine::{Client, ClientSlot, Engine, Fate, Relation, ReplyMode};
use crate::resp::{Mark, Output};

impl Client {
    /// Whether its connection may send from its output.
    #[inline]
    pub fn may_send(&self) -> bool {
        !self.hold.is_active() && !self.is_running && self.fate != Fate::Killed
    }

    /// All that is unsent, in bytes.
    pub fn unsent(&self) -> usize {
        self.in_transit + self.output.len() + self.pushes.as_ref().map_or(0, |pushes| pushes.len())
    }

    /// Moves the pushes that have waited to the end of `output`, which is the client's.
    #[inline]
    pub(in crate::engine) fn take_pushes(&mut self, output: &mut Output) {
        if let Some(pushes) = self.pushes.take() {
            output.append(*pushes);
        }
    }
}

impl<S> Engine<S> {
    /// For writing replies to. [`Self::put_output`] must follow.
    #[inline]
    pub(in crate::engine) fn take_output(&mut self, slot: ClientSlot) -> Output {
        let client = &mut self.clients[slot];
        let mut output = std::mem::take(&mut client.output);
        client.output.protocol = output.protocol;
        output.borrow_buffer(&mut self.spare_buffers);
        if !std::mem::replace(&mut client.is_running, true) {
            client.take_pushes(&mut output);
        }
        output
    }

    #[inline]
    pub(in crate::engine) fn put_output(&mut self, slot: ClientSlot, mut output: Output) {
        let paused = self.unit.paused.map(|(paused, _)| paused);
        let client = &mut self.clients[slot];
        // Half a reply is neither sent nor held: the log waits for the unit, not the unit for it.
        if paused != Some(slot) {
            client.is_running = false;
            client.take_pushes(&mut output);
            // The turn may have ended by turning the log off, and its writes wait all the same.
            if std::mem::take(&mut client.wrote)
                || (self.holds_reads && paused.is_none() && !output.is_empty())
            {
                self.hold(slot);
            }
        }
        output.return_buffer(&mut self.spare_buffers);
        self.clients[slot].output = output;
    }

    /// Sends a client something that it did not ask for with its present command.
    ///
    /// A push to the running client follows its reply. One to a client whose output is held waits
    /// beside it, or a steady stream of them would keep that output held for ever.
    #[inline]
    pub fn push(&mut self, slot: ClientSlot, write: impl FnOnce(&mut Output)) {
        let client = &mut self.clients[slot];
        // A replica is sent only the stream, even if some client redirects its invalidations there.
        if client.fate != Fate::Alive || client.relation != Relation::Client {
            return;
        } else if client.may_send() && client.pushes.is_none() && !self.holds_reads {
            if client.output.is_empty() {
                client.output.borrow_buffer(&mut self.spare_buffers);
                self.news.wake.push(slot);
            }
            write(&mut client.output);
        } else {
            if client.pushes.is_none() && client.may_send() {
                self.news.wake.push(slot);
            }
            let pushes = client.pushes.get_or_insert_default();
            pushes.protocol = client.output.protocol;
            write(pushes);
        }
        self.enforce_output_limit(slot);
    }

    /// What the client's connection should send now.
    #[inline]
    pub fn sendable(&mut self, slot: ClientSlot) -> Option<&Output> {
        let client = &self.clients[slot];
        if client.pushes.is_some() && client.may_send() && client.output.is_empty() {
            let output = self.take_output(slot);
            self.put_output(slot, output);
        }
        let client = &self.clients[slot];
        (client.may_send() && !client.output.is_empty()).then_some(&client.output)
    }

    /// Accounts for bytes of a client's output that its socket has taken.
    #[inline]
    pub fn note_sent(&mut self, slot: ClientSlot, count: usize) {
        self.clients[slot].output.advance(count);
        self.count_sent(slot, count);
    }

    /// Removes all of what [`Self::sendable`] gave, for another thread to send.
    pub fn take_to_send(&mut self, slot: ClientSlot) -> Output {
        let own = &mut self.clients[slot].output;
        let output = std::mem::take(own);
        own.protocol = output.protocol;
        self.count_sent(slot, output.len());
        output
    }

    /// Says how much that thread still holds, which counts against the limits.
    #[inline]
    pub fn note_in_transit(&mut self, slot: ClientSlot, count: usize) {
        let client = &mut self.clients[slot];
        if std::mem::replace(&mut client.in_transit, count) != count {
            client.last_active = self.now_us / 1000;
            self.enforce_total_limit(slot);
        }
    }

    #[inline]
    fn count_sent(&mut self, slot: ClientSlot, count: usize) {
        let client = &mut self.clients[slot];
        client.output.return_buffer(&mut self.spare_buffers);
        client.bytes_out += count as u64;
        client.last_active = self.now_us / 1000;
        self.stats.bytes_out += count as u64;
        self.stats.writes += 1;
        self.enforce_total_limit(slot);
    }

    #[inline]
    pub(in crate::engine) fn output_limit(&self, slot: ClientSlot) -> BufferLimit {
        let limits = &self.config.client_output_buffer_limit;
        let client = &self.clients[slot];
        // A monitor's output grows whatever it does, so it needs a limit as a subscriber's does.
        let only_receives = client.is_subscriber()
            || (client.is_monitor && limits.normal.hard == 0 && limits.normal.soft == 0);
        if only_receives { limits.pubsub } else { limits.normal }
    }

    #[inline]
    pub(in crate::engine) fn enforce_output_limit(&mut self, slot: ClientSlot) {
        let limit = self.output_limit(slot).hard;
        let client = &self.clients[slot];
        if limit > 0 && client.unsent() >= limit && client.fate != Fate::Killed {
            self.stats.output_limit_disconnections += 1;
            self.kill_for_passing(slot, "client-output-buffer-limit");
        }
        self.enforce_total_limit(slot);
    }

    /// Enforces the limits amid a unit, which must run to its end whatever becomes of its client.
    /// The reply since `start` is dropped if it will never be sent.
    #[cold]
    pub(in crate::engine) fn limit_growing_reply(
        &mut self,
        slot: ClientSlot,
        start: Mark,
        reply: &mut Output,
    ) {
        let is_wanted = |it: &Client| it.fate != Fate::Killed && it.reply_mode == ReplyMode::On;
        if is_wanted(&self.clients[slot]) {
            std::mem::swap(&mut self.clients[slot].output, reply);
            self.enforce_output_limit(slot);
            std::mem::swap(&mut self.clients[slot].output, reply);
        }
        if !is_wanted(&self.clients[slot]) {
            reply.rewind(start);
        }
    }

    #[inline]
    pub(in crate::engine) fn enforce_input_limit(&mut self, slot: ClientSlot) {
        const UNAUTHENTICATED_INPUT: usize = 1 << 20;
        let limit = if self.needs_auth(slot) {
            UNAUTHENTICATED_INPUT
        } else {
            self.config.client_query_buffer_limit
        };
        let client = &self.clients[slot];
        if client.input_size + client.transaction.size() > limit {
            self.stats.query_limit_disconnections += 1;
            self.kill_for_passing(slot, "client-query-buffer-limit");
        }
    }

    #[cold]
    pub(in crate::engine) fn kill_for_passing(&mut self, slot: ClientSlot, limit: &str) {
        tracing::warn!(
            client = self.clients[slot].peer.address,
            "disconnected a client that passed {limit}"
        );
        self.kill(slot);
    }
}
