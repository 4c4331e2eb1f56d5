//! The record of refusals that `ACL LOG` shows.

use std::collections::VecDeque;

/// A refusal is counted into one like it among this many of the latest entries...
const GROUPED_ENTRIES: usize = 10;
/// ...if that was last added to no longer ago than this.
const GROUPED_MS: i64 = 60_000;
/// A key or name may be huge, and an entry outlives its request.
const LONGEST_TEXT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Auth,
    Command,
    Key,
    Channel,
}

impl Reason {
    pub fn name(self) -> &'static str {
        ["auth", "command", "key", "channel"][self as usize]
    }
}

#[derive(PartialEq, Eq)]
pub struct Refusal {
    pub reason: Reason,
    pub context: &'static str,
    pub object: Vec<u8>,
    pub user: Vec<u8>,
}

impl Refusal {
    pub(super) fn new(reason: Reason, context: &'static str, object: &[u8], user: &[u8]) -> Self {
        let [object, user] = [object, user].map(|text| text[..text.len().min(LONGEST_TEXT)].into());
        Self { reason, context, object, user }
    }
}

/// Times are Unix milliseconds.
pub struct Entry {
    pub refusal: Refusal,
    pub id: u64,
    pub count: u64,
    pub created: i64,
    pub updated: i64,
    /// The latest client's line of `CLIENT LIST`.
    pub client: String,
}

#[derive(Default)]
pub struct Log {
    /// The latest is first.
    pub entries: VecDeque<Entry>,
    next_id: u64,
}

impl Log {
    pub(super) fn add(&mut self, refusal: Refusal, client: String, now: i64, most: usize) {
        let is_alike =
            |entry: &Entry| entry.refusal == refusal && now - entry.updated <= GROUPED_MS;
        let alike = self.entries.iter().take(GROUPED_ENTRIES).position(is_alike);
        let entry = match alike.and_then(|index| self.entries.remove(index)) {
            Some(entry) => Entry { count: entry.count + 1, updated: now, client, ..entry },
            None => {
                self.next_id += 1;
                Entry {
                    refusal,
                    id: self.next_id - 1,
                    count: 1,
                    created: now,
                    updated: now,
                    client,
                }
            }
        };
        self.entries.push_front(entry);
        self.entries.truncate(most);
    }
}
