//! `cjson.decode`.

use super::tokens::{Token, Tokens};
use super::{ARRAY_FLAG, DECODE_DEPTH, DECODE_INVALID, FLAG_ARRAYS, check_one_argument};
use crate::scripting::libraries::MAX_DEPTH;
use crate::scripting::libraries::call::{Call, Failure, Outcome, Value};

/// Room for this many spares a small table its first rounds of growth.
const FIRST_SIZE: usize = 4;

struct Decoder<'a> {
    call: &'a Call,
    tokens: Tokens<'a>,
    max_depth: usize,
    flags_arrays: bool,
}

pub fn decode(call: &Call) -> Outcome {
    check_one_argument(call)?;
    let text = call.string(1)?;
    if let [0, _, ..] | [_, 0, ..] = text {
        return Err(Failure::plain("JSON parser does not support UTF-16 or UTF-32"));
    }
    let mut decoder = Decoder {
        call,
        tokens: Tokens::new(text, DECODE_INVALID.get(call) == 1),
        max_depth: DECODE_DEPTH.get(call).min(MAX_DEPTH),
        flags_arrays: FLAG_ARRAYS.get(call) == 1,
    };
    let first = decoder.tokens.next();
    decoder.value(first, 1)?;
    match decoder.tokens.next() {
        Token::End => Ok(()),
        other => Err(decoder.unexpected("the end", other)),
    }
}

impl Decoder<'_> {
    /// Pushes the value that starts with `token`.
    fn value(&mut self, token: Token, depth: usize) -> Outcome {
        match token {
            Token::String => self.call.push(Value::String(self.tokens.string())),
            Token::Number(number) => self.call.push(Value::Number(number)),
            Token::Boolean(truth) => self.call.push(Value::Boolean(truth)),
            Token::Null => self.call.push(Value::Null),
            Token::ObjectStart | Token::ArrayStart if depth > self.max_depth => {
                let at = self.tokens.character();
                return Err(Failure::plain(format!(
                    "Found too many nested data structures ({depth}) at character {at}"
                )));
            }
            Token::ObjectStart => self.object(depth)?,
            Token::ArrayStart => self.array(depth)?,
            other => return Err(self.unexpected("value", other)),
        }
        Ok(())
    }

    fn object(&mut self, depth: usize) -> Outcome {
        let mut next = Some(self.tokens.next()).filter(|&first| first != Token::ObjectEnd);
        self.call.push_table(0, next.map_or(0, |_| FIRST_SIZE));
        while let Some(key) = next {
            if key != Token::String {
                return Err(self.unexpected("object key string", key));
            }
            self.call.push(Value::String(self.tokens.string()));
            let token = match self.tokens.next() {
                Token::Colon => self.tokens.next(),
                other => return Err(self.unexpected("colon", other)),
            };
            self.value(token, depth + 1)?;
            self.call.set_field();
            next = self.next_member(Token::ObjectEnd, "comma or object end")?;
        }
        Ok(())
    }

    fn array(&mut self, depth: usize) -> Outcome {
        let mut next = Some(self.tokens.next()).filter(|&first| first != Token::ArrayEnd);
        self.call.push_table(next.map_or(0, |_| FIRST_SIZE), 0);
        if self.flags_arrays {
            self.call.set_flag(ARRAY_FLAG);
        }
        let mut len = 0;
        while let Some(token) = next {
            self.value(token, depth + 1)?;
            len += 1;
            self.call.set_element(len);
            next = self.next_member(Token::ArrayEnd, "comma or array end")?;
        }
        Ok(())
    }

    /// The token after a comma, or nothing at `end`.
    #[inline]
    fn next_member(&mut self, end: Token, expected: &str) -> Outcome<Option<Token>> {
        match self.tokens.next() {
            Token::Comma => Ok(Some(self.tokens.next())),
            token if token == end => Ok(None),
            other => Err(self.unexpected(expected, other)),
        }
    }

    #[cold]
    fn unexpected(&self, expected: &str, found: Token) -> Failure {
        let (found, at) = (found.name(), self.tokens.character());
        Failure::plain(format!("Expected {expected} but found {found} at character {at}"))
    }
}
