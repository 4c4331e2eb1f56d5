//! What can grow besides a value and the number of keys, in the notation of the sweep.

use super::CACHE_ALLOWANCE;
use super::bounds::Bound::{self, Constant, Linear, LinearInPractice, Linearithmic, Logarithmic};
use crate::load::Replies::{Null, Pages, Zero};
use crate::sweep::families::{Case, K, Shape, cheap, range, small};

pub struct Dimension {
    pub shape: Shape,
    /// A template, of which each of 50 or 5,000 other connections has sent one step.
    pub crowd: Option<&'static str>,
    /// How many times the documented growth passes.
    pub allowance: f64,
    pub cases: &'static [(Bound, Case)],
}

const fn data(
    name: &'static str,
    fillings: &'static [(&'static str, u64)],
    cases: &'static [(Bound, Case)],
) -> Dimension {
    Dimension {
        shape: small(name, "EXISTS key", fillings, &[]).large(),
        crowd: None,
        allowance: CACHE_ALLOWANCE,
        cases,
    }
}

const fn crowd(
    name: &'static str,
    template: &'static str,
    cases: &'static [(Bound, Case)],
) -> Dimension {
    Dimension { crowd: Some(template), ..data(name, &[("SET key value", 1)], cases) }
}

/// For a command that is long or has a long reply.
const fn linear(request: &'static str) -> (Bound, Case) {
    (Linear, range(request))
}

const N: u64 = 100 * K;
const ENTRIES: (&str, u64) = ("XADD key 1-* f v", N);
const GROUP: (&str, u64) = ("XGROUP CREATE key group 0", 1);
const DELIVERIES: (&str, u64) = ("XREADGROUP GROUP group worker COUNT 1 STREAMS key >", N);
const WRITE: (Bound, Case) = (Constant, cheap("SET key value"));

