use crate::harness::{Harness, render};

#[test]
fn numbers_tie_by_their_bytes() {
    Harness::new().check(&[
        ("RPUSH l 3 1 -inf 0 01 -0 1.0 10", ":8"),
        ("SORT l", "[-inf -0 0 01 1 1.0 3 10]"),
        ("SORT_RO l DESC LIMIT 1 4", "[3 1.0 1 01]"),
        ("SORT l ALPHA LIMIT 5 9223372036854775807", "[1.0 10 3]"),
        ("SORT l BY nosort DESC LIMIT -1 2", "[10 1.0]"),
        ("RPUSH l x", ":9"),
        ("SORT l LIMIT 0 0 STORE l", "-ERR One or more scores can't be converted into double"),
        ("LLEN l", ":9"),
        ("SORT_RO l STORE m", "-ERR syntax error"),
        ("SORT none STORE l", ":0"),
        ("EXISTS l", ":0"),
    ]);
}

#[test]
fn patterns_read_strings_and_fields() {
    let mut harness = Harness::new();
    harness.check(&[
        ("RPUSH l c a b", ":3"),
        ("MSET w:a 10 w:c 9 w:b-> arrow", "+OK"),
        ("HSET h:a f x", ":1"),
        ("SORT l BY w:* GET # GET h:*->f GET h:*", "[b nil nil c nil nil a x nil]"),
        ("SORT l BY w:* ALPHA", "[b a c]"),
        ("SORT l BY h:*->f ALPHA DESC", "[a c b]"),
        ("SORT l ALPHA GET w:*-> STORE m", ":3"),
        ("LRANGE m 0 -1", "[ arrow ]"),
        ("PEXPIRE w:a 1", ":1"),
    ]);
    harness.advance_ms(2);
    harness.check(&[("SORT l BY w:*", "[a b c]")]);
}

#[test]
fn what_is_stored_does_not_depend_on_the_order_of_a_set() {
    let members: Vec<_> = (1000..1300).map(|number| format!("member:{number}")).collect();
    let mut harness = Harness::new();
    harness.call(&format!("SADD s {}", members.join(" ")));
    for by in ["nosort", "none:* ALPHA", "none:*"] {
        harness.call(&format!("SORT s BY {by} LIMIT 10 200 STORE l"));
        let stored = render(&harness.call("LRANGE l 0 -1"));
        assert_eq!(stored, format!("[{}]", members[10..210].join(" ")), "{by}");
    }
}

#[test]
fn a_vast_result_is_refused() {
    let mut harness = Harness::new();
    harness.call(&format!("RPUSH l{}", " 1".repeat(20_000)));
    for store in ["", "STORE l"] {
        let request = format!("SORT l {} {store}", "GET # ".repeat(10_000));
        assert_eq!(render(&harness.call(&request)), "-ERR reply is too large");
    }
    harness.check(&[("LLEN l", ":20000")]);
}

#[test]
fn the_keys_are_the_source_and_the_last_target() {
    Harness::new().check(&[
        ("COMMAND GETKEYS SORT a STORE b STORE c", "[a c]"),
        ("COMMAND GETKEYS SORT a GET store c LIMIT store x BY store", "[a]"),
        ("COMMAND GETKEYS SORT_RO a STORE b", "[a]"),
    ]);
}

#[test]
fn a_script_gets_a_set_in_order_even_unsorted() {
    Harness::new().check(&[
        ("SADD s 10 9 b a 100", ":5"),
        (r#"EVAL "return redis.call('SORT', 's', 'BY', 'nosort')" 0"#, "[10 100 9 a b]"),
        (r#"EVAL "return redis.call('SORT_RO', 's', 'BY', 'x', 'DESC')" 0"#, "[b a 9 100 10]"),
        ("SORT s BY nosort", "[9 10 b a 100]"),
    ]);
}
