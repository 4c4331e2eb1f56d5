//! Several clients take turns at blocking and watching, and must hear the same from both servers.

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::process::{Server, wait_until};
use crate::support::wire::{Connection, Reply};

/// A line is a case, and semicolons separate its turns. `a CMD` runs a command on connection `a`,
/// `a> CMD` sends one and waits until it has blocked, `a+ CMD` only sends one, and `a<` reads a
/// reply. `@a` is the connection's id.
const BLOCKING: &str = "
    a> BLPOP k 0; b> BRPOP k 0; c> BLPOP k 0; d RPUSH k 1 2; a<; b<; d EXISTS k; d LPUSH k 3 4; c<
    a> BLPOP j k k 0; b> BLPOP k j 0; d MULTI; d RPUSH k 1; d RPUSH j 2; d EXEC; a<; b<
    a> BLPOP k 0; b> BZPOPMIN k 0; d SET k s; d DEL k; d ZADD k 1 m 2 n; b<; d DEL k; d RPUSH k 1; a<
    a> BLPOP j k 0; d SET j s; d RPUSH k 1; a<; d LLEN k
    a> BLMOVE j k LEFT LEFT 0; b> BRPOPLPUSH k l 0; c> BLPOP l 0; d RPUSH j 1; a<; b<; c<; d DBSIZE
    a> BLMOVE k k LEFT RIGHT 0; b> BLMOVE k k LEFT RIGHT 0; d RPUSH k 1 2 3; a<; b<; d LRANGE k 0 -1
    d SET s 1; a> BRPOPLPUSH k s 0; b> BLPOP k 0; d RPUSH k 1; a<; b<
    a> BLMPOP 0 2 j k RIGHT COUNT 2; b> BLMPOP 0 1 k LEFT COUNT 9; d RPUSH k 1 2 3 4 5; a<; b<
    a> BZMPOP 0 2 j k MAX COUNT 2; b> BZPOPMAX k 0; d ZADD k 1 x 2.5 y 3 z; a<; b<
    a> BZPOPMIN k 0; d SADD s m; d ZUNIONSTORE k 1 s; a<
    a> BLPOP k 0; d MULTI; d RPUSH k 1; d DEL k; d EXEC; d RPUSH k 2; a<
    a> BLPOP k 0; d EVAL return{redis.call('RPUSH','k',1,2),redis.call('LPOP','k')} 0; a<
    a> BLPOP k 0; d RPUSH j 1; d RENAME j k; a<
    a> BLPOP k 0; d RPUSH j 1; d COPY j k; a<
    a> BLPOP k 0; d SADD j 2 1; d SORT j STORE k; a<
    a> BLPOP k 0; d SELECT 1; d RPUSH k 1; d MOVE k 0; a<
    a> BLPOP k 0; d SELECT 1; d RPUSH k 1; d SWAPDB 1 0; a<
    a> BLPOP k 0; d FLUSHALL; d RPUSH k 1; a<
    a> BLPOP k 0; a+ LLEN k; d RPUSH k 1 2; a<; a<
    a BLPOP k 0.01; a BLMOVE k j LEFT LEFT .001; a BZPOPMIN k 1e-400; a BZMPOP 0.01 1 k MIN
    a> BLPOP k 0; b> BLMOVE k j LEFT LEFT 9; d CLIENT UNBLOCK @a ERROR; d CLIENT UNBLOCK @b; a<; b<
    d CLIENT UNBLOCK @a; d CLIENT UNBLOCK @d; d CLIENT UNBLOCK x; d CLIENT UNBLOCK x y
    d CLIENT UNBLOCK -1 timeout; d client unblock 1 ERROR more; d CLIENT UNBLOCK
    a> BLPOP k 0; d CLIENT KILL ID @a; d RPUSH k 1; d LLEN k
    a> BLPOP k 0; b WATCH k; d RPUSH k 1; a<; b MULTI; b EXEC
    a> BLMOVE j k LEFT LEFT 0; b WATCH k; d RPUSH j 1; a<; b MULTI; b EXEC
";

