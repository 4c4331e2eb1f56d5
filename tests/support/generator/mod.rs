//! Seeded random sequences of valid and invalid data commands.
//!
//! The generator never sees a reply. It keeps a few keys of each kind, refills them now and then,
//! and remembers roughly what it put in them, so that most commands find something to work on.
//! Each family is a list of command templates (see `grammar`) and of longer scenarios.

mod bitmap;
mod blocking;
pub mod dice;
mod dump;
mod geo;
mod grammar;
mod guard;
mod hash;
mod hyperloglog;
mod key;
mod keys;
mod list;
pub mod nesting;
mod placeholders;
mod set;
mod sort;
mod sorted_set;
mod stream;
mod string;

use std::rc::Rc;

use dice::Dice;
use grammar::Node;
use keys::{Keys, Kind};

pub type Request = Vec<Vec<u8>>;

/// Server arguments that make collections change representation after a few elements.
/// Generated sizes fall on both sides of these limits and of the default ones.
pub const TINY_LIMITS: [[&str; 2]; 8] = [
    ["--hash-max-listpack-entries", "4"],
    ["--hash-max-listpack-value", "8"],
    ["--set-max-intset-entries", "6"],
    ["--set-max-listpack-entries", "4"],
    ["--set-max-listpack-value", "8"],
    ["--zset-max-listpack-entries", "4"],
    ["--zset-max-listpack-value", "8"],
    ["--list-max-listpack-size", "4"],
];

pub const FAMILIES: [&Family; 14] = [
    &string::FAMILY,
    &bitmap::FAMILY,
    &hyperloglog::FAMILY,
    &geo::FAMILY,
    &hash::FAMILY,
    &list::FAMILY,
    &set::FAMILY,
    &sorted_set::FAMILY,
    &stream::FAMILY,
    &blocking::FAMILY,
    &key::FAMILY,
    &key::ENCODING,
    &sort::FAMILY,
    &dump::FAMILY,
];

const MUTATED_PERCENT: u32 = 12;
const READ_BACK_PERCENT: u32 = 10;

type Scenario = fn(&mut Generator);

/// Commands that are switched on together. Every family also uses DEL, and those that set
/// deadlines use PTTL, PEXPIRETIME and PEXPIREAT. Weights are relative across all families.
pub struct Family {
    pub name: &'static str,
    /// The kinds of key that it brings into play.
    kinds: &'static [Kind],
    templates: &'static [(u32, &'static str)],
    scenarios: &'static [(u32, Scenario)],
}

impl Family {
    pub fn named(name: &str) -> Option<&'static Family> {
        FAMILIES.into_iter().find(|family| family.name == name)
    }
}

struct Template {
    family: &'static str,
    nodes: Vec<Node>,
    /// The keywords in all templates of the same command.
    keywords: Vec<&'static str>,
}

#[derive(Clone)]
enum Action {
    Template(Rc<Template>),
    Scenario(Scenario),
}

pub struct Generator {
    dice: Dice,
    keys: Keys,
    actions: Vec<(u32, Action)>,
    step: Vec<Request>,
}

impl Generator {
    pub fn new(seed: u64, families: &[&Family]) -> Generator {
        let mut actions = Vec::new();
        for family in families {
            for &(weight, text) in family.templates {
                let command = text.split(' ').next();
                let siblings = family.templates.iter().map(|&(_, sibling)| sibling);
                let keywords = siblings
                    .filter(|sibling| sibling.split(' ').next() == command)
                    .flat_map(grammar::keywords)
                    .collect();
                let template =
                    Template { family: family.name, nodes: grammar::parse(text), keywords };
                actions.push((weight, Action::Template(Rc::new(template))));
            }
            let scenarios = family.scenarios.iter();
            actions.extend(scenarios.map(|&(weight, run)| (weight, Action::Scenario(run))));
        }
        let kinds = families.iter().flat_map(|family| family.kinds).copied();
        Generator { dice: Dice::new(seed), keys: Keys::new(kinds), actions, step: Vec::new() }
    }

