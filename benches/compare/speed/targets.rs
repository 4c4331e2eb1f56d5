//! The rows that Ruddle's speed targets name. Neighbours on the same data share their servers.

use super::data::*;
use super::row::{Row, row};
use crate::lineup::Storage::{Log, RuddleDefaults};
use crate::load::Access::{self, Tls};
use crate::load::Replies::{Elements, NonZero, Transactions, Zero};
use crate::load::{Audience, Role};

pub const GET: &str = "GET key:{rand:1M}";
pub const SET: &str = "SET key:{rand:1M} {bytes:32}";

const RESTRICTED: Access = Access::User("+@read +@write ~key:*");

/// Counts a request in a fixed window, and returns how many more are allowed.
const RATE_LIMITER: &str = "\
    local count = redis.call('INCR', KEYS[1])
    if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
    return math.max(tonumber(ARGV[1]) - count, 0)";

const SUBSCRIBERS: Audience = Audience {
    size: 50,
    request: "SUBSCRIBE news",
    message: "message news {bytes:32}",
    role: Role::Subscribers,
};
/// They outnumber the producers, so that a job usually finds one of them blocked.
const CONSUMERS: Audience = Audience {
    size: 50,
    request: "BRPOP jobs 3600",
    message: "jobs {bytes:32}",
    role: Role::Consumers,
};
const WAITERS: Audience = Audience {
    size: 10_000,
    request: "BRPOP jobs:{seq} 3600",
    message: "jobs:{seq} {bytes:32}",
    role: Role::Waiters,
};
const BYSTANDERS: Audience = Audience { role: Role::Bystanders, ..WAITERS };

