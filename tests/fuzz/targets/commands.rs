//! Sequences of commands from several clients, as text that [`Session::run`] takes.
//! An input that starts with a space runs under tiny limits.

use rand::prelude::*;

use super::Target;
use crate::grammar;
use crate::session::Session;
use crate::support::generator::{FAMILIES, Generator};

pub const TARGET: Target =
    Target { name: "commands", run, seeds, mutate: Some(mutate), quick_runs: 120 };

/// Each fills the keys that [`grammar`] uses for a group of commands.
const OPENINGS: [(&str, &str); 12] = [
    ("string", "SET string 10;SET other @x600 PX 50"),
    ("bitmap", "SETBIT bitmap 200000 1;SET other abc"),
    ("hyperloglog", "PFADD hyperloglog a b;PFADD other @n200"),
    ("list", "RPUSH list a b 1 c;RPUSH other @n200;BLPOP absent 1;:client 1"),
    ("set", "SADD set a b 1;SADD other @n200"),
    ("sorted-set", "ZADD sorted-set 1 a 2 b 2 c;ZADD other @n300"),
    ("geo", "GEOADD geo 1 2 a 1.1 2 b -179.9 85 c;ZADD other inf a -1 b"),
    ("hash", "HSET hash a 1 b 2 c x;HPEXPIRE hash 50 FIELDS 2 a b;HSET other @n40"),
    (
        "stream",
        "XADD stream 1-1 a b;XADD stream 2-0 a c;:times 5 XADD stream * b c;\
         XGROUP CREATE stream g 0;XREADGROUP GROUP g a COUNT 3 STREAMS stream >;\
         XGROUP CREATE other g $ MKSTREAM;XREADGROUP GROUP g b BLOCK 90 STREAMS other >;:client 1",
    ),
    ("generic", "SET generic a EX 1;HSETEX other PX 50 FIELDS 1 a b;RPUSH list 2 1;DUMP other"),
    ("scripting", "FUNCTION LOAD @library;SCRIPT LOAD @call;FCALL call 0 SET string a"),
    (
        "pubsub",
        "HELLO 3;CLIENT TRACKING ON;GET a;PSUBSCRIBE *;:client 1;WATCH a;MULTI;SET a b;EXEC",
    ),
];

fn run(input: &[u8]) {
    let mut session = Session::new(input.starts_with(b" "));
    session.run(input);
    session.finish();
}

fn mutate(input: &mut Vec<u8>, rng: &mut SmallRng) {
    let mut lines: Vec<_> = input.split(|&byte| byte == b'\n').map(Vec::from).collect();
    let at = rng.random_range(0..lines.len());
    let group = grammar::group_of(lines.choose(rng).unwrap());
    match rng.random_range(0..10) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(at, lines.choose(rng).unwrap().clone()),
        2..5 => {
            let mut words: Vec<_> = lines[at].split(|&byte| byte == b' ').map(Vec::from).collect();
            let word = rng.random_range(0..words.len());
            words[word] = grammar::word_like(&words[word], rng).into();
            lines[at] = words.join(&b' ');
        }
        5 | 6 => lines.push(grammar::line(group, rng).into()),
        _ => lines.insert(at + 1, grammar::line(group, rng).into()),
    }
    *input = lines.join(&b'\n');
}

fn seeds() -> Vec<Vec<u8>> {
    let (mut seeds, rng) = (Vec::new(), &mut SmallRng::seed_from_u64(1));
    for start in ["", " "].repeat(4) {
        for (group, opening) in OPENINGS {
            let rest: String = (0..12).map(|_| grammar::line(Some(group), rng) + "\n").collect();
            seeds.push(format!("{start}{}\n{rest}", opening.replace(';', "\n")));
        }
        for family in FAMILIES {
            let mut generator = Generator::new(rng.random(), &[family]);
            let spell = |word: &Vec<u8>| format!("\"{}\" ", word.escape_ascii());
            let lines = (0..10).flat_map(|_| generator.next_step());
            let lines = lines.map(|request| request.iter().map(spell).collect::<String>() + "\n");
            seeds.push(start.to_owned() + &lines.filter(|it| it.len() < 200).collect::<String>());
        }
    }
    seeds.into_iter().map(Vec::from).collect()
}
