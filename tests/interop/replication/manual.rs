//! The live move that docs/replication.md describes, run as it is written there.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::{catch_up, count, field, start};
use crate::child::succeed;
use crate::data::{assert_holds, data_of};
use crate::support::generator::{FAMILIES, Generator};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle, wait_until};
use crate::support::wire::Reply;

const MANUAL: &str = include_str!("../../../docs/replication.md");

/// Runs the shell blocks of a section, with the ports of these servers.
fn follow_steps(heading: &str, [redis, ruddle]: [&Server; 2]) {
    let section = MANUAL.split_once(heading).unwrap().1.split("\n#").next().unwrap();
    let blocks = section.split("```sh").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script: String = blocks.collect();
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]);
    shell.env("PATH", format!("{}/bin:/usr/bin:/bin", Peer::Redis.prefix().display()));
    shell.env("REDIS", redis.port().to_string()).env("RUDDLE", ruddle.port().to_string());
    let printed = succeed(&mut shell, Duration::from_secs(60)).output;
    assert!(!printed.is_empty() && printed.lines().all(|line| line == "OK"), "{printed}");
}

/// Stops the client even if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn a_live_move_to_ruddle_and_back_loses_no_write() {
    let (redis, ruddle) = (start(Peer::Redis.server(), &[]), Server::start_on_disk(ruddle(), &[]));
    let (servers, mut generator) = ([&redis, &ruddle], Generator::new(1, &FAMILIES));
    let mut connection = redis.connect();
    (0..1000).for_each(|_| drop(connection.pipeline(&generator.next_step())));

    let (is_over, accepted) = (AtomicBool::new(false), [0, 0].map(AtomicI64::new));
    let serves = |server: usize| {
        let before = accepted[server].load(SeqCst);
        wait_until("the master takes writes", || accepted[server].load(SeqCst) > before + 100);
    };
    thread::scope(|scope| {
        let _stop = Stop(&is_over);
        scope.spawn(|| {
            let (mut connections, mut at) = (servers.map(Server::connect), 0);
            while !is_over.load(SeqCst) {
                match connections[at].say("INCR writes") {
                    Reply::Error(text) if text.starts_with(b"READONLY") => at = 1 - at,
                    reply => {
                        accepted[at].fetch_add(1, SeqCst);
                        let total = accepted.iter().map(|count| count.load(SeqCst)).sum();
                        assert_eq!(reply, Reply::Integer(total));
                    }
                }
            }
        });
        serves(0);
        follow_steps("### From Redis to Ruddle", servers);
        assert_eq!(servers.map(|server| field(server, "role")), ["slave", "master"]);
        serves(1);
        follow_steps("### Back to Redis", servers);
        assert_eq!(servers.map(|server| field(server, "role")), ["master", "slave"]);
        serves(0);
    });
    catch_up(&ruddle, &redis);
    assert_holds(&ruddle, &data_of(&redis), "after the move");
    assert_eq!(servers.map(|server| count(server, "sync_full")), [1, 0]);
}
