use super::Use;
use super::*;
use crate::collections::string::{Str, StrView};
use crate::collections::table::Key;

fn key(name: &str) -> Key<'_> {
    Key::new(name.as_bytes())
}

fn watched() -> Keyspace {
    let mut space = Keyspace::new(2);
    space.set_now(1000);
    space.journal.lists_all = true;
    space
}

fn put(space: &mut Keyspace, name: &str, ttl: Ttl) {
    space.any_entry(key(name)).put_string(StrView::Int(1), ttl, Event::Set);
}

fn events(space: &mut Keyspace) -> Vec<String> {
    let describe = |effect: Effect<'_>| match effect {
        Effect::Key { db, key, event } => format!("{db} {} {event:?}", key.escape_ascii()),
        other => format!("{other:?}"),
    };
    std::mem::take(&mut space.journal.effects).iter().map(describe).collect()
}

#[test]
fn a_read_hides_an_expired_key_and_settling_removes_it_once() {
    let mut space = watched();
    put(&mut space, "a", Ttl::At(2000));
    assert_eq!(events(&mut space), ["0 a Set", "0 a Expire"]);
    space.set_now(2000);
    assert!(space.lookup(key("a")).is_some());
    space.set_now(2001);
    assert!(space.lookup(key("a")).is_none() && space.lookup(key("a")).is_none());
    assert_eq!(space.size(0).keys, 1);
    space.settle();
    assert_eq!((space.size(0).keys, space.stats.expired), (0, 1));
    assert_eq!(events(&mut space), ["0 a Expired"]);
}

#[test]
fn only_the_delete_mode_removes_expired_keys() {
    let mut space = watched();
    put(&mut space, "a", Ttl::At(2000));
    space.set_now(3000);
    for (mode, visible, kept) in [
        (ExpiryMode::Ignore, true, 1),
        (ExpiryMode::Hide, false, 1),
        (ExpiryMode::Delete, false, 0),
    ] {
        space.set_expiry_mode(mode);
        assert_eq!(space.lookup(key("a")).is_some(), visible, "{mode:?}");
        while space.expire_some() {}
        assert_eq!(space.size(0).keys, kept, "{mode:?}");
    }
}

#[test]
fn untouched_keys_expire_in_every_database() {
    let mut space = watched();
    for id in 0..6000 {
        space.select(id % 2);
        put(&mut space, &id.to_string(), Ttl::At(if id % 3 == 0 { 2000 } else { 9000 }));
    }
    space.set_now(2001);
    while space.expire_some() {}
    assert_eq!((space.size(0).keys, space.size(1).keys, space.stats.expired), (2000, 2000, 2000));
}

#[test]
fn using_a_key_resets_its_idle_time_and_inspecting_does_not() {
    let mut space = watched();
    put(&mut space, "a", Ttl::Clear);
    space.set_now(6000);
    for _ in 0..2 {
        assert_eq!(space.use_of(space.inspect(key("a")).unwrap()), Use::IdleSeconds(5));
        space.settle();
    }
    space.lookup(key("a"));
    space.settle();
    assert_eq!(space.use_of(space.inspect(key("a")).unwrap()), Use::IdleSeconds(0));
}

#[test]
fn numbers_of_every_width_read_back() {
    let mut space = watched();
    let edges = (0..64).flat_map(|bit| [1i64 << bit, (1i64 << bit).wrapping_sub(1)]);
    for number in edges.flat_map(|edge| [edge, !edge]) {
        space.any_entry(key("n")).put_string(StrView::Int(number), Ttl::Keep, Event::Set);
        assert!(
            matches!(space.get::<Str>(key("n")), Ok(Some(StrView::Int(read))) if read == number)
        );
    }
}

#[test]
fn an_edit_that_changes_nothing_creates_and_records_nothing() {
    let mut space = watched();
    let entry = space.entry::<Str>(key("a")).unwrap();
    entry.edit_or_create(|_| ((), Change::counted(0, Event::Append)));
    assert_eq!((space.size(0).keys, space.journal.changes), (0, 0));
    assert!(events(&mut space).is_empty());
}

#[test]
fn a_moved_key_keeps_its_deadline_and_replaces_an_expired_one() {
    let mut space = watched();
    put(&mut space, "a", Ttl::At(9000));
    space.select(1);
    put(&mut space, "a", Ttl::At(2000));
    space.select(0);
    events(&mut space);
    let to = Address { db: 1, key: key("a") };
    assert_eq!(space.move_key(key("a"), to, false), Transfer::TargetExists);
    space.set_now(3000);
    assert_eq!(space.move_key(key("a"), to, false), Transfer::Done);
    assert_eq!(events(&mut space), ["1 a Expired", "0 a MoveFrom", "1 a MoveTo"]);
    assert_eq!((space.size(0).keys, space.size(1).mean_deadline), (0, Some(9000)));
}
