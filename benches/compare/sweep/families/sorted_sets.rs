//! Sorted sets, and the places that are kept in them.

use super::{ANY_COLLECTION, Case, DROP_OUTPUT, Family, M, cheap, range, small, whole};
use crate::load::Replies::{Pages, Zero};

const ADD: &str = "ZADD @key @score @member";
const ADD_LOWEST: &str = "ZADD @key -{seq+1} a:{seq}";
const ADD_HIGHEST: &str = "ZADD @key {seq+1M} z:{seq}";

/// A member's score is its number, so ranks, scores and names are in one order. `other` is as
/// large as a set, and shares half of its members. Ranges from `@start` have ten members.
#[rustfmt::skip]
pub const SORTED_SETS: Family = Family {
    shapes: &[
        small("small-zsets", "ZCARD @key", &[(ADD, M), ("ZADD other {seq} m:{seq+10}", 20)], &[
            ("@key", "zset:{each/20}"), ("@member", "m:{each%20}"), ("@score", "{each%20}"), ("@any", "m:{rand:20}"),
            ("@start", "{rand:10}"), ("@cursor", "0"),
        ]),
        small("large-zset", "ZCARD @key", &[(ADD, M), ("ZADD other {seq} m:{each+<500k|5k>}", M)], &[
            ("@key", "zset"), ("@member", "m:{each}"), ("@score", "{each}"), ("@any", "m:{rand:<1M|10k>}"),
            ("@start", "{rand:<999k|9990>}"), ("@cursor", "{rand:18446744073709551615}"),
        ]).large(),
    ],
    cases: &[ANY_COLLECTION, READS, WRITES],
};

#[rustfmt::skip]
const READS: &[Case] = &[
    cheap("ZCARD @key").non_zero(),
    cheap("ZSCORE @key @member"),
    cheap("ZMSCORE @key @any @any @any").elements(3),
    cheap("ZRANK @key @member"),
    cheap("ZREVRANK @key @member"),
    cheap("ZCOUNT @key @start +inf").non_zero(),
    cheap("ZLEXCOUNT @key [m:@start +").non_zero(),
    cheap("ZRANDMEMBER @key"),
    range("ZRANDMEMBER @key 5 WITHSCORES").variant("count").elements(10),
    range("ZSCAN @key @cursor COUNT 20").replies(Pages),
    range("ZRANGE @key @start {last+9} WITHSCORES").elements(20),
    whole("ZRANGE @key 0 -1 WITHSCORES").variant("all"),
    range("ZREVRANGE @key @start {last+9}").elements(10),
    range("ZRANGEBYSCORE @key @start {last+9}").elements(10),
    range("ZREVRANGEBYSCORE @key @start -inf LIMIT 0 10"),
    range("ZRANGEBYLEX @key [m:@start [m:{last+9}").elements(10),
    range("ZREVRANGEBYLEX @key [m:@start - LIMIT 0 10"),
    range("ZRANGESTORE out:{seq} @key @start {last+9}").after(DROP_OUTPUT).non_zero(),
    whole("ZINTER 2 @key other"),
    whole("ZUNION 2 @key other"),
    whole("ZDIFF 2 @key other"),
    whole("ZINTERCARD 2 @key other").non_zero(),
    whole("ZINTERSTORE out:{seq} 2 @key other").after(DROP_OUTPUT).non_zero(),
    whole("ZUNIONSTORE out:{seq} 2 @key other").after(DROP_OUTPUT).non_zero(),
    whole("ZDIFFSTORE out:{seq} 2 @key other").after(DROP_OUTPUT).non_zero(),
];

#[rustfmt::skip]
const WRITES: &[Case] = &[
    cheap("ZADD @key @start n:{seq}").after("ZREM @key n:{seq}").non_zero(),
    cheap("ZADD @key @start @member").variant("move").after(ADD).replies(Zero),
    cheap("ZINCRBY @key 7 @member").after(ADD),
    cheap("ZREM @key @member").after(ADD).non_zero(),
    cheap("ZREMRANGEBYSCORE @key @score @score").after(ADD).non_zero(),
    cheap("ZREMRANGEBYLEX @key [@member [@member").after(ADD).non_zero(),
    cheap("ZREMRANGEBYRANK @key 0 0").before(ADD_LOWEST).non_zero(),
    cheap("ZPOPMIN @key").before(ADD_LOWEST).elements(2),
    cheap("ZPOPMAX @key").before(ADD_HIGHEST).elements(2),
    cheap("BZPOPMIN @key 1").before(ADD_LOWEST).elements(3),
    cheap("BZPOPMAX @key 1").before(ADD_HIGHEST).elements(3),
    cheap("ZMPOP 1 @key MIN").before(ADD_LOWEST).elements(5),
    cheap("BZMPOP 1 1 @key MIN").before(ADD_LOWEST).elements(5),
];

const PLACE: &str = "GEOADD @key 1.{rand:1000000M} 1.{rand:1000000M} @member";

/// Places spread over one degree each way. A search finds most of a small set, or some 60 places
/// of the large one.
#[rustfmt::skip]
pub const PLACES: Family = Family {
    shapes: &[
        small("small-geo", "ZCARD @key", &[(PLACE, M)], &[
            ("@key", "places:{each/20}"), ("@member", "m:{each%20}"), ("@any", "m:{rand:20}"), ("@radius", "70 km"),
            ("@centre", "1.5 1.5"),
        ]),
        small("large-geo", "ZCARD @key", &[(PLACE, M)], &[
            ("@key", "places"), ("@member", "m:{each}"), ("@any", "m:{rand:<1M|10k>}"), ("@radius", "<500|5000> m"),
            ("@centre", "1.{rand:1000000M} 1.{rand:1000000M}"),
        ]).large(),
    ],
    cases: &[&[
        cheap("GEOPOS @key @member").elements(3),
        cheap("GEOHASH @key @member").elements(1),
        cheap("GEODIST @key @member @any"),
        range("GEORADIUS @key @centre @radius"),
        range("GEORADIUS_RO @key @centre @radius WITHCOORD WITHDIST"),
        range("GEORADIUSBYMEMBER @key @member @radius"),
        range("GEORADIUSBYMEMBER_RO @key @member @radius ASC"),
        range("GEOSEARCH @key FROMMEMBER @member BYRADIUS @radius ASC COUNT 10"),
        range("GEOSEARCHSTORE out:{seq} @key FROMMEMBER @member BYRADIUS @radius").after(DROP_OUTPUT).non_zero(),
        cheap(PLACE).replies(Zero),
    ]],
};
