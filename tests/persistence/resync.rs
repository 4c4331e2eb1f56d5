//! A full sync's replacing of the data, with a crash at every step.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use ruddle::keyspace::Keyspace;
use ruddle::persistence;

use crate::disk::{Files, Loss, SimulatedDisk};
use crate::fixtures::{DUMP, data_after, encode, start};
use crate::harness::{Harness, START_MS};
use crate::rig::{Rig, SNAPSHOT, recover};
use crate::seeds;
use crate::support::contents::all_data;

const KEPT: &str = "dump.rdb.before-sync";
const OLD: &str = "SET old 1; SET list text";
const NEW: &str = "SET new 1; RPUSH queue a b";

fn keyspace_after(commands: &str) -> Keyspace {
    let mut h = Harness::new();
    h.send(&encode(commands));
    h.engine.keyspace
}

fn demand_aside(rig: &mut Rig) {
    let (mut core, services) = rig.h.engine.split();
    services.persistence.demand_aside(&mut core);
    rig.tick_after(0);
}

fn kept_in(files: &Files) -> Option<Files> {
    files.get(KEPT).map(|file| [(DUMP.into(), file.clone())].into())
}

#[test]
fn a_crash_finds_the_old_data_or_the_new() {
    let stores = ["--appendfsync always", "--appendonly no", "--appendonly yes --save"];
    let losses = [Loss::All, Loss::Names, Loss::Suffix, Loss::Zeros];
    // A client that waits for the queue takes from the new data at once.
    let (old, new) = (data_after(OLD), data_after(&format!("{NEW}; LPOP queue")));
    for (settings, seed) in stores.iter().flat_map(|it| seeds(4).map(move |seed| (it, seed))) {
        let (disk, rng) = (SimulatedDisk::empty(), &mut SmallRng::seed_from_u64(seed));
        let mut rig = Rig::boot(&disk, settings, START_MS, seed).unwrap();
        rig.check(&[(OLD, "+OK; +OK"), ("SAVE", "+OK")]);
        rig.send(1, "BLPOP queue 0");
        rig.pass(1100);
        disk.take_record();
        demand_aside(&mut rig);
        rig.settle();
        if seed % 2 == 0 {
            persistence::clear_for_loading(&mut rig.h.engine, Arc::default());
            rig.pass(200);
        }
        persistence::replace_data(&mut rig.h.engine, keyspace_after(NEW));
        rig.pass(1100);
        assert!(rig.after_power_cut().data() == new);

        for (operation, image) in disk.take_record() {
            let cuts = losses.map(|loss| image.after_power_cut(loss, rng));
            for image in cuts.into_iter().chain([image.clone()]) {
                let context = format!("{settings}, seed {seed}, before {}", operation.text);
                let (kept, disk) = (kept_in(&image.files()), SimulatedDisk::from_image(image));
                let found = recover(&disk, settings, START_MS, 1).expect(&context);
                let data = all_data(&mut { found.keyspace });
                assert!(data == old || (data == new && kept.is_some()), "{context}: {data:?}");
                assert!(kept.is_none_or(|kept| start(&kept, "") == Ok(old.clone())), "{context}");
            }
        }
    }
}

#[test]
fn what_a_blocked_client_takes_from_the_new_data_is_not_in_the_old_log() {
    let mut rig = Rig::new("--appendfsync always");
    rig.send(1, "BLMOVE queue list LEFT LEFT 0");
    rig.send(0, "SET queue text");
    let old = rig.data();
    rig.stalled = vec![SNAPSHOT];
    persistence::replace_data(&mut rig.h.engine, keyspace_after(NEW));
    rig.pass(100);
    assert_eq!(rig.send(0, "LRANGE list 0 -1"), "[a]");
    assert!(start(&rig.disk.files(), "") == Ok(old));
}

#[test]
fn data_that_is_flushed_before_its_turn_does_not_replace_what_is_kept() {
    let mut rig = Rig::new("");
    rig.send(0, OLD);
    demand_aside(&mut rig);
    rig.settle();
    rig.stalled = vec![SNAPSHOT];
    rig.send(0, "BGSAVE");
    demand_aside(&mut rig);
    rig.check(&[("FLUSHALL", "+OK")]);
    rig.stalled.clear();
    rig.pass(100);
    assert!(start(&kept_in(&rig.disk.files()).unwrap(), "") == Ok(data_after(OLD)));
}
