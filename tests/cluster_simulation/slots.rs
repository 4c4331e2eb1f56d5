use rand::prelude::*;
use ruddle::cluster::{FailoverMode, SetSlot, Slot, Slots, TICK, Transfer};

use crate::seeds;
use crate::world::World;

/// Like a client, waits for the reply, which waits for the disk.
fn set_slot(world: &mut World, index: usize, slot: Slot, action: SetSlot<'_>) {
    world.on(index, |cluster| cluster.set_slot(slot, action, false)).unwrap();
    let serial = world.cluster(index).change_serial();
    world.until("the change is saved", |world| world.cluster(index).is_saved(serial));
}

fn open(world: &mut World, slot: Slot, from: usize, to: usize) {
    let (source, target) = (world.id(from), world.id(to));
    set_slot(world, to, slot, SetSlot::Importing(source.as_bytes()));
    set_slot(world, from, slot, SetSlot::Migrating(target.as_bytes()));
}

fn finish(world: &mut World, slot: Slot, index: usize, to: usize) {
    let target = world.id(to);
    set_slot(world, index, slot, SetSlot::Node(target.as_bytes()));
}

#[test]
fn resharding_works_with_delays_loss_and_bad_disks() {
    for seed in seeds(3) {
        let mut world = World::formed(seed, 4, 8);
        (world.delay, world.loss) = (1..100, 0.01);
        for server in &mut world.servers {
            (server.save_time, server.save_failures) = (1..200, 0.05);
        }
        let mut moved = Vec::new();
        for step in 0..12 {
            let from = world.rng.random_range(0..4);
            let (slot, to) =
                (from as Slot * 4096 + step, (from + world.rng.random_range(1..4)) % 4);
            open(&mut world, slot, from, to);
            finish(&mut world, slot, to, to);
            finish(&mut world, slot, from, to);
            moved.push((slot, world.id(to)));
        }
        world.converge();
        for (slot, owner) in moved {
            assert_eq!(world.view(7).owner(slot).unwrap().id, owner, "slot {slot}");
        }
        assert!(world.running().all(|index| world.view(index).transfers().is_empty()));
    }
}

#[test]
fn a_master_drops_the_keys_of_a_slot_that_is_taken_from_it() {
    let mut world = World::formed(1, 3, 3);
    open(&mut world, 7, 0, 1);
    finish(&mut world, 7, 1, 1);
    world.converge();
    assert_eq!(world.servers[0].dropped, Slots::from_iter([7]));
    assert!(world.servers[1].dropped.is_empty());
}

#[test]
fn a_master_that_loses_its_last_slot_follows_the_taker_if_allowed() {
    for is_allowed in [true, false] {
        let mut world = World::formed(1, 3, 5);
        world.on(3, |cluster| cluster.reset(true, false)).unwrap();
        world.on(4, |cluster| cluster.reset(true, false)).unwrap();
        world.run(TICK);
        [3, 4].into_iter().for_each(|index| world.meet(index, 0));
        world.converge();
        for index in [3, 4] {
            world.configure(index, |settings| settings.allow_replica_migration = is_allowed);
        }
        world.replicate(4, 3);
        for (from, to) in [(0, 3), (3, 1)] {
            open(&mut world, 7, from, to);
            finish(&mut world, 7, to, to);
            world.converge();
        }
        let expected = if is_allowed { [Some(world.id(1)); 2] } else { [None, Some(world.id(3))] };
        assert_eq!([3, 4].map(|index| world.servers[index].upstream), expected);
    }
}

#[test]
fn an_open_slot_survives_a_restart_and_follows_a_failover() {
    let mut world = World::formed(1, 3, 6);
    open(&mut world, 7, 0, 1);
    world.crash(1);
    world.start(1);
    world.converge();
    assert_eq!(world.view(1).transfers()[&7], Transfer::ImportingFrom(world.id(0)));
    world.on(3, |cluster| cluster.failover(FailoverMode::Default)).unwrap();
    world.until("the replica is promoted", |world| world.is_master(3));
    world.converge();
    assert_eq!(world.view(1).transfers()[&7], Transfer::ImportingFrom(world.id(3)));
}

#[test]
fn sets_of_slots_agree_with_a_plain_list() {
    let rng = &mut SmallRng::seed_from_u64(1);
    for chance in [0.0, 0.001, 0.5, 0.999, 1.0] {
        let list: Vec<Slot> = (0..16_384).filter(|_| rng.random_bool(chance)).collect();
        let set: Slots = list.iter().copied().collect();
        assert_eq!((set.iter().collect::<Vec<_>>(), set.len()), (list.clone(), list.len()));
        assert_eq!(set.ranges().count(), list.chunk_by(|one, next| one + 1 == *next).count());
    }
}
