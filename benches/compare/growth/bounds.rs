//! The complexities of Redis 8.8's `COMMAND DOCS`, in the one size that a row varies.

use crate::sweep::families::{Case, REDUCTION, Shape};

#[derive(Clone, Copy)]
pub enum Bound {
    Constant,
    Logarithmic,
    Linear,
    /// Documented as constant, and linear in Redis too, as `--servers redis` shows.
    LinearInPractice,
    Linearithmic,
}

/// The sweep's cases whose cost may follow the size of a large value. All others are constant.
#[rustfmt::skip]
const ON_LARGE_VALUES: &[(Bound, &[&str])] = &[
    (Bound::Logarithmic, &[
        "zadd", "zadd/move", "zincrby", "zrem", "zrank", "zrevrank", "zcount", "zlexcount",
        "zrange", "zrevrange", "zrangebyscore", "zrevrangebyscore", "zrangebylex", "zrevrangebylex",
        "zrangestore", "zremrangebyscore", "zremrangebylex", "zremrangebyrank",
        "zpopmin", "zpopmax", "bzpopmin", "bzpopmax", "zmpop", "bzmpop",
        "geoadd", "geosearch", "geosearchstore",
        "georadius", "georadius_ro", "georadiusbymember", "georadiusbymember_ro",
    ]),
    // Documented as constant, which leaves out moving the string's bytes or freeing them.
    (Bound::Linear, &[
        "get", "set", "set/get", "getset", "getdel", "getex", "setnx", "setex", "psetex",
        "mget", "mset", "msetnx", "msetex", "evalsha", "delex", "unlink",
    ]),
    (Bound::Linear, &[
        "copy", "del", "dump", "restore", "digest", "bitcount", "bitpos", "bitop",
        "hgetall", "hkeys", "hvals",
        "lindex", "lset", "lrange", "lrange/all", "lpos", "linsert", "lrem", "sort",
        "smembers", "sinter", "sunion", "sdiff", "sintercard", "sinterstore", "sunionstore", "sdiffstore",
        "zrange/all", "zintercard", "xrange/all",
    ]),
    (Bound::Linearithmic, &["zinter", "zunion", "zdiff", "zinterstore", "zunionstore", "zdiffstore"]),
];

pub fn of(case: &Case, shape: &Shape) -> Bound {
    let name = case.name();
    if !shape.is_large() {
        // What grows is the number of keys.
        return if name == "keys" { Bound::Linear } else { Bound::Constant };
    }
    let listed = ON_LARGE_VALUES.iter().find(|(_, names)| names.contains(&name.as_str()));
    listed.map_or(Bound::Constant, |&(bound, _)| bound)
}

impl Bound {
    /// From the reduced size to the full one.
    pub fn growth(self) -> f64 {
        /// From ten thousand to a million.
        const LOGARITHM: f64 = 1.5;
        match self {
            Bound::Constant => 1.0,
            Bound::Logarithmic => LOGARITHM,
            Bound::Linear | Bound::LinearInPractice => REDUCTION as f64,
            Bound::Linearithmic => REDUCTION as f64 * LOGARITHM,
        }
    }

    pub fn notation(self) -> &'static str {
        match self {
            Bound::Constant => "O(1)",
            Bound::Logarithmic => "O(log N)",
            Bound::Linear => "O(N)",
            Bound::LinearInPractice => "O(1)*",
            Bound::Linearithmic => "O(N log N)",
        }
    }
}
