//! Reading a file into the keyspace.

use std::io::BufRead;

use smallvec::SmallVec;

use super::error::{Cause, Error};
use super::reader::{Head, Preamble, RawRecord, Reader};
use crate::collections::table::Key;
use crate::collections::value::Limits;
use crate::keyspace::{Arrivals, Keyspace, Restored};

/// How many keys overlap their cache misses.
const GROUP: usize = 32;

/// Adds a file's libraries and keys, except keys that are due on arrival, and counts no changes.
///
/// Consumes exactly the file's bytes, and verifies its checksum. After an error the keyspace holds
/// some of the keys, which may be damaged.
pub fn load(
    input: &mut impl BufRead,
    keyspace: &mut Keyspace,
    limits: &Limits,
) -> Result<Head, Error> {
    let (mut reader, selected) = (Reader::new(input, limits)?, keyspace.selected());
    let loaded = load_all(&mut reader, keyspace);
    keyspace.select(selected);
    loaded?;
    let head = reader.into_head();
    head.libraries.iter().for_each(|(name, code)| keyspace.load_library(name, code.clone()));
    Ok(head)
}

fn load_all(reader: &mut Reader<impl BufRead>, keyspace: &mut Keyspace) -> Result<(), Error> {
    let (mut buffer, mut group) = (Vec::new(), Vec::with_capacity(GROUP));
    let mut arrivals = vec![Arrivals::default(); keyspace.databases()];
    while let Some(record) = reader.next_raw(&mut buffer)? {
        let Preamble { db, deadline, .. } = record.preamble;
        if db != keyspace.selected() {
            store(&mut group, &buffer, keyspace)?;
            let databases = keyspace.databases();
            if db >= databases {
                let cause = Cause::Database { db, databases };
                return Err(refusal(record.preamble, &buffer[record.key], cause));
            }
            keyspace.select(db);
        }
        if deadline.is_some_and(|deadline| keyspace.is_due_on_arrival(deadline)) {
            buffer.truncate(record.key.start);
            arrivals[db].dropped += 1;
        } else {
            group.push(record);
        }
        if group.len() == GROUP || buffer.len() > 1 << 20 {
            store(&mut group, &buffer, keyspace)?;
            buffer.clear();
            arrivals[db].declared = reader.declared_keys().unwrap_or(arrivals[db].declared);
            keyspace.expect(&mut arrivals[db]);
        }
    }
    store(&mut group, &buffer, keyspace)
}

fn store(group: &mut Vec<RawRecord>, buffer: &[u8], keyspace: &mut Keyspace) -> Result<(), Error> {
    let keys: SmallVec<[_; GROUP]> =
        group.iter().map(|record| Key::new(&buffer[record.key.clone()])).collect();
    keyspace.prefetch_keys(keys.iter().copied());
    for (RawRecord { preamble, value, .. }, &key) in group.drain(..).zip(&keys) {
        let Preamble { deadline, used, .. } = preamble;
        if !keyspace.load(key, Restored { value: value.within(buffer), deadline, used }) {
            return Err(refusal(preamble, key.bytes, Cause::DuplicateKey));
        }
    }
    Ok(())
}

#[cold]
fn refusal(preamble: Preamble, key: &[u8], cause: Cause) -> Error {
    Error { offset: preamble.start, key: Some(key.into()), cause }
}
