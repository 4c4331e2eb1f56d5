//! What a full server refuses, and how uses are counted, against Redis.

use crate::pair::{Pair, Protocol, assert_no_disagreements};

fn compare(settings: &[&str], lines: &str) {
    let servers = Pair::start(settings);
    let mut connections = servers.connect(Protocol::Resp2);
    let mut previous = "";
    let disagreement = |line| {
        let (before, line): (&str, &str) = (std::mem::replace(&mut previous, line), line);
        let replies = connections.call(&line.trim().split(' ').collect::<Vec<_>>());
        (!replies.agrees()).then(|| format!("{before};{line}\n{}", replies.show()))
    };
    assert_no_disagreements(&lines.split(';').filter_map(disagreement).collect::<Vec<_>>());
}

#[test]
fn a_full_server_refuses_the_same_commands() {
    for policy in ["noeviction", "volatile-lru"] {
        compare(
            &["--maxmemory-policy", policy],
            "SET k 1; RPUSH l a b c; CONFIG SET maxmemory 1; SET a b; GET k; INCR k; SET k; LPOP l;
            LMOVE l m LEFT LEFT; RENAME k j; COPY j k; GETEX j; SORT l ALPHA; SORT_RO l ALPHA;
            MULTI; GET j; EXEC; MULTI; DEL a; EXEC; MULTI; SET a b; GET j; EXEC; WATCH j; UNWATCH;
            PUBLISH c m; EVAL return(redis.call('get','j')) 0;
            EVAL return(redis.pcall('set','a','b')) 0; EVAL #!lua\nreturn(1) 0;
            EVAL_RO #!lua\nreturn(1) 0; FUNCTION LOAD x; SCRIPT LOAD return(1); OBJECT FREQ j;
            FLUSHALL; SET a b; CONFIG SET maxmemory 0; SET a b;
            CONFIG SET maxmemory 1; SUBSCRIBE c; PSUBSCRIBE c; SSUBSCRIBE c",
        );
    }
}

#[test]
fn the_same_commands_count_as_uses() {
    let uses = "GET k; EXISTS k; TYPE k; TTL k; TOUCH k; STRLEN k; SET k 2; SET k 3 NX; INCR k; \
        APPEND k 0; MGET k; EXPIRE k 1000; PERSIST k; GETEX k; \
        OBJECT ENCODING k; COPY k other; LPUSH k x; SETRANGE k 0 1; MSET k 1; \
        SADD k a; CLIENT NO-TOUCH ON; GET k; INCR k; TOUCH k; OBJECT IDLETIME k";
    compare(
        &["--maxmemory-policy", "allkeys-lfu", "--lfu-log-factor", "0", "--lfu-decay-time", "0"],
        &uses
            .split(';')
            .map(|line| format!("DEL k; SET k 1; {line}; OBJECT FREQ k"))
            .collect::<Vec<_>>()
            .join(";"),
    );
}
