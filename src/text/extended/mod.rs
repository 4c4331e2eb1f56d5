//! The 80-bit floating point of INCRBYFLOAT and its kin.
//!
//! Redis computes these in C's `long double` and stores the printed result, so the rounding of
//! the x87 format shows in users' data. Here it is done in software, the same on every CPU.

#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::ops::{Add, Neg, Sub};

use rustc_apfloat::{Float, ieee::X87DoubleExtended};

use super::float::numeral::{Magnitude, Numeral};

/// The longest text that is read as a number. The largest value prints as 4,933 digits.
const MAX_TEXT_LEN: usize = 5119;
/// Results are rounded to this many decimals.
const DECIMALS: usize = 17;

const SIGN: u128 = 1 << 79;
/// The exponent field of infinity and NaN.
const NOT_FINITE: u128 = 0x7fff;
/// The exponent field of a value that equals its significand read as an integer.
const INTEGER_BIAS: i32 = 16383 + 63;

/// Every power of five below 2^63.
const POWERS_OF_FIVE: [u64; 28] = {
    let mut powers = [1; 28];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 5;
        index += 1;
    }
    powers
};

/// An x87 extended-precision number: a sign, 15 bits of exponent and 64 of significand.
#[derive(Clone, Copy, Debug)]
pub struct Extended(u128);

impl Extended {
    pub const ZERO: Self = Self(0);
    /// The largest finite value. Its negation is the least.
    pub const MAX: Self = Self((NOT_FINITE - 1) << 64 | u64::MAX as u128);

    /// Parses C's decimal or hexadecimal notation, or `inf` or `infinity` in any case.
    ///
    /// Refuses NaN, surrounding spaces, numbers out of range and texts over 5,119 bytes.
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.len() > MAX_TEXT_LEN {
            return None;
        }
        let numeral = Numeral::scan(text)?;
        if let Magnitude::Decimal { digits, exponent } = numeral.magnitude
            && let Some(magnitude) = Self::from_decimal(digits, exponent)
        {
            return Some(if numeral.negative { -magnitude } else { magnitude });
        }
        let value: X87DoubleExtended = numeral.round()?;
        (value.is_finite_non_zero() || numeral.is_zero_or_infinite()).then(|| Self(value.to_bits()))
    }

    pub fn is_finite(self) -> bool {
        self.exponent_field() != NOT_FINITE
    }

    /// Appends the value rounded to seventeen decimals, without exponent or trailing zeros.
    pub fn write_to(self, out: &mut Vec<u8>) {
        let sign: &[u8] = if self.0 & SIGN == 0 { b"" } else { b"-" };
        if !self.is_finite() {
            let parts: [&[u8]; 2] =
                if self.soft().is_nan() { [b"", b"nan"] } else { [sign, b"inf"] };
            out.extend(parts.into_iter().flatten());
            return;
        }
        let significand = self.0 as u64;
        let exponent = self.exponent_field() as i32 - INTEGER_BIAS;
        if exponent > 0 {
            out.extend_from_slice(sign);
            write_large(significand, exponent.unsigned_abs(), out);
            return;
        }
        let (whole, decimals) = split_at_point(significand, exponent.unsigned_abs());
        if whole != 0 || decimals != 0 {
            out.extend_from_slice(sign);
        }
        write_padded(whole, 1, out);
        if decimals != 0 {
            out.push(b'.');
            write_padded(decimals, DECIMALS, out);
            while out.pop_if(|digit| *digit == b'0').is_some() {}
        }
    }

    /// The value nearest to `digits × 10^exponent`, if 128 bits are enough to find it.
    fn from_decimal(digits: u128, exponent: i32) -> Option<Self> {
        let power = u128::from(*POWERS_OF_FIVE.get(exponent.unsigned_abs() as usize)?);
        if exponent >= 0 || digits == 0 {
            return Some(Self::from_binary(digits.checked_mul(power)?, exponent, false));
        }
        // 128 bits divided by at most 63 leave at least 65: the significand and a rounding bit.
        let shift = digits.leading_zeros();
        let dividend = digits << shift;
        let quotient = dividend / power;
        Some(Self::from_binary(quotient, exponent - shift as i32, quotient * power != dividend))
    }

    /// Rounds `bits × 2^exponent`, which must be zero or in the normal range. `inexact` says that
    /// the true value is above it by less than the last of the bits.
    fn from_binary(bits: u128, exponent: i32, inexact: bool) -> Self {
        if bits == 0 {
            return Self::ZERO;
        }
        let shift = bits.leading_zeros();
        let rounded = shift_right_to_even(bits << shift | u128::from(inexact), 64);
        let carry = (rounded >> 64) as i32;
        let field = exponent - shift as i32 + 64 + carry + INTEGER_BIAS;
        Self((field as u128) << 64 | rounded >> carry)
    }

    fn exponent_field(self) -> u128 {
        (self.0 & !SIGN) >> 64
    }

    fn soft(self) -> X87DoubleExtended {
        X87DoubleExtended::from_bits(self.0)
    }
}

