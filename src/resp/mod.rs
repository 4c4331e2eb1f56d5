//! The wire protocol: requests in, replies out. Neither side knows about sockets.

mod buffer;
mod input;
mod output;
mod parser;
mod request;
mod stored;
#[cfg(test)]
mod tests;

pub use buffer::Spares;
pub use input::{BATCH, Input};
pub use output::{Mark, Output, Protocol};
pub use parser::{Limits, ProtocolError};
pub use request::{Batch, Memo, Request};
pub use stored::Stored;

/// Strings from this size up are passed by reference between sockets and the keyspace.
pub const LARGE: usize = 32 * 1024;
