//! Statistics, the slow log, `MONITOR` and `DEBUG` beside Redis's.

use std::collections::BTreeMap;

use ruddle::text::words;

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::wire::{Connection, Reply};
use crate::transcript::{QUIT, disagreement};

const WITH_DEBUG: &[&str] = &["--enable-debug-command", "yes"];

/// Commands that succeed, fail and are refused, alone and nested.
const SESSION: &str = r#"SET a "\x00\a\b\t\n\r \"'\\\x7f\xff";LPUSH a 1;GET;nope;CONFIG nope;CONFIG GET
    AUTH x;AUTH u p;HELLO 2 AUTH default p SETNAME me;CONFIG SET masterauth x timeout 0
    MULTI;SET b 1;SELECT 1;MONITOR;INCRBY b x;EXEC;MULTI;GET;EXEC;SELECT 0;EXEC
    EVAL "redis.call('select', 2) return redis.call('get', 'x')" 0
    EVAL "return redis.call('lpush', 'a', 1)" 0;EVAL "return redis.pcall('get')" 0
    EVAL "redis.pcall('lpush', 'a', 1)" 0;EVAL "return {{err = 'MINE x'}}" 0;EVAL "error('x')" 0
    EVAL "return {err = 'oneword'}" 0;MULTI;EVAL "return 1" 0;EXEC;BLPOP l 0.001
    CONFIG SET slowlog-entry-max-argc 3 slowlog-entry-max-string-len 4;DEL aaaaaaa b c d;DEL aaaa b"#;

fn play(connections: &mut Pair<Connection>, lines: &str) {
    for line in lines.split([';', '\n']) {
        connections.call(&words::split(line.as_bytes()).unwrap());
    }
}

#[track_caller]
fn assert_agree<T: PartialEq + std::fmt::Debug>(pair: Pair<T>) {
    assert!(pair.agrees(), "\n{}", pair.show());
}

#[test]
fn calls_failures_and_errors_are_counted_alike() {
    let servers = Pair::start(&[]);
    let mut connections = servers.connect(Protocol::Resp2);
    play(&mut connections, "CONFIG RESETSTAT");
    play(&mut connections, SESSION);
    for section in ["commandstats", "errorstats"] {
        assert_agree(connections.map_mut(|connection| {
            let is_count = |part: &&str| part.contains("calls=") || part.starts_with("count=");
            let counts = |line: &str| line.split(',').filter(is_count).collect::<String>();
            let lines = connection.info(section).into_iter();
            let lines: BTreeMap<_, _> = lines.map(|(name, line)| (name, counts(&line))).collect();
            assert!(lines.len() > 3);
            lines
        }));
    }
}

#[test]
fn the_slow_log_has_the_same_entries() {
    let servers = Pair::start(&["--slowlog-log-slower-than", "0"]);
    let mut connections = servers.connect(Protocol::Resp2);
    play(&mut connections, "SLOWLOG RESET");
    play(&mut connections, SESSION);
    assert_agree(connections.call(&["SLOWLOG", "GET", "-1"]).map(|reply| {
        let entries = reply.items().unwrap().iter().map(|entry| entry.items().unwrap());
        entries.map(|entry| (entry[3].clone(), entry[5].clone())).collect::<Vec<_>>()
    }));
}

#[test]
fn monitors_are_told_the_same() {
    let servers = Pair::start(&[]);
    let (mut monitors, mut clients) =
        (servers.connect(Protocol::Resp3), servers.connect(Protocol::Resp2));
    assert_agree(monitors.call(&["MONITOR"]));
    assert_agree(monitors.call(&["GET", "k"]));
    play(&mut clients, SESSION);
    play(&mut clients, "ECHO end");
    assert_agree(monitors.map_mut(|monitor| {
        let lines =
            std::iter::repeat_with(|| monitor.receive().unwrap().text().unwrap().to_owned());
        let without_time_and_port = |line: String| {
            let (source, words) = line.split_once(" [").unwrap().1.split_once(']').unwrap();
            format!("{}{words}", source.split(':').next().unwrap())
        };
        lines
            .take_while(|line| !line.ends_with("\"end\""))
            .map(without_time_and_port)
            .collect::<Vec<_>>()
    }));
}

