//! The tokens of a JSON text. A NUL ends the text, as it does for C.

use crate::text::float;

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    ObjectStart,
    ObjectEnd,
    ArrayStart,
    ArrayEnd,
    Colon,
    Comma,
    /// [`Tokens::string`] has its bytes.
    String,
    Number(f64),
    Boolean(bool),
    Null,
    End,
    Invalid(&'static str),
}

impl Token {
    pub fn name(self) -> &'static str {
        match self {
            Self::ObjectStart => "T_OBJ_BEGIN",
            Self::ObjectEnd => "T_OBJ_END",
            Self::ArrayStart => "T_ARR_BEGIN",
            Self::ArrayEnd => "T_ARR_END",
            Self::Colon => "T_COLON",
            Self::Comma => "T_COMMA",
            Self::String => "T_STRING",
            Self::Number(_) => "T_NUMBER",
            Self::Boolean(_) => "T_BOOLEAN",
            Self::Null => "T_NULL",
            Self::End => "T_END",
            Self::Invalid(reason) => reason,
        }
    }
}

pub struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the last token starts, or where it went wrong.
    start: usize,
    /// Whether hexadecimal, padded and infinite numbers, NaN and a plus sign are taken.
    is_lenient: bool,
    /// The last string, unless it had escapes.
    verbatim: Option<&'a [u8]>,
    unescaped: Vec<u8>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], is_lenient: bool) -> Self {
        let text = &text[..memchr::memchr(0, text).unwrap_or(text.len())];
        Self { text, at: 0, start: 0, is_lenient, verbatim: None, unescaped: Vec::new() }
    }

    /// The last token's place, from 1.
    pub fn character(&self) -> usize {
        self.start + 1
    }

    pub fn string(&self) -> &[u8] {
        self.verbatim.unwrap_or(&self.unescaped)
    }

    pub fn next(&mut self) -> Token {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.text.get(self.at) {
            self.at += 1;
        }
        self.start = self.at;
        let (token, len) = match &self.text[self.at..] {
            [] => (Token::End, 0),
            [b'"', ..] => return self.read_string(),
            [b'{', ..] => (Token::ObjectStart, 1),
            [b'}', ..] => (Token::ObjectEnd, 1),
            [b'[', ..] => (Token::ArrayStart, 1),
            [b']', ..] => (Token::ArrayEnd, 1),
            [b':', ..] => (Token::Colon, 1),
            [b',', ..] => (Token::Comma, 1),
            [b't', b'r', b'u', b'e', ..] => (Token::Boolean(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Token::Boolean(false), 5),
            [b'n', b'u', b'l', b'l', ..] => (Token::Null, 4),
            rest @ [b'-' | b'0'..=b'9', ..] if self.is_lenient || !is_beyond_json(rest) => {
                number(rest)
            }
            [b'-' | b'0'..=b'9', ..] => (Token::Invalid("invalid number"), 0),
            rest if self.is_lenient && is_beyond_json(rest) => number(rest),
            _ => (Token::Invalid("invalid token"), 0),
        };
        self.at += len;
        token
    }

    fn read_string(&mut self) -> Token {
        self.at += 1;
        self.unescaped.clear();
        loop {
            let rest = &self.text[self.at..];
            let Some(len) = memchr::memchr2(b'"', b'\\', rest) else {
                self.start = self.text.len();
                return Token::Invalid("unexpected end of string");
            };
            let (plain, rest) = rest.split_at(len);
            self.verbatim = (rest[0] == b'"' && self.unescaped.is_empty()).then_some(plain);
            if self.verbatim.is_none() {
                self.unescaped.extend_from_slice(plain);
            }
            self.at += len;
            if rest[0] == b'"' {
                self.at += 1;
                return Token::String;
            }
            match escape(rest) {
                Ok((letter, len)) => {
                    self.unescaped.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
                    self.at += len;
                }
                Err(reason) => {
                    self.start = self.at;
                    return Token::Invalid(reason);
                }
            }
        }
    }
}

/// What the escape at the start of `text` stands for, and its length.
fn escape(text: &[u8]) -> Result<(char, usize), &'static str> {
    let letter = match text.get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => byte.into(),
        Some(b'b') => '\x08',
        Some(b'f') => '\x0c',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        Some(b'u') => {
            let unit = |escape: &[u8]| {
                let mut digits = escape.strip_prefix(b"\\u")?.get(..4)?.iter();
                digits.try_fold(0, |unit, &digit| {
                    Some(unit << 4 | char::from(digit).to_digit(16)? as u16)
                })
            };
            let letter =
                char::decode_utf16(text.chunks(6).map_while(unit)).next().and_then(Result::ok);
            return letter
                .map(|letter| (letter, 6 * letter.len_utf16()))
                .ok_or("invalid unicode escape code");
        }
        _ => return Err("invalid escape code"),
    };
    Ok((letter, 2))
}

/// Whether `text` starts like a number that C reads and JSON forbids.
fn is_beyond_json(text: &[u8]) -> bool {
    match text.strip_prefix(b"-").unwrap_or(text) {
        _ if text.starts_with(b"+") => true,
        [b'0', b'x' | b'X' | b'0'..=b'9', ..] => true,
        rest => rest.get(..3).is_some_and(|word| {
            word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"nan")
        }),
    }
}

/// The longest number that starts `text`, as C's `strtod` reads it, and its length.
fn number(text: &[u8]) -> (Token, usize) {
    let Ok((value, len)) = fast_float2::parse_partial::<f64, _>(text) else {
        return (Token::Invalid("invalid number"), 0);
    };
    let (value, len) = match (&text[..len], &text[len..]) {
        (b"0" | b"-0" | b"+0", [b'x' | b'X', ..]) => {
            hexadecimal(text, len + 1).unwrap_or((value, len))
        }
        (_, [b'(', rest @ ..]) if value.is_nan() => {
            let label = rest
                .iter()
                .take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_')
                .count();
            (value, if rest.get(label) == Some(&b')') { len + label + 2 } else { len })
        }
        _ => (value, len),
    };
    (Token::Number(value), len)
}

/// `start` is where the digits begin.
#[cold]
fn hexadecimal(text: &[u8], start: usize) -> Option<(f64, usize)> {
    let past = |at: usize, is_digit: fn(&u8) -> bool| {
        at + text[at..].iter().take_while(|byte| is_digit(byte)).count()
    };
    let mut end = past(start, u8::is_ascii_hexdigit);
    if text.get(end) == Some(&b'.') {
        end = past(end + 1, u8::is_ascii_hexdigit);
    }
    match text[end..] {
        [b'p' | b'P', b'+' | b'-', b'0'..=b'9', ..] | [b'p' | b'P', b'0'..=b'9', ..] => {
            end = past(end + 2, u8::is_ascii_digit)
        }
        _ => {}
    }
    Some((float::parse_lenient(&text[..end])?, end))
}
