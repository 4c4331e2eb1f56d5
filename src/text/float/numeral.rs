//! The syntax of a floating-point number in C, apart from any precision.

use rustc_apfloat::Float;

/// As many decimal digits as always fit a `u128`.
const DECIMAL_DIGITS: usize = 38;
/// Far more bits than any format keeps, so the last can stand for all that were dropped.
const HEX_DIGITS: usize = 30;
/// Beyond the range of every format, and small enough for `i32` arithmetic.
const EXPONENT_LIMIT: i64 = 1 << 20;

/// A well-formed number other than NaN.
pub struct Numeral<'a> {
    text: &'a [u8],
    pub negative: bool,
    pub magnitude: Magnitude,
}

pub enum Magnitude {
    Infinite,
    /// `digits × 10^exponent`.
    Decimal {
        digits: u128,
        exponent: i32,
    },
    /// A decimal with more significant digits than a `u128` holds: `0.digits × 10^exponent`.
    LongDecimal {
        exponent: i32,
    },
    /// `digits × 2^exponent`, from hexadecimal notation.
    Binary {
        digits: u128,
        exponent: i32,
    },
}

impl<'a> Numeral<'a> {
    /// Reads the whole of `text`, which may not have spaces around it.
    pub fn scan(text: &'a [u8]) -> Option<Self> {
        let (negative, unsigned) = split_sign(text);
        let magnitude = match unsigned {
            [b'i' | b'I', ..] => {
                let spelled = |word: &[u8]| unsigned.eq_ignore_ascii_case(word);
                (spelled(b"inf") || spelled(b"infinity")).then_some(Magnitude::Infinite)?
            }
            [b'0', b'x' | b'X', hex @ ..] => {
                let (run, rest) = DigitRun::scan::<16, HEX_DIGITS>(hex)?;
                let digits = run.digits | u128::from(run.inexact);
                Magnitude::Binary { digits, exponent: exponent(rest, b'p', run.scale * 4)? }
            }
            _ => {
                let (run, rest) = DigitRun::scan::<10, DECIMAL_DIGITS>(unsigned)?;
                let exponent = exponent(rest, b'e', run.scale)?;
                if run.inexact {
                    Magnitude::LongDecimal { exponent: exponent + DECIMAL_DIGITS as i32 }
                } else {
                    Magnitude::Decimal { digits: run.digits, exponent }
                }
            }
        };
        Some(Self { text, negative, magnitude })
    }

    /// The nearest value of a format. Slow, above all for a long decimal.
    pub fn round<F: Float>(&self) -> Option<F> {
        self.respell().parse().ok()
    }

    /// The same number without padding or a huge exponent, either of which can mislead a parser.
    pub fn respell(&self) -> String {
        let sign = if self.negative { "-" } else { "" };
        match self.magnitude {
            Magnitude::Infinite => format!("{sign}inf"),
            Magnitude::Decimal { digits, exponent } => format!("{sign}{digits}e{exponent}"),
            Magnitude::Binary { digits, exponent } => format!("{sign}{digits:#x}p{exponent}"),
            Magnitude::LongDecimal { exponent } => {
                let digits: String = self
                    .text
                    .iter()
                    .map(|&byte| char::from(byte))
                    .skip_while(|c| !matches!(c, '1'..='9'))
                    .filter(|&c| c != '.')
                    .take_while(char::is_ascii_digit)
                    .collect();
                format!("{sign}0.{digits}e{exponent}")
            }
        }
    }

    /// Whether this is spelled as zero or infinity. Any other number that rounds to one of them
    /// is out of the format's range.
    pub fn is_zero_or_infinite(&self) -> bool {
        match self.magnitude {
            Magnitude::Infinite => true,
            Magnitude::Decimal { digits, .. } | Magnitude::Binary { digits, .. } => digits == 0,
            Magnitude::LongDecimal { .. } => false,
        }
    }
}

/// Digits with an optional point, worth `digits × radix^scale`.
#[derive(Default)]
struct DigitRun {
    digits: u128,
    scale: i64,
    /// A digit other than zero was dropped.
    inexact: bool,
}

impl DigitRun {
    /// Keeps the first `KEPT` significant digits, and returns the text after the run.
    fn scan<const RADIX: u32, const KEPT: usize>(text: &[u8]) -> Option<(Self, &[u8])> {
        let full = const { (RADIX as u128).pow(KEPT as u32 - 1) };
        let mut run = Self::default();
        let mut after_point = false;
        let mut len = 0;
        for &byte in text {
            match char::from(byte).to_digit(RADIX) {
                Some(digit) if run.digits < full => {
                    run.digits = run.digits * u128::from(RADIX) + u128::from(digit);
                    run.scale -= i64::from(after_point);
                }
                Some(digit) => {
                    run.inexact |= digit != 0;
                    run.scale += i64::from(!after_point);
                }
                None if byte == b'.' && !after_point => after_point = true,
                None => break,
            }
            len += 1;
        }
        (len > usize::from(after_point)).then_some((run, &text[len..]))
    }
}

/// Adds `scale` to the exponent in `text`, which is either empty or starts with `marker`.
fn exponent(text: &[u8], marker: u8, scale: i64) -> Option<i32> {
    let mut written = 0i64;
    if let [first, signed @ ..] = text {
        let (negative, digits) = split_sign(signed);
        if first.to_ascii_lowercase() != marker || digits.is_empty() {
            return None;
        }
        for &byte in digits {
            let digit = char::from(byte).to_digit(10)?;
            written = written.saturating_mul(10).saturating_add(digit.into());
        }
        if negative {
            written = -written;
        }
    }
    Some(written.saturating_add(scale).clamp(-EXPONENT_LIMIT, EXPONENT_LIMIT) as i32)
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}
