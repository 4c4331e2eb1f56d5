//! Strings, what is kept in them, and the commands for keys of any type.

use super::{Case, DROP_OUTPUT, Family, K, M, Shape, bulk, cheap, range, small, whole};
use crate::load::Replies::{Null, Pages, Zero};

const PUT_BACK: &str = "SET @key @value";
const EXPIRE: &str = "EXPIRE @key 3600";
const PERSIST: &str = "PERSIST @key";
const RENAME_BACK: &str = "RENAME out:{seq} @key";

#[rustfmt::skip]
pub const STRINGS: Family = Family {
    shapes: &[
        small("small-strings", "STRLEN @key", &[(PUT_BACK, M), ("SETBIT zeros 255 1", 1)], &[
            ("@key", "key:{each}"), ("@any", "key:{rand:<1M|10k>}"), ("@value", "{bytes:32}"), ("@byte", "{rand:24}"), ("@bit", "{rand:192}"),
        ]),
        Shape { distinct: 64, ..small("large-strings", "STRLEN @key", &[(PUT_BACK, 64), ("SETBIT zeros <15999999|159999> 1", 1)], &[
            ("@key", "key:{each%64}"), ("@any", "key:{rand:64}"), ("@value", "{bytes:<2M|20k>}"), ("@byte", "{rand:<1999k|19k>}"), ("@bit", "{rand:<15999k|159k>}"),
        ]).large() },
    ],
    cases: &[VALUES, BITS, KEYS],
};

#[rustfmt::skip]
const VALUES: &[Case] = &[
    bulk("GET @key"),
    bulk("SET @key @value"),
    bulk("SET @key @value XX GET").variant("get"),
    bulk("GETSET @key @value"),
    bulk("GETDEL @key").after(PUT_BACK),
    bulk("DELEX @key IFNE other").after(PUT_BACK).non_zero(),
    bulk("SETNX out:{seq} @value").after(DROP_OUTPUT).non_zero(),
    bulk("SETEX @key 3600 @value").after(PERSIST),
    bulk("PSETEX @key 3600000 @value").after(PERSIST),
    bulk("GETEX @key EX 3600").after(PERSIST),
    whole("MGET @any *4").elements(4),
    whole("MSET @any @value *4"),
    whole("MSETNX out:{seq} @value new:{seq} @value").after("DEL out:{seq} new:{seq}").non_zero(),
    whole("MSETEX 2 @key @value out:{seq} @value EX 3600").after("PERSIST @key; DEL out:{seq}").non_zero(),
    bulk("APPEND @key {bytes:8}").after(PUT_BACK).non_zero(),
    cheap("STRLEN @key").non_zero(),
    cheap("GETRANGE @key @byte {last+7}"),
    cheap("SUBSTR @key @byte {last+7}"),
    cheap("SETRANGE @key @byte {bytes:8}").non_zero(),
    bulk("DIGEST @key"),
    // Its cost is the product of the lengths.
    range("LCS @key @any").small_only(),
    cheap("EVAL return(redis.call('GET',KEYS[1])) 1 @key").small_only(),
    cheap("EVAL_RO return(redis.call('GET',KEYS[1])) 1 @key").small_only(),
    bulk("EVALSHA {sha} 1 @key"),
    cheap("EVALSHA_RO {sha} 1 @key").small_only(),
    cheap("FCALL get 1 @key").small_only(),
    cheap("FCALL_RO get 1 @key").small_only(),
];

#[rustfmt::skip]
const BITS: &[Case] = &[
    cheap("GETBIT @key @bit"),
    cheap("SETBIT @key @bit {rand:2}"),
    bulk("BITCOUNT @key").non_zero(),
    bulk("BITPOS zeros 1").non_zero(),
    cheap("BITFIELD @key INCRBY u16 @bit 1").elements(1),
    cheap("BITFIELD_RO @key GET u16 @bit").elements(1),
    bulk("BITOP XOR out:{seq} @key @any").after(DROP_OUTPUT).non_zero(),
];

