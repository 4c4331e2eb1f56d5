//! A cluster node's files, lost slots and long scripts, and `MIGRATE` under way.

use std::fs;
use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use ruddle::text::slot;
use tempfile::TempDir;

use crate::support::cluster::{ask, id_of, tell, view_of, wait_until_following, wait_until_up};
use crate::support::process::{Server, free_port, ruddle, wait_until};
use crate::support::wire::{Connection, Reply};

fn with_arguments<R>(more: &[&str], start: impl FnOnce(&[&str]) -> R) -> R {
    let bus = free_port().to_string();
    start(&[&["--cluster-enabled", "yes", "--cluster-port", &bus], more].concat())
}

fn node_in(folder: &Path) -> Server {
    with_arguments(&[], |arguments| Server::start_in(ruddle(), folder, arguments))
}

fn node() -> Server {
    with_arguments(&["--enable-debug-command", "yes"], crate::start)
}

fn take_all_slots(node: &Server) {
    tell(node, "CLUSTER ADDSLOTSRANGE 0 16383");
    wait_until_up(node);
}

fn meet(one: &Server, other: &Server) {
    let line = &view_of(other)[&id_of(other)];
    let bus = line[1].split(['@', ',']).nth(1).unwrap();
    tell(one, &format!("CLUSTER MEET 127.0.0.1 {} {bus}", other.port()));
    for (node, peer) in [(one, id_of(other)), (other, id_of(one))] {
        wait_until("they have met", || view_of(node).contains_key(&peer));
        wait_until_up(node);
    }
}

fn replica_of(master: &Server) -> Server {
    let replica = node();
    meet(&replica, master);
    tell(&replica, &format!("CLUSTER REPLICATE {}", id_of(master)));
    wait_until_following(&replica, master);
    replica
}

/// Adds keys to the slots of `a` and `b`.
fn fill(node: &Server, count: usize) {
    let set = |n| ["SET".into(), format!("{{{}}}{n}", ["a", "b"][n % 2]), "v".repeat(400)];
    node.connect().pipeline(&(0..count).map(set).collect::<Vec<_>>());
}

#[track_caller]
fn assert_indexed(node: &Server) -> usize {
    let mut connection = node.connect();
    let mut total = 0;
    for tag in ["a", "b"] {
        let slot = slot::of(tag.as_bytes());
        let [mut keys, mut listed] =
            [format!("KEYS {{{tag}}}*"), format!("CLUSTER GETKEYSINSLOT {slot} 1000000")]
                .map(|request| connection.say(&request).items().unwrap().to_vec());
        keys.sort();
        listed.sort();
        assert_eq!(listed, keys);
        assert_eq!(ask(node, &format!("CLUSTER COUNTKEYSINSLOT {slot}")), keys.len().to_string());
        total += keys.len();
    }
    total
}

fn begin(node: &Server, request: &[&str]) -> Connection {
    let mut connection = node.connect();
    connection.queue(request);
    connection.flush().unwrap();
    connection
}

#[test]
fn the_index_survives_reloads_syncs_and_eviction() {
    let master = node();
    take_all_slots(&master);
    fill(&master, 4000);
    tell(&master, "DEBUG RELOAD");
    assert_eq!(assert_indexed(&master), 4000);
    let replica = replica_of(&master);
    assert_eq!(assert_indexed(&replica), 4000);

    let used = &master.connect().info("memory")["used_memory"];
    tell(&master, &format!("CONFIG SET maxmemory-policy allkeys-lru maxmemory {used}"));
    fill(&master, 8000);
    wait_until("both have evicted the same", || {
        let sizes = [&master, &replica].map(|node| ask(node, "DBSIZE"));
        sizes[0] == sizes[1] && sizes[0] != "8000"
    });
    tell(&master, "CONFIG SET maxmemory 0");
    wait_until_following(&replica, &master);
    assert_eq!(assert_indexed(&master), assert_indexed(&replica));

    tell(&replica, "CLUSTER RESET");
    assert_eq!(assert_indexed(&replica), 0);
}

#[test]
fn a_lost_slots_keys_are_deleted_from_the_log_and_replicas_too() {
    let folder = TempDir::new().unwrap();
    let (mut loser, winner) = (node_in(folder.path()), node());
    take_all_slots(&loser);
    fill(&loser, 10_000);
    meet(&winner, &loser);
    let replica = replica_of(&loser);
    let slot = slot::of(b"a");
    tell(&winner, &format!("CLUSTER SETSLOT {slot} IMPORTING {}", id_of(&loser)));
    tell(&winner, &format!("CLUSTER SETSLOT {slot} NODE {}", id_of(&winner)));
    wait_until("the replica has lost them", || ask(&replica, "DBSIZE") == "5000");
    // Its acknowledgement shows that the log holds all before it.
    tell(&loser, "SET {b}last 1");
    loser.kill();
    drop((winner, replica));

    let alone = Server::start_in(ruddle(), folder.path(), &[]);
    assert_eq!(ask(&alone, "DBSIZE"), "5001");
    assert_eq!(alone.connect().say("KEYS {a}*"), Reply::Array(Vec::new()));
}

