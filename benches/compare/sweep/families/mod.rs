//! What the sweep sends. Each case of a family becomes a row for each shape of its data.
//!
//! Requests are in the notation of `load::template`, with words such as `@key` that the shape
//! defines. They rest on `{each}`, so within a step they name the same key and member, in a case's
//! request and in the commands before and after it. Cases run in the order given, and those that
//! keep the data's size but not its contents come last.
//!
//! Each shape can be *reduced* to a hundredth, for the growth rows. That cuts its long fillings
//! and the range of `{each}`, and makes `<1M|10k>` stand for its second part instead of its first.

mod collections;
mod sorted_sets;
mod streams;
mod strings;

use crate::load::Replies;

pub const SCRIPT: &str = "return redis.call('GET', KEYS[1])";
pub const LIBRARY: &str = "#!lua name=sweep
    local function get(keys) return redis.call('GET', keys[1]) end
    redis.register_function{function_name = 'get', callback = get, flags = {'no-writes'}}";

pub const K: u64 = 1_000;
pub const M: u64 = 1_000_000;
/// A round touches at most a fifth of the data.
const MAX_STEPS: u64 = 200 * K;
pub const REDUCTION: u64 = 100;
/// A shorter filling is part of the setting, and is not reduced.
const LEAST_REDUCED_STEPS: u64 = 5 * K;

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

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    is_large: bool,
    is_reduced: bool,
    words: &'static [(&'static str, &'static str)],
    /// Templates, each with its number of steps.
    data: &'static [(&'static str, u64)],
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

pub const fn small(
    name: &'static str,
    census: &'static str,
    data: &'static [(&'static str, u64)],
    words: &'static [(&'static str, &'static str)],
) -> Shape {
    Shape { name, is_large: false, is_reduced: false, words, data, census, distinct: M }
}

impl Shape {
    pub const fn large(self) -> Shape {
        Shape { is_large: true, ..self }
    }

    pub fn is_large(&self) -> bool {
        self.is_large
    }

    pub fn reduced(&self) -> Shape {
        Shape { is_reduced: true, ..*self }
    }

    fn scale(&self, steps: u64) -> u64 {
        if self.is_reduced && steps >= LEAST_REDUCED_STEPS { steps / REDUCTION } else { steps }
    }

    /// The templates that build the data, each with its number of steps.
    pub fn fillings(&self) -> impl Iterator<Item = (String, u64)> {
        self.data.iter().map(|&(template, steps)| (self.expand(template), self.scale(steps)))
    }

    pub fn expand(&self, template: &str) -> String {
        let define = |text: String, &(word, meaning): &(&str, &str)| text.replace(word, meaning);
        let mut text = self.words.iter().fold(template.into(), define);
        while let Some((head, rest)) = text.split_once('<') {
            let (choice, tail) = rest.split_once('>').expect("a choice of sizes is closed");
            let (full, reduced) = choice.split_once('|').expect("a choice has two sizes");
            text = [head, if self.is_reduced { reduced } else { full }, tail].concat();
        }
        if !self.is_reduced {
            return text;
        }
        // A remainder is within its range already.
        let bounded = format!("{{each:{}", self.scale(M));
        text.replace("{each", &bounded).replace(&format!("{bounded}%"), "{each%")
    }
}

/// A command whose cost hardly depends on the size of the value.
pub const fn cheap(request: &'static str) -> Case {
    let depths = [Some(64); 2];
    Case { request, before: None, after: None, replies: Replies::Found, variant: None, depths }
}

/// One that handles some tens of elements.
pub const fn range(request: &'static str) -> Case {
    Case { depths: [Some(16); 2], ..cheap(request) }
}

/// One that goes through the whole value.
pub const fn whole(request: &'static str) -> Case {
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
    pub const fn before(self, template: &'static str) -> Case {
        Case { before: Some(template), ..self }
    }

    pub const fn after(self, template: &'static str) -> Case {
        Case { after: Some(template), ..self }
    }

    pub const fn replies(self, replies: Replies) -> Case {
        Case { replies, ..self }
    }

    pub const fn non_zero(self) -> Case {
        self.replies(Replies::NonZero)
    }

    pub const fn elements(self, count: u64) -> Case {
        self.replies(Replies::Elements(count))
    }

    pub const fn variant(self, variant: &'static str) -> Case {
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
        let most = shape.scale(MAX_STEPS);
        if is_undone { shape.distinct.min(most) } else { most }
    }

    /// The first of the request, as the command table names it.
    pub fn command(&self) -> String {
        let words: Vec<&str> = self.request.split([' ', ';']).collect();
        let has_subcommands =
            ["ACL", "CLIENT", "MEMORY", "OBJECT", "PUBSUB", "XGROUP", "XINFO"].contains(&words[0]);
        words[..=usize::from(has_subcommands)].join("|").to_lowercase()
    }

    pub fn name(&self) -> String {
        let command = self.command().replace('|', "-");
        self.variant.map_or(command.clone(), |variant| format!("{command}/{variant}"))
    }
}
