//! A command's entry in `COMMAND INFO`.

use super::Registered;
use crate::commands::prelude::*;
use crate::engine::{Begin, Find};

pub fn write(reply: &mut Output, command: &Registered) {
    let row = command.row;
    reply.array(10);
    reply.bulk(command.full_name.as_bytes());
    reply.int(match row.arity {
        Exactly(words) => words as i64,
        AtLeast(words) => -(words as i64),
    });
    write_names(reply, command.flags.iter_names().map(|(name, _)| name.to_ascii_lowercase()));
    fixed_key_range(row.key_specs).into_iter().for_each(|number| reply.int(number));
    let categories = command.acl.iter_names();
    write_names(reply, categories.map(|(name, _)| format!("@{}", name.to_ascii_lowercase())));
    reply.set(row.tips.len());
    row.tips.iter().for_each(|tip| reply.bulk(tip.as_bytes()));
    reply.set(row.key_specs.len());
    row.key_specs.iter().for_each(|spec| write_key_spec(reply, spec));
    // Redis sends a set only when it is empty.
    match command.subcommands.len() {
        0 => reply.set(0),
        count => reply.array(count),
    }
    command.subcommands.iter().for_each(|subcommand| write(reply, subcommand));
}

pub fn write_names(reply: &mut Output, names: impl Iterator<Item = impl AsRef<str>>) {
    let names: Vec<_> = names.collect();
    reply.set(names.len());
    names.iter().for_each(|name| reply.status(name.as_ref()));
}

pub fn write_key_flags(reply: &mut Output, flags: KeyFlags) {
    // The two-letter abbreviations keep their capitals.
    let spell = |name: &str| if name.len() == 2 { name.into() } else { name.to_ascii_lowercase() };
    write_names(reply, flags.iter_names().map(|(name, _)| spell(name)));
}

/// The first key, the last and the step between them, for clients that do not read key specs.
/// It covers the specs that have fixed places and follow one another.
fn fixed_key_range(specs: &[KeySpec]) -> [i64; 3] {
    let ranges = specs.iter().filter_map(|spec| match (spec.begin, spec.find) {
        (Begin::Index(first), Find::Range { last, step }) => {
            let (first, last) = (first as i64, last as i64);
            Some([first, if last < 0 { last } else { first + last }, step as i64])
        }
        _ => None,
    });
    let joined = ranges.reduce(|so_far, next| match (so_far, next) {
        ([first, end, 1], [start, last, 1]) if start == end + 1 => [first, last, 1],
        _ => so_far,
    });
    joined.unwrap_or_default()
}

fn write_key_spec(reply: &mut Output, spec: &KeySpec) {
    reply.map(3);
    reply.bulk(b"flags");
    write_key_flags(reply, spec.flags);
    reply.bulk(b"begin_search");
    match spec.begin {
        Begin::Index(index) => write_search(reply, "index", &[("index", index as i64)]),
        Begin::Keyword { word, from } => write_keyword(reply, word, from as i64),
        Begin::LastKeyword { word, from_end } => write_keyword(reply, word, -(from_end as i64)),
        Begin::Unknown => write_search(reply, "unknown", &[]),
    }
    reply.bulk(b"find_keys");
    match spec.find {
        Find::Range { last, step } => {
            let fields = [("lastkey", last as i64), ("keystep", step as i64), ("limit", 0)];
            write_search(reply, "range", &fields);
        }
        Find::Half => {
            write_search(reply, "range", &[("lastkey", -1), ("keystep", 1), ("limit", 2)])
        }
        Find::Counted { step } => {
            let fields = [("keynumidx", 0), ("firstkey", 1), ("keystep", step as i64)];
            write_search(reply, "keynum", &fields);
        }
        Find::Unknown => write_search(reply, "unknown", &[]),
    }
}

fn write_keyword(reply: &mut Output, word: &str, from: i64) {
    reply.map(2);
    ["type", "keyword", "spec"].into_iter().for_each(|word| reply.bulk(word.as_bytes()));
    reply.map(2);
    ["keyword", word, "startfrom"].into_iter().for_each(|word| reply.bulk(word.as_bytes()));
    reply.int(from);
}

fn write_search(reply: &mut Output, kind: &str, fields: &[(&str, i64)]) {
    reply.map(2);
    ["type", kind, "spec"].into_iter().for_each(|word| reply.bulk(word.as_bytes()));
    reply.map(fields.len());
    for (name, value) in fields {
        reply.bulk(name.as_bytes());
        reply.int(*value);
    }
}
