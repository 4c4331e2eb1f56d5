//! The command-line tools of both peers, used against Ruddle.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::child::{Printed, succeed};
use crate::packages::{client_file, python};
use crate::pair::{Pair, Protocol};
use crate::support::generator::request;
use crate::support::peers::Peer;
use crate::support::process::{self, Server};
use crate::support::wire::encode;

const TOOL_TIMEOUT: Duration = Duration::from_secs(60);

const SESSION: &str = "FLUSHALL\nSET s \"two words\"\nGET s\nGET nothing\nINCR s\nHSET h f v\n\
    HGETALL h\nRPUSH l a b\nLRANGE l 0 -1\nSADD t m\nSMEMBERS t\nZADD z 1.5 m\n\
    ZRANGE z 0 -1 WITHSCORES\nSELECT 1\nDBSIZE\nNOPE\n";

/// The default run.
const BENCHMARKS: &str = "PING_INLINE,PING_MBULK,SET,GET,INCR,LPUSH,RPUSH,LPOP,RPOP,SADD,HSET,SPOP,\
    ZADD,ZPOPMIN,LRANGE_100,LRANGE_300,LRANGE_500,LRANGE_600,MSET,XADD";

fn options_for(server: &Server, arguments: &str) -> Vec<String> {
    let options = format!("-h 127.0.0.1 -p {} {arguments}", server.port());
    options.split_whitespace().map(String::from).collect()
}

/// Runs a tool, which must succeed with nothing on its standard error, and gives its output.
fn run(program: &Path, server: &Server, arguments: &str, input: &[u8]) -> String {
    let stdin = NamedTempFile::new().unwrap();
    fs::write(&stdin, input).unwrap();
    let mut tool = Command::new(program);
    // The tools take passwords and preferences from the environment.
    tool.args(options_for(server, arguments)).env_clear().stdin(stdin.reopen().unwrap());
    let Printed { output, errors } = succeed(&mut tool, TOOL_TIMEOUT);
    assert!(errors.is_empty(), "{} {arguments}:\n{output}\n{errors}", program.display());
    output
}

/// Runs redis-cli on a terminal. Each step is a pattern that it must show, and what to type then.
fn converse(server: &Server, arguments: &str, steps: &[[&str; 2]]) {
    let mut terminal = python();
    terminal.arg(client_file("terminal.py")).args(steps.as_flattened());
    terminal.arg("--").arg(Peer::Redis.cli()).args(options_for(server, arguments));
    succeed(&mut terminal, TOOL_TIMEOUT);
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
fn cli_hints_completes_and_helps_on_a_terminal() {
    let server = Server::start(process::ruddle(), &[]);
    let steps = [
        ["> $", "hset "],
        [r"key field value \[field value \.\.\.\]", "h f v\r"],
        [r"\(integer\) 1.*> $", "hgeta\t"],
        ["HGETALL", " h\r"],
        [r#"2\) "v".*> $"#, "help @list\r"],
        [r"LPUSH key element \[element \.\.\.\]\s+summary: \w.*> $", ""],
    ];
    converse(&server, "", &steps);
}

#[test]
fn cli_watches_statistics_and_latency() {
    let server = Server::start(process::ruddle(), &[]);
    server.connect().say("MSET a 1 b 2 c 3");
    // Keys, memory, clients, blocked clients, requests since the last line, and connections.
    let line = r"\n3 +[1-9][\d.]*[KMG] +1 +0 +\d+ \(\+[1-9]\) +[1-9]";
    converse(&server, "--stat -i 0.05", &[[line, ""]]);
    converse(&server, "--latency", &[[r"min: \d+, max: \d+, avg: [\d.]+ \(5 samples\)", ""]]);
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
fn cli_finds_the_keys_that_use_most_memory() {
    let server = Server::start(process::ruddle(), &[]);
    let mut connection = server.connect();
    for (key, len) in [("small", 10), ("large", 100_000), ("middling", 1000)] {
        connection.call(&["SET", key, &"x".repeat(len)]);
    }
    let bytes = connection.say("MEMORY USAGE large").integer().unwrap();
    assert!(bytes >= 100_000, "{bytes}");
    let output = run(&Peer::Redis.cli(), &server, "--memkeys", b"");
    assert!(output.contains(&format!("found \"large\" has {bytes} bytes")), "{output}");
}

#[test]
fn benchmark_runs_without_warnings() {
    let server = Server::start(process::ruddle(), &[]);
    for peer in Peer::ALL {
        for options in ["", "-P 16 -r 1000 -3"] {
            let arguments = format!("--csv -n 320 -c 5 {options}");
            let output = run(&peer.benchmark(), &server, &arguments, b"");
            assert!(output.lines().all(|line| line.starts_with('"')), "{output}");
            for title in BENCHMARKS.split(',') {
                assert!(output.contains(&format!("\"{title}")), "no {title} in {output}");
            }
        }
    }
}
