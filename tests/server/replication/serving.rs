//! What replication means for ordinary clients.

use rustix::process::Signal;

use super::mocks::{Link, Master};
use super::{Node, hear, queue};
use crate::support::process::wait_until;

#[test]
fn wait_counts_the_replicas_that_have_the_clients_writes() {
    let mut master = Node::on_disk("");
    let mut link = Link::online(&mut master, 1);
    master.check("SET a 1", "OK");
    let offset = master.number("master_repl_offset");
    master.check("WAIT 1 1; MULTI; WAIT 1 0; EXEC", "0; OK; QUEUED; [0]");
    link.send(&format!("REPLCONF ACK {} FACK {0}", offset - 1));
    master.check("WAIT 1 10; WAITAOF 0 1 1", "0; [* 0]");
    master.start("WAIT 1 0");
    link.hear_until("[REPLCONF GETACK");
    link.send(&format!("REPLCONF ACK {offset}"));
    assert_eq!(hear(&mut master.client), "1");
    master.check("WAITAOF 0 1 1", "[* 0]");
    link.send(&format!("REPLCONF ACK {offset} FACK {offset}"));
    master.check("WAITAOF 1 1 0", "[1 1]");
}

#[test]
fn only_a_replica_with_a_log_counts_for_waitaof() {
    let (mut master, mut logging) = (Node::new(""), Node::on_disk("--appendfsync always"));
    let mut plain = master.replica("");
    logging.join(&mut master);
    master.check("SET a 1; WAIT 2 0; WAITAOF 0 1 0; WAITAOF 0 2 1", "OK; 2; [0 1]; [0 1]");
    plain.check("GET a; WAIT 0 0; WAITAOF 0 0 0", "1; -ERR WAIT cannot*; -ERR WAITAOF cannot*");
    logging.restart(false);
    logging.check("GET a", "1");
}

#[test]
fn a_shutdown_waits_for_replicas_and_can_be_called_off() {
    let mut master = Node::new("--shutdown-timeout 600");
    let mut link = Link::online(&mut master, 1);
    master.check("SET a 1", "OK");
    link.hear_until("[SET");
    let mut stopper = master.other("SHUTDOWN");
    link.hear_until("[REPLCONF GETACK");
    master.check("SHUTDOWN ABORT; SET b 1", "OK; OK");
    assert!(hear(&mut stopper).starts_with("-ERR"));
    let _stopper = master.other("SHUTDOWN");
    link.hear_until("[REPLCONF GETACK");
    link.send(&format!("REPLCONF ACK {}", master.number("master_repl_offset")));
    assert!(master.server.wait_for_exit().success());
}

#[test]
fn a_signal_under_a_script_waits_for_replicas_too() {
    for catches_up in [true, false] {
        let seconds = if catches_up { 600 } else { 0 };
        let mut master =
            Node::new(&format!("--busy-reply-threshold 1 --shutdown-timeout {seconds}"));
        let mut link = Link::online(&mut master, 1);
        master.check("SET a 1", "OK");
        let mut runner = master.other("EVAL \"while true do end\" 0");
        wait_until("the script is busy", || master.say("PING").starts_with("-BUSY"));
        master.server.signal(Signal::TERM);
        wait_until("the signal has come", || master.server.log().contains("SIGTERM"));
        master.check("SCRIPT KILL", "OK");
        assert!(hear(&mut runner).contains("killed"));
        if catches_up {
            link.send(&format!("REPLCONF ACK {}", master.number("master_repl_offset")));
        }
        assert!(master.server.wait_for_exit().success());
        assert_eq!(master.server.log().contains("has not caught up"), !catches_up);
    }
}

#[test]
fn writes_need_enough_replicas() {
    let mut master = Node::new("");
    master.check("CONFIG SET min-replicas-to-write 1; SET a 1; GET a", "OK; -NOREPLICAS *; nil");
    master.check("EVAL \"return redis.call('SET','a',1)\" 0", "-NOREPLICAS *");
    let mut link = Link::online(&mut master, 1);
    master.check("SET a 1; MULTI; SET a 2", "OK; OK; QUEUED");
    let mut killer = master.other("CLIENT KILL TYPE replica");
    assert_eq!(hear(&mut killer), "1");
    link.await_close();
    master.check("EXEC", "-EXECABORT *NOREPLICAS *");
    master.check("CONFIG SET min-replicas-max-lag 0; SET a 3", "OK; OK");
}

