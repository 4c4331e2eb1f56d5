use crate::harness::{Harness, render};

/// Runs a script on a small sorted set and again on a large one.
fn check_both_forms(script: &[(&str, &str)]) {
    Harness::new().check(script);
    Harness::configured("--zset-max-listpack-entries 0").check(script);
}

#[test]
fn conditions_decide_what_zadd_changes() {
    check_both_forms(&[
        ("ZADD z XX 1 a", ":0"),
        ("EXISTS z", ":0"),
        ("ZADD z 1 a 2 b 3 a", ":2"),
        ("ZADD z NX 9 a 4 c", ":1"),
        ("ZADD z GT CH 1 a 5 b 0 d", ":2"),
        ("ZADD z LT INCR 1 a", "nil"),
        ("ZADD z XX INCR 0.5 a", "3.5"),
        ("ZRANGE z 0 -1 WITHSCORES", "[d 0 a 3.5 c 4 b 5]"),
        ("ZREVRANK z a WITHSCORE", "[:2 3.5]"),
        ("ZMSCORE z c nobody", "[4 nil]"),
    ]);
}

#[test]
fn a_refused_write_changes_nothing() {
    check_both_forms(&[
        ("ZADD z inf a", ":1"),
        ("ZADD z 1 b nan c", "-ERR value is not a valid float"),
        ("ZINCRBY z -inf a", "-ERR resulting score is not a number (NaN)"),
        ("ZUNIONSTORE z 1 z WEIGHTS x", "-ERR weight value is not a float"),
        ("ZREMRANGEBYLEX z - z", "-ERR min or max not valid string range item"),
        ("ZMPOP 9223372036854775807 z MIN", "-ERR syntax error"),
        ("ZRANGE z 0 -1 WITHSCORES", "[a inf]"),
    ]);
}

#[test]
fn ranges_take_bounds_directions_and_limits() {
    check_both_forms(&[
        ("ZADD z -inf a 1 b 1 c 2 d 3 e", ":5"),
        ("ZREVRANGE z 1 -3", "[d c]"),
        ("ZRANGE z -9223372036854775808 9223372036854775807", "[a b c d e]"),
        ("ZRANGEBYSCORE z (-inf (3", "[b c d]"),
        ("ZRANGE z +inf 1 BYSCORE REV LIMIT 1 2", "[d c]"),
        ("ZRANGEBYSCORE z -inf +inf LIMIT 3 9223372036854775807", "[d e]"),
        ("ZRANGEBYSCORE z -inf +inf LIMIT -1 2", "[]"),
        ("ZCOUNT z 3 1", ":0"),
        ("ZUNIONSTORE names 1 z WEIGHTS 0", ":5"),
        ("ZREVRANGEBYLEX names (e [b LIMIT 1 -1", "[c b]"),
        ("ZREMRANGEBYLEX names (a [d", ":3"),
        ("ZRANGESTORE names z 0 1 REV", ":2"),
        ("ZRANGE names 0 -1", "[d e]"),
        ("ZREMRANGEBYSCORE z -inf +inf", ":5"),
        ("EXISTS z", ":0"),
    ]);
}

#[test]
fn the_form_follows_the_limits() {
    Harness::configured("--zset-max-listpack-entries 2 --zset-max-listpack-value 3").check(&[
        ("ZADD z -0 abc 2 b", ":2"),
        ("ZSCORE z abc", "0"),
        ("OBJECT ENCODING z", "listpack"),
        ("ZADD z -0 c", ":1"),
        ("ZSCORE z c", "-0"),
        ("ZREM z b c", ":2"),
        ("OBJECT ENCODING z", "skiplist"),
        ("ZDIFFSTORE z 1 z", ":1"),
        ("OBJECT ENCODING z", "listpack"),
        ("ZADD z 1 abcd", ":1"),
        ("OBJECT ENCODING z", "skiplist"),
    ]);
}

