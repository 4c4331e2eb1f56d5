//! Generated commands go to a master while its link is cut in every way. The data must agree.

use std::path::PathBuf;

use ruddle::collections::hash::LATEST_DEADLINE;

use super::proxy::{Cut, Proxy};
use super::{catch_up, count, follow, start, tell};
use crate::data::{Data, assert_same, data_of, folder_with};
use crate::differential::number_from_env;
use crate::moving::has_no_form_for_valkey;
use crate::support::contents::Contents;
use crate::support::generator::dice::Dice;
use crate::support::generator::nesting::relayed;
use crate::support::generator::{
    FAMILIES, Generator, Request, TINY_LIMITS, command_name, is_keyword, request,
};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle, wait_until};
use crate::support::wire::Connection;

/// The generator keeps overwriting a few keys, and a full sync hides what went before it, so the
/// data are compared after each round.
const DEFAULT_ROUNDS: u64 = 24;
const STEPS: usize = 250;
const LARGE_BACKLOG: &str = "CONFIG SET repl-backlog-size 64mb";

/// What the generator does not send: one server's own options, and what depends on the time.
/// A master that lacks one refuses it.
const ODDITIES: &str = include_str!("oddities.txt");

/// `None` is Ruddle.
type Kind = Option<Peer>;

const RUDDLE: Kind = None;
const REDIS: Kind = Some(Peer::Redis);
const VALKEY: Kind = Some(Peer::Valkey);

fn program(kind: Kind) -> PathBuf {
    kind.map_or_else(ruddle, Peer::server)
}

/// Each server is the replica of the one before, through a proxy.
struct Chain {
    kinds: Vec<Kind>,
    servers: Vec<Server>,
    proxies: Vec<Proxy>,
    connection: Connection,
    generator: Generator,
}

impl Chain {
    fn start(seed: u64, kinds: &[Kind], arguments: &[&str]) -> Chain {
        let servers: Vec<_> = kinds.iter().map(|&kind| start(program(kind), arguments)).collect();
        let (connection, generator) = (servers[0].connect(), Generator::new(seed, &FAMILIES));
        let mut chain =
            Chain { kinds: kinds.into(), servers, proxies: Vec::new(), connection, generator };
        chain.write();
        for link in chain.servers.windows(2) {
            tell(&link[0], LARGE_BACKLOG);
            let proxy = Proxy::to(link[0].address());
            follow(&link[1], proxy.port());
            catch_up(&link[1], &link[0]);
            chain.proxies.push(proxy);
        }
        chain
    }

    fn write(&mut self) {
        for number in 0..STEPS {
            let mut step = match number % 10 {
                0 => self.generator.next_transaction(),
                1 => self.generator.next_scripted_step(),
                _ => self.generator.next_step(),
            };
            step.retain(|sent| is_fair(&self.kinds, sent));
            self.connection.pipeline(&step);
        }
    }

    fn write_through(&mut self, link: usize, cut: Cut) {
        self.proxies[link].plan(cut);
        while !self.proxies[link].has_cut() {
            self.write();
            // Otherwise timing would decide how much is written, and so all later commands.
            (1..=link).for_each(|at| catch_up(&self.servers[at], &self.servers[at - 1]));
            let offset = |at: usize| {
                self.servers[at].connect().info("replication")["master_repl_offset"].clone()
            };
            wait_until("the writes have passed the proxy, or been cut off", || {
                self.proxies[link].has_cut() || offset(link + 1) == offset(link)
            });
        }
    }

    /// Keeps the replica away for longer than the backlog lasts, then cuts its snapshot off.
    fn force_full_sync(&mut self, link: usize, dice: &mut Dice) {
        let diskless = dice.pick(&["yes", "no"]);
        tell(&self.servers[link], &format!("CONFIG SET repl-diskless-sync {diskless}"));
        self.proxies[link].hold(true);
        self.kill(link, "replica");
        tell(&self.servers[link], "CONFIG SET repl-backlog-size 16kb");
        self.write();
        for _ in 0..40 {
            self.connection.call(&request("SET filler", [dice.bytes(8 << 10)]));
        }
        (1..=link).for_each(|at| catch_up(&self.servers[at], &self.servers[at - 1]));
        let markers = &["REDIS00", "VALKEY0"];
        self.proxies[link].plan(Cut { markers, after: dice.range(1..8000) });
        self.proxies[link].hold(false);
        wait_until("the snapshot is cut off", || self.proxies[link].has_cut());
        tell(&self.servers[link], LARGE_BACKLOG);
    }

