//! The work that no client asks for.

use super::dispatch::TURN_US;
use super::{Clock, Engine, Relation};

/// How often [`Engine::tick`] is to be called.
pub const TICK_MS: u64 = 100;
/// How many pages of each database one tick looks at for garbage, in steps between clock reads.
const SWEEP_STEPS: usize = 16;
const SWEEP_PAGES: usize = 4;

impl<S> Engine<S> {
    /// The quick part of a cron tick.
    pub fn tick(&mut self, clock: &impl Clock) {
        self.read_clock(clock);
        self.adopt_counter(clock);
        self.end_due_pauses();
        self.stats.sample(self.now_ms());
        self.sample_memory();
        self.close_overdue_clients();
        for _ in 0..SWEEP_STEPS {
            self.keyspace.sweep(SWEEP_PAGES);
            if clock.now_us() >= self.now_us + TURN_US {
                break;
            }
        }
    }

    /// Expires, evicts and tidies the tracking table for one turn. Says if there is more to do.
    pub fn expire_slice(&mut self, clock: &impl Clock) -> bool {
        self.read_clock(clock);
        if self.is_busy() {
            return false;
        }
        let stopwatch = self.stopwatch();
        // Finding that nothing is due takes a look at each database, so once a turn is enough.
        let (mut has_keys, mut has_fields) = (self.expires_actively, self.expires_actively);
        let more = loop {
            has_keys = has_keys && self.keyspace.expire_some();
            has_fields = has_fields && self.keyspace.expire_some_fields();
            let has_local_keys = self.expires_actively && self.expire_local_keys();
            let more = has_keys | has_fields | has_local_keys | self.tidy_tracking();
            self.follow_own_changes();
            if !more || clock.now_us() >= self.now_us + TURN_US {
                break more;
            }
        };
        self.stats.expire_cycle_ns += self.report_latency("expire-cycle", stopwatch);
        self.stats.expire_slices_cut_short += u64::from(more);
        self.evict_slice(clock) | more
    }

    fn close_overdue_clients(&mut self) {
        let (timeout, limits) = (self.config.timeout, self.config.client_output_buffer_limit);
        if timeout == 0 && limits.normal.soft == 0 && self.pubsub.is_idle() && !self.has_monitors()
        {
            return;
        }
        let now = self.now_ms();
        let outlasts = |since: i64, seconds: u64| now - since > seconds as i64 * 1000;
        for slot in self.clients.slots() {
            let limit = self.output_limit(slot);
            let client = &mut self.clients[slot];
            let may_idle = client.relation != Relation::Client
                || client.is_waiting()
                || client.is_subscriber()
                || client.is_monitor;
            let over = limit.soft > 0 && client.unsent() >= limit.soft;
            client.over_soft_limit_since =
                over.then(|| client.over_soft_limit_since.unwrap_or(now));
            let address = &client.peer.address;
            if client.over_soft_limit_since.is_some_and(|since| outlasts(since, limit.soft_seconds))
            {
                tracing::warn!(
                    client = address,
                    "disconnected a client that stayed past its soft output limit"
                );
                self.stats.output_limit_disconnections += 1;
                self.kill(slot);
            } else if timeout > 0 && !may_idle && outlasts(client.last_active, timeout) {
                tracing::debug!(client = address, "disconnected an idle client");
                self.kill(slot);
            }
        }
    }
}
