//! What the sweep sends. Each case of a family becomes a row for each shape of its data.
//!
//! Requests are in the notation of `load::template`, with words such as `@key` that the shape
//! defines. They rest on `{each}`, so within a step they name the same key and member, in a case's
//! request and in the commands before and after it. Cases run in the order given, and those that
//! keep the data's size but not its contents come last.

mod collections;
mod sorted_sets;
mod streams;
mod strings;

use crate::load::Replies;

pub const SCRIPT: &str = "return redis.call('GET', KEYS[1])";
pub const LIBRARY: &str = "#!lua name=sweep
    local function get(keys) return redis.call('GET', keys[1]) end
    redis.register_function{function_name = 'get', callback = get, flags = {'no-writes'}}";

const K: u64 = 1_000;
const M: u64 = 1_000_000;
/// A round touches at most a fifth of the data.
const MAX_STEPS: u64 = 200 * K;

pub const FAMILIES: &[Family] = &[
    strings::STRINGS,
    strings::NUMBERS,
    strings::HYPERLOGLOGS,
    collections::HASHES,
    collections::LISTS,
    collections::SETS,
    sorted_sets::SORTED_SETS,
    sorted_sets::PLACES,
    streams::STREAMS,
];

pub struct Family {
    pub shapes: &'static [Shape],
    pub cases: &'static [&'static [Case]],
}

pub struct Shape {
    pub name: &'static str,
    is_large: bool,
    words: &'static [(&'static str, &'static str)],
    /// Templates, each with its number of steps.
    pub data: &'static [(&'static str, u64)],
    /// Asks for a size that every round must leave as it was.
    pub census: &'static str,
    /// How many steps in a row name different things.
    distinct: u64,
}

pub struct Case {
    pub request: &'static str,
    /// Sent for the same steps as the request, in order and untimed.
    pub before: Option<&'static str>,
    pub after: Option<&'static str>,
    pub replies: Replies,
    variant: Option<&'static str>,
    /// The pipeline depths on small and on large values, where it has a row.
    depths: [Option<usize>; 2],
}

const fn small(
    name: &'static str,
    census: &'static str,
    data: &'static [(&'static str, u64)],
    words: &'static [(&'static str, &'static str)],
) -> Shape {
    Shape { name, is_large: false, words, data, census, distinct: M }
}

impl Shape {
    const fn large(self) -> Shape {
        Shape { is_large: true, ..self }
    }

    pub fn expand(&self, template: &str) -> String {
        self.words.iter().fold(template.into(), |text, (word, meaning)| text.replace(word, meaning))
    }
}

/// A command whose cost hardly depends on the size of the value.
const fn cheap(request: &'static str) -> Case {
    let depths = [Some(64); 2];
    Case { request, before: None, after: None, replies: Replies::Found, variant: None, depths }
}

/// One that handles some tens of elements.
const fn range(request: &'static str) -> Case {
    Case { depths: [Some(16); 2], ..cheap(request) }
}

/// One that goes through the whole value.
const fn whole(request: &'static str) -> Case {
    Case { depths: [Some(16), Some(1)], ..cheap(request) }
}

/// Like `whole`, for a value that is small enough to be cheap.
const fn bulk(request: &'static str) -> Case {
    Case { depths: [Some(64), Some(1)], ..cheap(request) }
}

/// What applies to a collection of any type.
const ANY_COLLECTION: &[Case] = &[
    whole("COPY @key out:{seq}").after(DROP_OUTPUT).non_zero(),
    whole("DEL out:{seq}").before("COPY @key out:{seq}").non_zero(),
    whole("DUMP @key"),
    whole("RESTORE out:{seq} 0 {dump}").after(DROP_OUTPUT),
    cheap("MEMORY USAGE @key").non_zero(),
];
const DROP_OUTPUT: &str = "DEL out:{seq}";

impl Case {
    const fn before(self, template: &'static str) -> Case {
        Case { before: Some(template), ..self }
    }

    const fn after(self, template: &'static str) -> Case {
        Case { after: Some(template), ..self }
    }

    const fn replies(self, replies: Replies) -> Case {
        Case { replies, ..self }
    }

    const fn non_zero(self) -> Case {
        self.replies(Replies::NonZero)
    }

    const fn elements(self, count: u64) -> Case {
        self.replies(Replies::Elements(count))
    }

    const fn variant(self, variant: &'static str) -> Case {
        Case { variant: Some(variant), ..self }
    }

    const fn small_only(self) -> Case {
        Case { depths: [self.depths[0], None], ..self }
    }

    /// For a command that goes through the whole keyspace.
    const fn unpipelined(self) -> Case {
        Case { depths: [Some(1), None], ..self }
    }

    pub fn depth(&self, shape: &Shape) -> Option<usize> {
        self.depths[usize::from(shape.is_large)]
    }

    pub fn max_steps(&self, shape: &Shape) -> u64 {
        let is_undone = self.before.or(self.after).is_some();
        if is_undone { shape.distinct.min(MAX_STEPS) } else { MAX_STEPS }
    }

    /// The first of the request, as the command table names it.
    pub fn command(&self) -> String {
        let words: Vec<&str> = self.request.split([' ', ';']).collect();
        let has_subcommands = ["MEMORY", "OBJECT", "XGROUP", "XINFO"].contains(&words[0]);
        words[..=usize::from(has_subcommands)].join("|").to_lowercase()
    }

    pub fn name(&self) -> String {
        let command = self.command().replace('|', "-");
        self.variant.map_or(command.clone(), |variant| format!("{command}/{variant}"))
    }
}
