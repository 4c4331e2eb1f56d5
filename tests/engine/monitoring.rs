//! Command statistics, the slow log, the latency monitor and `MONITOR`. A command or run that is
//! timed by two neighbouring readings of the fake counter takes one `step_us`.

use crate::harness::{Harness, render};

fn field(h: &mut Harness, name: &str) -> String {
    let (report, start) = (render(&h.call("INFO all")), format!("{name}:"));
    report.lines().find_map(|line| line.strip_prefix(&start)).unwrap_or("(absent)").into()
}

/// The microseconds and words of each entry, the oldest first.
fn slow_entries(h: &mut Harness) -> Vec<String> {
    let reply = h.call("SLOWLOG GET -1");
    let entries = reply.items().unwrap().iter().rev().map(|entry| entry.items().unwrap());
    entries.map(|entry| format!("{} {}", render(&entry[2]), render(&entry[3]))).collect()
}

fn timed(h: &mut Harness, step_us: i64, commands: &str) {
    h.clock.step_us = step_us;
    h.say(h.client, commands);
    h.clock.step_us = 0;
}

#[test]
fn a_run_shares_one_reading_and_other_commands_have_their_own() {
    let h = &mut Harness::new();
    timed(
        h,
        8,
        "GET a; GET b; GET c; GET d; KEYS a; KEYS b; PING; PING; MULTI; TTL a; TTL b; EXEC",
    );
    for (name, expected) in [
        ("get", "calls=4,usec=8,usec_per_call=2.00,"),
        ("keys", "calls=2,usec=16,"),
        ("ping", "calls=2,usec=16,"),
        ("ttl", "calls=2,usec=16,"),
        ("exec", "calls=1,usec=16,"),
    ] {
        let line = field(h, &format!("cmdstat_{name}"));
        assert!(line.starts_with(expected), "{name}: {line}");
    }
    assert_eq!(field(h, "latency_percentiles_usec_get"), "p50=2.015,p99=2.015,p99.9=2.015");
    h.check(&[
        ("LATENCY HISTOGRAM GET nope get", "[get [calls :4 histogram_usec [:2 :4]]]"),
        ("CONFIG SET latency-tracking no", "+OK"),
        ("GET a", "nil"),
        ("LATENCY HISTOGRAM get", "[get [calls :4 histogram_usec [:2 :4]]]"),
        ("CONFIG RESETSTAT", "+OK"),
    ]);
    assert_eq!(field(h, "cmdstat_get"), "(absent)");
}

#[test]
fn a_run_that_fills_the_output_is_counted_whole() {
    let h = &mut Harness::new();
    h.request(&["SET", "k", &"v".repeat(20_000)]);
    h.send("GET k\r\n".repeat(150).as_bytes());
    assert!(field(h, "cmdstat_get").starts_with("calls=150,"));
}

#[test]
fn a_slow_run_is_logged_once_unless_the_threshold_is_low() {
    let h = &mut Harness::new();
    timed(h, 9_999, "GET a");
    timed(h, 10_000, "GET a; GET longest; GET b");
    assert_eq!(
        slow_entries(h),
        [":10000 [GET longest ... (one of 3 such commands, timed together)]"]
    );
    h.say(h.client, "SLOWLOG RESET; CONFIG SET slowlog-log-slower-than 999");
    timed(h, 999, "GET a; GET b");
    assert_eq!(slow_entries(h), [":999 [GET a]", ":999 [GET b]"]);
    h.check(&[("CONFIG SET slowlog-max-len 1 slowlog-log-slower-than -1", "+OK")]);
    timed(h, 1_000_000, "GET c");
    assert_eq!(slow_entries(h), [":999 [GET b]"]);
    assert_eq!(field(h, "slowlog_commands_count"), "3");
}

#[test]
fn a_blocked_command_counts_once_and_without_its_wait() {
    let h = &mut Harness::new();
    let pusher = h.connect();
    timed(h, 5, "BLPOP k 0");
    h.clock.step_us = 5;
    h.say(pusher, &"PING;".repeat(100));
    h.say(pusher, "LPUSH k 1");
    assert_eq!(h.heard(h.client), "[k 1]");
    assert!(field(h, "cmdstat_blpop").starts_with("calls=1,usec=10,"));
}

#[test]
fn a_script_that_was_set_aside_is_logged_when_it_ends() {
    let h = &mut Harness::configured("--lua-time-limit 1 --slowlog-log-slower-than 0");
    let script = "for i = 1, 3e6 do end return redis.call('nope')";
    h.say(h.client, &format!("MULTI; EVAL \"{script}\" 0; PING; EXEC"));
    assert_eq!(slow_entries(h), [":0 [MULTI]", &format!(":0 [EVAL {script} 0]"), ":0 [PING]"]);
    assert!(field(h, "cmdstat_eval").contains("rejected_calls=0,failed_calls=1"));
    assert!(
        field(h, "cmdstat_exec")
            .contains("calls=1,usec=0,usec_per_call=0.00,rejected_calls=0,failed_calls=0")
    );
}

