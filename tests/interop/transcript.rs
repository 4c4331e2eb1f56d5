//! Everything that a server says on one connection, compared between the two.

use std::io::ErrorKind;

use crate::pair::Pair;
use crate::support::process::Server;
use crate::support::wire::Reply;

/// Both servers answer this and close, so its `+OK` shows that a connection was still open.
pub const QUIT: &[u8] = b"*1\r\n$4\r\nQUIT\r\n";

/// Sends the input on new connections. If the replies differ, says how.
pub fn disagreement(servers: &Pair<Server>, label: &str, input: &[u8]) -> Option<String> {
    disagreement_in_turns(servers, label, &[input])
}

/// Like [`disagreement`], but waits for one reply after each piece of input before the last.
pub fn disagreement_in_turns(
    servers: &Pair<Server>,
    label: &str,
    pieces: &[&[u8]],
) -> Option<String> {
    let transcripts = servers.map(|server| record(server, pieces));
    if let Err(complaint) = &transcripts.redis {
        panic!("{label} is no fair case, for with Redis {complaint}");
    }
    (!transcripts.agrees()).then(|| format!("{label}\n{}", transcripts.show()))
}

/// The replies up to the closing of the connection.
fn record(server: &Server, pieces: &[&[u8]]) -> Result<Vec<Reply>, String> {
    let mut connection = server.connect();
    let (mut pieces, mut replies) = (pieces.iter(), Vec::new());
    loop {
        if let Some(piece) = pieces.next() {
            connection.queue_bytes(piece);
            // The server may close before it has read everything.
            let _ = connection.flush();
        }
        match connection.receive() {
            Ok(reply) => replies.push(without_identity(reply)),
            Err(error) if is_closed(error.kind()) => return Ok(replies),
            Err(error) => return Err(format!("{error} after {replies:?}")),
        }
    }
}

pub fn is_closed(error: ErrorKind) -> bool {
    matches!(error, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}

/// Blanks the values in HELLO's reply that belong to one server or connection, but not their types.
fn without_identity(mut reply: Reply) -> Reply {
    let blank = |name: &Reply, value: &mut Reply| match (name.text(), value) {
        (Some("version"), Reply::Bulk(version)) => version.truncate("8.".len()),
        (Some("id"), Reply::Integer(id)) => *id = 0,
        (Some("modules"), Reply::Array(modules)) => modules.clear(),
        _ => {}
    };
    match &mut reply {
        Reply::Map(pairs) => pairs.iter_mut().for_each(|(name, value)| blank(name, value)),
        Reply::Array(items) => {
            items.as_chunks_mut().0.iter_mut().for_each(|[name, value]| blank(name, value));
        }
        _ => {}
    }
    reply
}
