//! Extreme values for every number in every command's syntax.

use crate::limits::Capped;
use crate::support::wire::{Connection, Reply, show};

const EXTREMES: [&str; 7] = [
    "9223372036854775807",
    "-9223372036854775808",
    "-9223372036854775807",
    "4611686018427387904",
    "18446744073709551615",
    "4294967295",
    "-2147483648",
];
/// Numbers that the syntax calls strings.
const ALSO_NUMBERS: [&str; 7] = ["start", "stop", "end", "min", "max", "offset", "threshold"];
const NUMBER: &str = "#";

type Line<'a> = Vec<&'a str>;

fn parts(docs: &Reply) -> &[Reply] {
    docs.field("arguments").and_then(Reply::items).unwrap_or_default()
}

fn is_optional(argument: &Reply) -> bool {
    let flags = argument.field("flags").and_then(Reply::items).unwrap_or_default();
    flags.iter().any(|flag| flag.text() == Some("optional"))
}

/// The shortest spelling first, then those that differ from it in one or two arguments.
fn spell_all(arguments: &[Reply]) -> Vec<Line<'_>> {
    let mut lines = vec![(Line::new(), 0)];
    for argument in arguments {
        let mut spellings = spell(argument);
        if is_optional(argument) {
            spellings.insert(0, Line::new());
        }
        let mut longer = Vec::new();
        for (line, changes) in &lines {
            for (index, words) in spellings.iter().enumerate() {
                longer.push(([&line[..], words].concat(), changes + index.min(1)));
            }
        }
        longer.retain(|(line, changes)| *changes <= 2 && holes(line) <= 2);
        lines = longer;
    }
    lines.into_iter().map(|(line, _)| line).collect()
}

fn spell(argument: &Reply) -> Vec<Line<'_>> {
    let text = |name| argument.field(name).and_then(Reply::text);
    let values = match (text("type").unwrap(), text("name").unwrap()) {
        ("pure-token", _) => vec![vec![]],
        ("block", _) => spell_all(parts(argument)),
        ("oneof", _) => parts(argument).iter().flat_map(spell).collect(),
        ("key", _) => vec![vec!["k"]],
        ("integer" | "double" | "unix-time", _) => vec![vec!["1"], vec![NUMBER]],
        (_, name) if ALSO_NUMBERS.contains(&name) => vec![vec!["1"], vec![NUMBER]],
        (_, "encoding") => vec![vec!["i64"]],
        _ => vec![vec!["1"]],
    };
    values.into_iter().map(|words| text("token").into_iter().chain(words).collect()).collect()
}

fn holes(line: &[&str]) -> usize {
    line.iter().filter(|&&word| word == NUMBER).count()
}

fn leaves(commands: &Reply) -> Vec<(&str, &Reply)> {
    let Reply::Map(commands) = commands else { panic!("{commands:?}") };
    let mut found = Vec::new();
    for (name, docs) in commands {
        let own = || vec![(name.text().unwrap(), docs)];
        found.extend(docs.field("subcommands").map_or_else(own, leaves));
    }
    found
}

/// Makes a small and a large value for each group of commands, such as `list:1` and `list:600`.
fn make_samples(connection: &mut Connection) {
    for size in [1, 600] {
        let templates = "RPUSH list:@ #,RPUSH generic:@ #,SADD set:@ #,HSET hash:@ # 1,\
            ZADD sorted-set:@ # #,GEOADD geo:@ 1 1 #,XADD stream:@ # a b,SETRANGE string:@ #00 x,\
            SETRANGE bitmap:@ #00 x";
        let templates = templates.replace('@', &size.to_string());
        for number in 1..=size {
            let lines = templates.replace('#', &number.to_string());
            let lines: Vec<Line<'_>> = lines.split(',').map(|it| it.split(' ').collect()).collect();
            assert!(!connection.pipeline(&lines).iter().any(Reply::is_error));
        }
        connection.say(&format!("XGROUP CREATE stream:{size} 1 0"));
        connection.say(&format!("XREADGROUP GROUP 1 1 STREAMS stream:{size} >"));
    }
}

#[test]
fn every_number_of_every_command_may_be_extreme() {
    let mut it = Capped::start(&[]);
    let mut caller = it.server.connect();
    caller.say("HELLO 3");
    make_samples(&mut caller);
    let docs = caller.say("COMMAND DOCS");
    let mut accepting = 0;
    // A long pause is meant to keep the bystander waiting, and `MIGRATE` names a host.
    let left_out = ["client|pause", "migrate"];
    for (name, docs) in leaves(&docs).into_iter().filter(|(name, _)| !left_out.contains(name)) {
        let group = docs.field("group").and_then(Reply::text).unwrap();
        let samples = [1, 600].map(|size| format!("{group}:{size}"));
        let mut requests = Vec::new();
        for (index, line) in spell_all(parts(docs)).iter().filter(|it| holes(it) > 0).enumerate() {
            for (turn, extreme) in EXTREMES.into_iter().enumerate() {
                let words = line.iter().map(|&word| if word == NUMBER { extreme } else { word });
                requests.push((
                    &samples[(index + turn) % 2],
                    name.split('|').chain(words).collect::<Line<'_>>(),
                ));
            }
        }
        let mut is_accepting = false;
        for batch in requests.chunks(100) {
            for (sample, request) in batch {
                caller.queue(&["COPY", sample, "k", "REPLACE"]);
                // Nothing blocks in a transaction.
                caller.queue(&["MULTI"]);
                caller.queue(request);
                caller.queue(&["EXEC"]);
            }
            caller.flush().unwrap();
            for (_, request) in batch {
                let [.., outcome] = [(); 4].map(|()| {
                    caller.receive().unwrap_or_else(|error| panic!("{}: {error}", show(request)))
                });
                is_accepting |= outcome.items().is_some_and(|replies| !replies[0].is_error());
            }
            it.ping();
        }
        accepting += usize::from(is_accepting);
    }
    // The lines get past the parsing of their other arguments.
    assert!(accepting > 80, "{accepting}");
}
