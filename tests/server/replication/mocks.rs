//! A master and a replica that do only what a test tells them to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use ruddle::collections::string::StrView;
use ruddle::keyspace::{AnyView, FrozenEntry};
use ruddle::persistence::rdb;
use ruddle::text::words;

use super::{Node, render};
use crate::support::process::wait_until;
use crate::support::wire::{self, Reply};

pub const ID: &str = "0123456789012345678901234567890123456789";

/// A snapshot in which each of these keys holds `new`.
pub fn snapshot(db: usize, keys: &[&str]) -> Vec<u8> {
    let mut writer = rdb::Writer::new(Vec::new(), &[], false).unwrap();
    for key in keys {
        let value = AnyView::Str(StrView::Whole(b"new"));
        writer.entry(FrozenEntry::new(db, key.as_bytes(), None, value)).unwrap();
    }
    writer.finish().unwrap()
}

pub struct Link(BufReader<TcpStream>);

impl Link {
    fn new(stream: TcpStream) -> Self {
        stream.set_nonblocking(false).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// Sends commands, which semicolons separate, and returns their length.
    pub fn send(&mut self, commands: &str) -> usize {
        let mut bytes = Vec::new();
        for line in commands.split(';') {
            wire::encode(&words::split(line.as_bytes()).unwrap(), &mut bytes);
        }
        self.write(&bytes);
        bytes.len()
    }

    fn skip_heartbeats(&mut self) {
        while self.0.fill_buf().unwrap().first() == Some(&b'\n') {
            self.0.consume(1);
        }
    }

    pub fn hear(&mut self) -> String {
        self.skip_heartbeats();
        render(&Reply::read(&mut self.0).unwrap())
    }

    /// Passes over all that does not start with `start`.
    pub fn hear_until(&mut self, start: &str) -> String {
        std::iter::repeat_with(|| self.hear()).find(|heard| heard.starts_with(start)).unwrap()
    }

    pub fn await_close(&mut self) {
        let error = std::io::copy(&mut self.0, &mut std::io::sink()).err();
        assert!(error.is_none_or(|error| error.kind() == std::io::ErrorKind::ConnectionReset));
    }

    /// As a master: offers a full sync, and sends all of `file` but the last `withheld` bytes.
    pub fn offer(&mut self, file: &[u8], withheld: usize) {
        let head = format!("+FULLRESYNC {ID} 0\r\n${}\r\n", file.len());
        self.write([head.as_bytes(), &file[..file.len() - withheld]].concat());
    }

    /// As a replica: asks for the stream, and returns the answer too.
    pub fn to(master: &Node, request: &str) -> (Self, String) {
        let mut link = Self::new(TcpStream::connect(master.server.address()).unwrap());
        link.send(request);
        let answer = request.split(';').map(|_| link.hear()).collect::<Vec<_>>().pop().unwrap();
        (link, answer)
    }

    pub fn read_snapshot(&mut self) -> Vec<u8> {
        self.skip_heartbeats();
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        let mut file = vec![0; line[1..].trim_end().parse().unwrap()];
        self.0.read_exact(&mut file).unwrap();
        file
    }

    /// A replica on `port` that has its snapshot, and has reported so.
    pub fn online(master: &mut Node, port: u16) -> Self {
        let (mut link, offer) =
            Self::to(master, &format!("REPLCONF listening-port {port}; PSYNC ? -1"));
        link.read_snapshot();
        link.send(&format!("REPLCONF ACK {}", offer.rsplit(' ').next().unwrap()));
        let mut waiter = master.other("WAIT 1 0");
        assert!(waiter.receive().unwrap().integer() >= Some(1));
        link
    }
}

pub struct Master(TcpListener);

impl Master {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    /// Takes a replica through the handshake, and returns its `PSYNC` too.
    pub fn accept(&self) -> (Link, String) {
        let mut accepted = None;
        wait_until("a replica connects", || {
            accepted = self.0.accept().ok();
            accepted.is_some()
        });
        let mut link = Link::new(accepted.unwrap().0);
        loop {
            match link.hear() {
                request if request.starts_with("[PSYNC") => return (link, request),
                _ => link.write("+OK\r\n"),
            }
        }
    }

    /// A new master, whose `PSYNC` from `replica` awaits its answer.
    pub fn called_by(replica: &mut Node) -> (Self, Link) {
        let master = Self::new();
        replica.follow(master.port());
        let (link, _) = master.accept();
        (master, link)
    }

    /// A new master, from which `replica` has loaded these keys.
    pub fn of(replica: &mut Node, keys: &[&str]) -> (Self, Link) {
        let (master, mut link) = Self::called_by(replica);
        link.offer(&snapshot(0, keys), 0);
        replica.await_field("master_link_status", "up");
        (master, link)
    }
}
