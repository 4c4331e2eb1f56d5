//! The template language.
//!
//! | Form | Gives |
//! |---|---|
//! | `WORD` | the keyword, in any letter case |
//! | `<name>` | a random argument from `placeholders` |
//! | `(a \| b)` | one of the alternatives |
//! | `[a \| b]` | one of them, or nothing |
//! | `{a b}` | the items in any order, now and then with one drawn twice, which may conflict |
//! | `a...` | the item one or more times |
//! | `#a` | a count, then the item that many times |

use std::iter::Peekable;

use super::{Generator, Request, text};

pub enum Node {
    Keyword(&'static str),
    Placeholder(&'static str),
    OneOf(Vec<Vec<Node>>),
    Optional(Vec<Vec<Node>>),
    Shuffled(Vec<Node>),
    Repeated(Box<Node>),
    Counted(Box<Node>),
}

fn tokens(template: &'static str) -> impl Iterator<Item = &'static str> {
    let mut rest = template;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.find(|c| " ()[]{}|#.".contains(c)) {
            Some(0) if rest.starts_with("...") => 3,
            Some(0) => 1,
            Some(length) => length,
            None => rest.len(),
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        (!token.is_empty()).then_some(token)
    })
}

/// The keywords after the command's name.
pub fn keywords(template: &'static str) -> impl Iterator<Item = &'static str> {
    tokens(template).skip(1).filter(|token| token.starts_with(char::is_alphabetic))
}

pub fn parse(template: &'static str) -> Vec<Node> {
    let mut tokens = tokens(template).peekable();
    let nodes = sequence(&mut tokens);
    assert_eq!(tokens.next(), None, "unbalanced template: {template}");
    nodes
}

fn sequence(tokens: &mut Peekable<impl Iterator<Item = &'static str>>) -> Vec<Node> {
    let mut nodes = Vec::new();
    while tokens.peek().is_some_and(|token| !["|", ")", "]", "}"].contains(token)) {
        nodes.push(item(tokens));
    }
    nodes
}

fn item(tokens: &mut Peekable<impl Iterator<Item = &'static str>>) -> Node {
    let node = match tokens.next().expect("an item") {
        "#" => Node::Counted(Box::new(item(tokens))),
        "(" => Node::OneOf(alternatives(tokens, ")")),
        "[" => Node::Optional(alternatives(tokens, "]")),
        "{" => Node::Shuffled(alternatives(tokens, "}").into_iter().flatten().collect()),
        word if word.starts_with('<') => Node::Placeholder(word.trim_matches(['<', '>'])),
        word => Node::Keyword(word),
    };
    if tokens.next_if_eq(&"...").is_some() { Node::Repeated(Box::new(node)) } else { node }
}

fn alternatives(
    tokens: &mut Peekable<impl Iterator<Item = &'static str>>,
    closer: &str,
) -> Vec<Vec<Node>> {
    let mut choices = vec![sequence(tokens)];
    while tokens.next_if_eq(&"|").is_some() {
        choices.push(sequence(tokens));
    }
    assert_eq!(tokens.next(), Some(closer), "unbalanced template");
    choices
}

impl Generator {
    pub(super) fn expand(&mut self, nodes: &[Node]) -> Request {
        let mut draft = Draft { request: Vec::new(), count: 1 };
        draft.add_all(self, nodes);
        draft.request
    }
}

struct Draft {
    request: Request,
    /// The latest `#` count, which is also the number of `<weights>`.
    count: usize,
}

impl Draft {
    fn add_all<'a>(&mut self, g: &mut Generator, nodes: impl IntoIterator<Item = &'a Node>) {
        for node in nodes {
            self.add(g, node);
        }
    }

    fn add(&mut self, g: &mut Generator, node: &Node) {
        match node {
            Node::Keyword(word) => {
                let mut word = Vec::from(*word);
                if g.dice.percent(20) {
                    g.dice.scramble_case(&mut word);
                }
                self.request.push(word);
            }
            Node::Placeholder("weights") => {
                self.request.extend((0..self.count).map(|_| g.placeholder("weight")));
            }
            Node::Placeholder(name) => self.request.push(g.placeholder(name)),
            Node::Optional(_) if g.dice.percent(55) => {}
            Node::OneOf(choices) | Node::Optional(choices) => {
                let choice = g.dice.range(0..choices.len());
                self.add_all(g, &choices[choice]);
            }
            Node::Shuffled(nodes) => {
                let mut order: Vec<&Node> = nodes.iter().collect();
                if g.dice.percent(15) {
                    order.push(g.dice.pick(&order));
                }
                g.dice.shuffle(&mut order);
                self.add_all(g, order);
            }
            Node::Repeated(node) => {
                let count = repetitions(g);
                self.add_all(g, std::iter::repeat_n(&**node, count));
            }
            Node::Counted(node) => {
                self.count = repetitions(g);
                self.request.push(g.dice.or_edge(text(self.count)));
                self.add_all(g, std::iter::repeat_n(&**node, self.count));
            }
        }
    }
}

/// Mostly few, but sometimes more than a prefetch batch holds.
fn repetitions(g: &mut Generator) -> usize {
    g.dice.size(&[(70, 1..=1), (70, 2..=2), (55, 3..=4), (4, 5..=10), (1, 30..=40)])
}
