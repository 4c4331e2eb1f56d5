use ruddle::engine::{CmdError, Gate};

use crate::harness::{Harness, render};

/// The reply, without the note of where an error came from.
#[track_caller]
pub fn eval(h: &mut Harness, script: &str) -> String {
    let reply = render(&h.request(&["EVAL", script, "0"]));
    reply.split(" script: ").next().unwrap().into()
}

#[track_caller]
fn check(h: &mut Harness, cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(eval(h, script), *expected, "{script}");
    }
}

#[test]
fn nothing_leads_to_files_the_system_or_the_interpreters_insides() {
    let h = &mut Harness::new();
    let names =
        "io debug package require module dofile loadfile print getfenv setfenv newproxy jit ffi";
    for name in names.split(' ') {
        let missing = format!("Script attempted to access nonexistent global variable '{name}'");
        assert!(eval(h, &format!("return {name}")).ends_with(&missing));
        assert!(eval(h, &format!("return loadstring('return {name}')()")).ends_with(&missing));
    }
    check(
        h,
        &[
            ("local t = {} for name in pairs(os) do t[#t + 1] = name end return t", "[clock]"),
            ("return {type(string.dump), type(('').dump), type(table.move)}", "[nil nil nil]"),
            (
                "return 1LL",
                "-ERR Error compiling script (new function): user_script:1: malformed number near '1LL'",
            ),
            ("return select(2, loadstring('return 2i', '=x'))", "x:1: malformed number near '2i'"),
        ],
    );
}

#[test]
fn bytecode_is_refused_on_every_path() {
    let h = &mut Harness::new();
    let bytecode = mlua::Lua::new().load("return 7").into_function().unwrap().dump(true);
    let reader =
        "local s = ARGV[1] return select(2, load(function() local p = s s = nil return p end))";
    for reply in [
        h.request(&[b"EVAL", &bytecode[..], b"0"]),
        h.request(&[b"EVAL", &b"return select(2, loadstring(ARGV[1]))"[..], b"0", &bytecode]),
        h.request(&[b"EVAL", reader.as_bytes(), b"0", &bytecode]),
    ] {
        assert!(render(&reply).contains("attempt to load a binary chunk"), "{reply:?}");
    }
}

#[test]
fn no_script_leaves_anything_for_the_next() {
    let h = &mut Harness::new();
    let shared = "_G redis server string table math coroutine os bit cjson cmsgpack struct \
                  getmetatable('') getmetatable('').__index getmetatable(_G) getmetatable(redis)";
    for table in shared.split_whitespace() {
        for attempt in
            ["t.mark = 1", "rawset(t, 'mark', 1)", "table.insert(t, 1)", "setmetatable(t, {})"]
        {
            let reply = eval(h, &format!("local t = {table} {attempt}"));
            assert!(reply.ends_with("Attempt to modify a readonly table"), "{table}: {reply}");
        }
        eval(h, &format!("local _, t = pairs({table}) t.mark = 1"));
        assert_eq!(eval(h, &format!("local t = {table} return {{#t, rawget(t, 'mark')}}")), "[:0]");
    }
    check(
        h,
        &[
            ("KEYS[1] = 'a' ARGV.b = 1 redis.setresp(3) cjson.encode_number_precision(2)", "nil"),
            (
                "return {#KEYS, type(ARGV.b), type(redis.call('GET', 'k')), cjson.encode(1234)}",
                "[:0 nil boolean 1234]",
            ),
            ("collectgarbage('stop')", "nil"),
            ("for i = 1, 2e5 do local t = {i} end return collectgarbage('count') < 4000", ":1"),
            ("redis.call('SELECT', 3) return redis.call('SET', 'k', 1)", "+OK"),
        ],
    );
    h.check(&[("EXISTS k", ":0"), ("SELECT 3", "+OK"), ("EXISTS k", ":1")]);
}

#[test]
fn recursion_and_nesting_end_in_errors() {
    let h = &mut Harness::configured("--busy-reply-threshold 0");
    for script in [
        "local function f() return 1 + f() end return f()",
        "local function f() string.gsub('a', 'a', f) end f()",
        "local function f() while true do pcall(string.gsub, 'a', 'a', f) end end f()",
        "local function f() while true do coroutine.resume(coroutine.create(f)) end end f()",
        "local f = type for i = 1, 3e5 do f = coroutine.wrap(f) end f(1)",
        "local function f() table.sort({1, 2}, f) end f()",
        "return tostring(setmetatable({}, {__tostring = function(t) return tostring(t) .. '' end}))",
    ] {
        assert!(eval(h, script).contains("stack overflow"), "{script}");
    }
    check(
        h,
        &[
            ("local t = {} t[1], t[2] = t, t return t", "-ERR reached lua stack limit"),
            ("local t = {} t.map = {[t] = t} return t", "-ERR reached lua stack limit"),
            (
                "local t = {} for i = 1, 1000 do t = {t} end return t",
                "-ERR reached lua stack limit",
            ),
            ("return {1, {2}}", "[:1 [:2]]"),
        ],
    );
}

