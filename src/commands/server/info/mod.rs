//! `INFO`. A field is here only if it is measured, or cannot be otherwise.

mod clients;
mod commands;
mod data;
mod memory;
mod process;
mod replication;
mod stats;

use std::fmt::{Display, Write};

use crate::commands::Engine;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::server("info", AtLeast(1), info)
    .flags(WITHOUT_DATA)
    .acl(Acl::DANGEROUS)
    .tips(tips::REPORT_BY_SHARD)
    .docs("1.0.0", "[section...]", "Report the server's state and counters.")];

type WriteSection = fn(&Engine, &mut Report);

/// Each section's title, which also selects it, in the order of the reply.
const SECTIONS: &[(&str, WriteSection)] = &[
    ("Server", process::server),
    ("Clients", clients::clients),
    ("Memory", memory::memory),
    ("Persistence", data::persistence),
    ("Stats", stats::stats),
    ("Replication", replication::replication),
    ("CPU", process::cpu),
    ("Modules", |_, _| {}),
    ("Commandstats", commands::counts),
    ("Errorstats", commands::errors),
    ("Latencystats", commands::percentiles),
    ("Cluster", replication::cluster),
    ("Keyspace", data::keyspace),
];

/// The long sections, which `default` leaves out.
const ON_REQUEST: &[&str] = &["Commandstats", "Latencystats"];

#[derive(Default)]
struct Report(String);

impl Report {
    fn field(&mut self, name: impl Display, value: impl Display) {
        write!(self.0, "{name}:{value}\r\n").expect("a string takes any text");
    }

    /// A number of bytes, and the same for people.
    fn size(&mut self, name: &str, bytes: usize) {
        self.field(name, bytes);
        let power = (bytes.max(1).ilog(1024) as usize).min(5);
        let scaled = bytes as f64 / 1024f64.powi(power as i32);
        let (decimals, unit) = (if power == 0 { 0 } else { 2 }, &"BKMGTP"[power..=power]);
        self.field(format_args!("{name}_human"), format_args!("{scaled:.decimals$}{unit}"));
    }
}

fn info(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let names =
        |name: &str| args.words_from(1).any(|word| word.eq_ignore_ascii_case(name.as_bytes()));
    let wants_default = args.len() == 1 || names("default");
    let wants_all = names("all") || names("everything");
    let wants =
        |title| wants_all || (wants_default && !ON_REQUEST.contains(&title)) || names(title);
    let mut report = Report::default();
    for (title, write) in SECTIONS.iter().filter(|(title, _)| wants(title)) {
        let gap = if report.0.is_empty() { "" } else { "\r\n" };
        report.0.extend([gap, "# ", title, "\r\n"]);
        write(cx.engine, &mut report);
    }
    cx.reply.verbatim(report.0.as_bytes());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Report;

    #[test]
    fn sizes_are_spelled_as_in_redis() {
        for (bytes, human) in [(0, "0B"), (1023, "1023B"), (875_696, "855.17K"), (3 << 29, "1.50G")]
        {
            let mut report = Report::default();
            report.size("a", bytes);
            assert_eq!(report.0, format!("a:{bytes}\r\na_human:{human}\r\n"));
        }
    }
}