    /// One random command or scenario, with the commands that prepare and inspect its keys.
    /// After a whole step, the data do not depend on when it ran.
    pub fn next_step(&mut self) -> Vec<Request> {
        while self.step.is_empty() {
            match self.dice.weighted(&self.actions).clone() {
                Action::Template(template) => self.run_template(&template),
                Action::Scenario(run) => run(self),
            }
        }
        std::mem::take(&mut self.step)
    }

    /// Tells the generator that the keys have probably gone, so that it refills them soon.
    pub fn forget_data(&mut self) {
        self.keys.mark_all_stale();
    }

    fn run_template(&mut self, template: &Template) {
        let mut request = self.expand(&template.nodes);
        if self.dice.percent(MUTATED_PERCENT) {
            self.mutate(&mut request, &template.keywords);
        }
        if !guard::is_comparable(&request) {
            return;
        }
        if self.dice.percent(20) {
            self.dice.scramble_case(&mut request[0]);
        }
        self.push(request);
        if self.dice.percent(READ_BACK_PERCENT) {
            self.step.push(self.keys.subject().read_all());
        }
    }

    /// Runs a random template of a family, for a scenario.
    fn run_any_template(&mut self, family: &str) {
        loop {
            if let Action::Template(template) = self.dice.weighted(&self.actions).clone()
                && template.family == family
            {
                return self.run_template(&template);
            }
        }
    }

    /// Adds a command for a scenario, with neither mutation nor the guard.
    fn emit(&mut self, template: &'static str) {
        let request = self.expand(&grammar::parse(template));
        self.push(request);
    }

    fn push(&mut self, request: Request) {
        let mut follow_ups = guard::settle_deadlines(&request, &mut self.dice);
        follow_ups.extend(sort::settle_encoding(&request));
        self.step.push(request);
        self.step.extend(follow_ups);
    }

    /// Breaks the arity, the order, an option or a value. The result may still be valid.
    fn mutate(&mut self, request: &mut Request, keywords: &[&str]) {
        let dice = &mut self.dice;
        if request.len() == 1 {
            return request.push(dice.junk());
        }
        let at = dice.range(1..request.len());
        match dice.range(0..9) {
            0 => request.truncate(at),
            1 => drop(request.remove(at)),
            2 => request.push(dice.junk()),
            3 => request.extend_from_within(at..),
            4 => {
                let other = dice.range(1..request.len());
                request.swap(at, other);
            }
            5 | 6 if !keywords.is_empty() => {
                let at = if dice.percent(60) { request.len() } else { at + 1 };
                request.insert(at, dice.pick(keywords).into());
                if dice.percent(40) {
                    request.insert(at + 1, dice.junk());
                }
            }
            _ => request[at] = dice.junk(),
        }
    }
}

/// Whether a word is one of the generator's key names.
pub fn is_key_name(word: &[u8]) -> bool {
    word.is_empty() || Kind::ALL.iter().any(|kind| word.starts_with(kind.prefix().as_bytes()))
}

/// Whether an argument is the keyword, in any letter case.
pub fn is_keyword(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

/// The command's name in lower case.
pub fn command_name(request: &[Vec<u8>]) -> String {
    String::from_utf8_lossy(&request[0]).to_ascii_lowercase()
}

/// The command's name and its subcommand's, as in `xgroup|create`, for those that have them.
pub fn full_name(request: &[Vec<u8>]) -> String {
    let name = command_name(request);
    if request.len() > 1 && ["object", "xgroup", "xinfo"].contains(&name.as_str()) {
        return format!("{name}|{}", command_name(&request[1..]));
    }
    name
}

/// A request from words that are separated by spaces, followed by any other arguments.
pub fn request(words: &str, rest: impl IntoIterator<Item = Vec<u8>>) -> Request {
    words.split(' ').map(Vec::from).chain(rest).collect()
}

fn text(value: impl ToString) -> Vec<u8> {
    value.to_string().into_bytes()
}
