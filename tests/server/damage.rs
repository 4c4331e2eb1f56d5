//! Altered and torn files.

use std::fs;

use crate::files::{Folder, NO_LOG, run, strings};
use crate::support::wire::encode;

/// A log of three groups, after `damage` has been done to its bytes.
fn damaged_log(damage: impl FnOnce(&mut Vec<u8>)) -> Folder {
    let folder = Folder::new();
    folder.run_and_kill(&[], &["SET a first", "SET b second", "SET c third"]);
    let file = folder.file("incr.aof");
    let mut bytes = fs::read(&file).unwrap();
    damage(&mut bytes);
    fs::write(file, bytes).unwrap();
    folder
}

fn find(bytes: &[u8], text: &str) -> usize {
    memchr::memmem::find(bytes, text.as_bytes()).unwrap()
}

#[test]
fn a_flipped_bit_in_a_value_or_a_length_stops_start_up() {
    for place in ["second", "6\r\nsecond"] {
        let mut group = 0;
        let folder = damaged_log(|bytes| {
            group = find(bytes, "first\r\n") + "first\r\n".len();
            let at = find(bytes, place);
            bytes[at] ^= 1;
        });
        folder.assert_refused(&[], &["incr.aof", &format!("offset {group}:"), "check-aof --fix"]);
    }
}

#[test]
fn a_damaged_last_write_is_cut_and_kept() {
    let damages: [fn(&mut Vec<u8>, usize); 3] = [
        |bytes, at| bytes[at..].fill(0),
        |bytes, at| bytes[at] ^= 1,
        |bytes, at| bytes.truncate(at),
    ];
    for damage in damages {
        let mut damaged = Vec::new();
        let folder = damaged_log(|bytes| {
            let at = find(bytes, "third") + 2;
            damage(bytes, at);
            damaged = bytes.clone();
        });
        folder.assert_refused(&["--aof-load-truncated", "no"], &["incr.aof", "aof-load-truncated"]);

        let mut server = folder.start(&[]);
        assert_eq!(strings(&server), "a=first b=second");
        assert!(server.log().contains("incr.aof.cut"));
        let parts = ["incr.aof", ".cut"].map(|ending| fs::read(folder.file(ending)).unwrap());
        assert_eq!(parts.concat(), damaged);
        run(&server, &["SET d fourth"]);
        server.restart();
        assert_eq!(strings(&server), "a=first b=second d=fourth");
    }
}

#[test]
fn writes_after_a_torn_transaction_survive_every_restart() {
    let mut log = Vec::new();
    for command in ["SET a 1", "MULTI", "SET b 2", "SET c 3"] {
        encode(&command.split(' ').collect::<Vec<_>>(), &mut log);
    }
    for torn_bytes in [0, 5] {
        let folder = Folder::new();
        fs::create_dir(folder.join("appendonlydir")).unwrap();
        let write = |name, bytes: &[u8]| fs::write(folder.join("appendonlydir").join(name), bytes);
        write("appendonly.aof.manifest", b"file appendonly.aof.1.incr.aof seq 1 type i\n").unwrap();
        write("appendonly.aof.1.incr.aof", &log[..log.len() - torn_bytes]).unwrap();

        let mut server = folder.start(&[]);
        for count in 1..=2 {
            run(&server, &["INCR n"]);
            server.restart();
            assert_eq!(strings(&server), format!("a=1 n={count}"));
        }
    }
}

#[test]
fn a_damaged_dump_stops_start_up() {
    let folder = Folder::new();
    folder.run_and_kill(NO_LOG, &["SET a first", "SAVE"]);
    let whole = fs::read(folder.join("dump.rdb")).unwrap();
    let (at, mut flipped) = (find(&whole, "first"), whole.clone());
    flipped[at] ^= 1;
    for bytes in [&flipped[..], &whole[..at], b"REDIS0011", b""] {
        fs::write(folder.join("dump.rdb"), bytes).unwrap();
        folder.assert_refused(&[], &["dump.rdb"]);
    }
}

#[test]
fn a_missing_part_of_the_log_stops_start_up() {
    for part in ["manifest", "base.rdb", "incr.aof"] {
        let folder = damaged_log(|_| {});
        fs::remove_file(folder.file(part)).unwrap();
        folder.assert_refused(&[], &[part]);
    }
}
