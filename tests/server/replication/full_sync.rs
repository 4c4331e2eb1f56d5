//! Sending, loading and failing to load all the data.

use std::fs;

use tempfile::TempDir;

use super::mocks::{ID, Link, Master, snapshot};
use super::{Node, hear, words};
use crate::support::process::{Server, ruddle, wait_until};

/// Takes the memory past what a snapshot is loaded beside.
const BALLAST: &str = "DEBUG POPULATE 70 ballast 1000000";
const KEPT: &str = "dump.rdb.before-sync";
const LIBRARY: &str = r##"FUNCTION LOAD "#!lua name=l\nredis.register_function{function_name='f',callback=function() return 7 end,flags={'no-writes'}}""##;

#[test]
fn both_ways_of_loading_replace_all_the_data() {
    let mut master = Node::new("");
    master
        .check("SET s 1 EX 999; HSETEX h EX 999 FIELDS 1 f v; SELECT 3; RPUSH l a", "OK; 1; OK; 1");
    master.check(LIBRARY, "l");
    for old in ["SET old 1", BALLAST] {
        let mut replica = Node::new("");
        replica.check(old, "OK");
        replica.join(&mut master);
        master.check("RPUSH l b; XADD x * a b; SADD t a b; SPOP t", "*");
        replica.catch_up(&mut master);
        replica.check("DBSIZE; FCALL_RO f 0; SET a 1", "2; 7; -READONLY *");
    }
    assert_eq!(master.syncs(), (2, 0));
}

#[test]
fn a_snapshot_can_end_with_a_mark() {
    let mut replica = Node::new("");
    let (_master, mut link) = Master::called_by(&mut replica);
    link.write(format!("\n\n+FULLRESYNC {ID} 50\r\n\n$EOF:{ID}\r\n"));
    link.write([&snapshot(0, &["k"]), &ID.as_bytes()[..9]].concat());
    wait_until("the snapshot has come", || {
        replica.field("master_sync_read_bytes").parse::<u64>().is_ok_and(|count| count > 0)
    });
    replica.check("GET k", "nil");
    link.write(&ID[9..]);
    assert_eq!(link.hear(), "[REPLCONF ACK 50]");
    replica.check("GET k", "new");
}

#[test]
fn a_bad_snapshot_leaves_the_old_data() {
    let good = snapshot(0, &["a", "b"]);
    let mut flipped = good.clone();
    *flipped.last_mut().unwrap() ^= 1;
    let faults = [
        (good.clone(), 5, "closed"),
        (good[..good.len() - 9].to_vec(), 0, "cannot be loaded"),
        (flipped, 0, "checksum"),
        (b"not a snapshot".to_vec(), 0, "cannot be loaded"),
        (Vec::new(), 0, "cannot be loaded"),
        (snapshot(99, &["a"]), 0, "database"),
        (snapshot(0, &["a", "b", "a"]), 0, "cannot be loaded"),
    ];
    for (old, kept) in [("SET old 1", "1; 0"), (BALLAST, "70; 0")] {
        let mut replica = Node::new("");
        replica.check(old, "OK");
        for (file, withheld, error) in &faults {
            let (_master, mut link) = Master::called_by(&mut replica);
            link.offer(file, *withheld);
            drop(link);
            replica.await_link_error(error);
            replica.check("DBSIZE; EXISTS a", kept);
        }
    }
}

#[test]
fn nonsense_in_place_of_a_snapshot_is_refused() {
    let mut replica = Node::new("");
    replica.check("SET old 1", "OK");
    let offer = |rest: &str| format!("+FULLRESYNC {ID} {rest}");
    let answers = ["+CONTINUE", "+FULLRESYNC x 0", "-ERR no", &offer("-1"), &offer("0\r\n$-1")];
    for answer in answers.into_iter().chain([&*offer("9223372036854775807"), &offer("0\r\n$EOF:")])
    {
        let (_master, mut link) = Master::called_by(&mut replica);
        link.write(format!("{answer}\r\n"));
        replica.await_link_error("answered PSYNC");
        replica.check("GET old", "1");
    }
}

