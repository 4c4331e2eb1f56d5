//! The hash slot of a key in a cluster.

use crc::{CRC_16_XMODEM, Crc, Table};

use crate::memory::short;

pub const SLOTS: usize = 16_384;

static CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_XMODEM);

/// What lies between the first `{` and the next `}`, if that is not empty.
#[inline]
pub fn tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr::memchr(b'{', key)? + 1..];
    Some(&rest[..memchr::memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

#[inline]
pub fn of(key: &[u8]) -> u16 {
    let key = tag(key).unwrap_or(key);
    // Leading zeros do not change this CRC, and whole blocks are far quicker than single bytes.
    let (head, blocks) = key.split_at(key.len() - key.len().saturating_sub(1) / 16 * 16);
    let mut padded = [0; 16];
    short::copy(&mut padded[16 - head.len()..], head);
    let mut digest = CRC.digest();
    digest.update(&padded);
    if !blocks.is_empty() {
        digest.update(blocks);
    }
    digest.finalize() % SLOTS as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_those_of_the_specification() {
        assert_eq!((of(b"123456789"), of(b""), of(b"foo")), (0x31c3, 0, 12_182));
        let whole = |key: &[u8]| CRC.checksum(key) % SLOTS as u16;
        for len in 0..50 {
            assert_eq!(of(&vec![b'k'; len]), whole(&vec![b'k'; len]));
        }
        for (key, hashed) in
            [("a{b}{c}", "b"), ("a{}{c}", "a{}{c}"), ("{{b}}", "{b"), ("a{b", "a{b")]
        {
            assert_eq!(of(key.as_bytes()), whole(hashed.as_bytes()), "{key}");
        }
    }
}
