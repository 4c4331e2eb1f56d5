use std::collections::BTreeSet;

use ruddle::cluster::{Flags, Host, Publication, Slots, TICK};

use crate::seeds;
use crate::world::{PORT, TIMEOUT, World};

#[test]
fn masters_that_meet_in_a_chain_find_each_other_and_take_distinct_epochs() {
    for seed in seeds(2) {
        let mut world = World::new(seed, 8, TIMEOUT);
        for index in 0..8 {
            world
                .on(index as usize, |cluster| cluster.add_slots(index * 2048..(index + 1) * 2048))
                .unwrap();
        }
        (1..8).for_each(|index| world.meet(index, index - 1));
        world.until("the epochs differ", |world| {
            world
                .running()
                .map(|index| world.view(index).myself().config_epoch)
                .collect::<BTreeSet<_>>()
                .len()
                == 8
        });
        world.converge();
        world.run(TIMEOUT);
        for index in 0..8 {
            assert_eq!(world.view(index).myself().host, Some(world.servers[index].ip.into()));
            assert_eq!(
                (world.view(index).nodes().len(), world.cluster(index).links().count()),
                (8, 14)
            );
        }
    }
}

#[test]
fn meeting_oneself_a_member_or_nobody_leaves_no_trace() {
    let mut world = World::formed(1, 3, 3);
    world.meet(0, 0);
    world.meet(0, 1);
    world.on(0, |cluster| cluster.meet(b"10.9.9.9", PORT, None)).unwrap();
    assert_eq!(world.view(0).nodes().len(), 6);
    world.run(2 * TIMEOUT);
    assert!(world.running().all(|index| world.view(index).nodes().len() == 3));
}

#[test]
fn a_quiet_cluster_saves_nothing_and_keeps_its_version() {
    let mut world = World::formed(1, 3, 6);
    world.run(2 * TIMEOUT);
    let marks = |world: &World| {
        let mark = |index| (world.cluster(index).version(), world.cluster(index).change_serial());
        world.running().map(mark).collect::<Vec<_>>()
    };
    let before = marks(&world);
    world.run(5 * TIMEOUT);
    assert_eq!(marks(&world), before);
}

#[test]
fn new_addresses_and_names_spread() {
    let mut world = World::formed(1, 3, 6);
    let id = world.id(0);
    world.crash(0);
    world.servers[0].ip = "10.0.1.1".parse().unwrap();
    world.start(0);
    world.configure(0, |settings| {
        settings.announce_ip = Host::parse(b"10.0.1.1");
        (settings.hostname, settings.human_name) = ("a.example".into(), "alpha".into());
        settings.ports.tls = 6380;
    });
    world.converge();
    world.run(TIMEOUT);
    for index in 0..6 {
        let line = world.view(index).describe(world.view(index).node(id).unwrap(), true);
        assert!(line.contains(" 10.0.1.1:6380@16379,a.example "), "{line}");
        assert!(world.servers[index].disk.text.contains(",tls-port=6380,nodename=alpha,"));
    }
}

#[test]
fn a_forgotten_node_is_forgotten_by_all_and_stays_so() {
    let mut world = World::formed(1, 3, 6);
    let id = world.id(5);
    world.on(0, |cluster| cluster.forget(id.as_bytes())).unwrap();
    world.run(2 * TIMEOUT);
    assert!((0..5).all(|index| world.view(index).node(id).is_none()));
    assert_eq!(world.on(1, |cluster| cluster.forget(id.as_bytes())), Ok(()));
    world.run(70_000);
    assert!((0..5).all(|index| world.view(index).node(id).is_none()));
    world.meet(0, 5);
    world.converge();
}

#[test]
fn a_reset_replica_is_an_empty_master_and_a_hard_reset_renames_it() {
    let mut world = World::formed(1, 3, 6);
    let (soft, hard) = (world.id(3), world.id(4));
    world.on(3, |cluster| cluster.reset(false, true)).unwrap();
    world.on(4, |cluster| cluster.reset(true, true)).unwrap();
    world.run(TIMEOUT);
    for index in [3, 4] {
        assert_eq!((world.view(index).nodes().len(), world.servers[index].upstream), (1, None));
        assert_eq!(world.servers[index].dropped, Slots::all());
    }
    assert!(world.id(3) == soft && world.view(3).current_epoch() > 0);
    assert!(world.id(4) != hard && world.view(4).current_epoch() == 0);
    assert!(world.view(0).node(hard).unwrap().flags.contains(Flags::NO_ADDRESS));
}

#[test]
fn replicas_do_not_form_chains() {
    let mut world = World::formed(1, 3, 5);
    world.on(3, |cluster| cluster.reset(false, false)).unwrap();
    world.meet(3, 0);
    world.converge();
    world.replicate(4, 3);
    world.replicate(3, 2);
    world.converge();
    assert_eq!(world.servers[4].upstream, Some(world.id(2)));
    assert_eq!(world.view(0).shards().iter().map(Vec::len).max(), Some(3));
}

#[test]
fn publications_reach_everyone_or_the_shard_without_waiting_for_the_disk() {
    let mut world = World::formed(1, 3, 7);
    world.servers[3].save_failures = 1.0;
    world.on(3, |cluster| cluster.bump_epoch());
    let publication =
        |is_sharded| Publication { channel: "news".into(), payload: "\0\r\n".into(), is_sharded };
    assert!(world.on(3, |cluster| cluster.publish(publication(false))
        && cluster.publish(publication(true))));
    world.run(TICK);
    let counts: Vec<_> = world.servers.iter().map(|server| server.delivered.len()).collect();
    assert_eq!(counts, [2, 1, 1, 0, 1, 1, 2]);
    assert_eq!(world.servers[0].delivered, [publication(false), publication(true)]);
}
