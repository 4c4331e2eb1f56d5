//! Signed integers in as few bytes as hold them, least significant first.

/// From one to eight.
#[inline(always)]
pub fn width(number: i64) -> usize {
    let magnitude_bits = 64 - (number ^ number >> 63).leading_zeros() as usize;
    magnitude_bits / 8 + 1
}

/// Takes one to eight bytes.
#[inline(always)]
pub fn read(run: &[u8]) -> i64 {
    // Reads that overlap cover every length without a loop.
    let len = run.len();
    let bits = match (run.first_chunk(), run.last_chunk()) {
        (Some(low), Some(high)) => {
            u64::from(u32::from_le_bytes(*low))
                | u64::from(u32::from_le_bytes(*high)) << (8 * (len - 4))
        }
        _ => [0, len / 2, len - 1]
            .into_iter()
            .fold(0, |bits, at| bits | u64::from(run[at]) << (8 * at)),
    };
    (bits << (64 - 8 * len)) as i64 >> (64 - 8 * len)
}
