//! Showing commands to the clients that have sent `MONITOR`.

use bytes::Bytes;

use super::Origin;
use crate::engine::{Args, ClientSlot, Engine, Flags, Registered};
use crate::text::words;

/// A line this long is shared among the monitors rather than copied to each.
const SHARED_LINE: usize = 16 * 1024;

impl<S> Engine<S> {
    #[inline(always)]
    pub(in crate::engine) fn has_monitors(&self) -> bool {
        !self.monitoring.monitors.is_empty()
    }

    /// Starts or stops showing commands to a client.
    pub fn set_monitor(&mut self, slot: ClientSlot, is_monitor: bool) {
        if std::mem::replace(&mut self.clients[slot].is_monitor, is_monitor) != is_monitor {
            self.monitoring.monitors.retain(|&other| other != slot);
            self.monitoring.monitors.extend(is_monitor.then_some(slot));
            self.refresh_monitoring();
        }
    }

    #[cold]
    pub(super) fn feed_monitors(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args<'_>,
        origin: Origin,
    ) {
        if command.flags.contains(Flags::ADMIN) {
            return;
        }
        let (client, now) = (&self.clients[slot], self.monitoring.lap_us());
        let (kind, address) = match origin {
            Origin::Script => ("lua", ""),
            Origin::Client if client.peer.is_unix => {
                ("unix:", client.peer.address.strip_suffix(":0").unwrap_or(&client.peer.address))
            }
            Origin::Client => ("", client.peer.address.as_str()),
        };
        let (seconds, fraction, db) = (now / 1_000_000, now % 1_000_000, client.db);
        let mut line = format!("+{seconds}.{fraction:06} [{db} {kind}{address}]").into_bytes();
        for word in command.row.secrets.shown(args) {
            line.push(b' ');
            words::quote(word, &mut line);
        }
        line.extend(b"\r\n");
        let line = Bytes::from(line);
        for index in 0..self.monitoring.monitors.len() {
            self.push(self.monitoring.monitors[index], |out| {
                if line.len() < SHARED_LINE { out.copy(&line) } else { out.share(line.clone()) }
            });
        }
        // The time that this took is not the next command's.
        self.monitoring.start_lap();
    }
}