    fn kill(&self, server: usize, relation: &str) {
        let killed = self.servers[server].connect().say(&format!("CLIENT KILL TYPE {relation}"));
        assert_eq!(killed.integer(), Some(1));
    }

    fn compare(&self, context: &str) {
        self.servers.windows(2).for_each(|link| catch_up(&link[1], &link[0]));
        let master = self.kinds[0];
        let expected = propagated(master, contents(master, &self.servers[0]));
        for (kind, replica) in self.kinds.iter().zip(&self.servers).skip(1) {
            let found = propagated(master, data_of(replica));
            assert_same(&found, &expected, &format!("{kind:?}, {context}"));
        }
        for server in &self.servers {
            let log = server.log();
            let faults = ["CRITICAL", "cannot be applied", "cannot apply"];
            let mut lines = log.lines();
            assert_eq!(
                lines.find(|line| faults.iter().any(|it| line.contains(it))),
                None,
                "{context}"
            );
        }
    }

    fn write_oddities(&mut self) {
        self.connection.say("SELECT 0");
        self.connection.say("FLUSHALL");
        for paragraph in ODDITIES.split("\n\n") {
            for line in paragraph.lines().filter(|line| !line.starts_with('#')) {
                // A tilde stands for a space inside a word.
                let words: Vec<_> = line.split(' ').map(|word| word.replace('~', " ")).collect();
                self.connection.call(&words);
            }
            wait_until("what is brief has expired", || {
                self.connection.say("EXISTS brief brief-fields").integer() == Some(0)
            });
            self.compare(paragraph);
        }
    }
}

/// Whether these servers can be expected to agree after a command.
fn is_fair(kinds: &[Kind], sent: &Request) -> bool {
    let (sent, is_scripted) = (relayed(sent).unwrap_or(sent), relayed(sent).is_some());
    let has = |keyword| sent.iter().any(|word| is_keyword(word, keyword));
    match command_name(sent).as_str() {
        // Redis 6 propagates these even if it sends the whole script too.
        "xreadgroup" | "xclaim" | "xautoclaim" => !is_scripted || kinds[0] != Some(Peer::Redis6),
        // Valkey propagates a repeated time in a form that it refuses itself.
        "hsetex" if kinds[0] == VALKEY => {
            let is_time = |word| ["EX", "PX", "EXAT", "PXAT"].iter().any(|it| is_keyword(word, it));
            sent.iter().filter(|word| is_time(word)).count() < 2
        }
        // When it only lengthens a string, no peer propagates that.
        "bitfield" => kinds[0] == RUDDLE || !has("FAIL"),
        // After some approximate trims that mind the groups, Redis's own replicas differ too.
        "xadd" | "xtrim" if kinds[0] == REDIS => !has("~") || !(has("DELREF") || has("ACKED")),
        // While its table of keys shrinks, Redis 8.8 may store such a value in another key's place.
        "set" if kinds[0] == REDIS => !["IFEQ", "IFNE", "IFDEQ", "IFDNE"].into_iter().any(has),
        // Redis 8.8 does not try to resume if its link is cut while it waits for a flush.
        "flushall" | "flushdb" => !kinds[1..].contains(&REDIS) || has("ASYNC"),
        // Redis 6.2.6 crashes on some ranges and offsets.
        "setrange" => kinds[0] != Some(Peer::Redis6) || sent.get(2).is_none_or(|at| at.len() < 19),
        "zrangestore" => kinds[0] != Some(Peer::Redis6),
        _ => !kinds[1..].contains(&VALKEY) || !has_no_form_for_valkey(sent),
    }
}

/// Older servers lack the commands that read deadlines, so the present one reads their dump.
fn contents(kind: Kind, server: &Server) -> Data {
    if !matches!(kind, Some(Peer::Redis6 | Peer::Redis7)) {
        return data_of(server);
    }
    tell(server, "SAVE");
    let copy = folder_with(&server.folder().join("dump.rdb"), "dump.rdb");
    data_of(&Server::start_in(Peer::Redis.server(), copy.path(), &[]))
}

