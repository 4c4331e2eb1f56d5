//! Admitting clients and parting with them.

use crate::engine::acl::Login;
use crate::engine::{ClientSlot, Clock, CmdError, Engine, Fate, Peer};

impl<S> Engine<S> {
    /// Admits a client, or gives the error that it is turned away with.
    pub fn connect(&mut self, peer: Peer, clock: &impl Clock) -> Result<ClientSlot, CmdError> {
        self.read_clock(clock);
        self.adopt_counter(clock);
        let open = !self.access.default_has_password();
        let refusal = if self.clients.len() >= self.config.maxclients {
            CmdError::TooManyClients
        } else if self.config.protected_mode && open && !peer.is_local {
            CmdError::ProtectedMode
        } else {
            self.stats.connections_received += 1;
            let login = self.access.default_login();
            return Ok(self.clients.add(peer, self.now_ms(), login, self.access.is_open));
        };
        self.stats.rejected_connections += 1;
        Err(refusal)
    }

    /// A client with no connection, for [`Self::replay`].
    pub fn internal_client(&mut self) -> ClientSlot {
        self.clients.add(Peer::default(), self.now_ms(), Login::internal(), true)
    }

    pub fn disconnect(&mut self, slot: ClientSlot) {
        self.dequeue(slot);
        self.stop_waiting(slot);
        self.discard(slot);
        self.unsubscribe_from_all(slot);
        self.stop_tracking(slot);
        self.set_monitor(slot, false);
        self.uncount(slot);
        self.clients.remove(slot);
    }

    /// Ends a blocked command without an answer, for a client that has stopped sending.
    pub fn abandon_wait(&mut self, slot: ClientSlot) {
        self.dequeue(slot);
        self.waits.retain(|wait| wait.slot != slot);
        (self.clients[slot].suspension, self.clients[slot].fate) = (None, Fate::Closing);
    }

    /// Closes a client's connection without sending what it has waiting.
    pub fn kill(&mut self, slot: ClientSlot) {
        self.clients[slot].fate = Fate::Killed;
        self.uncount(slot);
        self.dequeue(slot);
        self.news.wake.push(slot);
    }

    /// Accounts for bytes read from a client's socket.
    #[inline]
    pub fn note_received(&mut self, slot: ClientSlot, count: usize) {
        self.clients[slot].bytes_in += count as u64;
        self.stats.bytes_in += count as u64;
        self.stats.reads += 1;
    }
}
