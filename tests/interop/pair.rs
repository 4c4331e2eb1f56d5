//! Redis and Ruddle side by side.

use crate::support::peers::Peer;
use crate::support::process::{self, Server};
use crate::support::wire::{Connection, Reply};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Resp2,
    Resp3,
}

/// One thing for each of the two servers.
#[derive(Clone, Debug)]
pub struct Pair<T> {
    pub redis: T,
    pub ruddle: T,
}

impl<T> Pair<T> {
    pub fn map<'a, U>(&'a self, mut f: impl FnMut(&'a T) -> U) -> Pair<U> {
        Pair { redis: f(&self.redis), ruddle: f(&self.ruddle) }
    }

    pub fn map_mut<U>(&mut self, mut f: impl FnMut(&mut T) -> U) -> Pair<U> {
        Pair { redis: f(&mut self.redis), ruddle: f(&mut self.ruddle) }
    }

    pub fn agrees(&self) -> bool
    where
        T: PartialEq,
    {
        self.redis == self.ruddle
    }

    /// Both sides, on a line each.
    pub fn show(&self) -> String
    where
        T: std::fmt::Debug,
    {
        format!("  Redis:  {:?}\n  Ruddle: {:?}", self.redis, self.ruddle)
    }
}

impl Pair<Server> {
    pub fn start(arguments: &[&str]) -> Pair<Server> {
        Pair { redis: Peer::Redis.server(), ruddle: process::ruddle() }
            .map(|program| Server::start(program, arguments))
    }

    pub fn connect(&self, protocol: Protocol) -> Pair<Connection> {
        self.map(|server| {
            let mut connection = server.connect();
            if protocol == Protocol::Resp3 {
                let hello = connection.call(&["HELLO", "3"]);
                assert_eq!(hello.field("proto"), Some(&Reply::Integer(3)), "{hello:?}");
            }
            connection
        })
    }
}

impl Pair<Connection> {
    pub fn call(&mut self, request: &[impl AsRef<[u8]>]) -> Pair<Reply> {
        self.map_mut(|connection| connection.call(request))
    }

    /// Pipelines the requests to both servers at once. If a connection fails, the replies that
    /// are missing are errors that say so, and the first shows which request was to blame.
    pub fn pipeline(&mut self, requests: &[impl AsRef<[Vec<u8>]>]) -> Vec<Pair<Reply>> {
        let mut failures = self.map_mut(|connection| {
            requests.iter().for_each(|request| connection.queue(request.as_ref()));
            connection.flush().err()
        });
        let receive = |connection: &mut Connection, failure: &mut Option<std::io::Error>| loop {
            match failure {
                Some(error) => return Reply::Error(format!("(no reply: {error})").into()),
                None => match connection.receive() {
                    Ok(reply) => return reply,
                    Err(error) => *failure = Some(error),
                },
            }
        };
        let mut receive_both = || Pair {
            redis: receive(&mut self.redis, &mut failures.redis),
            ruddle: receive(&mut self.ruddle, &mut failures.ruddle),
        };
        requests.iter().map(|_| receive_both()).collect()
    }
}

/// Fails the test with all the disagreements that it found, if any.
#[track_caller]
pub fn assert_no_disagreements(found: &[String]) {
    assert!(found.is_empty(), "{} disagreements:\n\n{}\n", found.len(), found.join("\n\n"));
}
