//! `maxmemory` and `maxmemory-clients`. Each test has its own thread, and so its own gauge.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use ruddle::collections::table::Key;
use ruddle::engine::{Fate, Turn};
use ruddle::resp::Input;

use crate::harness::{Harness, render};

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

const OOM: &str = "-OOM command not allowed when used memory > 'maxmemory'.";

fn measured(policy: &str) -> Harness {
    let mut it = Harness::configured(&format!("--appendonly no --maxmemory-policy {policy}"));
    it.engine.memory.gauge = ruddle::server::heap;
    it.say(it.client, "INFO; SET warm up; DEL warm");
    it
}

/// Sets the limit to this much more than is in use, and returns it.
fn allow(it: &mut Harness, bytes: isize) -> usize {
    let limit = it.engine.memory_level().strict_add_signed(bytes);
    it.check(&[(&format!("CONFIG SET maxmemory {limit}"), "+OK")]);
    limit
}

/// Runs `template` for each number, which stands for `#`, and counts the replies that are `reply`.
fn count(it: &mut Harness, template: &str, numbers: std::ops::Range<usize>, reply: &str) -> usize {
    let lines = numbers.map(|number| template.replace('#', &number.to_string()));
    lines.filter(|line| render(&it.call(line)) == reply).count()
}

fn fill(it: &mut Harness, prefix: &str, keys: usize, options: &str) {
    let template = format!("SET {prefix}# {} {options}", "v".repeat(100));
    assert_eq!(count(it, &template, 0..keys, "+OK"), keys);
}

fn survivors(it: &mut Harness, prefix: &str, keys: usize) -> usize {
    count(it, &format!("EXISTS {prefix}#"), 0..keys, ":1")
}

#[test]
fn every_policy_keeps_to_the_limit_and_fills_it() {
    for order in ["lru", "lfu", "lrm", "random", "ttl"] {
        for scope in ["allkeys", "volatile"].into_iter().skip(usize::from(order == "ttl")) {
            let mut it = measured(&format!("{scope}-{order}"));
            let limit = allow(&mut it, 400_000);
            fill(&mut it, "k", 6000, "EX 100");
            let (level, kept) = (it.engine.memory_level(), it.engine.keyspace.size(0).keys);
            assert!(level < limit + 20_000, "{scope}-{order}: {level} of {limit}");
            assert!(kept > 2300, "{scope}-{order} kept {kept}");
            assert_eq!(it.engine.keyspace.stats.evicted as usize, 6000 - kept);
        }
    }
}

#[test]
fn each_policy_evicts_what_its_name_says() {
    // The survivors of 1,000 keys that were read, that were rewritten, and that were left alone.
    // Keys are ranked a page at a time, and by chance a page can run out of cold ones.
    for (policy, least, most) in [
        ("allkeys-lru", [960, 960, 0], [1000, 1000, 600]),
        ("allkeys-lfu", [960, 960, 0], [1000, 1000, 600]),
        ("allkeys-lrm", [0, 960, 0], [700, 1000, 1000]),
        ("allkeys-random", [700; 3], [900; 3]),
    ] {
        let mut it = measured(policy);
        ["read", "written", "idle"].iter().for_each(|name| fill(&mut it, name, 1000, ""));
        it.advance_ms(5000);
        assert_eq!(count(&mut it, "STRLEN read#", 0..1000, ":100"), 1000);
        fill(&mut it, "written", 1000, "");
        allow(&mut it, -65_000);
        it.tick();
        let kept = ["read", "written", "idle"].map(|name| survivors(&mut it, name, 1000));
        assert!((0..3).all(|at| (least[at]..=most[at]).contains(&kept[at])), "{policy}: {kept:?}");
    }
}

#[test]
fn volatile_policies_spare_keys_without_a_deadline() {
    let mut it = measured("volatile-ttl");
    fill(&mut it, "never", 1000, "");
    fill(&mut it, "late", 1000, "PXAT 9223372036854775807");
    fill(&mut it, "soon", 1000, "EX 10");
    allow(&mut it, -65_000);
    it.tick();
    assert_eq!(survivors(&mut it, "late", 1000), 1000);
    assert!(survivors(&mut it, "soon", 1000) < 600);
    it.call("CONFIG SET maxmemory 1");
    it.tick();
    it.check(&[("DBSIZE", ":1000"), ("SET a b", OOM), ("DEL never1", ":1")]);
}

