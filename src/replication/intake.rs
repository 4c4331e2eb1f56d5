//! Reading a master's snapshot, away from the data that it is to replace.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::BufRead;

use crate::config::Config;
use crate::engine::limits_of;
use crate::keyspace::{ExpiryMode, Keyspace};
use crate::persistence::{bookmark, rdb};

pub struct Intake {
    pub keyspace: Keyspace,
    /// The database that the stream after the snapshot has selected.
    pub db: usize,
}

pub fn load(input: &mut impl BufRead, config: &Config, now: i64) -> Result<Intake, rdb::Error> {
    let mut keyspace = Keyspace::configured(config);
    keyspace.set_now(now);
    // Only the master decides that a key has expired.
    keyspace.set_expiry_mode(ExpiryMode::Ignore);
    let head = rdb::load(input, &mut keyspace, &limits_of(config))?;
    Ok(Intake { keyspace, db: stream_db(&head, config)? })
}

/// Reads the whole snapshot and keeps only a hash of each key, to learn whether [`load`] would take
/// it. Should two hashes meet by chance, the next attempt has another `salt`.
pub fn check(input: &mut impl BufRead, config: &Config, salt: u64) -> Result<(), rdb::Error> {
    let mut reader = rdb::Reader::new(input, &limits_of(config))?;
    let (hasher, mut hashes) = (BuildHasherDefault::<DefaultHasher>::new(), Vec::new());
    for record in reader.by_ref() {
        let record = record?;
        hashes.push(hasher.hash_one((salt, check_db(record.db, config)?, record.key)));
    }
    hashes.sort_unstable();
    if !hashes.is_sorted_by(|one, next| one < next) {
        return Err(rdb::Error { offset: 0, key: None, cause: rdb::Cause::DuplicateKey });
    }
    stream_db(reader.head(), config).map(drop)
}

fn stream_db(head: &rdb::Head, config: &Config) -> Result<usize, rdb::Error> {
    check_db(bookmark::of(head).map_or(0, |bookmark| bookmark.db), config)
}

fn check_db(db: usize, &Config { databases, .. }: &Config) -> Result<usize, rdb::Error> {
    let cause = rdb::Cause::Database { db, databases };
    if db < databases { Ok(db) } else { Err(rdb::Error { offset: 0, key: None, cause }) }
}
