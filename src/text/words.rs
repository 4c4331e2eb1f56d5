//! Lines of quoted words, as inline commands and configuration files spell them.

/// A quote is never closed, or is closed in the middle of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unbalanced quotes")]
pub struct UnbalancedQuotes;

/// Splits a line at white space.
///
/// A quote may open anywhere in a word, and its close ends the word. Double quotes understand
/// `\n`, `\r`, `\t`, `\b`, `\a` and `\xFF`, and a backslash before any other byte stands for that
/// byte. Single quotes understand only `\'`. Outside quotes a backslash is an ordinary byte.
pub fn split(mut line: &[u8]) -> Result<Vec<Vec<u8>>, UnbalancedQuotes> {
    let mut words = Vec::new();
    while let Some(start) = line.iter().position(|&byte| !is_space(byte)) {
        line = &line[start..];
        // Vertical tabs and form feeds are skipped between words, but do not end a bare one.
        let bare = line.iter().position(|byte| b" \t\r\n\"'".contains(byte)).unwrap_or(line.len());
        let mut word = line[..bare].to_vec();
        line = match &line[bare..] {
            [quote @ (b'"' | b'\''), inside @ ..] => unquote(*quote, inside, &mut word)?,
            rest => rest,
        };
        words.push(word);
    }
    Ok(words)
}

/// Appends the text up to the closing `quote` to `word`, and returns what follows it.
fn unquote<'a>(
    quote: u8,
    mut text: &'a [u8],
    word: &mut Vec<u8>,
) -> Result<&'a [u8], UnbalancedQuotes> {
    loop {
        let (byte, rest) = match text {
            [] => return Err(UnbalancedQuotes),
            [b'\\', escaped, rest @ ..] if quote == b'"' => unescape(*escaped, rest),
            [b'\\', b'\'', rest @ ..] => (b'\'', rest),
            [byte, rest @ ..] if *byte != quote => (*byte, rest),
            [_, next, ..] if !is_space(*next) => return Err(UnbalancedQuotes),
            [_, rest @ ..] => return Ok(rest),
        };
        word.push(byte);
        text = rest;
    }
}

fn unescape(escaped: u8, rest: &[u8]) -> (u8, &[u8]) {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    match (escaped, rest) {
        (b'x', [high, low, after @ ..]) => match (digit(high), digit(low)) {
            (Some(high), Some(low)) => ((high * 16 + low) as u8, after),
            _ => (b'x', rest),
        },
        (b'n', _) => (b'\n', rest),
        (b'r', _) => (b'\r', rest),
        (b't', _) => (b'\t', rest),
        (b'b', _) => (0x08, rest),
        (b'a', _) => (0x07, rest),
        _ => (escaped, rest),
    }
}

/// Appends `word` in double quotes, in printable ASCII that [`split`] reads back.
pub fn quote(word: &[u8], line: &mut Vec<u8>) {
    line.push(b'"');
    for &byte in word {
        match byte {
            0x07 => line.extend(br"\a"),
            0x08 => line.extend(br"\b"),
            b'\'' => line.push(byte),
            _ => line.extend(byte.escape_ascii()),
        }
    }
    line.push(b'"');
}

/// C's `isspace`, which unlike Rust's includes the vertical tab.
fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}

#[cfg(test)]
mod tests {
    use super::{UnbalancedQuotes, quote, split};

    #[track_caller]
    fn check(line: &[u8], words: &[&[u8]]) {
        assert_eq!(split(line).unwrap(), words);
    }

    #[test]
    fn splits_at_white_space() {
        check(b"", &[]);
        check(b" \t\r\n", &[]);
        check(b"  set\tkey  value\r\n", &[b"set", b"key", b"value"]);
        check(b"a\x0bb \x0bc\x0c d\re", &[b"a\x0bb", b"c\x0c", b"d", b"e"]);
        check(b"a\xa0b \x85c a\0b", &[b"a\xa0b", b"\x85c", b"a\0b"]);
        check(br"a\ b", &[br"a\", b"b"]);
    }

    #[test]
    fn quotes_join_words() {
        check(br#""" ''"#, &[b"", b""]);
        check(br#"a"b c" d'e "f'"#, &[b"ab c", b"de \"f"]);
        check(b"\"a\"\x0bb", &[b"a", b"b"]);
    }

    #[test]
    fn each_quote_has_its_own_escapes() {
        check(br#""\x41\xfF\x00\n\r\t\b\a\\\"""#, &[b"A\xff\0\n\r\t\x08\x07\\\""]);
        check(br#""\xZZ\X41\q\x+1\x4""#, &[b"xZZX41qx+1x4"]);
        check(br"'a\'b\n\\c'", &[br"a'b\n\\c"]);
    }

    #[test]
    fn any_word_survives_quoting() {
        let (word, mut line) = (Vec::from_iter(0..=255), Vec::new());
        quote(&word, &mut line);
        assert!(line.iter().all(|byte| (b' '..=b'~').contains(byte)));
        check(&line, &[&word]);
    }

    #[test]
    fn refuses_unbalanced_quotes() {
        for line in [r#""a"#, "'a", r#""a\"#, r#""a\""#, r#""a"b"#, r#""a""b""#, "'a'b", r"'a\\'"] {
            assert_eq!(split(line.as_bytes()), Err(UnbalancedQuotes), "{line}");
        }
    }
}
