//! Files that real servers wrote. `RUDDLE_RDB_CORPUS` names the folder that holds them.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs};

use ruddle::keyspace::Keyspace;
use ruddle::persistence::rdb::{self, Cause, Unsupported};

use crate::data::{DATABASES, Data, assert_holds, data_of, folder_with};
use crate::support::contents::{Contents, LIMITS};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle};
use crate::support::wire::{Connection, Reply};

fn data_of_file(mut file: &[u8]) -> Result<Data, rdb::Error> {
    let (mut keyspace, mut data) = (Keyspace::new(DATABASES), Data::new());
    keyspace.set_now(UNIX_EPOCH.elapsed().unwrap().as_millis() as i64);
    rdb::load(&mut file, &mut keyspace, &LIMITS)?;
    while keyspace.expire_some_fields() {}
    for db in 0..DATABASES {
        keyspace.select(db);
        for item in keyspace.items() {
            let held = (Contents::of(item.value()).sorted(), item.deadline().unwrap_or(-1));
            data.insert((db, item.key().into()), held);
        }
    }
    Ok(data)
}

/// The name and code of each function library, sorted.
fn libraries_of(server: &Server) -> Vec<[Vec<u8>; 2]> {
    let mut connection = server.connect();
    connection.say("HELLO 3");
    let listed = connection.say("FUNCTION LIST WITHCODE");
    let pair = |library: &Reply| {
        ["library_name", "library_code"]
            .map(|name| library.field(name).unwrap().bytes().unwrap().into())
    };
    let mut libraries: Vec<_> = listed.items().unwrap().iter().map(pair).collect();
    libraries.sort();
    libraries
}

fn peer_has(peer: &mut Connection, key: &[u8], what: &Unsupported) -> bool {
    (0..DATABASES).any(|db| {
        peer.call(&["SELECT", &db.to_string()]);
        matches!(
            (what, peer.call(&[b"TYPE", key]).text().unwrap()),
            (Unsupported::Array, "array") | (Unsupported::VectorSet, "vectorset")
        )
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
        Ok(data) => {
            assert_holds(&server, &data, "the peer");
            let head = rdb::load(&mut &file[..], &mut Keyspace::new(DATABASES), &LIMITS).unwrap();
            let libraries =
                head.libraries.into_iter().map(|(name, code)| [name.to_vec(), code.to_vec()]);
            assert_eq!(libraries.collect::<Vec<_>>(), libraries_of(&server));
        }
        Err(rdb::Error { cause: Cause::Unsupported(what), key, .. }) => {
            assert!(peer_has(&mut server.connect(), &key.expect("a key"), &what));
        }
        Err(error) => panic!("{error}"),
    }
}

fn check_log(path: &Path) {
    let name = if path.is_dir() { "appendonlydir" } else { "appendonly.aof" };
    let is_valkeys = path.file_name().unwrap().as_encoded_bytes().starts_with(b"valkey");
    let peer = if is_valkeys { Peer::Valkey } else { Peer::Redis };
    let [theirs, ours] = [(); 2].map(|()| folder_with(path, name));
    let peer = Server::start_in(peer.server(), theirs.path(), &["--appendonly", "yes"]);
    let (data, mut server) = (data_of(&peer), Server::start_in(ruddle(), ours.path(), &[]));
    println!("{}: {} keys", path.display(), data.len());
    assert_holds(&server, &data, "Ruddle");
    server.restart();
    assert_holds(&server, &data, "Ruddle, restarted");
    assert_eq!(libraries_of(&server), libraries_of(&peer));
}

fn corpus(names: &str) -> Vec<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/rdb");
    let folder = env::var_os("RUDDLE_RDB_CORPUS").map_or_else(beside, PathBuf::from);
    let pattern = format!("{}/**/{names}", glob::Pattern::escape(folder.to_str().unwrap()));
    let paths: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    assert!(!paths.is_empty(), "{} has no {names}", folder.display());
    paths
}

#[test]
#[ignore = "needs the corpus"]
fn every_file_loads_as_in_a_peer_or_is_refused_for_a_type_that_it_has() {
    corpus("*.rdb").iter().for_each(|path| check(path));
}

#[test]
#[ignore = "needs the corpus"]
fn every_log_loads_as_in_a_peer() {
    let (mut logs, folders) = (corpus("*.aof"), corpus("*appendonlydir"));
    logs.retain(|file| !folders.iter().any(|folder| file.starts_with(folder)));
    logs.iter().chain(&folders).for_each(|path| check_log(path));
}
