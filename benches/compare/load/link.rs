//! One non-blocking connection with at most one pipeline in flight.

use std::io::{self, BufRead, ErrorKind, IoSlice, Write};
use std::os::fd::AsRawFd;
use std::time::Instant;

use mio::net::TcpStream;
use mio::{Interest, Registry, Token};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use rustls::ClientConnection;

use super::endpoint::Socket;
use super::pool::Pipeline;
use super::scanner::{Scanner, Tally};

/// From this size, dropping a value in the kernel saves more than its extra system call costs.
const LARGE_BODY: usize = 16 << 10;
const HEADER_READ: usize = 64;

pub struct Link<'a> {
    stream: TcpStream,
    session: Option<Box<ClientConnection>>,
    token: Token,
    unsent: [&'a [u8]; 2],
    scanner: Scanner,
    sent_at: Instant,
}

impl<'a> Link<'a> {
    pub fn open(socket: Socket, registry: &Registry, token: Token) -> io::Result<Link<'a>> {
        let Socket { stream, session } = socket;
        stream.set_nonblocking(true)?;
        let mut stream = TcpStream::from_std(stream);
        registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE)?;
        let (scanner, sent_at) = (Scanner::default(), Instant::now());
        Ok(Link { stream, session, token, unsent: [&[]; 2], scanner, sent_at })
    }

    pub fn token(&self) -> Token {
        self.token
    }

    pub fn sent_at(&self) -> Instant {
        self.sent_at
    }

    pub fn send(&mut self, pipeline: Pipeline<'a>, now: Instant) -> io::Result<()> {
        match &mut self.session {
            // The session keeps them until its handshake is through.
            Some(session) => {
                let taken = session.writer().write_vectored(&pipeline.parts.map(IoSlice::new))?;
                assert_eq!(taken, pipeline.parts[0].len() + pipeline.parts[1].len());
            }
            None => self.unsent = pipeline.parts,
        }
        self.scanner.expect(pipeline.commands);
        self.sent_at = now;
        self.flush()
    }

    /// Writes as much of the pipeline as the socket takes.
    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(session) = &mut self.session {
            return write_records(session, &mut self.stream);
        }
        loop {
            let result = match self.unsent {
                [[], []] => return Ok(()),
                [head, []] => self.stream.write(head),
                parts => self.stream.write_vectored(&parts.map(IoSlice::new)),
            };
            let mut written = match result {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                result => result?,
            };
            for part in &mut self.unsent {
                let taken = written.min(part.len());
                *part = &part[taken..];
                written -= taken;
            }
        }
    }

    /// Reads what has arrived. Returns true if that completed the pipeline.
    pub fn receive(&mut self, buffer: &mut [u8], tally: &mut Tally) -> io::Result<bool> {
        if let Some(session) = &mut self.session {
            return read_records(session, &mut self.stream, &mut self.scanner, tally);
        }
        loop {
            // Copying large values would cost as much as the server spends on sending them. On
            // TCP, MSG_TRUNC drops the bytes and leaves the buffer as it was.
            let (wanted, flags) = match self.scanner.skippable() {
                skippable @ LARGE_BODY.. => (skippable.min(buffer.len()), MsgFlags::MSG_TRUNC),
                0 if self.scanner.last_body() >= LARGE_BODY => (HEADER_READ, MsgFlags::empty()),
                _ => (buffer.len(), MsgFlags::empty()),
            };
            let received = match recv(self.stream.as_raw_fd(), &mut buffer[..wanted], flags) {
                Ok(0) => return Err(io::Error::other("the server closed the connection")),
                Err(Errno::EAGAIN) => return Ok(false),
                result => result?,
            };
            self.scanner.feed(&buffer[..received], tally).map_err(io::Error::other)?;
            // A short read emptied the socket, and later bytes raise a new event.
            if self.scanner.is_done() || received < wanted {
                return Ok(self.scanner.is_done());
            }
        }
    }
}

fn write_records(session: &mut ClientConnection, stream: &mut TcpStream) -> io::Result<()> {
    while session.wants_write() {
        match session.write_tls(stream) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            result => result?,
        };
    }
    Ok(())
}

/// Like `Link::receive`. It also takes a handshake further.
fn read_records(
    session: &mut ClientConnection,
    stream: &mut TcpStream,
    scanner: &mut Scanner,
    tally: &mut Tally,
) -> io::Result<bool> {
    loop {
        match session.read_tls(stream) {
            Ok(0) => return Err(io::Error::other("the server closed the connection")),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
            result => result?,
        };
        let state = session.process_new_packets().map_err(io::Error::other)?;
        write_records(session, stream)?;
        let (mut reader, mut left) = (session.reader(), state.plaintext_bytes_to_read());
        while left > 0 {
            let bytes = reader.fill_buf()?;
            scanner.feed(bytes, tally).map_err(io::Error::other)?;
            let length = bytes.len();
            reader.consume(length);
            left -= length;
        }
        if state.plaintext_bytes_to_read() > 0 && scanner.is_done() {
            return Ok(true);
        }
    }
}
