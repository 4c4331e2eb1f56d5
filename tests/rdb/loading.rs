//! Opcodes, deadlines, databases, and data that Ruddle cannot hold.

use ruddle::collections::string::StrView;
use ruddle::collections::table::Key;
use ruddle::keyspace::{AnyView, DbSize, ExpiryMode, FrozenEntry, Use};
use ruddle::persistence::rdb;

use crate::support::contents::LIMITS;
use crate::{NOW, file, held, keyspace, load, refusal};

#[test]
fn opcodes_apply_to_the_next_key_only() {
    let body = b"\xfa\x03lua\x08return 1\xfe\x01\xfb\x02\x01\xf4\x40\x80\x02\x01\
        \xfd\x00\x00\x00\x70\xf9\x05\xf8\x3c\xf3\x00\x00\x01a\x01x\x00\x01b\x01y";
    let file = file("REDIS0014", body);
    let mut keyspace = load(&file).unwrap();
    assert_eq!((keyspace.selected(), keyspace.journal.changes), (0, 0));
    keyspace.select(1);
    let about = |key| keyspace.peek(Key::new(key)).map(|k| (k.deadline(), keyspace.use_of(k)));
    assert_eq!(about(b"a"), Some((Some(0x7000_0000 * 1000), Use::IdleSeconds(60))));
    assert_eq!(about(b"b"), Some((None, Use::IdleSeconds(0))));

    let records = rdb::Reader::new(&file[..], &LIMITS).unwrap().map(Result::unwrap);
    let records: Vec<_> = records.map(|record| (record.db, record.key, record.size)).collect();
    assert_eq!(records, [(1, b"a".into(), 16), (1, b"b".into(), 5)]);
}

#[test]
fn keys_that_are_due_are_dropped_only_where_they_would_be_deleted() {
    let key = |name, at: i64| [&[0xfc][..], &at.to_le_bytes(), &[0, 1, name, 0]].concat();
    let file = file("REDIS0011", &[key(b'a', NOW), key(b'b', NOW + 1), key(b'c', -9)].concat());
    for (mode, kept) in [(ExpiryMode::Delete, 1), (ExpiryMode::Hide, 3), (ExpiryMode::Ignore, 3)] {
        let mut keyspace = keyspace();
        keyspace.set_expiry_mode(mode);
        rdb::load(&mut &file[..], &mut keyspace, &LIMITS).unwrap();
        assert_eq!(keyspace.size(0).keys, kept, "{mode:?}");
        assert!(held(&keyspace, b"b").is_some());
    }
}

#[test]
fn a_file_from_before_checksums_ends_at_its_mark() {
    let mut input = &b"REDIS0004\x00\x01k\x01v\xffrest"[..];
    rdb::load(&mut input, &mut keyspace(), &LIMITS).unwrap();
    assert_eq!(input, b"rest");
}

#[test]
fn the_head_stops_at_the_first_key() {
    let head = rdb::read_head(&b"VALKEY080\xfa\x01a\xc0\x07\xfe\x00\x15"[..]).unwrap();
    let aux = vec![(b"a".into(), b"7".into())];
    assert_eq!(
        head,
        rdb::Head { format: "VALKEY080".into(), aux, has_data: true, ..Default::default() }
    );
    assert!(!rdb::read_head(&file("REDIS0011", b"\xfa\x01a\x01b")[..]).unwrap().has_data);
    assert!(rdb::read_head(&file("REDIS0011", b"\xf5\x01f")[..]).unwrap().has_data);
}

#[test]
fn libraries_pass_through_files_and_payloads() {
    let code = format!("#!lua name=\"mine\" \r\n{}", "-- text\n".repeat(20));
    let mut original = keyspace();
    original.put_library(b"mine", code.clone().into());
    let mut writer = rdb::Writer::new(Vec::new(), &[], true).unwrap();
    writer.libraries(original.libraries()).unwrap();
    let loaded = load(&writer.finish().unwrap()).unwrap();
    assert!(loaded.libraries().iter().eq(original.libraries().iter()));
    assert!(!loaded.is_empty() && loaded.journal.changes == 0);

    let mut payload = rdb::dump_libraries(loaded.libraries(), true);
    assert_eq!(rdb::undump_libraries(&payload, 1000), Ok(vec![code.into()]));
    assert_eq!(rdb::undump_libraries(&payload, 10), Err(rdb::LibrariesError::Damaged));
    payload[5] ^= 1;
    assert_eq!(rdb::undump_libraries(&payload, 1000), Err(rdb::LibrariesError::Footer));
}

#[test]
fn refusals_say_what_and_where() {
    const REDIS: &str = "REDIS0014";
    let cases: [(&str, &[u8], &str); _] = [
        ("REDIS0015", b"", "RDB version 15 is not"),
        ("VALKEY011", b"", "RDB version 11 is not"),
        ("*2\r\n$6\r\nS", b"", "not an RDB file"),
        (REDIS, b"\xfe\x04\x00\x01k\x00", "out of range, as the setting 'databases' is 4"),
        (REDIS, b"\x00\x01k\x00\x00\x01k\x00", "at byte 13, in key \"k\": the key appears twice"),
        (REDIS, b"\x1b\x02k\n\x01\x01x", "in key \"k\\n\": the data is damaged: a stream's node"),
        ("VALKEY080", b"\x1b\x01k", "no type has the number 27"),
        ("VALKEY080", b"\x19\x01k", "no type has the number 25"),
        (REDIS, b"\x1c\x01k", "in key \"k\": Ruddle cannot hold an array"),
        (REDIS, b"\xf5\x01f", "a function library does not start with its name"),
        (REDIS, b"\xf5\x0b#!js name=a", "cannot hold a function library that is not in Lua"),
        (REDIS, b"\xf5\x0c#!lua name=a\xf5\x0c#!LUA NAME=a", "a function library appears twice"),
        (REDIS, b"\xf6", "cannot hold a function from a release candidate"),
        (REDIS, b"\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x00", "of the module type 'ReJSON-RL'"),
        (
            REDIS,
            b"\xf3\x01meta\x05\x01x\x02\x07\x00\x00\x01k\x00",
            "\"k\": Ruddle cannot hold the meta",
        ),
        ("VALKEY080", b"\xf3", "a slot import"),
    ];
    for (signature, body, expected) in cases {
        let error = refusal(&file(signature, body));
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_declared_size_changes_nothing_that_is_loaded() {
    const KEYS: usize = 6000;
    for declared in [0, 300, KEYS, 100 * KEYS, usize::MAX] {
        let size = DbSize { keys: declared, ..keyspace().size(0) };
        let mut writer = rdb::Writer::new(Vec::new(), &[], false).unwrap();
        writer.declare(vec![size; 2]);
        for number in 0..KEYS {
            let (key, deadline) = (number.to_string(), (number % 3 == 0).then_some(NOW - 1));
            let value = AnyView::Str(StrView::Whole(&[b'v'; 100]));
            writer
                .entry(FrozenEntry::new(number / 50 % 2, key.as_bytes(), deadline, value))
                .unwrap();
        }
        let mut loaded = load(&writer.finish().unwrap()).unwrap();
        for number in 0..KEYS {
            loaded.select(number / 50 % 2);
            assert_eq!(loaded.holds(Key::new(number.to_string().as_bytes())), number % 3 != 0);
        }
    }
}
