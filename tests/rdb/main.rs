//! The RDB codec on its own.

#[path = "../support/mod.rs"]
mod support;

mod damage;
mod encodings;
mod loading;
mod round_trip;
mod streams;

use ruddle::collections::table::Key;
use ruddle::collections::value::Limits;
use ruddle::keyspace::{Keyspace, Object, RestoredValue};
use ruddle::persistence::rdb;
use support::contents::{Contents, LIMITS};

const NOW: i64 = 1_800_000_000_000;

fn keyspace() -> Keyspace {
    let mut keyspace = Keyspace::new(4);
    keyspace.set_now(NOW);
    keyspace
}

/// A file with no checksum.
fn file(signature: &str, body: &[u8]) -> Vec<u8> {
    [signature.as_bytes(), body, &[0xff], &[0; 8]].concat()
}

fn load(mut file: &[u8]) -> Result<Keyspace, rdb::Error> {
    let mut keyspace = keyspace();
    rdb::load(&mut file, &mut keyspace, &LIMITS).map(|_| keyspace)
}

fn refusal(file: &[u8]) -> rdb::Error {
    load(file).err().unwrap_or_else(|| panic!("{} was loaded", file.escape_ascii()))
}

fn held(keyspace: &Keyspace, key: &[u8]) -> Option<Contents> {
    keyspace.peek(Key::new(key)).map(|item| Contents::of(item.value()))
}

fn object(contents: &Contents, limits: &Limits) -> Object {
    match rdb::undump(&contents.plain_payload(), limits, usize::MAX, &mut Vec::new()).unwrap() {
        RestoredValue::Borrowed(text) => {
            Object::Str(ruddle::collections::value::View::to_owned(text))
        }
        RestoredValue::Owned(object) => object,
    }
}
