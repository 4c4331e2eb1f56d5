//! Pub/sub and client-side caching: scripts for three connections, and all that each receives.

use ruddle::text::words;

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply};

/// Each line is one connection's name and its requests. `$b` is the id of connection `b`.
const PUBSUB: &[&str] = &[
    "a: UNSUBSCRIBE; PUNSUBSCRIBE; SUNSUBSCRIBE x; SUBSCRIBE x x y; PSUBSCRIBE x*; SSUBSCRIBE x
     a: GET k; CLIENT ID x; NOPE; GET; PING; PING hello; PING a b; PUBSUB NUMPAT; EXEC
     b: PSUBSCRIBE x*; SUBSCRIBE x
     c: PUBLISH x 1; PUBLISH xy 2; PUBLISH y ''; PUBLISH z 4; SPUBLISH x 5; SPUBLISH y 6
     c: PUBSUB NUMSUB x y z; PUBSUB NUMSUB; PUBSUB NUMPAT; PUBSUB CHANNELS y*; PUBSUB CHANNELS a b
     c: PUBSUB SHARDCHANNELS; PUBSUB SHARDCHANNELS y; PUBSUB SHARDNUMSUB x y; PUBSUB NOPE
     c: COMMAND GETKEYS SPUBLISH a b
     a: UNSUBSCRIBE x z; UNSUBSCRIBE; UNSUBSCRIBE; PUNSUBSCRIBE; GET k; SUNSUBSCRIBE; GET k
     b: RESET; GET k
     c: PUBLISH x 1; PUBSUB CHANNELS; PUBSUB NUMPAT",
    "a: MULTI; SSUBSCRIBE x; SUBSCRIBE x; PING; GET k; PUBLISH x own; EXEC; PUBLISH x again",
    "a: PSUBSCRIBE *
     b: SUBSCRIBE ''; PSUBSCRIBE ''
     c: PUBLISH '' empty; PUBSUB CHANNELS *; PUBSUB CHANNELS",
    "a: SUBSCRIBE x
     b: CLIENT KILL TYPE pubsub SKIPME yes ID $b; CLIENT KILL TYPE normal ID $a",
    "a: SUBSCRIBE __keyspace@0__:k __keyevent@0__:lpush __keyevent@1__:del
     b: CONFIG SET notify-keyspace-events Kl; LPUSH k a; DEL k
     b: CONFIG SET notify-keyspace-events A; LPUSH k a; DEL k
     b: CONFIG SET notify-keyspace-events KEA; LPUSH k a; MOVE k 1; SELECT 1; DEL k; GET k
     b: CONFIG GET notify-keyspace-events; CONFIG SET notify-keyspace-events q
     b: CONFIG SET notify-keyspace-events mEcontadg; CONFIG GET notify-keyspace-events
     b: CONFIG SET notify-keyspace-events ''",
];