#[test]
fn passwords_reach_neither_the_slow_log_nor_a_monitor() {
    let h = &mut Harness::configured("--slowlog-log-slower-than 0");
    let monitor = h.connect();
    h.say(monitor, "MONITOR");
    let parameters =
        "masterauth PRIMARYAUTH masteruser tls-key-file-pass tls-client-key-file-pass requirepass";
    let sets = parameters.split(' ').map(|name| format!("CONFIG SET timeout 0 {name} hunter2"));
    let others = [
        "ACL SETUSER u on >hunter2",
        "AUTH hunter2",
        "AUTH a b hunter2",
        "HELLO 2 auth default hunter2",
        "HELLO 9 AUTH a hunter2",
    ];
    let lines: Vec<_> = sets.chain(others.map(String::from)).collect();
    lines.iter().for_each(|line| drop(h.call(line)));
    let (logged, seen) = (slow_entries(h), h.heard(monitor));
    assert_eq!(logged.iter().filter(|entry| entry.ends_with("(redacted)]")).count(), lines.len());
    assert_eq!(seen.matches("(redacted)").count(), 8);
    assert!(!(logged.concat() + &seen).contains("hunter2"));
}

#[test]
fn made_up_error_codes_are_bounded_and_cannot_forge_fields() {
    let h = &mut Harness::new();
    h.request(&["EVAL", r"return {err = 'a:b\r\nrole:\255 x'}", "0"]);
    assert_eq!(field(h, "errorstat_a_b__role__"), "count=1");
    for code in 0..200 {
        h.request(&["EVAL", "return {err = 'E' .. ARGV[1] .. ' x'}", "0", &code.to_string()]);
    }
    h.say(h.client, "SET k v; LPUSH k v");
    assert_eq!(render(&h.call("INFO errorstats")).matches("errorstat_").count(), 130);
    assert_eq!(field(h, "errorstat_OTHER"), "count=73");
    assert_eq!(field(h, "errorstat_WRONGTYPE"), "count=1");
    assert_eq!(field(h, "total_error_replies"), "202");
}

#[test]
fn the_latency_monitor_keeps_the_worst_of_each_second() {
    let h = &mut Harness::new();
    timed(h, 50_000, "KEYS *");
    h.check(&[("LATENCY LATEST", "[]"), ("CONFIG SET latency-monitor-threshold 2", "+OK")]);
    [1999, 4000, 8000, 3000].into_iter().for_each(|step| timed(h, step, "KEYS *"));
    h.advance_ms(1000);
    timed(h, 2000, "KEYS *; GET k");
    h.clock.step_us = 3000;
    h.engine.expire_slice(&h.clock);
    h.clock.step_us = 0;
    let graph = format!(
        "command - high 8 ms, low 2 ms (all time high 8 ms)\n  1s ago      8 ms {}\n  0s ago      2 ms {}\n",
        "#".repeat(50),
        "#".repeat(13)
    );
    assert!(
        render(&h.call("LATENCY DOCTOR"))
            .contains("command: samples 2, mean 5 ms, worst ever 8 ms")
    );
    h.check(&[
        ("LATENCY HISTORY command", "[[:1800000000 :8] [:1800000001 :2]]"),
        ("LATENCY GRAPH command", &graph),
        (
            "LATENCY LATEST",
            "[[command :1800000001 :2 :8] [expire-cycle :1800000001 :3 :3] [fast-command :1800000001 :2 :2]]",
        ),
        ("LATENCY RESET command nope", ":1"),
        ("LATENCY RESET", ":2"),
    ]);
    for _ in 0..170 {
        h.advance_ms(1000);
        timed(h, 2000, "GET k");
    }
    assert_eq!(h.call("LATENCY HISTORY fast-command").items().unwrap().len(), 160);
}

#[test]
fn a_monitor_hears_until_it_resets_or_falls_behind() {
    let h = &mut Harness::configured("--client-output-buffer-limit pubsub 1000 0 0");
    let monitor = h.connect();
    h.say(monitor, "MONITOR");
    h.request(&["GET", "a\r\n+\"b"]);
    assert_eq!(h.heard(monitor), r#"+1800000000.000000 [0 127.0.0.1:50000] "GET" "a\r\n+\"b""#);
    assert!(render(&h.call("CLIENT LIST")).contains("flags=O"));
    assert_eq!(h.say(monitor, "RESET"), "+RESET");
    h.call("PING");
    assert_eq!(h.say(monitor, "MONITOR"), "+OK");
    h.say(h.client, &"PING;".repeat(100));
    assert_eq!(field(h, "client_output_buffer_limit_disconnections"), "1");
    h.engine.disconnect(monitor);
    h.check(&[("PING", "+PONG")]);
}

#[test]
fn debug_is_off_unless_it_is_enabled_for_the_client() {
    for (setting, is_local, is_allowed) in
        [("no", true, false), ("local", true, true), ("local", false, false), ("yes", false, true)]
    {
        let h = &mut Harness::configured(&format!("--enable-debug-command {setting}"));
        h.engine.clients[h.client].peer.is_local = is_local;
        assert_eq!(h.call("DEBUG SLEEP 0").is_error(), !is_allowed, "{setting} {is_local}");
    }
}

#[test]
fn debug_keeps_the_log_in_step_with_the_data() {
    let h = &mut Harness::configured("--enable-debug-command yes");
    h.say(h.client, "SET key:0 old PX 5; DEBUG SET-ACTIVE-EXPIRE 0");
    h.start_logging();
    h.call("DEBUG POPULATE 2");
    assert!(h.propagated().contains(&"[SETNX key:1 value:1]".into()));
    h.advance_ms(10);
    h.tick();
    h.check(&[("DEBUG RELOAD", "+OK"), ("DBSIZE", ":2"), ("DEBUG SET-ACTIVE-EXPIRE 1", "+OK")]);
    h.tick();
    assert_eq!(h.propagated(), ["[DEL key:0]"]);
}
