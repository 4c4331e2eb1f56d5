//! Checking a log, `--fix` and `--accept`.

use super::*;

const WRITES: &[&str] = &["SET a one", "SET b two", "SET c three"];

#[test]
fn any_path_to_a_log_gives_its_summary_and_changes_nothing() {
    let data = Data::after(&["SET a 1", "FLUSHDB", "SET b 2"]);
    for path in [".", "appendonlydir/", "appendonlydir/..", MANIFEST, INCREMENT] {
        let output = data.tool_changes_nothing(&format!("check-aof {path}"), 0);
        assert_says(&output, &["Base: 0 keys", "Commands: 4, with checksums", "is sound"]);
        assert_says(&output, &["Last flush: FLUSHDB at", "followed by 1 command"]);
    }
    for option in ["--fix", "--accept"] {
        data.tool_changes_nothing(&format!("check-aof {option} ."), 0);
    }
}

#[test]
fn what_is_not_one_log_is_refused() {
    let data = Data::new();
    assert_says(&data.tool("check-aof .", 1), &["no log"]);
    assert_says(&data.tool("check-aof missing", 1), &["no such file"]);
    data.write("redis.conf", "# notes\nport 1\n");
    assert_says(&data.tool("check-aof --fix redis.conf", 1), &["does not start like a log"]);
    assert_eq!(data.read("redis.conf"), b"# notes\nport 1\n");
    data.write("one.aof", "");
    data.write("two.aof", "");
    assert_says(&data.tool("check-aof .", 1), &["several logs"]);
}

#[test]
fn a_torn_tail_is_reported_and_cut() {
    let data = Data::after(WRITES);
    data.edit(INCREMENT, |log| log.truncate(log.len() - 3));
    assert_says(&data.tool_changes_nothing("check-aof .", 1), &["Torn tail:"]);
    let output = data.tool("check-aof --fix .", 0);
    let cut = data.read(&format!("{INCREMENT}.cut"));
    assert_says(&output, &[&format!("Cutting {} bytes", cut.len())]);
    assert_eq!(keys(&data.start(&["--aof-load-truncated", "no"])), "a b");
}

#[test]
fn damage_is_cut_with_the_increments_after_it() {
    let data = Data::after(WRITES);
    data.split_before("three");
    assert_eq!(data.keys(), "a b c");
    data.edit(INCREMENT, flip("two"));
    let second = data.read("appendonlydir/appendonly.aof.2.incr.aof");
    assert_says(&data.refusal(), &["1.incr.aof, at offset", "ruddle check-aof --fix"]);
    for option in ["", " --accept", " --before-flush"] {
        assert_says(&data.tool_changes_nothing(&format!("check-aof .{option}"), 1), &["--fix"]);
    }
    assert_says(&data.tool("check-aof --fix .", 0), &["with 1 later increment"]);
    assert_eq!(data.keys(), "a");
    assert_eq!(data.read("appendonlydir/appendonly.aof.2.incr.aof.cut"), second);
}

#[test]
fn a_repair_leaves_a_dump_that_holds_more() {
    let data = Data::after(&[WRITES, &["SAVE"]].concat());
    data.edit(INCREMENT, flip("two"));
    assert_says(&data.tool("check-aof --fix .", 0), &["the next start loads it"]);
    assert_eq!(data.keys(), "a b c");
}

#[test]
fn a_damaged_base_is_not_cut() {
    let data = Data::after(WRITES);
    data.edit("appendonlydir/appendonly.aof.1.base.rdb", flip("ctime"));
    assert_says(&data.tool_changes_nothing("check-aof --fix .", 1), &["its checksum is"]);

    data.write(MANIFEST, "file base seq 1 type b\n");
    data.write("appendonlydir/base", [&logged(WRITES)[..], b"*1\r\n"].concat());
    assert_says(&data.tool_changes_nothing("check-aof --fix .", 1), &["fall in the base"]);
}

/// With a dump of other data, more commands in both increments, and a torn tail.
pub fn continued() -> Data {
    let data = Data::after(WRITES);
    data.edit(INCREMENT, |log| log.extend(logged(&["SELECT 0", "DEL a"])));
    data.add_increment(&logged(&["#TS:2000000000", "SET d 4", "MULTI", "SET e 5"]));
    data.write("dump.rdb", Data::after(&["SET other 1", "SAVE"]).read("dump.rdb"));
    data
}

#[test]
fn a_log_that_another_server_continued_is_accepted() {
    let data = continued();
    assert_says(&data.tool_changes_nothing("check-aof .", 1), &["--accept"]);
    let output = data.tool("check-aof --accept .", 0);
    assert_says(&output, &["Accepting 3 commands", "Setting aside the dump"]);
    assert_says(&data.tool("check-aof .", 0), &["Commands: 7, with", "2033-05-18T03:33:20.999Z"]);
    send(&data.start(&[]), &["SET f 6"]);
    assert_eq!(data.keys(), "b c d f");
}

#[test]
fn damage_among_accepted_commands_needs_a_fix_too() {
    let data = Data::after(WRITES);
    let added = [logged(&["DEL a"]), b"?\r\n".into(), logged(&["DEL b"])].concat();
    data.edit(INCREMENT, |log| log.extend(added));
    assert_says(&data.refusal(), &["ruddle check-aof --accept"]);
    assert_says(&data.tool_changes_nothing("check-aof --accept .", 1), &["add --fix"]);
    data.tool("check-aof --accept --fix .", 0);
    assert_eq!(data.keys(), "b c");
}

#[test]
fn a_group_that_lost_its_annotation_is_not_accepted() {
    let data = Data::after(WRITES);
    data.edit(INCREMENT, |log| _ = log.drain(..position(log, "*")));
    assert_says(&data.tool_changes_nothing("check-aof --accept .", 1), &["use --fix"]);
}
