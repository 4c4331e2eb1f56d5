//! Doubles as the protocol spells them: scores, weights and range bounds.

pub(super) mod numeral;
#[cfg(test)]
mod tests;

use numeral::{Magnitude, Numeral};
use rustc_apfloat::{Float, ieee::Double};

/// Parses a score, a weight or an element that SORT compares.
///
/// Takes C's decimal and hexadecimal notation and `inf` or `infinity` in any case. Refuses NaN,
/// surrounding spaces, and numbers well outside a double's range.
#[inline]
pub fn parse(text: &[u8]) -> Option<f64> {
    match parse_decimal(text) {
        Some(value) if value.is_normal() || text == b"0" => Some(value),
        _ => parse_unusual(text),
    }
}

fn parse_unusual(text: &[u8]) -> Option<f64> {
    let (value, numeral) = nearest(text)?;
    let in_range = (value != 0.0 && value.is_finite()) || numeral.is_zero_or_infinite();
    // Redis makes no range check on up to nineteen digits with an exponent in this span, so
    // `2e308` is infinity although `1e309` is an error.
    let unchecked = matches!(
        numeral.magnitude,
        Magnitude::Decimal { digits: ..10_000_000_000_000_000_000, exponent: -342..=308 }
    );
    (in_range || unchecked).then_some(value)
}

/// Parses one end of a score range, after any `(`.
///
/// Unlike [`parse`], it stops at a NUL, skips leading spaces, reads an empty text as zero, and
/// rounds any number out of range to zero or infinity.
#[inline]
pub fn parse_lenient(text: &[u8]) -> Option<f64> {
    parse_decimal(text).filter(|value| !value.is_nan()).or_else(|| parse_padded(text))
}

fn parse_padded(text: &[u8]) -> Option<f64> {
    let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
    if text.is_empty() {
        return Some(0.0);
    }
    let start = text.iter().position(|byte| !matches!(byte, b' ' | b'\t'..=b'\r'))?;
    nearest(&text[start..]).map(|(value, _)| value)
}

/// Declines a long text: fast-float2 caps a written exponent at about 65,536, which gives a wrong
/// value if there are enough digits to make up for it.
#[inline]
fn parse_decimal(text: &[u8]) -> Option<f64> {
    if text.len() > 4096 { None } else { fast_float2::parse(text).ok() }
}

fn nearest(text: &[u8]) -> Option<(f64, Numeral<'_>)> {
    let numeral = Numeral::scan(text)?;
    let value = match numeral.magnitude {
        Magnitude::Binary { .. } => f64::from_bits(numeral.round::<Double>()?.to_bits() as u64),
        _ => parse_decimal(text).or_else(|| fast_float2::parse(numeral.respell()).ok())?,
    };
    Some((value, numeral))
}

/// Whole numbers up to this size are printed with every digit.
const LARGEST_EXACT: u64 = 1 << 62;

/// Room on the stack to print a double.
pub struct Buffer {
    whole: itoa::Buffer,
    shortest: zmij::Buffer,
    text: Text,
}

impl Default for Buffer {
    fn default() -> Self {
        Self::new()
    }
}

impl Buffer {
    #[inline]
    pub fn new() -> Self {
        Self { whole: itoa::Buffer::new(), shortest: zmij::Buffer::new(), text: Text::default() }
    }

    /// Prints the fewest digits that read back as `value`, laid out as Redis lays out a score.
    #[inline]
    pub fn format(&mut self, value: f64) -> &[u8] {
        let whole = value as i64;
        // Comparing bits keeps negative zero out.
        if (whole as f64).to_bits() == value.to_bits() && whole.unsigned_abs() <= LARGEST_EXACT {
            return self.whole.format(whole).as_bytes();
        }
        self.format_shortest(value)
    }

    fn format_shortest(&mut self, value: f64) -> &[u8] {
        match value {
            0.0 => return b"-0",
            f64::INFINITY => return b"inf",
            f64::NEG_INFINITY => return b"-inf",
            _ if value.is_nan() => return b"nan",
            _ => {}
        }
        let shortest = self.shortest.format_finite(value).as_bytes();
        // The rule in `lay_out`, for the fractions that zmij already prints without an exponent.
        let size = value.abs();
        let few_decimals = || size < 1e15 && shortest.iter().rev().take(7).any(|&b| b == b'.');
        if size >= 1e-3 && (size < 1e4 || few_decimals()) {
            return shortest;
        }

        let (digits, scale) = significant_digits(shortest);
        self.text.len = 0;
        if value < 0.0 {
            self.text.push(b"-");
        }
        self.text.lay_out(self.whole.format(digits).as_bytes(), scale);
        &self.text.bytes[..self.text.len]
    }
}

/// Splits a printed number other than zero into `digits × 10^scale`, with no trailing zeros.
fn significant_digits(printed: &[u8]) -> (u64, i32) {
    let Some(Numeral { magnitude: Magnitude::Decimal { digits, exponent }, .. }) =
        Numeral::scan(printed)
    else {
        unreachable!("a finite double prints as a short decimal");
    };
    let (mut digits, mut scale) = (digits as u64, exponent);
    while digits.is_multiple_of(10) {
        digits /= 10;
        scale += 1;
    }
    (digits, scale)
}

/// The longest layout has 25 bytes: a sign, seventeen digits and seven zeros.
#[derive(Default)]
struct Text {
    bytes: [u8; 32],
    len: usize,
}

impl Text {
    fn push(&mut self, bytes: &[u8]) {
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Appends `digits × 10^scale`. An exponent is used for more than seven trailing zeros, and
    /// for more than six decimals unless the number lies between 0.001 and 10,000.
    fn lay_out(&mut self, digits: &[u8], scale: i32) {
        const ZEROS: &[u8] = b"0000000";
        let before_point = digits.len() as i32 + scale;
        let exponent = before_point - 1;
        if (0..=7).contains(&scale) {
            self.push(digits);
            self.push(&ZEROS[..scale as usize]);
        } else if (-6..0).contains(&scale) || (-3..=3).contains(&exponent) {
            let (whole, fraction) = digits.split_at(before_point.max(0) as usize);
            self.push(if whole.is_empty() { b"0" } else { whole });
            self.push(b".");
            self.push(&ZEROS[..(-before_point).max(0) as usize]);
            self.push(fraction);
        } else {
            let (first, rest) = digits.split_at(1);
            self.push(first);
            if !rest.is_empty() {
                self.push(b".");
                self.push(rest);
            }
            self.push(if exponent < 0 { b"e" } else { b"e+" });
            self.push(itoa::Buffer::new().format(exponent).as_bytes());
        }
    }
}
