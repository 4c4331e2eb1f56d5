//! Random lines for a session, from the syntax that `COMMAND DOCS` gives, so that a new command is
//! fuzzed as soon as it has a row.

use std::sync::LazyLock;

use rand::prelude::*;
use ruddle::commands::TABLE;

use crate::harness::Harness;
use crate::support::wire::Reply;

const KEYS: &str = "other absent string list set sorted-set hash stream geo";
const TEXTS: &str = "a a a b b c g 1 2 '' * a* @x9 @x70 @x600 @x33000 @n10 @n300 @last";
const INTEGERS: &str = "0 0 1 1 1 2 2 3 5 10 50 100 1000 -1 -1 -2";
const FLOATS: &str = "0 1 2 1.1 -1 0.05 85 -85.05112878 180 -180 500 20000 inf -inf 1e308 5e-324";
const TIMES: &str = "1 1800000000 1800000001 1800000000000 1800000000050 281474976710655";
const IDS: &str = "0 0 1-1 1-1 2-0 2 - + * > > $ (1-1 3-* 1800000000000-0 1800000000000-1 \
    18446744073709551615-18446744073709551615 5-18446744073709551615 18446744073709551615-*";
const BOUNDS: &str = "0 1 2 -1 (1 -inf +inf - + [a (b";
const EDGES: &str = "9223372036854775807 9223372036854775806 -9223372036854775808 \
    -9223372036854775807 4611686018427387904 9223372036854775 9223370236854775807 4294967296 \
    4294967295 2147483648 2147483647 -2147483649 18446744073709551615 281474976710656 65536 \
    nan inf -0 1e308 1e-320 ''";
const SCRIPTS: &str = "@call @pcall @resp3 @twice @failing";
const DIRECTIVES: [&str; 16] = [
    ":wait 1",
    ":wait 50",
    ":wait 1000",
    ":wait 200000",
    ":tick",
    ":client 0",
    ":client 1",
    ":client 2",
    ":hangup",
    ":snapshot",
    "MULTI",
    "EXEC",
    "HELLO 3",
    ":set notify-keyspace-events KEA",
    ":set stream-node-max-entries 2",
    "SWAPDB 0 1",
];

/// Each command's name, group and documentation.
static COMMANDS: LazyLock<Vec<(String, &str, Reply)>> = LazyLock::new(|| {
    let mut h = Harness::new();
    h.call("HELLO 3");
    let leaves = TABLE.with_subcommands().filter(|it| it.subcommands.is_empty());
    let describe = |command: &ruddle::engine::Registered<_>| {
        let name: &str = &command.full_name;
        let docs = h.request(&["COMMAND", "DOCS", name]).field(name).unwrap().clone();
        (name.replace('|', " "), command.group, docs)
    };
    leaves.map(describe).collect()
});

fn pick(words: &'static str, rng: &mut SmallRng) -> &'static str {
    words.split(' ').choose(rng).unwrap()
}

pub fn group_of(line: &[u8]) -> Option<&'static str> {
    let name = line.split(|byte| b" \"".contains(byte)).find(|word| !word.is_empty())?;
    TABLE.find(name).map(|command| command.group)
}

/// Another word of a kind that this one is of, or one that is extreme.
pub fn word_like(word: &[u8], rng: &mut SmallRng) -> &'static str {
    let kinds = [KEYS, TEXTS, INTEGERS, FLOATS, TIMES, IDS, BOUNDS, SCRIPTS].into_iter();
    let kind = kinds.filter(|kind| kind.split(' ').any(|it| it.as_bytes() == word)).choose(rng);
    pick(kind.filter(|_| rng.random_ratio(2, 3)).unwrap_or(EDGES), rng)
}

/// Mostly a command of `group`.
pub fn line(group: Option<&str>, rng: &mut SmallRng) -> String {
    let prefix = match rng.random_range(0..30) {
        0..4 => return DIRECTIVES.choose(rng).unwrap().to_string(),
        4 | 5 => format!("EVAL {} 0 ", pick(SCRIPTS, rng)),
        6 => format!(":times {} ", pick("2 5 120", rng)),
        _ => String::new(),
    };
    let group = group.filter(|_| rng.random_ratio(4, 5));
    let fitting = COMMANDS.iter().filter(|it| group.is_none_or(|group| it.1 == group));
    let (name, own_group, docs) = fitting.choose(rng).unwrap();
    let key = group.unwrap_or(own_group);
    let mut speller = Speller { words: vec![name], key, count: rng.random_range(1..4), rng };
    parts(docs).iter().for_each(|argument| speller.argument(argument));
    prefix + &speller.words.join(" ")
}

fn parts(docs: &Reply) -> &[Reply] {
    docs.field("arguments").and_then(Reply::items).unwrap_or_default()
}

struct Speller<'a> {
    words: Vec<&'a str>,
    /// The usual key.
    key: &'a str,
    /// How often anything repeats, so that lists agree with each other and with their counts.
    count: usize,
    rng: &'a mut SmallRng,
}

impl<'a> Speller<'a> {
    fn argument(&mut self, argument: &'a Reply) {
        let text = |name| argument.field(name).and_then(Reply::text);
        let flags = argument.field("flags").and_then(Reply::items).unwrap_or_default();
        let has = |flag| flags.iter().any(|it| it.text() == Some(flag));
        if has("optional") && self.rng.random_ratio(3, 5) {
            return;
        }
        for index in 0..if has("multiple") { self.count } else { 1 } {
            self.words.extend(text("token").filter(|_| index == 0 || has("multiple_token")));
            match text("type").unwrap() {
                "pure-token" => {}
                "block" => parts(argument).iter().for_each(|part| self.argument(part)),
                "oneof" => {
                    let part = parts(argument).choose(self.rng).unwrap();
                    self.argument(part);
                }
                kind => {
                    let value = self.value(kind, &text("name").unwrap().to_ascii_lowercase());
                    self.words.push(value);
                }
            }
        }
    }

    fn value(&mut self, kind: &str, name: &str) -> &'a str {
        let words = match (kind, name) {
            ("key", _) if self.rng.random_ratio(2, 3) => return self.key,
            ("key", _) if self.rng.random() => "other",
            ("key", _) => KEYS,
            _ if self.rng.random_ratio(1, 15) => EDGES,
            ("integer", _) if name.starts_with("num") => return ["1", "2", "3"][self.count - 1],
            ("integer", _) => INTEGERS,
            ("double", _) => FLOATS,
            ("unix-time", _) => TIMES,
            (_, "group") => "g g g g h",
            (_, "script") => SCRIPTS,
            (_, "function") => "call",
            (_, "function-code") => "@library",
            (_, "serialized-value") => "@last",
            (_, "encoding") => "u1 i8 u63 i64",
            (_, "start" | "end" | "threshold") if self.key == "stream" => IDS,
            (_, "min" | "max" | "start" | "stop") => BOUNDS,
            _ if name.ends_with("id") => IDS,
            _ => TEXTS,
        };
        pick(words, self.rng)
    }
}
