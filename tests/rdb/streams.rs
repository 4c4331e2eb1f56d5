//! Streams, whose payloads the tests against the peers check too.

use rand::prelude::*;
use ruddle::collections::stream::{Group, Id, PageLimit, Stream};
use ruddle::keyspace::{AnyView, FrozenEntry, Object, RestoredValue};
use ruddle::persistence::rdb::{self, PayloadError};

use crate::damage::{mutated, with_checksum};
use crate::support::contents::{Contents, LIMITS};
use crate::{held, load};

fn id(number: u64) -> Id {
    Id { ms: 1 + number / 3 * 5000, seq: 7 + number % 3 }
}

/// A stream that needs this RDB version.
fn sample(version: u8) -> Stream {
    let mut stream = Stream::default();
    for number in 0..12 {
        let pairs = [(&b"f"[..], &b"-300"[..]), (b"12", b"")];
        let pairs = pairs.into_iter().take(if number % 5 == 4 { 1 } else { 2 });
        stream.append(id(number), pairs, PageLimit::new(5, 0));
    }
    stream.delete(id(5));
    let mut group = Group::new(id(6), Some(7));
    for (number, consumer) in (3..7).zip([b"a", b"b", b"a", b"a"]) {
        group.add_consumer(consumer, 1000, -1);
        group.deliver(id(number), consumer, 900 - number as i64, number);
    }
    if version >= 13 {
        stream.producers.record(b"producer", b"message", id(11));
    }
    if version >= 14 {
        group.release(id(6), 0);
        group.release(id(3), 1);
    }
    stream.groups.insert(b"g"[..].into(), group);
    stream.groups.insert(b"unread"[..].into(), Group::new(Id::ZERO, None));
    stream
}

fn dump(stream: &Stream) -> Vec<u8> {
    rdb::dump(AnyView::Stream(stream), false)
}

fn restore(body: &[u8]) -> Result<Stream, PayloadError> {
    let payload = with_checksum(&[body, &[14, 0]].concat());
    match rdb::undump(&payload, &LIMITS, usize::MAX, &mut Vec::new())? {
        RestoredValue::Owned(Object::Stream(stream)) => Ok(stream),
        _ => Err(PayloadError::Format),
    }
}

fn body(payload: &[u8]) -> &[u8] {
    &payload[..payload.len() - 10]
}

#[test]
fn files_and_payloads_have_the_lowest_version_that_holds_them() {
    for version in [11, 13, 14] {
        let (stream, plain) = (sample(version), sample(11));
        let payload = dump(&stream);
        assert_eq!(payload[payload.len() - 10], version);
        assert_eq!(dump(&restore(body(&payload)).unwrap()), payload);

        let mut writer = rdb::Writer::new(Vec::new(), &[], true).unwrap();
        for (key, value) in [(b"a", &plain), (b"b", &stream), (b"c", &plain)] {
            writer.entry(FrozenEntry::new(0, key, None, AnyView::Stream(value))).unwrap();
        }
        let file = writer.finish().unwrap();
        assert!(file.starts_with(format!("REDIS00{version}").as_bytes()));
        let expected = Contents::of(AnyView::Stream(&stream));
        assert_eq!(held(&load(&file).unwrap(), b"b"), Some(expected));
    }
}

#[test]
fn long_strings_and_distant_ids_come_back() {
    let mut stream = Stream::default();
    for (seq, len) in (1..).zip([125, 126, 4095, 4096, 16_378, 16_379, 2_097_146, 2_097_147]) {
        let text = vec![b'x'; len];
        stream.append(
            Id { ms: 0, seq },
            [(&text[..], &text[..])].into_iter(),
            PageLimit::new(100, 4096),
        );
    }
    for id in [Id { ms: 1, seq: u64::MAX }, Id { ms: 2, seq: 0 }, Id::MAX] {
        stream.append(id, [(&b""[..], &b""[..])].into_iter(), PageLimit::new(100, 4096));
    }
    assert!(Contents::of_payload(&dump(&stream)) == Ok(Contents::of(AnyView::Stream(&stream))));
}

#[test]
fn a_mutated_stream_is_refused_or_sound() {
    let rng = &mut SmallRng::seed_from_u64(9);
    let (mut accepted, mut refused) = (0, 0);
    for version in [11, 13, 14] {
        let payload = dump(&sample(version));
        let body = body(&payload);
        assert!((0..body.len()).all(|len| restore(&body[..len]).is_err()));
        for _ in 0..3000 {
            let Ok(stream) = restore(&mutated(body, rng)) else {
                refused += 1;
                continue;
            };
            let ids: Vec<_> = stream.entries.iter().map(|entry| entry.id).collect();
            assert!(ids.is_sorted_by(|a, b| a < b) && ids.last() <= Some(&stream.last_id));
            assert_eq!(ids.len(), stream.entries.len());
            let contents = Contents::of(AnyView::Stream(&stream));
            assert_eq!(Contents::of_payload(&dump(&stream)), Ok(contents));
            accepted += 1;
        }
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} and {refused}");
}

/// Redis writes such a node once the entry that gave it its names has been deleted.
#[test]
fn a_node_may_start_with_an_entry_that_has_other_names() {
    let items = b"\x03\0\x01f\0\0\0\x01\x01gx\x06\x02\0\x02y\x04\x02\0\x03z\x04";
    let entry = |&item: &u8| if item < b'a' { vec![item, 1] } else { vec![0x81, item, 2] };
    let entries: Vec<u8> = items.iter().flat_map(entry).collect();
    let size = entries.len() as u8 + 7;
    let node = [&[size, size, 0, 0, 0, items.len() as u8, 0][..], &entries, &[0xff]].concat();
    let stream = restore(&[&[15, 1, 16][..], &[0; 16], &node, &[3, 0, 3, 0]].concat()).unwrap();
    let pairs = stream.entries.iter().flat_map(|entry| entry.pairs());
    assert!(pairs.map(|(name, value)| [name, value].concat()).eq([b"gx", b"fy", b"fz"]));
}
