//! Random faults of every kind, then calm.

use rand::prelude::*;
use ruddle::cluster::FailoverMode;

use crate::seeds;
use crate::world::{TIMEOUT, World};

fn disturb(world: &mut World) {
    let index = world.rng.random_range(0..world.servers.len());
    match world.rng.random_range(0..12) {
        0..=2 if world.is_running(index) => world.crash(index),
        3 if world.is_running(index) => {
            world.crash(index);
            world.start(index);
        }
        4 => world
            .servers
            .iter_mut()
            .for_each(|server| server.side = world.rng.random_bool(0.3).into()),
        5 => heal(world),
        6 => world.servers[index].save_time = 1..*[20, 500, 3000].choose(&mut world.rng).unwrap(),
        7 => world.servers[index].save_failures = *[0.0, 0.3, 1.0].choose(&mut world.rng).unwrap(),
        8 => {
            world.delay = 1..*[10, 100, 700].choose(&mut world.rng).unwrap();
            world.loss = *[0.0, 0.01, 0.1].choose(&mut world.rng).unwrap();
        }
        // Several at once, so that candidates compete for one epoch.
        _ => {
            for index in world.running().collect::<Vec<_>>() {
                let mode =
                    *[FailoverMode::Default, FailoverMode::Force].choose(&mut world.rng).unwrap();
                if world.rng.random_bool(0.4) {
                    let _refused = world.on(index, |cluster| cluster.failover(mode));
                }
            }
        }
    }
}

fn heal(world: &mut World) {
    for index in 0..world.servers.len() {
        world.servers[index].side = 0;
        if !world.is_running(index) {
            world.start(index);
        }
    }
}

/// Returns the number of votes that were cast.
fn survive(seed: u64, masters: usize, count: usize, faults: usize) -> usize {
    let mut world = World::formed(seed, masters, count);
    for _ in 0..faults {
        disturb(&mut world);
        let pause = world.rng.random_range(0..TIMEOUT * 3 / 2);
        world.run(pause);
    }
    (world.delay, world.loss) = (1..10, 0.0);
    for server in &mut world.servers {
        (server.save_time, server.save_failures) = (1..20, 0.0);
    }
    heal(&mut world);
    world.converge();
    world.rules.votes.len()
}

#[test]
fn three_masters_recover_from_anything() {
    seeds(3).for_each(|seed| assert_eq!(survive(seed, 3, 3, 30), 0));
}

#[test]
fn small_clusters_with_replicas_recover_from_anything() {
    let votes: usize = seeds(6).map(|seed| survive(seed, 3, 6 + seed as usize % 4, 30)).sum();
    assert!(votes > 0);
}

#[test]
fn twenty_nodes_recover_from_anything() {
    seeds(1).for_each(|seed| _ = survive(seed, 7, 20, 12));
}

#[test]
fn a_hundred_nodes_replace_masters_that_crash_or_are_cut_off() {
    for seed in seeds(1) {
        let mut world = World::new(seed, 100, 15_000).form(50);
        world.crash(1);
        for index in [2, 3, 60] {
            world.servers[index].side = 1;
        }
        world.until("three replicas are promoted", |world| {
            (51..=53).all(|index| world.is_master(index))
        });
        heal(&mut world);
        world.converge();
        assert!((1..=3).all(|index| !world.is_master(index)));
    }
}