/// Name, target, pipeline depth, data, requests.
#[rustfmt::skip]
pub const TARGETS: &[Row] = &[
    row("strings/get/p1", 1.05, 1, STRINGS, GET).p99_no_worse(),
    row("strings/get/p16", 1.6, 16, STRINGS, GET),
    row("strings/get/p64", 2.5, 64, STRINGS, GET),
    row("strings/set/p1", 1.1, 1, STRINGS, SET).p99_no_worse(),
    row("strings/set/p16", 1.8, 16, STRINGS, SET),
    row("strings/set/p64", 3.0, 64, STRINGS, SET),
    row("strings/mget/p16", 2.0, 16, STRINGS, "MGET key:{rand:1M} *10").replies(Elements(10)),
    row("strings/mset/p16", 2.0, 16, STRINGS, "MSET key:{rand:1M} {bytes:32} *10"),
    row("strings/incr/p64", 2.5, 64, COUNTERS, "INCR key:{rand:1M}"),
    row("strings/set-ex/p64", 3.0, 64, EXPIRING, "SET key:{rand:1M} {bytes:32} EX 3600"),
    row("strings/set-new/p64", 2.0, 64, EMPTY, "SET key:{shuffled:1M} {bytes:32}").fresh(M, M),
    row("strings/set-resize/p64", 2.0, 64, MIXED_SIZES, "SET key:{rand:1M} {bytes:8-128}"),
    row("strings/get/100kb/p1", 1.0, 1, VALUES_100KB, "GET key:{rand:1k}"),
    row("strings/set/100kb/p1", 1.0, 1, VALUES_100KB, "SET key:{rand:1k} {tail:100k}"),

    row("hashes/hget/small/p64", 2.0, 64, SMALL_HASHES, "HGET hash:{rand:100k} f:{rand:10}"),
    row("hashes/hset/small/p64", 2.0, 64, SMALL_HASHES, "HSET hash:{rand:100k} f:{rand:10} {bytes:32}").replies(Zero),
    row("hashes/hget/large/p64", 2.0, 64, LARGE_HASH, "HGET hash f:{rand:1M}"),
    row("hashes/hset/large/p64", 2.0, 64, LARGE_HASH, "HSET hash f:{rand:1M} {bytes:32}").replies(Zero),
    row("hashes/hgetall/p16", 2.0, 16, HASHES_OF_25, "HGETALL hash:{rand:40k}").replies(Elements(50)),

    row("lists/lrange/p4", 2.0, 4, LISTS, "LRANGE list:{rand:10k} 0 99").replies(Elements(100)),
    row("lists/lpush-rpop/p64", 2.0, 64, LISTS, "LPUSH list:{rand:10k} {bytes:32}; RPOP list:{last}"),

    row("sets/sadd/small/p64", 2.0, 64, EMPTY, "SADD set:{shuffled:100k} m:{seq}").fresh(M, 100 * K).replies(NonZero),
    row("sets/sadd/large/p64", 2.0, 64, EMPTY, "SADD set m:{shuffled:1M}").fresh(M, 1).replies(NonZero),
    row("sets/sismember/small/p64", 2.0, 64, SMALL_SETS, "SISMEMBER set:{rand:100k} m:{rand:10}").replies(NonZero),
    row("sets/sismember/large/p64", 2.0, 64, LARGE_SET, "SISMEMBER set m:{rand:1M}").replies(NonZero),
    row("sets/sinter/p1", 2.0, 1, SET_PAIR, "SINTER a b").replies(Elements(500)),

    row("zsets/zrevrank/p64", 2.0, 64, LARGE_ZSET, "ZREVRANK zset m:{rand:1M}"),
    row("zsets/zrevrange/p16", 2.0, 16, LARGE_ZSET, "ZREVRANGE zset {rand:999k} {last+14} WITHSCORES").replies(Elements(30)),
    row("zsets/zadd/p64", 2.0, 64, LARGE_ZSET, "ZADD zset {rand:1M} m:{rand:1M}").replies(Zero),
    row("zsets/zincrby/p64", 2.0, 64, LARGE_ZSET, "ZINCRBY zset {rand:1k+1} m:{rand:1M}"),

    row("bitmaps/bitcount/p1", 1.0, 1, BITMAPS, "BITCOUNT a").few_connections().replies(NonZero),
    row("bitmaps/bitop/p1", 3.0, 1, BITMAPS, "BITOP AND out a b c").few_connections().replies(NonZero),

    row("streams/xadd/p64", 2.0, 64, EMPTY, "XADD stream * f {bytes:32}").fresh(M, 1),
    // A pipeline keeps to one stream, so each XACK follows the delivery of its entry.
    row("streams/xreadgroup-xack/p64", 1.0, 64, BACKLOGS, "XREADGROUP GROUP group worker COUNT 1 STREAMS stream:{seq/32} >; XACK stream:{seq/32} group 1-{seq%32}").fresh(640 * K, 0).replies(NonZero),
    row("streams/xrange/p16", 1.0, 16, LARGE_STREAM, "XRANGE stream 1-{rand:999k} + COUNT 10"),

    row("hyperloglogs/pfadd/p64", 1.0, 64, VISITORS, "PFADD visitors:{rand:100} m:{rand:10M}"),
    row("hyperloglogs/pfcount/p64", 1.0, 64, VISITORS, "PFCOUNT visitors:{rand:100}").replies(NonZero),
    row("hyperloglogs/pfcount-union/p4", 1.0, 4, VISITORS, "PFCOUNT visitors:{rand:100} *2").replies(NonZero),
    row("geo/geosearch/p4", 1.0, 4, PLACES, "GEOSEARCH places FROMMEMBER m:{rand:1M} BYRADIUS 500 m ASC COUNT 10"),

    row("transactions/incr-expire/p64", 2.0, 64, EXPIRING_COUNTERS, "MULTI; INCR key:{rand:1M}; EXPIRE key:{last} 3600; EXEC").replies(Transactions(2)),
    row("scripts/rate-limiter/p32", 1.5, 32, EXPIRING_COUNTERS, "EVALSHA {sha} 1 key:{rand:1M} 2000000 3600").script(RATE_LIMITER).replies(NonZero),
    row("pubsub/publish/p16", 2.0, 16, EMPTY, "PUBLISH news {bytes:32}").audience(SUBSCRIBERS).replies(NonZero),
    row("blocking/queue/p1", 1.0, 1, EMPTY, "LPUSH jobs {bytes:32}").connections(10).audience(CONSUMERS).replies(NonZero),
    row("blocking/serve-10k/p64", 1.0, 64, EMPTY, "LPUSH jobs:{shuffled:10k} {bytes:32}").fresh(10 * K, 0).audience(WAITERS).replies(NonZero),
    row("blocking/set-beside-10k/p64", 1.0, 64, STRINGS, SET).audience(BYSTANDERS),

    row("acl/get/p64", 2.5, 64, STRINGS, GET).access(RESTRICTED),
    row("acl/set/p64", 3.0, 64, STRINGS, SET).access(RESTRICTED),
    row("connections/churn", 1.0, 1, STRINGS_10K, "GET key:{rand:10k}").reconnecting(),
    row("tls/handshake", 1.0, 1, STRINGS_10K, "GET key:{rand:10k}").access(Tls).reconnecting(),
    row("tls/get/p1", 1.0, 1, STRINGS, GET).access(Tls),
    row("tls/get/p16", 1.0, 16, STRINGS, GET).access(Tls),
    row("tls/set/p1", 1.0, 1, STRINGS, SET).access(Tls),
    row("tls/set/p16", 1.0, 16, STRINGS, SET).access(Tls),
    row("tls/get/100kb/p1", 1.0, 1, VALUES_100KB, "GET key:{rand:1k}").access(Tls),
    row("tls/set/100kb/p1", 1.0, 1, VALUES_100KB, "SET key:{rand:1k} {tail:100k}").access(Tls),

    row("eviction/set/p64", 2.0, 64, OVERFLOW, "SET key:{rand:1000M} {bytes:32}").evicting(),
    row("replication/set/p64", 2.0, 64, STRINGS, SET).replicated(),

    row("persistence/set/everysec/p1", 1.0, 1, STRINGS, SET).storing(Log("everysec")),
    row("persistence/set/everysec/p64", 2.5, 64, STRINGS, SET).storing(Log("everysec")),
    row("persistence/set/always/p16", 1.3, 16, STRINGS, SET).storing(Log("always")),
    row("persistence/set/defaults/p1", 1.0, 1, STRINGS, SET).storing(RuddleDefaults).without_target(),
    row("persistence/set/defaults/p16", 1.0, 16, STRINGS, SET).storing(RuddleDefaults),
    row("persistence/set/defaults/p64", 1.0, 64, STRINGS, SET).storing(RuddleDefaults),
];
