//! What is written comes back.

use std::io::{self, BufReader, Read, Write};

use rand::prelude::*;
use ruddle::collections::string::StrView;
use ruddle::collections::table::Key;
use ruddle::collections::value::{Limits, SmallLimit, View};
use ruddle::keyspace::{AnyView, FrozenEntry};
use ruddle::persistence::rdb;

use crate::support::contents::{Contents, LIMITS};
use crate::support::samples::samples;
use crate::{NOW, keyspace, object};

const ROOMY: SmallLimit = SmallLimit { entries: 100_000, item_len: 100_000 };

#[test]
fn every_type_and_size_comes_back_in_its_form_and_order() {
    let roomy = Limits { hash: ROOMY, set: ROOMY, sorted_set: ROOMY, ..LIMITS };
    for (seed, limits, compress, buffer) in [(1, LIMITS, true, 61), (2, roomy, false, 1 << 16)] {
        let samples = samples(seed, 9000);
        let objects: Vec<_> = samples.iter().map(|sample| object(sample, &limits)).collect();
        let place = |index: usize| {
            (index % 7 / 2, index.to_string(), index.is_multiple_of(3).then_some(NOW + 1))
        };
        let mut writer = rdb::Writer::new(Vec::new(), &[("ctime", "12".into())], compress).unwrap();
        for (index, object) in objects.iter().enumerate() {
            let (db, key, deadline) = place(index);
            writer.entry(FrozenEntry::new(db, key.as_bytes(), deadline, object.view())).unwrap();
        }
        let file = [writer.finish().unwrap(), b"*1\r\n".into()].concat();

        let (mut input, mut keyspace) = (BufReader::with_capacity(buffer, &file[..]), keyspace());
        let head = rdb::load(&mut input, &mut keyspace, &limits).unwrap();
        let aux = vec![(b"ctime".into(), b"12".into())];
        let (format, libraries) = ("REDIS0011".into(), Default::default());
        assert_eq!(head, rdb::Head { format, aux, has_data: true, libraries, is_verified: true });
        assert_eq!(io::read_to_string(input.by_ref()).unwrap(), "*1\r\n");
        assert_eq!((0..4).map(|db| keyspace.size(db).keys).sum::<usize>(), samples.len());
        for (index, sample) in samples.into_iter().enumerate() {
            let (db, key, deadline) = place(index);
            keyspace.select(db);
            let item = keyspace.peek(Key::new(key.as_bytes())).unwrap();
            assert_eq!(item.deadline(), deadline);
            let (found, encoding) = (Contents::of(item.value()), item.value().encoding());
            if encoding != "int" {
                assert_eq!(encoding, objects[index].view().encoding(), "sample {index}");
            }
            assert!(encoding != "listpack" || found == sample, "the order of sample {index}");
            assert!(found.sorted() == sample.sorted(), "sample {index}");
        }
    }
}

#[test]
fn collections_take_the_form_that_the_limits_call_for() {
    let names = |prefix: &str, count| -> Vec<Vec<u8>> {
        (0..count).map(|number: usize| format!("{prefix}{number}").into()).collect()
    };
    let hash =
        |count| Contents::Hash(names("f", count).into_iter().zip(names("", count)).collect());
    let scored = |names: Vec<_>| Contents::SortedSet(names.into_iter().map(|m| (m, 1.)).collect());
    for (contents, encoding) in [
        (Contents::Set(names("", 512)), "intset"),
        (Contents::Set(names("", 513)), "hashtable"),
        (Contents::Set(names("m", 128)), "listpack"),
        (Contents::Set(names("m", 129)), "hashtable"),
        (hash(512), "listpack"),
        (hash(513), "hashtable"),
        (scored(names("m", 128)), "listpack"),
        (scored(names(&"m".repeat(64), 1)), "skiplist"),
        (Contents::List(names("m", 500)), "listpack"),
        (Contents::List(names("m", 5000)), "quicklist"),
    ] {
        assert_eq!(object(&contents, &LIMITS).view().encoding(), encoding);
    }
}

#[derive(Default)]
struct WriteSizes(Vec<usize>);

impl Write for WriteSizes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl rdb::Output for WriteSizes {
    fn overwrite_start(&mut self, _: &[u8]) -> io::Result<()> {
        unreachable!("strings and sets need no later version")
    }
}

#[test]
fn huge_values_go_out_in_bounded_writes() {
    let mut noise = vec![0; 1 << 20];
    SmallRng::seed_from_u64(3).fill(&mut noise[..]);
    let set = object(&Contents::Set(noise.chunks(64).map(Vec::from).collect()), &LIMITS);
    let mut writer = rdb::Writer::new(WriteSizes::default(), &[], true).unwrap();
    writer
        .entry(FrozenEntry::new(0, b"string", None, AnyView::Str(StrView::Whole(&noise))))
        .unwrap();
    writer.entry(FrozenEntry::new(0, b"set", None, set.view())).unwrap();
    let WriteSizes(sizes) = writer.finish().unwrap();
    assert!(sizes.len() < 20 && sizes.iter().all(|&size| size < 129 << 10), "{sizes:?}");
}

#[test]
fn compression_resumes_after_a_stretch_of_noise() {
    let (mut rng, mut value) = (SmallRng::seed_from_u64(4), [0; 100]);
    let mut writer = rdb::Writer::new(Vec::new(), &[], true).unwrap();
    for number in 0..2000 {
        if number < 1000 {
            rng.fill(&mut value)
        } else {
            value.fill(b'x')
        }
        writer
            .entry(FrozenEntry::new(0, b"k", None, AnyView::Str(StrView::Whole(&value))))
            .unwrap();
    }
    assert!(writer.finish().unwrap().len() < 1000 * 105 + 1000 * 15);
}
