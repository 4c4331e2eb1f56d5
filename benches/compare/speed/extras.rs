//! Inputs that no target names, each held to the target of its nearest row. They show whether the
//! speed is general or was tuned to the named rows.

use super::data::*;
use super::row::{Row, row};
use super::targets::{GET, SET};
use crate::lineup::Storage::{Log, RuddleDefaults};
use crate::load::Access::{Resp3, Unix};
use crate::load::Replies::{Elements, NonZero, Null, Pages, Zero};

/// Name, target, pipeline depth, data, requests.
#[rustfmt::skip]
pub const EXTRAS: &[Row] = &[
    row("extra/strings/get/miss/p64", 2.5, 64, STRINGS, "GET key:{rand:1M+1M}").replies(Null),
    row("extra/strings/get/miss/p1", 1.05, 1, STRINGS, "GET key:{rand:1M+1M}").replies(Null),
    row("extra/keys/del/miss/p64", 2.0, 64, STRINGS, "DEL key:{rand:1M+1M}").replies(Zero),
    row("extra/strings/get/1-connection/p1", 1.0, 1, STRINGS, GET).connections(1),
    row("extra/strings/set/1-connection/p1", 1.0, 1, STRINGS, SET).connections(1),
    row("extra/strings/get/1-connection/p64", 1.0, 64, STRINGS, GET).connections(1),
    row("extra/strings/set/1-connection/p64", 1.0, 64, STRINGS, SET).connections(1),
    row("extra/strings/get/1k-connections/p1", 1.05, 1, STRINGS, GET).connections(1000),
    row("extra/strings/set/1k-connections/p1", 1.1, 1, STRINGS, SET).connections(1000),
    row("extra/strings/get/1k-connections/p16", 1.6, 16, STRINGS, GET).connections(1000),
    row("extra/strings/set/1k-connections/p16", 1.8, 16, STRINGS, SET).connections(1000),
    row("extra/strings/get/zipf/p64", 2.5, 64, STRINGS, "GET key:{zipf:1M}"),
    row("extra/strings/set/zipf/p64", 3.0, 64, STRINGS, "SET key:{zipf:1M} {bytes:32}"),
    row("extra/strings/get/unix/p1", 1.05, 1, STRINGS, GET).access(Unix),
    row("extra/strings/set/unix/p1", 1.1, 1, STRINGS, SET).access(Unix),
    row("extra/strings/get/unix/p64", 2.5, 64, STRINGS, GET).access(Unix),
    row("extra/strings/set/unix/p64", 3.0, 64, STRINGS, SET).access(Unix),
    row("extra/strings/get/resp3/p64", 2.5, 64, STRINGS, GET).access(Resp3),
    row("extra/keys/del-set/p64", 2.0, 64, STRINGS, "DEL key:{rand:1M}; SET key:{last} {bytes:32}").replies(NonZero),
    // Any number is a cursor, and ones from the whole range start all over the table.
    row("extra/keys/scan/p4", 2.0, 4, STRINGS, "SCAN {rand:18446744073709551615} COUNT 100").replies(Pages),
    row("extra/keys/expire/p64", 2.0, 64, EXPIRING, "EXPIRE key:{rand:1M} {rand:3600+3600}").replies(NonZero),
    row("extra/keys/sort/p4", 2.0, 4, NUMBER_LISTS, "SORT list:{rand:10k}").replies(Elements(100)),
    row("extra/strings/get/1kb/p16", 1.6, 16, VALUES_1KB, "GET key:{rand:100k}"),
    row("extra/strings/set/1kb/p16", 1.8, 16, VALUES_1KB, "SET key:{rand:100k} {bytes:1k}"),
    row("extra/strings/get/1mb/p1", 1.0, 1, VALUES_1MB, "GET key:{rand:200}"),
    row("extra/strings/set/1mb/p1", 1.0, 1, VALUES_1MB, "SET key:{rand:200} {tail:1M}"),
    row("extra/strings/get/long-keys/p64", 2.5, 64, LONG_KEYS, "GET key:{pad:184}{rand:1M}"),
    row("extra/strings/set/long-keys/p64", 3.0, 64, LONG_KEYS, "SET key:{pad:184}{rand:1M} {bytes:32}"),
    row("extra/strings/get/10k-keys/p64", 2.5, 64, STRINGS_10K, "GET key:{rand:10k}"),
    row("extra/strings/set/10k-keys/p64", 3.0, 64, STRINGS_10K, "SET key:{rand:10k} {bytes:32}"),
    row("extra/strings/get/20m-keys/p64", 2.5, 64, STRINGS_20M, "GET key:{rand:20M}"),
    row("extra/strings/set/20m-keys/p64", 3.0, 64, STRINGS_20M, "SET key:{rand:20M} {bytes:32}"),
    row("extra/strings/append/p64", 2.0, 64, EMPTY, "APPEND key:{shuffled:100k} {bytes:32}").fresh(M, 100 * K),
    row("extra/strings/incrbyfloat/p64", 2.5, 64, FLOATS, "INCRBYFLOAT key:{rand:1M} 0.1"),

    row("extra/bitmaps/getbit/p64", 2.5, 64, BITMAPS, "GETBIT a {rand:128M}"),
    row("extra/bitmaps/setbit/p64", 2.5, 64, BITMAPS, "SETBIT a {rand:128M} {rand:2}").fresh(M, 0),

    row("extra/hashes/hget/miss/p64", 2.0, 64, SMALL_HASHES, "HGET hash:{rand:100k} f:{rand:10+10}").replies(Null),
    row("extra/hashes/hmget/p64", 2.0, 64, SMALL_HASHES, "HMGET hash:{rand:100k} f:{rand:10} f:{rand:10} f:{rand:10}").replies(Elements(3)),
    row("extra/hashes/hgetall/resp3/p16", 2.0, 16, SMALL_HASHES, "HGETALL hash:{rand:100k}").access(Resp3).replies(Elements(20)),
    row("extra/hashes/hincrby/p64", 2.0, 64, COUNTER_HASHES, "HINCRBY hash:{rand:100k} f:{rand:10} 1"),
    row("extra/hashes/hset-new/small/p64", 2.0, 64, EMPTY, "HSET hash:{shuffled:100k} f:{seq} {bytes:32}").fresh(M, 100 * K).replies(NonZero),
    row("extra/hashes/hset-new/large/p64", 2.0, 64, EMPTY, "HSET hash f:{shuffled:1M} {bytes:32}").fresh(M, 1).replies(NonZero),

    row("extra/lists/lindex/small/p64", 2.0, 64, LISTS, "LINDEX list:{rand:10k} {rand:100}"),
    row("extra/lists/lindex/large/p64", 2.0, 64, LARGE_LIST, "LINDEX list {rand:1M}"),
    row("extra/lists/lpush-rpop/large/p64", 2.0, 64, LARGE_LIST, "LPUSH list {bytes:32}; RPOP list"),

    row("extra/sets/smembers/p16", 2.0, 16, SMALL_SETS, "SMEMBERS set:{rand:100k}").replies(Elements(10)),
    row("extra/sets/sadd-existing/small/p64", 2.0, 64, SMALL_SETS, "SADD set:{rand:100k} m:{rand:10}").replies(Zero),
    row("extra/sets/sadd-existing/large/p64", 2.0, 64, LARGE_SET, "SADD set m:{rand:1M}").replies(Zero),
    row("extra/sets/sismember/miss/p64", 2.0, 64, LARGE_SET, "SISMEMBER set m:{rand:1M+1M}").replies(Zero),
    row("extra/sets/spop-sadd/p64", 2.0, 64, LARGE_SET, "SPOP set; SADD set m:{seq+1M}").fresh(500 * K, 0).replies(NonZero),
    row("extra/sets/sunion/p1", 2.0, 1, SET_PAIR, "SUNION a b").replies(Elements(1500)),
    row("extra/intsets/sadd/p64", 2.0, 64, EMPTY, "SADD set:{seq%10k} {shuffled:1M}").fresh(M, 10 * K).replies(NonZero),
    row("extra/intsets/sismember/small/p64", 2.0, 64, INTEGER_SETS, "SISMEMBER set:{rand:10k} {rand:100}").replies(NonZero),
    row("extra/intsets/sismember/large/p64", 2.0, 64, LARGE_INTEGER_SET, "SISMEMBER set {rand:1M}").replies(NonZero),
    row("extra/intsets/sinter/p1", 2.0, 1, INTEGER_SET_PAIR, "SINTER a b").replies(Elements(250)),

    row("extra/zsets/zscore/large/p64", 2.0, 64, LARGE_ZSET, "ZSCORE zset m:{rand:1M}"),
    row("extra/zsets/zrangebyscore/p16", 2.0, 16, LARGE_ZSET, "ZRANGEBYSCORE zset {rand:999k} +inf LIMIT 0 15").replies(Elements(15)),
    row("extra/zsets/zscore/small/p64", 2.0, 64, SMALL_ZSETS, "ZSCORE zset:{rand:50k} m:{rand:20}"),
    row("extra/zsets/zrevrank/small/p64", 2.0, 64, SMALL_ZSETS, "ZREVRANK zset:{rand:50k} m:{rand:20}"),
    row("extra/zsets/zrevrange/small/p16", 2.0, 16, SMALL_ZSETS, "ZREVRANGE zset:{rand:50k} 0 14 WITHSCORES").replies(Elements(30)),
    row("extra/zsets/zrevrange/resp3/p16", 2.0, 16, SMALL_ZSETS, "ZREVRANGE zset:{rand:50k} 0 14 WITHSCORES").access(Resp3).replies(Elements(45)),
    row("extra/zsets/zadd/small/p64", 2.0, 64, SMALL_ZSETS, "ZADD zset:{rand:50k} {rand:1M} m:{rand:20}").replies(Zero),
    row("extra/zsets/zadd-new/p64", 2.0, 64, EMPTY, "ZADD zset {rand:1M} m:{seq}").fresh(M, 1).replies(NonZero),
    row("extra/zsets/zpopmin-zadd/p64", 2.0, 64, QUEUE, "ZPOPMIN zset; ZADD zset {seq+100k} m:{seq+100k}").fresh(500 * K, 0).replies(NonZero),
    row("extra/zsets/zunionstore/p1", 2.0, 1, ZSET_PAIR, "ZUNIONSTORE out 2 a b").replies(NonZero),

    row("extra/everysec/set/1-connection/p1", 1.0, 1, STRINGS, SET).storing(Log("everysec")).connections(1),
    row("extra/everysec/set/4-connections/p1", 1.0, 1, STRINGS, SET).storing(Log("everysec")).connections(4),
    row("extra/defaults/get/p1", 1.0, 1, STRINGS, GET).storing(RuddleDefaults),
    row("extra/defaults/get/p64", 2.5, 64, STRINGS, GET).storing(RuddleDefaults),
    row("extra/defaults/set-get/p16", 1.0, 16, STRINGS, "SET key:{rand:1M} {bytes:32}; GET key:{rand:1M}").storing(RuddleDefaults),
    row("extra/defaults/set/1-connection/p1", 1.0, 1, STRINGS, SET).storing(RuddleDefaults).connections(1),
    row("extra/defaults/set/4-connections/p1", 1.0, 1, STRINGS, SET).storing(RuddleDefaults).connections(4),
    row("extra/defaults/hset/p64", 1.0, 64, SMALL_HASHES, "HSET hash:{rand:100k} f:{rand:10} {bytes:32}").storing(RuddleDefaults).replies(Zero),

    row("io-threads/get/p1", 1.0, 1, STRINGS, GET).threaded(),
    row("io-threads/get/p16", 1.5, 16, STRINGS, GET).threaded(),
    row("io-threads/set/p1", 1.0, 1, STRINGS, SET).threaded(),
    row("io-threads/set/p16", 1.5, 16, STRINGS, SET).threaded(),
];
