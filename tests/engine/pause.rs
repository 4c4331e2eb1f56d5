//! `CLIENT PAUSE`, and the pauses that the server itself asks for.

use ruddle::engine::{ClientSlot, PausePurpose, PauseScope, Turn};
use ruddle::resp::Input;

use crate::harness::{Harness, START_MS, render};

struct Sender(ClientSlot, Input);

impl Sender {
    fn new(h: &mut Harness, commands: &str) -> Self {
        let mut sender = Self(h.connect(), Input::default());
        sender.1.feed((commands.replace(';', "\r\n") + "\r\n").as_bytes());
        sender
    }

    fn waits(&mut self, h: &mut Harness) -> bool {
        h.engine.run(self.0, &mut self.1, &h.clock) == Turn::Waiting
    }
}

#[test]
fn a_pause_of_writes_holds_what_could_reach_a_replica() {
    let h = &mut Harness::new();
    let library = "#!lua name=l\nredis.register_function('writer', function() end)\n\
        redis.register_function{function_name='reader', callback=function() end, flags={'no-writes'}}";
    h.request(&["FUNCTION", "LOAD", library]);
    let queued = [("PUBLISH c m", true), ("GET k", false)].map(|(line, is_held)| {
        let client = h.connect();
        h.say(client, &format!("MULTI; {line}"));
        (client, is_held)
    });
    h.check(&[("PFADD h a", ":1"), ("CLIENT PAUSE 1000 WRITE", "+OK")]);
    let changes = h.engine.keyspace.journal.changes;
    for line in ["SET k 1", "PUBLISH c m", "EVAL 'return 1' 0", "FCALL writer 0", "MULTI; DEL k"] {
        assert!(Sender::new(h, line).waits(h), "{line}");
    }
    let forswearing = r##"EVAL "#!lua flags=no-writes\nreturn 1" 0"##;
    for line in ["GET k", "PFCOUNT h", "EVAL_RO 'return 1' 0", forswearing, "FCALL reader 0"] {
        assert!(!Sender::new(h, line).waits(h), "{line}");
    }
    for (client, is_held) in queued {
        assert_eq!(h.say(client, "EXEC").is_empty(), is_held);
    }
    assert_eq!(h.engine.keyspace.journal.changes, changes);
    assert!(render(&h.call("INFO clients")).contains("blocked_clients:6"));
}

#[test]
fn a_second_pause_neither_narrows_nor_shortens_the_first() {
    let h = &mut Harness::new();
    h.say(h.client, "MULTI; CLIENT PAUSE 500; CLIENT PAUSE 100 WRITE; EXEC");
    assert_eq!(h.engine.next_timeout(), Some(START_MS + 501));
    let mut sender = Sender::new(h, "PING; INCR k");
    for step in [0, 499] {
        h.advance_ms(step);
        h.tick();
        assert!(sender.waits(h));
    }
    h.advance_ms(1);
    h.tick();
    assert_eq!(h.engine.take_news().unwrap().wake, [sender.0]);
    assert!(!sender.waits(h));
    assert_eq!(h.heard(sender.0), "+PONG; :1");
}

#[test]
fn each_purpose_ends_only_its_own_pause() {
    let h = &mut Harness::new();
    h.engine.pause_clients(PausePurpose::Failover, PauseScope::Writes, i64::MAX);
    h.call("CLIENT PAUSE 1000 WRITE");
    let mut sender = Sender::new(h, "SET k 1");
    assert!(sender.waits(h));
    h.call("CLIENT UNPAUSE");
    assert!(sender.waits(h));
    h.engine.unpause_clients(PausePurpose::Failover);
    assert!(!sender.waits(h));
}

#[test]
fn what_expires_in_a_pause_is_hidden_but_stays() {
    let h = &mut Harness::new();
    h.say(h.client, "SET k 1 PX 5; HSETEX h PX 5 FIELDS 1 f v; CLIENT PAUSE 1000 WRITE");
    h.advance_ms(10);
    h.tick();
    h.check(&[("GET k", "nil"), ("HGET h f", "nil"), ("DBSIZE", ":2"), ("CLIENT UNPAUSE", "+OK")]);
    h.tick();
    h.check(&[("DBSIZE", ":0")]);
}
