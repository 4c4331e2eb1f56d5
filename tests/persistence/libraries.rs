//! Function libraries in dumps and logs, and the scripts that old logs hold.

use crate::disk::SimulatedDisk;
use crate::fixtures::{data_after, single_log, start};
use crate::rig::Rig;

fn load(name: &str) -> String {
    format!(
        r##"FUNCTION LOAD "#!lua name={name}\nredis.register_function('{name}', function() return 7 end)""##
    )
}

fn names(rig: &Rig) -> Vec<&[u8]> {
    rig.h.engine.keyspace.libraries().iter().map(|(name, _)| &name[..]).collect()
}

#[test]
fn libraries_come_back_from_increments_and_bases() {
    let mut rig = Rig::new("--appendonly yes --appendfsync always");
    rig.send(0, &[load("one"), load("two"), "BGREWRITEAOF".into()].join(";"));
    rig.settle();
    rig.send(0, &format!("{};FUNCTION DELETE one;FLUSHALL", load("three")));
    let mut rig = rig.after_power_cut();
    assert_eq!(names(&rig), [&b"three"[..], b"two"]);
    assert!(rig.send(0, "FCALL two 0").ends_with('7'));
}

#[test]
fn a_dump_has_the_libraries_of_its_instant() {
    let mut rig = Rig::new("--appendonly no");
    rig.send(0, &format!("{};BGSAVE;FUNCTION FLUSH;{}", load("early"), load("late")));
    rig.settle();
    assert_eq!(names(&rig), [b"late"]);
    assert_eq!(names(&Rig::on(&SimulatedDisk::holding(&rig.disk.files()), "")), [b"early"]);
}

#[test]
fn scripts_in_an_old_log_run_again() {
    let log = r#"SCRIPT LOAD "return 1";EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0;SELECT 1;MULTI;EVAL "redis.call('INCR', KEYS[1]) redis.call('SELECT', 2) return {err = 'LIMIT reached'}" 1 n;EXEC;INCR n;SCRIPT FLUSH"#;
    assert_eq!(start(&single_log(log), ""), Ok(data_after("SELECT 1;SET n 2")));
    for (log, expected) in [
        (r#"EVAL "redis.call('NOSUCH')" 0"#, "a script fails: \"ERR Unknown"),
        ("EVALSHA e0e1f9fabfc9d4800c877a703b823ac0578ff8db 0", "a script fails: \"NOSCRIPT"),
    ] {
        let refusal = start(&single_log(log), "").unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
