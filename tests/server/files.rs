//! What the tests of persistence share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::process::{Server, files_in, ruddle};
use crate::support::wire::Reply;

pub const POLICIES: [&str; 3] = ["always", "everysec", "no"];
pub const NO_LOG: &[&str] = &["--appendonly", "no"];

/// A data directory that outlives its servers.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub fn start(&self, arguments: &[&str]) -> Server {
        Server::start_in(ruddle(), self.path(), arguments)
    }

    /// Starts a server, runs the commands and kills it.
    #[track_caller]
    pub fn run_and_kill(&self, arguments: &[&str], commands: &[&str]) {
        run(&self.start(arguments), commands);
    }

    /// Expects a refusal to start that has all these `parts` and changes no file.
    #[track_caller]
    pub fn assert_refused(&self, arguments: &[&str], parts: &[&str]) {
        let before = self.contents();
        let output = Server::refusal(ruddle(), self.path(), arguments);
        let message = output.lines().last().unwrap();
        assert!(parts.iter().all(|part| message.contains(part)), "{output}");
        assert!(self.contents() == before, "the files have changed");
    }

    /// The one file whose name ends so.
    #[track_caller]
    pub fn file(&self, ending: &str) -> PathBuf {
        let mut files = files_in(self.path());
        files.retain(|file| file.to_str().unwrap().ends_with(ending));
        assert_eq!(files.len(), 1, "{ending} in {:?}", files_in(self.path()));
        files.remove(0)
    }

    /// Every file but the locks, with its bytes.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = files_in(self.path()).into_iter();
        let files = files.filter(|file| file.extension().is_none_or(|ending| ending != "lock"));
        files.map(|file| (file.clone(), fs::read(file).unwrap())).collect()
    }
}

/// Each command must succeed before the next is sent.
#[track_caller]
pub fn run(server: &Server, commands: &[&str]) {
    let mut connection = server.connect();
    for command in commands {
        let reply = connection.say(command);
        assert!(!reply.is_error(), "{command}: {reply:?}");
    }
}

/// All strings, as `a=1 b=2`.
pub fn strings(server: &Server) -> String {
    let mut connection = server.connect();
    let mut keys = connection.say("KEYS *").items().unwrap().to_vec();
    keys.sort();
    let pair = |key: &Reply| {
        let key = key.text().unwrap();
        format!("{key}={}", connection.call(&["GET", key]).bytes().unwrap().escape_ascii())
    };
    keys.iter().map(pair).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn assert_error(reply: Reply, start: &str) {
    let is_expected = matches!(&reply, Reply::Error(text) if text.starts_with(start.as_bytes()));
    assert!(is_expected, "expected {start}, got {reply:?}");
}

/// Sends a command that is answered only by closing the connection, and expects a clean exit.
#[track_caller]
pub fn stop_with(server: &mut Server, command: &str) {
    let mut connection = server.connect();
    connection.queue_bytes(format!("{command}\r\n").as_bytes());
    let reply = connection.receive();
    assert!(reply.is_err(), "{command}: {reply:?}");
    assert!(server.wait_for_exit().success());
}