#[test]
fn a_silent_master_is_given_up() {
    let mut replica = Node::new("--repl-timeout 1");
    let (master, mut link) = Master::of(&mut replica, &[]);
    link.await_close();
    assert_eq!(master.accept().1, format!("[PSYNC {ID} 1]"));
    replica.await_link_error("repl-timeout");
}

/// A replica of a mock, which has yet to send the last byte of its snapshot.
fn almost_synced(replica: &mut Node) -> (Master, Link, Vec<u8>) {
    let (file, (master, mut link)) = (snapshot(0, &["k"]), Master::called_by(replica));
    link.offer(&file, 1);
    replica.await_field("master_sync_read_bytes", file.len() - 1);
    (master, link, file[file.len() - 1..].into())
}

#[test]
fn a_promotion_or_a_stop_amid_a_sync_keeps_the_old_data() {
    let mut replica = Node::on_disk("");
    replica.check("SET old 1", "OK");
    let (_master, mut link, _) = almost_synced(&mut replica);
    replica.check("GET old; REPLICAOF NO ONE; INCR old", "1; OK; 2");
    link.await_close();
    for is_clean in [true, false] {
        let _held = almost_synced(&mut replica);
        replica.restart(is_clean);
        replica.check("GET old; EXISTS k", "2; 0");
    }
    assert!(!replica.server.folder().join(KEPT).exists());
}

#[test]
fn the_data_is_not_replaced_under_a_script() {
    let mut replica = Node::on_disk("--busy-reply-threshold 1");
    replica.check("SET old 1", "OK");
    let (_master, mut link, rest) = almost_synced(&mut replica);
    let mut runner = replica.other("EVAL \"while redis.call('GET','old') do end\" 0");
    wait_until("the script is busy", || replica.say("PING").starts_with("-BUSY"));
    link.write(rest);
    (0..20).for_each(|_| replica.check("PING", "-BUSY *"));
    replica.check("SCRIPT KILL", "OK");
    assert!(hear(&mut runner).contains("killed"));
    replica.await_reply("MGET old k", "[nil new]");
}

/// The value of `k` in what a replica has set aside.
fn kept_by(replica: &Node) -> String {
    let folder = TempDir::new().unwrap();
    fs::copy(replica.server.folder().join(KEPT), folder.path().join("dump.rdb")).unwrap();
    Node::of(Server::start_in(ruddle(), folder.path(), &words(""))).say("GET k")
}

#[test]
fn one_generation_of_unrelated_data_is_kept() {
    let (mut replica, mut first) = (Node::on_disk(""), Node::new(""));
    replica.check("SET k own", "OK");
    first.check("SET k first", "OK");
    replica.join(&mut first);
    assert_eq!(kept_by(&replica), "own");
    assert!(replica.server.log().contains(KEPT));

    // The same history again.
    replica.check("CONFIG SET masterauth wrong; CLIENT KILL TYPE master", "OK; 1");
    first.check("CONFIG SET repl-backlog-size 1; DEBUG POPULATE 3 big 100000", "OK; OK");
    replica.check("CONFIG SET masterauth ''", "OK");
    replica.catch_up(&mut first);
    assert_eq!((first.syncs().0, kept_by(&replica)), (2, "own".into()));

    // A master that comes back empty, twice.
    for _ in 0..2 {
        replica.join(&mut Node::new(""));
        assert_eq!((replica.say("DBSIZE"), kept_by(&replica)), ("0".into(), "first".into()));
    }
}

#[test]
fn data_that_cannot_be_set_aside_is_not_replaced() {
    let (mut replica, master) = (Node::on_disk(""), Node::new(""));
    replica.check("SET k own", "OK");
    fs::create_dir(replica.server.folder().join(KEPT)).unwrap();
    replica.follow(master.server.port());
    replica.await_link_error("set aside");
    replica.check("GET k", "own");
}

#[test]
fn a_master_that_cannot_write_its_snapshot_goes_on_serving() {
    let folder = TempDir::new().unwrap();
    let mut master = Node::of(Server::start_in(ruddle(), folder.path(), &words("--save ''")));
    folder.close().unwrap();
    assert!(master.other("SYNC").receive().is_err());
    master.check("SET a 1", "OK");
    assert!(master.server.log().contains("cannot write a snapshot for replicas"));
}

