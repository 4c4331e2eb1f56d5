//! A disk that fills up and is then freed. A limit on the size of files stands in for it.

use std::fs;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};

use crate::files::{Folder, NO_LOG, POLICIES, assert_error, run, stop_with, strings};
use crate::support::process::{Server, wait_until};
use crate::support::wire::Reply;

/// Leaves room for the server's messages, which go to a file too.
const LIMIT: u64 = 20_000;

fn limit_files(server: &Server, size: Option<u64>) {
    let Rlimit { maximum, .. } = getrlimit(Resource::Fsize);
    let pid = Pid::from_raw(server.pid().cast_signed());
    prlimit(pid, Resource::Fsize, Rlimit { current: size.or(maximum), maximum }).unwrap();
}

/// Returns how many writes were acknowledged before the log reached the limit.
fn fill_log(server: &Server) -> i64 {
    limit_files(server, Some(LIMIT));
    let (mut connection, element) = (server.connect(), "x".repeat(3000));
    for acknowledged in 0..10 {
        let reply = connection.call(&["RPUSH", "list", &element]);
        if reply.is_error() {
            assert_error(reply, "MISCONF The write may have been applied");
            assert!(acknowledged > 0);
            return acknowledged;
        }
    }
    panic!("more was acknowledged than the log can hold");
}

#[test]
fn a_write_that_is_not_logged_is_not_acknowledged() {
    for policy in POLICIES {
        let folder = Folder::new();
        let mut server = folder.start(&["--appendfsync", policy]);
        let acknowledged = fill_log(&server);
        server.restart();
        assert_eq!(server.connect().say("LLEN list"), Reply::Integer(acknowledged), "{policy}");
    }
}

#[test]
fn reads_go_on_and_writes_resume_when_there_is_room() {
    for policy in POLICIES {
        let folder = Folder::new();
        let mut server = folder.start(&["--appendfsync", policy]);
        fill_log(&server);
        let mut connection = server.connect();
        assert_error(connection.say("SET refused 1"), "MISCONF Errors writing to the AOF file");
        assert_eq!(connection.info("persistence")["aof_last_write_status"], "err");
        let length = connection.say("LLEN list").integer().unwrap();

        limit_files(&server, None);
        wait_until("writes resume", || connection.say("SET after 1") == Reply::ok());
        assert_eq!(connection.info("persistence")["aof_last_write_status"], "ok");
        server.restart();
        let mut connection = server.connect();
        assert_eq!(connection.say("LLEN list"), Reply::Integer(length), "{policy}");
        assert_eq!(connection.say("DEL list"), Reply::Integer(1));
        assert_eq!(strings(&server), "after=1");
    }
}

#[test]
fn a_failed_save_keeps_the_old_dump_and_the_server_running() {
    let folder = Folder::new();
    let mut server = folder.start(&[NO_LOG, &["--rdbcompression", "no"]].concat());
    run(&server, &["SET small 1", "SAVE", &format!("SETRANGE large {LIMIT} x")]);
    let old = fs::read(folder.join("dump.rdb")).unwrap();
    limit_files(&server, Some(LIMIT));

    let mut connection = server.connect();
    assert_error(connection.say("SAVE"), "ERR");
    assert_error(connection.say("SET refused 1"), "MISCONF");
    assert_error(connection.say("SHUTDOWN"), "ERR Errors trying to SHUTDOWN");
    server.signal(Signal::TERM);
    wait_until("it declines again", || server.log().matches("not shutting down").count() == 2);
    assert_eq!(connection.say("GET small").text(), Some("1"));
    assert_eq!(fs::read(folder.join("dump.rdb")).unwrap(), old);

    limit_files(&server, None);
    run(&server, &["SAVE", "SET small 2"]);
    stop_with(&mut server, "SHUTDOWN");
    server.restart();
    assert_eq!(server.connect().say("DEL large"), Reply::Integer(1));
    assert_eq!(strings(&server), "small=2");
}
