//! The rounds of one row of the sweep.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::Row;
use crate::host;
use crate::lineup::interleave;
use crate::load::{Endpoint, Generator, Pool, Until};
use crate::support::process::{Server, wait_until};
use crate::support::wire::{Connection, Reply};

const UNTIMED_DEPTH: usize = 256;
/// The untimed part of a round may take this many times as long as the timed part should.
const UNTIMED_ALLOWANCE: u32 = 2;
/// How many of a round's keys have their sizes compared before and after.
const CENSUS_STEPS: u64 = 16;

pub struct Sample {
    pub rate: f64,
    pub per_cpu_second: f64,
    pub cpu: Duration,
    /// What counts against the length of a round.
    pub cost: Duration,
}

pub struct Requests<'a> {
    row: &'a Row,
    servers: &'a [&'a Server],
    /// One for all servers, or one for each.
    templates: Vec<String>,
    next_step: &'a mut u64,
}

struct Round {
    census: Pool,
    before: Option<Pool>,
    /// One for each template.
    timed: Vec<Pool>,
    after: Option<Pool>,
}

impl<'a> Requests<'a> {
    pub fn new(
        row: &'a Row,
        servers: &'a [&'a Server],
        digest: &str,
        next_step: &'a mut u64,
    ) -> Requests<'a> {
        let template = row.shape.expand(row.case.request).replace("{sha}", digest);
        // The servers do not all read each other's payloads.
        let with_payload = |server: &&Server| {
            let request = Pool::exact(&row.shape.expand("DUMP @key"), 1, 1);
            let payload = ask(&mut server.connect(), &request).remove(0);
            let digits = hex::encode(payload.bytes().expect("DUMP gives a payload"));
            template.replace("{dump}", &format!("{{hex:{digits}}}"))
        };
        let templates = if template.contains("{dump}") {
            servers.iter().map(with_payload).collect()
        } else {
            vec![template]
        };
        Requests { row, servers, templates, next_step }
    }

    /// Returns each server's samples.
    pub fn run(&mut self, steps: u64, rounds: usize, connections: usize) -> Vec<Vec<Sample>> {
        let first = *self.next_step;
        *self.next_step += steps * rounds as u64;
        let starts = (first..*self.next_step).step_by(steps as usize);
        let rounds: Vec<Round> = starts.map(|start| self.encode(start..start + steps)).collect();
        let greeting = Pool::exact("PING", 1, connections as u64);
        let connect = |server: &&Server| {
            let mut generator =
                Generator::connect(&Endpoint::plain(server), connections, &greeting);
            generator.run(Until::PoolEnd);
            (generator, rounds.iter())
        };
        let mut loads: Vec<_> = self.servers.iter().map(connect).collect();
        interleave(self.servers.len(), rounds.len(), |index| {
            let (generator, rounds) = &mut loads[index];
            let round = rounds.next().expect("each server has each round");
            generator.switch_to(&round.timed[index % round.timed.len()]);
            round.measure(self.row, self.servers[index], generator)
        })
    }

    fn encode(&self, steps: Range<u64>) -> Round {
        let Row { case, shape, depth, .. } = *self.row;
        let untimed = |template| Pool::span(&shape.expand(template), UNTIMED_DEPTH, steps.clone());
        let timed = |template: &String| {
            let depth = depth.next_multiple_of(template.split("; ").count());
            Pool::span(template, depth, steps.clone())
        };
        let counted = steps.start..steps.start + CENSUS_STEPS;
        Round {
            census: Pool::span(&shape.expand(shape.census), UNTIMED_DEPTH, counted),
            before: case.before.map(untimed),
            timed: self.templates.iter().map(timed).collect(),
            after: case.after.map(untimed),
        }
    }
}

impl Round {
    fn measure(&self, row: &Row, server: &Server, generator: &mut Generator) -> Sample {
        let mut connection = server.connect();
        let census =
            |connection: &mut Connection| (connection.say("DBSIZE"), ask(connection, &self.census));
        let expected = census(&mut connection);
        let mut untimed = send_in_order(server, &mut connection, self.before.as_ref());
        let cpu_before = host::cpu_time(server.pid());
        let outcome = generator.run(Until::PoolEnd);
        wait_for_freeing(&mut connection);
        let cpu = host::cpu_time(server.pid()) - cpu_before;
        untimed += send_in_order(server, &mut connection, self.after.as_ref());
        assert_eq!(census(&mut connection), expected, "{} changed the size of its data", row.name);

        let operations =
            row.case.replies.operations(row.name, outcome.commands, outcome.tally) as f64;
        Sample {
            rate: operations / outcome.elapsed.as_secs_f64(),
            per_cpu_second: operations / cpu.as_secs_f64(),
            cpu,
            cost: outcome.elapsed.max(untimed / UNTIMED_ALLOWANCE),
        }
    }
}

/// Returns how long the server took to answer.
fn send_in_order(server: &Server, connection: &mut Connection, pool: Option<&Pool>) -> Duration {
    let Some(pool) = pool else { return Duration::ZERO };
    let start = Instant::now();
    Generator::connect(&Endpoint::plain(server), 1, pool).run(Until::PoolEnd);
    let elapsed = start.elapsed();
    wait_for_freeing(connection);
    elapsed
}

/// Freeing in the background would take the core from the next server.
fn wait_for_freeing(connection: &mut Connection) {
    wait_until("nothing is being freed", || {
        connection.info("memory")["lazyfree_pending_objects"] == "0"
    });
}

/// The replies to a pool of one pipeline.
fn ask(connection: &mut Connection, pool: &Pool) -> Vec<Reply> {
    let pipeline = pool.pipeline(0);
    connection.queue_bytes(pipeline.parts[0]);
    (0..pipeline.commands).map(|_| connection.receive().expect("a reply")).collect()
}
