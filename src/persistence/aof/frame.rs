//! The annotation before each group of commands.
//!
//! ```text
//! #R1 <length> <time> <sequence> <checksum> <check>\r\n
//! ```
//!
//! All are hexadecimal. The check covers the line and the lineage, which no client knows, so a
//! stored value cannot pass for a group.

use std::io::Write;

use super::checksum;

pub const MARKER: &[u8] = b"#R1 ";
pub const MAX_LEN: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Of the commands, in bytes.
    pub len: u64,
    /// In Unix milliseconds. No command of the group ran later.
    pub time: i64,
    /// Before the group. The next group's is greater by `len`.
    pub sequence: u64,
    /// Of the commands.
    pub checksum: u64,
}

impl Frame {
    pub fn write(self, lineage: u64, out: &mut Vec<u8>) {
        let Self { len, time, sequence, checksum: sum } = self;
        let start = out.len();
        out.extend_from_slice(MARKER);
        write!(out, "{len:x} {time:x} {sequence:x} {sum:x} ").expect("a vector takes any bytes");
        let check = check(lineage, &out[start..]);
        write!(out, "{check:x}\r\n").expect("a vector takes any bytes");
    }

    /// Reads a whole line.
    pub fn parse(line: &[u8], lineage: u64) -> Option<Self> {
        let fields = line.strip_prefix(MARKER)?.strip_suffix(b"\r\n")?;
        let checked = &line[..memchr::memrchr(b' ', line)? + 1];
        let mut numbers = str::from_utf8(fields)
            .ok()?
            .split(' ')
            .map(|field| u64::from_str_radix(field, 16).ok());
        let mut next = || numbers.next().flatten();
        let frame =
            Self { len: next()?, time: next()? as i64, sequence: next()?, checksum: next()? };
        (next()? == u64::from(check(lineage, checked)) && numbers.next().is_none()).then_some(frame)
    }
}

fn check(lineage: u64, line: &[u8]) -> u32 {
    checksum([&lineage.to_le_bytes(), line]) as u32
}
