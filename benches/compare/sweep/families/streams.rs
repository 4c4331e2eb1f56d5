//! Streams and their groups.

use super::{ANY_COLLECTION, Case, Family, K, M, cheap, range, small, whole};
use crate::load::Replies::Null;

const FILL: &str = "XADD @key 1-* f {bytes:32}";
const ADD_GROUP: &str = "XGROUP CREATE @key group 0; XGROUP CREATECONSUMER @key group worker";
const ADD_ENTRY: &str = "XADD @key 2-{seq} f {bytes:32}";
const DELIVER: &str = "XCLAIM @key group worker 0 @id FORCE JUSTID";
const ACKNOWLEDGE: &str = "XACK @key group @id";
const CREATE_GROUP: &str = "XGROUP CREATE @key g:{seq} $";
const DESTROY_GROUP: &str = "XGROUP DESTROY @key g:{seq}";
const CREATE_CONSUMER: &str = "XGROUP CREATECONSUMER @key group c:{seq}";
const DELETE_CONSUMER: &str = "XGROUP DELCONSUMER @key group c:{seq}";

#[rustfmt::skip]
pub const STREAMS: Family = Family {
    shapes: &[
        small("small-streams", "XLEN @key", &[
            (FILL, M),
            ("XGROUP CREATE stream:{seq} group 0; XGROUP CREATECONSUMER stream:{seq} group worker", 20 * K),
        ], &[("@key", "stream:{each/50}"), ("@id", "1-{each%50}"), ("@start", "1-{rand:40}"), ("@length", "50")]),
        small("large-stream", "XLEN @key", &[(FILL, M), (ADD_GROUP, 1)], &[
            ("@key", "stream"), ("@id", "1-{each}"), ("@start", "1-{rand:<999k|9990>}"), ("@length", "<1000000|10000>"),
        ]).large(),
    ],
    cases: &[ANY_COLLECTION, ENTRIES],
};

#[rustfmt::skip]
const ENTRIES: &[Case] = &[
    cheap("XLEN @key").non_zero(),
    range("XRANGE @key @start + COUNT 10").elements(50),
    whole("XRANGE @key - +").variant("all"),
    range("XREVRANGE @key @start - COUNT 10"),
    range("XREAD COUNT 10 STREAMS @key @start").elements(53),
    range("XINFO STREAM @key"),
    cheap("XINFO GROUPS @key").before("XGROUP SETID @key group 0 ENTRIESREAD 0"),
    // A consumer that has never read has been inactive for -1 ms.
    cheap("XINFO CONSUMERS @key group").before("XCLAIM @key group worker 0 @id FORCE JUSTID; XACK @key group @id"),
    cheap("XREADGROUP GROUP group reader COUNT 1 STREAMS @key >").after("XGROUP DELCONSUMER @key group reader; XGROUP SETID @key group 0").elements(8),
    cheap(ACKNOWLEDGE).before(DELIVER).non_zero(),
    cheap("XNACK @key group FAIL IDS 1 @id").before(DELIVER).after(ACKNOWLEDGE).non_zero(),
    cheap("XPENDING @key group @id + 1").before(DELIVER).after(ACKNOWLEDGE).elements(5),
    cheap("XCLAIM @key group other 0 @id").before(DELIVER).after(ACKNOWLEDGE).elements(5),
    // Its list of deleted entries is empty.
    cheap("XAUTOCLAIM @key group other 0 @id COUNT 1").before(DELIVER).after(ACKNOWLEDGE).replies(Null),
    cheap("XGROUP SETID @key group 0"),
    cheap(CREATE_GROUP).after(DESTROY_GROUP).small_only(),
    cheap(DESTROY_GROUP).before(CREATE_GROUP).small_only().non_zero(),
    cheap(CREATE_CONSUMER).after(DELETE_CONSUMER).non_zero(),
    cheap(DELETE_CONSUMER).before(CREATE_CONSUMER),
    cheap("XCFGSET @key IDMP-DURATION {rand:100+100}"),
    cheap("XDEL @key 2-{seq}").before(ADD_ENTRY).non_zero(),
    cheap("XDELEX @key DELREF IDS 1 2-{seq}").before(ADD_ENTRY).non_zero(),
    cheap("XACKDEL @key group IDS 1 2-{seq}").before("XADD @key 2-{seq} f {bytes:32}; XCLAIM @key group worker 0 2-{seq} FORCE JUSTID").non_zero(),
    cheap("XSETID @key 3-0"),
    cheap("XADD @key * f {bytes:32}").after("XTRIM @key MAXLEN @length"),
    cheap("XTRIM @key MAXLEN @length; XADD @key * f {bytes:32}").variant("xadd").after("XTRIM @key MAXLEN @length"),
];