#[test]
fn replies_and_refusals_agree() {
    const LINES: &str = r#"SLOWLOG GET -2;SLOWLOG GET x;SLOWLOG GET 1 2;SLOWLOG GET 0;SLOWLOG RESET
        LATENCY LATEST;LATENCY GRAPH x;LATENCY HISTORY x;LATENCY RESET x;LATENCY HISTOGRAM nope
        CLIENT PAUSE x;CLIENT PAUSE -1;CLIENT PAUSE x y;CLIENT PAUSE 1 ALL x;CLIENT PAUSE 0 write
        CLIENT PAUSE 9223372036854775807;CLIENT UNPAUSE;LOLWUT VERSION x
        CONFIG SET latency-tracking-info-percentiles "1 101"
        CONFIG SET latency-tracking-info-percentiles x
        CONFIG SET latency-tracking-info-percentiles "0 99.123456789 100.0"
        CONFIG GET latency-tracking-info-percentiles
        DEBUG nope;DEBUG SLEEP;DEBUG SLEEP x;DEBUG OBJECT k;DEBUG ERROR "A b";DEBUG PROTOCOL x
        DEBUG POPULATE x;DEBUG POPULATE 1 p -1;DEBUG POPULATE 2 p 10;DEBUG POPULATE 3 p 3
        DEBUG POPULATE 1;MGET p:1 p:2 key:0;DEBUG DIGEST-VALUE nope;DEBUG PROTOCOL push"#;
    const TYPES: &str = "string integer double bignum null array set map verbatim true false";
    let servers = Pair::start(WITH_DEBUG);
    let samples = TYPES.split(' ').map(|name| format!("DEBUG PROTOCOL {name}\r\n"));
    let lines = LINES.replace([';', '\n'], "\r\n") + "\r\n" + &samples.collect::<String>();
    let found = ["2", "3"].into_iter().filter_map(|version| {
        let input = [format!("HELLO {version}\r\n{lines}").as_bytes(), QUIT].concat();
        disagreement(&servers, version, &input)
    });
    assert_no_disagreements(&found.collect::<Vec<_>>());
}

#[test]
fn digests_agree_and_survive_a_reload() {
    const WRITES: &str = "SET s text;SET n 12;EXPIRE n 1000;SETRANGE big 100000 x;RPUSH l a 1 a
        SADD i 1 2 3;SADD t a b;ZADD z 1.5 a 2 b -inf c 1e30 d 0.1 e;HSET h a 1 b two
        HEXPIRE h 1000 FIELDS 1 a;XADD x 1-2 f v g 3;XADD x 3-0 f w;SELECT 3;SET s other";
    for limit in ["128", "0"] {
        let servers = Pair::start(WITH_DEBUG);
        let mut connections = servers.connect(Protocol::Resp2);
        for kind in ["hash", "set", "zset"] {
            play(&mut connections, &format!("CONFIG SET {kind}-max-listpack-entries {limit}"));
        }
        let mut digests = vec![];
        for write in WRITES.split([';', '\n']) {
            play(&mut connections, write);
            let all = connections.call(&["DEBUG", "DIGEST"]);
            assert!(all.agrees(), "after {write}\n{}", all.show());
            digests.push(all.ruddle);
        }
        assert_ne!(digests.first(), digests.last());
        assert_agree(connections.call(&["DEBUG", "DIGEST-VALUE", "s", "nope"]));
        assert_eq!(connections.ruddle.say("DEBUG RELOAD"), Reply::ok());
        assert_eq!(Some(connections.ruddle.say("DEBUG DIGEST")), digests.pop());
    }
}
