//! Changing places, by hand and with `FAILOVER`.

use super::mocks::{Link, Master};
use super::{Node, hear};

#[test]
fn the_others_resume_from_a_promoted_replica() {
    let mut old = Node::new("");
    let (mut new, mut other) = (old.replica(""), old.replica(""));
    old.check("SELECT 1; INCR n", "OK; 1");
    new.catch_up(&mut old);
    other.catch_up(&mut old);
    new.check("REPLICAOF NO ONE; INCR n", "OK; 1");
    assert_eq!(new.field("master_replid2"), old.field("master_replid"));
    other.join(&mut new);
    assert_eq!(new.syncs(), (0, 1));
    // The old master has gone on alone.
    old.check("INCR n", "2");
    old.join(&mut new);
    assert_eq!(new.syncs(), (1, 1));
}

#[test]
fn failover_changes_places_without_a_full_sync() {
    let mut one = Node::new("");
    one.check("FAILOVER; FAILOVER ABORT", "-ERR *connected replicas.; -ERR No failover*");
    let mut two = one.replica("");
    two.check("FAILOVER", "-ERR *is a replica.");
    let mut blocked = one.other("BLPOP list 0");
    one.await_field("blocked_clients", 1);
    one.check("INCR n; FAILOVER; INCR n", "1; OK; -READONLY *");
    assert!(hear(&mut blocked).starts_with("-UNBLOCKED"));
    two.check("INCR n", "2");
    one.catch_up(&mut two);

    let target = format!("TO 127.0.0.1 {}", one.server.port());
    two.check("FAILOVER TO 127.0.0.1 1", "-ERR *not a replica.");
    two.check(&format!("FAILOVER {target} FORCE"), "-ERR *requires both*");
    two.check(&format!("FAILOVER {target} TIMEOUT 60000; INCR n"), "OK; -READONLY *");
    one.check("INCR n", "3");
    two.catch_up(&mut one);
    assert_eq!((one.syncs(), two.syncs()), ((1, 1), (0, 1)));
}

#[test]
fn a_failover_that_is_called_off_lets_writes_go_on() {
    let mut master = Node::new("");
    let _behind = Link::online(&mut master, 1);
    master.check("FAILOVER TIMEOUT 20; INCR n", "OK; 1");
    master
        .check("FAILOVER; FAILOVER; REPLICAOF NO ONE", "OK; -ERR *progress.; -ERR *failing over.");
    assert_eq!(master.field("master_failover_state"), "waiting-for-sync");
    let mut writer = master.other("INCR n");
    master.check("GET n; FAILOVER ABORT", "1; OK");
    assert_eq!(hear(&mut writer), "2");
}

#[test]
fn a_forced_failover_is_undone_if_the_target_refuses() {
    let (mut master, target) = (Node::new(""), Master::new());
    let force = format!("FAILOVER TO 127.0.0.1 {} FORCE TIMEOUT 1", target.port());
    for (count, is_aborted) in [("1", false), ("2", true)] {
        let _behind = Link::online(&mut master, target.port());
        master.check(&force, "OK");
        let (mut link, request) = target.accept();
        assert!(request.ends_with(" FAILOVER]"), "{request}");
        assert_eq!(master.field("master_failover_state"), "failover-in-progress");
        let mut writer = master.other("INCR n");
        match is_aborted {
            true => master.check("FAILOVER ABORT", "OK"),
            false => link.write("-ERR no\r\n"),
        }
        assert_eq!((hear(&mut writer), master.field("role")), (count.into(), "master".into()));
    }
}

#[test]
fn a_forced_failover_gives_up_what_the_target_lacks() {
    let mut old = Node::new("");
    let mut new = old.replica("");
    new.check("CLIENT PAUSE 600000 WRITE", "OK");
    let force = format!("FAILOVER TO 127.0.0.1 {} FORCE TIMEOUT 1", new.server.port());
    old.check(&format!("SET lost 1; {force}; SET late 1"), "OK; OK; -READONLY *");
    new.check("CLIENT UNPAUSE; SET kept 1", "OK; OK");
    old.catch_up(&mut new);
    old.check("KEYS *", "[kept]");
}
