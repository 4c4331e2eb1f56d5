//! The runs between stars, which are searched for.
//!
//! A run has a fixed length, so its leftmost match leaves the most text for the runs after it and
//! no choice is ever revisited.

use std::ops::Range;

use memchr::memmem;

use super::syntax::{Atom, Run};
use super::{MAX_WILD_RUN, MAX_WILD_TOTAL, TooComplex};

/// A prepared searcher takes hundreds of bytes, so only the first few runs get one.
const PREPARED_RUNS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Floating {
    searches: Vec<Search>,
    literals: Vec<u8>,
    tables: Vec<Table>,
    /// The atoms in all tables.
    wild_atoms: usize,
}

#[derive(Clone, Debug)]
enum Search {
    Prepared(Box<memmem::Finder<'static>>),
    /// A range of `literals`.
    Literal(Range<usize>),
    /// Nothing but this many `?`.
    Skip(usize),
    /// The bits `first..=last` of one of `tables`.
    Wild {
        table: usize,
        first: u8,
        last: u8,
    },
}

impl Floating {
    /// Adds a run that is not empty.
    pub fn push(&mut self, run: Run<'_>) -> Result<(), TooComplex> {
        let search = if run.only_any {
            Search::Skip(run.len)
        } else if run.only_bytes {
            self.literal_search(run)
        } else {
            self.wild_search(run)?
        };
        self.searches.push(search);
        Ok(())
    }

    fn literal_search(&mut self, run: Run<'_>) -> Search {
        let start = self.literals.len();
        self.literals.extend(run.atoms.bytes());
        if self.searches.len() < PREPARED_RUNS {
            Search::Prepared(Box::new(memmem::Finder::new(&self.literals[start..]).into_owned()))
        } else {
            Search::Literal(start..self.literals.len())
        }
    }

    fn wild_search(&mut self, run: Run<'_>) -> Result<Search, TooComplex> {
        self.wild_atoms += run.len;
        if run.len > MAX_WILD_RUN || self.wild_atoms > MAX_WILD_TOTAL {
            return Err(TooComplex);
        }
        if self.tables.last().is_none_or(|table| usize::from(table.len) + run.len > MAX_WILD_RUN) {
            self.tables.push(Table { listed: Box::new([0; 256]), negated: 0, len: 0 });
        }
        let index = self.tables.len() - 1;
        let table = &mut self.tables[index];
        let first = table.len;
        run.atoms.for_each(|atom| table.push(atom));
        Ok(Search::Wild { table: index, first, last: table.len - 1 })
    }

    /// Whether the runs occur in `text`, in order and without overlap.
    #[inline]
    pub fn occur_in(&self, text: &[u8]) -> bool {
        self.searches.iter().try_fold(text, |rest, search| self.after(search, rest)).is_some()
    }

    /// The text after the leftmost match.
    fn after<'t>(&self, search: &Search, text: &'t [u8]) -> Option<&'t [u8]> {
        let end = match search {
            Search::Prepared(finder) => finder.find(text)? + finder.needle().len(),
            Search::Literal(range) => {
                memmem::find(text, &self.literals[range.clone()])? + range.len()
            }
            Search::Skip(len) => *len,
            Search::Wild { table, first, last } => {
                self.tables[*table].find_end(*first, *last, text)?
            }
        };
        text.get(end..)
    }
}

/// A shift-and automaton with one bit for each atom. Short runs share a table.
#[derive(Clone, Debug)]
struct Table {
    /// For each byte, the atoms that name it.
    listed: Box<[u128; 256]>,
    /// The atoms that accept the bytes which they do not name.
    negated: u128,
    len: u8,
}

impl Table {
    fn push(&mut self, atom: Atom) {
        let bit = 1 << self.len;
        self.len += 1;
        match atom {
            Atom::Byte(byte) => self.listed[usize::from(byte)] |= bit,
            Atom::Any => self.negated |= bit,
            Atom::Class { members, negated } => {
                members.for_each(|byte| self.listed[usize::from(byte)] |= bit);
                if negated {
                    self.negated |= bit;
                }
            }
        }
    }

    fn find_end(&self, first: u8, last: u8, text: &[u8]) -> Option<usize> {
        let (first, last) = (1 << first, 1 << last);
        // A bit is set while the run, up to that atom, matches the bytes just read.
        let mut partial = 0u128;
        let last_byte = text.iter().position(|&byte| {
            partial = (partial << 1 | first) & (self.listed[usize::from(byte)] ^ self.negated);
            partial & last != 0
        })?;
        Some(last_byte + 1)
    }
}
