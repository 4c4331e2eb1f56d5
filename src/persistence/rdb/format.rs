//! The numbers of the format.

use std::ops::RangeInclusive;

use crc_fast::{CrcAlgorithm, Digest};

/// The lowest that is written, and the highest that both Redis and Valkey load.
pub const WRITTEN_VERSION: u16 = 11;
pub const REDIS_VERSIONS: RangeInclusive<u16> = 1..=14;
pub const VALKEY_VERSION: u16 = 80;
pub const FIRST_VERSION_WITH_CHECKSUM: u16 = 5;

/// CRC-64/Jones. A stored checksum of zero means that none was computed.
pub fn checksum() -> Digest {
    Digest::new(CrcAlgorithm::Crc64Redis)
}

pub fn checksum_of(bytes: &[u8]) -> u64 {
    crc_fast::checksum(CrcAlgorithm::Crc64Redis, bytes)
}

/// What to XOR into a checksum if `old`, which `following` bytes follow, becomes `new`. The CRC
/// starts from zero and ends without an inversion, so it is linear.
pub fn checksum_change(old: &[u8], new: &[u8], following: u64) -> u64 {
    let difference: Vec<u8> = old.iter().zip(new).map(|(old, new)| old ^ new).collect();
    let change = checksum_of(&difference);
    crc_fast::checksum_combine(CrcAlgorithm::Crc64Redis, change, 0, following)
}

/// The lowest version to write for a value of this kind.
#[inline]
pub fn version_for(kind: u8) -> u16 {
    match kind {
        ..=kind::STREAM_3 => WRITTEN_VERSION,
        kind::HASH_TTLS_FIRST..=kind::HASH_TTLS_LISTPACK => 12,
        kind::STREAM_4 => 13,
        _ => 14,
    }
}

/// What may stand where a value's type is expected.
pub mod opcode {
    /// In Redis, data that modules attach to the next key. In Valkey, a slot import.
    pub const KEY_META: u8 = 243;
    pub const SLOT_INFO: u8 = 244;
    pub const FUNCTION: u8 = 245;
    pub const FUNCTION_PRERELEASE: u8 = 246;
    pub const MODULE_AUX: u8 = 247;
    pub const IDLE: u8 = 248;
    pub const FREQ: u8 = 249;
    pub const AUX: u8 = 250;
    pub const RESIZE_DB: u8 = 251;
    pub const DEADLINE_MS: u8 = 252;
    pub const DEADLINE_SECONDS: u8 = 253;
    pub const SELECT_DB: u8 = 254;
    pub const END: u8 = 255;
}

/// A value's type and encoding. Redis and Valkey number them alike up to 21.
pub mod kind {
    pub const STRING: u8 = 0;
    pub const LIST: u8 = 1;
    pub const SET: u8 = 2;
    pub const ZSET_TEXT_SCORES: u8 = 3;
    pub const HASH: u8 = 4;
    pub const ZSET: u8 = 5;
    pub const MODULE_PRERELEASE: u8 = 6;
    pub const MODULE: u8 = 7;
    pub const HASH_ZIPMAP: u8 = 9;
    pub const LIST_ZIPLIST: u8 = 10;
    pub const SET_INTSET: u8 = 11;
    pub const ZSET_ZIPLIST: u8 = 12;
    pub const HASH_ZIPLIST: u8 = 13;
    pub const LIST_ZIPLISTS: u8 = 14;
    pub const STREAM_1: u8 = 15;
    pub const HASH_LISTPACK: u8 = 16;
    pub const ZSET_LISTPACK: u8 = 17;
    pub const LIST_NODES: u8 = 18;
    pub const STREAM_2: u8 = 19;
    pub const SET_LISTPACK: u8 = 20;
    pub const STREAM_3: u8 = 21;
    /// Valkey's only kind with field TTLs, and the first of Redis's four.
    pub const HASH_TTLS_FIRST: u8 = 22;
    pub const HASH_TTLS_LISTPACK_FIRST: u8 = 23;
    pub const HASH_TTLS: u8 = 24;
    pub const HASH_TTLS_LISTPACK: u8 = 25;
    pub const STREAM_4: u8 = 26;
    pub const STREAM_5: u8 = 27;
    pub const ARRAY: u8 = 28;
}

/// The first byte of a length, or of a string that has none.
pub mod prefix {
    pub const LEN_14: u8 = 0x40;
    pub const LEN_32: u8 = 0x80;
    pub const LEN_64: u8 = 0x81;
    pub const INT_8: u8 = 0xc0;
    pub const INT_16: u8 = 0xc1;
    pub const INT_32: u8 = 0xc2;
    pub const LZF: u8 = 0xc3;
}

/// What a node of [`kind::LIST_NODES`] holds.
pub mod node {
    pub const ELEMENT: u64 = 1;
    pub const LISTPACK: u64 = 2;
}