/// Leaves out what a `master` of this kind does not tell its replicas.
fn propagated(master: Kind, mut data: Data) -> Data {
    let is_old = master == Some(Peer::Redis6);
    for (contents, deadline) in data.values_mut().filter(|_| master != RUDDLE) {
        // Redis 6 sends a time to live, which each server counts from its own clock.
        if is_old && *deadline != -1 {
            *deadline = 0;
        }
        // Valkey allows later deadlines than Ruddle holds.
        if let Contents::TimedHash(fields) = contents {
            fields.iter_mut().for_each(|(.., at)| *at = LATEST_DEADLINE.min(*at));
        }
        let Contents::Stream(stream) = contents else { continue };
        if is_old {
            (stream.entries_added, stream.max_deleted_id) = Default::default();
        }
        for group in &mut stream.groups {
            // Redis 6 lets a deleted entry be claimed, where later versions forget it, and Redis 8
            // does not propagate a DELREF of one.
            let exists = |id: &Vec<u8>| stream.entries.iter().any(|entry| entry[0] == *id);
            group.pending.retain(|(id, ..)| exists(id));
            // No peer propagates a reading of a consumer's history, or every new consumer.
            group.pending.iter_mut().for_each(|(.., deliveries)| *deliveries = 0);
            (group.consumers, group.entries_read) = Default::default();
        }
    }
    data
}

fn run(seed: u64, kinds: &[Kind], arguments: &[&str]) {
    let seed = number_from_env("INTEROP_SEED").unwrap_or(seed);
    let rounds = number_from_env("INTEROP_STEPS").map_or(DEFAULT_ROUNDS, |it| it / STEPS as u64);
    let (mut chain, mut dice) = (Chain::start(seed, kinds, arguments), Dice::new(seed));
    let links = kinds.len() - 1;
    for round in 0..rounds.max(DEFAULT_ROUNDS) {
        let link = round as usize / 12 % links;
        let syncs = |chain: &Chain| {
            ["sync_full", "sync_partial_ok"].map(|name| count(&chain.servers[link], name))
        };
        let [full, partial] = syncs(&chain);
        let is_full = round % 12 == 6;
        match round % 4 {
            _ if is_full => chain.force_full_sync(link, &mut dice),
            0 => chain.write_through(link, Cut { markers: &[], after: dice.range(0..5000) }),
            1 => {
                chain.write_through(link, Cut { markers: &["MULTI\r\n"], after: dice.range(7..30) })
            }
            2 => chain.kill(link, "replica"),
            _ => chain.kill(link + 1, "master"),
        }
        chain.write();
        let context = format!("seed {seed}, round {round}");
        chain.compare(&context);
        let [full_now, partial_now] = syncs(&chain);
        assert_eq!((full_now > full, partial_now > partial), (is_full, !is_full), "{context}");
    }
    chain.write_oddities();
}

#[test]
fn ruddle_follows_redis_6() {
    run(1, &[Some(Peer::Redis6), RUDDLE], &[]);
}

#[test]
fn ruddle_follows_the_scripts_of_redis_6() {
    run(2, &[Some(Peer::Redis6), RUDDLE], &["--lua-replicate-commands", "no"]);
}

#[test]
fn ruddle_follows_redis_7() {
    run(3, &[Some(Peer::Redis7), RUDDLE], &[]);
}

#[test]
fn ruddle_stands_between_two_of_redis() {
    run(4, &[REDIS, RUDDLE, REDIS], &[]);
}

#[test]
fn ruddle_stands_between_two_of_valkey() {
    run(5, &[VALKEY, RUDDLE, VALKEY], &[]);
}

#[test]
fn redis_follows_ruddle() {
    run(6, &[RUDDLE, REDIS], &[]);
}

#[test]
fn valkey_follows_ruddle() {
    run(7, &[RUDDLE, VALKEY], &[]);
}

#[test]
fn ruddle_follows_ruddle() {
    run(8, &[RUDDLE, RUDDLE, RUDDLE], TINY_LIMITS.as_flattened());
}