#[test]
fn a_restart_keeps_the_id_the_slots_and_the_keys() {
    let folder = TempDir::new().unwrap();
    let mut node = node_in(folder.path());
    let id = id_of(&node);
    take_all_slots(&node);
    fill(&node, 1000);
    assert_eq!(ask(&node, "CLUSTER BUMPEPOCH"), "BUMPED 1");
    node.restart();
    assert_eq!(view_of(&node)[&id][6..], ["1", "connected", "0-16383"]);
    assert_eq!(assert_indexed(&node), 1000);

    // Without the file it is a new node, which takes the slots that it has keys in.
    node.kill();
    fs::remove_file(folder.path().join("nodes.conf")).unwrap();
    node.restart();
    assert_ne!(id_of(&node), id);
    wait_until("it has taken them", || view_of(&node)[&id_of(&node)][8..] == ["3300", "15495"]);
}

#[test]
fn a_kill_keeps_what_setslot_did_and_what_undid_it() {
    let folder = TempDir::new().unwrap();
    let mut node = node_in(folder.path());
    let id = id_of(&node);
    tell(&node, &format!("CLUSTER SETSLOT 5 NODE {id}"));
    node.restart();
    assert_eq!(view_of(&node)[&id][8..], ["5"]);
    for change in [&format!("SETSLOT 6 NODE {id}"), "DELSLOTS 6", "SAVECONFIG"] {
        tell(&node, &format!("CLUSTER {change}"));
    }
    node.restart();
    assert_eq!(view_of(&node)[&id][8..], ["5"]);
}

