//! Truncated and mutated input.

use crc_fast::{CrcAlgorithm, checksum};
use rand::prelude::*;
use ruddle::keyspace::FrozenEntry;
use ruddle::persistence::rdb::{self, PayloadError};

use crate::encodings::old_values;
use crate::support::contents::{Contents, LIMITS};
use crate::support::samples::samples;
use crate::{NOW, load, object, refusal};

pub fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    [bytes, &checksum(CrcAlgorithm::Crc64Redis, bytes).to_le_bytes()].concat()
}

pub fn mutated(bytes: &[u8], rng: &mut SmallRng) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), rng.random_range(0..bytes.len()));
    match rng.random_range(0..6) {
        0 => drop(bytes.remove(at)),
        1 => bytes.insert(at, rng.random()),
        2 => bytes[at] = *[0, 0x7f, 0x80, 0x81, 0xc3, 0xf0, 0xfe, 0xff].choose(rng).unwrap(),
        3 => bytes[at] = rng.random(),
        _ => bytes[at] ^= 1 << rng.random_range(0..8),
    }
    bytes
}

fn small_values(seed: u64) -> impl Iterator<Item = Contents> {
    samples(seed, 9).into_iter().skip(25).filter(|sample| sample.plain_payload().len() < 700)
}

fn small_file() -> Vec<u8> {
    let mut writer = rdb::Writer::new(Vec::new(), &[("ctime", "1".into())], true).unwrap();
    for (index, sample) in small_values(5).step_by(5).enumerate() {
        let value = object(&sample, &LIMITS);
        writer
            .entry(FrozenEntry::new(index % 2, &[index as u8], Some(NOW + 1), value.view()))
            .unwrap();
    }
    writer.finish().unwrap()
}

#[test]
fn a_file_cut_anywhere_is_called_truncated() {
    let file = small_file();
    for len in 0..file.len() {
        let error = refusal(&file[..len]);
        let is_truncated = matches!(error.cause, rdb::Cause::Truncated);
        assert!(is_truncated && error.offset == len as u64, "cut at {len}: {error}");
    }
}

#[test]
fn a_mutated_file_is_refused_and_cannot_panic_even_with_a_good_checksum() {
    let (file, rng) = (small_file(), &mut SmallRng::seed_from_u64(6));
    let (body, sum) = file.split_at(file.len() - 8);
    let mut accepted = 0;
    for _ in 0..1000 {
        let changed = mutated(body, rng);
        assert_eq!(load(&[&changed, sum].concat()).is_ok(), changed == body);
        accepted += usize::from(load(&with_checksum(&changed)).is_ok());
    }
    assert!((100..900).contains(&accepted), "{accepted}");
}

#[test]
fn a_mutated_payload_is_refused_or_gives_a_sound_value() {
    let rng = &mut SmallRng::seed_from_u64(7);
    let forms = |sample: Contents| {
        let value = object(&sample, &LIMITS);
        [rdb::dump(value.view(), true), rdb::dump(value.view(), false), sample.plain_payload()]
    };
    let bodies = small_values(8).flat_map(forms).map(|bytes| bytes[..bytes.len() - 10].to_vec());
    let old = old_values().into_iter().map(|(kind, value, _)| [vec![kind], value].concat());
    let read = |body: &[u8]| Contents::of_payload(&with_checksum(&[body, &[11, 0]].concat()));
    let (mut accepted, mut refused) = (0, 0);
    for body in bodies.chain(old) {
        assert!(read(&body).is_ok());
        for _ in 0..60 {
            assert_eq!(read(&body[..rng.random_range(0..body.len())]), Err(PayloadError::Format));
            match read(&mutated(&body, rng)) {
                Ok(contents) => {
                    let again = Contents::of_payload(&contents.plain_payload());
                    assert_eq!(again.map(Contents::sorted), Ok(contents.sorted()));
                    accepted += 1;
                }
                Err(error) => refused += usize::from(error != PayloadError::Footer),
            }
        }
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} and {refused}");
}
