//! Types cannot catch a handler that misreports its change, so every generated command is checked.

use std::collections::BTreeSet;

use ruddle::commands::TABLE;
use ruddle::engine::Flags;
use ruddle::keyspace::ExpiryMode;

use crate::harness::Harness;
use crate::support::contents::{all_data, assert_same_data};
use crate::support::generator::{FAMILIES, Generator, TINY_LIMITS, full_name};
use crate::support::wire::{Reply, show};

#[test]
fn replaying_the_propagated_stream_later_reproduces_the_keyspace() {
    let mut propagating = BTreeSet::new();
    let writes = TABLE.with_subcommands().filter(|command| command.flags.contains(Flags::WRITE));
    // Libraries are not keys.
    let writes = writes.filter(|command| command.group != "scripting");
    // The one needs a socket, and the other is `RESTORE` under another name.
    let writes = writes.filter(|it| !["migrate", "restore-asking"].contains(&it.row.name));
    let writes: BTreeSet<_> = writes.map(|command| command.full_name.clone()).collect();
    for seed in 1..=8 {
        // Some commands seldom change anything, so further seeds run until each has.
        if seed > 2 && propagating.is_superset(&writes) {
            break;
        }
        let settings = if seed % 2 == 0 { TINY_LIMITS.concat().join(" ") } else { String::new() };
        let (mut origin, mut copy) =
            (Harness::configured(&settings), Harness::configured(&settings));
        origin.start_logging();
        // The copy runs a day late, and has drawn other random numbers.
        copy.engine.keyspace.set_expiry_mode(ExpiryMode::Ignore);
        copy.advance_ms(86_400_000);
        copy.send(b"SADD s a b c\r\nSPOP s\r\nDEL s\r\n");
        let mut generator = Generator::new(seed, &FAMILIES);
        for step in 1..=6_000 {
            // The generator flushes too seldom to rely on.
            let flush = (step == 3_250).then(|| vec![b"FLUSHALL".to_vec()]);
            for request in generator.next_step().into_iter().chain(flush) {
                let changes = origin.engine.keyspace.journal.changes;
                origin.request(&request);
                if origin.engine.keyspace.journal.changes != changes {
                    propagating.insert(full_name(&request));
                }
                let stream = origin.engine.propagation.log.stream.take_bytes();
                assert!(!copy.send(&stream).iter().any(Reply::is_error), "{}", show(&request));
            }
            origin.advance_ms(if step % 700 == 0 { 1_000_000_000 } else { 3 });
            if step % 500 == 0 {
                origin.tick();
                copy.send(&origin.engine.propagation.log.stream.take_bytes());
                assert_same_data(
                    &all_data(&mut origin.engine.keyspace),
                    &all_data(&mut copy.engine.keyspace),
                    &format!("seed {seed} step {step}"),
                );
            }
        }
    }
    assert!(propagating.remove("pfcount"), "it saves its estimate, though it is no write");
    assert_eq!(propagating, writes);
}
