//! A notation for requests, such as `SET key:{rand:1M} {bytes:32}`.
//!
//! Spaces separate words and `; ` separates commands. A last word such as `*10` repeats the
//! command's arguments. Encoding all the commands once is a *step*. Numbers may end in `k` or `M`.
//!
//! | Placeholder | Becomes |
//! |---|---|
//! | `{seq}` | the number of the step, from 0 |
//! | `{rand:N}` | a uniformly random number below N |
//! | `{shuffled:N}` | each number below N once in N steps, in random order |
//! | `{each}` | each number below a million once in a million steps, alike in all templates |
//! | `{each:N}` | likewise for a divisor of a million |
//! | `{zipf:N}` | a number below N, by Zipf's law with exponent 0.99 |
//! | `{last}` | the latest `rand` again |
//! | `{seq/10}`, `{seq%10}`, `{last+14}` | arithmetic on any of those |
//! | `{bytes:N}`, `{bytes:N-M}` | random bytes, of a fixed or random length |
//! | `{hex:6869}` | those bytes |
//! | `{pad:N}` | N times the same letter |
//! | `{tail:N}` | as the last word: N bytes that all steps share and that are stored once |
//!
//! A number that is a whole word is written plainly. Within a name it has 12 digits, as in
//! redis-benchmark, so `key:{seq}` is always 16 bytes long.

use std::ops::RangeInclusive;

use rand::distr::weighted::WeightedIndex;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};

const NAME_DIGITS: usize = 12;
const EACH_BOUND: u64 = 1_000_000;
/// Coprime with the bound, and near its golden section, so that any run of steps spreads evenly.
const EACH_STRIDE: u64 = 618_033;
const ZIPF_EXPONENT: f64 = 0.99;

pub struct Template {
    commands: Vec<Vec<Word>>,
    tail: Vec<u8>,
    steps_per_sweep: u64,
    state: State,
    word: Vec<u8>,
}

type Word = Vec<Piece>;

enum Piece {
    Text(Vec<u8>),
    Number { source: Source, arithmetic: Option<(char, u64)>, digits: usize },
    Bytes(RangeInclusive<usize>),
    Tail(usize),
}

enum Source {
    Sequence,
    Random(u64),
    Shuffled(Vec<u64>),
    Each(u64),
    Zipf(u64, WeightedIndex<f64>),
    Last,
}

struct State {
    rng: SmallRng,
    step: u64,
    last: u64,
}

impl Template {
    /// Panics on bad notation. The same text always yields the same requests.
    pub fn parse(text: &str) -> Template {
        // Seeding by the text keeps a row's numbers independent of those that built its data.
        let mut rng = SmallRng::seed_from_u64(xxhash_rust::xxh3::xxh3_64(text.as_bytes()));
        let (mut commands, mut tail, mut steps_per_sweep) = (Vec::new(), Vec::new(), 1);
        for command in text.split("; ") {
            let (command, repeats) = command
                .rsplit_once(" *")
                .filter(|(_, count)| !count.starts_with(' '))
                .unwrap_or((command, "1"));
            let repeats = number(repeats);
            let mut texts = command.split(' ');
            let name = texts.next();
            let texts = name.into_iter().chain((0..repeats).flat_map(|_| texts.clone()));
            let words: Vec<Word> = texts.map(|word| parse_word(word, &mut rng)).collect();
            for piece in words.iter().flatten() {
                assert!(tail.is_empty(), "the tail is not last in {text:?}");
                match *piece {
                    Piece::Number {
                        source: Source::Random(bound) | Source::Zipf(bound, _),
                        ..
                    } => {
                        steps_per_sweep = steps_per_sweep.max(bound / repeats);
                    }
                    Piece::Tail(length) => {
                        append_random(&mut tail, length, &mut rng);
                        tail.extend_from_slice(b"\r\n");
                    }
                    _ => {}
                }
            }
            commands.push(words);
        }
        let state = State { rng, step: 0, last: 0 };
        Template { commands, tail, steps_per_sweep, state, word: Vec::new() }
    }

    /// Numbers the steps from `step` on.
    pub fn starting_at(mut self, step: u64) -> Template {
        self.state.step = step;
        self
    }

    pub fn commands_per_step(&self) -> usize {
        self.commands.len()
    }

    /// The steps that draw as many numbers as the widest `rand` has values.
    pub fn steps_per_sweep(&self) -> u64 {
        self.steps_per_sweep
    }

    /// What must be sent after each step. Empty without `{tail:N}`.
    pub fn tail(&self) -> &[u8] {
        &self.tail
    }

