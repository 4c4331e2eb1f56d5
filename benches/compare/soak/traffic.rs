//! The soak's requests. No request may fail, whichever keys have been evicted before it.

use crate::load::Template;
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply};

const SCRIPT: &str = "\
    redis.call('SET', KEYS[1], cjson.encode({text = ARGV[1], at = redis.call('TIME')}), 'EX', 90)
    return cjson.decode(redis.call('GET', KEYS[1])).text";

/// Steps for each tick, and their template. They write about 4 MB a second. Keys without a number
/// are always hot, so they grow large and churn within their bounds.
#[rustfmt::skip]
const MIX: &[(usize, &str)] = &[
    (8, "SET small:{rand:1M} {bytes:8-200}; GET small:{rand:1M}"),
    (4, "SET page:{rand:1M} {bytes:0-500}{pad:2k} EX {rand:300+1}; GET page:{rand:1M}"),
    (3, "SET file:{rand:100k} {bytes:0-500}{pad:9k}"),
    (1, "SET blob:{rand:100k} {pad:40k}; UNLINK blob:{rand:100k}"),
    (1, "APPEND log:{rand:50k} {bytes:8-200}; INCR count:{rand:100k}; PEXPIRE count:{last} {rand:60k+1}"),
    (1, "SETBIT bits:{rand:20k} {rand:20k} 1; PFADD visitors:{rand:5k} {seq} {rand:1M}"),
    (2, "HSET hash:{rand:10k} f:{rand:20} {bytes:8-100}; HGETALL hash:{rand:10k}"),
    (1, "HSET hash f:{rand:5k} {bytes:8-100}; HEXPIRE hash {rand:120+1} FIELDS 1 f:{last}"),
    (1, "RPUSH list:{rand:10k} {bytes:8-100} {pad:50}; LPOP list:{rand:10k}; LPUSH list {bytes:8-300}; LTRIM list 0 4999"),
    (1, "SADD set:{rand:10k} {rand:1k}; SADD set m:{rand:5k}; SREM set m:{rand:5k}; SUNION set:{rand:10k} set:{rand:10k}"),
    (1, "ZADD zset:{rand:10k} {rand:1M} m:{rand:200}; ZINCRBY zset {rand:100} m:{rand:5k}; ZREM zset m:{rand:5k}; ZRANGE zset 0 4"),
    (1, "GEOADD places:{rand:1k} 1.{rand:1M} 1.{rand:1M} m:{rand:100}; XADD stream MAXLEN ~ 5000 * f {bytes:8-100}"),
    (1, "MULTI; XADD events:{rand:2k} MAXLEN 50 * f {bytes:8-100}; XGROUP DESTROY events:{last} group; \
         XGROUP CREATE events:{last} group 0; XREADGROUP GROUP group worker COUNT 2 STREAMS events:{last} >; EXEC"),
    (1, "WATCH quota:{rand:100k}; MULTI; INCR quota:{last}; EXPIRE quota:{last} 60; EXEC"),
    (1, "EVALSHA {sha} 1 session:{rand:100k} user:{seq}"),
    (1, "PUBLISH news {bytes:8-200}; LPUSH jobs {bytes:8-200}"),
];

/// Short-lived connections take turns to send these, and leave with whatever that set up.
const VISITS: &[&[&str]] = &[
    &["GET small:{rand:1M}"],
    &["SUBSCRIBE channel:{seq}"],
    &["WATCH quota:{rand:100k}; MULTI; SET never {bytes:100}"],
    &["HELLO 3; CLIENT TRACKING ON; GET list:never"],
    &["PING", "BLPOP nothing:{seq} 0"],
];

pub struct Traffic<'a> {
    server: &'a Server,
    client: Connection,
    subscriber: Connection,
    worker: Connection,
    mix: Vec<(usize, Template)>,
    /// Only the replies to the first template of each are awaited.
    visits: Vec<Vec<Template>>,
}

impl<'a> Traffic<'a> {
    pub fn new(server: &'a Server) -> Traffic<'a> {
        let [mut client, mut subscriber, worker] = [(); 3].map(|()| server.connect());
        let digest = client.call(&["SCRIPT", "LOAD", SCRIPT]);
        let digest = digest.text().unwrap_or_else(|| panic!("SCRIPT LOAD answered {digest:?}"));
        assert!(!subscriber.say("SUBSCRIBE news").is_error());
        let parse = |text: &&str| Template::parse(&text.replace("{sha}", digest));
        let mix = MIX.iter().map(|(steps, text)| (*steps, parse(text))).collect();
        let visits = VISITS.iter().map(|texts| texts.iter().map(parse).collect()).collect();
        Traffic { server, client, subscriber, worker, mix, visits }
    }

    /// Panics on an error reply or a lost connection.
    pub fn tick(&mut self) {
        // The timeout is for a job that arrives first and is evicted.
        self.worker.queue(&["BRPOP", "jobs", "1"]);
        self.worker.flush().expect("ask for a job");
        let queued = self.mix.iter_mut().map(|(steps, it)| queue(&mut self.client, it, *steps));
        let replies = queued.sum();
        check(&mut self.client, replies, "the mix");
        check(&mut self.subscriber, 1, "the subscriber");
        check(&mut self.worker, 1, "the worker");

        self.visits.rotate_left(1);
        let mut visitor = self.server.connect();
        let queued = self.visits[0].iter_mut().map(|template| queue(&mut visitor, template, 1));
        let awaited = queued.collect::<Vec<_>>()[0];
        check(&mut visitor, awaited, "a visitor");
    }
}

/// Returns the number of commands.
fn queue(connection: &mut Connection, template: &mut Template, steps: usize) -> usize {
    let mut bytes = Vec::new();
    (0..steps).for_each(|_| template.encode_step(&mut bytes));
    connection.queue_bytes(&bytes);
    steps * template.commands_per_step()
}

fn check(connection: &mut Connection, replies: usize, who: &str) {
    for index in 0..replies {
        let reply = connection.receive().unwrap_or_else(|error| panic!("{who} failed: {error}"));
        assert!(!holds_error(&reply), "reply {index} to {who} is {reply:?}");
    }
}

fn holds_error(reply: &Reply) -> bool {
    reply.is_error() || reply.items().is_some_and(|items| items.iter().any(holds_error))
}
