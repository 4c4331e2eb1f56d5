//! The sweep misses no command that reads or writes data.

use std::collections::BTreeSet;

use ruddle::commands::TABLE;
use ruddle::engine::Flags;

use crate::families::FAMILIES;

/// Commands without a row, and why.
const LEFT_OUT: &[(&[&str], &str)] = &[
    (&["flushall", "flushdb"], "They leave nothing to repeat them on; `stalls/flushall` has one."),
    (&["swapdb"], "It moves no data."),
    (&["object|freq"], "It answers only under an LFU policy."),
    (&["pfdebug", "xidmprecord"], "They are not for applications."),
    (
        &["function|load", "function|delete", "function|flush", "function|restore"],
        "They handle code.",
    ),
    (
        &["spublish", "ssubscribe", "sunsubscribe"],
        "Their keys are channels; `pubsub/publish` has an audience.",
    ),
    (&["migrate", "restore-asking"], "They move keys between servers."),
    (&["lolwut"], "It draws a picture."),
];

#[test]
fn each_data_command_has_a_row_or_a_reason() {
    let commands = TABLE.with_subcommands().filter(|command| {
        !command.row.key_specs.is_empty()
            || command.flags.intersects(Flags::WRITE | Flags::READONLY)
    });
    let commands: BTreeSet<String> =
        commands.map(|command| command.full_name.to_string()).collect();
    let cases = FAMILIES.iter().flat_map(|family| family.cases.iter().copied().flatten());
    let swept: BTreeSet<String> = cases.map(|case| case.command()).collect();
    let excused = LEFT_OUT.iter().flat_map(|(names, _)| *names).map(|&name| name.to_owned());
    assert_eq!(&commands - &swept, excused.collect(), "data commands without a row");
    assert_eq!(&swept - &commands, BTreeSet::new(), "rows of other commands");
}

#[test]
fn rows_have_their_own_names_and_no_undefined_words() {
    let mut names = BTreeSet::new();
    for family in FAMILIES {
        for shape in family.shapes {
            let cases = family.cases.iter().copied().flatten();
            for case in cases.filter(|case| case.depth(shape).is_some()) {
                assert!(names.insert((case.name(), shape.name)), "{} is there twice", case.name());
                for template in [case.before, Some(case.request), case.after].into_iter().flatten()
                {
                    for text in [shape.expand(template), shape.reduced().expand(template)] {
                        assert!(!text.contains(['@', '<', '|']), "{text} on {}", shape.name);
                    }
                }
            }
        }
    }
}
