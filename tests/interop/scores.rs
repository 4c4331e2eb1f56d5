//! Redis now and then prints more digits of a score than it takes to read it back, and its `ZSCAN`
//! prints seventeen for a large set. Ruddle always prints the fewest.

use ruddle::text::float;

use crate::support::generator::{Request, command_name, is_keyword, request};
use crate::support::wire::Reply;

/// Puts such scores of Redis's in Ruddle's digits. Their values still have to agree exactly.
pub fn respell(sent: &Request, reply: &mut Reply) {
    let name = command_name(sent);
    let asks = |word: &Vec<u8>| is_keyword(word, "WITHSCORES") || is_keyword(word, "WITHSCORE");
    match name.as_str() {
        "zadd" | "zincrby" | "zscore" | "zmscore" => respell_each(reply, 1, 0, MANY_DIGITS),
        _ if name.starts_with("geo") => respell_coordinates(reply),
        "zscan" => respell_each(reply, 2, 0, 1),
        "zpopmin" | "zpopmax" | "zmpop" => respell_each(reply, 2, 0, MANY_DIGITS),
        _ if name.starts_with('z') && sent.iter().any(asks) => {
            respell_each(reply, 2, 0, MANY_DIGITS);
        }
        _ => {}
    }
}

const MANY_DIGITS: usize = 16;

/// A long number without a point is the name of a place.
fn respell_coordinates(reply: &mut Reply) {
    match reply {
        Reply::Array(items) => items.iter_mut().for_each(respell_coordinates),
        Reply::Bulk(text) if !text.contains(&b'.') => {}
        _ => respell_each(reply, 1, 0, MANY_DIGITS),
    }
}

/// The last of every `width` elements of an array is a score, unless it is an array itself.
fn respell_each(reply: &mut Reply, width: usize, position: usize, least_digits: usize) {
    match reply {
        Reply::Array(items) => {
            for (position, item) in items.iter_mut().enumerate() {
                respell_each(item, width, position, least_digits);
            }
        }
        Reply::Bulk(text) | Reply::Double(text)
            if position % width == width - 1
                && text.iter().filter(|byte| byte.is_ascii_digit()).count() >= least_digits =>
        {
            if let Ok(score) = String::from_utf8_lossy(text).parse() {
                *text = float::Buffer::new().format(score).to_vec();
            }
        }
        _ => {}
    }
}

#[test]
fn only_long_scores_are_respelled() {
    let bulks = |texts: [&str; 4]| Reply::Array(texts.map(|text| Reply::Bulk(text.into())).into());
    let mut reply = bulks(["4.6326599999999996", "4.6326599999999996", "m", "1.50"]);
    respell(&request("ZRANGE z 0 -1 WITHSCORES", []), &mut reply);
    assert_eq!(reply, bulks(["4.6326599999999996", "4.63266", "m", "1.50"]));
}
