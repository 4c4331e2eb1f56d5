//! Function libraries, in files and in the payloads of `FUNCTION DUMP`. Only their code is stored.
//!
//! ```text
//! (opcode | code)* | RDB version (u16) | checksum (u64)
//! ```

use std::io::{self, Write};

use bytes::Bytes;

use super::error::{Cause, Unsupported, ensure};
use super::format::{WRITTEN_VERSION, opcode};
use super::payload::verify;
use super::sink::Sink;
use super::source::Source;
use crate::keyspace::Libraries;
use crate::text::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibrariesError {
    /// The version or the checksum is wrong.
    Footer,
    /// A library is in the form of Redis 7.0's release candidates.
    Prerelease,
    /// It holds something else.
    NotLibrary,
    /// A library's code cannot be read.
    Damaged,
}

pub fn dump_libraries(libraries: &Libraries, compress: bool) -> Vec<u8> {
    let mut sink = Sink::new(Vec::new(), compress);
    let written = write(&mut sink, libraries).and_then(|()| {
        sink.put(&WRITTEN_VERSION.to_le_bytes());
        sink.finish()
    });
    written.expect("writing to memory cannot fail")
}

/// The code of each library, unchecked. Refuses code that expands beyond `longest_string`.
pub fn undump_libraries(
    payload: &[u8],
    longest_string: usize,
) -> Result<Vec<Bytes>, LibrariesError> {
    let (body, _) = verify(payload).ok_or(LibrariesError::Footer)?;
    let (mut source, mut libraries) = (Source::new(body, longest_string), Vec::new());
    while let Ok(code) = source.byte() {
        libraries.push(match code {
            opcode::FUNCTION => source.owned_string().map_err(|_| LibrariesError::Damaged)?.into(),
            opcode::FUNCTION_PRERELEASE => return Err(LibrariesError::Prerelease),
            _ => return Err(LibrariesError::NotLibrary),
        });
    }
    Ok(libraries)
}

pub(super) fn write(sink: &mut Sink<impl Write>, libraries: &Libraries) -> io::Result<()> {
    libraries.iter().try_for_each(|(_, code)| {
        sink.byte(opcode::FUNCTION);
        sink.string(code)
    })
}

/// The name in a first line such as `#!lua name=mine`.
pub(super) fn name_in(code: &[u8]) -> Result<Bytes, Cause> {
    const NAMELESS: &str = "a function library does not start with its name";
    let line = code.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let words = words::split(line).unwrap_or_default();
    let [engine, name] = &words[..] else { return Err(Cause::Damaged(NAMELESS)) };
    let (label, name) = name.split_at_checked("name=".len()).unwrap_or_default();
    ensure(engine.starts_with(b"#!") && label.eq_ignore_ascii_case(b"name="), NAMELESS)?;
    if !engine.eq_ignore_ascii_case(b"#!lua") {
        return Err(Unsupported::FunctionEngine.into());
    }
    Ok(Bytes::copy_from_slice(name))
}
