//! Streams. Each kind adds to the one before it, as the numbers show.
//!
//! ```text
//! stream:   nodes | length | last id | (2) first id, highest deleted id, entries added
//!           | groups | (4) duration, most messages, producers, messages added, repeats
//! group:    name | last id | (2) entries read | pending entries | consumers | (5) released ids
//! pending:  raw id | time | deliveries
//! consumer: name | time seen | (3) time active | raw ids
//! producer: name | messages, each a name and an id
//! ```
//!
//! A list starts with its count. An id is two lengths, and a raw id is 16 big-endian bytes.

mod node;
mod read;
mod write;

pub use self::read::read;
pub use self::write::{kind_for, write};

/// In place of a group's count of entries read.
const UNKNOWN: u64 = u64::MAX;