const TRANSACTIONS: &str = "
    a EXEC; a DISCARD; a UNWATCH; a EXEC now; a MULTI; a MULTI; a EXEC
    a MULTI; a WATCH k; a SET k 1; a EXEC; a GET k
    a MULTI; a SET k 1; a NOPE; a GET k; a EXEC; a GET k
    a MULTI; a SET k 1; a EXEC now; a EXEC; a GET k
    a MULTI; a SET k 1; a DISCARD now; a EXEC
    a MULTI; a SAVE; a SHUTDOWN; a CLIENT NOPE; a EXEC
    a MULTI; a SET k s; a INCR k; a APPEND k t; b GET k; a EXEC
    a MULTI; a SELECT 1; a SET k 1; a EXEC; a GET k; b GET k
    a WATCH k; a MULTI; a SET k 1; a RESET; a EXEC; b SET k 2; a MULTI; a EXEC
    a MULTI; a SET k 1; a QUIT; b GET k
    a MULTI; a WAITAOF 0 0 0; a BLPOP k 0; a BLMOVE k j LEFT LEFT 0; a EXEC
    a WATCH k; b SET k 1; a MULTI; a UNWATCH; a EXEC; a MULTI; a EXEC
    a WATCH k; b SET k 1; a MULTI; a NOPE; a EXEC
    a WATCH k; b SET k 1; a EXEC; a DISCARD; a MULTI; a EXEC
    a WATCH k; b SET k 1; a MULTI; a DISCARD; a MULTI; a EXEC
    a WATCH k; b EVAL redis.call('SET','k',1) 0; a MULTI; a EXEC
    a MULTI; a EVAL return(redis.call('BLPOP','k',0)) 0; a EVAL error() 0; a SET k 1; a EXEC
    a WATCH k; a SELECT 1; a SET k 1; a MULTI; a EXEC
    b SET k 1; a WATCH k; b SET k 1; a MULTI; a EXEC
    b SET k 1; a WATCH k; b SETNX k 2; b PERSIST k; b RENAME k k; a MULTI; a EXEC
    b SET k 1; a WATCH k; b FLUSHDB; a MULTI; a EXEC
    b SET j 1; a WATCH k; b FLUSHALL; b SWAPDB 0 1; a MULTI; a EXEC
    b SET k 1; a WATCH k; b SWAPDB 1 2; a MULTI; a EXEC
    b SET k 1; a WATCH k; b SWAPDB 0 1; a MULTI; a EXEC
    b SELECT 1; b SET k 1; a WATCH k; b SWAPDB 0 1; a MULTI; a EXEC
    b SET k 1 PX 1; b BLPOP j 0.01; a WATCH k; b DEL k; a MULTI; a EXEC
";

#[test]
fn blocking_agrees() {
    compare(BLOCKING);
}

#[test]
fn transactions_agree() {
    compare(TRANSACTIONS);
}

fn compare(cases: &str) {
    let (servers, mut found) = (Pair::start(&[]), Vec::new());
    for case in cases.trim().lines().map(str::trim) {
        for protocol in [Protocol::Resp2, Protocol::Resp3] {
            let heard = servers.map(|server| play(server, protocol, case));
            if !heard.agrees() {
                found.push(format!("{protocol:?}: {case}\n{}", heard.show()));
            }
        }
    }
    assert_no_disagreements(&found);
}

fn play(server: &Server, protocol: Protocol, case: &str) -> Vec<Reply> {
    let mut observer = server.connect();
    observer.say("FLUSHALL");
    let mut clients: [Connection; 4] = std::array::from_fn(|_| server.connect());
    let ids = clients.each_mut().map(|client| {
        client.say(if protocol == Protocol::Resp3 { "HELLO 3" } else { "HELLO 2" });
        client.say("CLIENT ID").integer().unwrap().to_string()
    });
    let index = |name: &str| usize::from(name.as_bytes()[0] - b'a');
    let mut blocked = || observer.info("clients")["blocked_clients"].parse::<usize>().unwrap();
    let mut heard = Vec::new();
    for turn in case.split("; ") {
        let mut words = turn.split(' ');
        let who = words.next().unwrap();
        let words: Vec<_> = words
            .map(|word| word.strip_prefix('@').map_or(word, |name| &ids[index(name)]))
            .collect();
        let (client, before) = (&mut clients[index(who)], blocked());
        if !words.is_empty() {
            client.queue(&words);
            client.flush().unwrap();
        }
        match &who[1..] {
            ">" => wait_until(turn, || blocked() > before),
            "+" => {}
            _ => heard.push(client.receive().unwrap_or_else(|error| panic!("{case}: {error}"))),
        }
    }
    assert_eq!(blocked(), 0, "{case}");
    heard
}
