//! Scripts that run past the threshold. The fake host's clock moves a millisecond on each tick.

use ruddle::engine::{ClientSlot, CmdError, Fate, Gate, Turn};
use ruddle::resp::Input;

use crate::harness::Harness;
use crate::scripting::eval;
use crate::support::wire;

const BUSY_SCRIPT: &str =
    "-BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.";
const BUSY_FUNCTION: &str =
    "-BUSY Redis is busy running a script. You can only call FUNCTION KILL or SHUTDOWN NOSAVE.";
const KILLED: &str = "-ERR Script killed by user with SCRIPT KILL... script: ";

fn harness() -> Harness {
    Harness::configured("--lua-time-limit 5")
}

/// A client whose script is paused.
struct Slow(ClientSlot, Input);

impl Slow {
    #[track_caller]
    fn start(h: &mut Harness, requests: &[&[&str]]) -> Self {
        let (mut slow, mut bytes) = (Self(h.connect(), Input::default()), Vec::new());
        requests.iter().for_each(|request| wire::encode(request, &mut bytes));
        slow.1.feed(&bytes);
        assert!(slow.goes_on(h), "{requests:?}");
        slow
    }

    fn goes_on(&mut self, h: &mut Harness) -> bool {
        h.engine.run(self.0, &mut self.1, &h.clock) == Turn::TimeUp
    }

    fn finish(mut self, h: &mut Harness) -> String {
        assert!((0..10_000).any(|_| !self.goes_on(h)));
        h.heard(self.0)
    }
}

#[test]
fn no_script_survives_a_kill() {
    let h = &mut harness();
    for script in [
        "while true do end",
        "while true do redis.pcall('GET', 'k') end",
        "while true do pcall(function() while true do end end) end",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "return coroutine.resume(coroutine.create(function() while true do end end))",
        "while true do load(function() while true do end end) end",
        "table.sort({1, 2}, function() while true do end end)",
        "return tostring(setmetatable({}, {__tostring = tostring}))",
        "local t = {} for i = 1, 60 do t = {t, t} end return t",
    ] {
        let mut slow = Slow::start(h, &[&["EVAL", script, "0"], &["PING"]]);
        assert!(slow.goes_on(h));
        h.check(&[("GET k", BUSY_SCRIPT), ("SCRIPT KILL", "+OK")]);
        let heard = slow.finish(h);
        assert!(heard.starts_with(KILLED) && heard.ends_with(".; +PONG"), "{script}: {heard}");
        h.check(&[("SCRIPT KILL", "-NOTBUSY No scripts in execution right now.")]);
        assert_eq!(eval(h, "return 1"), ":1");
    }
}

#[test]
fn a_script_that_has_written_ends_only_with_the_server() {
    let h = &mut harness();
    let _slow = Slow::start(h, &[&["EVAL", "redis.call('SET', 'k', 1) while true do end", "0"]]);
    for kill in ["SCRIPT KILL", "FUNCTION KILL"] {
        assert!(h.say(h.client, kill).starts_with("-UNKILLABLE"));
    }
    h.check(&[
        ("SHUTDOWN", BUSY_SCRIPT),
        ("SHUTDOWN SAVE FORCE", BUSY_SCRIPT),
        ("EVAL '' 0", BUSY_SCRIPT),
    ]);
    assert_eq!(h.say(h.client, "SHUTDOWN NOSAVE"), "");
}

#[test]
fn a_paused_script_keeps_its_time_its_database_and_its_right_to_write() {
    let h = &mut harness();
    h.start_logging();
    let script = "redis.call('SELECT', 2) redis.call('SET', 'k', 1, 'PX', 1) \
                  for i = 1, 2e4 do end return redis.call('INCR', 'k')";
    let slow = Slow::start(h, &[&["EVAL", script, "0"], &["DBSIZE"]]);
    h.advance_ms(100);
    h.tick();
    h.engine.set_gate(Gate::WritesRefused(CmdError::LogFailing("full".into())));
    h.check(&[("GET k", BUSY_SCRIPT)]);
    assert_eq!(slow.finish(h), ":2; :0");
    let expected = "[SELECT 2] [MULTI] [SET k 1 PXAT 1800000000001] [INCR k] [EXEC]";
    assert_eq!(h.propagated().join(" "), expected);
}

#[test]
fn a_transaction_goes_on_after_its_script_is_killed() {
    let h = &mut harness();
    let spin = &["EVAL", "while true do end", "0"];
    let slow = Slow::start(h, &[&["MULTI"], &["INCR", "n"], spin, &["INCR", "n"], &["EXEC"]]);
    h.check(&[("SCRIPT KILL", "+OK")]);
    let heard = slow.finish(h);
    assert!(heard.contains(&format!("[:1 {KILLED}")) && heard.ends_with(":1. :2]"), "{heard}");
}

#[test]
fn functions_and_scripts_each_have_their_own_kill() {
    let h = &mut harness();
    let library = "#!lua name=l\nredis.register_function('spin', function() while true do end end)";
    h.request(&["FUNCTION", "LOAD", library]);
    let slow = Slow::start(h, &[&["FCALL", "spin", "1", "k"]]);
    let stats = "[running_script [name spin command [FCALL spin 1 k] duration_ms :6] \
                 engines [LUA [libraries_count :1 functions_count :1]]]";
    h.check(&[
        ("FUNCTION STATS", stats),
        ("PING", BUSY_FUNCTION),
        ("SCRIPT KILL", BUSY_FUNCTION),
        ("FUNCTION KILL", "+OK"),
    ]);
    assert_eq!(slow.finish(h), format!("{KILLED}spin, on @user_function:2."));
    let _slow = Slow::start(h, &[&["EVAL", "while true do end", "0"]]);
    h.check(&[("FUNCTION KILL", BUSY_SCRIPT), ("FUNCTION STATS", BUSY_SCRIPT)]);
}

#[test]
fn clients_are_idle_by_the_real_time() {
    let h = &mut Harness::configured("--lua-time-limit 5 --timeout 2");
    let slow = Slow::start(h, &[&["EVAL", "while true do end", "0"]]);
    let (owner, idle) = (slow.0, h.connect());
    h.advance_ms(3000);
    let newcomer = h.connect();
    h.check(&[("SCRIPT KILL", "+OK")]);
    slow.finish(h);
    h.tick();
    let fates = [h.client, owner, newcomer, idle].map(|slot| h.engine.clients[slot].fate);
    assert_eq!(fates, [Fate::Alive, Fate::Alive, Fate::Alive, Fate::Killed]);
}

#[test]
fn a_reset_during_a_script_selects_the_first_database_at_once() {
    let h = &mut harness();
    let watcher = h.connect();
    h.say(watcher, "SET k 1; SELECT 1");
    let slow = Slow::start(h, &[&["EVAL", "while true do end", "0"]]);
    assert_eq!(h.say(watcher, "RESET; WATCH k"), "+RESET; +OK");
    h.check(&[("SCRIPT KILL", "+OK")]);
    slow.finish(h);
    h.check(&[("SET k 2", "+OK")]);
    assert_eq!(h.say(watcher, "MULTI; EXEC"), "+OK; nil");
}
