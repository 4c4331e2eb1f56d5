//! Copying and comparing byte strings that are usually short.
//!
//! For those, a call into the C library costs more than the work. Two moves of a fixed size, which
//! overlap in the middle, cover every length from that size to twice it.

#[inline(always)]
fn copy_ends<const N: usize>(to: &mut [u8], from: &[u8]) {
    let tail = from.len() - N;
    to[..N].copy_from_slice(&from[..N]);
    to[tail..].copy_from_slice(&from[tail..]);
}

/// The two must have the same length.
#[inline(always)]
pub fn copy(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len());
    match from.len() {
        65.. => to.copy_from_slice(from),
        33.. => copy_ends::<32>(to, from),
        16.. => copy_ends::<16>(to, from),
        8.. => copy_ends::<8>(to, from),
        4.. => copy_ends::<4>(to, from),
        len @ 1.. => (to[0], to[len / 2], to[len - 1]) = (from[0], from[len / 2], from[len - 1]),
        0 => {}
    }
}

#[inline(always)]
fn same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
    (one.first_chunk::<N>() == other.first_chunk()) & (one.last_chunk::<N>() == other.last_chunk())
}

#[inline(always)]
pub fn equal(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len()
        && match one.len() {
            33.. => one == other,
            17.. => same_ends::<16>(one, other),
            8.. => same_ends::<8>(one, other),
            4.. => same_ends::<4>(one, other),
            len @ 1.. => [0, len / 2, len - 1].into_iter().all(|at| one[at] == other[at]),
            0 => true,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_every_length_counts() {
        for len in 0..70 {
            let (from, mut to) = (Vec::from_iter(1..=len), vec![0; usize::from(len)]);
            copy(&mut to, &from);
            assert!(to == from && equal(&to, &from) && !equal(&[&to[..], &[0]].concat(), &from));
            for at in 0..to.len() {
                to[at] ^= 0x80;
                assert!(!equal(&to, &from));
                to[at] ^= 0x80;
            }
        }
    }
}
