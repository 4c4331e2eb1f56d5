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
        (8, "HEXPIRE <hash> <seconds> [NX | XX] FIELDS #<member>"),
        (5, "HPEXPIRE <hash> <milliseconds> {[NX | XX] (FIELDS #<member>)}"),
        (10, "HEXPIREAT <hash> <unix-seconds> [NX | XX | GT | LT] FIELDS #<member>"),
        (10, "HPEXPIREAT <hash> <unix-milliseconds> [NX | XX | GT | LT] FIELDS #<member>"),
        (8, "(HTTL | HPTTL) <hash> FIELDS #<member>"),
        (12, "(HEXPIRETIME | HPEXPIRETIME) <hash> FIELDS #<member>"),
        (8, "HPERSIST <hash> FIELDS #<member>"),
        (
            10,
            "HGETEX <hash> [EX <seconds> | EXAT <unix-seconds> | PXAT <unix-milliseconds> | PERSIST] FIELDS #<member>",
        ),
        (
            15,
            "HSETEX <hash> {[FNX | FXX] [PX <milliseconds> | PXAT <unix-milliseconds> | KEEPTTL]} FIELDS #(<member> <value>)",
        ),
        (4, "HSETEX <hash> EXAT <unix-seconds> FIELDS 1 <numeric-field> <integer>"),
        (20, "HRANDFIELD <hash> [<signed-count> | <signed-count> WITHVALUES]"),
        (15, "HSCAN <hash> <cursor> {[MATCH <pattern>] [COUNT <scan-count>] [NOVALUES]}"),
    ],
    scenarios: &[(1, grow_and_shrink), (6, deadline_through_edits)],
};

fn deadline_through_edits(g: &mut Generator) {
    g.emit("HSETEX <hash> PXAT 4200000000000 FIELDS 1 n0 5");
    g.emit("(HINCRBY | HINCRBYFLOAT | HINCRBY | HSET) <subject> n0 2");
    g.emit("HPEXPIRETIME <subject> FIELDS 1 n0");
    g.emit("HPERSIST <subject> FIELDS 1 n0");
}

fn grow_and_shrink(g: &mut Generator) {
    g.grow_and_shrink(FAMILY.name, Kind::Hash, |_, slot, fields| slot.command("HDEL", fields));
}
