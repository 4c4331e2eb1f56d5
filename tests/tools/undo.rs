//! `--before-flush` and `--rewind-to`.

use jiff::Timestamp;
use support::cluster::wait_until_following;
use support::process::wait_until;

use super::*;

const ACCIDENT: &[&str] = &["SET a 1", "SET b 2", "FLUSHALL", "SET late 3"];

#[test]
fn a_flush_is_undone_however_the_server_stopped() {
    let endings: [fn(&Data, Server); 3] = [
        |_, server| stop(server),
        |_, server| drop(server),
        |data, server| {
            stop(server);
            let server = data.start(&[]);
            send(&server, &["SET later 4"]);
            stop(server);
        },
    ];
    for end in endings {
        let data = Data::new();
        let server = data.start(&[]);
        send(&server, ACCIDENT);
        end(&data, server);
        let (log, dump) = (data.read(INCREMENT), data.files().remove("dump.rdb"));

        let output = data.tool("check-aof --before-flush .", 0);
        assert_says(&output, &["just before the last FLUSHALL"]);
        assert_eq!(output.contains("Setting aside the dump"), dump.is_some());
        assert_eq!(data.files().remove("dump.rdb.aside"), dump);
        assert_eq!([data.read(INCREMENT), data.read(&format!("{INCREMENT}.cut"))].concat(), log);

        let server = data.start(&[]);
        assert_eq!(keys(&server), "a b");
        send(&server, &["SET c 3"]);
        stop(server);
        assert_eq!(data.keys(), "a b c");
    }
}

#[test]
fn a_dump_of_any_name_is_set_aside_and_copies_of_it_are_not() {
    let names = ["--dbfilename", "data", "--appenddirname", "log", "--appendfilename", "x"];
    let data = Data::new();
    let server = data.start(&names);
    send(&server, ACCIDENT);
    stop(server);
    data.write("backup.rdb", data.read("data"));
    stop(data.start(&["--appendonly", "no"]));

    data.tool("check-aof --before-flush .", 0);
    let present = ["data", "data.aside", "backup.rdb", "dump.rdb"].map(|it| data.path(it).exists());
    assert_eq!(present, [false, true, true, true]);
    assert_eq!(keys(&data.start(&names)), "a b");
}

#[test]
fn what_a_full_sync_replaced_is_not_taken_for_the_dump() {
    let data = Data::new();
    let server = data.start(&["--save", "", "--appendonly", "yes"]);
    send(&server, &["SET old 1"]);
    let master_data = Data::new();
    let master = master_data.start(&[]);
    send(&master, &["SET a 1"]);
    send(&server, &[&format!("REPLICAOF 127.0.0.1 {}", master.port())]);
    wait_until_following(&server, &master);
    send(&server, &["REPLICAOF NO ONE", "FLUSHALL"]);
    stop(server);

    data.tool("check-aof --before-flush .", 0);
    assert!(data.path("dump.rdb.before-sync").exists());
    assert_eq!(data.keys(), "a");
}

#[test]
fn a_dump_from_before_the_flush_stays_and_only_the_last_flush_goes() {
    let data = Data::after(&["SET old 1", "FLUSHDB", "SET a 1", "SAVE", "FLUSHDB ASYNC"]);
    data.tool("check-aof --before-flush .", 0);
    assert!(data.path("dump.rdb").exists());
    assert_eq!(data.keys(), "a");
    data.tool("check-aof --before-flush .", 0);
    assert_eq!(data.keys(), "old");
    assert_says(&data.tool_changes_nothing("check-aof --before-flush .", 1), &["no FLUSHALL"]);
}

/// One group, with a flush in the middle.
pub fn flushed_in_a_group() -> Data {
    let data = Data::new();
    let server = data.start(&[]);
    send(&server, &["SET first 0"]);
    server.connect().pipeline(&ACCIDENT.iter().map(|command| words(command)).collect::<Vec<_>>());
    send(&server, &["SET last 4"]);
    stop(server);
    assert_eq!(data.read(INCREMENT).iter().filter(|&&byte| byte == b'#').count(), 3);
    data
}