#[test]
fn a_cold_database_goes_before_a_hot_one() {
    let mut it = measured("allkeys-lru");
    it.call("SELECT 9");
    fill(&mut it, "cold", 2000, "");
    it.advance_ms(5000);
    it.call("SELECT 0");
    fill(&mut it, "hot", 2000, "");
    allow(&mut it, -150_000);
    it.tick();
    assert_eq!(it.engine.keyspace.size(0).keys, 2000);
    assert!(it.engine.keyspace.size(9).keys < 1000);
}

#[test]
fn a_large_value_takes_no_others_with_it() {
    let mut it = measured("allkeys-lru");
    let members: String = (0..1000).map(|member| format!(" #:{member:050}")).collect();
    count(&mut it, &format!("SADD large{members}"), 0..10, "");
    it.advance_ms(5000);
    fill(&mut it, "small", 100, "");
    // It is not freed until the news is taken.
    allow(&mut it, -200_000);
    it.tick();
    it.check(&[("EXISTS large", ":0"), ("DBSIZE", ":100")]);
}

#[test]
fn what_a_snapshot_keeps_alive_causes_no_evictions() {
    let mut it = measured("allkeys-lru");
    let value = "v".repeat(40_000);
    (0..100).for_each(|key| _ = it.request(&["SET", &format!("k{key}"), &value]));
    it.engine.keyspace.start_snapshot();
    allow(&mut it, -400_000);
    it.tick();
    assert!((85..95).contains(&survivors(&mut it, "k", 100)));

    it.call("FLUSHALL");
    fill(&mut it, "new", 2000, "");
    assert_eq!(survivors(&mut it, "new", 2000), 2000);
}

#[test]
fn a_subscription_goes_by_the_memory_of_its_own_moment() {
    let mut it = measured("noeviction");
    fill(&mut it, "k", 4000, "PX 10");
    allow(&mut it, -200_000);
    it.check(&[("SUBSCRIBE a", OOM), ("SET a 1", OOM)]);
    it.advance_ms(100);
    it.tick();
    it.check(&[("SUBSCRIBE a", "[subscribe a :1]")]);
}

#[test]
fn without_eviction_only_what_needs_memory_is_refused() {
    let mut it = measured("noeviction");
    fill(&mut it, "k", 4000, "");
    let queuer = it.connect();
    assert_eq!(it.say(queuer, "MULTI; SET a 1"), "+OK; +QUEUED");
    allow(&mut it, -20_000);
    let aborted = format!("-EXECABORT Transaction discarded because of: {}", &OOM[1..]);
    assert_eq!(it.say(queuer, "EXEC"), aborted);
    let refusal = it.call("EVAL \"return redis.call('set','a',1)\" 0");
    assert!(render(&refusal).starts_with(OOM));
    it.check(&[
        ("SET a 1", OOM),
        ("STRLEN k1", ":100"),
        ("EVAL \"#!lua\\nreturn 1\" 0", OOM),
        ("EVAL \"#!lua flags=no-writes\\nreturn 1\" 0", ":1"),
        ("EVAL \"#!lua flags=allow-oom\\nreturn redis.call('set','a',1)\" 0", "+OK"),
        ("EVAL \"redis.call('del','a') return redis.call('set','a',1)\" 0", "+OK"),
        ("MULTI", "+OK"),
        ("SET a 1", OOM),
        ("DISCARD", "+OK"),
    ]);
    // Too few for any page to be compacted in the usual way.
    allow(&mut it, -20_000);
    assert_eq!(count(&mut it, "DEL k#", 0..600, ":1"), 600);
    it.check(&[("SET a 1", "+OK")]);
}

#[test]
fn an_eviction_is_propagated_announced_and_watched() {
    let mut it = measured("allkeys-random");
    let (listener, watcher) = (it.connect(), it.connect());
    it.say(it.client, "SET k v; CONFIG SET notify-keyspace-events Ee");
    it.say(listener, "SUBSCRIBE __keyevent@0__:evicted");
    it.say(watcher, "WATCH k; MULTI; GET k");
    it.say(it.client, "CONFIG SET maxmemory 1");
    it.start_logging();
    it.tick();
    assert_eq!(it.propagated(), ["[SELECT 0]", "[DEL k]"]);
    assert_eq!(it.heard(listener), "[message __keyevent@0__:evicted k]");
    assert_eq!(it.say(watcher, "EXEC"), "nil");
}

