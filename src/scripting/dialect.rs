//! Rewriting source code so that LuaJIT reads it as Lua 5.1 does. Lines keep their numbers.
//!
//! - An escape that Lua 5.1 does not know, such as `\-` or `\x`, stands for its second character.
//! - `1LL` and `1i` are malformed. LuaJIT would load its FFI for them.
//! - `return redis.call(...)` gets parentheses. As a tail call it would leave no line to blame.

/// Functions with at most one result, and errors that are worth a line number.
const KEPT_CALLS: [&[u8]; 4] = [b"cjson.decode", b"cjson.encode", b"math.random", b"error"];
/// The names of the API's table. A script may give them to tables of its own, with other members.
const API_TABLES: [&[u8]; 2] = [b"redis.", b"server."];
/// Such functions in it.
const KEPT_MEMBERS: [&[u8]; 8] = [
    b"call",
    b"pcall",
    b"acl_check_cmd",
    b"sha1hex",
    b"log",
    b"setresp",
    b"set_repl",
    b"register_function",
];

/// A number that Lua 5.1 refuses.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed<'a> {
    pub line: usize,
    pub numeral: &'a [u8],
}

pub fn translate(source: &[u8]) -> Result<Vec<u8>, Malformed<'_>> {
    let (mut out, mut rest) = (Vec::with_capacity(source.len()), source);
    // For each open parenthesis, whether another is to be closed with it.
    let (mut open, mut wraps_next) = (Vec::new(), false);
    while let [first, after @ ..] = rest {
        let len = match (first, after) {
            (b'-', [b'-', comment @ ..]) => {
                2 + long_bracket(comment).unwrap_or_else(|| span(comment, |b| !b"\r\n".contains(b)))
            }
            (b'[', _) => long_bracket(rest).unwrap_or(1),
            (b'"' | b'\'', _) => {
                rest = copy_string(rest, &mut out);
                continue;
            }
            (b'.', [b'.', ..]) => span(rest, |byte| *byte == b'.').min(3),
            (b'0'..=b'9', _) => span(rest, |byte| is_in_name(byte) || *byte == b'.'),
            _ => span(rest, is_in_name).max(1),
        };
        let token;
        (token, rest) = rest.split_at(len);
        out.extend(token);
        match token {
            [b'0'..=b'9', .., b'l' | b'L' | b'u' | b'U' | b'i' | b'I'] => {
                let line = 1 + memchr::memchr_iter(b'\n', &out).count();
                return Err(Malformed { line, numeral: token });
            }
            b"return" if starts_kept_call(rest.trim_ascii_start()) => {
                out.push(b'(');
                wraps_next = true;
            }
            b"(" => open.push(std::mem::take(&mut wraps_next)),
            b")" => out.extend(open.pop().filter(|&wraps| wraps).map(|_| b')')),
            _ => {}
        }
    }
    Ok(out)
}

fn starts_kept_call(text: &[u8]) -> bool {
    let member = API_TABLES.iter().find_map(|table| text.strip_prefix(*table));
    let (text, names) = member.map_or((text, &KEPT_CALLS[..]), |member| (member, &KEPT_MEMBERS));
    let mut after_name = names.iter().filter_map(|name| text.strip_prefix(*name));
    after_name.any(|rest| rest.trim_ascii_start().starts_with(b"("))
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

fn span(text: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(byte)).count()
}

/// The length of the `[==[ ... ]==]` that `text` starts with, if it does.
fn long_bracket(text: &[u8]) -> Option<usize> {
    let level = span(text.strip_prefix(b"[")?, |byte| *byte == b'=');
    let body = text[1 + level..].strip_prefix(b"[")?;
    let close = [b"]", &text[1..1 + level], b"]"].concat();
    Some(memchr::memmem::find(body, &close).map_or(text.len(), |end| end + 2 * close.len()))
}

/// Copies the quoted string that `text` starts with, and returns what follows it.
fn copy_string<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let (quote, mut rest) = (text[0], &text[1..]);
    out.push(quote);
    loop {
        match rest {
            [b'\\', escaped, after @ ..] => {
                if escaped.is_ascii_digit() || b"abfnrtv\\\"'\r\n".contains(escaped) {
                    out.push(b'\\');
                }
                out.push(*escaped);
                rest = after;
            }
            [byte, after @ ..] => {
                out.push(*byte);
                rest = after;
                if *byte == quote {
                    return rest;
                }
            }
            [] => return rest,
        }
    }
}
