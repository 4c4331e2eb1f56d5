//! kill -9 under load loses no acknowledged write.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use crate::files::{Folder, POLICIES};
use crate::support::process::{Server, wait_until};
use crate::support::wire::{Connection, Reply};

const CLIENTS: usize = 4;
const DEPTH: usize = 16;
const KILLS: usize = 4;
/// Keys that make a snapshot last long enough to be killed in.
const BALLAST: usize = 10_000;

/// Pushes the numbers from `acknowledged` on, until the server is gone.
fn push_numbers(
    mut connection: Connection,
    key: &str,
    acknowledged: &AtomicUsize,
) -> io::Result<()> {
    loop {
        let first = acknowledged.load(Relaxed);
        for number in first..first + DEPTH {
            connection.queue(&["RPUSH", key, &number.to_string()]);
        }
        for length in first + 1..=first + DEPTH {
            assert_eq!(connection.receive()?, Reply::Integer(length as i64));
            acknowledged.store(length, Relaxed);
        }
    }
}

/// Kills the server again and again, each time once the clients have made progress and `choose`
/// has picked the moment. Each client's list must then count from 0 without a gap or a repeat.
fn survives_kills(arguments: &[&str], choose: impl Fn(&Server, usize)) {
    let folder = Folder::new();
    let mut server = folder.start(arguments);
    let ballast = (0..2 * BALLAST).map(|word| format!("ballast:{word}"));
    let fill: Vec<String> = ["MSET".into()].into_iter().chain(ballast).collect();
    assert_eq!(server.connect().call(&fill), Reply::ok());

    let mut lengths = [0; CLIENTS];
    for kill in 0..KILLS {
        let clients: [_; CLIENTS] = std::array::from_fn(|client| {
            let acknowledged = Arc::new(AtomicUsize::new(lengths[client]));
            let (connection, shared) = (server.connect(), Arc::clone(&acknowledged));
            let push = move || push_numbers(connection, &client.to_string(), &shared);
            (acknowledged, thread::spawn(push))
        });
        for ((acknowledged, _), length) in clients.iter().zip(lengths) {
            wait_until("writes are acknowledged", || {
                acknowledged.load(Relaxed) > length + 5 * DEPTH
            });
        }
        choose(&server, kill);
        server.restart();

        let mut connection = server.connect();
        for (client, (acknowledged, thread)) in clients.into_iter().enumerate() {
            thread.join().unwrap().unwrap_err();
            let list = connection.say(&format!("LRANGE {client} 0 -1"));
            let (list, acknowledged) = (list.items().unwrap(), acknowledged.load(Relaxed));
            let found = list.len();
            let allowed = acknowledged..=acknowledged + DEPTH;
            assert!(allowed.contains(&found), "{arguments:?}: {found} of {acknowledged}");
            assert!((0..).zip(list).all(|(at, item)| item.text() == Some(&at.to_string())));
            lengths[client] = found;
        }
        assert_eq!(connection.say("DBSIZE"), Reply::Integer((BALLAST + CLIENTS) as i64));
    }
}

/// Returns while a snapshot runs: for the first kills the first one, and then a later one.
fn during(command: &'static str) -> impl Fn(&Server, usize) {
    move |server, kill| {
        for _ in 0..=kill / 2 {
            server.wait_for_snapshots();
            assert!(server.connect().say(command).text().unwrap().ends_with("started"));
        }
        // Every other kill comes later, as the new files are about to be put in place.
        let mut connection = server.connect();
        while kill % 2 == 1 && {
            let info = connection.info("persistence");
            info["current_save_keys_processed"] != info["current_save_keys_total"]
        } {}
    }
}

#[test]
fn with_default_settings() {
    survives_kills(&[], |_, _| {});
    survives_kills(&[], during("BGREWRITEAOF"));
    survives_kills(&[], during("BGSAVE"));
}

#[test]
fn under_each_policy() {
    for policy in POLICIES {
        survives_kills(&["--appendfsync", policy], |_, _| {});
    }
}

#[test]
fn during_rewrites_under_each_policy() {
    for policy in POLICIES {
        survives_kills(&["--appendfsync", policy], during("BGREWRITEAOF"));
    }
}

#[test]
fn between_automatic_rewrites() {
    let eager = ["--auto-aof-rewrite-min-size", "1", "--auto-aof-rewrite-percentage", "1"];
    survives_kills(&eager, |server, _| {
        let mut connection = server.connect();
        wait_until("the log is rewritten", || {
            connection.info("persistence")["aof_rewrites"] != "0"
        });
    });
}
