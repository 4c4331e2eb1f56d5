//! Finds the end of a pipeline's replies without building them.
//!
//! Nesting needs no stack: one count holds the values still owed, and an array adds its length to
//! it. Only header lines are looked at, and bulk strings are skipped by their length.

/// What the replies held, so that a row can prove that it did the work it is named for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Nulls, empty arrays and negative integers, which is how commands say that they found nothing.
    pub nulls: u64,
    /// Integer replies of 0.
    pub zeros: u64,
    /// The lengths of all arrays.
    pub elements: u64,
}

#[derive(Default)]
pub struct Scanner {
    owed: usize,
    skip: usize,
    /// The start of a header line that the last read cut short.
    partial: Vec<u8>,
    last_body: usize,
    /// The two shapes that were parsed last.
    familiar: [Shape; 2],
}

/// A header line that can be recognised without parsing it.
#[derive(Clone, Copy)]
struct Shape {
    line: u64,
    mask: u64,
    stride: usize,
    header: Header,
}

#[derive(Clone, Copy, Default)]
struct Header {
    /// Bytes that follow the line, with their CRLF.
    body: usize,
    elements: usize,
    null: bool,
    zero: bool,
}

impl Scanner {
    pub fn expect(&mut self, replies: usize) {
        self.owed += replies;
    }

    pub fn is_done(&self) -> bool {
        self.owed == 0 && self.skip == 0
    }

    /// How many of the next bytes will not be looked at.
    pub fn skippable(&self) -> usize {
        self.skip
    }

    /// The size of a recent value's body, which predicts the next.
    pub fn last_body(&self) -> usize {
        self.last_body
    }

    /// Fails on an error reply, on what is not a reply, and on more replies than were expected.
    pub fn feed(&mut self, bytes: &[u8], tally: &mut Tally) -> Result<(), String> {
        let mut at = self.skip;
        while at < bytes.len() {
            at += self.take_parsed(&bytes[at..], tally)?;
            at = self.take_familiar(bytes, at, tally)?;
        }
        self.skip = at - bytes.len();
        Ok(())
    }

    /// Takes one value, or what there is of its header. Returns the distance to what follows.
    fn take_parsed(&mut self, bytes: &[u8], tally: &mut Tally) -> Result<usize, String> {
        let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else {
            self.partial.extend_from_slice(bytes);
            return Ok(bytes.len());
        };
        let line = &bytes[..=end];
        let header = if self.partial.is_empty() {
            let header = Header::parse(line)?;
            if let Some(shape) = Shape::new(bytes, line.len(), header) {
                self.familiar = [shape, self.familiar[0]];
            }
            header
        } else {
            self.partial.extend_from_slice(line);
            Header::parse(&std::mem::take(&mut self.partial))?
        };
        self.count(header, 1, tally)?;
        self.owed += header.elements;
        tally.elements += header.elements as u64;
        Ok(line.len() + header.body)
    }

    /// Takes the values from `at` on that have a familiar shape. Returns where they end.
    ///
    /// Parsing makes each value's address wait for the previous value's digits. Here strides are
    /// known, so a run of like values, or of fields and values, costs a comparison or two each.
    fn take_familiar(
        &mut self,
        bytes: &[u8],
        mut at: usize,
        tally: &mut Tally,
    ) -> Result<usize, String> {
        let mut counts = [0; 2];
        let [first, second] = &self.familiar;
        while let Some(word) = word_at(bytes, at) {
            if word & first.mask == first.line {
                counts[0] += 1;
                at += first.stride;
            } else if word & second.mask == second.line {
                counts[1] += 1;
                at += second.stride;
            } else {
                break;
            }
        }
        for (index, count) in counts.into_iter().enumerate().filter(|&(_, count)| count > 0) {
            self.count(self.familiar[index].header, count, tally)?;
        }
        Ok(at)
    }

    fn count(&mut self, header: Header, values: usize, tally: &mut Tally) -> Result<(), String> {
        self.owed = self.owed.checked_sub(values).ok_or("a reply that nothing asked for")?;
        self.last_body = header.body;
        tally.nulls += values as u64 * u64::from(header.null);
        tally.zeros += values as u64 * u64::from(header.zero);
        Ok(())
    }
}

impl Shape {
    /// The shape of the value that starts `bytes`, if it has no elements and its line fits a word.
    fn new(bytes: &[u8], line_length: usize, header: Header) -> Option<Shape> {
        let word = word_at(bytes, 0).filter(|_| line_length <= 8 && header.elements == 0)?;
        let mask = u64::MAX >> (64 - 8 * line_length);
        Some(Shape { line: word & mask, mask, stride: line_length + header.body, header })
    }
}

impl Default for Shape {
    /// Matches nothing.
    fn default() -> Shape {
        Shape { line: 1, mask: 0, stride: 0, header: Header::default() }
    }
}

fn word_at(bytes: &[u8], at: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

impl Header {
    #[inline]
    fn parse(line: &[u8]) -> Result<Header, String> {
        let plain = Header::default();
        let header = match line {
            [b'$' | b'*', b'-', b'1', b'\r', b'\n'] => Some(Header { null: true, ..plain }),
            [b'_', b'\r', b'\n'] | [b':', b'-', .., b'\r', b'\n'] => {
                Some(Header { null: true, ..plain })
            }
            [b'$', digits @ .., b'\r', b'\n'] => {
                length(digits).map(|length| Header { body: length + 2, ..plain })
            }
            [kind @ (b'*' | b'~' | b'%'), digits @ .., b'\r', b'\n'] => {
                let elements = length(digits).map(|length| length << u8::from(*kind == b'%'));
                elements.map(|elements| Header { elements, null: elements == 0, ..plain })
            }
            [b':', digits @ .., b'\r', b'\n'] => Some(Header { zero: digits == b"0", ..plain }),
            [b'+' | b',', .., b'\r', b'\n'] => Some(plain),
            _ => None,
        };
        header.ok_or_else(|| format!("the server replied {}", line.trim_ascii_end().escape_ascii()))
    }
}

fn length(digits: &[u8]) -> Option<usize> {
    if !(1..=9).contains(&digits.len()) {
        return None;
    }
    digits.iter().try_fold(0, |length, &digit| {
        digit.is_ascii_digit().then(|| length * 10 + usize::from(digit - b'0'))
    })
}
