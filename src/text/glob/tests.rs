use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;

fn matches(pattern: impl AsRef<[u8]>, text: impl AsRef<[u8]>) -> bool {
    Pattern::new(pattern.as_ref()).unwrap().matches(text.as_ref())
}

#[test]
fn matches_oddities_as_redis_does() {
    for (pattern, text, expected) in [
        ("", "", true),
        ("*", "", true),
        ("**", "", false),
        ("a**", "a", true),
        ("a*a", "a", false),
        ("[", "[", false),
        ("[a", "a", true),
        ("[a*", "*", true),
        ("[^", "a", true),
        ("[]a]", "a", false),
        ("[^]", "a", true),
        ("[!a]", "b", false),
        ("[a-", "-", true),
        ("[a-]", "-", false),
        ("[a-]", "^", true),
        ("[z-a]", "m", true),
        (r"\", r"\", true),
        (r"\*", "a", false),
        (r"[\", r"\", true),
        (r"[\]", "]", true),
        (r"[a-\]]", "^", false),
    ] {
        assert_eq!(matches(pattern, text), expected, "{pattern:?} on {text:?}");
    }
}

#[test]
fn ranges_order_bytes_as_signed() {
    assert!(matches(b"[\x80-\xff]", b"\xf0"));
    assert!(matches(b"[a-\xff]", b"A"));
    assert!(!matches(b"[a-\xff]", b"\xf0"));
}

#[test]
fn ignores_case_on_request() {
    for (pattern, text, expected) in [
        ("MAX*", "maxmemory", true),
        ("*mem*Y", "MAXMEMORY", true),
        ("*[X-Z]*", "y", true),
        ("[^Y]", "y", false),
        ("[Z-a]", "y", false),
        (r"[\Y]", "y", false),
    ] {
        let compiled = Pattern::ignoring_case(pattern.as_bytes()).unwrap();
        assert_eq!(compiled.matches(text.as_bytes()), expected, "{pattern:?} on {text:?}");
    }
    assert!(!matches("MAX*", "maxmemory"));
}

#[test]
fn a_pattern_without_wildcards_is_a_literal() {
    for (pattern, literal) in
        [("", Some("")), (r"a\*\", Some(r"a*\")), ("a*", None), ("a?", None), ("[a]", None)]
    {
        assert_eq!(Pattern::new(pattern.as_bytes()).unwrap().literal(), literal.map(str::as_bytes));
    }
}

#[test]
fn limits_wild_runs_between_stars() {
    let refused = |pattern: String| Pattern::new(pattern.as_bytes()).is_err();
    let longest = "a?".repeat(MAX_WILD_RUN / 2);
    let text = "ab".repeat(MAX_WILD_RUN / 2);
    assert!(matches(format!("*{longest}*"), format!("b{text}")));
    assert!(!matches(format!("*{longest}*"), format!("b{}", &text[..MAX_WILD_RUN - 1])));
    assert!(refused(format!("*{longest}a*")));

    let most = format!("*{longest}").repeat(MAX_WILD_TOTAL / MAX_WILD_RUN);
    assert!(matches(format!("{most}*"), text.repeat(MAX_WILD_TOTAL / MAX_WILD_RUN)));
    assert!(refused(format!("{most}*[a]*")));
}

/// A backtracking matcher would not finish these.
#[test]
fn answers_long_patterns_of_other_shapes() {
    let text = "a".repeat(50_000);
    for (before, repeated, after) in
        [("", "a*", "*"), ("", "*?", "*"), ("*", "aa", "*"), ("", "a?", "*"), ("*", "[a]", "")]
    {
        let body = repeated.repeat(12_500);
        assert!(matches(format!("{before}{body}a{after}"), &text), "{repeated}");
        assert!(!matches(format!("{before}{body}b{after}"), &text), "{repeated}");
    }
    assert!(matches(format!("*{}*", "?".repeat(25_000)), &text));
}

/// Tries every split at every star, straight from the pattern's bytes.
fn model(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skip| model(rest, &text[skip..])),
        (_, []) => false,
        ([b'?', rest @ ..], [_, text @ ..]) => model(rest, text),
        ([b'[', body @ ..], [byte, text @ ..]) => {
            let negated = body.first() == Some(&b'^');
            let (listed, rest) = model_class(&body[usize::from(negated)..], *byte as i8);
            listed != negated && model(rest, text)
        }
        ([b'\\', wanted, rest @ ..] | [wanted, rest @ ..], [byte, text @ ..]) => {
            wanted == byte && model(rest, text)
        }
    }
}

fn model_class(body: &[u8], byte: i8) -> (bool, &[u8]) {
    let (a, b, rest) = match body {
        [] => return (false, body),
        [b']', rest @ ..] => return (false, rest),
        [b'\\', a, rest @ ..] => (*a as i8, *a as i8, rest),
        [a, b'-', b, rest @ ..] => (*a as i8, *b as i8, rest),
        [a, rest @ ..] => (*a as i8, *a as i8, rest),
    };
    let (later, rest) = model_class(rest, byte);
    (later || (a.min(b)..=a.max(b)).contains(&byte), rest)
}

#[test]
fn agrees_with_a_recursive_model() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut pick = |alphabet: &[u8], lengths| -> Vec<u8> {
        (0..rng.random_range(lengths)).map(|_| *alphabet.choose(&mut rng).unwrap()).collect()
    };
    let mut matched = 0;
    for _ in 0..3000 {
        for (pattern, alphabet) in [
            (pick(b"ab***?[[]]^--\\\0\x7f\x80\xf0", 0..10), &b"ab]^-\\@\0\x7f\x80\xc0\xff"[..]),
            (pick(b"aab***?", 0..20), b"aab"),
        ] {
            let compiled = Pattern::new(&pattern).unwrap();
            for _ in 0..8 {
                let text = pick(alphabet, 1..12);
                let expected = model(&pattern, &text);
                let shown = [&pattern, &text].map(|bytes| bytes.escape_ascii().to_string());
                assert_eq!(compiled.matches(&text), expected, "{shown:?}");
                matched += usize::from(expected);
            }
        }
    }
    assert!(matched > 4000, "only {matched} cases matched");
}

#[test]
fn runs_that_share_a_table_stay_apart() {
    let run = |index: usize, any: char| format!("<{any}{index}>");
    let pattern: String = (0..100).map(|index| run(index, '?') + "*").collect();
    let text = |changed: Option<usize>| -> String {
        (0..100).map(|index| run(index + usize::from(changed == Some(index)), 'x')).collect()
    };
    assert!(matches(&pattern, text(None)));
    for changed in 0..100 {
        assert!(!matches(&pattern, text(Some(changed))), "run {changed}");
    }
}
