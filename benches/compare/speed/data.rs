//! The data sets that speed rows start from.

use super::row::Data;

pub const K: u64 = 1_000;
pub const M: u64 = 1_000_000;

pub const EMPTY: Data = &[];

pub const STRINGS: Data = &[("SET key:{seq} {bytes:32}", M)];
pub const STRINGS_10K: Data = &[("SET key:{seq} {bytes:32}", 10 * K)];
/// The lookups let a peer finish moving to its larger table.
pub const STRINGS_20M: Data =
    &[("SET key:{seq} {bytes:32}", 20 * M), ("EXISTS nothing *100", 100 * K)];
/// More than any of the servers can hold in 64 MiB.
pub const OVERFLOW: Data = &[("SET old:{seq} {bytes:32}", 1_500 * K)];
pub const EXPIRING: Data = &[("SET key:{seq} {bytes:32} EX 3600", M)];
pub const MIXED_SIZES: Data = &[("SET key:{seq} {bytes:8-128}", M)];
pub const VALUES_1KB: Data = &[("SET key:{seq} {bytes:1k}", 100 * K)];
pub const VALUES_100KB: Data = &[("SET key:{seq} {bytes:100k}", K)];
pub const VALUES_1MB: Data = &[("SET key:{seq} {bytes:1M}", 200)];
pub const LONG_KEYS: Data = &[("SET key:{pad:184}{seq} {bytes:32}", M)];
pub const COUNTERS: Data = &[("SET key:{seq} {rand:1M}", M)];
pub const EXPIRING_COUNTERS: Data = &[("SET key:{seq} {rand:1M} EX 3600", M)];
pub const FLOATS: Data = &[("SET key:{seq} 10.25", M)];

/// Random bytes, so half of the bits are set.
pub const BITMAPS: Data = &[
    ("SET a {bytes:16M}", 1),
    ("SET b {bytes:16M}", 1),
    ("SET c {bytes:16M}", 1),
    ("BITOP OR out a b", 1),
];

pub const SMALL_HASHES: Data = &[("HSET hash:{seq/10} f:{seq%10} {bytes:32}", M)];
pub const HASHES_OF_25: Data = &[("HSET hash:{seq/25} f:{seq%25} {bytes:32}", M)];
pub const COUNTER_HASHES: Data = &[("HSET hash:{seq/10} f:{seq%10} {rand:1M}", M)];
pub const LARGE_HASH: Data = &[("HSET hash f:{seq} {bytes:32}", M)];

pub const LISTS: Data = &[("RPUSH list:{seq/100} {bytes:32}", M)];
pub const LARGE_LIST: Data = &[("RPUSH list {bytes:32}", M)];
pub const NUMBER_LISTS: Data = &[("RPUSH list:{seq/100} {rand:1M}", M)];

pub const SMALL_SETS: Data = &[("SADD set:{seq/10} m:{seq%10}", M)];
pub const LARGE_SET: Data = &[("SADD set m:{seq}", M)];
/// Two sets of 1,000 that share 500 members.
pub const SET_PAIR: Data = &[("SADD a m:{seq}; SADD b m:{seq+500}", K)];
pub const INTEGER_SETS: Data = &[("SADD set:{seq/100} {seq%100}", M)];
pub const LARGE_INTEGER_SET: Data = &[("SADD set {seq}", M)];
/// Two sets of 500 that share 250 members.
pub const INTEGER_SET_PAIR: Data = &[("SADD a {seq}; SADD b {seq+250}", 500)];

pub const SMALL_ZSETS: Data = &[("ZADD zset:{seq/20} {rand:1M} m:{seq%20}", M)];
pub const LARGE_ZSET: Data = &[("ZADD zset {rand:1M} m:{seq}", M)];
pub const QUEUE: Data = &[("ZADD zset {seq} m:{seq}", 100 * K)];
/// Two sorted sets of 1,000 that share 500 members.
pub const ZSET_PAIR: Data =
    &[("ZADD a {rand:1M} m:{seq}; ZADD b {rand:1M} m:{seq+500}", K), ("ZUNIONSTORE out 2 a b", 1)];

/// With `1-*` the ids are 1-0, 1-1 and so on, in whatever order the requests arrive.
pub const LARGE_STREAM: Data = &[("XADD stream 1-* f {bytes:32}", M)];
/// Streams of 32 entries, which a group has yet to read.
pub const BACKLOGS: Data = &[
    ("XADD stream:{seq/32} 1-* f {bytes:32}", 640 * K),
    ("XGROUP CREATE stream:{seq} group 0", 20 * K),
];

/// Each is long past the sparse form.
pub const VISITORS: Data = &[("PFADD visitors:{seq%100} m:{seq}", M)];
/// Spread over one degree each way, which is about 12,000 square kilometres.
pub const PLACES: Data = &[("GEOADD places 1.{rand:1000000M} 1.{rand:1000000M} m:{seq}", M)];
