//! The same scripts and libraries on Redis and on Ruddle. The `.txt` files hold one to a line.

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::peers::Peer;
use crate::support::process::{self, Server};
use crate::support::wire::{self, Reply};

type Request = Vec<Vec<u8>>;

fn request(words: &[&str]) -> Request {
    words.iter().map(|word| word.as_bytes().to_vec()).collect()
}

fn line(text: &str) -> Request {
    ruddle::text::words::split(text.as_bytes()).unwrap()
}

fn eval(script: &str) -> Request {
    request(&["EVAL", script, "2", "k1", "k2", "a1"])
}

fn compare(requests: &[Request]) {
    let mut found = Vec::new();
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let servers = Pair::start(&[]);
        for (sent, replies) in requests.iter().zip(servers.connect(protocol).pipeline(requests)) {
            if !replies.agrees() {
                found.push(format!("{protocol:?} {}\n{}", wire::show(sent), replies.show()));
            }
        }
    }
    assert_no_disagreements(&found);
}

#[test]
fn scripts_give_the_same_results_and_errors() {
    let scripts = include_str!("scripts.txt").lines();
    let variants = scripts.flat_map(|text| [text.into(), format!("redis.setresp(3)\n\n{text}")]);
    compare(&variants.map(|script: String| eval(&script)).collect::<Vec<_>>());
}