/// Writes `count` times 64 KiB, each followed by an `INCR`.
fn write_heavily(master: &mut Node, count: usize) {
    let value = "x".repeat(64 << 10);
    for _ in 0..count {
        assert!(!master.client.call(&["SET", "large", &value]).is_error());
        master.say("INCR count");
    }
}

fn limited_master(settings: &str) -> Node {
    let mut master = Node::new(settings);
    master.check("CONFIG SET client-output-buffer-limit 'replica 4mb 0 0'", "OK");
    master
}

#[test]
fn writes_during_a_full_sync_wait_on_the_disk() {
    const COUNT: usize = 400;
    let mut master = limited_master("");
    let (mut link, _) = Link::to(&master, "PSYNC ? -1");
    for _ in 0..COUNT / 20 {
        write_heavily(&mut master, 20);
        wait_until("the stream is spooled", || {
            master.number("mem_total_replication_buffers") < 2 << 20
        });
    }
    link.read_snapshot();
    (0..COUNT).for_each(|_| assert_eq!(link.hear_until("[INCR"), "[INCR count]"));
    master.check("SET last 1", "OK");
    assert_eq!(link.hear_until("[SET"), "[SET last 1]");
    assert_eq!((master.syncs(), master.number("connected_slaves")), ((1, 0), 1));
}

#[test]
fn a_full_sync_under_heavy_writes_happens_once() {
    let (mut master, mut replica) = (Node::new(""), Node::on_disk(""));
    master.check("DEBUG POPULATE 20000", "OK");
    replica.follow(master.server.port());
    wait_until("the link is up", || {
        write_heavily(&mut master, 5);
        master.say("BGSAVE SCHEDULE");
        replica.field("master_link_status") == "up"
    });
    replica.catch_up(&mut master);
    assert_eq!(master.syncs(), (1, 0));
}

#[test]
fn a_replica_that_never_reads_is_dropped() {
    let mut master = limited_master("");
    let _unread = Link::online(&mut master, 1);
    let mut most_shown = 0;
    wait_until("it is dropped", || {
        write_heavily(&mut master, 8);
        let list = master.say("CLIENT LIST TYPE replica");
        let shown = list.split(' ').find_map(|field| field.strip_prefix("omem="));
        most_shown = most_shown.max(shown.map_or(0, |size| size.parse().unwrap()));
        if most_shown > 2 << 20 && shown.is_some() {
            let stats = master.say("MEMORY STATS");
            assert!(stats.contains("replication.backlog 1048576 clients.slaves "), "{stats}");
        }
        shown.is_none()
    });
    assert!(((2 << 20)..=(4 << 20) + (65 << 10)).contains(&most_shown), "{most_shown}");
    assert_eq!(master.number("client_output_buffer_limit_disconnections"), 1);
    wait_until("its stream is freed", || master.number("mem_total_replication_buffers") < 2 << 20);
}

#[test]
fn a_replica_that_never_loads_does_not_fill_the_disk() {
    let mut master = Node::new("--repl-backlog-size 256kb");
    master.check("CONFIG SET client-output-buffer-limit 'replica 1mb 0 0'", "OK");
    let _unread = Link::to(&master, "PSYNC ? -1");
    wait_until("it is dropped", || {
        write_heavily(&mut master, 4);
        master.number("connected_slaves") == 0
    });
    assert!(master.number("master_repl_offset") < 64 << 20);
}

#[test]
fn a_replica_can_resume_from_anywhere_in_a_backlog_above_its_limit() {
    let mut master = Node::new("--repl-backlog-size 8mb");
    let (_, offer) = Link::to(&master, "PSYNC ? -1");
    master.await_field("connected_slaves", 0);
    master.check("CONFIG SET client-output-buffer-limit 'replica 64kb 0 0'", "OK");
    write_heavily(&mut master, 100);
    let id = offer.split(' ').nth(1).unwrap();
    let (mut link, answer) = Link::to(&master, &format!("PSYNC {id} 1"));
    assert_eq!(answer, "CONTINUE");
    (0..100).for_each(|_| _ = link.hear_until("[INCR"));
}
