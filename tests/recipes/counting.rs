//! Counters, rate limiters and the shopping cart.

use std::collections::BTreeMap;

use redis::Connection;

use crate::expiring::let_expire;
use crate::{CLIENTS, Lines, sorted, start, together};

const ROUNDS: usize = 100;
const TOTAL: i64 = (CLIENTS * ROUNDS) as i64;

/// How many of [`TOTAL`] competing attempts succeed.
fn successes(server: &crate::Server, attempt: impl Fn(&mut Connection) -> bool + Sync) -> usize {
    together(server, |_, db| (0..ROUNDS).filter(|_| attempt(db)).count()).iter().sum()
}

#[test]
fn view_counter() {
    let (server, _) = &start();
    let seen = together(server, |_, db| [(); ROUNDS].map(|()| db.int("INCR views:42")));
    assert_eq!(sorted(seen.concat()), sorted(1..=TOTAL));
}

#[test]
fn stock_counter() {
    let (server, db) = &mut start();
    db.run("SET stock:42 250");
    let sold = successes(server, |db| {
        loop {
            db.run("WATCH stock:42");
            if db.int("GET stock:42") < 1 {
                db.run("UNWATCH");
                break false;
            } else if db.atomically::<Option<(i64,)>>("DECR stock:42").is_some() {
                break true;
            }
        }
    });
    assert_eq!((sold, db.int("GET stock:42")), (250, 0));
}

#[test]
fn daily_counter() {
    const DAY: i64 = 86_400;
    let (server, db) = &mut start();
    let midnight = (db.ask::<(i64, i64)>("TIME").0 / DAY + 2) * DAY;
    let count = format!("INCR logins:today; EXPIREAT logins:today {midnight}");
    successes(server, |db| db.atomically::<(i64, bool)>(&count).1);
    assert_eq!((db.int("GET logins:today"), db.int("EXPIRETIME logins:today")), (TOTAL, midnight));
    db.run(&format!("EXPIREAT logins:today {}", midnight - 2 * DAY));
    assert_eq!(db.atomically::<(i64, bool)>(&count), (1, true));
}

#[test]
fn hash_counters() {
    let (server, db) = &mut start();
    successes(server, |db| {
        db.run("HINCRBYFLOAT post:42 tips 0.25");
        db.int("HINCRBY post:42 likes 1") > 0
    });
    assert_eq!(db.ask::<(i64, f64)>("HMGET post:42 likes tips"), (TOTAL, TOTAL as f64 / 4.0));
}

#[test]
fn rate_limiter_by_counter() {
    let (server, db) = &mut start();
    for _window in 0..2 {
        let lines = "INCR rate:7; EXPIRE rate:7 3600 NX";
        assert_eq!(successes(server, |db| db.atomically::<(i64, bool)>(lines).0 <= 10), 10);
        let_expire(db, "rate:7");
    }
}

#[test]
fn rate_limiter_by_list_length() {
    let (server, db) = &mut start();
    for _window in 0..2 {
        let lines = "RPUSH calls:7 call; LTRIM calls:7 0 9; EXPIRE calls:7 3600 NX";
        assert_eq!(successes(server, |db| db.atomically::<(i64, (), bool)>(lines).0 <= 10), 10);
        assert_eq!(db.int("LLEN calls:7"), 10);
        let_expire(db, "calls:7");
    }
}

#[test]
fn shopping_cart() {
    let (server, db) = &mut start();
    together(server, |_, db| db.run("HINCRBY cart:7 pen 1"));
    db.run("HSET cart:7 ink 3 pad 1");
    db.run("HINCRBY cart:7 ink -1");
    db.run("HDEL cart:7 pad");
    assert_eq!(db.int("HLEN cart:7"), 2);
    type Cart = BTreeMap<String, usize>;
    let orders =
        together(server, |_, db| db.atomically::<(Cart, bool)>("HGETALL cart:7; DEL cart:7"));
    let orders = sorted(orders.into_iter().map(|(cart, _)| cart).filter(|cart| !cart.is_empty()));
    assert_eq!(orders, [Cart::from([("ink".into(), 2), ("pen".into(), CLIENTS)])]);
}
