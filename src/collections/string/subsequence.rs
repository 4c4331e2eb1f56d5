//! The longest common subsequence, 64 cells of the table at a time.
//!
//! Along a row of the usual table the length rises by zero or one, so a row is a bit vector with
//! a zero at each rise, and one addition derives it from the row before (Crochemore, Iliopoulos,
//! Pinzon and Reid's algorithm).

use std::collections::TryReserveError;

/// Bytes of the subsequence that are adjacent in both strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Where it starts in each string.
    pub starts: [usize; 2],
    pub len: usize,
}

/// The runs from last to first. Of several longest subsequences, it is the one that Redis finds.
pub fn longest(a: &[u8], b: &[u8]) -> Result<Vec<Run>, TryReserveError> {
    let mut runs = Vec::<Run>::new();
    if a.is_empty() || b.is_empty() {
        return Ok(runs);
    }
    let (table, width) = (table(a, b)?, b.len().div_ceil(64));
    let (mut a_left, mut b_left) = (a.len(), b.len());
    while let (Some(i), Some(j)) = (a_left.checked_sub(1), b_left.checked_sub(1)) {
        if a[i] == b[j] {
            match runs.last_mut() {
                Some(run) if run.starts == [a_left, b_left] => {
                    *run = Run { starts: [i, j], len: run.len + 1 };
                }
                _ => runs.push(Run { starts: [i, j], len: 1 }),
            }
            (a_left, b_left) = (i, j);
        } else if table[i * width + j / 64] >> (j % 64) & 1 == 0 {
            // The length rises here, so it cannot do without `b[j]`.
            a_left = i;
        } else {
            b_left = j;
        }
    }
    Ok(runs)
}

/// A row for each byte of `a`, with a bit for each byte of `b`.
fn table(a: &[u8], b: &[u8]) -> Result<Vec<u64>, TryReserveError> {
    let width = b.len().div_ceil(64);
    let mut table = Vec::new();
    table.try_reserve_exact(a.len().saturating_mul(width))?;

    // Only the bytes of `a` get a mask of their places in `b`, so the masks are no larger than
    // the table.
    let (mut mask_of, mut mask_words) = ([None; 256], 0);
    for &byte in a {
        mask_of[usize::from(byte)].get_or_insert_with(|| {
            mask_words += width;
            mask_words - width
        });
    }
    let mut masks = vec![0u64; mask_words];
    for (place, &byte) in b.iter().enumerate() {
        if let Some(mask) = mask_of[usize::from(byte)] {
            masks[mask + place / 64] |= 1 << (place % 64);
        }
    }

    let mut row = vec![u64::MAX; width];
    for &byte in a {
        let mask = &masks[mask_of[usize::from(byte)].expect("it is a byte of `a`")..];
        let mut carry = false;
        for (word, &matches) in row.iter_mut().zip(mask) {
            let sum;
            (sum, carry) = word.carrying_add(*word & matches, carry);
            *word = sum | (*word & !matches);
        }
        table.extend_from_slice(&row);
    }
    Ok(table)
}
