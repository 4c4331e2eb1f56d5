//! `maxmemory` together with the files.

use crate::files::{Folder, NO_LOG, run};
use crate::support::wire::{Connection, Reply};

fn keys(connection: &mut Connection) -> Vec<Reply> {
    let mut keys = connection.say("KEYS *").items().unwrap().to_vec();
    keys.sort();
    keys
}

#[test]
fn saving_and_logging_cause_no_evictions_and_a_restart_has_the_same_keys() {
    // In a record, beside it, and in a buffer that a snapshot shares.
    for size in [400, 4000, 40_000] {
        let (folder, value) = (Folder::new(), "x".repeat(size));
        let mut server = folder.start(&["--maxmemory-policy", "allkeys-lru"]);
        let (mut connection, mut last) = (server.connect(), 0);
        let mut write = |connection: &mut Connection, bytes: usize| {
            let first = last;
            last = first + bytes / size;
            let sets = (first..last).map(|key| ["SET".into(), key.to_string(), value.clone()]);
            let replies = connection.pipeline(&sets.collect::<Vec<_>>());
            assert!(replies.iter().all(|reply| *reply == Reply::ok()));
            connection.say("DBSIZE").integer().unwrap()
        };
        let limit = connection.info("memory")["used_memory"].parse::<usize>().unwrap() + (8 << 20);
        connection.say(&format!("CONFIG SET maxmemory {limit}"));
        let full = (0..50).map(|_| write(&mut connection, 200_000)).last().unwrap();
        assert_ne!(connection.info("stats")["evicted_keys"], "0");

        for command in ["BGSAVE", "BGREWRITEAOF"] {
            run(&server, &[command]);
            let fewest = (0..15).map(|_| write(&mut connection, 200_000)).min().unwrap();
            assert!(fewest > full * 3 / 4, "{command} left {fewest} of {full} keys of {size}");
            server.wait_for_snapshots();
        }
        // The write is acknowledged once the evictions before it are in the log.
        run(&server, &["CONFIG SET maxmemory 0", "SET last 1"]);
        let before = keys(&mut connection);
        server.restart();
        assert!(keys(&mut server.connect()) == before, "keys of {size}");
    }
}

#[test]
fn idle_times_and_frequencies_survive_a_restart() {
    for (policy, option, query, kept) in [
        ("allkeys-lru", "IDLETIME", "OBJECT IDLETIME k", 5000..6000),
        ("volatile-lfu", "FREQ", "OBJECT FREQ k", 200..201),
    ] {
        for (log, save) in [(NO_LOG, "SAVE"), (&[][..], "BGREWRITEAOF")] {
            let folder = Folder::new();
            let settings = ["--maxmemory-policy", policy, "--lfu-decay-time", "0"];
            let mut server = folder.start(&[log, &settings].concat());
            let mut connection = server.connect();
            connection.say("SET original v");
            let (dump, used) = (connection.say("DUMP original"), kept.start.to_string());
            let payload = dump.bytes().unwrap();
            connection.call(&[
                &b"RESTORE"[..],
                b"k",
                b"0",
                payload,
                option.as_bytes(),
                used.as_bytes(),
            ]);
            run(&server, &[save]);
            server.wait_for_snapshots();
            server.restart();
            let found = server.connect().say(query).integer().unwrap();
            assert!(kept.contains(&found), "{policy} after {save}: {found}");
        }
    }
}
