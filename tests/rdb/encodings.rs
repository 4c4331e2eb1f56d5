//! Encodings that Ruddle reads but does not write, and values that break their rules.

use ruddle::persistence::rdb::Cause;

use crate::support::contents::Contents;
use crate::{file, held, load, refusal};

fn string(bytes: &[u8]) -> Vec<u8> {
    [&[0x80][..], &(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// Each entry comes without the size of the one before.
fn ziplist(entries: &[&[u8]]) -> Vec<u8> {
    let (mut body, mut last) = (Vec::new(), 0);
    for entry in entries {
        match (body.len() - std::mem::replace(&mut last, body.len())) as u32 {
            size @ ..254 => body.push(size as u8),
            size => body.extend([254].into_iter().chain(size.to_le_bytes())),
        }
        body.extend(*entry);
    }
    let [total, tail] = [body.len() + 11, last + 10].map(|size| (size as u32).to_le_bytes());
    string(&[&total[..], &tail, &[entries.len() as u8, 0], &body, &[0xff]].concat())
}

fn listpack(count: u16, body: &[u8]) -> Vec<u8> {
    let total = (body.len() as u32 + 7).to_le_bytes();
    string(&[&total[..], &count.to_le_bytes(), body, &[0xff]].concat())
}

fn key_of(kind: u8, value: &[u8]) -> Vec<u8> {
    file("REDIS0009", &[&[kind, 1, b'k'], value].concat())
}

fn words(text: &str) -> Vec<Vec<u8>> {
    text.split(' ').map(Vec::from).collect()
}

/// Each is a kind, its bytes, and what they hold.
pub fn old_values() -> Vec<(u8, Vec<u8>, Contents)> {
    let list = |text: &str| Contents::List(words(text));
    let hash = |value: &str| Contents::Hash(vec![("f".into(), value.into()), ("1".into(), vec![])]);
    let scored = |low, high| Contents::SortedSet(vec![("b".into(), low), ("a".into(), high)]);
    let long = "x".repeat(300);
    let [long_14, long_32, long_field] =
        [&b"\x41\x2c"[..], b"\x80\0\0\x01\x2c", b"\x02\x01f\xfe\x2c\x01\0\0\x02"]
            .map(|header| [header, long.as_bytes()].concat());
    let integers: [&[u8]; 7] = [
        b"\xf1",
        b"\xfd",
        b"\xfe\x80",
        b"\xc0\x00\x80",
        b"\xf0\xff\xff\x7f",
        b"\xd0\xfe\xff\xff\xff",
        b"\xe0\0\0\0\0\x01\0\0\0",
    ];
    vec![
        (0, b"\xc3\x06\x0c\x01ab\xe0\x01\x01".into(), Contents::String("ab".repeat(6).into())),
        (0, b"\x81\0\0\0\0\0\0\0\x01v".into(), Contents::String("v".into())),
        (1, b"\x02\x01a\xc1\xfe\xff".into(), list("a -2")),
        (3, b"\x02\x01a\xfe\x01b\x031.5".into(), scored(1.5, f64::INFINITY)),
        (3, b"\x02\x01a\x010\x01b\xff".into(), scored(f64::NEG_INFINITY, 0.0)),
        (9, string(&[&long_field[..], b"??\x011\0\0\xff"].concat()), hash(&long)),
        (10, ziplist(&integers), list("0 12 -128 -32768 8388607 -2 4294967296")),
        (10, ziplist(&[&long_14, &long_32, b"\x01a"]), list(&format!("{long} {long} a"))),
        (12, ziplist(&[b"\x01b", b"\xf2", b"\x01a", b"\x032.5"]), scored(1.0, 2.5)),
        (13, ziplist(&[b"\x01f", b"\x01v", b"\xf2", b"\0"]), hash("v")),
        (
            14,
            [vec![3], ziplist(&[b"\x01a"]), ziplist(&[]), ziplist(&[b"\xf2"])].concat(),
            list("a 1"),
        ),
        (18, [&b"\x02\x01\x01a\x02"[..], &listpack(0xffff, b"\x07\x01")].concat(), list("a 7")),
    ]
}

#[test]
fn old_encodings_are_read() {
    for (kind, value, contents) in old_values() {
        let found = held(&load(&key_of(kind, &value)).unwrap(), b"k").unwrap();
        assert_eq!(found.sorted(), contents.sorted(), "kind {kind}");
    }
}

#[test]
fn a_listpack_entry_of_16383_bytes_has_two_spellings() {
    let text = vec![b'x'; 16_378];
    for size in [&b"\x7f\xff"[..], b"\x00\xff\xff"] {
        let value = listpack(1, &[b"\xf0\xfa\x3f\0\0", &text[..], size].concat());
        let found = held(&load(&key_of(20, &value)).unwrap(), b"k");
        assert!(found == Some(Contents::Set(vec![text.clone()])));
    }
}

#[test]
fn empty_collections_are_dropped() {
    let counted = [1, 2, 3, 4, 5, 14, 18].map(|kind| (kind, vec![0]));
    let packed = [(10, ziplist(&[])), (16, listpack(0, b"")), (11, string(b"\x02\0\0\0\0\0\0\0"))];
    for (kind, value) in counted.into_iter().chain(packed) {
        assert_eq!(load(&key_of(kind, &value)).unwrap().size(0).keys, 0, "kind {kind}");
    }
}

#[test]
fn values_that_break_their_rules_are_damage() {
    let cases: [(u8, Vec<u8>, &str); 17] = [
        (2, b"\x02\x011\xc0\x01".into(), "twice"),
        (4, b"\x02\x01f\x00\x01f\x00".into(), "twice"),
        (3, b"\x02\x01m\x011\x01m\x012".into(), "twice"),
        (20, listpack(2, b"\x01\x01\x811\x02"), "twice"),
        (3, b"\x01\x01m\xfd".into(), "not a number"),
        (5, [&b"\x01\x01m"[..], &f64::NAN.to_le_bytes()].concat(), "not a number"),
        (17, listpack(2, b"\x01\x01\x83nan\x04"), "not a number"),
        (16, listpack(1, b"\x01\x01"), "lacks"),
        (12, ziplist(&[b"\x01m"]), "lacks"),
        (20, listpack(2, b"\x01\x01"), "wrong count"),
        (20, listpack(1, b"\x01\x02"), "wrong size"),
        (20, listpack(1, b"\x85a\x02"), "past the end"),
        (11, string(b"\x02\0\0\0\x02\0\0\0\x05\0\x05\0"), "out of order"),
        (11, string(b"\x08\0\0\0\xff\xff\xff\xff"), "wrong size"),
        (0, b"\xc3\x02\x80\xff\xff\xff\xff\x00a".into(), "decompress"),
        (0, b"\xc3\x04\x04\x00a\x20\x01".into(), "decompress"),
        (0, b"\xc3\x02\x02\x00a".into(), "decompress"),
    ];
    for (kind, value, expected) in cases {
        let error = refusal(&key_of(kind, &value));
        assert!(matches!(error.cause, Cause::Damaged(why) if why.contains(expected)), "{error}");
        assert_eq!(error.key.as_deref(), Some(&b"k"[..]));
    }
}

#[test]
fn a_repeat_is_found_far_into_a_large_collection() {
    let names = || (0..5000).chain([0]).map(|number| Vec::from(format!("m{number}")));
    for contents in [
        Contents::Set(names().collect()),
        Contents::Hash(names().zip(names()).collect()),
        Contents::SortedSet(names().zip((0..).map(f64::from)).collect()),
    ] {
        assert!(Contents::of_payload(&contents.plain_payload()).is_err());
    }
}

/// Were all of it gathered first, the missing end would be what is found.
#[test]
fn a_long_listpack_is_converted_while_it_is_read() {
    let text = [&b"\xa0"[..], &[b'x'; 32], b"\x21"].concat();
    let number = [&b"\xf4"[..], &i64::MIN.to_le_bytes(), b"\x09"].concat();
    for entries in [text.repeat(2), number.repeat(2), [number, text].concat()] {
        let value = listpack(0xffff, &[&entries.repeat(100_000)[..], b"\xf0"].concat());
        for kind in [16, 20] {
            let error = refusal(&key_of(kind, &value));
            assert!(matches!(error.cause, Cause::Damaged(why) if why.contains("twice")), "{error}");
        }
    }
}

/// Memory of the declared size could not be had, so taking it would end the test.
#[test]
fn declared_sizes_reserve_nothing() {
    for kind in [0, 1, 2, 3, 4, 5, 11, 14, 16, 18] {
        for size in [60 << 30, u64::MAX] {
            refusal(&[b"REDIS0011", &[kind, 1, b'k', 0x81][..], &size.to_be_bytes()].concat());
        }
    }
}

#[test]
fn a_sorted_set_is_ranked_whatever_order_it_comes_in() {
    let ranked = [("b", -1.5), ("a", 0.0), ("c", 0.0), ("ca", 0.0), ("d", 2.0)];
    let scored = |at: usize| (Vec::from(ranked[at].0), ranked[at].1);
    for order in [[0, 1, 2, 3, 4], [0, 1, 3, 2, 4], [4, 3, 2, 1, 0], [0, 1, 2, 4, 3]] {
        let payload = Contents::SortedSet(order.map(scored).into()).plain_payload();
        let expected = Contents::SortedSet((0..5).map(scored).collect());
        assert_eq!(Contents::of_payload(&payload), Ok(expected));
    }
}
