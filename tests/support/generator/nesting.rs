//! Generated commands inside transactions and scripts.

use super::{Generator, Request, blocking, command_name, is_key_name, request, text};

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
    /// Whole steps between `MULTI` and `EXEC` or `DISCARD`. Before it, the keys of another step
    /// may be watched, which shows whether that step counts as changing them.
    pub fn next_transaction(&mut self) -> Vec<Request> {
        let mut requests = Vec::new();
        if self.dice.percent(50) {
            let mut step = self.unattended_step();
            // Those that only prepare the keys would always trip the watch.
            let watched = step.split_off(step.len() - self.dice.range(1..=step.len().min(2)));
            let keys = watched.iter().flat_map(|sent| &sent[1..]).filter(|word| is_key_name(word));
            let watch = request("WATCH absent", keys.take(4).cloned());
            requests.extend(step.into_iter().chain([watch]).chain(watched));
            requests.extend(self.dice.percent(10).then(|| request("UNWATCH", [])));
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
        let wrap = |sent: Request| {
            if sent.len() > MOST_RELAYED_WORDS || NOT_RELAYED.contains(&&*command_name(&sent)) {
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

    fn unattended_step(&mut self) -> Vec<Request> {
        loop {
            let step = self.next_step();
            if !step.iter().any(|sent| INTERACTIVE.contains(&&*command_name(sent))) {
                return step;
            }
        }
    }
}

/// The command that a request of [`Generator::next_scripted_step`] runs.
pub fn relayed(sent: &Request) -> Option<&[Vec<u8>]> {
    let is_relay = sent[0] == b"EVAL" && RELAYS.iter().any(|relay| sent[1] == relay.as_bytes());
    is_relay.then(|| &sent[3..])
}
