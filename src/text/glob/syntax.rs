//! Reads a glob as runs of one-byte atoms between stars. No pattern is malformed.

/// What one byte of the text must be.
pub enum Atom {
    Byte(u8),
    Any,
    Class { members: ByteSet, negated: bool },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub fn complement(self) -> Self {
        Self(self.0.map(|word| !word))
    }

    pub fn for_each(self, mut visit: impl FnMut(u8)) {
        for (base, mut word) in [0, 64, 128, 192].into_iter().zip(self.0) {
            while word != 0 {
                visit(base + word.trailing_zeros() as u8);
                word &= word - 1;
            }
        }
    }

    fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    /// Adds a range in the order of signed bytes, which is how Redis compares them on x86.
    fn insert_range(&mut self, low: i8, high: i8) {
        for (base, word) in [0, 64, -128, -64].into_iter().zip(&mut self.0) {
            let from = |byte: i32| u64::MAX.unbounded_shl((byte - base).max(0) as u32);
            *word |= from(low.into()) & !from(i32::from(high) + 1);
        }
    }
}

/// Yields atoms up to the next star.
#[derive(Clone)]
pub struct Atoms<'a> {
    rest: &'a [u8],
    /// Letters are read in lower case.
    ignore_case: bool,
}

/// The atoms between two stars, or between a star and an end of the pattern.
pub struct Run<'a> {
    pub atoms: Atoms<'a>,
    pub len: usize,
    pub only_bytes: bool,
    pub only_any: bool,
}

impl<'a> Atoms<'a> {
    pub fn new(pattern: &'a [u8], ignore_case: bool) -> Self {
        Self { rest: pattern, ignore_case }
    }

    /// Moves to the next star or the end, and describes what was passed.
    pub fn take_run(&mut self) -> Run<'a> {
        let mut run = Run { atoms: self.clone(), len: 0, only_bytes: true, only_any: true };
        for atom in self {
            run.len += 1;
            run.only_bytes &= matches!(atom, Atom::Byte(_));
            run.only_any &= matches!(atom, Atom::Any);
        }
        run
    }

    /// Moves past any stars, and says whether there was one.
    pub fn skip_stars(&mut self) -> bool {
        let stars = self.rest.iter().take_while(|&&byte| byte == b'*').count();
        self.rest = &self.rest[stars..];
        stars > 0
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// The literal bytes among the atoms.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        self.filter_map(|atom| if let Atom::Byte(byte) = atom { Some(byte) } else { None })
    }

    fn fold_case(&self, byte: u8) -> u8 {
        if self.ignore_case { byte.to_ascii_lowercase() } else { byte }
    }

    /// Reads what follows a `[`, and returns the rest. An unclosed class runs to the end.
    fn class(&self, body: &'a [u8]) -> (Atom, &'a [u8]) {
        let negated = body.starts_with(b"^");
        let mut rest = &body[usize::from(negated)..];
        let mut members = ByteSet::default();
        loop {
            rest = match rest {
                [] => return (Atom::Class { members, negated }, rest),
                [b']', after @ ..] => return (Atom::Class { members, negated }, after),
                // Redis does not fold the case of an escaped member.
                [b'\\', byte, after @ ..] => {
                    members.insert(*byte);
                    after
                }
                // Even `]` and `\` can end a range.
                [first, b'-', last, after @ ..] => {
                    let mut ends = [*first, *last];
                    ends.sort_unstable_by_key(|end| end.cast_signed());
                    let [low, high] = ends.map(|end| self.fold_case(end).cast_signed());
                    members.insert_range(low, high);
                    after
                }
                [byte, after @ ..] => {
                    members.insert(self.fold_case(*byte));
                    after
                }
            };
        }
    }
}

impl Iterator for Atoms<'_> {
    type Item = Atom;

    #[inline]
    fn next(&mut self) -> Option<Atom> {
        let (atom, rest) = match self.rest {
            [] | [b'*', ..] => return None,
            [b'?', rest @ ..] => (Atom::Any, rest),
            [b'[', body @ ..] => self.class(body),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                (Atom::Byte(self.fold_case(*byte)), rest)
            }
        };
        self.rest = rest;
        Some(atom)
    }
}
