use super::keys::Kind;
use super::{Family, Generator};

pub const FAMILY: Family = Family {
    name: "set",
    kinds: &[Kind::Set],
    templates: &[
        (50, "SADD <set> <member>..."),
        (25, "SREM <set> <member>..."),
        (15, "SMOVE <set> <to-set> <member>"),
        (15, "SPOP <set> [<count>]"),
        (15, "SRANDMEMBER <set> [<signed-count> | <signed-count>]"),
        (8, "SCARD <set>"),
        (12, "SISMEMBER <set> <member>"),
        (10, "SMISMEMBER <set> <member>..."),
        (8, "SMEMBERS <set>"),
        (12, "SINTER <set>..."),
        (10, "SUNION <set>..."),
        (12, "SDIFF <set>..."),
        (8, "SINTERSTORE <to-set> <set>..."),
        (8, "SUNIONSTORE <to-set> <set>..."),
        (8, "SDIFFSTORE <to-set> <set>..."),
        (12, "SINTERCARD #<set> {[LIMIT <count>]}"),
        (12, "SSCAN <set> <cursor> {[MATCH <pattern>] [COUNT <scan-count>]}"),
    ],
    scenarios: &[(1, grow_and_shrink)],
};

fn grow_and_shrink(g: &mut Generator) {
    g.grow_and_shrink(FAMILY.name, Kind::Set, |_, slot, members| slot.command("SREM", members));
}
