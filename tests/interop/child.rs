//! Running another program to its end.

use std::fs::{self, File};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// What a program printed.
pub struct Printed {
    pub output: String,
    pub errors: String,
}

/// Runs a program that must succeed. The limit only turns a hang into a failure.
#[track_caller]
pub fn succeed(command: &mut Command, limit: Duration) -> Printed {
    let folder = TempDir::new().unwrap();
    let [stdout, stderr] = ["out", "err"].map(|name| folder.path().join(name));
    let program = command.get_program().display().to_string();
    let mut child = command
        .stdout(File::create(&stdout).unwrap())
        .stderr(File::create(&stderr).unwrap())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let deadline = Instant::now() + limit;
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            child.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(5));
    }
    let status = child.wait().unwrap();
    let [output, errors] =
        [stdout, stderr].map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    let arguments: Vec<_> = command.get_args().collect();
    assert!(status.success(), "{program} {arguments:?}: {status}\n{output}\n{errors}");
    Printed { output, errors }
}
