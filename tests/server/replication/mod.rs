//! Replication between Ruddle and itself, or a mock.

mod failover;
mod full_sync;
mod mocks;
mod resuming;
mod serving;

use std::fmt::Display;

use crate::support::process::{Server, ruddle, wait_until};
use crate::support::wire::{Connection, Reply};

const DEBUG: [&str; 2] = ["--enable-debug-command", "yes"];

/// A server with a connection to it.
struct Node {
    server: Server,
    client: Connection,
}

fn words(settings: &str) -> Vec<&str> {
    let word = |word| if word == "''" { "" } else { word };
    DEBUG.into_iter().chain(settings.split_whitespace().map(word)).collect()
}

fn render(reply: &Reply) -> String {
    match reply {
        Reply::Error(text) => format!("-{}", text.escape_ascii()),
        Reply::Integer(number) => number.to_string(),
        _ if reply.is_null() => "nil".into(),
        _ if let Some(items) = reply.items() => {
            format!("[{}]", items.iter().map(render).collect::<Vec<_>>().join(" "))
        }
        _ => reply.text().expect("a string").into(),
    }
}

/// Adds commands, which semicolons separate, to a pipeline. Returns how many.
fn queue(client: &mut Connection, commands: &str) -> usize {
    let requests = commands.split(';').map(|line| ruddle::text::words::split(line.as_bytes()));
    requests.map(|request| client.queue(&request.unwrap())).count()
}

fn hear(client: &mut Connection) -> String {
    render(&client.receive().unwrap())
}

impl Node {
    fn of(server: Server) -> Self {
        Self { client: server.connect(), server }
    }

    fn new(settings: &str) -> Self {
        Self::of(Server::start(ruddle(), &words(settings)))
    }

    fn on_disk(settings: &str) -> Self {
        Self::of(Server::start_on_disk(ruddle(), &words(settings)))
    }

    /// A replica that has loaded this node's data.
    fn replica(&mut self, settings: &str) -> Self {
        let mut replica = Self::new(settings);
        replica.join(self);
        replica
    }

    fn follow(&mut self, port: u16) {
        self.check(&format!("REPLICAOF 127.0.0.1 {port}"), "OK");
    }

    fn join(&mut self, master: &mut Self) {
        self.follow(master.server.port());
        self.catch_up(master);
    }

    /// Waits until it stands where `master` does, and compares their data.
    #[track_caller]
    fn catch_up(&mut self, master: &mut Self) {
        self.await_field("master_link_status", "up");
        wait_until("the replica has caught up", || {
            ["master_replid", "master_repl_offset"]
                .iter()
                .all(|name| self.field(name) == master.field(name))
        });
        assert_eq!(self.say("DEBUG DIGEST"), master.say("DEBUG DIGEST"));
    }

    /// After `SHUTDOWN`, or else after SIGKILL. The port is new.
    fn restart(&mut self, is_clean: bool) {
        if is_clean {
            self.start("SHUTDOWN");
            assert!(self.server.wait_for_exit().success());
        }
        self.server.restart();
        self.client = self.server.connect();
    }

    /// Sends a pipeline and leaves the replies unread.
    fn start(&mut self, commands: &str) -> usize {
        let count = queue(&mut self.client, commands);
        self.client.flush().unwrap();
        count
    }

    /// Another client, which has sent these commands.
    fn other(&self, commands: &str) -> Connection {
        let mut client = self.server.connect();
        queue(&mut client, commands);
        client.flush().unwrap();
        client
    }

    fn say(&mut self, commands: &str) -> String {
        let count = self.start(commands);
        (0..count).map(|_| hear(&mut self.client)).collect::<Vec<_>>().join("; ")
    }

    /// A `*` in `expected` stands for any text.
    #[track_caller]
    fn check(&mut self, commands: &str, expected: &str) {
        let (replies, glob) = (self.say(commands), glob::Pattern::escape(expected));
        let pattern = glob::Pattern::new(&glob.replace("[*]", "*")).unwrap();
        assert!(pattern.matches(&replies), "{commands}: {replies:?} is not like {expected:?}");
    }

    /// Empty if INFO lacks it.
    fn field(&mut self, name: &str) -> String {
        self.client.info("everything").remove(name).unwrap_or_default()
    }

    fn number(&mut self, name: &str) -> u64 {
        self.field(name).parse().unwrap()
    }

    #[track_caller]
    fn await_field(&mut self, name: &str, value: impl Display) {
        wait_until(&format!("{name} is {value}"), || self.field(name) == value.to_string());
    }

    #[track_caller]
    fn await_reply(&mut self, commands: &str, replies: &str) {
        wait_until(&format!("{commands} gives {replies}"), || self.say(commands) == replies);
    }

    #[track_caller]
    fn await_link_error(&mut self, part: &str) {
        wait_until(&format!("the link fails with {part:?}"), || {
            self.field("master_link_error").contains(part)
        });
    }

    /// How many full syncs and resumptions it has served.
    fn syncs(&mut self) -> (u64, u64) {
        (self.number("sync_full"), self.number("sync_partial_ok"))
    }
}
