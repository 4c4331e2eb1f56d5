//! The RDB format: snapshot files, and the payloads of `DUMP` and `RESTORE`.
//!
//! Version 11 is written, because both Redis and Valkey load it, unless the data needs a later one.
//! Every version that either has written is read. Input is never trusted: memory is taken only for
//! bytes that have arrived.

mod build;
mod compact;
mod decode;
mod encode;
mod error;
mod format;
mod libraries;
mod listpack;
mod load;
mod lzf;
mod payload;
mod reader;
mod sink;
mod source;
mod stream;
mod timed_hash;
mod valkey;
mod writer;

pub use self::error::{Cause, Error, Unsupported};
pub use self::libraries::{LibrariesError, dump_libraries, undump_libraries};
pub use self::load::load;
pub use self::payload::{PayloadError, dump, is_portable, undump, with_portable_footer};
pub use self::reader::{Head, Reader, Record, read_head};
pub use self::valkey::convert_for_valkey;
pub use self::writer::{Output, Writer};
