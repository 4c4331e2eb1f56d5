//! When files are written, and who may read them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::files::{Folder, NO_LOG, run, stop_with, strings};
use crate::support::process::{files_in, wait_until};
use crate::support::wire::Reply;

#[test]
fn a_signal_saves_first() {
    for signal in [Signal::TERM, Signal::INT] {
        let folder = Folder::new();
        let mut server = folder.start(NO_LOG);
        run(&server, &["SET k v"]);
        server.signal(signal);
        assert!(server.wait_for_exit().success());
        server.restart();
        assert_eq!(strings(&server), "k=v");
    }
}

#[test]
fn shutdown_saves_as_its_options_and_the_save_points_say() {
    for (arguments, command, expected) in [
        (NO_LOG, "SHUTDOWN", "k=v"),
        (NO_LOG, "SHUTDOWN NOSAVE", ""),
        (&["--save", ""], "SHUTDOWN", ""),
        (&["--save", ""], "SHUTDOWN SAVE", "k=v"),
        (&[], "SHUTDOWN", "k=v"),
        (&[], "SHUTDOWN NOSAVE", "k=v"),
    ] {
        let folder = Folder::new();
        let mut server = folder.start(arguments);
        run(&server, &["SET k v"]);
        stop_with(&mut server, command);
        server.restart();
        assert_eq!(strings(&server), expected, "{command} with {arguments:?}");
    }
}

#[test]
fn a_save_point_is_kept_without_a_client() {
    let folder = Folder::new();
    let mut server = folder.start(&[NO_LOG, &["--save", "1 2"]].concat());
    run(&server, &["SET a 1", "SET b 2"]);
    wait_until("it saves", || folder.join("dump.rdb").exists());
    server.restart();
    assert_eq!(strings(&server), "a=1 b=2");
}

#[test]
fn the_log_can_be_turned_on_and_off() {
    let folder = Folder::new();
    let mut server = folder.start(NO_LOG);
    run(&server, &["SET a 1", "CONFIG SET appendonly yes", "SET b 2", "WAITAOF 1 0 0"]);
    run(&server, &["SET c 3", "CONFIG SET appendonly no", "SET unlogged 4"]);
    server.restart();
    assert_eq!(strings(&server), "a=1 b=2 c=3");
}

#[test]
fn the_files_can_move_while_the_log_is_off() {
    let (first, second) = (Folder::new(), Folder::new());
    let go_to = |folder: &Folder| format!("CONFIG SET dir {}", folder.join("").display());
    let server = first.start(&["--enable-protected-configs", "local"]);
    let Reply::Error(refusal) = server.connect().say(&go_to(&second)) else { panic!("it moved") };
    assert!(refusal.ends_with(b"only while 'appendonly' is off"), "{}", refusal.escape_ascii());

    run(&server, &["SET a 1", "CONFIG SET appendonly no", &go_to(&second), "SET b 2"]);
    run(&server, &["CONFIG SET dbfilename other.rdb", "SAVE", "CONFIG SET appendonly yes"]);
    run(&server, &["SET c 3", "WAITAOF 1 0 0", "CONFIG SET appendonly no"]);
    assert!(second.join("other.rdb").exists() && !first.join("other.rdb").exists());

    // The first directory still holds the log from before the move.
    run(&server, &[&go_to(&first), "CONFIG SET dbfilename dump.rdb", "SET d 4", "SAVE"]);
    drop(server);
    assert_eq!(strings(&first.start(NO_LOG)), "a=1 b=2 c=3 d=4");
    assert_eq!(strings(&second.start(&["--dbfilename", "other.rdb"])), "a=1 b=2 c=3");
}

#[test]
fn the_files_cannot_move_in_the_transaction_that_turns_the_log_off() {
    let (first, second) = (Folder::new(), Folder::new());
    let mut server = first.start(&["--enable-protected-configs", "local"]);
    let mut connection = server.connect();
    let go = format!("CONFIG SET dir {}", second.join("").display());
    for command in ["MULTI", "CONFIG SET appendonly no", &go, "CONFIG SET appendonly yes"] {
        assert!(!connection.say(command).is_error());
    }
    let replies = connection.say("EXEC");
    let refused: Vec<_> = replies.items().unwrap().iter().map(Reply::is_error).collect();
    assert_eq!(refused, [false, true, false]);
    run(&server, &["SET a 1", "BGREWRITEAOF", "SET b 2"]);
    server.restart();
    assert_eq!(strings(&server), "a=1 b=2");
}

#[test]
fn deadlines_pass_while_the_server_is_down() {
    let folder = Folder::new();
    let mut server = folder.start(&[]);
    run(&server, &["SET lasting 1 PXAT 4200000000000", "SET brief 1 PX 1"]);
    server.restart();
    let mut connection = server.connect();
    assert_eq!(connection.say("PEXPIRETIME lasting"), Reply::Integer(4_200_000_000_000));
    wait_until("the other key is gone", || connection.say("DBSIZE") == Reply::Integer(1));
}

#[test]
fn a_server_that_does_not_persist_writes_nothing() {
    let folder = Folder::new();
    let mut server = folder.start(&["--save", ""]);
    run(&server, &["SET k v"]);
    stop_with(&mut server, "SHUTDOWN");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn only_the_owner_can_read_the_files() {
    let folder = Folder::new();
    folder.run_and_kill(&[], &["SET k v", "SAVE"]);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(folder.join("appendonlydir")), 0o700);
    let expected = ["dump.rdb", "manifest", "base.rdb", "incr.aof"].map(|name| folder.file(name));
    for file in files_in(folder.path()).into_iter().chain(expected) {
        assert_eq!(mode(file.clone()), 0o600, "{file:?}");
    }
}
