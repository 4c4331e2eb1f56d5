//! The table of missing commands in the documentation is current.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use crate::pair::{Pair, Protocol};
use crate::support::wire::Reply;

const HEADING: &str = "| Group | Commands |\n|---|---|\n";

fn entries(docs: Option<&Reply>) -> impl Iterator<Item = (&str, &Reply)> {
    let pairs = if let Some(Reply::Map(pairs)) = docs { &pairs[..] } else { &[] };
    pairs.iter().map(|(name, docs)| (name.text().expect("a command's name"), docs))
}

#[test]
fn missing_commands_are_documented() {
    let servers = Pair::start(&[]);
    let Pair { redis, ruddle } = servers.connect(Protocol::Resp3).call(&["COMMAND", "DOCS"]);
    let mut groups = BTreeMap::<&str, Vec<String>>::new();
    for (name, docs) in entries(Some(&redis)) {
        let missing = match ruddle.field(name) {
            None => vec![name],
            Some(ours) => entries(docs.field("subcommands"))
                .map(|(name, _)| name)
                .filter(|name| ours.field("subcommands").and_then(|all| all.field(name)).is_none())
                .collect(),
        };
        let group = docs.field("group").and_then(Reply::text).expect("a command's group");
        for name in missing {
            let shown = format!("`{}`", name.replace('|', " ").to_uppercase());
            groups.entry(group).or_default().push(shown);
        }
    }
    let mut rows = String::new();
    for (group, mut names) in groups {
        names.sort();
        rows += &format!("| {group} | {} |\n", names.join(", "));
    }

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/compatibility.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, table) = page.split_once(HEADING).expect("the table's heading");
    let len = table.split_inclusive('\n').take_while(|line| line.starts_with('|')).map(str::len);
    let (listed, after) = table.split_at(len.sum());
    if env::var_os("RUDDLE_UPDATE_DOCS").is_some_and(|value| value == "1") {
        fs::write(&path, [before, HEADING, &rows, after].concat()).unwrap();
    } else {
        assert_eq!(listed, rows, "run RUDDLE_UPDATE_DOCS=1 cargo test --test interop missing");
    }
}
