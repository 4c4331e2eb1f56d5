//! A server program running as a child process on a loopback port.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::wire::Connection;

const START_TIMEOUT: Duration = Duration::from_secs(60);
const PORT_ATTEMPTS: usize = 5;
const LOG_TAIL_LINES: usize = 40;

/// The Ruddle binary that Cargo built for this test or benchmark.
pub fn ruddle() -> PathBuf {
    env!("CARGO_BIN_EXE_ruddle").into()
}

/// A running server. Dropping it kills it, and prints its log if the thread is panicking.
pub struct Server {
    program: PathBuf,
    child: Child,
    port: u16,
    folder: TempDir,
}

impl Server {
    /// Starts a program that takes redis-server's arguments, and waits until it answers.
    pub fn start(program: impl AsRef<Path>, arguments: &[&str]) -> Server {
        let program = program.as_ref();
        let mut log = String::new();
        // Another process can take the port between our choosing it and the child binding it.
        for _ in 0..PORT_ATTEMPTS {
            let mut server = Server::spawn(program, arguments);
            if server.wait_until_ready() {
                return server;
            }
            log = server.log();
        }
        panic!("{} {arguments:?} exited at start-up:\n{log}", program.display());
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port).into()
    }

    pub fn unix_socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.address())
            .unwrap_or_else(|error| panic!("cannot connect to {}: {error}", self.program.display()))
    }

    /// The server's working directory.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("signal the server");
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let mut status = None;
        wait_until("the server exits", || {
            status = self.child.try_wait().expect("poll the server");
            status.is_some()
        });
        status.expect("it has exited")
    }

    /// Everything that the server wrote to its standard output and error.
    pub fn log(&self) -> String {
        let bytes = fs::read(self.folder.path().join("log")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn spawn(program: &Path, arguments: &[&str]) -> Server {
        let folder = TempDir::new().expect("create the server's folder");
        let log = File::create(folder.path().join("log")).expect("create the server's log");
        let port = free_port();
        let child = Command::new(program)
            .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""])
            .arg("--unixsocket")
            .arg(folder.path().join("socket"))
            .args(arguments)
            .current_dir(&folder)
            // Redis's SORT ALPHA follows the locale.
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("share the server's log"))
            .stderr(log)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", program.display()));
        Server { program: program.to_owned(), child, port, folder }
    }

    /// Returns false if the child exits first.
    fn wait_until_ready(&mut self) -> bool {
        let deadline = Instant::now() + START_TIMEOUT;
        while self.child.try_wait().expect("poll the server").is_none() {
            if self.answers_ping() {
                return true;
            }
            assert!(Instant::now() < deadline, "{} does not answer", self.program.display());
            thread::sleep(Duration::from_millis(5));
        }
        false
    }

    /// Asks on the Unix socket, which only our child can own. A server answers there only after
    /// it has bound all its listeners, so an answer proves that the TCP port is its own too.
    fn answers_ping(&self) -> bool {
        let mut line = String::new();
        let asked = UnixStream::connect(self.unix_socket()).and_then(|mut stream| {
            stream.set_read_timeout(Some(START_TIMEOUT))?;
            stream.write_all(b"*1\r\n$4\r\nPING\r\n")?;
            BufReader::new(stream).read_line(&mut line)
        });
        asked.is_ok() && (line == "+PONG\r\n" || line.starts_with("-NOAUTH"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Both fail only if the child is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n");
            eprintln!("--- log of {} ---\n{tail}", self.program.display());
        }
    }
}

/// Polls a condition that must come true. The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + START_TIMEOUT;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

fn free_port() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind a loopback port");
    listener.local_addr().expect("read the listener's address").port()
}
