//! Snapshot files, with the checksum added. What loads must survive a save and a load.

use crc_fast::{CrcAlgorithm, checksum};
use ruddle::persistence::rdb;

use super::{Target, restore};
use crate::harness::START_MS;
use crate::session::{Session, assert_survives_saving, load, save};

pub const TARGET: Target = Target { name: "rdb", run, seeds, mutate: None, quick_runs: 500 };

pub fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    [bytes, &checksum(CrcAlgorithm::Crc64Redis, bytes).to_le_bytes()].concat()
}

fn run(input: &[u8]) {
    let file = with_checksum(input);
    let head = rdb::read_head(&file[..]);
    match load(&file, START_MS) {
        Ok(mut keyspace) => {
            head.expect("the head of a sound file is sound");
            assert_survives_saving(&mut keyspace);
        }
        Err(error) => assert!(error.offset <= file.len() as u64, "{error}"),
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut session = Session::new(false);
    session.run(b"FUNCTION LOAD @library\nSET a b PX 99\nSELECT 3\nSET c 12\nRPUSH d 1 e");
    let mut saved = save(&mut session.h.engine.keyspace);
    saved.truncate(saved.len() - 8);
    let file = |value: Vec<u8>| {
        let (version, kind, value) = (value[0], value[1], &value[2..]);
        let signature =
            if version == 80 { "VALKEY080".into() } else { format!("REDIS{version:04}") };
        [signature.as_bytes(), b"\xfe\0\xfb\x01\0\xf8\x05", &[kind], b"\x01k", value, b"\xff"]
            .concat()
    };
    restore::seeds().into_iter().map(file).chain([saved]).collect()
}