#[test]
fn a_writer_waits_for_eviction_in_turns() {
    let mut it = measured("allkeys-lru");
    fill(&mut it, "k", 10_000, "");
    it.advance_ms(5000);
    let limit = allow(&mut it, 0);
    let _ballast = std::hint::black_box(vec![0u8; 600_000]);
    it.clock.step_us = 200;
    let mut input = Input::default();
    input.feed(b"SET a b\r\n");
    let turns = std::iter::repeat_with(|| it.engine.run(it.client, &mut input, &it.clock));
    assert!(turns.take_while(|turn| *turn == Turn::TimeUp).count() > 10);
    assert_eq!(it.heard(it.client), "+OK");
    assert!(it.engine.memory_level() < limit + 20_000);
}

#[test]
fn use_is_counted_and_decays() {
    let mut it = Harness::configured("--maxmemory-policy allkeys-lfu --lfu-log-factor 0");
    it.say(it.client, "SET k 1; GET k; INCR k; RENAME k l; EXISTS l");
    it.check(&[("OBJECT FREQ l", ":8")]);
    assert!(render(&it.call("OBJECT IDLETIME l")).contains("idle time not tracked"));
    it.advance_ms(3 * 60_000);
    it.say(it.client, "CLIENT NO-TOUCH ON; GET l; INCR l");
    it.check(&[("OBJECT FREQ l", ":5"), ("TOUCH l", ":1"), ("OBJECT FREQ l", ":6")]);
    it.say(it.client, "RESET; CONFIG SET lfu-log-factor 10");
    count(&mut it, "GET l", 0..1000, "");
    let frequency: u8 = render(&it.call("OBJECT FREQ l"))[1..].parse().unwrap();
    assert!((14..26).contains(&frequency), "{frequency}");

    let crate::support::wire::Reply::Bulk(payload) = it.call("DUMP l") else { panic!() };
    it.request(&[b"RESTORE", &b"l"[..], b"0", &payload, b"REPLACE", b"FREQ", b"200"]);
    it.check(&[("OBJECT FREQ l", ":200")]);
}

#[test]
fn repacking_changes_no_value() {
    let (mut it, mut rng) = (Harness::new(), SmallRng::seed_from_u64(1));
    let values: Vec<_> = (0..2000).map(|_| "v".repeat(rng.random_range(0..2000))).collect();
    for (key, value) in values.iter().enumerate() {
        it.request(&["SET", &key.to_string(), value]);
    }
    let mut pass = Default::default();
    it.engine.keyspace.hole_finder = Some(|_| true);
    for key in 0.. {
        it.request(&["DEL", &key.to_string()]);
        if !it.engine.keyspace.repack_some(&mut pass) {
            for (key, value) in values.iter().enumerate().skip(key + 1) {
                assert_eq!(&render(&it.request(&["GET", &key.to_string()])), value);
            }
            return assert!(key < 1000);
        }
    }
}

#[test]
fn the_largest_evictable_client_is_disconnected() {
    let mut it = Harness::configured("--maxmemory 10mb --maxmemory-clients 10%");
    let [spared, large, small] = [(); 3].map(|()| it.connect());
    it.say(spared, "CLIENT NO-EVICT ON; SUBSCRIBE a b c");
    it.say(large, "SUBSCRIBE a b");
    it.say(small, "SUBSCRIBE a");
    for channel in ["a", "b", "c"] {
        it.request(&["PUBLISH", channel, &"x".repeat(190_000)]);
    }
    let fates = [spared, large, small].map(|slot| it.engine.clients[slot].fate);
    assert_eq!(fates, [Fate::Alive, Fate::Killed, Fate::Alive]);
    assert_eq!(it.engine.stats.evicted_clients, 1);
}

#[test]
fn a_long_replacement_for_the_log_is_not_kept() {
    let mut it = measured("noeviction");
    it.start_logging();
    it.send(&b"XADD s * f v\r\n".repeat(20_000));
    it.say(it.client, "XGROUP CREATE s g 0");
    it.propagated();
    it.request(&["SET", "k", &"v".repeat(4 << 20), "EX", "100"]);
    assert_eq!(it.engine.propagation.log.stream.shared_len(), 4 << 20);
    it.say(it.client, "XREADGROUP GROUP g c STREAMS s >; FLUSHALL");
    it.propagated();
    it.engine.keyspace.journal.garbage.take();
    let (used, replayer) = (ruddle::server::heap().used, std::mem::take(&mut it.engine.replayer));
    drop(replayer);
    assert!(used - ruddle::server::heap().used < 256 << 10);
}

/// The most memory that a thread's work takes at once, as far as jemalloc has noticed.
fn peak_of(work: impl FnOnce()) -> u64 {
    // SAFETY: these are the types that jemalloc's manual gives for the two names.
    #[expect(unsafe_code)]
    unsafe {
        use std::ptr::null_mut;
        let name = c"thread.peak.reset".as_ptr();
        assert_eq!(tikv_jemalloc_sys::mallctl(name, null_mut(), null_mut(), null_mut(), 0), 0);
        work();
        tikv_jemalloc_ctl::raw::read(b"thread.peak.read\0").unwrap()
    }
}

