//! TLS, logins, waiting for replicas, and redis-cli in a replica's place.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use super::{NO_DELAY, both_ways, catch_up, field, follow, linked, start, tell};
use crate::child::succeed;
use crate::data::{assert_holds, data_of};
use crate::support::peers::Peer;
use crate::support::process::{Server, free_port, ruddle, wait_until};
use crate::support::wire::Reply;
use crate::tls::{arguments, make_files, words};

/// One key comes by the snapshot, and one by the stream.
fn assert_replicates(master: &Server, replica: &Server, port: u16) {
    tell(master, "SET before 1");
    follow(replica, port);
    catch_up(replica, master);
    let replies = master.connect().pipeline(&[["SET", "after", "2"], ["WAIT", "1", "0"]]);
    assert_eq!(replies, [Reply::ok(), Reply::Integer(1)]);
    assert_holds(replica, &data_of(master), "the replica");
}

#[test]
fn a_link_runs_over_tls() {
    let files = make_files();
    for programs in both_ways() {
        let [(master, port), (replica, announced)] = programs.map(|program| {
            let (port, name) = (free_port(), program.file_name().unwrap().display().to_string());
            let line = arguments(port, &format!("--tls-replication yes --dbfilename {name}{port}"));
            (
                Server::start_in(&program, files.path(), &[&words(&line)[..], &NO_DELAY].concat()),
                port,
            )
        });
        assert_replicates(&master, &replica, port);
        assert!(field(&master, "slave0").contains(&format!("port={announced},")));
    }
}

#[test]
fn a_replica_needs_only_three_commands() {
    for programs in both_ways() {
        let [master, replica] = programs.map(|program| start(program, &[]));
        tell(&master, "ACL SETUSER replica on >secret +psync +replconf +ping");
        tell(&master, "ACL SETUSER default -psync -sync");
        tell(&replica, "CONFIG SET masteruser replica masterauth secret");
        assert_replicates(&master, &replica, master.port());
        assert_eq!(master.connect().say("ACL LOG"), Reply::Array(Vec::new()));
    }
}

#[test]
fn waitaof_counts_the_replicas_that_have_a_log() {
    for [master, replica] in both_ways() {
        let [master, replica] = linked(&master, &replica, &[]);
        let mut connection = master.connect();
        let counts = |replicas| Reply::Array(vec![Reply::Integer(0), Reply::Integer(replicas)]);
        connection.say("SET k 1");
        assert_eq!(connection.say("WAIT 1 0"), Reply::Integer(1));
        assert_eq!(connection.say("WAITAOF 0 1 200"), counts(0));

        tell(&replica, "CONFIG SET appendonly yes");
        replica.wait_for_snapshots();
        connection.say("SET k 2");
        assert_eq!(connection.say("WAITAOF 0 1 0"), counts(1));
        let mut replica = replica;
        replica.kill();
        let loaded = Server::start_in(ruddle(), replica.folder(), &["--appendonly", "yes"]);
        assert_eq!(loaded.connect().say("GET k").text(), Some("2"));
    }
}

fn cli(server: &Server) -> Command {
    let mut cli = Command::new(Peer::Redis.cli());
    cli.args(["-p", &server.port().to_string()]);
    cli
}

#[test]
fn redis_cli_fetches_a_dump() {
    let server = start(ruddle(), &[]);
    tell(&server, "MSET a 1 b 2");
    let library = "#!lua name=l\nredis.register_function('f', function() return 7 end)";
    server.connect().call(&["FUNCTION", "LOAD", library]);
    for (option, data) in [("--rdb", data_of(&server)), ("--functions-rdb", Default::default())] {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("dump.rdb");
        succeed(cli(&server).arg(option).arg(file), Duration::from_secs(60));
        let loaded = Server::start_in(Peer::Redis.server(), folder.path(), &[]);
        assert_holds(&loaded, &data, option);
        assert_eq!(loaded.connect().say("FCALL f 0"), Reply::Integer(7));
    }
}

#[test]
fn redis_cli_shows_the_stream() {
    let mut server = start(ruddle(), &[]);
    let path = server.folder().join("shown");
    let shown = File::create(&path).unwrap();
    let mut cli = cli(&server);
    let mut child = cli.arg("--replica").stdout(shown).stderr(Stdio::null()).spawn().unwrap();
    wait_until("it has its snapshot", || field(&server, "slave0").contains("state=online"));
    tell(&server, "SET k v");
    wait_until("it shows the write", || {
        fs::read_to_string(&path).unwrap().contains("\"SET\",\"k\",\"v\"")
    });
    server.kill();
    child.wait().unwrap();
}
