//! What an application does through a client library.

use std::collections::{HashMap, HashSet};

use redis::{Commands, RedisResult};

use crate::support::process::wait_until;
use crate::{connect, info, open, start};

#[test]
fn every_type_works_over_every_transport_and_protocol() -> RedisResult<()> {
    let server = start(&["--bind", "127.0.0.1", "::1"]);
    let urls = [
        format!("redis://{}/1", server.address()),
        format!("redis://[::1]:{}/2?protocol=resp3", server.port()),
        format!("redis+unix://{}?db=3", server.unix_socket().display()),
    ];
    for url in urls {
        let db = &mut open(&url);
        assert_eq!(db.incr::<_, _, i64>("views", 5)?, 5);
        assert!(!db.setbit::<_, bool>("seen", 100_000_000, true)?);
        assert_eq!(db.bitcount::<_, i64>("seen")?, 1);
        db.hset_multiple::<_, _, _, ()>("cart", &[("pen", 2), ("ink", 1)])?;
        let cart: HashMap<String, i64> = db.hgetall("cart")?;
        assert_eq!(cart, [("pen".into(), 2), ("ink".into(), 1)].into());
        db.rpush::<_, _, ()>("jobs", &["a", "b"])?;
        assert_eq!(db.lpop::<_, String>("jobs", None)?, "a");
        db.sadd::<_, _, ()>("tags", &["rust", "数据库"])?;
        assert_eq!(
            db.smembers::<_, HashSet<String>>("tags")?,
            ["rust".into(), "数据库".into()].into()
        );
        db.zadd_multiple::<_, _, _, ()>("board", &[(1.5, "low"), (9.0, "high")])?;
        let top: Vec<(String, f64)> = db.zrevrange_withscores("board", 0, 0)?;
        assert_eq!(top, [("high".into(), 9.0)]);
        assert_eq!(db.scan::<String>()?.count(), 6);
    }
    Ok(())
}

#[test]
fn a_password_is_required_once_set() {
    let server = start(&["--requirepass", "secret"]);
    let refused = connect(&server).get::<_, Option<String>>("k").unwrap_err();
    assert_eq!(refused.code(), Some("NOAUTH"));
    let wrong = redis::Client::open(format!("redis://:guess@{}", server.address())).unwrap();
    assert!(wrong.get_connection().is_err());
    let db = &mut open(&format!("redis://default:secret@{}?protocol=resp3", server.address()));
    assert_eq!(db.incr::<_, _, i64>("k", 1), Ok(1));
    assert!(!server.log().contains("secret"));
}

#[test]
fn concurrent_increments_are_all_counted() {
    let server = start(&[]);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let db = &mut connect(&server);
                (0..500).for_each(|_| db.incr::<_, _, ()>("n", 1).unwrap());
            });
        }
    });
    assert_eq!(connect(&server).get::<_, i64>("n"), Ok(4000));
}

#[test]
fn the_cron_removes_keys_that_nobody_touches() {
    let server = start(&[]);
    let db = &mut connect(&server);
    let mut pipeline = redis::pipe();
    for id in 0..5000 {
        pipeline.pset_ex(id, "v", if id == 0 { 1_000_000 } else { 20 });
    }
    pipeline.exec(db).unwrap();
    wait_until("the keys expire", || info::<u64>(db, "expired_keys") == 4999);
    assert_eq!(redis::cmd("DBSIZE").query(db), Ok(1));
}

#[test]
fn a_large_value_is_freed_off_the_executor() {
    let server = start(&[]);
    let db = &mut connect(&server);
    let members: Vec<String> = (0..50_000).map(|id| format!("member:{id:020}")).collect();
    db.sadd::<_, _, ()>("big", members).unwrap();
    db.del::<_, ()>("big").unwrap();
    wait_until("it is freed", || info::<u64>(db, "lazyfreed_objects") == 1);
}
