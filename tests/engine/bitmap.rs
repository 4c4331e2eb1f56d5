use crate::harness::Harness;

const BAD_OFFSET: &str = "-ERR bit offset is not an integer or out of range";

#[test]
fn the_last_bit_can_be_set_found_and_combined() {
    Harness::new().check(&[
        ("SETBIT k 4294967295 1", ":0"),
        ("SETBIT k 4294967296 1", BAD_OFFSET),
        ("STRLEN k", ":536870912"),
        ("BITPOS k 1", ":4294967295"),
        ("BITPOS k 0 -1 -1 BIT", ":-1"),
        ("SET n 1", "+OK"),
        ("BITOP XOR both k n", ":536870912"),
        ("BITCOUNT both", ":4"),
        ("BITCOUNT both 3 -2 BIT", ":2"),
        ("GETBIT both 4294967295", ":1"),
        ("BITOP AND both missing", ":0"),
        ("GET both", "nil"),
    ]);
}

#[test]
fn no_setting_allows_an_endless_bitmap() {
    Harness::configured("--proto-max-bulk-len 9223372036854775807").check(&[
        ("SETBIT k 549755813887 1", ":0"),
        ("SETBIT k 9223372036854775807 1", BAD_OFFSET),
        ("BITFIELD k GET u8 #2305843009213693952", BAD_OFFSET),
    ]);
}

#[test]
fn a_clear_bit_is_found_past_the_end_only_without_an_end() {
    Harness::new().check(&[
        (r#"SET k "\xff\xff""#, "+OK"),
        ("BITPOS k 0", ":16"),
        ("BITPOS k 0 1", ":16"),
        ("BITPOS k 0 2", ":-1"),
        ("BITPOS k 0 0 -1", ":-1"),
        ("BITPOS missing 0", ":0"),
    ]);
}

#[test]
fn fields_wrap_saturate_or_fail() {
    Harness::new().check(&[
        ("BITFIELD k GET u8 0", "[:0]"),
        ("GET k", "nil"),
        ("BITFIELD k SET i5 3 15 INCRBY i5 3 1 GET u8 0", "[:0 :-16 :16]"),
        ("BITFIELD k OVERFLOW SAT INCRBY i5 3 -1 SET u8 #1 -1 GET u8 8", "[:-16 :0 :255]"),
        ("BITFIELD k OVERFLOW FAIL INCRBY u2 #100 4", "[nil]"),
        ("STRLEN k", ":26"),
        ("BITFIELD k SET u8 0 1 GET u8 -1", BAD_OFFSET),
        ("BITFIELD_RO k SET u8 0 1", "-ERR BITFIELD_RO only supports the GET subcommand"),
        ("BITFIELD_RO k GET u8 0", "[:16]"),
    ]);
}

#[test]
fn a_result_is_logged_as_it_is_unless_it_is_nearly_all_holes() {
    let (mut h, text) = (Harness::new(), "a".repeat(100_000));
    h.say(h.client, "SETBIT sparse 80000000 1");
    h.request(&["SET", "dense", &text]);
    h.start_logging();
    h.say(h.client, "BITOP DIFF out dense none; BITOP DIFF out sparse none; BITOP ONE out none");
    let [_, dense, sparse, empty] = h.propagated().try_into().unwrap();
    assert!(dense == format!("[SET out {text}]"));
    assert!(sparse.starts_with("[RESTORE out 0 ") && sparse.len() < 1_000_000);
    assert_eq!(empty, "[DEL out]");
}
