use super::keys::Kind;
use super::{Family, Generator};

pub const FAMILY: Family = Family {
    name: "hash",
    kinds: &[Kind::Hash],
    templates: &[
        (40, "HSET <hash> (<member> <member>)..."),
        (15, "HSET <hash> <member> <value>"),
        (8, "HSET <hash> <numeric-field> (<integer> | <float>)"),
        (8, "HMSET <hash> (<member> <member>)..."),
        (10, "HSETNX <hash> <member> (<member> | <value>)"),
        (15, "HGET <hash> <member>"),
        (10, "HMGET <hash> <member>..."),
        (25, "HDEL <hash> <member>..."),
        (15, "HGETDEL <hash> FIELDS #<member>"),
        (10, "HEXISTS <hash> <member>"),
        (10, "HSTRLEN <hash> <member>"),
        (8, "HLEN <hash>"),
        (8, "HGETALL <hash>"),
        (8, "HKEYS <hash>"),
        (8, "HVALS <hash>"),
        (20, "HINCRBY <hash> (<numeric-field> | <member>) <integer>"),
        (15, "HINCRBYFLOAT <hash> (<numeric-field> | <member>) <float>"),
        (20, "HRANDFIELD <hash> [<signed-count> | <signed-count> WITHVALUES]"),
        (15, "HSCAN <hash> <cursor> {[MATCH <pattern>] [COUNT <scan-count>] [NOVALUES]}"),
    ],
    scenarios: &[(1, grow_and_shrink)],
};

fn grow_and_shrink(g: &mut Generator) {
    g.grow_and_shrink(FAMILY.name, Kind::Hash, |_, slot, fields| slot.command("HDEL", fields));
}
