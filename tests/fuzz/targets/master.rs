//! A master's stream. What a replica applies, it passes on, and a replica of it ends up the same.

use ruddle::engine::Peer;
use ruddle::replication::{self, Replication};
use ruddle::resp::Input;

use super::Target;
use super::aof::{RANDOM, UNBOUNDED};
use crate::fixtures::encode;
use crate::harness::Harness;
use crate::support::contents::{Data, all_data, assert_same_data};

pub const TARGET: Target = Target { name: "master", run, seeds, mutate: None, quick_runs: 300 };

fn run(input: &[u8]) {
    let lower = input.to_ascii_lowercase();
    let mentions = |word: &str| memchr::memmem::find(&lower, word.as_bytes()).is_some();
    let Some((&choice, stream)) = input.split_first() else { return };
    if !UNBOUNDED.into_iter().any(mentions)
        && let Some((data, passed_on)) = follow(stream, 1 + usize::from(choice))
    {
        let (second, again) = follow(&passed_on, usize::MAX).expect("the first applied it");
        assert!(again == passed_on);
        if !mentions(RANDOM) {
            assert_same_data(&data, &second, "on a replica's replica");
        }
    }
}

/// The data and the stream that is passed on, unless the link breaks.
fn follow(stream: &[u8], piece_len: usize) -> Option<(Data, Vec<u8>)> {
    let Harness { mut engine, clock, .. } = Harness::configured("--replicaof 127.0.0.1 1");
    replication::with(&mut engine, Replication::start);
    let (mut follower, mut input) = (engine.start_following(Peer::default()), Input::default());
    for piece in stream.chunks(piece_len) {
        input.feed(piece);
        while engine.follow(&mut follower, &mut input, &clock).ok()? {}
        assert!(!engine.is_atomic());
    }
    Some((all_data(&mut engine.keyspace), engine.propagation.replicas.stream.take_bytes()))
}

fn seeds() -> Vec<Vec<u8>> {
    let streams = [
        "SELECT 1;SET a 1 PXAT 1;INCR a;PERSIST a;PING;REPLCONF GETACK *;PUBLISH c m;DEL a",
        "MULTI;RPUSH l a b;SELECT 2;HSET h f v;HPEXPIREAT h 5 FIELDS 1 f;EXEC;SWAPDB 0 2;MULTI;DEL l",
        "XADD x 1-1 a b;XGROUP CREATE x g 0;ZADD z 1 a;PFADD p a;PFCOUNT p;FLUSHDB;SADD s 1;EXEC",
    ];
    let with_choices = |stream: &&str| [0, 6, 255].map(|it| [vec![it], encode(stream)].concat());
    streams.iter().flat_map(with_choices).collect()
}
