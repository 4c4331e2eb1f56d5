//! Commands in, replies out, under a fake clock and with no sockets.

#[path = "../support/mod.rs"]
mod support;

mod bitmap;
mod dispatch;
mod harness;
mod hash;
mod list;
mod set;
mod sort;
mod string;
