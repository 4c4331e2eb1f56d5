use crate::blocking::{pass, waiting};
use crate::harness::{Harness, START_MS};

fn with_group() -> Harness {
    let mut h = Harness::new();
    h.check(&[("XGROUP CREATE s g $ MKSTREAM", "+OK")]);
    h
}

#[test]
fn a_reader_with_nothing_new_keeps_its_place_and_deadline() {
    let h = &mut with_group();
    let [a, b, c] = ["a", "b", "c"]
        .map(|name| waiting(h, &format!("XREADGROUP GROUP g {name} BLOCK 100 STREAMS s >")));
    let [now, far] = ["$", "9"].map(|id| waiting(h, &format!("XREAD BLOCK 100 STREAMS s {id}")));
    pass(h, 60);
    h.say(h.client, "XADD s 1 f v; XADD s 2 f v");
    let (one, two) = ("[[s [[1-0 [f v]]]]]", "[[s [[2-0 [f v]]]]]");
    assert_eq!([a, b, c, now, far].map(|client| h.heard(client)), [one, two, "", one, ""]);
    pass(h, 41);
    assert_eq!([c, far].map(|client| h.heard(client)), ["nil", "nil"]);
    assert_eq!((h.engine.blocking_keys(), h.engine.next_timeout()), (0, None));
}

#[test]
fn a_group_reader_fails_when_its_key_or_group_goes_and_a_plain_one_waits_on() {
    for (cause, error) in [
        ("DEL s", "-NOGROUP"),
        ("XGROUP DESTROY s g", "-NOGROUP"),
        ("FLUSHALL", "-NOGROUP"),
        ("SWAPDB 0 1", "-NOGROUP"),
        ("PEXPIRE s 5", "-NOGROUP"),
        ("SET s 1", "-WRONGTYPE"),
    ] {
        let h = &mut with_group();
        let member = waiting(h, "XREADGROUP GROUP g c BLOCK 0 STREAMS s >");
        let plain = waiting(h, "XREAD BLOCK 0 STREAMS s $");
        h.say(h.client, cause);
        h.advance_ms(1000);
        h.tick();
        assert!(h.heard(member).starts_with(error), "{cause}");
        assert!(h.engine.clients[plain].is_waiting(), "{cause}");
    }
}

#[test]
fn a_claiming_reader_wakes_when_an_entry_has_idled_or_is_released() {
    let h = &mut with_group();
    h.say(h.client, "XADD s 1 f v; XREADGROUP GROUP g a STREAMS s >");
    let claimer = waiting(h, "XREADGROUP GROUP g b BLOCK 0 CLAIM 50 STREAMS s >");
    pass(h, 49);
    assert_eq!(h.heard(claimer), "");
    pass(h, 1);
    assert_eq!(h.heard(claimer), "[[s [[1-0 [f v] :50 :1]]]]");
    let claimer = waiting(h, "XREADGROUP GROUP g c BLOCK 0 CLAIM 50 STREAMS s >");
    h.check(&[("XNACK s g SILENT IDS 1 1", ":1"), ("XPENDING s g - + 9", "[[1-0 c :0 :2]]")]);
    assert!(!h.engine.clients[claimer].is_waiting());
}

#[test]
fn what_depends_on_time_is_propagated_as_its_effects() {
    let h = &mut with_group();
    h.start_logging();
    h.say(h.client, "XADD s 1 f v; XADD s MINID 2 * f v; XREADGROUP GROUP g c STREAMS s >");
    h.say(h.client, "XREADGROUP GROUP g c STREAMS s >; XTRIM s MAXLEN ~ 0");
    let id = format!("{START_MS}-0");
    assert_eq!(
        h.propagated(),
        [
            "[SELECT 0]",
            "[XADD s 1-0 f v]",
            &format!("[XADD s MAXLEN = 1 {id} f v]"),
            "[MULTI]",
            "[XGROUP CREATECONSUMER s g c]",
            &format!("[XCLAIM s g c 0 {id} TIME {START_MS} RETRYCOUNT 1 FORCE JUSTID]"),
            &format!("[XGROUP SETID s g {id} ENTRIESREAD 2]"),
            "[EXEC]",
            "[XTRIM s MAXLEN = 0]",
        ]
    );
    h.check(&[("TYPE s", "+stream"), ("XLEN s", ":0")]);
}

