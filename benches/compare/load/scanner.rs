//! Finds the end of a pipeline's RESP2 replies without building them.
//!
//! Nesting needs no stack: one count holds the values still owed, and an array adds its length to
//! it. Only header lines are looked at, and bulk strings are skipped by their length.

/// What the replies held, so that a row can prove that it did the work it is named for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Nulls and empty arrays.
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
}

#[derive(Default)]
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

    /// The size of the latest value's body, which predicts the next.
    pub fn last_body(&self) -> usize {
        self.last_body
    }

    /// Fails on an error reply, on what is not RESP2, and on more replies than were expected.
    pub fn feed(&mut self, mut bytes: &[u8], tally: &mut Tally) -> Result<(), String> {
        while self.skip < bytes.len() {
            bytes = &bytes[self.skip..];
            let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else {
                self.partial.extend_from_slice(bytes);
                self.skip = 0;
                return Ok(());
            };
            let line = &bytes[..=end];
            let (header, copies) = if self.partial.is_empty() {
                let header = Header::parse(line)?;
                let copies = count_copies(bytes, line.len(), line.len() + header.body);
                (header, copies)
            } else {
                self.partial.extend_from_slice(line);
                (Header::parse(&std::mem::take(&mut self.partial))?, 1)
            };
            // All copies but the first may be elements of the one before.
            if self.owed == 0 || self.owed + (copies - 1) * header.elements < copies {
                return Err(format!("a reply that nothing asked for: {}", line.escape_ascii()));
            }
            self.owed = self.owed + copies * header.elements - copies;
            self.skip = copies * (line.len() + header.body);
            self.last_body = header.body;
            tally.elements += (copies * header.elements) as u64;
            tally.nulls += copies as u64 * u64::from(header.null);
            tally.zeros += copies as u64 * u64::from(header.zero);
        }
        self.skip -= bytes.len();
        Ok(())
    }
}

/// Counts the values at the start of `bytes` that have the same header line.
///
/// Parsing makes each value's address wait for the previous value's digits. Here the stride is
/// known, so a run of like values, which is what most pipelines and arrays are, costs one
/// independent comparison each.
fn count_copies(bytes: &[u8], line_length: usize, stride: usize) -> usize {
    let word_at = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let (Some(first), 1..=8) = (word_at(0), line_length) else { return 1 };
    let mask = u64::MAX >> (64 - 8 * line_length);
    let mut copies = 1;
    while word_at(copies * stride).is_some_and(|word| (word ^ first) & mask == 0) {
        copies += 1;
    }
    copies
}

impl Header {
    #[inline]
    fn parse(line: &[u8]) -> Result<Header, String> {
        let plain = Header::default();
        let header = match line {
            [b'$' | b'*', b'-', b'1', b'\r', b'\n'] => Some(Header { null: true, ..plain }),
            [b'$', digits @ .., b'\r', b'\n'] => {
                length(digits).map(|length| Header { body: length + 2, ..plain })
            }
            [b'*', digits @ .., b'\r', b'\n'] => {
                length(digits).map(|elements| Header { elements, null: elements == 0, ..plain })
            }
            [b':', digits @ .., b'\r', b'\n'] => Some(Header { zero: digits == b"0", ..plain }),
            [b'+', .., b'\r', b'\n'] => Some(plain),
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
