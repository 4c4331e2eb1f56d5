//! An exact RESP2 and RESP3 client. Client libraries merge reply types that must be told apart.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::{SocketAddr, TcpStream};
use std::str::FromStr;
use std::time::Duration;

const IO_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_SHOWN: usize = 70;
const SHOWN_START: usize = 24;
const SHOWN_ITEMS: usize = 24;

/// A reply. Two are equal only if their bytes on the wire were.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reply {
    Simple(Vec<u8>),
    Error(Vec<u8>),
    Integer(i64),
    Bulk(Vec<u8>),
    Array(Vec<Reply>),
    /// `$-1`
    NullBulk,
    /// `*-1`
    NullArray,
    /// `_`
    Null,
    Boolean(bool),
    Double(Vec<u8>),
    BigNumber(Vec<u8>),
    /// With its format prefix, such as `txt:`.
    Verbatim(Vec<u8>),
    Map(Vec<(Reply, Reply)>),
    Set(Vec<Reply>),
    Push(Vec<Reply>),
}

impl Reply {
    /// Reads one reply. A `&[u8]` is a reader too, and is advanced past the reply.
    pub fn read(reader: &mut impl BufRead) -> io::Result<Reply> {
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let [kind, rest @ .., b'\r', b'\n'] = &line[..] else { return Err(malformed(&line)) };
        Ok(match (kind, rest) {
            (b'+', _) => Reply::Simple(rest.to_vec()),
            (b'-', _) => Reply::Error(rest.to_vec()),
            (b':', _) => Reply::Integer(number(rest)?),
            (b'$', b"-1") => Reply::NullBulk,
            (b'*', b"-1") => Reply::NullArray,
            (b'_', b"") => Reply::Null,
            (b'#', b"t" | b"f") => Reply::Boolean(rest == b"t"),
            (b',', _) => Reply::Double(rest.to_vec()),
            (b'(', _) => Reply::BigNumber(rest.to_vec()),
            (b'$', _) => Reply::Bulk(read_blob(reader, number(rest)?)?),
            (b'=', _) => Reply::Verbatim(read_blob(reader, number(rest)?)?),
            (b'*', _) => Reply::Array(read_many(reader, number(rest)?)?),
            (b'~', _) => Reply::Set(read_many(reader, number(rest)?)?),
            (b'>', _) => Reply::Push(read_many(reader, number(rest)?)?),
            (b'%', _) => Reply::Map(
                (0..number::<usize>(rest)?)
                    .map(|_| Ok((Reply::read(reader)?, Reply::read(reader)?)))
                    .collect::<io::Result<_>>()?,
            ),
            _ => return Err(malformed(&line)),
        })
    }

    pub fn ok() -> Reply {
        Reply::Simple(b"OK".to_vec())
    }

    pub fn is_error(&self) -> bool {
        matches!(self, Reply::Error(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Reply::Null | Reply::NullBulk | Reply::NullArray)
    }

    pub fn integer(&self) -> Option<i64> {
        match self {
            Reply::Integer(value) => Some(*value),
            _ => None,
        }
    }

    /// The content of a simple, bulk or verbatim string, the last without its format prefix.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Reply::Simple(bytes) | Reply::Bulk(bytes) => Some(bytes),
            Reply::Verbatim(bytes) => bytes.get(4..),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// The elements of an array, set or push.
    pub fn items(&self) -> Option<&[Reply]> {
        match self {
            Reply::Array(items) | Reply::Set(items) | Reply::Push(items) => Some(items),
            _ => None,
        }
    }

    /// The value that a map holds under `name`.
    pub fn field(&self, name: &str) -> Option<&Reply> {
        let Reply::Map(pairs) = self else { return None };
        pairs.iter().find(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }
}

/// Marks each type with its RESP sigil, and shortens what is long.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reply::Simple(bytes) => write!(f, "+{}", quote(bytes)),
            Reply::Error(bytes) => write!(f, "-{}", bytes.escape_ascii()),
            Reply::Integer(value) => write!(f, ":{value}"),
            Reply::Bulk(bytes) => write!(f, "${}", quote(bytes)),
            Reply::NullBulk => f.write_str("$-1"),
            Reply::NullArray => f.write_str("*-1"),
            Reply::Null => f.write_str("_"),
            Reply::Boolean(value) => write!(f, "#{value}"),
            Reply::Double(bytes) => write!(f, ",{}", bytes.escape_ascii()),
            Reply::BigNumber(bytes) => write!(f, "({}", bytes.escape_ascii()),
            Reply::Verbatim(bytes) => write!(f, "={}", quote(bytes)),
            Reply::Array(items) => write_items(f, '*', items),
            Reply::Set(items) => write_items(f, '~', items),
            Reply::Push(items) => write_items(f, '>', items),
            Reply::Map(pairs) => write_items(f, '%', pairs),
        }
    }
}

fn write_items(f: &mut fmt::Formatter<'_>, sigil: char, items: &[impl fmt::Debug]) -> fmt::Result {
    let more = if items.len() > SHOWN_ITEMS { "..." } else { "" };
    write!(f, "{sigil}{}{:?}{more}", items.len(), &items[..items.len().min(SHOWN_ITEMS)])
}