    pub fn encode_step(&mut self, out: &mut Vec<u8>) {
        for words in &self.commands {
            append_header(out, b'*', words.len());
            for word in words {
                if let [Piece::Tail(length)] = word[..] {
                    append_header(out, b'$', length);
                    continue;
                }
                self.word.clear();
                for piece in word {
                    self.state.append(piece, &mut self.word);
                }
                append_header(out, b'$', self.word.len());
                out.extend_from_slice(&self.word);
                out.extend_from_slice(b"\r\n");
            }
        }
        self.state.step += 1;
    }
}

impl State {
    fn append(&mut self, piece: &Piece, out: &mut Vec<u8>) {
        match piece {
            Piece::Text(text) => out.extend_from_slice(text),
            Piece::Bytes(lengths) => {
                append_random(out, self.rng.random_range(lengths.clone()), &mut self.rng);
            }
            Piece::Number { source, arithmetic, digits } => {
                let value = self.draw(source);
                let value = match *arithmetic {
                    None => value,
                    Some(('/', operand)) => value / operand,
                    Some(('%', operand)) => value % operand,
                    Some((_, operand)) => value + operand,
                };
                let mut buffer = itoa::Buffer::new();
                let text = buffer.format(value).as_bytes();
                out.extend_from_slice(&[b'0'; NAME_DIGITS][..digits.saturating_sub(text.len())]);
                out.extend_from_slice(text);
            }
            Piece::Tail(_) => panic!("a tail must be a whole word"),
        }
    }

    fn draw(&mut self, source: &Source) -> u64 {
        match source {
            Source::Sequence => self.step,
            Source::Random(bound) => {
                self.last = self.rng.random_range(0..*bound);
                self.last
            }
            Source::Shuffled(order) => order[self.step as usize % order.len()],
            Source::Each(bound) => self.step % bound * EACH_STRIDE % bound,
            Source::Zipf(_, weights) => self.rng.sample(weights) as u64,
            Source::Last => self.last,
        }
    }
}

fn parse_word(text: &str, rng: &mut SmallRng) -> Word {
    let parts = || text.split(['{', '}']).enumerate().filter(|(_, part)| !part.is_empty());
    let digits = if parts().count() == 1 { 0 } else { NAME_DIGITS };
    let piece = |(index, part): (usize, &str)| match index % 2 {
        0 => Piece::Text(part.into()),
        _ => parse_placeholder(part, digits, rng),
    };
    parts().map(piece).collect()
}

fn parse_placeholder(text: &str, digits: usize, rng: &mut SmallRng) -> Piece {
    let (head, operation) = text.split_at(text.find(['/', '%', '+']).unwrap_or(text.len()));
    let arithmetic = operation.chars().next().map(|operator| (operator, number(&operation[1..])));
    let source = match head.split_once(':').unwrap_or((head, "")) {
        ("seq", "") => Source::Sequence,
        ("each", "") => Source::Each(EACH_BOUND),
        ("each", bound) => Source::Each(number(bound)),
        ("zipf", bound) => Source::Zipf(number(bound), zipf(number(bound))),
        ("hex", digits) => return Piece::Text(hex::decode(digits).expect("hexadecimal digits")),
        ("last", "") => Source::Last,
        ("rand", bound) => Source::Random(number(bound)),
        ("shuffled", bound) => {
            let mut order: Vec<u64> = (0..number(bound)).collect();
            order.shuffle(rng);
            Source::Shuffled(order)
        }
        ("bytes", lengths) => {
            let (shortest, longest) = lengths.split_once('-').unwrap_or((lengths, lengths));
            return Piece::Bytes(number(shortest) as usize..=number(longest) as usize);
        }
        ("pad", length) => return Piece::Text(vec![b'x'; number(length) as usize]),
        ("tail", length) => return Piece::Tail(number(length) as usize),
        _ => panic!("unknown placeholder {{{text}}}"),
    };
    Piece::Number { source, arithmetic, digits }
}

/// Zipf's law over the numbers below `bound`.
pub fn zipf(bound: u64) -> WeightedIndex<f64> {
    let weights = (1..=bound).map(|rank| (rank as f64).powf(-ZIPF_EXPONENT));
    WeightedIndex::new(weights).expect("the weights are positive")
}

fn number(text: &str) -> u64 {
    let digits = text.replace('k', "000").replace('M', "000000");
    digits.parse().unwrap_or_else(|_| panic!("{text:?} in a template is not a number"))
}

fn append_header(out: &mut Vec<u8>, sigil: u8, length: usize) {
    out.push(sigil);
    out.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
    out.extend_from_slice(b"\r\n");
}

fn append_random(out: &mut Vec<u8>, length: usize, rng: &mut SmallRng) {
    let start = out.len();
    out.resize(start + length, 0);
    rng.fill_bytes(&mut out[start..]);
}
