//! Moving between Ruddle and the peers with the files that each leaves.

use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::data::{assert_holds, data_of, folder_with};
use crate::differential::number_from_env;
use crate::support::generator::{
    FAMILIES, Generator, Request, TINY_LIMITS, command_name, is_keyword, request,
};
use crate::support::peers::Peer;
use crate::support::process::{Server, ruddle};
use crate::support::wire::Reply;

const LOG: &[&str] = &["--appendonly", "yes", "--save", ""];
const NO_LOG: &[&str] = &["--appendonly", "no"];
/// The generator keeps overwriting a few keys, so the data are compared several times.
const ROUNDS: usize = 6;
const STEPS: usize = 1500;

/// Whether Ruddle may have to propagate it as it came, although only Redis has it.
pub fn has_no_form_for_valkey(sent: &[Vec<u8>]) -> bool {
    let keywords = ["ACKED", "IDMP", "IDMPAUTO"];
    match command_name(sent).as_str() {
        "xcfgset" | "xidmprecord" | "xnack" => true,
        "xadd" | "xtrim" => sent.iter().any(|word| keywords.iter().any(|it| is_keyword(word, it))),
        _ => false,
    }
}

/// Valkey does not read the RDB version that field deadlines need.
fn valkey_lacks(sent: &Request) -> bool {
    let sets_deadlines = ["hexpire", "hpexpire", "hexpireat", "hpexpireat", "hgetex", "hsetex"];
    sets_deadlines.contains(&&*command_name(sent)) || has_no_form_for_valkey(sent)
}

/// Sends generated commands of every family.
struct Writer {
    generator: Generator,
    /// The peer that takes part.
    peer: Peer,
}

impl Writer {
    fn new(seed: u64, peer: Peer) -> Writer {
        let seed = number_from_env("INTEROP_SEED").unwrap_or(seed);
        Writer { generator: Generator::new(seed, &FAMILIES), peer }
    }

    fn write(&mut self, server: &Server, in_transactions: bool) {
        let mut connection = server.connect();
        for number in 0..STEPS {
            let mut step = self.generator.next_step();
            step.retain(|sent| self.peer == Peer::Redis || !valkey_lacks(sent));
            if in_transactions && number % 3 == 0 {
                step.insert(0, request("MULTI", []));
                step.push(request("EXEC", []));
            }
            connection.pipeline(&step);
        }
        // A flush may have come last.
        let last = ["SELECT 9", "SET last 1 PXAT 4200000000000", "RPUSH tally x"];
        assert!(last.iter().all(|command| !connection.say(command).is_error()));
    }
}

fn rewrite(server: &Server) {
    assert!(!server.connect().say("BGREWRITEAOF").is_error());
    server.wait_for_snapshots();
}

fn save(server: &Server) {
    assert_eq!(server.connect().say("SAVE"), Reply::ok());
}

fn stop(mut server: Server) {
    server.signal(Signal::TERM);
    assert!(server.wait_for_exit().success());
}

fn assert_accepted(peer: Peer, format: &str, file: &Path) {
    let output = Command::new(peer.checker(format)).arg(file).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    let verdict = if format == "rdb" { "RDB looks OK" } else { "files and manifest are valid" };
    assert!(output.status.success() && said.contains(verdict), "{peer:?}: {said}");
}

#[test]
fn the_peers_load_and_accept_ruddles_files() {
    for (seed, peer) in (1..).zip(Peer::ALL) {
        let server = Server::start_on_disk(ruddle(), &[]);
        let mut writer = Writer::new(seed, peer);
        for round in 0..ROUNDS {
            if round == ROUNDS / 2 {
                rewrite(&server);
            }
            writer.write(&server, false);
            save(&server);
            let data = data_of(&server);
            for (name, arguments, format, checked) in [
                ("dump.rdb", NO_LOG, "rdb", "dump.rdb"),
                ("appendonlydir", LOG, "aof", "appendonlydir/appendonly.aof.manifest"),
            ] {
                let copy = folder_with(&server.folder().join(name), name);
                assert_accepted(peer, format, &copy.path().join(checked));
                let loaded = Server::start_in(peer.server(), copy.path(), arguments);
                // A peer only complains of a logged command that fails.
                let log = loaded.log();
                assert_eq!(log.lines().find(|line| line.contains("CRITICAL")), None, "{peer:?}");
                assert_holds(&loaded, &data, &format!("{peer:?}, {name}, round {round}"));
            }
        }
    }
}

