//! Files that real servers wrote. `RUDDLE_RDB_CORPUS` names the folder that holds them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs};

use ruddle::keyspace::Keyspace;
use ruddle::persistence::rdb::{self, Cause, Unsupported};

use crate::support::contents::{Contents, LIMITS};
use crate::support::peers::Peer;
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply};

const DATABASES: usize = 16;

/// By database and key, the value and its deadline or -1.
type Data = BTreeMap<(usize, Vec<u8>), (Contents, i64)>;

fn data_of_peer(peer: &mut Connection) -> Data {
    let mut data = Data::new();
    for db in 0..DATABASES {
        peer.call(&["SELECT", &db.to_string()]);
        for key in peer.call(&["KEYS", "*"]).items().unwrap() {
            let key = key.bytes().unwrap();
            let deadline = peer.call(&[b"PEXPIRETIME", key]).integer().unwrap();
            data.insert((db, key.into()), (Contents::read(peer, key).sorted(), deadline));
        }
    }
    data
}

fn data_of_file(mut file: &[u8]) -> Result<Data, rdb::Error> {
    let (mut keyspace, mut data) = (Keyspace::new(DATABASES), Data::new());
    keyspace.set_now(UNIX_EPOCH.elapsed().unwrap().as_millis() as i64);
    rdb::load(&mut file, &mut keyspace, &LIMITS)?;
    for db in 0..DATABASES {
        keyspace.select(db);
        for item in keyspace.items() {
            let held = (Contents::of(item.value()).sorted(), item.deadline().unwrap_or(-1));
            data.insert((db, item.key().into()), held);
        }
    }
    Ok(data)
}

fn peer_has(peer: &mut Connection, key: Option<&[u8]>, what: &Unsupported) -> bool {
    let Some(key) = key else {
        let has_libraries = peer.call(&["FUNCTION", "LIST"]).items().is_some_and(|l| !l.is_empty());
        return *what == Unsupported::Function && has_libraries;
    };
    (0..DATABASES).any(|db| {
        peer.call(&["SELECT", &db.to_string()]);
        match (what, peer.call(&[b"TYPE", key]).text().unwrap()) {
            (Unsupported::Stream, "stream") | (Unsupported::Array, "array") => true,
            (Unsupported::VectorSet, "vectorset") => true,
            (Unsupported::FieldTtls, "hash") => {
                let fields = peer.call(&[b"HKEYS", key]);
                fields.items().unwrap().iter().any(|field| {
                    let ttl = peer.call(&[b"HTTL", key, b"FIELDS", b"1", field.bytes().unwrap()]);
                    matches!(ttl.items(), Some([Reply::Integer(0..)]))
                })
            }
            _ => false,
        }
    })
}

/// What a peer prints as it fails to load a module's value.
fn complaint(peer: Peer, dir: &str) -> String {
    let started = std::panic::catch_unwind(|| drop(Server::start(peer.server(), &["--dir", dir])));
    *started.expect_err("the peer loads the file").downcast().expect("a message with the log")
}

fn check(path: &Path) {
    let (file, folder) = (fs::read(path).unwrap(), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("dump.rdb"), &file).unwrap();
    let dir = folder.path().to_str().unwrap();
    // Valkey is the more lenient with old streams, and only Redis reads its own later versions.
    let is_later_redis = (&b"REDIS0012"[..]..b"REDIS9999").contains(&&file[..9]);
    let peer = if is_later_redis { Peer::Redis } else { Peer::Valkey };
    let loaded = data_of_file(&file);
    println!("{}: {:?}", path.display(), loaded.as_ref().map(Data::len).map_err(|e| e.to_string()));
    if let Err(rdb::Error { cause: Cause::Unsupported(Unsupported::ModuleValue(name)), .. }) =
        &loaded
    {
        return assert!(complaint(peer, dir).contains(&**name));
    }
    let server = Server::start(peer.server(), &["--dir", dir]);
    match loaded {
        Ok(data) => assert!(data == data_of_peer(&mut server.connect()), "the data differ"),
        Err(rdb::Error { cause: Cause::Unsupported(what), key, .. }) => {
            assert!(peer_has(&mut server.connect(), key.as_deref(), &what));
        }
        Err(error) => panic!("{error}"),
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_loads_as_in_a_peer_or_is_refused_for_a_type_that_it_has() {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/rdb");
    let folder = env::var_os("RUDDLE_RDB_CORPUS").map_or_else(beside, PathBuf::from);
    let pattern = format!("{}/**/*.rdb", glob::Pattern::escape(folder.to_str().unwrap()));
    let paths: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    assert!(!paths.is_empty(), "{} has no .rdb files", folder.display());
    paths.iter().for_each(|path| check(path));
}