#[test]
fn memory_is_bounded_and_comes_back() {
    let h = &mut Harness::new();
    h.check(&[("SETRANGE big 100000000 x", ":100000001")]);
    check(
        h,
        &[
            ("return #string.rep('x', 2^30)", "-ERR not enough memory"),
            ("return {pcall(string.rep, 'x', 2^30)}", "[nil not enough memory]"),
            // The limit is met in the middle of converting a reply.
            (
                "local t = {} for i = 0, 11 do t[i] = redis.call('GETRANGE', 'big', i, -1) end",
                "-ERR not enough memory",
            ),
            ("return {redis.call('PING'), collectgarbage('count') < 4000}", "[+PONG :1]"),
        ],
    );
}

#[test]
fn the_cache_keeps_loaded_scripts_and_the_last_500_others() {
    let h = &mut Harness::new();
    let digest =
        |h: &mut Harness, script: &str| eval(h, &format!("return redis.sha1hex('{script}')"));
    let [used, unused, promoted] = ["return 1", "return 2", "return 3"].map(|text| digest(h, text));
    let loaded = render(&h.call("SCRIPT LOAD 'return -1'"));
    for number in 1..=502 {
        assert_eq!(eval(h, &format!("return {number}")), format!(":{number}"));
        h.check(&[(&format!("EVALSHA {used} 0"), ":1"), ("SCRIPT LOAD 'return 3'", &promoted)]);
    }
    let exists = format!("SCRIPT EXISTS {loaded} {used} {unused} {promoted}");
    h.check(&[(&exists, "[:1 :1 :0 :1]")]);
    assert_eq!(h.engine.services.scripting.cache.count(), 502);
    h.check(&[("SCRIPT FLUSH", "+OK"), (&exists, "[:0 :0 :0 :0]"), ("EVAL 'return 1' 0", ":1")]);
}

#[test]
fn effects_are_propagated_as_one_transaction_even_after_an_error() {
    let h = &mut Harness::new();
    h.start_logging();
    eval(h, "redis.call('GET', 'a')");
    assert_eq!(h.propagated(), [""; 0]);
    eval(
        h,
        "redis.call('SADD', 's', 1) redis.call('SELECT', 1) redis.call('INCR', 'n') error('x')",
    );
    h.check(&[("SPOP s", "1")]);
    let expected = "[SELECT 0] [MULTI] [SADD s 1] [SELECT 1] [INCR n] [EXEC] [SELECT 0] [SREM s 1]";
    assert_eq!(h.propagated().join(" "), expected);
    eval(h, "redis.set_repl(redis.REPL_NONE) redis.call('INCR', 'a')");
    eval(h, "redis.call('INCR', 'b') redis.set_repl(redis.REPL_REPLICA) redis.call('INCR', 'c')");
    assert_eq!(h.propagated(), ["[MULTI]", "[INCR b]", "[EXEC]"]);
}

#[test]
fn blocked_clients_are_served_after_the_script_which_itself_never_blocks() {
    let h = &mut Harness::new();
    let waiter = h.connect();
    h.say(waiter, "BLPOP q 0");
    let script = "redis.call('RPUSH', 'q', 1, 2) \
                  return {redis.call('BLPOP', 'q', 0), redis.call('BLPOP', 'none', 0)}";
    assert_eq!(eval(h, script), "[[q 1] nil]");
    assert_eq!(h.heard(waiter), "[q 2]");
}

#[test]
fn refused_writes_fail_in_scripts_and_reads_go_on() {
    let h = &mut Harness::new();
    h.engine.set_gate(Gate::WritesRefused(CmdError::LogFailing("full".into())));
    let refusal = "-MISCONF Errors writing to the AOF file: full";
    check(
        h,
        &[
            ("return redis.call('SET', 'k', 1)", refusal),
            ("#!lua\nreturn 1", refusal),
            ("#!lua flags=no-writes\nreturn redis.call('EXISTS', 'k')", ":0"),
        ],
    );
}

#[test]
fn there_is_no_debugger() {
    Harness::new().check(&[
        ("SCRIPT DEBUG YES", "-ERR Ruddle has no Lua debugger"),
        ("SCRIPT DEBUG NO", "+OK"),
        ("SCRIPT DEBUG x", "-ERR Use SCRIPT DEBUG YES/SYNC/NO"),
    ]);
}

#[test]
fn each_error_is_counted_once() {
    let h = &mut Harness::new();
    let scripts = [
        "redis.call('INCRBY', 'k', 'x')",
        "return redis.pcall('nope')",
        "error('x')",
        "return {err = 'x'}",
    ];
    for (script, count) in scripts.into_iter().zip(1..) {
        eval(h, script);
        assert_eq!(h.engine.stats.error_replies, count, "{script}");
    }
}

#[test]
fn a_scripts_own_table_named_like_the_api_returns_all_its_values() {
    for (table, member) in [("server", "addr"), ("redis", "caller")] {
        let script = format!(
            "local {table} = {{{member} = function() return 'h', 1 end}} \
             local function f() return {table}.{member}() end return {{f()}}"
        );
        assert_eq!(eval(&mut Harness::new(), &script), "[h :1]");
    }
}
