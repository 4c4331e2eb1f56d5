//! Sets and sorted sets.

use std::collections::BTreeSet;

use redis::{Commands, Connection};

use crate::{CLIENTS, Lines, pipeline, sorted, start, together};

#[test]
fn prize_draw_has_no_winner_twice() {
    let (server, db) = &mut start();
    db.sadd::<_, _, ()>("entrants", sorted(0..1000)).unwrap();
    let shortlist: Vec<usize> = db.ask("SRANDMEMBER entrants 50");
    assert_eq!((BTreeSet::from_iter(shortlist).len(), db.int("SCARD entrants")), (50, 1000));
    let winners = together(server, |_, db| db.ask::<Vec<usize>>("SPOP entrants 10")).concat();
    assert_eq!(winners.len(), 10 * CLIENTS);
    let others: Vec<usize> = db.ask("SMEMBERS entrants");
    assert_eq!(sorted([winners, others].concat()), sorted(0..1000));
}

#[test]
fn prize_draw_is_even() {
    let (_server, db) = &mut start();
    // A set of integers, a small one and a large one.
    for (prefix, size) in [("", 20), ("user", 20), ("user", 200)] {
        let entrants = sorted((0..size).map(|id| format!("{prefix}{id}")));
        db.del::<_, ()>("entrants").unwrap();
        db.sadd::<_, _, ()>("entrants", &entrants).unwrap();
        for draw in ["SRANDMEMBER pool", "SPOP pool"] {
            let round = ["COPY entrants pool REPLACE", draw];
            let lines = round.iter().cycle().take(2 * 50 * size).map(|line| line.to_string());
            let draws: Vec<(bool, String)> = pipeline(lines).query(db).unwrap();
            let wins = |name| draws.iter().filter(|(_, winner)| winner == name).count() as f64;
            let chi_square: f64 =
                entrants.iter().map(|name| (wins(name) - 50.0).powi(2) / 50.0).sum();
            // A fair draw goes past this less than once in ten million runs.
            let bound = size as f64 + 9.0 * (2.0 * size as f64).sqrt();
            assert!(chi_square < bound, "{draw} of {size}: {chi_square}");
        }
    }
}

#[test]
fn common_friends() {
    let (_server, db) = &mut start();
    db.run("SADD friends:1 2 3 4 5");
    db.run("SADD friends:2 1 4 5 6");
    assert_eq!(sorted(db.list("SINTER friends:1 friends:2")), ["4", "5"]);
    assert_eq!(db.int("SINTERCARD 2 friends:1 friends:2"), 2);
    assert_eq!(sorted(db.list("SDIFF friends:2 friends:1")), ["1", "6"]);
}

#[test]
fn tags_are_all_scanned_while_other_keys_come_and_go() {
    let (server, db) = &mut start();
    pipeline((0..1000).map(|tag| format!("SADD tag:{tag} post:{tag} post:all"))).exec(db).unwrap();
    together(server, |client, db| {
        if client % 2 == 0 {
            let found: BTreeSet<String> =
                db.scan_match("tag:*").unwrap().map(Result::unwrap).collect();
            assert_eq!(found, (0..1000).map(|tag| format!("tag:{tag}")).collect());
            return;
        }
        for (verb, value) in [("SET", " x"), ("DEL", "")] {
            pipeline((0..2000).map(|key| format!("{verb} other:{client}:{key}{value}")))
                .exec(db)
                .unwrap();
        }
    });
    assert_eq!(db.list("SINTER tag:1 tag:2"), ["post:all"]);
}

#[test]
fn prefix_index_with_chinese_keys() {
    let (_server, db) = &mut start();
    for name in ["北京", "北京大学", "北海", "南京", "北京烤鸭"] {
        db.run(&format!("ZADD names 0 {name}"));
        for (at, letter) in name.char_indices() {
            db.run(&format!("SADD 前缀:{} {name}", &name[..at + letter.len_utf8()]));
        }
    }
    let expected = ["北京", "北京大学", "北京烤鸭"];
    assert_eq!(sorted(db.list("SMEMBERS 前缀:北京")), expected);
    let keys = db.scan_match::<_, String>("前缀:南*").unwrap().map(Result::unwrap);
    assert_eq!(sorted(keys.collect::<BTreeSet<_>>()), ["前缀:南", "前缀:南京"]);
    let end = ["(北京".as_bytes(), b"\xff"].concat();
    assert_eq!(db.zrangebylex::<_, _, _, Vec<String>>("names", "[北京", end).unwrap(), expected);
}

fn standings(db: &mut Connection, board: &str) -> String {
    db.list(&format!("ZRANGE {board} 0 2 REV WITHSCORES")).join(" ")
}

#[test]
fn leaderboard() {
    let (server, db) = &mut start();
    together(server, |_, db| (1..=200).for_each(|id| db.run(&format!("ZINCRBY board {id} p{id}"))));
    assert_eq!(standings(db, "board"), "p200 1600 p199 1592 p198 1584");
    assert_eq!(db.ask::<(i64, f64)>("ZREVRANK board p1 WITHSCORE"), (199, 8.0));
}

#[test]
fn weighted_leaderboards() {
    let (_server, db) = &mut start();
    db.run("ZADD today 10 p1 30 p2");
    db.run("ZADD yesterday 50 p1 45 p3");
    assert_eq!(db.int("ZUNIONSTORE trend 2 today yesterday WEIGHTS 1 0.5"), 3);
    assert_eq!(standings(db, "trend"), "p1 35 p2 30 p3 22.5");
    db.run("SADD friends:7 p2 p3 p4");
    assert_eq!(db.int("ZINTERSTORE among 2 trend friends:7 WEIGHTS 1 0"), 2);
    assert_eq!(standings(db, "among"), "p2 30 p3 22.5");
}