#[test]
fn a_node_file_that_is_locked_or_damaged_stops_start_up() {
    let folder = TempDir::new().unwrap();
    let refusal = |more| with_arguments(more, |it| Server::refusal(ruddle(), folder.path(), it));
    let first = node_in(folder.path());
    assert!(refusal(&["--save", ""]).contains("another node uses it"));
    drop(first);

    let path = folder.path().join("nodes.conf");
    fs::write(&path, "nonsense\n").unwrap();
    assert!(refusal(&[]).contains("nodes.conf"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "nonsense\n");
    assert!(refusal(&["--cluster-config-file", "absent/nodes.conf"]).contains("absent/"));
    assert!(refusal(&["--replicaof", "127.0.0.1", "1"]).contains("CLUSTER REPLICATE"));
}

#[test]
fn keys_in_another_database_stop_start_up() {
    let folder = TempDir::new().unwrap();
    let alone = Server::start_in(ruddle(), folder.path(), &[]);
    alone.connect().pipeline(&[vec!["SELECT", "1"], vec!["SET", "key", "1"]]);
    drop(alone);
    with_arguments(&[], |arguments| Server::refusal(ruddle(), folder.path(), arguments));
}

#[test]
fn a_change_that_cannot_be_saved_is_reported_and_saved_later() {
    let folder = TempDir::new().unwrap();
    let (node, path) = (node_in(folder.path()), folder.path().join("nodes.conf"));
    tell(&node, "CLUSTER SAVECONFIG");
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert!(ask(&node, "CLUSTER ADDSLOTS 77").contains("not saved"));
    assert!(ask(&node, "CLUSTER SAVECONFIG").contains("not saved"));
    fs::remove_dir(&path).unwrap();
    wait_until("it is saved", || fs::read_to_string(&path).is_ok_and(|it| it.contains(" 77\n")));
    tell(&node, "CLUSTER SAVECONFIG");
}

/// Starts a script that runs `first`, publishes now and then for a second, adds to the key `b`, and
/// runs for half a second more.
fn begin_long_script(node: &Server, first: &str) -> Connection {
    const REST: &str = "local start = os.clock() \
                        for i = 1, 20 do while os.clock() < start + i / 20 do end \
                        redis.call('PUBLISH', 'c', i) end redis.call('INCR', 'b') \
                        while os.clock() < start + 1.5 do end return 1";
    tell(node, "CONFIG SET busy-reply-threshold 1");
    let script = begin(node, &["EVAL", &format!("{first} {REST}"), "1", "b"]);
    wait_until("it has begun", || ask(node, "GET b") != "$-1");
    script
}

#[test]
fn a_manual_failover_waits_for_a_long_script() {
    let master = node();
    take_all_slots(&master);
    let replica = replica_of(&master);
    let mut script = begin_long_script(&master, "");
    tell(&replica, "CLUSTER FAILOVER");
    assert_eq!(script.receive().unwrap(), Reply::Integer(1));
    // On a busy machine the script can outlast the five seconds that a failover waits.
    let mut retries = 0;
    wait_until("they have swapped", || {
        if replica.log().matches("manual failover timed out").count() > retries {
            retries += 1;
            tell(&replica, "CLUSTER FAILOVER");
        }
        replica.connect().info("replication")["role"] == "master"
    });
    wait_until_following(&master, &replica);
    assert_eq!(ask(&replica, "GET b"), "1");
}

#[test]
fn a_master_that_is_replaced_during_a_script_does_not_keep_its_writes() {
    let master = node();
    take_all_slots(&master);
    let replica = replica_of(&master);
    let mut script = begin_long_script(&master, "redis.call('INCR', 'b')");
    tell(&replica, "CLUSTER FAILOVER TAKEOVER");
    script.receive().unwrap();
    tell(&replica, "SET {b}later 1");
    wait_until_following(&master, &replica);
    assert_eq!(ask(&master, "DBSIZE"), ask(&replica, "DBSIZE"));
}

#[test]
fn psync_cannot_promote_a_replica() {
    let master = node();
    take_all_slots(&master);
    let replica = replica_of(&master);
    let history = &replica.connect().info("replication")["master_replid"];
    let answer = ask(&replica, &format!("PSYNC {history} 1 FAILOVER"));
    assert!(answer.contains("not allowed in cluster mode"), "{answer}");
    assert_eq!(replica.connect().info("replication")["role"], "slave");
}

/// Starts a `MIGRATE` of `b` to a stand-in, and returns once the value has arrived there.
fn begin_migration(source: &Server) -> (Connection, impl Write + use<>) {
    let target = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = target.local_addr().unwrap().port().to_string();
    tell(source, "SET b 1");
    let migration = begin(source, &["MIGRATE", "127.0.0.1", &port, "b", "0", "60000"]);
    let (socket, _) = target.accept().unwrap();
    let request = Reply::read(&mut BufReader::new(&socket)).unwrap();
    assert!(request.items().unwrap()[0].text().unwrap().starts_with("RESTORE"));
    (migration, socket)
}

#[test]
fn migrate_holds_writes_back_but_not_reads() {
    let source = crate::start(&[]);
    for (answer, after) in [(&b"+OK\r\n"[..], 1), (b"-ERR no\r\n", 2), (b"nonsense\r\n", 2)] {
        let (mut migration, mut target) = begin_migration(&source);
        let mut writer = begin(&source, &["INCR", "b"]);
        wait_until("it is held", || source.connect().info("clients")["blocked_clients"] != "0");
        assert_eq!(ask(&source, "GET b"), "1");
        target.write_all(answer).unwrap();
        assert_eq!(migration.receive().unwrap().is_error(), after == 2);
        assert_eq!(writer.receive().unwrap(), Reply::Integer(after));
    }
    let script = "return redis.pcall('MIGRATE','127.0.0.1',ARGV[1],'b',0,1000)";
    let refusal = source.connect().call(&["EVAL", script, "0", &source.port().to_string()]);
    assert!(format!("{refusal:?}").contains("cannot run inside"), "{refusal:?}");
}

#[test]
fn migrate_deletes_nothing_while_clients_are_paused() {
    let source = crate::start(&[]);
    let (mut migration, mut target) = begin_migration(&source);
    tell(&source, "CLIENT PAUSE 600000 WRITE");
    target.write_all(b"+OK\r\n").unwrap();
    // Each round trip gives the server a turn in which to read that answer.
    (0..20).for_each(|_| assert_eq!(ask(&source, "GET b"), "1"));
    tell(&source, "CLIENT UNPAUSE");
    assert!(!migration.receive().unwrap().is_error());
    assert_eq!(ask(&source, "DBSIZE"), "0");
}

#[test]
fn a_migrate_that_is_overtaken_by_a_shutdown_is_not_acknowledged() {
    let folder = TempDir::new().unwrap();
    let mut source = Server::start_in(ruddle(), folder.path(), &[]);
    // Saving these leaves time for the target's answer to arrive.
    fill(&source, 20_000);
    let (mut migration, mut target) = begin_migration(&source);
    let _stopper = begin(&source, &["SHUTDOWN", "SAVE"]);
    wait_until("it is stopping", || source.log().contains("shutting down"));
    // It may have stopped already.
    let _ = target.write_all(b"+OK\r\n");
    assert!(migration.receive().is_err());
    assert!(source.wait_for_exit().success());
    source.restart();
    assert_eq!(ask(&source, "GET b"), "1");
}

#[test]
fn a_migrate_that_is_overtaken_by_a_failover_is_not_acknowledged() {
    let master = node();
    take_all_slots(&master);
    let replica = replica_of(&master);
    let (mut migration, mut target) = begin_migration(&master);
    wait_until_following(&replica, &master);
    tell(&replica, "CLUSTER FAILOVER");
    wait_until_following(&master, &replica);
    target.write_all(b"+OK\r\n").unwrap();
    assert!(migration.receive().unwrap().is_error());
    assert_eq!([&master, &replica].map(|node| ask(node, "DBSIZE")), ["1", "1"]);
}
