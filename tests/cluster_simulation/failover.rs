use ruddle::cluster::{ClusterError, FailoverMode, Message, TICK};

use crate::seeds;
use crate::world::{TIMEOUT, World};

fn fail_over(world: &mut World, index: usize, mode: FailoverMode) {
    world.on(index, |cluster| cluster.failover(mode)).unwrap();
}

#[test]
fn the_replica_with_most_data_replaces_a_failed_master() {
    for seed in seeds(3) {
        let mut world = World::formed(seed, 3, 7);
        let (ahead, behind) = if seed % 2 == 0 { (3, 6) } else { (6, 3) };
        world.servers[behind].is_lagging = true;
        world.run(5 * TICK);
        world.crash(0);
        world.converge();
        assert!(world.is_master(ahead));
        assert_eq!(world.servers[behind].upstream, Some(world.id(ahead)));

        // The old master takes no write before it learns that it was replaced.
        let offset = world.servers[0].offset;
        world.servers[0].is_lagging = true;
        world.start(0);
        world.converge();
        assert_eq!(
            (world.servers[0].upstream, world.servers[0].offset),
            (Some(world.id(ahead)), offset)
        );
    }
}

#[test]
fn a_master_in_a_minority_stops_serving_and_stays_down_across_a_restart() {
    let mut world = World::formed(1, 3, 6);
    world.servers[0].side = 1;
    world.run(2 * TIMEOUT);
    assert!(!world.cluster(0).is_ok());
    let offset = world.servers[0].offset;
    world.crash(0);
    world.servers[0].settings.node_timeout = 5 * TIMEOUT;
    world.start(0);
    world.run(3 * TIMEOUT);
    assert_eq!(world.servers[0].offset, offset);
    world.servers[0].side = 0;
    world.converge();
    assert!(world.is_master(3) && !world.is_master(0));
}

#[test]
fn a_replica_does_not_stand_if_told_not_to_or_if_its_data_is_old() {
    let mut world = World::formed(1, 3, 7);
    world.configure(3, |settings| settings.replica_no_failover = true);
    world.configure(6, |settings| {
        (settings.replica_validity_factor, settings.replica_ping_period) = (1, 0)
    });
    world.configure(2, |settings| settings.require_full_coverage = false);
    world.servers[6].is_lagging = true;
    world.run(2 * TIMEOUT);
    let master = world.id(0);
    world.crash(0);
    world.run(5 * TIMEOUT);
    assert!(world.rules.votes.is_empty());
    assert!(!world.cluster(1).is_ok() && world.cluster(2).is_ok());
    assert_eq!(world.cluster(1).count_failure_reports(master.as_bytes()), Ok(1));
    assert_eq!(world.view(1).coverage().slots_failed, 5461);

    world.configure(6, |settings| settings.replica_validity_factor = 0);
    world.converge();
    assert!(world.is_master(6));
}

#[test]
fn a_manual_failover_loses_no_write() {
    for seed in seeds(3) {
        let mut world = World::formed(seed, 3, 6);
        world.delay = 1..80;
        world.servers[3].is_lagging = true;
        world.run(5 * TICK);
        fail_over(&mut world, 3, FailoverMode::Default);
        world.run(10 * TICK);
        assert!(world.servers[0].is_paused && !world.is_master(3));
        let last_write = world.servers[0].offset;
        world.servers[0].is_lagging = true;
        world.servers[3].is_lagging = false;
        world.until("the replica is promoted", |world| world.is_master(3));
        assert!(world.servers[3].offset >= last_write);
        world.converge();
        assert_eq!((world.servers[0].offset, world.servers[0].is_paused), (last_write, false));
    }
}

#[test]
fn a_manual_failover_that_cannot_finish_lets_the_master_go_on() {
    let mut world = World::formed(1, 3, 6);
    world.servers[3].is_lagging = true;
    world.run(5 * TICK);
    fail_over(&mut world, 3, FailoverMode::Default);
    world.until("the master pauses", |world| world.servers[0].is_paused);
    world.until("the master resumes", |world| !world.servers[0].is_paused);
    world.servers[3].is_lagging = false;
    world.run(TIMEOUT);
    assert!(world.is_master(0) && !world.is_master(3));
}

