//! A lock on one server, and Redlock over three.

use redis::Connection;

use crate::expiring::let_expire;
use crate::{CLIENTS, Lines, connect, start, together};

const RELEASE: &str =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";
const ROUNDS: usize = 20;

/// A server that is down grants nothing.
fn acquire(db: &mut Connection, token: &str) -> bool {
    let reply = crate::command(&format!("SET lock {token} NX EX 3600")).query::<Option<String>>(db);
    matches!(reply, Ok(Some(_)))
}

fn release(db: &mut Connection, token: &str) -> bool {
    redis::cmd("EVAL").arg(RELEASE).arg(1).arg("lock").arg(token).query(db).unwrap_or(false)
}

/// Loses updates unless only one client at a time does it.
fn add_one_unsafely(db: &mut Connection) {
    let seen = db.ask::<Option<usize>>("GET total").unwrap_or(0);
    db.run(&format!("SET total {}", seen + 1));
}

#[test]
fn lock_under_contention() {
    let (server, db) = &mut start();
    together(server, |client, db| {
        for token in (0..ROUNDS).map(|round| format!("{client}-{round}")) {
            while !acquire(db, &token) {}
            add_one_unsafely(db);
            assert!(release(db, &token));
        }
    });
    assert_eq!(db.ask::<usize>("GET total"), CLIENTS * ROUNDS);
}

#[test]
fn a_holder_whose_lock_expired_cannot_release_the_next() {
    let (server, slow) = &mut start();
    let next = &mut connect(server);
    assert!(acquire(slow, "slow") && !acquire(next, "next"));
    let_expire(slow, "lock");
    assert!(acquire(next, "next"));
    assert!(!release(slow, "slow") && !acquire(slow, "slow"));
    assert!(release(next, "next") && acquire(slow, "slow"));
}

fn release_all(nodes: &mut [Connection], token: &str) {
    nodes.iter_mut().for_each(|node| _ = release(node, token));
}

fn acquire_majority(nodes: &mut [Connection], token: &str) -> bool {
    let has_majority =
        nodes.iter_mut().map(|node| usize::from(acquire(node, token))).sum::<usize>() >= 2;
    if !has_majority {
        release_all(nodes, token);
    }
    has_majority
}

#[test]
fn redlock_holds_with_three_servers_or_two_but_not_one() {
    let (resource, db) = &mut start();
    let mut servers = [(); 3].map(|()| start().0);
    let clients: Vec<_> =
        (0..CLIENTS).map(|_| std::sync::Mutex::new(servers.each_ref().map(connect))).collect();
    for (phase, server) in servers[..2].iter_mut().enumerate() {
        together(resource, |client, db| {
            let nodes = &mut *clients[client].lock().unwrap();
            for token in (0..ROUNDS).map(|round| format!("{client}-{phase}-{round}")) {
                while !acquire_majority(nodes, &token) {
                    // Unequal pauses keep clients from splitting the vote again and again.
                    std::thread::sleep(std::time::Duration::from_micros(300 * (client as u64 + 1)));
                }
                add_one_unsafely(db);
                release_all(nodes, &token);
            }
        });
        assert_eq!(db.ask::<usize>("GET total"), (phase + 1) * CLIENTS * ROUNDS);
        server.kill();
    }
    assert!(!acquire_majority(&mut *clients[0].lock().unwrap(), "alone"));
    assert_eq!(connect(&servers[2]).text("GET lock"), None);
}
