use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

fn number(text: &str) -> Extended {
    Extended::parse(text.as_bytes()).unwrap()
}

fn printed(value: Extended) -> String {
    let mut out = Vec::new();
    value.write_to(&mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn sums_print_as_in_redis() {
    for (left, right, sum) in [
        ("10.5", "0.1", "10.6"),
        ("5.0e3", "2.0e2", "5200"),
        ("0", "1234.1", "1234.09999999999999998"),
        ("0", "123456789.123456789", "123456789.12345678899873747"),
        ("0", "1e30", "1000000000000000000024696061952"),
        ("0", "-0x1.8", "-1.5"),
        ("1", "-1e-18", "1"),
        ("0", "6e-18", "0.00000000000000001"),
        ("0", "5e-18", "0"),
        ("0", "-1e-18", "0"),
        ("-0", "-0", "0"),
        ("0", "1e-4940", "0"),
        ("0", "0x1p-18", "0.00000381469726562"),
        ("0", "0x3p-18", "0.00001144409179688"),
        ("18446744073709551616", "1", "18446744073709551616"),
        ("18446744073709551618", "1", "18446744073709551620"),
        ("0", "0x1p160", "1461501637330902918203684832716283019655932542976"),
    ] {
        assert_eq!(printed(number(left) + number(right)), sum, "{left} + {right}");
    }
}

#[test]
fn refuses_what_redis_refuses() {
    let out_of_range = ["1e4933", "1e-4951", "1e99999999999999999999", "0x1p-99999999999"];
    for text in ["", " 1", "1 ", "1\0", "1e", ".", "nan", "0x1p"].iter().chain(&out_of_range) {
        assert_eq!(Extended::parse(text.as_bytes()), None, "{text:?}");
    }
    assert_eq!(number(&format!("{:05119}", 1)), Extended::from(1));
    assert_eq!(Extended::parse(format!("{:05120}", 1).as_bytes()), None);
}

#[test]
fn the_largest_value_prints_in_full_and_reads_back() {
    assert_eq!(Extended::MAX.0, X87DoubleExtended::largest().to_bits());
    let text = printed(-Extended::MAX);
    assert!(text.starts_with("-118973149535723176502"));
    assert_eq!(text.len(), 4934);
    assert_eq!(number(&text), -Extended::MAX);
}

#[test]
fn overflow_is_not_finite() {
    let infinity = number("Infinity");
    assert!(Extended::MAX.is_finite());
    assert_eq!(Extended::MAX + Extended::MAX, infinity);
    for (value, text) in [(infinity, "inf"), (-infinity, "-inf"), (infinity + -infinity, "nan")] {
        assert!(!value.is_finite());
        assert_eq!(printed(value), text);
    }
}

#[test]
fn compares_by_value() {
    assert_eq!(-Extended::ZERO, Extended::ZERO);
    assert!(["-inf", "-2", "-1", "0", "1e-4940", "1"].map(number).is_sorted_by(|a, b| a < b));
    assert_eq!(number("1") - number("3.5"), number("-2.5"));
}

#[test]
fn holds_every_integer_exactly() {
    for integer in [0, 1, -1, 1000, i64::MAX, i64::MIN] {
        assert_eq!(printed(integer.into()), integer.to_string());
    }
}

#[test]
fn the_fast_path_rounds_as_the_general_one() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..3000 {
        let any = rng.random::<u128>() >> rng.random_range(0..128);
        // Halfway between two values, the upper of which may be a power of two.
        let significand = if rng.random() { u64::MAX } else { rng.random::<u64>() | 1 << 63 };
        let decimals = rng.random_range(0..25);
        let tie = (u128::from(significand) * 2 + 1) * 5u128.pow(decimals);
        let near_tie = [tie - 1, tie, tie + 1].map(|digits| (digits, -(decimals as i32)));
        for (digits, exponent) in [(any, rng.random_range(-30..30))].into_iter().chain(near_tie) {
            let text = format!("{digits}e{exponent}");
            let general: X87DoubleExtended = text.parse().unwrap();
            assert_eq!(number(&text).0, general.to_bits(), "{text}");
        }
    }
}

#[test]
fn a_printed_result_takes_the_fast_path() {
    assert_eq!(Extended::from_decimal(123409999999999999998, -17), Some(number("1234.1")));
}

#[test]
fn prints_doubles_as_the_standard_library_does() {
    let mut rng = StdRng::seed_from_u64(2);
    for _ in 0..5000 {
        let significand = rng.random::<u64>() >> rng.random_range(11..64);
        let exponent = rng.random_range(-140..200);
        let expected = format!(
            "{:.17}",
            significand as f64 * f64::from_bits(((1023 + exponent) as u64) << 52)
        );
        let value = number(&format!("{significand:#x}p{exponent}"));
        assert_eq!(printed(value), expected.trim_end_matches('0').trim_end_matches('.'));
    }
}