#[rustfmt::skip]
pub const DIMENSIONS: &[Dimension] = &[
    // A repeat includes the key, which so becomes a member that is named over and over.
    data("arguments", &[("SET key:{seq} value", 4 * K), ("SADD set:{seq%100} {rand:1M}", 4 * K), ("ZADD <10000|100> {seq} {seq}", 20)], &[
        linear("MGET key:{rand:4k} *<10k|100>"),
        linear("MSET key:{rand:4k} value *<10k|100>"),
        linear("EXISTS key:{rand:4k} *<10k|100>"),
        linear("DEL none:{rand:1M} *<10k|100>"),
        linear("WATCH key:{rand:1M} *<10k|100>; UNWATCH"),
        linear("SUNION set:{rand:100} *<10k|100>"),
        linear("ZUNION <10000|100> *<10001|101>"),
        linear("ZINTER <10000|100> *<10001|101>"),
        (Linear, range("SADD 1 m:{rand:1M} *<10k|100>").after("DEL 1")),
        (Linear, range("HSET 1 {rand:1M} {rand:1M} *<10001|101>").after("DEL 1")),
        (Linear, range("RPUSH 1 {rand:1M} *<10k|100>").after("DEL 1")),
        (Linear, range("PFADD 1 {rand:1M} *<10k|100>").after("DEL 1")),
        (Linearithmic, range("ZADD 1 {rand:1M} {rand:1M} *<10001|101>").after("DEL 1")),
    ]),
    data("reply-length", &[("SADD set m:{seq}; HSET hash f:{seq} v; ZADD zset {seq} m:{seq}; XADD stream 1-* f v", 4 * K)], &[
        linear("SRANDMEMBER set <3000|30>"),
        linear("HRANDFIELD hash <3000|30>"),
        linear("ZRANDMEMBER zset <3000|30>"),
        linear("XREVRANGE stream + - COUNT <3000|30>"),
        (Linear, range("SRANDMEMBER set -<100000|1000>").variant("repeats")),
    ]),
    data("past-size", &[
        ("SET key:{seq} v; SADD set m:{seq}; HSET hash f:{seq} v; ZADD zset {seq} m:{seq}", 2 * N),
        ("SADD set kept; HSET hash kept v; ZADD zset 0 kept; SET key v", 1),
        ("DEL key:{seq}; SREM set m:{seq}; HDEL hash f:{seq}; ZREM zset m:{seq}", 2 * N),
    ], &[
        (Constant, cheap("RANDOMKEY")),
        (Constant, cheap("KEYS k*")),
        (Constant, cheap("SCAN 0").replies(Pages)),
        (Constant, cheap("SRANDMEMBER set")),
        (Constant, cheap("SMEMBERS set")),
        (Constant, cheap("HRANDFIELD hash")),
        (Constant, cheap("HGETALL hash")),
        (Constant, cheap("ZSCAN zset 0").replies(Pages)),
    ]),
    // Each writes to one place, and so copies as many pages at either size.
    data("shared-size", &[("SADD set m:{seq}; HSET hash f:{seq} v; ZADD zset {seq} m:{seq}; RPUSH list e:{seq}", N)], &[
        (Constant, cheap("SADD set new; SREM set new").before("COPY set copy").after("DEL copy").non_zero()),
        (Constant, cheap("HSET hash f:{seq%1} w").before("COPY hash copy").after("DEL copy").replies(Zero)),
        (Logarithmic, cheap("ZINCRBY zset 0.001 m:{seq%1}").before("COPY zset copy").after("DEL copy")),
        (Constant, cheap("RPUSH list e").before("COPY list copy").after("RPOP list; DEL copy")),
    ]),
    // As on a replica, or between two turns of the cron.
    data("expired-fields", &[("DEBUG SET-ACTIVE-EXPIRE 0", 1), ("HSET key f:{seq} v", N), ("HSETEX key PX 1 FIELDS 1 due:{seq} v", N / 10)], &[
        (Constant, cheap("HLEN key").non_zero()),
        (Constant, cheap("HRANDFIELD key")),
        (Constant, cheap("HGET key f:{rand:1k}")),
        (Constant, cheap("HSET key f:{rand:1k} v").replies(Zero)),
        (Constant, range("HSCAN key 0").replies(Pages)),
    ]),
    // A packed set stays in the cache, and is too short for quadratic work to pass the usual bar.
    Dimension { allowance: 2.0, ..data("packed-size", &[("CONFIG SET zset-max-listpack-entries 100000", 1), ("GEOADD key 1.{rand:1000000M} 1.{rand:1000000M} {seq}", 20 * K)], &[
        linear("ZRANDMEMBER key <2000|20>"),
        linear("GEOSEARCH key FROMLONLAT 1.5 1.5 BYRADIUS 100 km COUNT 1"),
    ]) },
    data("unread-entries", &[ENTRIES, GROUP], &[
        (Constant, cheap("XTRIM key MAXLEN 10 ACKED").replies(Zero)),
    ]),
    data("pending-entries", &[ENTRIES, GROUP, DELIVERIES], &[
        (Constant, cheap("XPENDING key group")),
        (Constant, cheap("XPENDING key group - + 1 worker").variant("consumer")),
        (Logarithmic, cheap("XCLAIM key group worker 0 1-{rand:1k}")),
        (Constant, cheap("XAUTOCLAIM key group worker 0 0 COUNT 1").replies(Null)),
        (Constant, cheap("XREADGROUP GROUP group worker COUNT 1 STREAMS key 0")),
        (Constant, cheap("XREADGROUP GROUP group worker COUNT 1 CLAIM 0 STREAMS key >").variant("claim")),
        (LinearInPractice, cheap("XTRIM key MAXLEN 10 ACKED").replies(Zero)),
    ]),
    data("trimmed-pending", &[ENTRIES, GROUP, DELIVERIES, ("XTRIM key MAXLEN 1", 1)], &[
        (LinearInPractice, cheap("XREADGROUP GROUP group worker COUNT 1 CLAIM 0 STREAMS key >").variant("claim")),
    ]),
    data("deleted-entries", &[ENTRIES, ("XDEL key 1-{seq+1}", N), ("XADD key 2-0 f v", 1)], &[
        (Constant, cheap("XRANGE key - +")),
        (Constant, cheap("XREVRANGE key + -")),
    ]),
    data("consumers", &[ENTRIES, GROUP, ("XREADGROUP GROUP group c:{seq} COUNT 1 STREAMS key >", 10 * K)], &[
        (Constant, cheap("XREADGROUP GROUP group c:{rand:100} STREAMS key 0")),
        (Constant, cheap("XINFO GROUPS key")),
        linear("XPENDING key group"),
    ]),
    data("groups", &[("XADD key 1-1 f v", 1), ("XGROUP CREATE key g:{seq} $", 10 * K)], &[
        (Constant, cheap("XINFO STREAM key")),
        (Constant, cheap("XREADGROUP GROUP g:{rand:100} worker STREAMS key >").replies(Null)),
        (Constant, cheap("XDELEX key DELREF IDS 1 2-{seq}").before("XADD key 2-{seq} f v").non_zero()),
        (Constant, cheap("XGROUP CREATE key n:{seq} $").after("XGROUP DESTROY key n:{seq}")),
        (Constant, cheap("XADD key MAXLEN 10 * f v")),
    ]),
    data("producers", &[("XADD key IDMP p:{seq} m * f v", 10 * K)], &[
        (LinearInPractice, cheap("XINFO STREAM key")),
        (Constant, cheap("XADD key IDMP p:{rand:100} m:{seq} * f v")),
    ]),
    data("users", &[("ACL SETUSER u:{seq} on nopass +@all", 10 * K)], &[
        (Constant, cheap("AUTH u:{rand:100} any")),
        (Constant, cheap("ACL SETUSER u:{rand:100} on")),
    ]),
    crowd("clients", "PING", &[
        WRITE,
        (Constant, cheap("ACL SETUSER user on")),
        (Constant, cheap("INFO")),
        (Logarithmic, cheap("CLIENT UNBLOCK 1").replies(Zero)),
        linear("CLIENT LIST"),
    ]),
    crowd("blocked-clients", "BLPOP queue queue:{seq} 0", &[
        WRITE,
        (Constant, cheap("RPUSH list element; LPOP list")),
        (Constant, cheap("ZADD queue 1 member; DEL queue")),
    ]),
    crowd("watchers", "WATCH key other:{seq}", &[(Constant, cheap("WATCH key; UNWATCH")), WRITE]),
    crowd("channels", "SUBSCRIBE channel:{seq}", &[
        (Constant, cheap("PUBLISH channel message").replies(Zero)),
        (Constant, cheap("PUBSUB NUMSUB channel:{rand:50}")),
    ]),
    crowd("patterns", "PSUBSCRIBE channel:{seq}:*", &[
        (Linear, cheap("PUBLISH channel message").replies(Zero)),
        (Constant, cheap("PUBSUB NUMPAT").non_zero()),
    ]),
    // The guide to client-side caching gives broadcasting a cost for each prefix.
    crowd("prefixes", "CLIENT TRACKING ON BCAST PREFIX p:{seq}", &[(Linear, cheap("SET key value")), (Constant, cheap("GET key"))]),
];
