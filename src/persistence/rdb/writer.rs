//! Writing a file.

use std::io::{self, Write};

use super::encode::Encoder;
use super::format::{WRITTEN_VERSION, opcode};
use super::libraries;
use crate::keyspace::{DbSize, FrozenEntry, Libraries, Use};

/// Where a file goes. Its version comes first, but is known only once every value has been seen.
pub trait Output: Write {
    /// Replaces the first bytes that were written.
    fn overwrite_start(&mut self, bytes: &[u8]) -> io::Result<()>;
}

impl Output for Vec<u8> {
    fn overwrite_start(&mut self, bytes: &[u8]) -> io::Result<()> {
        self[..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

fn signature(version: u16) -> Vec<u8> {
    format!("REDIS{version:04}").into_bytes()
}

/// Buffers its output. After an error, the output is of no use.
pub struct Writer<W> {
    pub(super) encoder: Encoder<W>,
    pub(super) db: Option<usize>,
    /// By database, until its first key is written.
    pub(super) sizes: Vec<Option<DbSize>>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, aux: &[(&str, String)], compress: bool) -> io::Result<Self> {
        let mut encoder = Encoder::new(out, compress);
        encoder.sink.put(&signature(WRITTEN_VERSION));
        for (name, value) in aux {
            encoder.sink.byte(opcode::AUX);
            encoder.sink.string(name.as_bytes())?;
            encoder.sink.string(value.as_bytes())?;
        }
        Ok(Self { encoder, db: None, sizes: Vec::new() })
    }

    pub fn libraries(&mut self, libraries: &Libraries) -> io::Result<()> {
        libraries::write(&mut self.encoder.sink, libraries)
    }

    /// Tells readers, by database, how many keys are coming, which lets them load faster.
    pub fn declare(&mut self, sizes: Vec<DbSize>) {
        self.sizes = sizes.into_iter().map(Some).collect();
    }

    /// Databases may come in any order, and more than once.
    #[inline]
    pub fn entry(&mut self, entry: FrozenEntry<'_>) -> io::Result<()> {
        let FrozenEntry { db, key, deadline, used, value } = entry;
        let sink = &mut self.encoder.sink;
        if self.db.replace(db) != Some(db) {
            sink.byte(opcode::SELECT_DB);
            sink.length(db as u64);
            if let Some(size) = self.sizes.get_mut(db).and_then(Option::take) {
                sink.byte(opcode::RESIZE_DB);
                sink.length(size.keys as u64);
                sink.length(size.with_deadline as u64);
            }
        }
        if let Some(deadline) = deadline {
            sink.byte(opcode::DEADLINE_MS);
            // A deadline of -1 would be read as none.
            sink.put(&deadline.max(0).to_le_bytes());
        }
        match used {
            Some(Use::IdleSeconds(seconds)) => {
                sink.byte(opcode::IDLE);
                sink.length(seconds);
            }
            Some(Use::Frequency(count)) => sink.put(&[opcode::FREQ, count]),
            None => {}
        }
        self.encoder.value(Some(key), value)
    }
}

impl<W: Output> Writer<W> {
    /// Ends the file, in the lowest version that holds its values, and flushes the output.
    pub fn finish(mut self) -> io::Result<W> {
        self.encoder.sink.byte(opcode::END);
        let Encoder { sink, version, .. } = self.encoder;
        let mut out;
        if version == WRITTEN_VERSION {
            out = sink.finish()?;
        } else {
            out = sink.finish_for_start(&signature(WRITTEN_VERSION), &signature(version))?;
            out.overwrite_start(&signature(version))?;
        }
        out.flush()?;
        Ok(out)
    }
}
