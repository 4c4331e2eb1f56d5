use super::keys::Kind;
use super::{Family, Generator, text};

pub const FAMILY: Family = Family {
    name: "sorted-set",
    kinds: &[Kind::SortedSet],
    templates: &[
        (40, "ZADD <zset> (<score> <member>)..."),
        (30, "ZADD <zset> {[NX | XX] [GT | LT] [CH]} (<score> <member>)..."),
        (15, "ZADD <zset> {[NX | XX] [GT | LT] [CH] INCR} <score> <member>"),
        (20, "ZINCRBY <zset> <score> <member>"),
        (20, "ZREM (<zset> | <zset> | <lexical>) <member>..."),
        (8, "ZCARD <zset>"),
        (10, "ZSCORE <zset> <member>"),
        (10, "ZMSCORE <zset> <member>..."),
        (12, "ZRANK <zset> <member> [WITHSCORE]"),
        (12, "ZREVRANK <zset> <member> [WITHSCORE]"),
        (12, "ZCOUNT <zset> <min> <max>"),
        (10, "ZLEXCOUNT <lexical> <first> <last>"),
        (15, "ZRANGE <zset> (<start> <end> | <index> <index>) {[REV] [WITHSCORES]}"),
        (2, "ZRANGE <zset> <start> <end> LIMIT <signed-small> <signed-small>"),
        (12, "ZRANGE <zset> <min> <max> {BYSCORE [LIMIT <count> <signed-count>] [WITHSCORES]}"),
        (12, "ZRANGE <zset> <max> <min> {BYSCORE REV [LIMIT <index> <count>] [WITHSCORES]}"),
        (8, "ZRANGE <lexical> <first> <last> {BYLEX [LIMIT <count> <signed-count>]}"),
        (8, "ZRANGE <lexical> <last> <first> {BYLEX REV [LIMIT <index> <count>]}"),
        (10, "ZREVRANGE <zset> <start> <end> {[WITHSCORES]}"),
        (12, "ZRANGEBYSCORE <zset> <min> <max> {[WITHSCORES] [LIMIT <index> <signed-count>]}"),
        (12, "ZREVRANGEBYSCORE <zset> <max> <min> {[WITHSCORES] [LIMIT <count> <signed-count>]}"),
        (10, "ZRANGEBYLEX <lexical> <first> <last> {[LIMIT <index> <signed-count>]}"),
        (10, "ZREVRANGEBYLEX <lexical> <last> <first> {[LIMIT <count> <signed-count>]}"),
        (5, "ZRANGESTORE <to-zset> <zset> <start> <end> {[REV]}"),
        (4, "ZRANGESTORE <to-zset> <zset> <min> <max> {BYSCORE [LIMIT <count> <signed-count>]}"),
        (2, "ZRANGESTORE <to-zset> <zset> <max> <min> {BYSCORE REV [LIMIT <count> <count>]}"),
        (3, "ZRANGESTORE <to-zset> <lexical> <first> <last> {BYLEX [LIMIT <count> <count>]}"),
        (2, "ZRANGESTORE <to-zset> <lexical> <last> <first> {BYLEX REV}"),
        (8, "ZREMRANGEBYRANK <zset> <index> <index>"),
        (8, "ZREMRANGEBYSCORE <zset> (<min> <max> | <score> <score>)"),
        (6, "ZREMRANGEBYLEX <lexical> <first> <last>"),
        (10, "ZPOPMIN <zset> [<count>]"),
        (10, "ZPOPMAX <zset> [<count>]"),
        (12, "ZMPOP #<zset> (MIN | MAX) {[COUNT <count>]}"),
        (15, "ZRANDMEMBER <zset> [<signed-count> | <signed-count> WITHSCORES]"),
        (
            15,
            "ZUNION #<scored> {[WEIGHTS <weights>] [AGGREGATE (SUM | MIN | MAX | COUNT)] \
             [WITHSCORES]}",
        ),
        (
            15,
            "ZINTER #<scored> {[WEIGHTS <weights>] [AGGREGATE (SUM | MIN | MAX | COUNT)] \
             [WITHSCORES]}",
        ),
        (10, "ZDIFF #<scored> {[WITHSCORES]}"),
        (
            8,
            "ZUNIONSTORE <to-zset> #<scored> \
             {[WEIGHTS <weights>] [AGGREGATE (SUM | MIN | MAX | COUNT)]}",
        ),
        (
            8,
            "ZINTERSTORE <to-zset> #<scored> \
             {[WEIGHTS <weights>] [AGGREGATE (SUM | MIN | MAX | COUNT)]}",
        ),
        (6, "ZDIFFSTORE <to-zset> #<scored>"),
        (10, "ZINTERCARD #<scored> {[LIMIT <count>]}"),
        (12, "ZSCAN <zset> <cursor> {[MATCH <pattern>] [COUNT <scan-count>]}"),
    ],
    scenarios: &[(1, grow_and_shrink), (1, grow_and_shrink_lexical), (10, add_lexical)],
};

fn grow_and_shrink(g: &mut Generator) {
    g.grow_and_shrink(FAMILY.name, Kind::SortedSet, |g, slot, members| {
        let count = members.len();
        match g.dice.range(0..4) {
            0 => slot.command(g.dice.pick(&["ZPOPMIN", "ZPOPMAX"]), [text(count)]),
            1 => slot.command("ZREMRANGEBYRANK", [text(count / 3), text(count / 3 + count)]),
            _ => slot.command("ZREM", members),
        }
    });
}

fn grow_and_shrink_lexical(g: &mut Generator) {
    g.grow_and_shrink(FAMILY.name, Kind::Lexical, |_, slot, members| slot.command("ZREM", members));
}

/// Not a template, because a mutation could change the score.
fn add_lexical(g: &mut Generator) {
    g.emit("ZADD <lexical> (0 <member>)...");
}