#[test]
fn ruddle_loads_the_peers_files() {
    for (seed, peer) in (3..).zip(Peer::ALL) {
        for (preamble, limits) in [("yes", &[][..]), ("no", TINY_LIMITS.as_flattened())] {
            let settings = ["--aof-use-rdb-preamble", preamble, "--appendfsync", "no"];
            let server = Server::start_on_disk(peer.server(), &[LOG, &settings, limits].concat());
            let mut writer = Writer::new(seed, peer);
            for round in 0..ROUNDS / 2 {
                if round > 0 {
                    rewrite(&server);
                }
                writer.write(&server, true);
                save(&server);
                for (name, arguments) in [("dump.rdb", NO_LOG), ("appendonlydir", LOG)] {
                    let [theirs, copy] =
                        [(); 2].map(|()| folder_with(&server.folder().join(name), name));
                    // Valkey's log does not always reproduce what it held in memory.
                    let data = data_of(&Server::start_in(peer.server(), theirs.path(), arguments));
                    assert!(!data.is_empty());
                    let context = format!("{peer:?}, {name}, preamble {preamble}, round {round}");
                    assert_holds(&Server::start_in(ruddle(), copy.path(), &[]), &data, &context);
                }
            }
        }
    }
}

#[test]
fn one_directory_passes_from_a_peer_to_ruddle_and_back() {
    for (seed, peer) in (5..).zip(Peer::ALL) {
        // Both have save points, so with the log on each leaves a dump beside it.
        for arguments in [&["--appendonly", "yes"], NO_LOG] {
            let folder = TempDir::new().unwrap();
            let (mut writer, mut data) = (Writer::new(seed, peer), Default::default());
            for program in [peer.server(), ruddle(), peer.server()] {
                let server = Server::start_in(&program, folder.path(), arguments);
                assert_holds(&server, &data, &format!("{program:?} {arguments:?}"));
                writer.write(&server, false);
                data = data_of(&server);
                stop(server);
                if program != ruddle() {
                    // A peer does not log every consumer or delivery.
                    let server = Server::start_in(&program, folder.path(), arguments);
                    data = data_of(&server);
                    stop(server);
                }
            }
        }
    }
}

#[test]
fn a_payload_from_one_peer_is_logged_so_that_the_other_loads_it() {
    for [from, to] in [[Peer::Redis, Peer::Valkey], [Peer::Valkey, Peer::Redis]] {
        let origin = Server::start(from.server(), &[]);
        origin.connect().say("HSET k field value");
        let payload = origin.connect().say("DUMP k");
        let mut server = Server::start_on_disk(ruddle(), &[]);
        let restore = request("RESTORE k 0", [payload.bytes().unwrap().into()]);
        assert_eq!(server.connect().call(&restore), Reply::ok());
        server.kill();
        let loaded = Server::start_in(to.server(), server.folder(), LOG);
        assert_holds(&loaded, &data_of(&origin), &format!("from {from:?}"));
    }
}

#[test]
fn a_peers_dump_and_log_together_need_a_choice() {
    let folder = TempDir::new().unwrap();
    let server = Server::start_in(Peer::Redis.server(), folder.path(), LOG);
    for command in ["SET k dumped", "SAVE", "SET k logged"] {
        assert_eq!(server.connect().say(command), Reply::ok());
    }
    stop(server);
    assert!(Server::refusal(ruddle(), folder.path(), &[]).contains("'appendonly' is not set"));
    let server = Server::start_in(ruddle(), folder.path(), LOG);
    assert_eq!(server.connect().say("GET k").text(), Some("logged"));
}

#[test]
fn a_log_that_a_peer_has_continued_is_not_taken_on_trust() {
    let folder = TempDir::new().unwrap();
    for program in [ruddle(), Peer::Redis.server()] {
        let server = Server::start_in(program, folder.path(), LOG);
        assert!(!server.connect().say("INCR n").is_error());
        stop(server);
    }
    assert!(Server::refusal(ruddle(), folder.path(), LOG).contains("check-aof --accept"));
}
