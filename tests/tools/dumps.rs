//! `check-rdb`.

use super::*;

fn saved() -> Data {
    Data::after(&[
        "SET \x1b[2J\n\" a-value-that-makes-this-the-largest-key",
        "SET brief 1 EX 1000",
        "SELECT 3",
        "RPUSH queue a b",
        "SAVE",
    ])
}

#[test]
fn it_summarises_a_dump_and_escapes_its_keys() {
    let output = saved().tool_changes_nothing("check-rdb dump.rdb", 0);
    let phrases = ["REDIS0011, written by Ruddle", "Checksum: correct", "is sound"];
    assert_says(&output, &phrases);
    assert_says(&output, &["string 2 1 66", "list 1 0", "db 0 2 1 66", "db 3 1 0", "total 3 1"]);
    assert_says(&output, &[r#"type key 48 0 string "\x1b[2J\n\"""#]);
}

#[test]
fn it_lists_only_the_ten_largest_keys() {
    let sets = (1..=12).map(|len| format!("SET k{len:02} {}", "v".repeat(len)));
    let commands: Vec<String> = sets.chain(["SAVE".into()]).collect();
    let data = Data::after(&commands.iter().map(String::as_str).collect::<Vec<_>>());
    let output = data.tool("check-rdb dump.rdb", 0);
    let listed = output.lines().filter_map(|line| line.split_once("  \"k")?.1[..2].parse().ok());
    assert_eq!(listed.collect::<Vec<u8>>(), [12, 11, 10, 9, 8, 7, 6, 5, 4, 3]);
}

#[test]
fn damage_gives_the_offset_and_the_cause() {
    let data = saved();
    let dump = data.read("dump.rdb");
    let inside = position(&dump, "largest");
    data.write("short.rdb", &dump[..inside]);
    let output = data.tool("check-rdb short.rdb", 1);
    assert_says(&output, &[&format!("at byte {inside}, in key"), "cut short"]);
    data.edit("dump.rdb", flip("largest"));
    let output = data.tool("check-rdb dump.rdb", 1);
    assert_says(&output, &[&format!("at byte {}", dump.len()), "its checksum is"]);
    assert_says(&data.tool(&format!("check-rdb {MANIFEST}"), 1), &["not an RDB file"]);
    assert_says(&data.tool("check-rdb missing.rdb", 1), &["missing.rdb"]);
}

#[test]
fn it_tells_what_no_checksum_covers() {
    let data = saved();
    data.edit("dump.rdb", |dump| _ = dump.splice(dump.len() - 8.., [0; 11]));
    let output = data.tool("check-rdb dump.rdb", 0);
    assert_says(&output, &["Checksum: none", "3 bytes after the end"]);
}
