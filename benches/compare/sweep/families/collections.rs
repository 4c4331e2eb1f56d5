//! Hashes, lists and sets.

use super::{ANY_COLLECTION, Case, DROP_OUTPUT, Family, M, cheap, range, small, whole};
use crate::load::Replies::{Pages, Zero};

const SET_FIELD: &str = "HSET @key @field {bytes:32}";
const SET_NUMBER: &str = "HSET @key @field {rand:1M+1}";
const EXPIRE_FIELD: &str = "HEXPIRE @key 3600 FIELDS 1 @field";
const PERSIST_FIELD: &str = "HPERSIST @key FIELDS 1 @field";

#[rustfmt::skip]
pub const HASHES: Family = Family {
    shapes: &[
        small("small-hashes", "HLEN @key", &[(SET_FIELD, M)], &[
            ("@key", "hash:{each/10}"), ("@field", "f:{each%10}"), ("@any", "f:{rand:10}"), ("@cursor", "0"),
        ]),
        small("large-hash", "HLEN @key", &[(SET_FIELD, M)], &[
            ("@key", "hash"), ("@field", "f:{each}"), ("@any", "f:{rand:<1M|10k>}"), ("@cursor", "{rand:18446744073709551615}"),
        ]).large(),
    ],
    cases: &[ANY_COLLECTION, FIELDS, FIELD_DEADLINES],
};

#[rustfmt::skip]
const FIELDS: &[Case] = &[
    cheap("HGET @key @field"),
    cheap("HMGET @key @any @any @any").elements(3),
    cheap("HEXISTS @key @field").non_zero(),
    cheap("HSTRLEN @key @field").non_zero(),
    cheap("HLEN @key").non_zero(),
    cheap("HRANDFIELD @key"),
    range("HRANDFIELD @key 5 WITHVALUES").variant("count").elements(10),
    range("HSCAN @key @cursor COUNT 20").replies(Pages),
    whole("HGETALL @key"),
    whole("HKEYS @key"),
    whole("HVALS @key"),
    cheap(SET_FIELD).replies(Zero),
    cheap("HMSET @key @any {bytes:32} @any {bytes:32} @any {bytes:32}"),
    cheap("HSETNX @key n:{seq} {bytes:32}").after("HDEL @key n:{seq}").non_zero(),
    cheap("HDEL @key @field").after(SET_FIELD).non_zero(),
    cheap("HGETDEL @key FIELDS 1 @field").after(SET_FIELD).elements(1),
    cheap("HINCRBY @key @field 7").before(SET_NUMBER).after(SET_FIELD).non_zero(),
    cheap("HINCRBYFLOAT @key @field 0.25").before(SET_NUMBER).after(SET_FIELD),
];

/// A hash's first deadline can change its encoding for good.
#[rustfmt::skip]
const FIELD_DEADLINES: &[Case] = &[
    cheap(EXPIRE_FIELD).after(PERSIST_FIELD).non_zero(),
    cheap("HPEXPIRE @key 3600000 FIELDS 1 @field").after(PERSIST_FIELD).non_zero(),
    cheap("HEXPIREAT @key 9000000000 FIELDS 1 @field").after(PERSIST_FIELD).non_zero(),
    cheap("HPEXPIREAT @key 9000000000000 FIELDS 1 @field").after(PERSIST_FIELD).non_zero(),
    cheap("HGETEX @key EX 3600 FIELDS 1 @field").after(PERSIST_FIELD).elements(1),
    cheap("HSETEX @key EX 3600 FIELDS 1 @field {bytes:32}").after(PERSIST_FIELD).non_zero(),
    cheap(PERSIST_FIELD).before(EXPIRE_FIELD).non_zero(),
    cheap("HTTL @key FIELDS 1 @field").before(EXPIRE_FIELD).after(PERSIST_FIELD),
    cheap("HPTTL @key FIELDS 1 @field").before(EXPIRE_FIELD).after(PERSIST_FIELD),
    cheap("HEXPIRETIME @key FIELDS 1 @field").before(EXPIRE_FIELD).after(PERSIST_FIELD),
    cheap("HPEXPIRETIME @key FIELDS 1 @field").before(EXPIRE_FIELD).after(PERSIST_FIELD),
];

const LPUSH: &str = "LPUSH @key n:{seq}";
const RPUSH: &str = "RPUSH @key n:{seq}";
const INSERT: &str = "LINSERT @key BEFORE @element n:{seq}";
const REMOVE: &str = "LREM @key 1 n:{seq}";

