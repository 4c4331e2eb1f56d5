//! Sends the same requests to both servers, and keeps their data the same.

use std::collections::VecDeque;
use std::time::Instant;

use crate::compare::{self, Context, Entry, entries, same_entries};
use crate::coverage::Coverage;
use crate::events::Listeners;
use crate::nesting;
use crate::pair::{Pair, Protocol};
use crate::scores;
use crate::support::generator::{Request, command_name, is_key_name, request};
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply, show};

const DATABASES: usize = 16;
const REMEMBERED_REQUESTS: usize = 3000;
const SHOWN_REQUESTS: usize = 12;
/// Far more pages than any generated collection has elements.
const MOST_SCAN_PAGES: usize = 200_000;

pub struct Mismatch {
    pub command: String,
    pub report: String,
}

struct Exchange {
    step: u64,
    request: Request,
    replies: Pair<Reply>,
}

pub struct Lockstep {
    connections: Pair<Connection>,
    /// For reading all databases without changing which one is selected.
    inspectors: Pair<Connection>,
    /// Present if notifications are compared too.
    pub listeners: Option<Listeners>,
    history: VecDeque<Exchange>,
    batch_start: Instant,
    list_limit: i64,
    pub coverage: Coverage,
}

impl Lockstep {
    pub fn new(servers: &Pair<Server>, protocol: Protocol) -> Lockstep {
        let mut redis = servers.connect(Protocol::Resp2).redis;
        let setting = redis.call(&["CONFIG", "GET", "list-max-listpack-size"]);
        let list_limit = setting.items().and_then(|pair| pair[1].text()?.parse().ok());
        Lockstep {
            list_limit: list_limit.expect("Redis has the setting"),
            connections: servers.connect(protocol),
            inspectors: servers.connect(protocol),
            listeners: None,
            history: VecDeque::new(),
            batch_start: Instant::now(),
            coverage: Coverage::default(),
        }
    }

    /// Runs whole steps, each request with its step's number. They are pipelined up to each
    /// request that needs an answer before the next can go.
    pub fn run(&mut self, requests: impl Iterator<Item = (u64, Request)>) -> Result<(), Mismatch> {
        self.history.drain(..self.history.len().saturating_sub(REMEMBERED_REQUESTS));
        self.batch_start = Instant::now();
        let mut pipeline = Vec::new();
        for (step, sent) in requests.collect::<Vec<_>>() {
            let is_pop = command_name(&sent) == "spop";
            let cursor = compare::cursor_position(&sent);
            pipeline.extend(compare::population(&sent).map(|query| (step, query)));
            pipeline.push((step, sent));
            if is_pop || cursor.is_some() {
                self.exchange(std::mem::take(&mut pipeline))?;
                let outcome = match cursor {
                    Some(position) => self.finish_scan(position),
                    None => self.reconcile_pop(),
                };
                outcome.map_err(|complaint| self.mismatch(&complaint))?;
                // The servers were not sent the same.
                self.listeners.as_mut().map(Listeners::take);
            }
        }
        self.exchange(pipeline)
    }

    /// Compares the keys, types, values and deadlines in all databases.
    pub fn compare_data(&mut self) -> Result<(), Mismatch> {
        std::mem::swap(&mut self.connections, &mut self.inspectors);
        let outcome = (0..DATABASES).try_for_each(|database| self.compare_database(database));
        std::mem::swap(&mut self.connections, &mut self.inspectors);
        outcome
    }

    /// Empties both servers after a mismatch. Returns false if one no longer works.
    pub fn start_over(&mut self) -> bool {
        self.history.clear();
        let replies =
            self.connections.pipeline(&[request("FLUSHALL", []), request("SELECT 0", [])]);
        let works = replies.iter().all(|reply| reply.agrees() && reply.redis == Reply::ok());
        self.listeners.as_mut().filter(|_| works).map(Listeners::take);
        works
    }

    fn compare_database(&mut self, database: usize) -> Result<(), Mismatch> {
        let step = self.history.back().map_or(0, |exchange| exchange.step);
        let start = [&format!("SELECT {database}"), "DBSIZE", "KEYS *"];
        self.exchange(start.map(|words| (step, request(words, []))).into())?;
        let keys = strings(&self.latest().replies.redis);

        self.exchange(keys.iter().map(|key| (step, request("TYPE", [key.clone()]))).collect())?;
        let types = self.history.range(self.history.len() - keys.len()..);
        let mut reads = Vec::new();
        for (key, exchange) in keys.into_iter().zip(types) {
            let mut read = request(
                match exchange.replies.redis.text() {
                    Some("string") => "GET",
                    Some("hash") => "HGETALL",
                    Some("list") => "LRANGE 0 -1",
                    Some("set") => "SMEMBERS",
                    Some("zset") => "ZRANGE 0 -1 WITHSCORES",
                    Some("stream") => "XINFO STREAM FULL COUNT 0",
                    other => panic!("cannot read a value of type {other:?}"),
                },
                [],
            );
            read.insert(1 + usize::from(read[0] == b"XINFO"), key.clone());
            reads.extend([(step, read), (step, request("PEXPIRETIME", [key]))]);
        }
        self.exchange(reads)
    }

