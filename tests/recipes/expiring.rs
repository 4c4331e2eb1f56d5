//! Data with a time to live. A test shortens the time where it needs it to be over.

use redis::Connection;

use crate::support::process::wait_until;
use crate::{Lines, connect, sorted, start, together};

pub fn let_expire(db: &mut Connection, key: &str) {
    assert!(db.int(&format!("TTL {key}")) > 0, "{key} would never expire");
    db.run(&format!("PEXPIRE {key} 1"));
    wait_until("expiry", || db.int(&format!("EXISTS {key}")) == 0);
}

#[test]
fn cache() {
    let (_server, db) = &mut start();
    let mut loads = 0;
    let mut read = |db: &mut Connection| {
        db.text("GET page:home").unwrap_or_else(|| {
            loads += 1;
            db.run(&format!("SET page:home version-{loads} EX 3600"));
            format!("version-{loads}")
        })
    };
    assert_eq!([read(db), read(db)], ["version-1"; 2]);
    let_expire(db, "page:home");
    assert_eq!([read(db), read(db)], ["version-2"; 2]);
    db.run("DEL page:home");
    assert_eq!(read(db), "version-3");
}

#[test]
fn shared_session() {
    let (server, db) = &mut start();
    db.run("SET session:abc user-7 EX 600");
    let seen = together(server, |_, db| db.text("GETEX session:abc EX 1800"));
    assert!(seen.iter().all(|user| user.as_deref() == Some("user-7")));
    assert!((601..=1800).contains(&db.int("TTL session:abc")));
    let_expire(db, "session:abc");
    assert_eq!(db.text("GETEX session:abc EX 1800"), None);
}

#[test]
fn one_time_code() {
    let (server, db) = &mut start();
    let issue = |number, db: &mut Connection| {
        db.text(&format!("SET code:7 49120{number} NX EX 300")).map(|_| format!("49120{number}"))
    };
    let issued = sorted(together(server, issue).into_iter().flatten());
    assert_eq!(issued.len(), 1);
    let redeemed = together(server, |_, db| db.text("GETDEL code:7"));
    assert_eq!(sorted(redeemed.into_iter().flatten()), issued);
    issue(0, db).unwrap();
    let_expire(db, "code:7");
    assert_eq!(db.text("GETDEL code:7"), None);
}

#[test]
fn session_clean_up_by_expiry_events() {
    let (server, db) = &mut start();
    db.run("CONFIG SET notify-keyspace-events Ex");
    let mut listener = connect(server);
    listener.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    let mut events = listener.as_pubsub();
    events.subscribe("__keyevent@0__:expired").unwrap();
    for (id, millis) in (0..50).map(|id| (id, 1 + id)).chain([(99, 3_600_000)]) {
        db.atomically::<()>(&format!("SET session:{id} user PX {millis}; SADD sessions {id}"));
    }
    // Nothing touches the sessions, so the server must find them by itself.
    for _ in 0..50 {
        let key: String = events.get_message().unwrap().get_payload().unwrap();
        assert_eq!(db.int(&format!("SREM sessions {}", key.strip_prefix("session:").unwrap())), 1);
    }
    assert_eq!(db.list("SMEMBERS sessions"), ["99"]);
}
