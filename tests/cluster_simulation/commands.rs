//! Refusals, with the texts that Redis 8.8 gives in the same situations.

use ruddle::cluster::{Cluster, ClusterError, FailoverMode, SetSlot};

use crate::world::{TIMEOUT, World};

#[track_caller]
fn refuses<T>(
    world: &mut World,
    index: usize,
    text: &str,
    command: impl FnOnce(&mut Cluster) -> Result<T, ClusterError>,
) {
    let state = |world: &World| {
        (world.view(index).describe_all(false), world.cluster(index).change_serial())
    };
    let before = state(world);
    assert_eq!(
        world.on(index, command).err().map(|error| error.to_string()),
        Some(format!("ERR {text}"))
    );
    assert_eq!(state(world), before);
}

#[test]
fn refused_commands_change_nothing() {
    let w = &mut World::formed(1, 3, 4);
    let ids = [0, 1, 3].map(|index| w.id(index));
    let [me, other, replica] = ids.each_ref().map(|id| &id.as_bytes()[..]);
    refuses(w, 0, "Invalid node address specified: a  b:1", |c| c.meet(b"a\r\nb", 1, None));
    refuses(w, 0, "Invalid node address specified: ::1:60000", |c| c.meet(b"::1", 60_000, None));
    refuses(w, 0, "Slot 9000 is already busy", |c| c.add_slots([9000]));
    refuses(w, 0, "Slot 1 specified multiple times", |c| c.del_slots([1, 2, 1]));
    refuses(w, 0, "DB must be empty to perform CLUSTER FLUSHSLOTS.", |c| c.flush_slots(true));
    for (slot, action, text) in [
        (9000, SetSlot::Migrating(b"x"), "I'm not the owner of hash slot 9000"),
        (1, SetSlot::Migrating(b"x"), "I don't know about node x"),
        (1, SetSlot::Migrating(replica), "Target node is not a master"),
        (1, SetSlot::Importing(other), "I'm already the owner of hash slot 1"),
        (1, SetSlot::Node(b"x"), "Unknown node x"),
        (
            1,
            SetSlot::Node(other),
            "Can't assign hashslot 1 to a different node while I still hold keys for this hash slot.",
        ),
    ] {
        refuses(w, 0, text, |c| c.set_slot(slot, action, true));
    }
    refuses(w, 3, "Please use SETSLOT only with masters.", |c| {
        c.set_slot(1, SetSlot::Stable, false)
    });
    refuses(w, 0, "Can't replicate myself", |c| c.replicate(me, false));
    refuses(w, 0, "I can only replicate a master, not a replica.", |c| c.replicate(replica, false));
    refuses(w, 0, "To set a master the node must be empty and without assigned slots.", |c| {
        c.replicate(other, false)
    });
    refuses(w, 0, "The specified node is not a master", |c| c.replicas(replica).map(drop));
    refuses(w, 0, "You should send CLUSTER FAILOVER to a replica", |c| {
        c.failover(FailoverMode::Force)
    });
    refuses(w, 0, "I tried hard but I can't forget myself...", |c| c.forget(me));
    refuses(w, 3, "Can't forget my master!", |c| c.forget(me));
    refuses(w, 0, "CLUSTER RESET can't be called with master nodes containing keys", |c| {
        c.reset(true, true)
    });
    let text =
        "The user can assign a config epoch only when the node does not know any other node.";
    refuses(w, 0, text, |c| c.set_config_epoch(9));
}

#[test]
fn a_lone_node_sets_its_slots_and_epoch() {
    let w = &mut World::new(1, 1, TIMEOUT);
    refuses(w, 0, "Slot 5 is already unassigned", |c| c.del_slots([5]));
    refuses(w, 0, "Invalid config epoch specified: -1", |c| c.set_config_epoch(-1));
    assert_eq!(w.on(0, |c| [c.bump_epoch(), c.bump_epoch()]), [(true, 1), (false, 1)]);
    refuses(w, 0, "Node config epoch is already non-zero", |c| c.set_config_epoch(2));
    w.on(0, |c| c.add_slots(0..16_384)).unwrap();
    w.converge();
    w.on(0, |c| c.del_slots([1, 3])).unwrap();
    assert!(!w.cluster(0).is_ok());
    let runs: Vec<_> = w.view(0).slot_ranges().into_iter().map(|(run, _)| run).collect();
    assert_eq!(runs, [0..=0, 2..=2, 4..=16_383]);
    w.on(0, |c| c.flush_slots(false)).unwrap();
    assert_eq!(w.view(0).coverage().slots_assigned, 0);
}
