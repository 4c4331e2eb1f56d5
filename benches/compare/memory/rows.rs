//! The memory rows, and what each counts as payload.
//!
//! Payload is the user's data and nothing else: the bytes of key names, field names, members and
//! values as the client sent them, and 8 bytes for a score or a counter. Deadlines, lengths,
//! tables, pointers and the allocator's slack are all overhead. The name of a lone large
//! collection is too small to matter and is left out, as are a stream's ids and the field name that
//! its entries share.

use super::connections::CONNECTIONS;
use crate::Listed;
use crate::load::Access;

/// `key:` and 12 digits.
const KEY: u64 = 16;
/// `f:` or `m:` and 12 digits.
const NAME: u64 = 14;
const NUMBER: u64 = 8;
const FIELDS: u64 = 10;

/// Tables grow by doubling, so the counts fall early, midway and late between powers of two.
const COUNTS: [u64; 3] = [1_150_000, 370_000, 230_000];

pub struct Row {
    pub name: &'static str,
    /// How many times less than the better peer.
    pub target: f64,
    pub kind: Kind,
}

pub enum Kind {
    /// Resident bytes beyond the payload per item, as the mean over every count and size.
    Overhead { sizes: &'static [u64], item: fn(size: u64) -> Item },
    /// Resident memory some time after most keys were deleted.
    AfterDeletes,
    /// Resident bytes per connection, some time after each sent one command.
    IdleConnections(Access),
}

/// What overhead is counted per: a key, a whole small hash, or a member of a large collection.
pub struct Item {
    pub template: String,
    pub payload: u64,
    /// Steps of the template that build one item.
    pub steps: u64,
    /// Whether each item is a key, or all are in one.
    pub own_key: bool,
}

const fn overhead(name: &'static str, sizes: &'static [u64], item: fn(u64) -> Item) -> Row {
    Row { name, target: 1.5, kind: Kind::Overhead { sizes, item } }
}

fn key(template: String, payload: u64) -> Item {
    Item { template, payload, steps: 1, own_key: true }
}

fn member(template: String, payload: u64) -> Item {
    Item { template, payload, steps: 1, own_key: false }
}

pub const ROWS: &[Row] = &[
    overhead("memory/string", &[10, 32, 100], |size| {
        key(format!("SET key:{{seq}} {{bytes:{size}}}"), KEY + size)
    }),
    overhead("memory/string-ttl", &[10, 32, 100], |size| {
        key(format!("SET key:{{seq}} {{bytes:{size}}} EX 3600"), KEY + size)
    }),
    overhead("memory/counter", &[NUMBER], |size| {
        key("INCRBY key:{seq} {rand:1M}".into(), KEY + size)
    }),
    overhead("memory/small-hash", &[10, 32, 60], |size| Item {
        template: format!("HSET key:{{seq/{FIELDS}}} f:{{seq%{FIELDS}}} {{bytes:{size}}}"),
        payload: KEY + FIELDS * (NAME + size),
        steps: FIELDS,
        own_key: true,
    }),
    overhead("memory/set-member", &[NAME, 32, 100], |size| {
        member(format!("SADD set m:{{seq}}{{bytes:{}}}", size - NAME), size)
    }),
    overhead("memory/zset-member", &[NAME, 32, 100], |size| {
        member(format!("ZADD zset {{rand:1M}} m:{{seq}}{{bytes:{}}}", size - NAME), size + NUMBER)
    }),
    overhead("memory/list-element", &[10, 32, 100], |size| {
        member(format!("RPUSH list {{bytes:{size}}}"), size)
    }),
    Row {
        target: 1.0,
        ..overhead("memory/stream-entry", &[10, 32, 100], |size| {
            member(format!("XADD stream * f {{bytes:{size}}}"), size)
        })
    },
    Row { name: "memory/after-deletes", target: 2.0, kind: Kind::AfterDeletes },
    Row { name: "connections/idle/plain", target: 1.0, kind: Kind::IdleConnections(Access::Plain) },
    Row { name: "connections/idle/tls", target: 1.0, kind: Kind::IdleConnections(Access::Tls) },
];

impl Item {
    pub fn counts(&self) -> [u64; 3] {
        COUNTS.map(|count| count / self.steps)
    }
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        match self.kind {
            Kind::Overhead { sizes, item } => {
                let item = item(sizes[0]);
                format!("{} (sizes {sizes:?}, counts {:?})", item.template, item.counts())
            }
            Kind::AfterDeletes => "10 s after deleting a random 90% of 3M keys".into(),
            Kind::IdleConnections(_) => {
                format!("{CONNECTIONS} connections, 10 s after one GET each")
            }
        }
    }
}
