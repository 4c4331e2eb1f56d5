//! Generated commands inside transactions and scripts.

use super::{Generator, Request, blocking, command_name, is_key_name, is_keyword, request, text};

/// Each runs its arguments as a command.
const RELAYS: [&str; 4] = [
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.call(unpack(ARGV))",
    "redis.setresp(3) return redis.pcall(unpack(ARGV))",
];
/// Their replies must be seen before the next request can go.
const INTERACTIVE: [&str; 5] = ["spop", "scan", "hscan", "sscan", "zscan"];
/// In a script, `SELECT` does not last and `LCS`'s map loses its order. The others are judged by
/// a plain query's reply.
const NOT_RELAYED: [&str; 7] =
    ["select", "lcs", "object", "randomkey", "srandmember", "hrandfield", "zrandmember"];
/// Fewer than Lua can unpack.
const MOST_RELAYED_WORDS: usize = 1000;

impl Generator {
    /// A step whose every command has its keys watched, to show whether it counts as a change.
    pub fn next_watched_step(&mut self) -> Vec<Request> {
        let probe = |sent| [watch(&sent), sent, request("MULTI", []), request("EXEC", [])];
        self.watchable_step().into_iter().flat_map(probe).collect()
    }

    /// Whole steps between `MULTI` and `EXEC` or `DISCARD`, which another step may doom.
    pub fn next_transaction(&mut self) -> Vec<Request> {
        let mut requests = Vec::new();
        if self.dice.percent(40) {
            requests = self.watchable_step();
            requests.splice(..0, requests.first().map(watch));
            requests.extend(self.dice.percent(20).then(|| request("UNWATCH", [])));
        }
        requests.push(request("MULTI", []));
        for _ in 0..self.dice.range(0..4) {
            requests.extend(self.nested_step());
        }
        requests.push(request(if self.dice.percent(10) { "DISCARD" } else { "EXEC" }, []));
        requests
    }

    /// A step whose commands each go through `redis.call` or `redis.pcall`.
    pub fn next_scripted_step(&mut self) -> Vec<Request> {
        let relay = text(self.dice.pick(&RELAYS));
        let speaks_resp3 = relay.starts_with(b"redis.setresp(3)");
        let wrap = |sent: Request| {
            let name = command_name(&sent);
            // A map loses its order in Lua.
            let is_map = ["xinfo", "xread", "xreadgroup"].contains(&&*name) && speaks_resp3;
            if sent.len() > MOST_RELAYED_WORDS || NOT_RELAYED.contains(&&*name) || is_map {
                return sent;
            }
            request("EVAL", [relay.clone(), text(0)].into_iter().chain(sent))
        };
        self.nested_step().into_iter().map(wrap).collect()
    }

    fn nested_step(&mut self) -> Vec<Request> {
        if self.dice.percent(20) {
            blocking::run_nested(self);
        }
        self.unattended_step()
    }

    /// When `BITFIELD ... OVERFLOW FAIL` only lengthens a string, Redis counts that as no change.
    fn watchable_step(&mut self) -> Vec<Request> {
        let mut step = self.unattended_step();
        let may_fail = |sent: &Request| sent.iter().any(|word| is_keyword(word, "FAIL"));
        step.retain(|sent| command_name(sent) != "bitfield" || !may_fail(sent));
        step
    }

    fn unattended_step(&mut self) -> Vec<Request> {
        loop {
            let step = self.next_step();
            if !step.iter().any(|sent| INTERACTIVE.contains(&&*command_name(sent))) {
                return step;
            }
        }
    }
}

fn watch(sent: &Request) -> Request {
    request("WATCH absent", sent[1..].iter().filter(|word| is_key_name(word)).take(4).cloned())
}

/// The command that a request of [`Generator::next_scripted_step`] runs.
pub fn relayed(sent: &Request) -> Option<&[Vec<u8>]> {
    let is_relay = sent[0] == b"EVAL" && RELAYS.iter().any(|relay| sent[1] == relay.as_bytes());
    is_relay.then(|| &sent[3..])
}
