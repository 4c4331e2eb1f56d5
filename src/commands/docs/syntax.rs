//! The tree of arguments that a row's `Docs::syntax` spells.

use std::fmt;

use crate::commands::prelude::Command;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Only the token.
    Token,
    /// `kind` is the type, as `COMMAND DOCS` names it.
    Value {
        name: &'static str,
        kind: &'static str,
    },
    Block(Vec<Argument>),
    OneOf(Vec<Argument>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub token: Option<&'static str>,
    pub shape: Shape,
    pub optional: bool,
    pub repeats: bool,
    pub token_repeats: bool,
}

pub fn arguments_of(row: &Command) -> Vec<Argument> {
    parse(row.docs.syntax).unwrap_or_else(|| panic!("the syntax of {} is malformed", row.name))
}

fn parse(syntax: &'static str) -> Option<Vec<Argument>> {
    let mut parser = Parser { rest: syntax };
    let arguments = parser.sequence()?;
    parser.rest.is_empty().then_some(arguments)
}

impl Argument {
    fn new(token: Option<&'static str>, shape: Shape) -> Self {
        Self { token, shape, optional: false, repeats: false, token_repeats: false }
    }

    /// One argument is itself, and several are put in `shape`.
    fn joining(mut parts: Vec<Self>, shape: fn(Vec<Self>) -> Shape) -> Option<Self> {
        if parts.len() > 1 { Some(Self::new(None, shape(parts))) } else { parts.pop() }
    }

    pub fn parts(&self) -> &[Self] {
        match &self.shape {
            Shape::Block(parts) | Shape::OneOf(parts) => parts,
            Shape::Token | Shape::Value { .. } => &[],
        }
    }

    /// The type, as `COMMAND DOCS` names it.
    pub fn kind(&self) -> &'static str {
        match self.shape {
            Shape::Token => "pure-token",
            Shape::Value { kind, .. } => kind,
            Shape::Block(_) => "block",
            Shape::OneOf(_) => "oneof",
        }
    }

    /// A group is named after its token, or else after its parts.
    pub fn name(&self) -> String {
        match (&self.shape, self.token) {
            (Shape::Value { name, .. }, _) => (*name).into(),
            (_, Some(token)) => token.to_ascii_lowercase(),
            (_, None) => self.parts().iter().map(Self::name).collect::<Vec<_>>().join("-"),
        }
    }
}

/// As redis-cli shows it.
impl fmt::Display for Argument {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = |gap| self.parts().iter().map(Self::to_string).collect::<Vec<_>>().join(gap);
        let value = match self.shape {
            Shape::Token => String::new(),
            Shape::Value { name, .. } => name.into(),
            Shape::Block(_) => parts(" "),
            Shape::OneOf(_) => parts("|"),
        };
        let mut text = format!("{} {value}", self.token.unwrap_or("")).trim().to_owned();
        if self.repeats {
            text = format!("{text} [{} ...]", if self.token_repeats { &text } else { &value });
        }
        if self.optional { write!(out, "[{text}]") } else { out.write_str(&text) }
    }
}

struct Parser {
    rest: &'static str,
}

impl Parser {
    fn eat(&mut self, mark: &str) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn sequence(&mut self) -> Option<Vec<Argument>> {
        let mut arguments = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || self.rest.starts_with(['|', ')', ']']) {
                return Some(arguments);
            }
            arguments.push(self.argument()?);
        }
    }

    fn argument(&mut self) -> Option<Argument> {
        let mut argument = if self.eat("(") {
            self.group(")")?
        } else if self.eat("[") {
            Argument { optional: true, ..self.group("]")? }
        } else {
            self.word()?
        };
        if self.eat("...") {
            (argument.repeats, argument.token_repeats) = (true, argument.token.is_some());
        }
        Some(argument)
    }

    fn group(&mut self, closer: &str) -> Option<Argument> {
        let mut choices = Vec::new();
        loop {
            choices.push(Argument::joining(self.sequence()?, Shape::Block)?);
            if !self.eat("|") {
                return Argument::joining(choices, Shape::OneOf).filter(|_| self.eat(closer));
            }
        }
    }

    /// A value, or a token with anything that it introduces.
    fn word(&mut self) -> Option<Argument> {
        if self.eat("'") {
            let (token, rest) = self.rest.split_once('\'')?;
            self.rest = rest;
            return Some(Argument::new(Some(token), Shape::Token));
        }
        let end = self.rest.find(|next| " \n()[]|=.".contains(next)).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        if word.is_empty() {
            None
        } else if word.contains(char::is_lowercase) {
            Some(Argument::new(None, value_called(word)))
        } else if self.eat("=") {
            let mut inner = self.argument()?;
            if inner.token.is_some() {
                inner = Argument::new(None, Shape::Block(vec![inner]));
            }
            Some(Argument { token: Some(word), ..inner })
        } else {
            Some(Argument::new(Some(word), Shape::Token))
        }
    }
}

fn value_called(word: &'static str) -> Shape {
    let (name, kind) = match word.rsplit_once(':') {
        Some((name, "key")) => (name, "key"),
        Some((name, "int")) => (name, "integer"),
        Some((name, "float")) => (name, "double"),
        Some((name, "time")) => (name, "unix-time"),
        Some((name, "pattern")) => (name, "pattern"),
        _ if word == "key" => (word, "key"),
        _ => (word, "string"),
    };
    Shape::Value { name, kind }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notation_prints_as_in_redis_cli() {
        for (syntax, shown) in [
            ("key (field value)...", "key field value [field value ...]"),
            ("[NX | XX] [LIMIT=(offset:int count:int)]", "[NX|XX] [LIMIT offset count]"),
            ("[WEIGHTS=weight:int...]", "[WEIGHTS weight [weight ...]]"),
            ("[GET=pattern:pattern]...", "[GET pattern [GET pattern ...]]"),
            ("[start:int [end:int [BYTE | BIT]]]", "[start [end [BYTE|BIT]]]"),
            ("(ip:port | LIB-NAME=name | a b)", "ip:port|LIB-NAME name|a b"),
        ] {
            let arguments: Vec<_> = parse(syntax).unwrap().iter().map(|a| a.to_string()).collect();
            assert_eq!(arguments.join(" "), shown);
        }
    }

    #[test]
    fn every_row_is_documented() {
        for command in crate::commands::TABLE.with_subcommands() {
            let (name, docs) = (&command.full_name, command.row.docs);
            assert!(parse(docs.syntax).is_some(), "the syntax of {name} is malformed");
            assert!(docs.summary.ends_with('.'), "{name} lacks a sentence as its summary");
            let version: Vec<_> = docs.since.split('.').map(str::parse::<u8>).collect();
            assert!(matches!(version[..], [Ok(_), Ok(_), Ok(_)]), "{name} lacks a version");
        }
    }

    #[test]
    fn malformed_notation_is_refused() {
        for syntax in ["[a", "a]", "(a]", "()", "a | b", "(a |)", "TOKEN=", "a=b", "a..", "..."] {
            assert_eq!(parse(syntax), None, "{syntax}");
        }
    }
}
