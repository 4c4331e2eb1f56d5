//! Writing lengths and strings, under a running checksum.

use std::io::{self, Write};

use crc_fast::Digest;

use super::format::{checksum, checksum_change, prefix};
use super::lzf::{self, Compressor};
use crate::collections::string::Content;
use crate::text::integer;

/// About how much goes out in one write.
const WRITE_SIZE: usize = 128 * 1024;
/// A string up to this length is never compressed.
const TOO_SHORT: usize = 20;
/// What compression must save to pay for its longer header.
const LEAST_SAVING: usize = 4;
/// After this many short strings in a row did not compress, only a sample is tried.
const DISCOURAGED: u32 = 64;
/// It is prime, so that the sample does not keep to keys, or to one field of a record.
const SAMPLE_PERIOD: u32 = 13;

pub struct Sink<W> {
    out: W,
    buffer: Vec<u8>,
    digest: Digest,
    /// Bytes that have left the buffer.
    written: u64,
    compresses: bool,
    compressor: Compressor,
    compressed: Vec<u8>,
    /// Short strings since the last one that compressed.
    fruitless: u32,
}

impl<W: Write> Sink<W> {
    pub fn new(out: W, compresses: bool) -> Self {
        Self {
            out,
            buffer: Vec::with_capacity(512),
            digest: checksum(),
            written: 0,
            compresses,
            compressor: Compressor::default(),
            compressed: Vec::new(),
            fruitless: 0,
        }
    }

    /// Ends the output with its checksum.
    pub fn finish(self) -> io::Result<W> {
        self.finish_with(0)
    }

    /// Ends the output with the checksum that it will have once its start, `old`, reads `new`.
    pub fn finish_for_start(self, old: &[u8], new: &[u8]) -> io::Result<W> {
        let following = self.written + self.buffer.len() as u64 - old.len() as u64;
        self.finish_with(checksum_change(old, new, following))
    }

    fn finish_with(mut self, change: u64) -> io::Result<W> {
        self.digest.update(&self.buffer);
        self.buffer.extend_from_slice(&(self.digest.finalize() ^ change).to_le_bytes());
        self.out.write_all(&self.buffer)?;
        Ok(self.out)
    }

    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        self.buffer.push(byte);
    }

    /// For a few bytes, which wait for the next string to be written out.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub fn length(&mut self, len: u64) {
        match len {
            ..0x40 => self.byte(len as u8),
            0x40..0x4000 => self.put(&[prefix::LEN_14 | (len >> 8) as u8, len as u8]),
            0x4000..=0xffff_ffff => {
                self.byte(prefix::LEN_32);
                self.put(&(len as u32).to_be_bytes());
            }
            _ => {
                self.byte(prefix::LEN_64);
                self.put(&len.to_be_bytes());
            }
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.buffer.len() + bytes.len() > WRITE_SIZE {
            return self.write_out(bytes);
        }
        self.put(bytes);
        Ok(())
    }

    /// Writes the buffer, then whole blocks of `bytes` from where they lie, and buffers the rest.
    #[cold]
    fn write_out(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (blocks, rest) = bytes.split_at(bytes.len() - bytes.len() % WRITE_SIZE);
        for block in [&self.buffer[..]].into_iter().chain(blocks.chunks(WRITE_SIZE)) {
            self.digest.update(block);
            self.written += block.len() as u64;
            self.out.write_all(block)?;
        }
        self.buffer.clear();
        self.put(rest);
        Ok(())
    }

    /// A string that spells `number`.
    #[inline]
    pub fn int(&mut self, number: i64) -> io::Result<()> {
        let [a, b, c, d, ..] = number.to_le_bytes();
        if i8::try_from(number).is_ok() {
            self.bytes(&[prefix::INT_8, a])
        } else if i16::try_from(number).is_ok() {
            self.bytes(&[prefix::INT_16, a, b])
        } else if i32::try_from(number).is_ok() {
            self.bytes(&[prefix::INT_32, a, b, c, d])
        } else {
            self.plain(itoa::Buffer::new().format(number).as_bytes())
        }
    }

    #[inline]
    pub fn string(&mut self, text: &[u8]) -> io::Result<()> {
        if text.len() <= "-2147483648".len()
            && let Some(number) = integer::parse(text)
        {
            self.int(number)
        } else if self.is_worth_trying(text.len()) && self.compress_flat(text) {
            self.put_compressed(text.len())
        } else {
            self.plain(text)
        }
    }

    /// A string that may lie in pages.
    pub fn content(&mut self, content: Content<'_>) -> io::Result<()> {
        if let Some(text) = content.flat() {
            return self.string(text);
        }
        if self.compresses {
            // A bitmap may be dense at its start and empty after, so all of it is tried.
            self.compressed.clear();
            content.chunks().for_each(|page| self.compress_block(page));
            if self.compressed.len() + LEAST_SAVING < content.len() {
                return self.put_compressed(content.len());
            }
            self.compressed = Vec::new();
        }
        self.length(content.len() as u64);
        content.chunks().try_for_each(|page| self.bytes(page))
    }

    #[inline(always)]
    fn plain(&mut self, text: &[u8]) -> io::Result<()> {
        self.length(text.len() as u64);
        self.bytes(text)
    }

    #[inline(always)]
    fn is_worth_trying(&mut self, len: usize) -> bool {
        if !self.compresses || len <= TOO_SHORT {
            return false;
        }
        if len > lzf::SHORT {
            return true;
        }
        self.fruitless = self.fruitless.wrapping_add(1);
        self.fruitless < DISCOURAGED || self.fruitless.is_multiple_of(SAMPLE_PERIOD)
    }

    /// Gives up at the first block that leaves the output no shorter than the input.
    fn compress_flat(&mut self, text: &[u8]) -> bool {
        self.compressed.clear();
        let mut taken = 0;
        let shrinks = text.chunks(lzf::BLOCK).all(|block| {
            self.compress_block(block);
            taken += block.len();
            self.compressed.len() + LEAST_SAVING < taken
        });
        if shrinks && text.len() <= lzf::SHORT {
            self.fruitless = 0;
        }
        shrinks
    }

    #[inline]
    fn compress_block(&mut self, block: &[u8]) {
        self.compressor.compress(block, &mut self.compressed);
    }

    fn put_compressed(&mut self, len: usize) -> io::Result<()> {
        let compressed = std::mem::take(&mut self.compressed);
        self.byte(prefix::LZF);
        self.length(compressed.len() as u64);
        self.length(len as u64);
        self.bytes(&compressed)?;
        if compressed.capacity() <= 2 * WRITE_SIZE {
            self.compressed = compressed;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_can_allow_for_another_start() {
        for len in [0, 1, 1000, 3 * WRITE_SIZE + 7] {
            let filled = |start: &[u8]| {
                let mut sink = Sink::new(Vec::new(), false);
                sink.put(start);
                sink.string(&vec![b'x'; len]).unwrap();
                sink
            };
            let patched = filled(b"REDIS0011").finish_for_start(b"REDIS0011", b"REDIS0014");
            assert_eq!(patched.unwrap()[9..], filled(b"REDIS0014").finish().unwrap()[9..]);
        }
    }
}
