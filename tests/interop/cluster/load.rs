//! Changing a cluster while the cluster clients of redis-py and ioredis write to it.
//!
//! The drivers in `clients/` add numbers to the sets that they are given. To each line of input
//! they answer once they have written to all of them again. At its end they check that every
//! acknowledged number is there.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::Kind::{Redis, Ruddle};
use super::{FIRST_PORT, LIMIT, Node, apart, create, manage, settle};
use crate::child::succeed;
use crate::packages::{client_file, node, python};
use crate::support::cluster::{ask, id_of, key_in};
use crate::support::peers::Peer;

const MANUAL: &str = include_str!("../../../docs/cluster.md");

struct Writers(Vec<(Child, Lines<BufReader<ChildStdout>>)>);

fn drivers() -> [Command; 2] {
    let mut redis_py = python();
    redis_py.arg(client_file("redis_py_cluster.py"));
    [redis_py, node("ioredis_cluster.js")]
}

impl Writers {
    /// Unless `patience` is `retrying`, any error fails them.
    fn start(drivers: [Command; 2], patience: &str, slots: impl Iterator<Item = u16>) -> Writers {
        let tags: Vec<_> = slots.map(key_in).collect();
        let start = |mut driver: Command| {
            driver.arg(FIRST_PORT.to_string()).arg(patience).args(&tags);
            let mut child = driver.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            (child, lines)
        };
        let mut writers = Writers(drivers.map(start).into());
        writers.go_round();
        writers
    }

    fn go_round(&mut self) {
        for (child, lines) in &mut self.0 {
            writeln!(child.stdin.as_ref().unwrap()).unwrap();
            assert_eq!(lines.next().expect("the driver runs").unwrap(), "written");
        }
    }

    fn finish(self) {
        for (mut child, mut lines) in self.0 {
            drop(child.stdin.take());
            assert_eq!(lines.next().expect("no write is lost").unwrap(), "finished");
            assert!(child.wait().unwrap().success());
        }
    }
}

#[test]
fn resharding_both_ways_loses_no_write() {
    const SLOTS: u16 = 24;
    let drivers = drivers();
    apart(|| {
        let nodes = create(&[Ruddle, Redis, Ruddle], 0);
        let mut writers = Writers::start(drivers, "strict", 0..SLOTS);
        let keys = ask(&nodes[0], "DBSIZE");
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            let [source, target] = [from, to].map(|at| id_of(&nodes[at]));
            // A key at a time, so that writes meet slots that are half moved.
            manage(&format!(
                "reshard {} --cluster-from {source} --cluster-to {target} --cluster-slots {SLOTS} \
                 --cluster-pipeline 1",
                nodes[0].address()
            ));
            settle(&nodes);
            writers.go_round();
            assert_eq!([from, to].map(|at| ask(&nodes[at], "DBSIZE")), ["0", &keys]);
        }
        writers.finish();
    });
}

#[test]
fn replacing_every_node_as_the_manual_says_loses_no_write() {
    let drivers = drivers();
    apart(|| {
        let section = MANUAL.split_once("\n## Replacing").unwrap().1.split("\n## ").next().unwrap();
        let blocks = section.split("```sh").skip(1).map(|it| it.split_once("```").unwrap().0);
        let script: String = blocks.collect();
        let mut nodes = create(&[Redis; 3], 0);
        let mut writers = Writers::start(drivers, "retrying", [0, 8000, 16_000].into_iter());
        for at in 0..3 {
            let new = Node::start(Ruddle, 3 + at as u16, "");
            let mut shell = Command::new("sh");
            shell.env("PATH", format!("{}/bin:/usr/bin:/bin", Peer::Redis.prefix().display()));
            shell.env("OLD", nodes[at].address().to_string()).env("NEW", new.address().to_string());
            succeed(shell.args(["-ec", &script]), LIMIT);
            nodes[at] = new;
            settle(&nodes);
            writers.go_round();
        }
        writers.finish();
    });
}
