//! Connections that wait for what the load sends them: subscribers and blocked clients.
//!
//! A row's messages all have one length, so counting them takes no parsing. With 50 messages for
//! each request, parsing would make the generator the slower side.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use mio::net::TcpStream;
use socket2::SockRef;

use super::pool::Pool;
use crate::support::process::{Server, wait_until};

/// Connecting pauses after this many, so that the server's backlog never overflows.
const CONNECTED_AT_ONCE: usize = 250;

#[derive(Clone, Copy)]
pub struct Audience {
    pub size: usize,
    /// A template, of which each listener sends one step.
    pub request: &'static str,
    /// A template with the length of each message.
    pub message: &'static str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Each gets a message for every command of the load.
    Subscribers,
    /// One gets a message for every command, and blocks again.
    Consumers,
    /// One gets a message for every command, and is done.
    Waiters,
    /// They stay blocked throughout.
    Bystanders,
}

pub struct Listener {
    pub stream: TcpStream,
    /// What to send after each message, if anything.
    next_request: Vec<u8>,
    message_len: usize,
    /// How much of a message the last read left to come.
    owed: usize,
}

impl Audience {
    pub fn messages_per_command(&self) -> u64 {
        match self.role {
            Role::Subscribers => self.size as u64,
            Role::Consumers | Role::Waiters => 1,
            Role::Bystanders => 0,
        }
    }

    /// Returns once the server has all of them subscribed or blocked.
    pub fn gather(&self, server: &Server) -> Vec<Listener> {
        let requests = Pool::exact(self.request, 1, self.size as u64);
        let message_len = Pool::exact(self.message, 1, 1).pipeline(0).parts[0].len();
        let mut observer = server.connect();
        let listener = |index: usize| {
            let (request, mut connection) = (requests.pipeline(index).parts[0], server.connect());
            connection.queue_bytes(request);
            connection.flush().expect("send a listener's request");
            if self.role == Role::Subscribers {
                let reply = connection.receive().expect("subscribe");
                assert!(!reply.is_error(), "{} got {reply:?}", self.request);
            } else if (index + 1).is_multiple_of(CONNECTED_AT_ONCE) || index + 1 == self.size {
                let count = (index + 1).to_string();
                wait_until("clients block", || {
                    observer.info("clients")["blocked_clients"] == count
                });
            }
            let stream = connection.stream().try_clone().expect("keep a listener's socket");
            // Otherwise closed connections would hold on to their ports, and use them all up.
            SockRef::from(&stream).set_linger(Some(Duration::ZERO)).expect("close by a reset");
            stream.set_nonblocking(true).expect("make it non-blocking");
            let next_request =
                if self.role == Role::Consumers { request.into() } else { Vec::new() };
            Listener { stream: TcpStream::from_std(stream), next_request, message_len, owed: 0 }
        };
        (0..self.size).map(listener).collect()
    }
}

impl Listener {
    /// Reads what has arrived, and returns how many messages that completed.
    pub fn receive(&mut self, buffer: &mut [u8]) -> io::Result<u64> {
        let mut messages = 0;
        loop {
            let received = match self.stream.read(buffer) {
                Ok(0) => return Err(io::Error::other("the server closed a listener's connection")),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                result => result?,
            };
            let mut start = self.owed;
            messages += u64::from(start > 0);
            while start < received {
                if buffer[start] != b'*' {
                    let text = buffer[start..received.min(start + 200)].escape_ascii();
                    return Err(io::Error::other(format!("a listener got {text}")));
                }
                (start, messages) = (start + self.message_len, messages + 1);
            }
            self.owed = start - received;
            messages -= u64::from(self.owed > 0);
            if received < buffer.len() {
                break;
            }
        }
        if messages > 0 {
            self.stream.write_all(&self.next_request)?;
        }
        Ok(messages)
    }
}