#[test]
fn replies_become_the_same_lua_values() {
    const SHOW: &str = "local function show(v)
        if type(v) ~= 'table' then return type(v) .. ':' .. tostring(v) end
        local parts = {}
        for key, value in pairs(v) do parts[#parts + 1] = show(key) .. '=' .. show(value) end
        table.sort(parts)
        return '{' .. table.concat(parts, ',') .. '}'
      end
      redis.setresp(table.remove(ARGV, 1))
      local reply = redis.pcall(unpack(ARGV))
      return {show(reply), reply}";
    let setup = ["SET s text", "RPUSH l a b", "HSET h f v", "SADD t m", "ZADD z 1.5 m inf n"];
    let commands = "PING; GET s; GET none; MGET s none s; STRLEN s; INCR s; GET l; TYPE h; \
        LRANGE l 0 -1; LRANGE none 0 -1; LPOP none 2; BLPOP none 0; HGETALL h; HGETALL none; \
        SMEMBERS t; ZSCORE z m; ZSCORE z n; ZRANGE z 0 -1 WITHSCORES; ZMSCORE z none m; \
        SSCAN t 0; INCRBY n 0; LCS s s; ECHO ''; SET s text NX; TTL none";
    let mut requests = Vec::from(setup.map(line));
    for command in commands.split(';') {
        for version in ["2", "3"] {
            requests.push([request(&["EVAL", SHOW, "0", version]), line(command)].concat());
        }
    }
    compare(&requests);
}

#[test]
fn numbers_keep_their_digits_in_both_directions() {
    let numbers = "0 1 0.1 3.99 1/3 3e6 1e15 1e16 1e17 1e20 1e-7 1.5e300 1234567890123456 \
                   1800000000123*4096+7 2^53 2^53+2 2^62 2^63 math.huge";
    let signed = numbers.split_whitespace().flat_map(|text| [text.into(), format!("-({text})")]);
    let script =
        |n: String| format!("local n = {n} return {{redis.call('echo', n), n, {{double = n}}}}");
    compare(&signed.map(|number| eval(&script(number))).collect::<Vec<_>>());
}

#[test]
fn headers_and_arguments_are_judged_alike() {
    let headers = "|#!lua|#!LUA|#!|#!other|#!lua a=b|#!lua flags=|#!lua flags=x|#!lua \"a|\
        #!lua flags=no-writes|#!lua flags=no-writes,|#!lua flags=allow-oom,no-cluster flags=no-writes|\
        #!lua flags=allow-stale,allow-cross-slot-keys|#!lua name=l";
    let bodies = [
        "",
        "\nreturn 1",
        "\nreturn redis.call('del', 'k')",
        "\nreturn redis.call('publish', 'c', 1)",
    ];
    let mut requests = Vec::new();
    for script in headers.split('|').flat_map(|header| bodies.map(|body| [header, body].concat())) {
        requests.extend(["EVAL", "EVAL_RO"].map(|name| request(&[name, &script, "0"])));
        requests.push(request(&["SCRIPT", "LOAD", &script]));
    }
    let commands = "EVAL 1 -1; EVAL 1 1; EVAL 1 x; EVALSHA a x; SCRIPT LOAD 'return 1'; \
        EVALSHA @ x; EVALSHA @ 0; EVALSHA_RO @ 1 k; SCRIPT EXISTS @ a; SCRIPT FLUSH x; \
        SCRIPT FLUSH SYNC x; SCRIPT FLUSH ASYNC; EVALSHA @ 0; SCRIPT KILL; FUNCTION KILL; \
        SCRIPT nope; FCALL f x; FUNCTION LOAD x y; \
        FUNCTION DELETE x; FUNCTION FLUSH x; FUNCTION FLUSH x y; FUNCTION LIST x; \
        FUNCTION LIST LIBRARYNAME; FUNCTION LIST WITHCODE WITHCODE; FUNCTION RESTORE x; \
        FUNCTION RESTORE x y; FUNCTION RESTORE x y z";
    let commands = commands.replace('@', "E0E1F9FABFC9D4800C877A703B823AC0578FF8DB");
    requests.extend(commands.split(';').map(line));
    compare(&requests);
}

#[test]
fn libraries_load_and_run_alike() {
    let headers = "|#!lua|#!other name=a|#!lua name=a b|#!lua name=a name=b|#!lua name=a-b|\
                   #!lua name=|#!lua \"|#!LUA NAME=z";
    let with_header = |header| format!("{header}\nredis.register_function('z', function() end)");
    let bodies = include_str!("libraries.txt").lines().map(|body| format!("#!lua name=l\n{body}"));
    let uses = "FCALL f 1 k a; FCALL F 1 k; FCALL_RO f 1 k; FCALL f x; FCALL f -1; FCALL f 1; \
                FUNCTION LIST LIBRARYNAME L WITHCODE; FUNCTION STATS";
    let mut requests = Vec::new();
    for source in headers.split('|').map(with_header).chain(bodies) {
        requests.push(request(&["FUNCTION", "LOAD", &source]));
        requests.push(request(&["FUNCTION", "LOAD", "REPLACE", &source]));
        requests.extend(uses.split(';').map(line));
    }
    compare(&requests);
}

#[test]
fn dumped_libraries_pass_both_ways_under_each_policy() {
    for peer in Peer::ALL {
        let servers = [peer.server(), process::ruddle()].map(|program| Server::start(program, &[]));
        let mut outcomes = Vec::new();
        for [from, to] in [[0, 1], [1, 0]] {
            let [mut from, mut to] = [from, to].map(|index| servers[index].connect());
            for (connection, name, function) in [(&mut from, "a", "f"), (&mut to, "b", "g")] {
                let code = format!(
                    "#!lua name={name}\nredis.register_function('{function}', function() return 7 end)"
                );
                connection.say("FUNCTION FLUSH");
                connection.call(&["FUNCTION", "LOAD", &code]);
            }
            let payload = from.say("FUNCTION DUMP");
            outcomes.push(["APPEND", "APPEND", "REPLACE", "FLUSH"].map(|policy| {
                let restore = [
                    b"FUNCTION".as_slice(),
                    b"RESTORE",
                    payload.bytes().unwrap(),
                    policy.as_bytes(),
                ];
                (to.call(&restore).is_error(), to.say("FCALL f 0"), to.say("FCALL g 0").is_error())
            }));
        }
        let expected = [(false, false), (true, false), (false, false), (false, true)]
            .map(|(refused, dropped)| (refused, Reply::Integer(7), dropped));
        assert!(outcomes.iter().all(|outcome| *outcome == expected), "{peer:?}: {outcomes:?}");
    }
}
