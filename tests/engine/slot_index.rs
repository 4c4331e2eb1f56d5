//! The index of keys by hash slot stays exact, however keys come and go.

use std::collections::BTreeMap;

use ruddle::text::slot::{self, SLOTS};

use crate::harness::Harness;
use crate::support::generator::{FAMILIES, Generator, TINY_LIMITS};

#[test]
fn the_index_follows_generated_commands_and_expiry() {
    for (seed, limits) in [(1, String::new()), (2, TINY_LIMITS.concat().join(" "))] {
        // With no node behind it, the engine serves every slot.
        let mut harness = Harness::configured(&format!("--cluster-enabled yes {limits}"));
        let mut generator = Generator::new(seed, &FAMILIES);
        for step in 1..=4000 {
            generator.next_step().iter().for_each(|request| drop(harness.request(request)));
            if step % 100 != 0 {
                continue;
            }
            for line in
                ["HSETEX {t}fields PX 5 FIELDS 1 a 1", "SET {t}key 1 PX 5", "SET {t}stays 1"]
            {
                harness.call(line);
            }
            harness.advance_ms(if step % 700 == 0 { 1_000_000_000 } else { 10 });
            harness.tick();
            let (keys, mut model) = (harness.call("KEYS *"), BTreeMap::<_, Vec<_>>::new());
            for key in keys.items().unwrap().iter().map(|key| key.bytes().unwrap()) {
                model.entry(slot::of(key)).or_default().push(key);
            }
            let space = &harness.engine.keyspace;
            let total: usize = (0..SLOTS as u16).map(|slot| space.count_in_slot(slot)).sum();
            assert_eq!(total, keys.items().unwrap().len(), "seed {seed}, step {step}");
            for (slot, mut expected) in model {
                let mut listed = space.keys_in_slot(slot, usize::MAX);
                listed.sort();
                expected.sort();
                assert_eq!(listed, expected, "seed {seed}, step {step}");
            }
            if step % 1500 == 0 {
                harness.call("FLUSHALL");
            }
        }
    }
}

#[test]
fn a_client_is_sent_after_a_migrated_key_only_once_its_deletion_is_logged() {
    let mut it = Harness::configured("--cluster-enabled yes");
    it.start_logging();
    it.say(it.client, "SET k 1; DEL k");
    it.engine.set_routing(ruddle::engine::Routing {
        owners: vec![Some(0); SLOTS],
        endpoints: ["here:1", "there:2"].map(|it| [it.into(), it.into()]).into(),
        myself: 0,
        master: None,
        migrating: [(slot::of(b"k"), 1)].into(),
        importing: Default::default(),
        is_down: false,
    });
    let other = it.connect();
    it.say(other, "GET elsewhere");
    assert!(it.engine.clients[other].may_send());
    assert_eq!(it.say(other, "SET k 2"), "-ASK 7629 there:2");
    assert!(!it.engine.clients[other].may_send());
    it.engine.release(it.engine.awaited_offset());
    assert!(it.engine.clients[other].may_send());
}
