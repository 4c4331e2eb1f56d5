//! A string as bits. Bit 0 is the most significant bit of the first byte.

use std::ops::Range;

use multiversion::multiversion;

use super::{Content, Str};

/// From 1 to 64 adjacent bits.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub offset: usize,
    pub width: u32,
}

impl Field {
    /// The bytes that it touches, which are at most nine.
    #[inline]
    pub fn bytes(self) -> Range<usize> {
        self.offset / 8..(self.offset + self.width as usize).div_ceil(8)
    }

    /// How many bits of its last byte come after it.
    #[inline]
    fn shift(self) -> usize {
        self.bytes().end * 8 - self.offset - self.width as usize
    }

    /// As many ones as it has bits.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }
}

impl Content<'_> {
    /// Zero past the end.
    #[inline]
    pub fn bit(self, offset: usize) -> bool {
        self.byte(offset / 8) & 0x80 >> (offset % 8) != 0
    }

    /// Bits past the end are zeros.
    #[inline]
    pub fn field(self, field: Field) -> u64 {
        (self.window(field) >> field.shift()) as u64 & field.mask()
    }

    /// The bytes that `field` touches, as one number.
    #[inline]
    fn window(self, field: Field) -> u128 {
        field.bytes().fold(0, |window, index| window << 8 | u128::from(self.byte(index)))
    }

    /// Counts the ones among `bits`, which must lie within the string.
    pub fn count_ones(self, bits: Range<usize>) -> usize {
        let (head, bytes, tail) = split_at_bytes(bits);
        let stored = self.pieces(bytes).filter(|piece| !piece.is_hole);
        head.chain(tail).filter(|&offset| self.bit(offset)).count()
            + stored.map(|piece| count_ones(piece.bytes)).sum::<usize>()
    }

    /// The first of `bits`, which must lie within the string, that has the value `wanted`.
    pub fn find_bit(self, wanted: bool, bits: Range<usize>) -> Option<usize> {
        let (head, bytes, tail) = split_at_bytes(bits);
        let among = |mut bits: Range<usize>| bits.find(|&offset| self.bit(offset) == wanted);
        let among_bytes = || {
            let mut start = bytes.start;
            for piece in self.pieces(bytes) {
                if !(wanted && piece.is_hole)
                    && let Some(index) = find_other_than(if wanted { 0 } else { 0xff }, piece.bytes)
                {
                    return among((start + index) * 8..(start + index + 1) * 8);
                }
                start += piece.bytes.len();
            }
            None
        };
        among(head).or_else(among_bytes).or_else(|| among(tail))
    }
}

impl Str {
    /// Grows the string to hold the bit. Returns its old value.
    #[inline]
    pub fn set_bit(&mut self, offset: usize, value: bool) -> bool {
        let (old, mask) = (self.content().byte(offset / 8), 0x80 >> (offset % 8));
        self.write(offset / 8, &[if value { old | mask } else { old & !mask }]);
        old & mask != 0
    }

    /// Grows the string to hold the field, and stores the low bits of `value` there.
    #[inline]
    pub fn set_field(&mut self, field: Field, value: u64) {
        let place = |bits: u64| u128::from(bits & field.mask()) << field.shift();
        let window = (self.content().window(field) & !place(u64::MAX) | place(value)).to_be_bytes();
        self.write(field.bytes().start, &window[window.len() - field.bytes().len()..]);
    }
}

/// The bits before the first whole byte, the whole bytes, and the bits after them.
#[inline]
fn split_at_bytes(bits: Range<usize>) -> (Range<usize>, Range<usize>, Range<usize>) {
    let (first, end) = (bits.start.div_ceil(8), bits.end / 8);
    if first > end {
        return (bits, 0..0, 0..0);
    }
    (bits.start..first * 8, first..end, end * 8..bits.end)
}

#[multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt",
    "x86_64+avx2+popcnt",
    "x86_64+popcnt"
))]
fn count_ones(bytes: &[u8]) -> usize {
    let ones = |word: &[u8; 8]| u64::from_ne_bytes(*word).count_ones() as usize;
    // The processor loads two distant stretches faster than one.
    let (front, back) = bytes.split_at(bytes.len() / 128 * 64);
    let (back, rest) = back.split_at(front.len());
    let pairs = front.as_chunks().0.iter().zip(back.as_chunks().0);
    let (words, rest) = rest.as_chunks();
    pairs.map(|(one, other)| ones(one) + ones(other)).sum::<usize>()
        + words.iter().map(ones).sum::<usize>()
        + rest.iter().map(|byte| byte.count_ones() as usize).sum::<usize>()
}

#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn find_other_than(skipped: u8, bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 256;
    let pattern = u64::from_ne_bytes([skipped; 8]);
    // With no exit from within a block, its test is a few vector instructions.
    let differs = |block: &[u8; BLOCK]| {
        let words = block.as_chunks().0.iter();
        words.fold(0, |bits, &word| bits | u64::from_ne_bytes(word) ^ pattern) != 0
    };
    let blocks = bytes.as_chunks().0;
    let mut start = blocks.iter().position(differs).unwrap_or(blocks.len()) * BLOCK;
    let words = bytes[start..].as_chunks().0.iter();
    start += 8 * words.take_while(|&&word| u64::from_ne_bytes(word) == pattern).count();
    Some(start + bytes[start..].iter().position(|&byte| byte != skipped)?)
}