#[test]
fn commands_before_the_flush_in_its_group_stay() {
    let data = flushed_in_a_group();
    assert_says(&data.tool("check-aof --before-flush .", 0), &["undoes 3 commands"]);
    assert_says(&data.tool("check-aof .", 0), &["Commands: 4, with checksums"]);
    send(&data.start(&[]), &["SET c 3"]);
    assert_eq!(data.keys(), "a b c first");
}

#[test]
fn a_transaction_is_closed_where_its_flush_was() {
    let lines = ["SET a 1", "MULTI", "#TS:5", "SET b flushall", "flushall", "SET c 3", "EXEC"];
    let (single, accepted) = (Data::new(), Data::after(&[]));
    single.write("appendonly.aof", logged(&lines));
    send(&accepted.start(&[]), &["SET a 0"]);
    accepted.edit(INCREMENT, |log| log.extend(logged(&lines)));
    accepted.tool("check-aof --accept .", 0);
    for data in [single, accepted] {
        assert_says(&data.tool("check-aof --before-flush .", 0), &["middle of its transaction"]);
        data.tool("check-aof .", 0);
        assert_eq!(data.keys(), "a b");
    }
}

#[test]
fn it_rewinds_to_a_time() {
    let data = Data::new();
    let server = data.start(&[]);
    send(&server, &["SET a 1"]);
    let time = Timestamp::now();
    wait_until("the clock moves on", || Timestamp::now().as_millisecond() > time.as_millisecond());
    send(&server, &["DEL a", "SET b 2"]);
    stop(server);

    for early in ["10m", "2d", "1000000000", "2001-09-09T03:46:40+02:00"] {
        let output = data.tool_changes_nothing(&format!("check-aof . --rewind-to {early}"), 1);
        assert_says(&output, &["is before the log's base"]);
    }
    let output = data.tool_changes_nothing("check-aof . --rewind-to 9000-01-01T00:00:00Z", 1);
    assert_says(&output, &["no command after"]);
    let line = format!("check-aof . --rewind-to {time}");
    let output = data.tool_changes_nothing(&format!("{line} --dry-run"), 0);
    assert_says(&output, &["undoes 2 commands", "Setting aside the dump", "dry run"]);
    data.tool(&line, 0);
    assert_eq!(data.keys(), "a");
}

#[test]
fn another_servers_log_rewinds_by_its_timestamps() {
    let data = Data::new();
    data.write("appendonly.aof", logged(&["SET a 1"]));
    assert_says(&data.tool("check-aof . --rewind-to 1h", 1), &["has no times"]);

    let [old, new] = [7200, 60].map(|ago| format!("#TS:{}", Timestamp::now().as_second() - ago));
    data.write("appendonly.aof", logged(&[&old, "SET a 1", &new, "SET b 2"]));
    data.write("other.rdb", Data::after(&["SET b 2", "SAVE"]).read("dump.rdb"));
    assert_says(&data.tool("check-aof . --rewind-to 3h", 1), &["before the log's times begin"]);
    data.tool("check-aof . --rewind-to 1h --dbfilename other.rdb", 0);
    assert_eq!(keys(&data.start(&["--dbfilename", "other.rdb"])), "a");
}

#[test]
fn nothing_changes_under_a_running_server() {
    let data = Data::new();
    let server = data.start(&[]);
    send(&server, ACCIDENT);
    for option in ["--before-flush", "--fix", "--accept", "--rewind-to 1s"] {
        let output = data.tool_changes_nothing(&format!("check-aof {option} ."), 1);
        assert_says(&output, &["a server is using"]);
    }
    let output = run_in(&data.path("appendonlydir"), "check-aof --before-flush .", 1);
    assert_says(&output, &["a server is using"]);
    data.tool("check-aof .", 0);
}