#[rustfmt::skip]
pub const LISTS: Family = Family {
    shapes: &[
        small("small-lists", "LLEN @key", &[("RPUSH @key @element", M)], &[
            ("@key", "list:{each/50}"), ("@element", "e:{each%50}"), ("@index", "{rand:40}"), ("@top", "49"),
        ]),
        // In order, so that a search for `{each}` goes halfway on average.
        small("large-list", "LLEN @key", &[("RPUSH @key e:{seq}", M)], &[
            ("@key", "list"), ("@element", "e:{each}"), ("@index", "{rand:<999k|9990>}"), ("@top", "<999999|9999>"),
        ]).large(),
    ],
    cases: &[ANY_COLLECTION, ELEMENTS],
};

#[rustfmt::skip]
const ELEMENTS: &[Case] = &[
    cheap("LLEN @key").non_zero(),
    cheap("LINDEX @key @index"),
    range("LRANGE @key @index {last+9}").elements(10),
    whole("LRANGE @key 0 -1").variant("all"),
    whole("LPOS @key @element"),
    whole("SORT @key ALPHA LIMIT 0 10").elements(10),
    whole("SORT_RO @key ALPHA").small_only().elements(50),
    whole(INSERT).after(REMOVE).non_zero(),
    whole(REMOVE).before(INSERT).non_zero(),
    cheap(LPUSH).after("LPOP @key").non_zero(),
    cheap(RPUSH).after("RPOP @key").non_zero(),
    cheap("LPUSHX @key n:{seq}").after("LPOP @key").non_zero(),
    cheap("RPUSHX @key n:{seq}").after("RPOP @key").non_zero(),
    cheap("LPOP @key").before(LPUSH),
    cheap("RPOP @key").before(RPUSH),
    cheap("BLPOP @key 1").before(LPUSH).elements(2),
    cheap("BRPOP @key 1").before(RPUSH).elements(2),
    cheap("LMPOP 1 @key LEFT").before(LPUSH).elements(3),
    cheap("BLMPOP 1 1 @key LEFT").before(LPUSH).elements(3),
    cheap("LTRIM @key 0 @top; RPUSH @key n:{seq}").variant("rpush").after("LTRIM @key 0 @top"),
    cheap("LMOVE @key out LEFT RIGHT").after("LMOVE out @key LEFT LEFT"),
    cheap("BLMOVE @key out LEFT RIGHT 1").after("LMOVE out @key LEFT LEFT"),
    cheap("RPOPLPUSH @key out").after("LMOVE out @key RIGHT RIGHT"),
    cheap("BRPOPLPUSH @key out 1").after("LMOVE out @key RIGHT RIGHT"),
    cheap("LSET @key @index n:{seq}"),
];

const ADD_MEMBER: &str = "SADD @key @member";

/// `other` is as large as a set, and shares half of its members.
#[rustfmt::skip]
pub const SETS: Family = Family {
    shapes: &[
        small("small-sets", "SCARD @key", &[(ADD_MEMBER, M), ("SADD other m:{seq+10}", 20)], &[
            ("@key", "set:{each/20}"), ("@member", "m:{each%20}"), ("@any", "m:{rand:20}"), ("@cursor", "0"),
        ]),
        small("large-set", "SCARD @key", &[(ADD_MEMBER, M), ("SADD other m:{each+<500k|5k>}", M)], &[
            ("@key", "set"), ("@member", "m:{each}"), ("@any", "m:{rand:<1M|10k>}"), ("@cursor", "{rand:18446744073709551615}"),
        ]).large(),
    ],
    cases: &[ANY_COLLECTION, MEMBERS],
};

#[rustfmt::skip]
const MEMBERS: &[Case] = &[
    cheap("SCARD @key").non_zero(),
    cheap("SISMEMBER @key @member").non_zero(),
    cheap("SMISMEMBER @key @any @any @any").non_zero(),
    cheap("SRANDMEMBER @key"),
    range("SRANDMEMBER @key 5").variant("count").elements(5),
    range("SSCAN @key @cursor COUNT 20").replies(Pages),
    whole("SMEMBERS @key"),
    whole("SINTER @key other"),
    whole("SUNION @key other"),
    whole("SDIFF @key other"),
    whole("SINTERCARD 2 @key other").non_zero(),
    whole("SINTERSTORE out:{seq} @key other").after(DROP_OUTPUT).non_zero(),
    whole("SUNIONSTORE out:{seq} @key other").after(DROP_OUTPUT).non_zero(),
    whole("SDIFFSTORE out:{seq} @key other").after(DROP_OUTPUT).non_zero(),
    cheap("SADD @key n:{seq}").after("SREM @key n:{seq}").non_zero(),
    cheap("SREM @key @member").after(ADD_MEMBER).non_zero(),
    cheap("SMOVE @key out:{seq} @member").after("SMOVE out:{seq} @key @member").non_zero(),
    cheap("SPOP @key").after("SADD @key n:{seq}"),
];