#[test]
fn only_changes_to_entries_trip_a_watch() {
    let h = &mut with_group();
    h.say(h.client, "XADD s 1 f v");
    let watcher = h.connect();
    for (commands, outcome) in [
        ("XREADGROUP GROUP g c STREAMS s >; XACK s g 1; XGROUP SETID s g 0", "+OK; []"),
        ("XDEL s 1", "+OK; nil"),
    ] {
        h.say(watcher, "WATCH s");
        h.say(h.client, commands);
        assert_eq!(h.say(watcher, "MULTI; EXEC"), outcome, "{commands}");
    }
}

#[test]
fn a_repeated_message_is_added_again_only_once_it_is_forgotten() {
    let h = &mut Harness::configured("--stream-idmp-duration 2 --stream-idmp-maxsize 2");
    let id = |ms, seq| format!("{}-{seq}", START_MS + ms);
    h.check(&[("XADD s IDMP p a * f v", &id(0, 0)), ("XADD s IDMPAUTO p * f v g w", &id(0, 1))]);
    h.advance_ms(1999);
    h.check(&[
        ("XADD s IDMP p a * f other", &id(0, 0)),
        ("XADD s IDMPAUTO p * g w f v", &id(0, 1)),
        ("XADD s IDMP p b * f v", &id(1999, 0)),
        ("XADD s IDMP p a * f v", &id(1999, 1)),
    ]);
    h.advance_ms(2000);
    h.check(&[("XADD s IDMP p b * f v", &id(3999, 0))]);
}

#[test]
fn a_count_of_entries_read_above_those_added_is_replayed_as_it_is() {
    let (mut origin, mut copy) = (Harness::new(), Harness::new());
    origin.start_logging();
    origin.say(origin.client, "XADD s 1 f v; XADD s 2 f v; XGROUP CREATE s g 1 ENTRIESREAD 2");
    origin.call("XREADGROUP GROUP g c STREAMS s >");
    let mut log = ruddle::resp::Input::default();
    log.feed(&origin.engine.propagation.log.stream.take_bytes());
    copy.engine.keyspace.set_expiry_mode(ruddle::keyspace::ExpiryMode::Ignore);
    copy.engine.replay(copy.client, &mut log).unwrap();
    let groups = origin.say(origin.client, "XINFO GROUPS s");
    assert!(groups.contains("entries-read :3"), "{groups}");
    assert_eq!(copy.say(copy.client, "XINFO GROUPS s"), groups);
}

#[test]
fn an_acked_trim_passes_pending_entries_and_ends_at_the_slowest_group() {
    let h = &mut with_group();
    h.send("XADD s 1-* f v\r\n".repeat(500).as_bytes());
    h.check(&[("XGROUP CREATE s slow 1-249", "+OK"), ("XGROUP SETID s g $", "+OK")]);
    h.check(&[
        ("XCLAIM s g c 0 1-3 1-250 FORCE JUSTID", "[1-3 1-250]"),
        ("XTRIM s MAXLEN 0 ACKED", ":249"),
        ("XRANGE s - + COUNT 2", "[[1-3 [f v]] [1-250 [f v]]]"),
    ]);
}

#[test]
fn readers_do_not_run_again_for_what_can_give_them_nothing() {
    let h = &mut with_group();
    h.say(h.client, "XADD s 1-0 f v; XADD s 2-0 f v; XADD s 3-0 f v");
    h.call("XREADGROUP GROUP g owner STREAMS s >");
    let reader = waiting(h, "XREADGROUP GROUP g reader BLOCK 0 CLAIM 100 STREAMS s >");
    // Running again would bring the consumer back.
    h.check(&[
        ("XGROUP DELCONSUMER s g reader", ":0"),
        ("XDEL s 1-0", ":1"),
        ("XTRIM s MAXLEN 1", ":1"),
        ("EXPIRE s 100", ":1"),
        ("PERSIST s", ":1"),
        ("XGROUP CREATECONSUMER s g reader", ":1"),
    ]);
    pass(h, 100);
    assert_eq!(h.heard(reader), "[[s [[3-0 [f v] :100 :1]]]]");
}
