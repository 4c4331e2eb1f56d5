//! One value on its own, as `DUMP` gives it and `RESTORE` takes it.
//!
//! ```text
//! kind | value | RDB version (u16) | checksum (u64)
//! ```

use std::io::{self, Write};

use smallvec::SmallVec;

use super::decode::Decoder;
use super::encode::Encoder;
use super::error::{Cause, Unsupported};
use super::format::{REDIS_VERSIONS, VALKEY_VERSION, WRITTEN_VERSION, checksum_of, opcode};
use super::source::Source;
use crate::collections::value::Limits;
use crate::keyspace::{AnyView, RestoredValue};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PayloadError {
    /// The version or the checksum is wrong.
    Footer,
    /// The value is damaged, or an empty collection.
    Format,
    Unsupported(Unsupported),
}

impl From<Cause> for PayloadError {
    fn from(cause: Cause) -> Self {
        if let Cause::Unsupported(what) = cause { Self::Unsupported(what) } else { Self::Format }
    }
}

/// What has been written. Joining it once touches less fresh memory than doubling one buffer would.
#[derive(Default)]
struct Blocks(SmallVec<[Vec<u8>; 1]>);

impl Write for Blocks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes.to_vec());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn dump(value: AnyView<'_>, compress: bool) -> Vec<u8> {
    let mut encoder = Encoder::new(Blocks::default(), compress);
    let written = encoder.value(None, value).and_then(|()| {
        encoder.sink.put(&encoder.version.to_le_bytes());
        encoder.sink.finish()
    });
    match written.expect("writing to memory cannot fail").0.into_inner() {
        Ok([only]) => only,
        Err(many) => many.concat(),
    }
}

/// Refuses a string that would expand beyond `longest_string`. A short value is left in `buffer`.
pub fn undump<'a>(
    payload: &[u8],
    limits: &Limits,
    longest_string: usize,
    buffer: &'a mut Vec<u8>,
) -> Result<RestoredValue<'a>, PayloadError> {
    let (body, version) = verify(payload).ok_or(PayloadError::Footer)?;
    let mut decoder = Decoder::new(Source::new(body, longest_string), version, limits);
    let mut kind = decoder.source.byte()?;
    if kind == opcode::KEY_META {
        if decoder.key_metadata()? {
            return Err(PayloadError::Unsupported(Unsupported::KeyMetadata));
        }
        kind = decoder.source.byte()?;
    }
    // Like Redis, this does not mind bytes between the value and the footer.
    Ok(decoder.value(kind, buffer)?.ok_or(PayloadError::Format)?.within(buffer))
}

/// Whether both Redis and Valkey take this valid payload. Valkey insists on a checksum.
pub fn is_portable(payload: &[u8]) -> bool {
    matches!(payload.last_chunk::<10>(), Some([low, high, sum @ ..])
        if u16::from_le_bytes([*low, *high]) <= WRITTEN_VERSION && *sum != [0; 8])
}

/// A valid payload of function libraries, whose body is alike in every version, for any server.
pub fn with_portable_footer(payload: &[u8]) -> Vec<u8> {
    let mut portable = [&payload[..payload.len() - 10], &WRITTEN_VERSION.to_le_bytes()].concat();
    portable.extend(checksum_of(&portable).to_le_bytes());
    portable
}

pub(super) fn verify(payload: &[u8]) -> Option<(&[u8], u16)> {
    let (summed, &stored) = payload.split_last_chunk()?;
    let (body, &version) = summed.split_last_chunk()?;
    let (stored, version) = (u64::from_le_bytes(stored), u16::from_le_bytes(version));
    let is_known = version <= *REDIS_VERSIONS.end() || version == VALKEY_VERSION;
    (is_known && (stored == 0 || stored == checksum_of(summed))).then_some((body, version))
}
