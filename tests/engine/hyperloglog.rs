use ruddle::engine::{CmdError, Gate};

use crate::harness::Harness;

#[test]
fn a_count_is_cached_and_propagated_only_while_writes_are_accepted() {
    let mut server = Harness::new();
    server.check(&[("PFADD h a b c", ":1")]);
    let stale = server.call("GET h");
    server.start_logging();

    for gate in [Gate::WritesWait, Gate::WritesRefused(CmdError::LogFailing("full".into()))] {
        server.engine.set_gate(gate);
        server.check(&[("PFCOUNT h", ":3")]);
        assert_eq!(server.call("GET h"), stale);
    }
    assert!(server.propagated().is_empty());

    server.engine.set_gate(Gate::Open);
    server.check(&[("PFCOUNT h", ":3"), ("PFCOUNT h", ":3")]);
    assert_ne!(server.call("GET h"), stale);
    assert_eq!(server.propagated(), ["[SELECT 0]", "[PFCOUNT h]"]);
}

#[test]
fn a_read_only_script_can_count() {
    let mut server = Harness::new();
    server.check(&[("PFADD h a b c", ":1")]);
    let reply = server.request(&["EVAL_RO", "return redis.call('pfcount', 'h')", "0"]);
    assert_eq!(reply.integer(), Some(3));
}

#[test]
fn the_sparse_limit_is_live() {
    Harness::new().check(&[
        ("PFADD h a", ":1"),
        ("STRLEN h", ":21"),
        ("CONFIG SET hll-sparse-max-bytes 21", "+OK"),
        ("PFADD h b", ":1"),
        ("STRLEN h", ":12304"),
        ("PFCOUNT h missing", ":2"),
    ]);
}

#[test]
fn a_merge_into_runs_that_lack_their_last_byte_counts_right() {
    Harness::new().check(&[
        (r#"SET d "HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80\x40\xfe\x7f""#, "+OK"),
        ("PFADD s a b c", ":1"),
        ("PFMERGE d s", "+OK"),
        ("PFCOUNT d", ":3"),
    ]);
}
