//! `check-rdb` and `check-aof`, with a real server before and after.

#[path = "../support/mod.rs"]
mod support;

mod crashes;
mod dumps;
mod repair;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::process::{Server, ruddle};
use support::wire::encode;
use tempfile::TempDir;

const MANIFEST: &str = "appendonlydir/appendonly.aof.manifest";
const INCREMENT: &str = "appendonlydir/appendonly.aof.1.incr.aof";

/// A data directory.
struct Data(TempDir);

impl Data {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// As a killed server leaves it after these commands, each in a group of its own.
    fn after(commands: &[&str]) -> Self {
        let data = Self::new();
        send(&data.start(&[]), commands);
        data
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.read(name);
        change(&mut bytes);
        self.write(name, bytes);
    }

    /// Lists a second increment as Redis would, without Ruddle's comment.
    fn add_increment(&self, bytes: &[u8]) {
        self.write("appendonlydir/appendonly.aof.2.incr.aof", bytes);
        self.edit(MANIFEST, |text| {
            text.drain(..position(text, "file a"));
            text.extend(b"file appendonly.aof.2.incr.aof seq 2 type i\n");
        });
    }

    /// Moves the group that holds `text`, and all after it, to a second increment.
    fn split_before(&self, text: &str) {
        let log = self.read(INCREMENT);
        let start = log[..position(&log, text)].iter().rposition(|&byte| byte == b'#').unwrap();
        self.write(INCREMENT, &log[..start]);
        self.add_increment(&log[start..]);
    }

    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(dir) = pending.pop() {
            for entry in fs::read_dir(self.0.path().join(&dir)).unwrap().map(Result::unwrap) {
                let name = dir.join(entry.file_name());
                if entry.path().is_dir() {
                    pending.push(name);
                } else {
                    files.insert(name.display().to_string(), fs::read(entry.path()).unwrap());
                }
            }
        }
        files
    }

    fn start(&self, arguments: &[&str]) -> Server {
        Server::start_in(ruddle(), self.0.path(), arguments)
    }

    fn refusal(&self) -> String {
        Server::refusal(ruddle(), self.0.path(), &[])
    }

    /// The keys that a server starts with.
    fn keys(&self) -> String {
        keys(&self.start(&[]))
    }

    #[track_caller]
    fn tool(&self, line: &str, status: i32) -> String {
        run_in(self.0.path(), line, status)
    }

    #[track_caller]
    fn tool_changes_nothing(&self, line: &str, status: i32) -> String {
        let before = self.files();
        let output = self.tool(line, status);
        assert_eq!(self.files(), before, "{line}");
        output
    }
}

/// Returns all that it printed.
#[track_caller]
fn run_in(dir: &Path, line: &str, status: i32) -> String {
    let output = Command::new(ruddle()).args(line.split(' ')).current_dir(dir).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}:\n{text}");
    text
}

#[track_caller]
fn assert_says(output: &str, phrases: &[&str]) {
    let squeezed = output.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(squeezed.contains(phrase), "no {phrase:?} in:\n{output}");
    }
}

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

fn send(server: &Server, commands: &[&str]) {
    let mut connection = server.connect();
    for command in commands {
        assert!(!connection.call(&words(command)).is_error(), "{command}");
    }
}

fn stop(mut server: Server) {
    server.signal(rustix::process::Signal::TERM);
    assert!(server.wait_for_exit().success());
}

fn keys(server: &Server) -> String {
    let reply = server.connect().call(&["KEYS", "*"]);
    let mut keys: Vec<_> = reply.items().unwrap().iter().map(|key| key.text().unwrap()).collect();
    keys.sort_unstable();
    keys.join(" ")
}

/// As Redis logs them. A line that starts with `#` is an annotation.
fn logged(lines: &[&str]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines {
        if line.starts_with('#') {
            bytes.extend([line, "\r\n"].concat().bytes());
        } else {
            encode(&words(line), &mut bytes);
        }
    }
    bytes
}

fn position(bytes: &[u8], text: &str) -> usize {
    memchr::memmem::find(bytes, text.as_bytes()).unwrap()
}

/// Changes one bit of `text`.
fn flip(text: &str) -> impl FnOnce(&mut Vec<u8>) {
    move |bytes| {
        let at = position(bytes, text);
        bytes[at] ^= 1;
    }
}

#[test]
fn a_tools_name_is_an_ordinary_value_among_settings() {
    let data = Data::new();
    stop(data.start(&["--dbfilename", "check-rdb"]));
    data.tool("check-rdb check-rdb", 0);
}

#[test]
fn bad_usage_has_a_status_of_its_own() {
    let data = Data::new();
    for line in [
        "check-rdb",
        "check-aof",
        "check-aof . --dry-run",
        "check-aof . --fix --before-flush",
        "check-aof . --rewind-to yesterday",
        "check-aof . --rewind-to 2030-01-31T09:30:00",
        "check-aof . --rewind-to 1900000000000",
    ] {
        data.tool(line, 2);
    }
}
