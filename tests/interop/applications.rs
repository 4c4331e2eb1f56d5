//! Job queues and client libraries at work. The drivers in `clients/` make the assertions.
//!
//! A driver gets its server's port as its last argument. When it prints `crash`, the server is
//! killed and started again on that port, and the driver gets a line once it is back.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::isolation::isolated;
use crate::packages::{client_file, node, python};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle};

/// Whether Redis stands in for Ruddle, to check the tests themselves.
pub fn is_on_redis() -> bool {
    env::var_os("INTEROP_ON_REDIS").is_some()
}

pub fn server_under_test() -> PathBuf {
    if is_on_redis() { Peer::Redis.server() } else { ruddle() }
}

fn drive(driver: &mut Command, expected_crashes: usize) {
    let program = server_under_test();
    isolated(|| {
        let [data, work] = [(); 2].map(|()| TempDir::new().unwrap());
        let mut server = Server::start_in(&program, data.path(), &["--appendonly", "yes"]);
        let port = server.port().to_string();
        driver.arg(&port).current_dir(work.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = driver.spawn().expect("start the driver");
        let (mut crashes, mut finished) = (0, false);
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            match line.unwrap().as_str() {
                "crash" => {
                    server.kill();
                    let arguments = ["--appendonly", "yes", "--port", &port];
                    server = Server::start_in(&program, data.path(), &arguments);
                    crashes += 1;
                    writeln!(child.stdin.as_ref().unwrap()).unwrap();
                }
                "finished" => finished = true,
                other => println!("{other}"),
            }
        }
        // Node also exits with success when what it awaits can no longer happen.
        assert!(child.wait().unwrap().success() && finished, "the driver failed");
        assert_eq!(crashes, expected_crashes);
    });
}

#[test]
fn celery_works_across_a_crash() {
    drive(python().arg(client_file("celery_jobs.py")), 1);
}

#[test]
fn bullmq_works_across_a_crash() {
    drive(&mut node("bullmq_jobs.js"), 1);
}

#[test]
fn redis_py_works_with_its_defaults() {
    drive(python().arg(client_file("redis_py_defaults.py")), 0);
}

#[test]
fn ioredis_works_with_its_defaults() {
    drive(&mut node("ioredis_defaults.js"), 1);
}

#[test]
fn node_redis_works_with_its_defaults() {
    drive(&mut node("node_redis_defaults.js"), 1);
}