#[test]
fn force_needs_a_majority_and_takeover_does_not() {
    let mut world = World::formed(1, 3, 6);
    world.crash(0);
    world.run(TICK);
    let refusal = world.on(3, |cluster| cluster.failover(FailoverMode::Default));
    assert_eq!(refusal, Err(ClusterError::MasterDown));
    fail_over(&mut world, 3, FailoverMode::Force);
    world.run(3 * TICK);
    assert!(world.is_master(3));

    world.crash(1);
    world.crash(2);
    fail_over(&mut world, 4, FailoverMode::Force);
    world.run(4 * TIMEOUT);
    assert!(!world.is_master(4));
    fail_over(&mut world, 4, FailoverMode::Takeover);
    world.converge();
    assert!(world.is_master(4) && world.is_master(5));
}

#[test]
fn a_voter_whose_disk_fails_withholds_its_vote_but_is_not_taken_for_dead() {
    let mut world = World::formed(1, 3, 6);
    world.servers[1].save_failures = 1.0;
    world.crash(0);
    world.run(6 * TIMEOUT);
    let voter = world.id(1);
    assert!(!world.is_master(3));
    assert!(!world.rules.votes.is_empty() && world.rules.votes.iter().all(|vote| vote.0 != voter));
    assert!(!world.view(2).node(voter).unwrap().is_suspected());
    world.servers[1].save_failures = 0.0;
    world.converge();
    assert!(world.is_master(3));
}

#[test]
fn a_voter_that_restarts_remembers_its_vote() {
    let mut world = World::formed(1, 3, 6);
    // Both stand in one epoch, but the second one's request is held up by its disk.
    world.servers[4].save_time = 1500..1501;
    fail_over(&mut world, 3, FailoverMode::Force);
    fail_over(&mut world, 4, FailoverMode::Force);
    world.run(3 * TICK);
    assert_eq!(world.rules.votes.len(), 3);
    for index in [1, 2] {
        world.crash(index);
        world.start(index);
    }
    world.run(TIMEOUT);
    assert_eq!(world.cluster(2).counters().received[5], 1, "the second request has come");
    assert!(world.is_master(3) && !world.is_master(4));
}

#[test]
fn a_promotion_takes_effect_only_once_it_is_saved() {
    let mut world = World::formed(1, 3, 6);
    world.servers[3].save_time = 1000..1001;
    fail_over(&mut world, 3, FailoverMode::Takeover);
    let serial = world.cluster(3).change_serial();
    world.run(900);
    assert!(!world.is_master(3) && world.is_master(0) && !world.cluster(3).is_saved(serial));
    world.run(200);
    assert!(world.is_master(3) && !world.is_master(0) && world.cluster(3).is_saved(serial));
}

/// A Redis replica that hears the news from its old master first goes on following that.
#[test]
fn a_promoted_node_tells_the_other_replicas_before_the_master_that_it_replaces() {
    for seed in seeds(3) {
        let mut world = World::formed(seed, 3, 7);
        let (old_master, winner, sibling) = (0, 3, 6);
        world.wiretap = Some(Vec::new());
        fail_over(&mut world, winner, FailoverMode::Default);
        world.until("the replica is promoted", |world| world.is_master(winner));
        let sent = world.wiretap.take().unwrap();
        let news = sent.iter().filter(|(_, Message { header, .. })| {
            header.sender == world.id(winner) && header.master.is_none()
        });
        let turn_of = |index| news.clone().position(|(to, _)| *to == index).unwrap();
        assert!(turn_of(sibling) < turn_of(old_master), "seed {seed}");
    }
}

#[test]
fn a_spare_replica_moves_to_an_orphaned_master_unless_the_barrier_holds_it() {
    let mut world = World::formed(1, 3, 7);
    let followers = |world: &World, master| {
        world
            .running()
            .filter(|&index| world.servers[index].upstream == Some(world.id(master)))
            .count()
    };
    [3, 6]
        .into_iter()
        .for_each(|index| world.configure(index, |settings| settings.migration_barrier = 2));
    world.crash(4);
    world.run(15_000);
    assert_eq!(followers(&world, 1), 0);
    [3, 6]
        .into_iter()
        .for_each(|index| world.configure(index, |settings| settings.migration_barrier = 1));
    world.run(10_000);
    assert_eq!([0, 1, 2].map(|master| followers(&world, master)), [1, 1, 1]);
}