#[test]
fn stale_data_is_served_only_where_it_is_allowed() {
    let mut replica = Node::new("--replica-serve-stale-data no");
    let script = |flags: &str, call: &str| {
        format!("EVAL \"#!lua flags={flags}\\nreturn redis.call({call})\" 0")
    };
    let (master, link) = Master::of(&mut replica, &["k"]);
    replica.check(&script("no-writes", "'GET','k'"), "new");
    replica.check(&script("allow-stale", "'GET','k'"), "-READONLY *");
    replica.check("EVAL \"return redis.call('DEL','k')\" 0", "-READONLY *");
    drop((master, link));
    replica.await_field("master_link_status", "down");
    replica.check("GET k; ROLE", "-MASTERDOWN *; [slave 127.0.0.1 * -1]");
    replica.check(&script("no-writes", "'ECHO','x'"), "-MASTERDOWN *");
    replica.check(&script("no-writes,allow-stale", "'ECHO','x'"), "x");
    replica.check(&script("no-writes,allow-stale", "'GET','k'"), "-ERR *stale replica*");
    replica.check("CONFIG SET replica-serve-stale-data yes; GET k", "OK; new");
    replica.check("PSYNC ? -1", "-NOMASTERLINK *");
}

#[test]
fn a_script_chooses_where_its_writes_go() {
    let mut master = Node::on_disk("");
    let mut replica = master.replica("");
    for target in ["ALL", "AOF", "REPLICA", "NONE"] {
        let script = format!("redis.set_repl(redis.REPL_{target}) redis.call('SET','{target}',1)");
        master.check(&format!("EVAL \"{script}\" 0"), "nil");
    }
    master.check("SET after 1; WAIT 1 0", "OK; 1");
    replica.check("MGET ALL AOF REPLICA NONE after", "[1 nil 1 nil 1]");
    master.restart(false);
    master.check("MGET ALL AOF REPLICA NONE after", "[1 1 nil nil 1]");
}

#[test]
fn a_replicas_clients_hear_of_the_masters_writes() {
    let mut replica = Node::new("");
    let (_master, mut link) = Master::of(&mut replica, &["k"]);
    let mut tracker = replica.other("HELLO 3; CLIENT TRACKING on; GET k; SUBSCRIBE news");
    (0..4).for_each(|_| _ = tracker.receive().unwrap());
    let mut reader = replica.other("XREAD BLOCK 0 STREAMS x $");
    replica.await_field("blocked_clients", 1);
    replica.check("WATCH k; BLPOP l 0", "OK; -READONLY *");
    link.send("MULTI; XADD x 1-1 a b; XADD x 2-1 c d; EXEC; SET k newer; PUBLISH news hello");
    assert_eq!(hear(&mut reader), "[[x [[1-1 [a b]] [2-1 [c d]]]]]");
    assert_eq!(hear(&mut tracker), "[invalidate [k]]");
    assert_eq!(hear(&mut tracker), "[message news hello]");
    replica.check("MULTI; GET k; EXEC; WATCH k", "OK; QUEUED; nil; OK");

    // And of a full sync.
    queue(&mut tracker, "GET k");
    assert_eq!(hear(&mut tracker), "newer");
    let _other = Master::of(&mut replica, &["k"]);
    assert_eq!(hear(&mut tracker), "[invalidate nil]");
    replica.check("MULTI; GET k; EXEC", "OK; QUEUED; nil");
}

#[test]
fn nothing_but_the_stream_is_kept_for_a_replica() {
    let mut master = Node::new("");
    let mut replica = master.other("HELLO 3; CLIENT ID; PSYNC ? -1");
    replica.receive().unwrap();
    let id = hear(&mut replica);
    master.await_field("connected_slaves", 1);
    master.check(&format!("CLIENT TRACKING on REDIRECT {id} BCAST; SET a 1"), "OK; OK");
    master.check("CLIENT LIST TYPE replica", "* obl=0 *");
}