    fn exchange(&mut self, pipeline: Vec<(u64, Request)>) -> Result<(), Mismatch> {
        let requests: Vec<&Request> = pipeline.iter().map(|(_, sent)| sent).collect();
        let replies = self.connections.pipeline(&requests);
        let first = self.history.len();
        let skew = self.batch_start.elapsed();
        for ((step, request), mut replies) in nesting::unfold(pipeline.into_iter().zip(replies)) {
            scores::respell(&request, &mut replies.redis);
            let population = compare::population(&request).map(|_| &self.latest().replies.redis);
            let context = Context { population, skew, list_limit: self.list_limit };
            let verdict = compare::check(&request, &replies, &context);
            self.coverage.record(&request, &replies.ruddle);
            self.history.push_back(Exchange { step, request, replies });
            verdict.map_err(|complaint| self.mismatch(&complaint))?;
        }
        let Some(listeners) = &mut self.listeners else { return Ok(()) };
        let sent = self.history.range(first..).map(|exchange| &exchange.request);
        let replies = self.history.range(first..).map(|exchange| &exchange.replies.redis);
        let Err((keys, complaint)) = listeners.compare(sent, replies) else { return Ok(()) };
        let is_suspect = |sent: &Exchange| sent.request.iter().any(|word| keys.contains(word));
        if let Some(last) = self.history.range(first..).rposition(is_suspect) {
            self.history.truncate(first + last + 1);
        }
        Err(self.mismatch(&complaint))
    }

    fn latest(&self) -> &Exchange {
        self.history.back().expect("an earlier request")
    }

    /// Follows an iteration that the latest request began, and compares all that it returns.
    fn finish_scan(&mut self, cursor_position: usize) -> Result<(), String> {
        let Exchange { request: sent, replies, .. } = self.history.back().expect("a scan");
        if replies.redis.is_error() || sent[cursor_position] != b"0" {
            return Ok(());
        }
        let follow = |connection: &mut Connection, first: &Reply| {
            let (mut sent, mut reply, mut found) = (sent.clone(), first.clone(), Vec::new());
            for _ in 0..MOST_SCAN_PAGES {
                let (cursor, elements) = compare::scan_page(&reply)
                    .ok_or_else(|| format!("{} gave {reply:?}", show(&sent)))?;
                found.extend_from_slice(elements);
                if cursor == 0 {
                    return Ok(Reply::Array(found));
                }
                sent[cursor_position] = cursor.to_string().into();
                reply = connection.call(&sent);
            }
            Err("the iteration does not end".to_owned())
        };
        let mut found = Pair {
            redis: follow(&mut self.connections.redis, &replies.redis)?,
            ruddle: follow(&mut self.connections.ruddle, &replies.ruddle)?,
        };
        scores::respell(sent, &mut found.redis);
        // An iteration may return an element more than once.
        same_entries(found.map(|elements| {
            let mut entries = entries(elements, compare::scan_width(sent));
            entries.sort_unstable();
            entries.dedup();
            entries
        }))
        .map_err(|complaint| format!("over the whole iteration, {complaint}"))
    }

    /// After the latest request, an SPOP, makes Redis's set what Ruddle's should now be.
    fn reconcile_pop(&mut self) -> Result<(), String> {
        let Exchange { request: sent, replies, .. } = self.history.back().expect("a pop");
        if replies.agrees() {
            return Ok(());
        }
        let on_key = |command, rest: Vec<Vec<u8>>| {
            request(command, [sent[1].clone()].into_iter().chain(rest))
        };
        if same_entries(replies.map(|popped| entries(popped, 1))).is_err() {
            let popped = replies.map(strings);
            let swap = [on_key("SADD", popped.redis), on_key("SREM", popped.ruddle)];
            self.connections.redis.pipeline(&swap);
        }
        let left = self.connections.call(&on_key("SMEMBERS", vec![]));
        same_entries(left.map(|members| entries(members, 1)))
            .map_err(|complaint| format!("in what is left of the set, {complaint}"))?;

        // Redis sometimes moves the remaining members to a new set, whose encoding then depends
        // on which they are.
        if !self.connections.call(&on_key("OBJECT ENCODING", vec![])).agrees() {
            let deadline = self.connections.redis.call(&on_key("PEXPIRETIME", vec![]));
            let mut rebuild = vec![on_key("DEL", vec![]), on_key("SADD", strings(&left.redis))];
            if let Reply::Integer(deadline @ 0..) = deadline {
                rebuild.push(on_key("PEXPIREAT", vec![deadline.to_string().into()]));
            }
            self.connections.pipeline(&rebuild);
        }
        Ok(())
    }

    /// Describes the latest request, and those before it that could have led to the mismatch.
    fn mismatch(&self, complaint: &str) -> Mismatch {
        let Exchange { step, request, replies } = self.latest();
        let mut keys: Vec<_> = request[1..].iter().filter(|word| is_key_name(word)).collect();
        keys.extend(request.get(1).filter(|_| keys.is_empty()));
        let is_related = |earlier: &&Exchange| {
            let name = command_name(&earlier.request);
            ["select", "swapdb", "flushdb", "flushall"].contains(&name.as_str())
                || (command_name(request) == "exec" && earlier.step == *step)
                || earlier.request[1..].iter().any(|word| keys.contains(&word))
        };
        let earlier = self.history.iter().rev().skip(1).filter(is_related).take(SHOWN_REQUESTS);
        let mut lines: Vec<String> = earlier
            .map(|Exchange { step, request, replies }| {
                format!(
                    "    {step}: {:.300} -> {:.120}",
                    show(request),
                    format!("{:?}", replies.redis)
                )
            })
            .collect();
        lines.reverse();
        let report = format!(
            "step {step}: {}\n{}\n  {complaint}\n  earlier, with Redis's replies:\n{}",
            show(request),
            replies.show(),
            lines.join("\n"),
        );
        Mismatch { command: command_name(request), report }
    }
}

fn strings(reply: &Reply) -> Vec<Vec<u8>> {
    let string = |entry: Entry| entry[0].bytes().expect("a string").to_vec();
    entries(reply, 1).into_iter().map(string).collect()
}
