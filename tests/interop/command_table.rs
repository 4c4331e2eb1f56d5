//! What Ruddle says about each of its commands, against what Redis says.

use std::collections::BTreeMap;

use crate::pair::{Pair, Protocol, assert_no_disagreements};
use crate::support::generator::{FAMILIES, Generator, Request, command_name, request};
use crate::support::wire::{Connection, Reply, show};

/// The parts of a COMMAND INFO entry, up to its subcommands, which have entries of their own.
const INFO_PARTS: [&str; 9] =
    ["name", "arity", "flags", "first key", "last key", "step", "categories", "tips", "key specs"];
const INVALID_ARGUMENTS: &[u8] = b"ERR Invalid arguments specified for command";
const GETKEYS_STEPS: usize = 6000;
const LONGEST_GETKEYS_REQUEST: usize = 50;

/// The names of the commands and subcommands that Ruddle has.
fn ruddle_commands(ruddle: &mut Connection) -> Vec<String> {
    let list = ruddle.call(&["COMMAND", "LIST"]);
    let names = list.items().expect("a list of commands").iter();
    let mut names: Vec<String> = names.map(|name| name.text().expect("a name").into()).collect();
    names.sort();
    for expected in ["get", "client|id"] {
        assert!(names.iter().any(|name| name == expected), "COMMAND LIST lacks {expected}");
    }
    names
}

#[test]
fn command_info_agrees() {
    let servers = Pair::start(&[]);
    let mut found = BTreeMap::new();
    for protocol in [Protocol::Resp3, Protocol::Resp2] {
        let mut connections = servers.connect(protocol);
        for name in ruddle_commands(&mut connections.ruddle) {
            let replies = connections.call(&["COMMAND", "INFO", &name]);
            for (position, part) in INFO_PARTS.iter().enumerate() {
                let values = replies
                    .map(|reply| reply.items()?.first()?.items()?.get(position).map(without_notes));
                if !values.agrees() {
                    let report = format!("{name}: {part} in {protocol:?}\n{}", values.show());
                    found.entry((name.clone(), position)).or_insert(report);
                }
            }
        }
    }
    assert_no_disagreements(&found.into_values().collect::<Vec<_>>());
}

fn without_notes(reply: &Reply) -> Reply {
    let is_notes = |name: &Reply| name.text() == Some("notes");
    match reply {
        Reply::Map(pairs) => {
            Reply::Map(pairs.iter().filter(|(name, _)| !is_notes(name)).cloned().collect())
        }
        Reply::Array(items) if items.first().is_some_and(is_notes) => {
            Reply::Array(items[2..].to_vec())
        }
        Reply::Array(items) => Reply::Array(items.iter().map(without_notes).collect()),
        Reply::Set(items) => Reply::Set(items.iter().map(without_notes).collect()),
        other => other.clone(),
    }
}

#[test]
fn command_lists_every_entry_and_nests_subcommands() {
    let servers = Pair::start(&[]);
    let mut ruddle = servers.connect(Protocol::Resp3).ruddle;
    let table = ruddle.call(&["COMMAND"]);
    let entries = table.items().expect("a list of entries");
    assert_eq!(ruddle.call(&["COMMAND", "COUNT"]), Reply::Integer(entries.len() as i64));

    let part = |entry: &Reply, position: usize| entry.items().expect("an entry")[position].clone();
    let mut names = Vec::new();
    for entry in entries {
        let subcommands = part(entry, INFO_PARTS.len());
        for entry in subcommands.items().expect("a list of subcommands").iter().chain([entry]) {
            names.push(part(entry, 0).text().expect("a name").to_owned());
        }
    }
    names.sort();
    assert_eq!(names, ruddle_commands(&mut ruddle));
}

#[test]
fn command_docs_give_the_same_syntax() {
    let servers = Pair::start(&[]);
    let mut connections = servers.connect(Protocol::Resp3);
    let mut found = Vec::new();
    for name in ruddle_commands(&mut connections.ruddle) {
        let outlines = connections.call(&["COMMAND", "DOCS", &name]).map(|reply| {
            let docs = reply.field(&name)?;
            Some(format!("{} {}: {}", text(docs, "group"), text(docs, "since"), syntax(docs)))
        });
        if !outlines.agrees() {
            found.push(format!("{name}\n{}", outlines.show()));
        }
    }
    assert_no_disagreements(&found);
}

/// The tree of arguments below a command or an argument, without names or prose.
fn syntax(parent: &Reply) -> String {
    let list = |map: &Reply, name| map.field(name).and_then(Reply::items).unwrap_or(&[]).to_vec();
    let describe = |argument: &Reply| {
        let mut words = vec![text(argument, "type").to_owned()];
        words.extend(argument.field("token").and_then(Reply::text).map(|word| format!("'{word}'")));
        let spec = argument.field("key_spec_index").filter(|_| words[0] == "key");
        words.extend(spec.map(|index| format!("{index:?}")));
        let flags = list(argument, "flags");
        words.extend(flags.iter().map(|flag| flag.text().expect("a flag").to_owned()));
        words.extend(argument.field("arguments").map(|_| format!("({})", syntax(argument))));
        words.join(" ")
    };
    list(parent, "arguments").iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn text<'a>(map: &'a Reply, name: &str) -> &'a str {
    map.field(name).and_then(Reply::text).unwrap_or("(missing)")
}

#[test]
fn keys_of_generated_commands_agree() {
    let servers = Pair::start(&[]);
    let mut generator = Generator::new(5, &FAMILIES);
    // The first disagreement of each command.
    let mut found = BTreeMap::new();
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let subjects = (0..GETKEYS_STEPS).flat_map(|_| generator.next_step());
        let queries: Vec<Request> = subjects
            .filter(|subject| subject.len() <= LONGEST_GETKEYS_REQUEST)
            .flat_map(|subject| {
                ["COMMAND GETKEYS", "COMMAND GETKEYSANDFLAGS"]
                    .map(|ask| request(ask, subject.clone()))
            })
            .collect();
        let mut connections = servers.connect(protocol);
        for batch in queries.chunks(500) {
            for (query, replies) in batch.iter().zip(connections.pipeline(batch)) {
                // Redis finds keys by the start of a count such as 1.5, though it would refuse to
                // run the request. Ruddle says that the arguments are invalid.
                let is_deliberate = |redis: &mut Connection| {
                    replies.ruddle == Reply::Error(INVALID_ARGUMENTS.into())
                        && redis.call(&query[2..]).is_error()
                };
                if !replies.agrees() && !is_deliberate(&mut connections.redis) {
                    let report = || format!("{}\n{}", show(query), replies.show());
                    found.entry(command_name(&query[2..])).or_insert_with(report);
                }
            }
        }
    }
    assert_no_disagreements(&found.into_values().collect::<Vec<_>>());
}
