//! Changing a group on a consumer's behalf, with the commands that replay each change.

use super::trim::replay_ack;
use super::{entries_read, ids};
use crate::collections::stream::{Group, Id, Pending};
use crate::commands::prelude::*;
use crate::engine::Replayer;
use crate::keyspace::Changes;

pub struct Delivery<'a> {
    pub group: &'a mut Group,
    changes: Changes<'a>,
    replay: &'a mut Replayer,
    /// Of the key, the group and the consumer.
    names: [&'a [u8]; 3],
    now: i64,
}

impl<'a> Delivery<'a> {
    /// Notes that the consumer was seen, and adds it if it is new.
    pub fn begin(
        group: &'a mut Group,
        changes: Changes<'a>,
        replay: &'a mut Replayer,
        names: [&'a [u8]; 3],
        now: i64,
    ) -> Self {
        let mut delivery = Self { group, changes, replay, names, now };
        if let Some(consumer) = delivery.group.consumer_mut(names[2]) {
            consumer.seen_at = now;
        } else {
            delivery.group.add_consumer(names[2], now, -1);
            delivery.changes.record(Change::one(Event::XGroupCreateConsumer));
            delivery
                .replay
                .also(|replay| replay.word(b"XGROUP").word(b"CREATECONSUMER").words(names));
        }
        delivery
    }

    /// Makes an entry pending for the consumer.
    #[inline]
    pub fn assign(&mut self, id: Id, at: i64, deliveries: u64) {
        self.group.deliver(id, self.names[2], at, deliveries);
        self.changes.count_quietly(1);
        self.replay.also(|replay| {
            replay.word(b"XCLAIM").words(self.names).word(b"0");
            ids::spell(id, |id| replay.word(id)).word(b"TIME").int(at);
            replay.word(b"RETRYCOUNT").int(deliveries as i64).word(b"FORCE").word(b"JUSTID")
        });
    }

    /// Takes an entry that the stream no longer has off the pending list.
    pub fn forget(&mut self, id: Id) {
        if self.group.acknowledge(id) {
            self.changes.count_quietly(1);
            replay_ack(self.replay, self.names[0], self.names[1], id);
        }
    }

    pub fn note_activity(&mut self) {
        self.group.consumer_mut(self.names[2]).expect("it was added").active_at = self.now;
    }

    /// Follows a change to the group's last id.
    pub fn note_progress(&mut self) {
        self.changes.count_quietly(1);
        self.replay.also(|replay| {
            replay.word(b"XGROUP").word(b"SETID").words(&self.names[..2]);
            ids::spell(self.group.last_id, |id| replay.word(id));
            replay.word(b"ENTRIESREAD").int(entries_read(self.group).unwrap_or(-1))
        });
    }

    /// Has blocked readers look again, as an entry may be theirs to claim sooner than they knew.
    pub fn stir(&mut self) {
        self.changes.record(Change::counted(0, Event::Stirred));
    }
}

/// The most deliveries that are counted, which also marks an entry as hopeless.
pub const MOST_DELIVERIES: u64 = i64::MAX as u64;

pub fn once_more(deliveries: u64) -> u64 {
    deliveries.saturating_add(1).min(MOST_DELIVERIES)
}

/// A released entry has always been idle for long enough.
pub fn has_idled(pending: &Pending, min_idle: i64, now: i64) -> bool {
    min_idle <= 0 || pending.owner.is_none() || now - pending.delivered_at >= min_idle
}
