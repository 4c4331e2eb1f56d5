//! The command-line tools of both peers, used against Ruddle.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::pair::{Pair, Protocol};
use crate::support::generator::request;
use crate::support::peers::Peer;
use crate::support::process::{self, Server};
use crate::support::wire::encode;

const TOOL_TIMEOUT: Duration = Duration::from_secs(60);

const SESSION: &str = "FLUSHALL\nSET s \"two words\"\nGET s\nGET nothing\nINCR s\nHSET h f v\n\
    HGETALL h\nRPUSH l a b\nLRANGE l 0 -1\nSADD t m\nSMEMBERS t\nZADD z 1.5 m\n\
    ZRANGE z 0 -1 WITHSCORES\nSELECT 1\nDBSIZE\nNOPE\n";

const BENCHMARKS: &str = "PING_INLINE,PING_MBULK,SET,GET,INCR,LPUSH,RPUSH,LPOP,RPOP,SADD,HSET,SPOP,\
    ZADD,ZPOPMIN,LRANGE_100,MSET";

/// Runs a tool, which must succeed with nothing on its standard error, and gives its output.
fn run(program: &Path, server: &Server, arguments: &str, input: &[u8]) -> String {
    let folder = TempDir::new().unwrap();
    let [stdin, stdout, stderr] = ["in", "out", "err"].map(|name| folder.path().join(name));
    fs::write(&stdin, input).unwrap();
    let mut child = Command::new(program)
        .args(["-h", "127.0.0.1", "-p", &server.port().to_string()])
        .args(arguments.split_whitespace())
        // The tools take passwords and preferences from the environment.
        .env_clear()
        .stdin(File::open(stdin).unwrap())
        .stdout(File::create(&stdout).unwrap())
        .stderr(File::create(&stderr).unwrap())
        .spawn()
        .unwrap();
    let deadline = Instant::now() + TOOL_TIMEOUT;
    while child.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            child.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(5));
    }
    let status = child.wait().unwrap();
    let [output, errors] = [stdout, stderr].map(|path| fs::read_to_string(path).unwrap());
    assert!(
        status.success() && errors.is_empty(),
        "{} {arguments}: {status}\n{output}\n{errors}",
        program.display(),
    );
    output
}

/// Runs both peers' clients against both servers, and gives the lines that all must print alike.
fn cli_lines(servers: &Pair<Server>, arguments: &str, input: &[u8]) -> [Vec<String>; 2] {
    Peer::ALL.map(|peer| {
        let outputs = servers.map(|server| {
            let output = run(&peer.cli(), server, arguments, input);
            // Progress lines follow the order of the scan.
            let lines = output.lines().filter(|line| !line.contains("so far"));
            let mut lines: Vec<String> = lines.map(String::from).collect();
            if arguments.contains("--scan") || arguments.contains("--bigkeys") {
                lines.sort();
            }
            lines
        });
        assert!(outputs.agrees(), "{}-cli {arguments}\n{}", peer.name(), outputs.show());
        outputs.ruddle
    })
}

fn assert_printed(outputs: &[Vec<String>], expected: &str) {
    for lines in outputs {
        assert!(lines.iter().any(|line| line.contains(expected)), "no {expected:?} in {lines:?}");
    }
}

#[test]
fn cli_runs_commands_in_both_protocols() {
    let servers = Pair::start(&[]);
    assert_printed(&cli_lines(&servers, "PING", b""), "PONG");
    assert_printed(&cli_lines(&servers, "--no-raw", SESSION.as_bytes()), "2) \"1.5\"");
    assert_printed(&cli_lines(&servers, "--no-raw -3", SESSION.as_bytes()), "(double) 1.5");
}

#[test]
fn cli_help_shows_the_syntax_of_the_reference() {
    let server = Server::start(process::ruddle(), &[]);
    let reference = ruddle::commands::reference();
    for command in ["HSET", "ZUNIONSTORE", "HELLO", "CLIENT KILL"] {
        let help = run(&Peer::Redis.cli(), &server, &format!("help {command}"), b"");
        let line = help.lines().find(|line| line.contains(command)).expect("a line of usage");
        let usage = ["\x1b[1m", "\x1b[90m", "\x1b[0m"]
            .iter()
            .fold(line.to_owned(), |line, colour| line.replace(colour, ""));
        assert!(reference.contains(&format!("`{}`", usage.trim())), "{usage}");
    }
}

#[test]
fn cli_pipes_and_scans() {
    let servers = Pair::start(&[]);
    let mut input = Vec::new();
    for number in 0..5000 {
        encode(&["SET", &format!("key:{number}"), "value"], &mut input);
    }
    assert_printed(&cli_lines(&servers, "--pipe", &input), "errors: 0, replies: 5000");
    assert_eq!(cli_lines(&servers, "--scan", b"").map(|keys| keys.len()), [5000; 2]);
    let matching = cli_lines(&servers, "--scan --pattern key:1?", b"");
    assert_eq!(matching.map(|keys| keys.len()), [10; 2]);
}

#[test]
fn cli_finds_big_keys() {
    let servers = Pair::start(&[]);
    let fill = ["MSET s text x y", "HSET h a 1 b 2", "RPUSH l a b c", "SADD t a", "ZADD z 1 a"];
    servers.connect(Protocol::Resp2).pipeline(&fill.map(|words| request(words, [])));
    assert_printed(&cli_lines(&servers, "--bigkeys", b""), "has 3 items");
}

#[test]
fn benchmark_runs_without_warnings() {
    let server = Server::start(process::ruddle(), &[]);
    for peer in Peer::ALL {
        for options in ["", "-P 16 -r 1000 -3"] {
            let arguments = format!("--csv -n 320 -c 5 -t {BENCHMARKS} {options}");
            let output = run(&peer.benchmark(), &server, &arguments, b"");
            assert!(output.lines().all(|line| line.starts_with('"')), "{output}");
            for title in BENCHMARKS.split(',') {
                assert!(output.contains(&format!("\"{title}")), "no {title} in {output}");
            }
        }
    }
}
