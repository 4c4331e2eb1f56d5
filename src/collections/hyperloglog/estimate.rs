//! Otmar Ertl's improved raw estimator, which needs no tables or range corrections.

use std::f64::consts::LN_2;

use super::{HIGHEST, Histogram, REGISTERS};

pub fn of(histogram: &Histogram) -> i64 {
    let all = REGISTERS as f64;
    let saturated = all * tau((all - f64::from(histogram[HIGHEST])) / all);
    let ordinary =
        histogram[1..HIGHEST].iter().rfold(saturated, |sum, &count| (sum + f64::from(count)) * 0.5);
    let sum = ordinary + all * sigma(f64::from(histogram[0]) / all);
    (0.5 / LN_2 * all * all / sum).round() as i64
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
