//! Starting, refusing to start, and stopping.

use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::start;
use crate::support::process::ruddle;
use crate::support::wire::Reply;

/// Runs the program where it is expected to stop by itself, and returns its complaint.
fn refusal(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new(ruddle());
    let output =
        command.args(arguments).args(["--bind", "127.0.0.1"]).current_dir(folder).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_way_of_stopping_is_clean() {
    for signal in [Some(Signal::TERM), Some(Signal::INT), None] {
        let mut server = start(&["--pidfile", "pid"]);
        let pid_file = server.folder().join("pid");
        assert_eq!(fs::read_to_string(&pid_file).unwrap(), format!("{}\n", server.pid()));
        let mut connection = server.connect();
        match signal {
            Some(signal) => server.signal(signal),
            None => {
                connection.queue_bytes(b"SET k v\r\nSHUTDOWN\r\nPING\r\n");
                connection.flush().unwrap();
                assert_eq!(connection.receive().unwrap(), Reply::ok());
            }
        }
        assert!(connection.receive().is_err());
        assert!(server.wait_for_exit().success());
        assert!(!pid_file.exists() && !server.unix_socket().exists());
    }
}

#[test]
fn a_typo_is_named_with_its_file_and_line() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("redis.conf"), "# comment\r\nrequirepas secret\r\n").unwrap();
    let message = refusal(folder.path(), &["redis.conf"]);
    assert!(
        ["redis.conf", "2", "'requirepass'"].iter().all(|part| message.contains(part)),
        "{message}"
    );
    assert!(!message.contains("secret"));
}

#[test]
fn another_servers_port_and_socket_are_left_alone() {
    let server = start(&[]);
    let folder = TempDir::new().unwrap();
    let (port, socket) = (server.port().to_string(), server.unix_socket());
    let taken_socket = ["--port", "0", "--unixsocket", socket.to_str().unwrap()];
    for arguments in [&["--port", &port][..], &taken_socket] {
        assert!(refusal(folder.path(), arguments).contains("in use"));
    }
    assert!(socket.exists());
}

#[test]
fn a_socket_that_is_in_use_but_takes_no_connection_is_left_alone() {
    let folder = TempDir::new().unwrap();
    let _owner = std::os::unix::net::UnixDatagram::bind(folder.path().join("socket")).unwrap();
    assert!(refusal(folder.path(), &["--port", "0", "--unixsocket", "socket"]).contains("in use"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_quiet_server_gives_flushed_memory_back() {
    let server = start(&["--save", ""]);
    let resident_pages = || -> usize {
        let sizes = fs::read_to_string(format!("/proc/{}/statm", server.pid())).unwrap();
        sizes.split(' ').nth(1).unwrap().parse().unwrap()
    };
    let mut connection = server.connect();
    let (empty, value) = (resident_pages(), "v".repeat(10_000));
    for key in 0..5000 {
        connection.call(&["SET", &key.to_string(), &value]);
    }
    let full = resident_pages();
    connection.call(&["FLUSHALL"]);
    // The allocator spreads this over ten seconds, so the test settles for the start.
    crate::support::process::wait_until("memory goes back", || {
        resident_pages() < full - (full - empty) / 8
    });
}

#[test]
fn the_log_names_settings_without_effect_once_and_follows_its_level() {
    let server = start(&["--hz", "50", "--HZ", "20", "--logfile", "ruddle.log"]);
    let log = || fs::read_to_string(server.folder().join("ruddle.log")).unwrap();
    assert_eq!(log().matches("hz").count(), 1);
    for (level, logged) in [("notice", false), ("verbose", true)] {
        let mut connection = server.connect();
        connection.call(&["CONFIG", "SET", "loglevel", level]);
        connection.queue_bytes(b"*x\r\n");
        connection.flush().unwrap();
        assert!(connection.receive().unwrap().is_error());
        assert_eq!(log().contains("protocol error"), logged);
    }
}

#[test]
fn the_version_is_the_crates() {
    let output = Command::new(ruddle()).arg("--version").output().unwrap();
    assert_eq!(output.stdout, concat!("ruddle ", env!("CARGO_PKG_VERSION"), "\n").as_bytes());
}
