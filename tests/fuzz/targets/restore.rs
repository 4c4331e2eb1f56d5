//! `RESTORE`, and then commands on the value that it accepted.
//!
//! The first byte is the RDB version, and its top bit asks for tiny limits. The footer is added.

use super::Target;
use super::rdb::with_checksum;
use crate::session::Session;
use crate::support::generator::request;
use crate::support::samples::samples;

pub const TARGET: Target = Target { name: "restore", run, seeds, mutate: None, quick_runs: 200 };

/// For each type: commands that build a value, and commands that use one.
const TYPES: [(&str, &str, &str); 6] = [
    (
        "string",
        "PFADD k a b c",
        "GET k;PFCOUNT k;PFMERGE o k;PFADD k a b;PFCOUNT k o;BITCOUNT k;INCR k;INCRBYFLOAT k 1;\
         APPEND k a;SETBIT k 99 1;GETRANGE k 1 -2",
    ),
    (
        "list",
        "RPUSH k a 1 -5000 @x70",
        "LRANGE k 0 -1;LPOS k a RANK -1;SORT k ALPHA;LINSERT k AFTER a @x70;LSET k -1 b;\
         LREM k 0 1;LMOVE k k LEFT RIGHT;LTRIM k 1 -2;RPOP k 2",
    ),
    (
        "set",
        "SADD k 1 2 70000",
        "SMEMBERS k;SSCAN k 0;SRANDMEMBER k -3;SADD k 5;SINTERSTORE o k k;SADD k a;SREM k 1;SPOP k 2",
    ),
    (
        "hash",
        "HSET k a 1 b c d e;HPEXPIRE k 50 FIELDS 1 a;HEXPIRE k 900 FIELDS 1 b",
        "HGETALL k;HSCAN k 0;HRANDFIELD k -3 WITHVALUES;HTTL k FIELDS 2 a b;HINCRBY k a 1;\
         HPERSIST k FIELDS 1 b;HSETEX k PX 9 FIELDS 1 f @x70;HDEL k d;:wait 60;HLEN k",
    ),
    (
        "zset",
        "GEOADD k 1 2 a 3 4 b",
        "ZRANGE k 0 -1 WITHSCORES;ZRANK k a;ZCOUNT k (0 inf;ZRANGE k [a + BYLEX;GEOPOS k a b;\
         GEOHASH k a;GEOSEARCH k FROMMEMBER a BYRADIUS 900 km ASC;ZINCRBY k 1 a;ZADD k 1 @x70;\
         ZUNIONSTORE o 2 k k;ZREMRANGEBYRANK k 1 2;ZPOPMAX k",
    ),
    (
        "stream",
        "XADD k 1-1 a b;XADD k 1-2 a c;XADD k 2-0 d 1 e 2;XGROUP CREATE k g 0;\
         XREADGROUP GROUP g c COUNT 2 STREAMS k >;XDEL k 1-2;XGROUP CREATE k h $;\
         XADD k IDMP p i * a b;XNACK k g FAIL IDS 1 1-1",
        "XINFO STREAM k FULL;XINFO GROUPS k;XINFO CONSUMERS k g;XRANGE k - +;XREVRANGE k + -;\
         XPENDING k g;XPENDING k g IDLE 1 - + 9;XREADGROUP GROUP g c STREAMS k 0;\
         XREADGROUP GROUP g d COUNT 1 CLAIM 0 STREAMS k >;XCLAIM k g d 0 1-1 1-2;\
         XAUTOCLAIM k g e 0 0;XADD k * a b;XADD k IDMP p i * a b;XREADGROUP GROUP h c STREAMS k >;\
         XACKDEL k g ACKED IDS 1 1-1;XDELEX k DELREF IDS 1 2-0;XGROUP DELCONSUMER k g c;\
         XTRIM k MAXLEN 1;:wait 200000;XINFO GROUPS k;XINFO STREAM k",
    ),
];

fn run(input: &[u8]) {
    let Some((&choice, body)) = input.split_first() else { return };
    let payload = with_checksum(&[body, &[choice & 0x7f, 0]].concat());
    let mut session = Session::new(choice & 0x80 != 0);
    session.send(&request("RESTORE k 0", [payload]));
    let kind = session.h.call("TYPE k");
    let Some((.., uses)) = TYPES.iter().find(|(name, ..)| kind.text() == Some(name)) else {
        return assert_eq!(kind.text(), Some("none"));
    };
    let script = format!("COPY k copy;DUMP k;RESTORE again 0 @last;MEMORY USAGE k;{uses}");
    session.run(script.replace(';', "\n").as_bytes());
    session.finish();
}

pub fn seeds() -> Vec<Vec<u8>> {
    let plain: Vec<_> = samples(1, 9).iter().skip(26).map(|it| it.plain_payload()).collect();
    let dump = |session: &mut Session| session.h.call("DUMP k").bytes().unwrap().to_vec();
    let mut payloads = plain.clone();
    for tiny in [false, true] {
        for (_, building, _) in TYPES {
            let mut session = Session::new(tiny);
            for line in building.split(';') {
                session.run(line.as_bytes());
                payloads.push(dump(&mut session));
            }
        }
    }
    let mut session = Session::new(false);
    for payload in plain {
        session.h.request(&request("RESTORE k 0", [payload, "REPLACE".into()]));
        payloads.push(dump(&mut session));
    }
    let without_footer = |payload: Vec<u8>| {
        let (body, footer) = payload.split_at(payload.len() - 10);
        [&footer[..1], body].concat()
    };
    // Encodings that only older servers write: a zipmap, and a ziplist as each type.
    let zipmap = b"\x09\x09\x07\x01\x01a\x01\0b\xff".to_vec();
    let ziplist = b"\x10\x10\0\0\0\x0d\0\0\0\x02\0\0\x01a\x03\xf2\xff";
    let old = [&[10][..], &[12], &[13], &[14, 1]].map(|kind| [&[9], kind, ziplist].concat());
    let small = payloads.into_iter().filter(|payload| payload.len() < 1000);
    small.map(without_footer).chain([zipmap]).chain(old).collect()
}