#[test]
fn reading_a_key_over_and_over_takes_no_memory() {
    let (long, gets) = ("x".repeat(200), " GET *->f".repeat(30));
    for (setup, expired) in [
        ("HSET K g v", (0, 0)),
        ("HSET K g v; PEXPIRE K 1", (2, 0)),
        ("HSET K g v f v; HPEXPIRE K 1 FIELDS 1 f", (0, 2)),
    ] {
        let mut it = measured("noeviction");
        for key in ["a", "b"] {
            it.say(it.client, &setup.replace(" K ", &format!(" {key}{long} ")));
        }
        it.call(&format!("RPUSH l{}", format!(" a{long} b{long}").repeat(1000)));
        it.advance_ms(5000);
        let line = format!("SORT l BY nosort{gets} STORE out");
        let peak = peak_of(|| it.check(&[(&line, ":60000")]));
        assert!(peak < 500_000, "{setup}: {peak}");
        let stats = &it.engine.keyspace.stats;
        assert_eq!((stats.expired, stats.expired_fields), expired);
    }
}

#[test]
fn a_read_of_many_keys_leaves_no_memory_behind() {
    let mut it = measured("noeviction");
    fill(&mut it, "", 30_000, "");
    let before = it.engine.memory_level();
    let space = &mut it.engine.keyspace;
    space.set_now(space.now() + 5000);
    assert!((0..30_000).all(|key| space.lookup(Key::new(key.to_string().as_bytes())).is_some()));
    space.settle();
    assert!(it.engine.memory_level() < before + 100_000);
}

#[test]
fn the_name_of_an_evicted_key_is_not_kept() {
    let mut it = measured("allkeys-lru");
    it.tick();
    let before = it.engine.memory_level();
    it.request(&["SET", &"k".repeat(1 << 20), "v"]);
    allow(&mut it, -500_000);
    it.say(it.client, "SET small v; DEL small");
    it.tick();
    assert!(it.engine.keyspace.stats.evicted > 0);
    assert!(it.engine.memory_level() < before + 500_000);
}

#[test]
fn a_set_of_integers_is_spelled_once_however_often_it_is_named() {
    let mut it = measured("noeviction");
    let numbers = |count| (0..count).map(|n: i64| format!(" {}", i64::MAX - n)).collect::<String>();
    it.say(it.client, &format!("SADD s{}; SADD all{}", numbers(200), numbers(500)));
    for (command, stored) in [("ZUNIONSTORE", ":500"), ("ZDIFFSTORE", ":300")] {
        let line = format!("{command} out 401 all{}", " s".repeat(400));
        let peak = peak_of(|| it.check(&[(&line, stored)]));
        assert!(peak < 500_000, "{command}: {peak}");
    }
}

#[test]
fn blocked_commands_and_tracking_prefixes_count_as_their_clients_memory() {
    for command in ["BLPOP # 0", "XREAD BLOCK 0 STREAMS # $", "CLIENT TRACKING ON BCAST PREFIX #"] {
        let mut it = Harness::configured("--maxmemory-clients 1mb");
        for number in 0..20 {
            let client = it.connect();
            it.say(client, &command.replace('#', &format!("{number:x>50000}")));
        }
        // Each holds its name twice.
        assert_eq!(it.engine.stats.evicted_clients, 10, "{command}");
    }
}

#[test]
fn the_tracking_table_gives_its_room_back() {
    let mut it = measured("noeviction");
    it.check(&[("CLIENT TRACKING ON", "+OK")]);
    let before = it.engine.memory_level();
    assert_eq!(count(&mut it, "GET k#", 0..10_000, "nil"), 10_000);
    assert!(it.engine.memory_level() > before + 400_000);
    for number in 0..10_000 {
        it.say(it.client, &format!("SET k{number} 1; DEL k{number}"));
    }
    assert!(it.engine.memory_level() < before + 100_000);
}

#[test]
fn a_repeated_first_argument_rule_is_kept_once() {
    let mut it = measured("noeviction");
    let rule = format!("ACL SETUSER u +select|{}", "0".repeat(1000));
    it.check(&[(&rule, "+OK")]);
    let before = it.engine.memory_level();
    assert_eq!(count(&mut it, &rule, 0..200, "+OK"), 200);
    assert!(it.engine.memory_level() < before + 50_000);
}