#[test]
fn algebra_takes_sets_and_never_yields_nan() {
    check_both_forms(&[
        ("ZADD up inf 1 5 x", ":2"),
        ("ZADD down -inf 1 2 x 7 y", ":3"),
        ("SADD plain 1 2", ":2"),
        ("ZUNION 2 up down WITHSCORES", "[1 0 x 7 y 7]"),
        ("ZINTER 2 up down WEIGHTS 2 0 AGGREGATE MAX WITHSCORES", "[x 10 1 inf]"),
        ("ZUNION 2 up plain WEIGHTS 2 3 AGGREGATE COUNT WITHSCORES", "[x 2 2 3 1 5]"),
        ("ZDIFF 3 down plain missing WITHSCORES", "[x 2 y 7]"),
        ("ZINTERCARD 2 up down LIMIT 1", ":1"),
        ("EXPIRE plain 100", ":1"),
        ("ZINTERSTORE plain 2 plain up", ":1"),
        ("TTL plain", ":-1"),
        ("ZINTERSTORE plain 2 up missing", ":0"),
        ("EXISTS plain", ":0"),
    ]);
}

#[test]
fn sums_run_from_the_smallest_source_to_the_largest() {
    check_both_forms(&[
        ("ZADD three 0.1 m 0 a 0 b", ":3"),
        ("ZADD two 0.2 m 0 a", ":2"),
        ("ZADD one 0.3 m", ":1"),
        ("ZINTER 3 three two one WITHSCORES", "[m 0.6]"),
        ("ZUNION 3 three two one WITHSCORES", "[a 0 b 0 m 0.6]"),
    ]);
}

#[test]
fn a_pop_from_several_keys_is_replayed_on_the_one_it_took_from() {
    let mut server = Harness::new();
    server.check(&[("ZADD z 1 a 2 b 3 c", ":3")]);
    server.start_logging();
    server.check(&[
        ("ZADD z 1 a", ":0"),
        ("ZPOPMIN z 0", "[]"),
        ("ZPOPMIN z", "[a 1]"),
        ("ZMPOP 2 missing z MAX COUNT 9", "[z [[c 3] [b 2]]]"),
        ("ZMPOP 1 z MAX", "nil"),
    ]);
    assert_eq!(server.propagated(), ["[SELECT 0]", "[ZPOPMIN z]", "[ZPOPMAX z 2]"]);
}

#[test]
fn samples_reach_every_member_and_cannot_be_endless() {
    let mut server = Harness::configured("--zset-max-listpack-entries 0");
    server.check(&[
        ("ZADD z 1 a 2 b 3 c", ":3"),
        ("ZRANDMEMBER z 9 WITHSCORES", "[a 1 b 2 c 3]"),
        ("ZRANDMEMBER z -2000000000", "-ERR reply is too large"),
    ]);
    let drawn = render(&server.call("ZRANDMEMBER z -900"));
    for member in ['a', 'b', 'c'] {
        assert!((240..360).contains(&drawn.matches(member).count()));
    }
}

#[test]
fn a_range_of_names_is_replayed_by_rank_where_scores_differ() {
    for settings in ["", "--zset-max-listpack-entries 0"] {
        let mut h = Harness::configured(settings);
        h.say(h.client, "ZADD equal 0 a 0 b 0 c 0 d; ZADD z 1 a 2 b 3 c 4 d");
        h.start_logging();
        h.call("SET out 2");
        h.propagated();
        for (line, logged) in [
            ("ZRANGESTORE out equal [b [c BYLEX", "ZRANGESTORE out equal [b [c BYLEX"),
            ("ZRANGESTORE out z [c - BYLEX REV LIMIT 0 2", "ZRANGESTORE out z 1 2"),
            ("ZRANGESTORE out z [x + BYLEX", "DEL out"),
            ("ZREMRANGEBYLEX equal [b [c", "ZREMRANGEBYLEX equal [b [c"),
            ("ZREMRANGEBYLEX z [b [c", "ZREMRANGEBYRANK z 1 2"),
        ] {
            h.call(line);
            assert_eq!(h.propagated(), [format!("[{logged}]")]);
        }
        h.check(&[("ZREMRANGEBYLEX z [x +", ":0"), ("ZRANGE z 0 -1", "[a d]")]);
        assert!(h.propagated().is_empty());
    }
}