const TRACKING: &[&str] = &[
    "a: CLIENT TRACKING x; CLIENT TRACKING ON x; CLIENT TRACKING ON REDIRECT; CLIENT GETREDIR
     a: CLIENT TRACKING ON REDIRECT 999999; CLIENT TRACKING ON REDIRECT x; CLIENT TRACKINGINFO
     a: CLIENT TRACKING ON REDIRECT $b REDIRECT $b; CLIENT TRACKING ON PREFIX a; CLIENT CACHING YES
     a: CLIENT TRACKING ON BCAST OPTIN; CLIENT TRACKING ON OPTIN OPTOUT
     a: CLIENT TRACKING ON BCAST PREFIX a PREFIX b PREFIX ab; CLIENT TRACKING ON OPTIN NOLOOP
     a: CLIENT CACHING NO; CLIENT CACHING x; CLIENT CACHING YES; CLIENT TRACKINGINFO
     a: CLIENT TRACKING ON OPTOUT; CLIENT TRACKING ON BCAST; CLIENT TRACKING ON; CLIENT CACHING YES
     a: CLIENT GETREDIR; CLIENT TRACKING OFF; CLIENT TRACKING ON BCAST PREFIX bc
     a: CLIENT TRACKING ON BCAST PREFIX b; CLIENT TRACKING ON BCAST; CLIENT TRACKINGINFO
     a: CLIENT TRACKING ON BCAST PREFIX z; CLIENT TRACKING ON; RESET; CLIENT TRACKINGINFO",
    "a: CLIENT TRACKING ON; GET k; MGET l m; HGET h f; GETEX w; SET own 1; GET own; SET own 2
     b: GET k; SET k 1; SET k 2; MSET l 1 m 1; HSET h f 1; SET w 1; SET own 3
     a: GET k; HGETALL h; LLEN k; MULTI; GET l; SET l 2; GET l; GET m; EXEC
     b: SELECT 1; SET k 1; SELECT 0; EXPIRE h 100; RENAME l m
     a: GET k
     b: FLUSHALL; SET k 1; FLUSHDB
     a: GET k; CLIENT TRACKING OFF
     b: SET k 1",
    r#"a: CLIENT TRACKING ON; EVAL "return redis.call('GET', 'k')" 1 unread
     a: EVAL_RO "return redis.call('GET', 'l')" 1 unread
     b: MSET k 1 unread 1; EVAL "return redis.call('SET', 'l', 1)" 0
     c: CLIENT TRACKING ON OPTIN; CLIENT CACHING YES
     c: CLIENT CACHING YES; EVAL "redis.call('GET', 'k') return redis.call('GET', 'l')" 0; GET m
     b: MSET k 2 l 2 m 2"#,
    "a: CLIENT TRACKING ON NOLOOP; GET k; GET l; SET k 1
     b: SET k 2; SET l 2",
    "a: CLIENT TRACKING ON OPTIN; GET k; CLIENT CACHING YES; GET l; GET m
     a: CLIENT CACHING YES; MULTI; GET n; GET o; EXEC; GET p; CLIENT CACHING YES; PING; GET q
     c: CLIENT TRACKING ON OPTOUT; GET k; CLIENT CACHING NO; GET l; GET m
     b: MSET k 1 l 1 m 1 n 1 o 1 p 1 q 1",
    "a: CLIENT TRACKING ON BCAST PREFIX a: PREFIX b: NOLOOP
     c: CLIENT TRACKING ON BCAST
     b: MSET b:2 1 a:2 1 a:1 1 other 1
     b: MULTI; INCR a:1; INCR a:1; DEL a:2; EXEC
     a: SET a:1 own
     c: SET a:1 own",
    "b: SUBSCRIBE __redis__:invalidate
     a: CLIENT TRACKING ON REDIRECT $b; GET k; GET l
     c: SET k 1; FLUSHALL
     c: CLIENT TRACKING ON BCAST REDIRECT $b
     a: MSET x 1 y 1",
];

#[test]
fn subscribers_receive_the_same() {
    compare(PUBSUB);
}

#[test]
fn tracking_clients_receive_the_same() {
    compare(TRACKING);
}

fn compare(scripts: &[&str]) {
    let (servers, mut found) = (Pair::start(&[]), Vec::new());
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        for script in scripts {
            let heard = servers.map(|server| play(server, protocol, script));
            for (line, (redis, ruddle)) in script.lines().zip(heard.redis.iter().zip(&heard.ruddle))
            {
                if redis != ruddle {
                    found.push(format!("{protocol:?} {line}\n{}", Pair { redis, ruddle }.show()));
                }
            }
        }
    }
    assert_no_disagreements(&found);
}

/// For each line, what each connection received.
fn play(server: &Server, protocol: Protocol, script: &str) -> Vec<[Vec<Reply>; 3]> {
    let mut connections = [(); 3].map(|()| server.connect());
    let ids = connections.each_mut().map(|connection| {
        connection.say("FLUSHALL");
        connection.say(if protocol == Protocol::Resp3 { "HELLO 3" } else { "HELLO 2" });
        connection.say("CLIENT ID").integer().expect("an id").to_string()
    });
    let play_line = |line: &str| {
        let (name, requests) = line.trim().split_once(": ").expect("a connection's name");
        let sender = "abc".find(name).expect("one of three");
        for request in requests.replace("$a", &ids[0]).replace("$b", &ids[1]).split("; ") {
            connections[sender].queue(&words::split(request.as_bytes()).unwrap());
        }
        let mut heard = [(); 3].map(|()| Vec::new());
        // Redis broadcasts after it has run all that it has read, hence the second round.
        for index in [sender, 0, 1, 2] {
            heard[index].extend(drain(&mut connections[index]));
        }
        heard
    };
    let heard = script.lines().map(play_line).collect();
    connections.iter_mut().for_each(|connection| _ = connection.say("RESET"));
    heard
}

/// All that comes before the answer to a ping, whose form depends on the connection's state.
fn drain(connection: &mut Connection) -> Vec<Reply> {
    connection.queue(&["PING", "drained"]);
    connection.flush().expect("the connection is open");
    let is_end = |reply: &Reply| {
        reply.items().and_then(<[_]>::last).unwrap_or(reply).text() == Some("drained")
    };
    let replies = std::iter::repeat_with(|| connection.receive().expect("a reply"));
    replies.take_while(|reply| !is_end(reply)).collect()
}
