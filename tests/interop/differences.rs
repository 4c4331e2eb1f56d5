//! Where Ruddle answers differently from Redis on purpose. Everything else must agree.

use crate::support::generator::is_keyword;
use crate::support::process::{self, Server};
use crate::support::wire::Reply;

pub enum Difference {
    /// Any integer that is not negative, where Redis gives an integer.
    OwnFigure,
    /// Any lines of text, where Redis gives lines of text.
    OwnWords,
    /// An error that begins with these words in both, and goes on to quote the request.
    OwnQuote(&'static str),
    /// `embstr` or `int`, where Redis says `raw`.
    StillCompact,
    /// An error, where Redis tries to answer. The generator stays clear of these.
    Refused,
}

/// Each request is given by its first words, where `*` stands for any word.
const DIFFERENCES: &[(&str, Difference)] = &[
    // The figures describe how a server lays out its values and when it last touched them.
    ("OBJECT REFCOUNT", Difference::OwnFigure),
    ("OBJECT IDLETIME", Difference::OwnFigure),
    ("MEMORY USAGE", Difference::OwnFigure),
    // Redis counts the key's length against the limit of `embstr`, even after a rename. It also
    // makes a string `raw` on a SETBIT or BITFIELD that changes nothing.
    ("OBJECT ENCODING", Difference::StillCompact),
    // Ruddle's documentation is its own.
    ("* HELP", Difference::OwnWords),
    // Ruddle quotes at most 128 bytes, as UTF-8. Redis quotes raw bytes up to a NUL.
    ("*", Difference::OwnQuote("ERR Unsupported option ")),
    ("*", Difference::OwnQuote("ERR unknown argument: ")),
    ("*", Difference::OwnQuote("ERR unknown subcommand '")),
    ("*", Difference::OwnQuote("NOGROUP No such key '")),
    ("*", Difference::OwnQuote("NOGROUP No such consumer group '")),
    // The reply would take gigabytes, however little data there is.
    ("SRANDMEMBER set -2000000000", Difference::Refused),
    ("HRANDFIELD hash -2000000000", Difference::Refused),
    ("ZRANDMEMBER zset -2000000000", Difference::Refused),
    // Redis sends both the old value and an error, which puts its client out of step.
    ("SET string new GET IFDEQ short", Difference::Refused),
    // In Redis the deadline overflows, and the key is dropped.
    ("RESTORE new 9223372036854775807 \0\x01x\x0b\0\0\0\0\0\0\0\0\0", Difference::Refused),
    // In Redis the offset overflows, and so names some other field.
    ("BITFIELD string GET u8 #2305843009213693952", Difference::Refused),
];

/// Whether two unequal replies differ only in a listed way.
pub fn is_deliberate(request: &[Vec<u8>], redis: &Reply, ruddle: &Reply) -> bool {
    let is_prose = |reply: &Reply| {
        matches!(reply, Reply::Array(lines)
            if !lines.is_empty() && lines.iter().all(|line| matches!(line, Reply::Simple(_))))
    };
    DIFFERENCES.iter().any(|(start, difference)| {
        let applies = start.split(' ').enumerate().all(|(position, expected)| {
            request.get(position).is_some_and(|word| expected == "*" || is_keyword(word, expected))
        });
        applies && match difference {
            Difference::OwnFigure => {
                matches!((redis, ruddle), (Reply::Integer(_), Reply::Integer(0..)))
            }
            Difference::OwnWords => is_prose(redis) && is_prose(ruddle),
            Difference::OwnQuote(lead) => [redis, ruddle].iter().all(
                |reply| matches!(reply, Reply::Error(text) if text.starts_with(lead.as_bytes())),
            ),
            Difference::StillCompact => {
                matches!((redis.text(), ruddle.text()), (Some("raw"), Some("embstr" | "int")))
            }
            Difference::Refused => false,
        }
    })
}

/// Whether Ruddle may give this encoding for a list, although Redis gives the other.
///
/// Redis measures a list in the bytes of its own format, and turns a quicklist back only once it is
/// down to one node. So `listpack` is right within the limit, and `quicklist` above half of it.
pub fn is_open_list_encoding(list: &Reply, limit: i64, ruddle: &Reply) -> bool {
    let Reply::Array(elements) = list else { return false };
    let size = |framing: fn(usize) -> usize| {
        let len = |element: &Reply| if let Reply::Bulk(bytes) = element { bytes.len() } else { 0 };
        elements.iter().map(len).map(|len| len + framing(len)).sum::<usize>()
    };
    let (most_elements, most_bytes) = match usize::try_from(limit) {
        Ok(count) => (count, 8192),
        Err(_) => (usize::MAX, 2048 << -limit),
    };
    match ruddle.text() {
        Some("listpack") => elements.len() <= most_elements && size(|_| 2) <= most_bytes,
        Some("quicklist") => {
            let size = 7 + size(|len| if len < 240 { 2 } else { 10 });
            elements.len() > most_elements / 2 || size > most_bytes / 2
        }
        _ => false,
    }
}

#[test]
fn refusals_are_single_errors() {
    let server = Server::start(process::ruddle(), &[]);
    let mut connection = server.connect();
    for fill in ["SETNX string old", "SADD set a", "HSET hash a 1", "ZADD zset 1 a"] {
        assert_eq!(connection.call(&fill.split(' ').collect::<Vec<_>>()), Reply::Integer(1));
    }
    for (request, difference) in DIFFERENCES {
        if matches!(difference, Difference::Refused) {
            let reply = connection.call(&request.split(' ').collect::<Vec<_>>());
            assert!(reply.is_error(), "{request} gave {reply:?}");
            assert_eq!(connection.call(&["ECHO", "next"]).text(), Some("next"), "after {request}");
        }
    }
}

/// Redis bounds every other line of a request, but keeps waiting for the end of this one.
#[test]
fn an_endless_bulk_length_is_refused() {
    let server = Server::start(process::ruddle(), &[]);
    let mut connection = server.connect();
    connection.queue_bytes(&[b"*1\r\n$", &[b'1'; 66_000][..]].concat());
    // The server may close before it has read everything.
    let _ = connection.flush();
    let reply = connection.receive().expect("an error reply");
    assert!(matches!(&reply, Reply::Error(text) if text.starts_with(b"ERR Protocol error")));
}

/// Raw input, and the errors that Ruddle answers it with.
const OWN_ERRORS: [(&[u8], &[&str]); 5] = [
    // Redis skips the two bytes that should be CRLF without looking at them.
    (b"*1\r\n$4\r\nPINGxx", &["ERR Protocol error: invalid CRLF in request"]),
    (b"*1\r\n$4\rxPING\r\n", &["ERR Protocol error: invalid CRLF in request"]),
    // Redis quotes raw bytes up to a NUL. Ruddle's errors are UTF-8, and go on past one.
    (b"*1\r\n$5\r\nPING\0\r\n", &["ERR unknown command 'PING\0'"]),
    (b"*1\r\n\xff\r\n", &["ERR Protocol error: expected '$', got '\u{ff}'"]),
    // Redis leaves a wrong password unanswered while earlier replies are unsent.
    (
        b"NOPE\r\nAUTH other password\r\n",
        &[
            "ERR unknown command 'NOPE'",
            "WRONGPASS invalid username-password pair or user is disabled.",
        ],
    ),
];

#[test]
fn raw_input_gets_its_own_errors() {
    let server = Server::start(process::ruddle(), &[]);
    for (input, errors) in OWN_ERRORS {
        let mut connection = server.connect();
        connection.queue_bytes(input);
        connection.flush().unwrap();
        for error in errors {
            assert_eq!(connection.receive().unwrap(), Reply::Error(error.as_bytes().into()));
        }
    }
}