/// Divides by `2^shift`, for a shift of 1 to 127, rounding a tie to the even result.
fn shift_right_to_even(value: u128, shift: u32) -> u128 {
    let kept = value >> shift;
    let dropped = value - (kept << shift);
    kept + u128::from(dropped + (kept & 1) > 1 << (shift - 1))
}

/// The whole part and the rounded decimals of `significand / 2^shift`.
fn split_at_point(significand: u64, shift: u32) -> (u64, u64) {
    const ONE: u64 = 10u64.pow(DECIMALS as u32);
    match shift {
        0 => (significand, 0),
        1..128 => {
            let whole = significand.unbounded_shr(shift);
            let fraction = significand - whole.unbounded_shl(shift);
            let decimals =
                shift_right_to_even(u128::from(fraction) * u128::from(ONE), shift) as u64;
            if decimals == ONE { (whole + 1, 0) } else { (whole, decimals) }
        }
        _ => (0, 0),
    }
}

/// Appends every digit of `significand × 2^shift`.
fn write_large(significand: u64, mut shift: u32, out: &mut Vec<u8>) {
    const LIMB_DIGITS: usize = 9;
    const BASE: u64 = 10u64.pow(LIMB_DIGITS as u32);
    if shift <= 64 {
        let value = u128::from(significand) << shift;
        out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
        return;
    }
    // Least significant first.
    let mut limbs = vec![significand % BASE, significand / BASE % BASE, significand / BASE / BASE];
    while shift > 0 {
        let step = shift.min(32);
        shift -= step;
        let mut carry = 0;
        for limb in &mut limbs {
            let product = (*limb << step) + carry;
            (*limb, carry) = (product % BASE, product / BASE);
        }
        while carry > 0 {
            limbs.push(carry % BASE);
            carry /= BASE;
        }
    }
    for (index, &limb) in limbs.iter().rev().enumerate() {
        write_padded(limb, if index == 0 { 1 } else { LIMB_DIGITS }, out);
    }
}

fn write_padded(number: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}

impl From<i64> for Extended {
    fn from(number: i64) -> Self {
        let magnitude = Self::from_binary(number.unsigned_abs().into(), 0, false);
        if number < 0 { -magnitude } else { magnitude }
    }
}

impl Add for Extended {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.soft() + other.soft()).value.to_bits())
    }
}

impl Sub for Extended {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self((self.soft() - other.soft()).value.to_bits())
    }
}

impl Neg for Extended {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0 ^ SIGN)
    }
}

impl PartialEq for Extended {
    fn eq(&self, other: &Self) -> bool {
        self.soft() == other.soft()
    }
}

impl PartialOrd for Extended {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.soft().partial_cmp(&other.soft())
    }
}
