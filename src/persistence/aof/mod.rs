//! The append-only log: a manifest, an RDB base, and increments of commands.

pub mod frame;
mod framed;
pub mod manifest;
mod plain;
mod read;

pub use self::plain::{Command, commands, read_unframed};
pub use self::read::{Damage, Ending, Fault, Group, Log, Summary, Visitor};

/// CRC-64/XZ.
pub fn checksum<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut digest = crc64fast::Digest::new();
    pieces.into_iter().for_each(|piece| digest.write(piece));
    digest.sum64()
}
