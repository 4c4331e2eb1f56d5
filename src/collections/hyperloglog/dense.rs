//! The dense layout: every three bytes hold four registers, least significant bits first.

use multiversion::multiversion;

use super::REGISTERS;

pub const GROUPS: usize = REGISTERS / 4;
pub const LEN: usize = 3 * GROUPS;
const MASK: u8 = 63;

/// A byte for each register, with register `i` at `[i % 4][i / 4]`, which suits vector code.
pub type Planes = [[u8; GROUPS]; 4];

/// Says whether the register was below `value`.
#[inline]
pub fn raise(body: &mut [u8], index: usize, value: u8) -> bool {
    let group = &mut body.as_chunks_mut::<3>().0[index / 4];
    let (bits, shift) = (u32::from_le_bytes([group[0], group[1], group[2], 0]), index % 4 * 6);
    let old = (bits >> shift) as u8 & MASK;
    if old < value {
        group.copy_from_slice(&(bits ^ u32::from(old ^ value) << shift).to_le_bytes()[..3]);
    }
    old < value
}

/// Raises each register of `planes` to that of `body`.
#[multiversion(targets("x86_64+avx2"))]
pub fn fold_into(planes: &mut Planes, body: &[u8]) {
    let groups = &body.as_chunks::<3>().0[..GROUPS];
    let [first, second, third, fourth] = planes;
    for (at, &[low, middle, high]) in groups.iter().enumerate() {
        first[at] = first[at].max(low & MASK);
        second[at] = second[at].max(low >> 6 | (middle & 15) << 2);
        third[at] = third[at].max(middle >> 4 | (high & 3) << 4);
        fourth[at] = fourth[at].max(high >> 2);
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn pack(planes: &Planes, body: &mut [u8]) {
    let groups = &mut body.as_chunks_mut::<3>().0[..GROUPS];
    let [first, second, third, fourth] = planes;
    for (at, group) in groups.iter_mut().enumerate() {
        group[0] = first[at] | second[at] << 6;
        group[1] = second[at] >> 2 | third[at] << 4;
        group[2] = third[at] >> 4 | fourth[at] << 2;
    }
}
