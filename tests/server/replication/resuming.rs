//! Going on without a full sync, wherever that is right and nowhere else.

use super::Node;
use super::mocks::{ID, Link, Master, snapshot};

const STORES: [&str; 2] = ["--appendonly yes", "--appendonly no"];

#[test]
fn a_chain_resumes_after_dropped_links() {
    let mut master = Node::new("--requirepass secret");
    master.check("AUTH secret; ACL SETUSER copier on >word +psync +replconf +ping", "OK; OK");
    let mut middle = master.replica("--masteruser copier --masterauth word");
    master.check("SELECT 5; INCR n", "OK; 1");
    middle.catch_up(&mut master);
    // No SELECT follows, so each must know which database the stream is in.
    let mut last = middle.replica("");
    master.check("CLIENT KILL TYPE replica; INCR n", "1; 2");
    middle.catch_up(&mut master);
    last.check("CLIENT KILL TYPE master", "1");
    master.check("MULTI; INCR n; INCR n; EXEC", "*[3 4]");
    last.catch_up(&mut master);
    assert_eq!((master.syncs(), middle.syncs()), ((1, 1), (1, 1)));
}

#[test]
fn half_a_transaction_is_asked_for_again() {
    let mut replica = Node::new("");
    let (master, mut link) = Master::of(&mut replica, &[]);
    let next = link.send("INCR n") + 1;
    link.send("MULTI; SELECT 2; INCR n");
    link.write("*1\r\n$4\r\nEX");
    replica.await_reply("GET n", "1");
    drop(link);
    let (mut link, request) = master.accept();
    assert_eq!(request, format!("[PSYNC {ID} {next}]"));
    link.write("+CONTINUE\r\n");
    link.send("MULTI; INCR n; INCR n; EXEC");
    replica.await_reply("GET n", "3");
}

#[test]
fn a_command_that_cannot_be_applied_breaks_the_link() {
    let mut replica = Node::new("");
    let faults = [
        ("*2\r\n$8\r\nJSON.SET\r\n$1\r\nk\r\n", "JSON.SET"),
        ("*1\r\n$8\r\nSHUTDOWN\r\n", "SHUTDOWN"),
        ("*1\r\n$3\r\nSET\r\n", "SET"),
        ("*2\r\n$4\r\nLPOP\r\n$1\r\nk\r\n", "WRONGTYPE"),
        ("*2\r\n$6\r\nSELECT\r\n$2\r\n99\r\n", "out of range"),
        ("*1\r\n$x\r\n", "whole commands"),
        ("PING\r\n", "whole commands"),
    ];
    for (bytes, error) in faults {
        let (_master, mut link) = Master::of(&mut replica, &["k"]);
        link.write(bytes);
        link.await_close();
        replica.await_link_error(error);
        assert!(replica.server.log().contains(error));
        assert_eq!(replica.field("master_link_status"), "down");
    }
    // Nothing after it is applied, and only a full sync mends it.
    let (master, mut link) = Master::of(&mut replica, &["k"]);
    link.send("MULTI; SET a 1; LPOP k; EXEC; SET b 1");
    let (mut link, request) = master.accept();
    assert_eq!((request, replica.say("GET b")), ("[PSYNC ? -1]".into(), "nil".into()));
    link.offer(&snapshot(0, &["b"]), 0);
    replica.await_reply("MGET a b", "[nil new]");
}

#[test]
fn both_sides_resume_after_a_clean_restart() {
    for store in STORES {
        let (mut master, mut replica) = (Node::on_disk(store), Node::on_disk(store));
        replica.join(&mut master);
        master.check("SELECT 4; INCR n", "OK; 1");
        replica.catch_up(&mut master);
        replica.start("SHUTDOWN");
        replica.server.wait_for_exit();
        master.check("INCR n", "2");
        // As a master it would have started a history of its own.
        let settings = format!("{store} --replicaof 127.0.0.1 {}", master.server.port());
        let (program, folder) = (super::ruddle(), replica.server.folder());
        let mut again =
            Node::of(super::Server::start_in(program, folder, &super::words(&settings)));
        again.catch_up(&mut master);
        assert_eq!(master.syncs(), (1, 1), "{store}");

        // The replica gets this before the master stops, and then the delete.
        master.check("DEBUG SET-ACTIVE-EXPIRE 0; SET brief 1 PX 1; INCR n", "OK; OK; 3");
        master.restart(true);
        master.check("INCR n", "1");
        master.await_reply("SELECT 4; DBSIZE", "OK; 1");
        again.join(&mut master);
        again.check("SELECT 4; DBSIZE; GET n", "OK; 1; 3");
        assert_eq!(master.syncs(), (0, 1), "{store}");
    }
}

#[test]
fn a_killed_master_is_not_resumed_from() {
    for store in STORES {
        let mut master = Node::on_disk(store);
        let mut replica = master.replica("");
        master.check("INCR n", "1");
        master.restart(true);
        replica.join(&mut master);
        master.check("INCR n; SAVE; INCR n", "2; OK; 3");
        replica.catch_up(&mut master);
        master.restart(false);
        // The offset passes the replica's again, with other writes.
        master.check("DEBUG POPULATE 20", "OK");
        replica.join(&mut master);
        assert_eq!(master.syncs(), (1, 0), "{store}");
    }
}

#[test]
fn a_killed_replica_applies_nothing_twice() {
    for (store, syncs) in STORES.into_iter().zip([(2, 1), (1, 2)]) {
        let mut master = Node::new("");
        let settings = format!("{store} --replicaof 127.0.0.1 {}", master.server.port());
        let mut replica = Node::on_disk(&settings);
        for is_clean in [true, false] {
            replica.catch_up(&mut master);
            master.check("SELECT 2; INCR n", "OK; *");
            replica.catch_up(&mut master);
            replica.server.wait_for_snapshots();
            if store == STORES[0] {
                master.check("WAITAOF 0 1 0", "[0 1]");
            }
            replica.restart(is_clean);
        }
        replica.catch_up(&mut master);
        assert_eq!(master.syncs(), syncs, "{store}");
    }
}

#[test]
fn writes_that_no_stream_has_end_the_history() {
    let mut master = Node::new("");
    let (mut replica, nobody) = (master.replica(""), Master::new());
    let demotion = format!("REPLICAOF 127.0.0.1 {}", nobody.port());
    master.check(&format!("MULTI; {demotion}; SET a 1; REPLICAOF NO ONE; EXEC"), "*[OK OK OK]");
    replica.catch_up(&mut master);
    master.check(&format!("MULTI; {demotion}; SET b 1; EXEC"), "*[OK OK]");
    assert_eq!(nobody.accept().1, "[PSYNC ? -1]");
}

#[test]
fn only_offsets_in_the_backlog_resume() {
    let mut master = Node::new("");
    let _first = Link::online(&mut master, 1);
    master.check("SET a 1", "OK");
    let (id, end) = (master.field("master_replid"), master.number("master_repl_offset") as i64);
    for (id, next, resumes) in [
        (&*id, 1, true),
        (&id, end + 1, true),
        (&id, end + 1000, false),
        (&id, 0, false),
        (&id, i64::MIN, false),
        (ID, 1, false),
    ] {
        let (_, answer) = Link::to(&master, &format!("PSYNC {id} {next}"));
        assert_eq!(answer == "CONTINUE", resumes, "{next}: {answer}");
    }
}
