use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

const INF: f64 = f64::INFINITY;

fn printed(value: f64) -> String {
    String::from_utf8(Buffer::new().format(value).to_vec()).unwrap()
}

/// Compares bits, to tell the two zeros apart.
#[track_caller]
fn assert_reads(text: &str, strict: Option<f64>, lenient: Option<f64>) {
    let bits = |values: [Option<f64>; 2]| values.map(|value| value.map(f64::to_bits));
    let read = [parse(text.as_bytes()), parse_lenient(text.as_bytes())];
    assert_eq!(bits(read), bits([strict, lenient]), "{text:?} gave {read:?}");
}

#[test]
fn reads_c_notation() {
    for (text, value) in [
        ("0", 0.0),
        ("-0", -0.0),
        ("+1", 1.0),
        (".5", 0.5),
        ("5.", 5.0),
        ("1E+5", 1e5),
        ("0e999999", 0.0),
        ("3e-324", 5e-324),
        ("+inf", INF),
        ("-INFINITY", -INF),
        ("0x10", 16.0),
        ("-0X1.8", -1.5),
        ("0x.8P2", 2.0),
        ("0x1p-1074", 5e-324),
        ("0x1.00000000000008", 1.0),
        ("0x1.000000000000080000000000000000000000001", 1.0 + f64::EPSILON),
    ] {
        assert_reads(text, Some(value), Some(value));
    }
}

#[test]
fn refuses_malformed_numbers_and_nan() {
    let words = ["nan", "-nan", "nan(1)", "infinit"];
    for text in
        [" ", "1 ", "+-1", ".", "1e", "1e+", "1..", "1,5", "0x", "0x1p"].iter().chain(&words)
    {
        assert_reads(text, None, None);
    }
}

#[test]
fn only_range_bounds_may_be_padded_or_out_of_range() {
    for (text, value) in [
        ("", 0.0),
        ("\0", 0.0),
        (" \t\x0b1", 1.0),
        (" 0x10", 16.0),
        ("1\0x", 1.0),
        ("-1e309", -INF),
        ("99999999999999999999e308", INF),
        ("1e18446744073709551617", INF),
        ("0x1p1024", INF),
        ("1e-343", 0.0),
        ("1.0e-342", 0.0),
        ("0x1p-1075", 0.0),
        ("0x1p-99999999999999999999", 0.0),
    ] {
        assert_reads(text, None, Some(value));
    }
}

#[test]
fn short_decimals_just_out_of_range_saturate() {
    for (text, value) in [("-2e308", -INF), ("9999999999999999999e308", INF), ("1e-342", 0.0)] {
        assert_reads(text, Some(value), Some(value));
    }
}

#[test]
fn digits_can_make_up_for_a_huge_exponent() {
    let zeros = "0".repeat(700_000);
    assert_reads(&format!("1{zeros}e-700000"), Some(1.0), Some(1.0));
    assert_reads(&format!("-0.{zeros}25{}1e700001", &zeros[..50]), Some(-2.5), Some(-2.5));
    assert_reads(&format!("1{}e-700000", &zeros[..70_000]), None, Some(0.0));
}

#[test]
fn prints_as_redis_does() {
    for text in [
        "0",
        "-0",
        "inf",
        "-inf",
        "-17",
        "1000000000000000000",
        "1234567890123456768",
        "4611686018427387904",
        "-4611686018427387904",
        "4611686018427389000",
        "9e+18",
        "-123456789012345670000000",
        "1.2345678901234568e+24",
        "1.7976931348623157e+308",
        "0.1",
        "0.000001",
        "1e-7",
        "0.000015",
        "-1.5e-6",
        "0.0012345678",
        "1.2345678e-4",
        "1234.56789012345",
        "1.23456789012e+4",
        "123456789.123456",
        "5e-324",
    ] {
        assert_eq!(printed(text.parse().unwrap()), text);
    }
}

/// Redis prints this one as 4.6326599999999996.
#[test]
fn prints_the_shortest_digits() {
    assert_eq!(printed(4.63266), "4.63266");
}

#[test]
fn reads_back_what_it_prints() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let everyday = f64::from(rng.random::<i32>()) * 10f64.powi(rng.random_range(-18..18));
        for value in [everyday, f64::from_bits(rng.random())] {
            let expected = Some(value).filter(|value| !value.is_nan());
            assert_reads(&printed(value), expected, expected);
        }
    }
}
