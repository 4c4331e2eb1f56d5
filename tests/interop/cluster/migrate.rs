//! `MIGRATE` between servers that are in no cluster.

use std::net::TcpListener;

use super::apart;
use super::replies::compare;
use crate::data::{assert_holds, data_of};
use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::cluster::{ask, tell};
use crate::support::generator::{FAMILIES, Generator, request};
use crate::support::peers::Peer;
use crate::support::process::Server;
use crate::support::wire::Reply;

/// Nothing listens on 7601, and what listens on 7602 never answers. Both sources share the targets
/// on 7600 and 7603, which wants a password.
const SCRIPT: &str = r#"
MSET a 1 b 2 c 3 taken 4
MIGRATE 127.0.0.1 7601 absent 0 1000
MIGRATE 127.0.0.1 7601 "" 0 1000 KEYS
MIGRATE 127.0.0.1 7601 a x 1000
MIGRATE 127.0.0.1 7601 a 0 x
MIGRATE 127.0.0.1 7601 a 0 1000 NOTHING
MIGRATE 127.0.0.1 7601 a 0 1000 AUTH
MIGRATE 127.0.0.1 7601 a 0 1000 AUTH2 user
MIGRATE 127.0.0.1 7601 a 0 1000 KEYS b
MIGRATE 127.0.0.1 7601 a 0 1000
MIGRATE 127.0.0.1 7602 a 0 50
MIGRATE 127.0.0.1 7600 taken 0 60000
MIGRATE 127.0.0.1 7600 a 99 60000 COPY REPLACE
MIGRATE 127.0.0.1 7603 a 0 60000
MIGRATE 127.0.0.1 7603 a 0 60000 AUTH wrong
MIGRATE 127.0.0.1 7603 a 0 60000 AUTH2 nobody secret
EXISTS a taken
MIGRATE 127.0.0.1 7603 a 0 60000 COPY REPLACE AUTH secret
MIGRATE 127.0.0.1 7603 a 0 60000 REPLACE AUTH2 default secret
MIGRATE 127.0.0.1 7600 "" 1 60000 REPLACE KEYS b absent c
MGET a b c taken
MIGRATE 127.0.0.1 7600 taken 0 60000 REPLACE
DBSIZE
COMMAND GETKEYS MIGRATE h 1 "" 0 0 AUTH KEYS KEYS a b
COMMAND GETKEYSANDFLAGS MIGRATE h 1 a 0 0 COPY
"#;

#[test]
fn replies_and_errors_agree() {
    apart(|| {
        let _silent = TcpListener::bind("127.0.0.1:7602").unwrap();
        let target = Server::start(Peer::Redis.server(), &["--port", "7600"]);
        let _guarded =
            Server::start(Peer::Redis.server(), &["--port", "7603", "--requirepass", "secret"]);
        tell(&target, "SET taken 0");
        let sources = Pair::start(&[]);
        assert_no_disagreements(&compare(SCRIPT, || sources.connect(Protocol::Resp2)));
        assert_eq!(ask(&target, "GET taken"), "4");
    });
}

#[test]
fn generated_data_goes_to_redis_and_back() {
    let (servers, mut generator) = (Pair::start(&[]), Generator::new(1, &FAMILIES));
    let mut connection = servers.ruddle.connect();
    (0..1500).for_each(|_| drop(connection.pipeline(&generator.next_step())));
    // What is left of a key's time is counted from its arrival, so deadlines move a little.
    for (db, key) in data_of(&servers.ruddle).into_keys() {
        connection.pipeline(&[request(&format!("SELECT {db}"), []), request("PERSIST", [key])]);
    }
    let data = data_of(&servers.ruddle);
    assert!(data.len() > 20);
    for (source, target) in [(&servers.ruddle, &servers.redis), (&servers.redis, &servers.ruddle)] {
        let mut connection = source.connect();
        for db in 0..crate::data::DATABASES {
            let keys = data.keys().filter(|place| place.0 == db).map(|place| place.1.clone());
            let words = format!("MIGRATE 127.0.0.1 {}  {db} 60000 KEYS", target.port());
            let replies =
                connection.pipeline(&[request(&format!("SELECT {db}"), []), request(&words, keys)]);
            assert!(!replies.iter().any(Reply::is_error), "{replies:?}");
        }
        assert_holds(target, &data, "the target");
        assert!(data_of(source).is_empty());

        tell(source, "SET timed 1 EX 1000000");
        tell(source, &format!("MIGRATE 127.0.0.1 {} timed 0 60000", target.port()));
        assert!((999_000..=1_000_000).contains(&ask(target, "TTL timed").parse().unwrap()));
        assert_eq!(ask(target, "DEL timed"), "1");
    }
}
