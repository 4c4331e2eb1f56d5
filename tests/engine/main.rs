//! Commands in, replies out, under a fake clock and with no sockets.

#[path = "../support/mod.rs"]
mod support;

mod acl;
mod bitmap;
mod blocking;
mod connection;
mod dispatch;
mod dump;
mod field_expiry;
mod following;
mod freeing;
mod geo;
mod harness;
mod hash;
mod hyperloglog;
mod key;
mod list;
mod memory;
mod monitoring;
mod observers;
mod pause;
mod pubsub;
mod scripting;
mod scripting_busy;
mod scripting_functions;
mod server;
mod set;
mod slot_index;
mod sort;
mod sorted_set;
mod stream;
mod string;
mod tracking;
mod transaction;
mod write_path;
