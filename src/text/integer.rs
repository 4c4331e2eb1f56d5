//! Decimal integers as the protocol spells them.

/// The longest spelling of an `i64`: a sign and nineteen digits.
pub const MAX_LEN: usize = 20;

/// Parses the one canonical spelling of an integer: no `+`, spaces, leading zeros or `-0`.
///
/// Printing the result gives `text` back, so such a string can be stored as a number.
#[inline]
pub fn parse(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'0'] => return Some(0),
        [b'1'..=b'9', ..] => (false, text),
        [b'-', b'1'..=b'9', ..] => (true, &text[1..]),
        _ => return None,
    };
    // Nineteen digits cannot overflow a u64.
    if digits.len() >= MAX_LEN {
        return None;
    }
    let mut magnitude = 0u64;
    for byte in digits {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return None;
        }
        magnitude = magnitude * 10 + u64::from(digit);
    }
    if negative { 0i64.checked_sub_unsigned(magnitude) } else { i64::try_from(magnitude).ok() }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_what_it_prints() {
        for number in [0, 1, -1, 10, 999, i64::MAX, i64::MIN] {
            assert_eq!(parse(number.to_string().as_bytes()), Some(number));
        }
    }

    #[test]
    fn refuses_every_other_spelling() {
        let out_of_range = ["9223372036854775808", "-9223372036854775809", "18446744073709551617"];
        for text in
            ["", "-", "+1", "01", "-0", " 1", "1 ", "1.0", "1e3"].iter().chain(&out_of_range)
        {
            assert_eq!(parse(text.as_bytes()), None, "{text:?}");
        }
    }
}
