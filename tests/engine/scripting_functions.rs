use bytes::Bytes;
use ruddle::engine::Peer;
use ruddle::resp::Input;

use crate::harness::{Harness, render};
use crate::support::wire;

fn library(name: &str, function: &str, result: u8) -> String {
    format!(
        "#!lua name={name}\nredis.register_function('{function}', function() return {result} end)"
    )
}

fn load(h: &mut Harness, source: &str) -> String {
    render(&h.request(&["FUNCTION", "LOAD", "REPLACE", source]))
}

#[test]
fn changes_are_propagated_as_they_came_and_outlast_other_flushes() {
    let h = &mut Harness::new();
    h.start_logging();
    let source = library("l", "f", 1);
    load(h, &source);
    load(h, &library("clashing", "F", 2));
    h.check(&[("SCRIPT FLUSH", "+OK"), ("FLUSHALL", "+OK"), ("FCALL f 0", ":1")]);
    h.check(&[("FUNCTION DELETE l", "+OK"), ("FUNCTION FLUSH", "+OK")]);
    let expected = format!(
        "[SELECT 0] [FUNCTION LOAD REPLACE {source}] [FLUSHALL] [FUNCTION DELETE l] [FUNCTION FLUSH]"
    );
    assert_eq!(h.propagated().join(" "), expected);
}

#[test]
fn a_failed_load_or_restore_changes_nothing() {
    let h = &mut Harness::new();
    load(h, &library("a", "new", 1));
    load(h, &library("b", "taken", 2));
    let payload = h.call("FUNCTION DUMP");
    h.check(&[("FUNCTION FLUSH", "+OK")]);
    load(h, &library("a", "old", 3));
    load(h, &library("c", "taken", 4));
    let before = h.call("FUNCTION DUMP");
    let clash = "-ERR Function taken already exists";
    assert_eq!(load(h, &library("a", "taken", 5)), clash);
    assert_eq!(
        load(h, "#!lua name=a\nredis.register_function('x', function() end) while true do end"),
        "-ERR Error registering functions: ERR FUNCTION LOAD timeout"
    );
    let restore = [b"FUNCTION", b"RESTORE".as_slice(), payload.bytes().unwrap(), b"REPLACE"];
    assert_eq!(render(&h.request(&restore)), clash);
    assert_eq!(h.call("FUNCTION DUMP"), before);
    h.check(&[
        ("FCALL old 0", ":3"),
        ("FCALL taken 0", ":4"),
        ("FCALL new 0", "-ERR Function not found"),
    ]);
}

#[test]
fn functions_follow_libraries_that_came_from_a_file() {
    let h = &mut Harness::new();
    load(h, &library("l", "f", 1));
    h.engine.keyspace.put_library(b"l", library("l", "f", 2).into());
    h.engine.keyspace.put_library(b"broken", Bytes::from("#!lua name=broken\n("));
    h.check(&[
        ("FCALL f 0", ":2"),
        ("FUNCTION LIST LIBRARYNAME b*", "[[library_name broken engine LUA functions []]]"),
        ("FUNCTION DELETE broken", "+OK"),
    ]);
    assert_eq!(h.engine.keyspace.libraries().len(), 1);
}

#[test]
fn a_restore_that_clashes_halfway_leaves_the_libraries_as_they_were() {
    let load = |h: &mut Harness, library: &str, function: &str| {
        let code = format!(
            "#!lua name={library}\nredis.register_function('{function}', function() return '{library}' end)"
        );
        assert!(!h.request(&["FUNCTION", "LOAD", &code]).is_error());
    };
    let (source, h) = (&mut Harness::new(), &mut Harness::new());
    [("a", "new"), ("b", "added"), ("c", "taken")]
        .into_iter()
        .for_each(|(name, function)| load(source, name, function));
    [("a", "old"), ("z", "taken")].into_iter().for_each(|(name, function)| load(h, name, function));
    let (payload, before) = (source.call("FUNCTION DUMP"), h.call("FUNCTION LIST"));
    let restore = [b"FUNCTION", b"RESTORE".as_slice(), payload.bytes().unwrap(), b"REPLACE"];
    assert!(h.request(&restore).is_error());
    assert_eq!(h.call("FUNCTION LIST"), before);
    h.check(&[
        ("FCALL old 0", "a"),
        ("FCALL taken 0", "z"),
        ("FCALL new 0", "-ERR Function not found"),
    ]);
}

#[test]
fn only_a_clients_library_must_load_quickly() {
    // The fake host's clock moves a millisecond for each thousand instructions.
    let slow = library("l", "f", 1) + " for i = 1, 2e6 do end";
    let request = || {
        let (mut input, mut bytes) = (Input::default(), Vec::new());
        wire::encode(&["FUNCTION", "LOAD", &slow], &mut bytes);
        input.feed(&bytes);
        input
    };
    let [mut saved, mut logged, mut replica] = [(); 3].map(|()| Harness::new());
    saved.engine.keyspace.put_library(b"l", slow.clone().into());
    let reader = logged.engine.internal_client();
    assert_eq!(logged.engine.replay(reader, &mut request()), Ok(()));
    let mut master = replica.engine.start_following(Peer::default());
    assert_eq!(replica.engine.follow(&mut master, &mut request(), &replica.clock), Ok(false));
    for mut h in [saved, logged, replica] {
        h.check(&[("FCALL f 0", ":1")]);
        assert!(load(&mut h, &slow).ends_with("FUNCTION LOAD timeout"));
        let payload = h.call("FUNCTION DUMP");
        let restore = [b"FUNCTION", b"RESTORE".as_slice(), payload.bytes().unwrap(), b"FLUSH"];
        assert!(render(&h.request(&restore)).ends_with("FUNCTION LOAD timeout"));
    }
}

#[test]
fn a_stored_library_that_never_ends_has_no_functions() {
    let h = &mut Harness::new();
    h.engine.keyspace.put_library(b"l", (library("l", "f", 1) + " while true do end").into());
    h.check(&[("FUNCTION LIST", "[[library_name l engine LUA functions []]]")]);
}