/// Bytes in quotes, shortened if long.
pub fn quote(bytes: &[u8]) -> String {
    if bytes.len() <= LONGEST_SHOWN {
        return format!("\"{}\"", bytes.escape_ascii());
    }
    format!("\"{}\"...({} bytes)", bytes[..SHOWN_START].escape_ascii(), bytes.len())
}

/// A request as one would type it into redis-cli, shortened if long.
pub fn show(request: &[impl AsRef<[u8]>]) -> String {
    let mut words: Vec<String> =
        request.iter().take(SHOWN_ITEMS).map(|word| quote(word.as_ref())).collect();
    if request.len() > SHOWN_ITEMS {
        words.push(format!("...({} arguments)", request.len()));
    }
    words.join(" ")
}

fn malformed(bytes: &[u8]) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("malformed reply near {}", quote(bytes)))
}

/// Accepts only the canonical spelling, so that `+1` or `01` cannot pass for `1`.
fn number<T: FromStr + ToString>(digits: &[u8]) -> io::Result<T> {
    let value = str::from_utf8(digits).ok().and_then(|text| text.parse::<T>().ok());
    value.filter(|value| value.to_string().as_bytes() == digits).ok_or_else(|| malformed(digits))
}

fn read_blob(reader: &mut impl BufRead, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length + 2];
    reader.read_exact(&mut bytes)?;
    if !bytes.ends_with(b"\r\n") {
        return Err(malformed(&bytes));
    }
    bytes.truncate(length);
    Ok(bytes)
}

fn read_many(reader: &mut impl BufRead, count: usize) -> io::Result<Vec<Reply>> {
    (0..count).map(|_| Reply::read(reader)).collect()
}

/// Appends a request to `out` as an array of bulk strings.
pub fn encode(request: &[impl AsRef<[u8]>], out: &mut Vec<u8>) {
    let mut digits = itoa::Buffer::new();
    let mut header = |out: &mut Vec<u8>, sigil: u8, length: usize| {
        out.push(sigil);
        out.extend_from_slice(digits.format(length).as_bytes());
        out.extend_from_slice(b"\r\n");
    };
    header(out, b'*', request.len());
    for word in request {
        header(out, b'$', word.as_ref().len());
        out.extend_from_slice(word.as_ref());
        out.extend_from_slice(b"\r\n");
    }
}

/// A blocking connection. A server that stalls gives an error, not a test that hangs.
pub struct Connection {
    reader: BufReader<TcpStream>,
    queued: Vec<u8>,
}

impl Connection {
    pub fn open(address: SocketAddr) -> io::Result<Connection> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(IO_TIMEOUT))?;
        stream.set_write_timeout(Some(IO_TIMEOUT))?;
        Ok(Connection { reader: BufReader::with_capacity(64 << 10, stream), queued: Vec::new() })
    }

    pub fn stream(&self) -> &TcpStream {
        self.reader.get_ref()
    }

    /// Adds a request to the pipeline that the next `flush` or `receive` sends.
    pub fn queue(&mut self, request: &[impl AsRef<[u8]>]) {
        encode(request, &mut self.queued);
    }

    pub fn queue_bytes(&mut self, bytes: &[u8]) {
        self.queued.extend_from_slice(bytes);
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let result = self.reader.get_mut().write_all(&self.queued);
        self.queued.clear();
        result
    }

    /// Sends what is queued and reads one reply. A closed connection gives `UnexpectedEof`.
    pub fn receive(&mut self) -> io::Result<Reply> {
        self.flush()?;
        Reply::read(&mut self.reader)
    }

    /// One round trip. Panics if the connection fails.
    #[track_caller]
    pub fn call(&mut self, request: &[impl AsRef<[u8]>]) -> Reply {
        self.queue(request);
        match self.receive() {
            Ok(reply) => reply,
            Err(error) => panic!("no reply to {}: {error}", show(request)),
        }
    }

    /// Calls with words that are separated by spaces.
    #[track_caller]
    pub fn say(&mut self, words: &str) -> Reply {
        self.call(&words.split(' ').collect::<Vec<_>>())
    }

    /// The fields of one section of INFO.
    pub fn info(&mut self, section: &str) -> HashMap<String, String> {
        let reply = self.call(&["INFO", section]);
        let text = reply.text().unwrap_or_else(|| panic!("INFO answered {reply:?}"));
        let fields = text.lines().filter_map(|line| line.split_once(':'));
        fields.map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// Sends all the requests, then reads their replies. Panics if the connection fails.
    pub fn pipeline<W: AsRef<[u8]>>(&mut self, requests: &[impl AsRef<[W]>]) -> Vec<Reply> {
        for request in requests {
            self.queue(request.as_ref());
        }
        let mut receive = |request: &[W]| {
            self.receive().unwrap_or_else(|error| panic!("no reply to {}: {error}", show(request)))
        };
        requests.iter().map(|request| receive(request.as_ref())).collect()
    }
}
