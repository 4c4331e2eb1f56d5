//! The blocking commands. Outside a transaction or script, one of their keys always exists.

use super::keys::Kind;
use super::{Family, Generator, Template, grammar};

pub const FAMILY: Family = Family {
    name: "blocking",
    kinds: &[Kind::List, Kind::SortedSet],
    templates: &[],
    scenarios: &[(20, take_from_list), (12, take_from_sorted_set)],
};

/// For where nothing can wait, so that any keys and any mutation will do.
const NESTED: [&str; 6] = [
    "(BLPOP | BRPOP) <list>... <timeout>",
    "BLMOVE <list> <to-list> (LEFT | RIGHT) (LEFT | RIGHT) <timeout>",
    "BRPOPLPUSH <list> <to-list> <timeout>",
    "BLMPOP <timeout> #<list> (LEFT | RIGHT) {[COUNT <count>]}",
    "(BZPOPMIN | BZPOPMAX) <zset>... <timeout>",
    "BZMPOP <timeout> #<zset> (MIN | MAX) {[COUNT <count>]}",
];

pub fn run_nested(g: &mut Generator) {
    if g.keys.is_in_play(Kind::List) && g.keys.is_in_play(Kind::SortedSet) {
        let nodes = grammar::parse(g.dice.pick(&NESTED));
        g.run_template(&Template { family: FAMILY.name, nodes, keywords: vec!["COUNT", "LEFT"] });
    }
}

fn take_from_list(g: &mut Generator) {
    g.emit("RPUSH <list> <member>...");
    let take = g.dice.pick(&[
        "(BLPOP | BRPOP) [absent] <subject> [absent] <timeout>",
        "BLMPOP <timeout> (1 | 2 absent) <subject> (LEFT | RIGHT) [COUNT <count>]",
        "BLMOVE <subject> (<subject> | moved) (LEFT | RIGHT) (LEFT | RIGHT) <timeout>",
        "BRPOPLPUSH <subject> (<subject> | moved) <timeout>",
    ]);
    g.emit(take);
}

fn take_from_sorted_set(g: &mut Generator) {
    g.emit("ZADD <zset> (1 | 2 | -3) <member>");
    let take = g.dice.pick(&[
        "(BZPOPMIN | BZPOPMAX) [absent] <subject> [absent] <timeout>",
        "BZMPOP <timeout> (1 | 2 absent) <subject> (MIN | MAX) [COUNT <count>]",
    ]);
    g.emit(take);
}
