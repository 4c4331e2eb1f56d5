//! All that a server holds, and copies of its files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::contents::Contents;
use crate::support::process::{Server, files_in};
use crate::support::wire::quote;

pub const DATABASES: usize = 16;

/// By database and key, the value and its deadline or -1.
pub type Data = BTreeMap<(usize, Vec<u8>), (Contents, i64)>;

pub fn data_of(server: &Server) -> Data {
    let (mut connection, mut data) = (server.connect(), Data::new());
    for db in 0..DATABASES {
        connection.call(&["SELECT", &db.to_string()]);
        for key in connection.call(&["KEYS", "*"]).items().unwrap() {
            let key = key.bytes().unwrap();
            let deadline = connection.call(&[b"PEXPIRETIME", key]).integer().unwrap();
            let contents = Contents::read(&mut connection, key).sorted();
            data.insert((db, key.into()), (contents, deadline));
        }
    }
    data
}

#[track_caller]
pub fn assert_holds(server: &Server, expected: &Data, context: &str) {
    assert_same(&data_of(server), expected, context);
}

#[track_caller]
pub fn assert_same(found: &Data, expected: &Data, context: &str) {
    for place @ (db, key) in expected.keys().chain(found.keys()) {
        let (expected, found) = (expected.get(place), found.get(place));
        if expected == found {
            continue;
        }
        let [one, other] = [expected, found].map(|held| format!("{held:?}"));
        let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
        let brief = |held| {
            format!("{held:?}")
                .chars()
                .skip(shared.saturating_sub(200))
                .take(400)
                .collect::<String>()
        };
        panic!(
            "{context}: {} in database {db}\nexpected {}\nfound    {}",
            quote(key),
            brief(expected),
            brief(found),
        );
    }
}

/// A new folder with a copy of a file or directory, under `name`.
pub fn folder_with(original: &Path, name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join(name);
    // Unlike `fs::copy`, this does not carry over a mode that forbids writing.
    let copy_file = |from: &Path, to: &Path| fs::write(to, fs::read(from).unwrap()).unwrap();
    if original.is_dir() {
        fs::create_dir(&copy).unwrap();
        for file in files_in(original) {
            copy_file(&file, &copy.join(file.file_name().unwrap()));
        }
    } else {
        copy_file(original, &copy);
    }
    folder
}
