//! Reading lengths and strings, under a running checksum.

use std::io::{BufRead, ErrorKind};

use crc_fast::Digest;

use super::error::Cause;
use super::format::{checksum, prefix};
use super::lzf;

/// Reads in the input's own buffer, which is summed and consumed whole. So the checksum runs on
/// long stretches, and nothing is consumed that is not part of the data.
pub struct Source<R> {
    input: R,
    /// How much of the buffer has been read, and how long it is.
    used: usize,
    buffered: usize,
    consumed: u64,
    /// Made on first use, which a payload never comes to.
    digest: Option<Box<Digest>>,
    longest_string: usize,
    /// A compressed string that is not all in one buffer.
    spill: Vec<u8>,
}

/// How a string is stored.
#[derive(Clone, Copy)]
pub enum Text {
    Plain { len: usize },
    Int(i32),
    Compressed { stored: usize, len: usize },
}

impl<R: BufRead> Source<R> {
    pub fn new(input: R, longest_string: usize) -> Self {
        let (digest, spill) = (None, Vec::new());
        Self { input, used: 0, buffered: 0, consumed: 0, digest, longest_string, spill }
    }

    #[inline]
    pub fn offset(&self) -> u64 {
        self.consumed + self.used as u64
    }

    /// Consumes what has been read, and returns the checksum of all of it.
    pub fn settle(&mut self) -> Result<u64, Cause> {
        let digest = self.digest.get_or_insert_with(|| Box::new(checksum()));
        if self.used > 0 {
            digest.update(&self.input.fill_buf()?[..self.used]);
            self.input.consume(self.used);
            self.consumed += self.used as u64;
        }
        (self.used, self.buffered) = (0, 0);
        Ok(digest.finalize())
    }

    #[cold]
    fn refill(&mut self) -> Result<(), Cause> {
        if self.used > 0 {
            self.settle()?;
        }
        while self.buffered == 0 {
            match self.input.fill_buf() {
                Ok([]) => return Err(Cause::Truncated),
                Ok(buffer) => self.buffered = buffer.len(),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// From one to `most` bytes.
    #[inline(always)]
    fn some(&mut self, most: usize) -> Result<&[u8], Cause> {
        if self.used == self.buffered {
            self.refill()?;
        }
        let start = self.used;
        self.used += most.min(self.buffered - start);
        Ok(&self.input.fill_buf()?[start..self.used])
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8, Cause> {
        Ok(self.some(1)?[0])
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Cause> {
        let mut array = [0; N];
        if self.buffered - self.used >= N {
            array.copy_from_slice(self.some(N)?);
        } else {
            for byte in &mut array {
                *byte = self.byte()?;
            }
        }
        Ok(array)
    }

    /// Appends `len` bytes. `out` grows only as they arrive.
    #[inline]
    pub fn append(&mut self, mut len: usize, out: &mut Vec<u8>) -> Result<(), Cause> {
        while len > 0 {
            let bytes = self.some(len)?;
            out.extend_from_slice(bytes);
            len -= bytes.len();
        }
        Ok(())
    }

    #[inline]
    pub fn length(&mut self) -> Result<u64, Cause> {
        let first = self.byte()?;
        self.length_from(first)
    }

    #[inline(always)]
    fn length_from(&mut self, first: u8) -> Result<u64, Cause> {
        Ok(match first {
            ..prefix::LEN_14 => first.into(),
            prefix::LEN_14..prefix::LEN_32 => {
                u16::from_be_bytes([first - prefix::LEN_14, self.byte()?]).into()
            }
            prefix::LEN_32 => u32::from_be_bytes(self.array()?).into(),
            prefix::LEN_64 => u64::from_be_bytes(self.array()?),
            _ => return Err(Cause::Damaged("a length has an unknown form")),
        })
    }

    #[inline(always)]
    fn string_length(&mut self, first: u8) -> Result<usize, Cause> {
        match self.length_from(first)? {
            len if len <= self.longest_string as u64 => Ok(len as usize),
            len => Err(Cause::TooLong(len)),
        }
    }

    /// Reads as far as a string's bytes, which [`Self::text`] then reads.
    #[inline(always)]
    pub fn text_header(&mut self) -> Result<Text, Cause> {
        Ok(match self.byte()? {
            prefix::INT_8 => Text::Int(i8::from_le_bytes(self.array()?).into()),
            prefix::INT_16 => Text::Int(i16::from_le_bytes(self.array()?).into()),
            prefix::INT_32 => Text::Int(i32::from_le_bytes(self.array()?)),
            prefix::LZF => {
                let mut length = || self.byte().and_then(|first| self.string_length(first));
                Text::Compressed { stored: length()?, len: length()? }
            }
            first => Text::Plain { len: self.string_length(first)? },
        })
    }

    #[inline(always)]
    pub fn text(&mut self, header: Text, out: &mut Vec<u8>) -> Result<(), Cause> {
        match header {
            Text::Plain { len } => self.append(len, out),
            Text::Int(number) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                Ok(())
            }
            Text::Compressed { stored, len } => self.decompress(stored, len, out),
        }
    }

    /// Appends a string, however it is stored.
    #[inline]
    pub fn string(&mut self, out: &mut Vec<u8>) -> Result<(), Cause> {
        let header = self.text_header()?;
        self.text(header, out)
    }

    /// A string where it lies in the input, or failing that in `spare`.
    #[inline(always)]
    pub fn borrowed_string<'a>(&'a mut self, spare: &'a mut Vec<u8>) -> Result<&'a [u8], Cause> {
        match self.text_header()? {
            Text::Plain { len } if self.has_buffered(len) => self.some(len),
            header => {
                spare.clear();
                self.text(header, spare)?;
                Ok(spare)
            }
        }
    }

    /// Whether [`Self::some`] would give exactly that many.
    #[inline(always)]
    fn has_buffered(&self, len: usize) -> bool {
        (1..=self.buffered - self.used).contains(&len)
    }

    pub fn owned_string(&mut self) -> Result<Vec<u8>, Cause> {
        let mut string = Vec::new();
        self.string(&mut string)?;
        Ok(string)
    }

    fn decompress(&mut self, stored: usize, len: usize, out: &mut Vec<u8>) -> Result<(), Cause> {
        if self.has_buffered(stored) {
            return lzf::decompress(self.some(stored)?, len, out);
        }
        let mut spill = std::mem::take(&mut self.spill);
        spill.clear();
        self.append(stored, &mut spill)?;
        lzf::decompress(&spill, len, out)?;
        if spill.capacity() <= lzf::BLOCK {
            self.spill = spill;
        }
        Ok(())
    }
}
