//! The recipes of docs/recipes.md, through a client library against the real program.

#[path = "../support/mod.rs"]
mod support;

mod counting;
mod expiring;
mod lists;
mod locks;
mod sets;
mod strings;

use std::sync::Barrier;

use redis::{Connection, FromRedisValue};
use support::process::{Server, ruddle};

/// How many clients compete where a recipe is about competition.
const CLIENTS: usize = 8;

fn start() -> (Server, Connection) {
    let server = Server::start(ruddle(), &[]);
    let db = connect(&server);
    (server, db)
}

fn connect(server: &Server) -> Connection {
    redis::Client::open(format!("redis://{}", server.address())).unwrap().get_connection().unwrap()
}

/// Runs `work` on [`CLIENTS`] connections at once, each with its number.
fn together<T: Send>(server: &Server, work: impl Fn(usize, &mut Connection) -> T + Sync) -> Vec<T> {
    let (ready, work) = (&Barrier::new(CLIENTS), &work);
    std::thread::scope(|scope| {
        let spawn = |number| {
            let mut db = connect(server);
            scope.spawn(move || {
                ready.wait();
                work(number, &mut db)
            })
        };
        let threads: Vec<_> = (0..CLIENTS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn command(line: &str) -> redis::Cmd {
    let mut command = redis::Cmd::new();
    line.split(' ').for_each(|word| _ = command.arg(word));
    command
}

fn pipeline(lines: impl IntoIterator<Item = String>) -> redis::Pipeline {
    let mut pipeline = redis::pipe();
    lines.into_iter().for_each(|line| _ = pipeline.add_command(command(&line)));
    pipeline
}

/// Commands written as the recipes show them. An error fails the test.
trait Lines {
    fn ask<T: FromRedisValue>(&mut self, line: &str) -> T;

    /// Runs lines, which semicolons separate, between `MULTI` and `EXEC`.
    fn atomically<T: FromRedisValue>(&mut self, lines: &str) -> T;

    fn run(&mut self, line: &str) {
        self.ask(line)
    }

    fn int(&mut self, line: &str) -> i64 {
        self.ask(line)
    }

    fn text(&mut self, line: &str) -> Option<String> {
        self.ask(line)
    }

    fn list(&mut self, line: &str) -> Vec<String> {
        self.ask(line)
    }
}

impl Lines for Connection {
    fn ask<T: FromRedisValue>(&mut self, line: &str) -> T {
        command(line).query(self).unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    fn atomically<T: FromRedisValue>(&mut self, lines: &str) -> T {
        let outcome = pipeline(lines.split("; ").map(String::from)).atomic().query(self);
        outcome.unwrap_or_else(|error| panic!("{lines}: {error}"))
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}
