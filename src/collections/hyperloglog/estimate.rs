//! Otmar Ertl's improved raw estimator, which needs no tables or range corrections.

use std::f64::consts::LN_2;

use super::{HIGHEST, Histogram, REGISTERS};

const ALL: f64 = REGISTERS as f64;

/// While no register is higher, the sum of `2^-register` is exact in a float. So it can be added
/// up in any order, as integers, and still give the same estimate as [`of`].
pub const HIGHEST_EXACT: u8 = 38;

/// `2^-value` in fixed point.
#[inline(always)]
pub fn weight(value: u8) -> u64 {
    (1_u64 << HIGHEST_EXACT).wrapping_shr(value.into())
}

/// From the sum of every register's [`weight`], and the number that are zero.
pub fn of_weights(weights: u64, zeros: u32) -> i64 {
    finish((weights - u64::from(zeros) * weight(0)) as f64 / weight(0) as f64, zeros)
}

pub fn of(histogram: &Histogram) -> i64 {
    let saturated = ALL * tau((ALL - f64::from(histogram[HIGHEST])) / ALL);
    let used =
        histogram[1..HIGHEST].iter().rfold(saturated, |sum, &count| (sum + f64::from(count)) * 0.5);
    finish(used, histogram[0])
}

fn finish(used: f64, zeros: u32) -> i64 {
    let sum = used + ALL * sigma(f64::from(zeros) / ALL);
    (0.5 / LN_2 * ALL * ALL / sum).round() as i64
}

/// The correction for the share of registers that are still zero.
fn sigma(share: f64) -> f64 {
    if share == 1.0 {
        return f64::INFINITY;
    }
    let (mut power, mut weight) = (share, 0.5);
    sum_series(share, || {
        (power, weight) = (power * power, weight * 2.0);
        power * weight
    })
}

/// The correction for the share of registers that can still rise.
fn tau(share: f64) -> f64 {
    if share == 0.0 {
        return 0.0;
    }
    let (mut root, mut weight) = (share, 1.0);
    let sum = sum_series(1.0 - share, || {
        (root, weight) = (root.sqrt(), weight * 0.5);
        -((1.0 - root) * (1.0 - root) * weight)
    });
    sum / 3.0
}

/// Adds terms until one makes no difference.
fn sum_series(mut sum: f64, mut next_term: impl FnMut() -> f64) -> f64 {
    loop {
        let next = sum + next_term();
        if next == sum {
            return sum;
        }
        sum = next;
    }
}
