//! redis-py's own tests. `redis_py_failures.txt` lists the ones that fail, and why.

use std::fs;
use std::time::Duration;

use glob::Pattern;
use tempfile::TempDir;

use crate::applications::{is_on_redis, server_under_test};
use crate::child::succeed;
use crate::isolation::isolated;
use crate::packages::{client_file, python, redis_py_source};
use crate::support::process::Server;

const SUBJECTS: &str =
    "commands hash pipeline pubsub scripting function lock encoding cache keyspace_notifications";
const LIMIT: Duration = Duration::from_secs(420);
/// Starts the reason of tests that fail on Redis 8.8 too.
const EVERYWHERE: &str = "Also on Redis:";
/// As on Redis 8.8. Any more would be tests that pass there and do not run here.
const SKIPPED: usize = 233;

struct Listed {
    reason: &'static str,
    pattern: Pattern,
    exceptions: Vec<Pattern>,
}

impl Listed {
    fn covers(&self, test: &str) -> bool {
        self.pattern.matches(test) && !self.exceptions.iter().any(|other| other.matches(test))
    }
}

fn listed_failures() -> Vec<Listed> {
    let paragraphs = include_str!("redis_py_failures.txt").split("\n\n").skip(1);
    let listed = paragraphs.flat_map(|paragraph| {
        let (reason, patterns) = paragraph.split_once('\n').expect("a reason, then patterns");
        patterns.lines().map(move |line| {
            let mut patterns =
                line.split(" but ").map(|end| Pattern::new(&format!("*::{end}")).unwrap());
            Listed { reason, pattern: patterns.next().unwrap(), exceptions: patterns.collect() }
        })
    });
    listed.filter(|listed| !is_on_redis() || listed.reason.starts_with(EVERYWHERE)).collect()
}

/// The ways in which pytest's outcomes depart from the list.
fn surprises(outcomes: &str) -> Vec<String> {
    let (listed, mut found, mut skipped) = (listed_failures(), Vec::new(), 0);
    let mut is_used = vec![false; listed.len()];
    for line in outcomes.lines() {
        let (outcome, test) = line.split_once(' ').unwrap();
        let without_parameters = test.split_once('[').map_or(test, |(name, _)| name);
        let entry = listed.iter().position(|listed| listed.covers(without_parameters));
        match (outcome, entry) {
            ("skipped", _) => skipped += 1,
            ("passed", None) | ("unreliable", _) => {}
            ("passed", Some(at)) => {
                found.push(format!("{test} passes, but is listed: {}", listed[at].reason));
            }
            (_, Some(at)) => is_used[at] = true,
            (_, None) => found.push(format!("{test} fails")),
        }
    }
    let unused = listed.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    found.extend(unused.map(|(listed, _)| format!("{} matches no failure", listed.pattern)));
    if skipped != SKIPPED {
        found.push(format!("{skipped} tests were skipped, not {SKIPPED}"));
    }
    found
}

#[test]
fn redis_pys_tests_pass_or_are_listed() {
    let (program, source, mut pytest) = (server_under_test(), redis_py_source(), python());
    isolated(|| {
        // Some tests ignore the address that they are given, for the default one.
        let _server = Server::start(&program, &["--port", "6379"]);
        let url = "redis://127.0.0.1:6379/0";
        let folder = TempDir::new().unwrap();
        let outcomes = folder.path().join("outcomes");
        let files = SUBJECTS.split(' ').flat_map(|subject| {
            ["tests", "tests/test_asyncio"].map(|folder| format!("{folder}/test_{subject}.py"))
        });
        pytest.current_dir(&source).env("PYTHONPATH", client_file(""));
        pytest.args(["-m", "pytest", "-q", "--tb=line", "--disable-warnings"]);
        pytest.args(["-m", "not onlycluster", "--redis-url", url, "--redis-mod-url", url]);
        pytest.args(["-p", "pytest_outcomes", &format!("--outcomes={}", outcomes.display())]);
        pytest.args(files.filter(|file| source.join(file).exists()));
        let report = succeed(&mut pytest, LIMIT).output;

        let found = surprises(&fs::read_to_string(outcomes).unwrap());
        assert!(found.is_empty(), "{report}\n{}\n", found.join("\n"));
        println!("{}", report.lines().last().unwrap());
    });
}
