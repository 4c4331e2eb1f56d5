//! The real program, over real sockets.

#[path = "../support/mod.rs"]
mod support;

mod acl;
mod blocking;
mod clients;
mod cluster;
mod crashes;
mod damage;
mod eviction;
mod files;
// Only Linux can change the limits of a running process.
#[cfg(target_os = "linux")]
mod full_disk;
mod io_threads;
mod lifecycle;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod limits_numbers;
mod listeners;
mod replication;
mod saving;
mod service;
mod sockets;
mod start_up;
mod tls;

use redis::{Connection, FromRedisValue};
use support::process::{Server, ruddle};

fn start(arguments: &[&str]) -> Server {
    Server::start(ruddle(), arguments)
}

fn open(url: &str) -> Connection {
    redis::Client::open(url).unwrap().get_connection().unwrap()
}

fn connect(server: &Server) -> Connection {
    open(&format!("redis://{}", server.address()))
}

fn info<T: FromRedisValue>(connection: &mut Connection, field: &str) -> T {
    let info: redis::InfoDict = redis::cmd("INFO").query(connection).unwrap();
    info.get(field).unwrap_or_else(|| panic!("INFO has no {field}"))
}