#[rustfmt::skip]
const KEYS: &[Case] = &[
    bulk("DEL @key").after(PUT_BACK).non_zero(),
    bulk("UNLINK @key").after(PUT_BACK).non_zero(),
    bulk("COPY @key out:{seq}").after(DROP_OUTPUT).non_zero(),
    bulk("RENAME @key out:{seq}").after(RENAME_BACK),
    bulk("RENAMENX @key out:{seq}").after(RENAME_BACK).non_zero(),
    bulk("MOVE @key 1").after("SELECT 1; MOVE @key 0").non_zero(),
    bulk("DUMP @key"),
    bulk("RESTORE out:{seq} 0 {dump}").after(DROP_OUTPUT),
    cheap("EXISTS @key").non_zero(),
    cheap("TOUCH @key").non_zero(),
    cheap("TYPE @key"),
    cheap("MEMORY USAGE @key").non_zero(),
    cheap("OBJECT ENCODING @key"),
    cheap("OBJECT IDLETIME @key").small_only(),
    cheap("OBJECT REFCOUNT @key").small_only().non_zero(),
    cheap("WATCH @key; UNWATCH").small_only(),
    bulk(EXPIRE).after(PERSIST).non_zero(),
    cheap("PEXPIRE @key 3600000").after(PERSIST).small_only().non_zero(),
    cheap("EXPIREAT @key 9000000000").after(PERSIST).small_only().non_zero(),
    cheap("PEXPIREAT @key 9000000000000").after(PERSIST).small_only().non_zero(),
    bulk(PERSIST).before(EXPIRE).non_zero(),
    cheap("TTL @key").before(EXPIRE).after(PERSIST).small_only(),
    cheap("PTTL @key").before(EXPIRE).after(PERSIST).small_only(),
    cheap("EXPIRETIME @key").before(EXPIRE).after(PERSIST).small_only(),
    cheap("PEXPIRETIME @key").before(EXPIRE).after(PERSIST).small_only(),
    cheap("EXISTS out:{seq}").variant("miss").small_only().replies(Zero),
    cheap("GET out:{seq}").variant("miss").small_only().replies(Null),
    cheap("DBSIZE").small_only().non_zero(),
    cheap("RANDOMKEY").small_only(),
    range("SCAN {rand:18446744073709551615} COUNT 20").small_only().replies(Pages),
    whole("KEYS key:*<000|0>").unpipelined().elements(K),
];

#[rustfmt::skip]
pub const NUMBERS: Family = Family {
    shapes: &[small("counters", "EXISTS @key", &[("SET @key {rand:1M+1M}", M)], &[("@key", "key:{each}")])],
    cases: &[&[
        cheap("INCR @key").non_zero(),
        cheap("DECR @key").non_zero(),
        cheap("INCRBY @key 7").non_zero(),
        cheap("DECRBY @key 7").non_zero(),
        cheap("INCREX @key BYINT 7 UBOUND 1000000000").elements(2),
        cheap("INCRBYFLOAT @key 0.25"),
    ]],
};

#[rustfmt::skip]
pub const HYPERLOGLOGS: Family = Family {
    shapes: &[
        small("sparse-hlls", "EXISTS @key", &[("PFADD @key m:{each}", M)], &[("@key", "hll:{each/50}"), ("@any", "hll:{rand:<20k|200>}")]),
        small("dense-hlls", "EXISTS @key", &[("PFADD @key m:{each}", M)], &[("@key", "hll:{each%<100|1>}"), ("@any", "hll:{rand:<100|1>}")]).large(),
    ],
    cases: &[&[
        cheap("PFADD @key m:{each}").replies(Zero),
        cheap("PFCOUNT @key").before("PFCOUNT @key").non_zero(),
        range("PFCOUNT @key @any").variant("union").non_zero(),
        range("PFMERGE out:{seq} @key @any").after(DROP_OUTPUT),
    ]],
};
