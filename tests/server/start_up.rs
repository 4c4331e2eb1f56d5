//! Which files a server starts from, and what it does while it loads them.

use std::fs;
use std::process::Command;

use rustix::process::Signal;

use crate::files::{Folder, NO_LOG, assert_error, run, stop_with, strings};
use crate::support::process::{Server, ruddle, wait_until};

#[test]
fn a_lone_dump_is_loaded_with_the_log_on() {
    let folder = Folder::new();
    folder.run_and_kill(NO_LOG, &["SET a 1", "SAVE"]);
    let mut server = folder.start(&["--appendonly", "yes"]);
    run(&server, &["SET b 2"]);
    server.restart();
    assert_eq!(strings(&server), "a=1 b=2");
}

#[test]
fn the_later_of_log_and_dump_is_loaded_whatever_appendonly_says() {
    let folder = Folder::new();
    folder.run_and_kill(&[], &["SET k dumped", "SAVE", "SET k logged"]);
    let server = folder.start(NO_LOG);
    assert_eq!(strings(&server), "k=logged");
    run(&server, &["SET k dumped-again", "SAVE"]);
    drop(server);
    assert_eq!(strings(&folder.start(&["--appendonly", "yes"])), "k=dumped-again");
}

#[test]
fn a_restored_backup_is_neither_ignored_nor_preferred() {
    let folder = Folder::new();
    let server = folder.start(&[]);
    run(&server, &["SET k backup", "SAVE"]);
    let backup = fs::read(folder.join("dump.rdb")).unwrap();
    run(&server, &["SET k 2", "SAVE", "SET k 3", "SAVE"]);
    drop(server);
    fs::write(folder.join("dump.rdb"), backup).unwrap();
    folder.assert_refused(&[], &["dump.rdb", "appendonlydir", "move the other away"]);

    fs::rename(folder.join("appendonlydir"), folder.join("old")).unwrap();
    assert_eq!(strings(&folder.start(&[])), "k=backup");
}

#[test]
fn a_second_server_is_kept_off_the_files() {
    for arguments in [&[], NO_LOG] {
        let folder = Folder::new();
        let mut first = folder.start(arguments);
        run(&first, &["SET a 1"]);
        for second in [&[], NO_LOG, &["--dbfilename", "other.rdb"]] {
            folder.assert_refused(second, &["in use by another server"]);
        }
        // One that does not persist may start, but not save.
        let reader = folder.start(&["--save", ""]);
        assert_error(reader.connect().say("SAVE"), "ERR");
        run(&first, &["SET b 2", "SAVE"]);
        first.restart();
        assert_eq!(strings(&first), "a=1 b=2");
    }
}

#[test]
fn servers_with_their_own_file_names_share_a_directory() {
    let folder = Folder::new();
    let other = ["--dbfilename", "other.rdb", "--appendfilename", "other.aof"];
    let mut servers = [folder.start(&[]), folder.start(&other)];
    for (index, server) in servers.iter().enumerate() {
        run(server, &["INCR n", "SAVE", "BGREWRITEAOF", &format!("SET k {index}")]);
        server.wait_for_snapshots();
    }
    for (index, server) in servers.iter_mut().enumerate() {
        server.restart();
        assert_eq!(strings(server), format!("k={index} n=1"));
    }
}

/// A server whose manifest is a FIFO, so that it loads until the returned function is called.
fn held_in_loading(folder: &Folder) -> (Server, impl FnOnce() + use<>) {
    folder.run_and_kill(&[], &["SET a 1", "SAVE", "SET b 2"]);
    let path = folder.file("manifest");
    let manifest = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let server = Server::start_loading(ruddle(), folder.path(), &[]);
    (server, move || fs::write(path, manifest).unwrap())
}

#[test]
fn clients_are_answered_during_loading() {
    let folder = Folder::new();
    let (server, release) = held_in_loading(&folder);
    let mut connection = server.connect();
    for command in ["GET a", "SET a 2", "DBSIZE", "FLUSHALL", "SAVE", "BGSAVE", "BGREWRITEAOF"] {
        assert_error(connection.say(command), "LOADING");
    }
    assert_eq!(connection.info("persistence")["loading"], "1");
    release();
    wait_until("it has loaded", || connection.info("persistence")["loading"] == "0");
    assert_eq!(strings(&server), "a=1 b=2");
}

#[test]
fn stopping_during_loading_leaves_the_files_alone() {
    for command in [None, Some("SHUTDOWN"), Some("SHUTDOWN SAVE")] {
        let folder = Folder::new();
        let (mut server, _) = held_in_loading(&folder);
        let before = folder.contents();
        match command {
            Some(command) => stop_with(&mut server, command),
            None => server.signal(Signal::TERM),
        }
        assert!(server.wait_for_exit().success());
        assert!(folder.contents() == before, "{command:?} has changed the files");
    }
}
