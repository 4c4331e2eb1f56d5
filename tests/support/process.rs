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
    arguments: Vec<String>,
    child: Child,
    port: u16,
    folder: PathBuf,
    /// Holds the log and the Unix socket.
    scratch: TempDir,
    /// The working directory, if it goes with the server.
    own_folder: Option<TempDir>,
}

impl Server {
    /// Starts a program that takes redis-server's arguments, in an empty folder and with
    /// persistence off, and waits until it answers.
    pub fn start(program: impl AsRef<Path>, arguments: &[&str]) -> Server {
        let arguments = [&["--save", ""], arguments].concat();
        Server::launch(program.as_ref(), None, &arguments, is_ready).unwrap_or_else(Exit::panic)
    }

    /// Starts it in `folder` with its default persistence, and waits until it has loaded.
    pub fn start_in(program: impl AsRef<Path>, folder: &Path, arguments: &[&str]) -> Server {
        Server::launch(program.as_ref(), Some(folder), arguments, is_ready)
            .unwrap_or_else(Exit::panic)
    }

    /// Like `start_in`, in an empty folder in the build folder, since `/tmp` may be in memory.
    pub fn start_on_disk(program: impl AsRef<Path>, arguments: &[&str]) -> Server {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).expect("create a data folder");
        let mut server = Server::start_in(program, folder.path(), arguments);
        server.own_folder = Some(folder);
        server
    }

    /// Like `start_in`, but LOADING is answer enough.
    pub fn start_loading(program: impl AsRef<Path>, folder: &Path, arguments: &[&str]) -> Server {
        Server::launch(program.as_ref(), Some(folder), arguments, |_| true)
            .unwrap_or_else(Exit::panic)
    }

    /// Expects it to exit with status 1 instead of serving from `folder`. Returns all it printed.
    #[track_caller]
    pub fn refusal(program: impl AsRef<Path>, folder: &Path, arguments: &[&str]) -> String {
        match Server::launch(program.as_ref(), Some(folder), arguments, is_ready) {
            Ok(_running) => panic!("the server starts with {arguments:?}"),
            Err(Exit { status, log, .. }) => {
                assert_eq!(status.code(), Some(1), "{log}");
                log
            }
        }
    }

    /// Kills it with SIGKILL, unless it has exited.
    pub fn kill(&mut self) {
        // Both fail only if the child is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Kills it, and starts it with the same folder and arguments. The port and the log are new.
    pub fn restart(&mut self) {
        self.kill();
        let arguments: Vec<&str> = self.arguments.iter().map(String::as_str).collect();
        assert!(self.folder != self.scratch.path(), "it was started without a folder to keep");
        let mut next = Server::start_in(&self.program, &self.folder, &arguments);
        next.own_folder = self.own_folder.take();
        *self = next;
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
        self.scratch.path().join("socket")
    }

    pub fn connect(&self) -> Connection {
        Connection::open(self.address())
            .unwrap_or_else(|error| panic!("cannot connect to {}: {error}", self.program.display()))
    }

    /// The server's working directory.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Waits until no dump or base is being written or is next in line.
    pub fn wait_for_snapshots(&self) {
        let mut connection = self.connect();
        wait_until("no snapshot runs", || {
            let info = connection.info("persistence");
            ["rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled"]
                .iter()
                .all(|&field| info[field] == "0")
        });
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
        let bytes = fs::read(self.scratch.path().join("log")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Waits until `accepts` the answer to PING.
    fn launch(
        program: &Path,
        folder: Option<&Path>,
        arguments: &[&str],
        accepts: fn(&str) -> bool,
    ) -> Result<Server, Exit> {
        let mut attempts = 0;
        loop {
            let mut server = Server::spawn(program, folder, arguments);
            let Some(status) = server.wait_for_answer(accepts) else { return Ok(server) };
            let log = server.log();
            attempts += 1;
            // Another process can take the port between our choosing it and the child binding it.
            if attempts == PORT_ATTEMPTS || !log.contains("Address already in use") {
                let command = format!("{} {arguments:?}", program.display());
                return Err(Exit { command, status, log });
            }
        }
    }

    fn spawn(program: &Path, folder: Option<&Path>, arguments: &[&str]) -> Server {
        let scratch = TempDir::new().expect("create the server's folder");
        let folder = folder.unwrap_or(scratch.path()).to_owned();
        let log = File::create(scratch.path().join("log")).expect("create the server's log");
        let chosen = arguments.windows(2).find(|option| option[0] == "--port");
        let port = chosen.map_or_else(free_port, |option| option[1].parse().expect("a port"));
        // A config file must come before any option.
        let names_file = arguments.first().is_some_and(|first| !first.starts_with("--"));
        let (file, options) = arguments.split_at(usize::from(names_file));
        // This runs a whole suite in the other mode.
        let threads = std::env::var("RUDDLE_IO_THREADS").ok().filter(|_| program == ruddle());
        let child = Command::new(program)
            .args(file)
            .args(["--bind", "127.0.0.1", "--port", &port.to_string()])
            .arg("--unixsocket")
            .arg(scratch.path().join("socket"))
            .args(threads.iter().flat_map(|count| ["--io-threads", count]))
            .args(options)
            .current_dir(&folder)
            // Redis's SORT ALPHA follows the locale.
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("share the server's log"))
            .stderr(log)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", program.display()));
        let arguments = arguments.iter().map(|&argument| argument.into()).collect();
        Server {
            program: program.to_owned(),
            arguments,
            child,
            port,
            folder,
            scratch,
            own_folder: None,
        }
    }

    /// Returns the child's status if it exits first.
    fn wait_for_answer(&mut self, accepts: fn(&str) -> bool) -> Option<ExitStatus> {
        let mut status = None;
        wait_until("the server answers", || {
            status = self.child.try_wait().expect("poll the server");
            status.is_some() || self.ping().is_some_and(|answer| accepts(&answer))
        });
        status
    }

    /// Asks on the Unix socket, which only our child can own. A server answers there only after
    /// it has bound all its listeners, so an answer proves that the TCP port is its own too.
    fn ping(&self) -> Option<String> {
        let mut line = String::new();
        let asked = UnixStream::connect(self.unix_socket()).and_then(|mut stream| {
            stream.set_read_timeout(Some(START_TIMEOUT))?;
            stream.write_all(b"*1\r\n$4\r\nPING\r\n")?;
            BufReader::new(stream).read_line(&mut line)
        });
        asked.is_ok_and(|len| len > 0).then_some(line)
    }
}

fn is_ready(answer: &str) -> bool {
    answer == "+PONG\r\n" || answer.starts_with("-NOAUTH")
}

/// How a server ended before it was ready.
struct Exit {
    command: String,
    status: ExitStatus,
    log: String,
}

impl Exit {
    fn panic(self) -> Server {
        panic!("{} exited at start-up, with {}:\n{}", self.command, self.status, self.log)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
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

/// The regular files in a folder and below it, in order.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(folder.to_str().expect("a folder's name is text"));
    let paths = glob::glob(&format!("{folder}/**/*")).expect("the pattern is valid");
    paths.map(|path| path.expect("list a folder")).filter(|path| path.is_file()).collect()
}

pub fn free_port() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("bind a loopback port");
    listener.local_addr().expect("read the listener's address").port()
}
