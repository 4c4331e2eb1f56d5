//! A step that fails halfway, more work, and then a crash: too long a chain for chance to find.

use crate::disk::SimulatedDisk;
use crate::fixtures::{DUMP, MANIFEST, data_after, single_log, start};
use crate::rig::{Rig, SNAPSHOT};

#[test]
fn a_first_manifest_that_may_be_in_force_records_the_dump() {
    let mut rig = Rig::new("--appendonly no");
    rig.stalled = vec![SNAPSHOT];
    rig.send(0, "BGSAVE; SET a 0; CONFIG SET appendonly yes; SAVE");
    rig.stalled.clear();
    while rig.info("aof_rewrite_in_progress") == "0" {
        rig.step().unwrap();
    }
    rig.stalled = vec![SNAPSHOT];
    assert_eq!(rig.send(1, "SET a 1"), "+OK");
    rig.disk.fail_after_rename(MANIFEST);
    rig.stalled.clear();
    assert_eq!(rig.replies(0), "+OK");
    rig.assert_info("aof_last_bgrewrite_status:err");
    assert_eq!(start(&rig.disk.files(), ""), Ok(data_after("SET a 1")));
}

#[test]
fn writes_before_an_increment_that_was_listed_in_vain_are_synced_at_a_start() {
    let mut rig = Rig::new("--appendfsync no");
    rig.disk.fail_after_rename(MANIFEST);
    rig.send(0, "BGREWRITEAOF");
    rig.assert_info("aof_last_bgrewrite_status:err");
    rig.check(&[("SET a 1", "+OK")]);
    let mut rig = Rig::on(&SimulatedDisk::from_image(rig.disk.image()), "--appendfsync always");
    rig.check(&[("SET b 2", "+OK")]);
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 1; SET b 2"));
}

#[test]
fn a_dump_that_a_power_cut_could_bring_back_stays_known() {
    let mut rig = Rig::new("--appendfsync always --stop-writes-on-bgsave-error no");
    rig.check(&[("SET a 1; SAVE", "+OK; +OK")]);
    rig.disk.fail_after_rename(DUMP);
    rig.check(&[("SET a 2; SAVE", "+OK; -ERR *")]);
    rig.disk.fail("rename", DUMP);
    rig.check(&[("SET a 3; SAVE", "+OK; -ERR *")]);
    assert_eq!(rig.after_power_cut().data(), data_after("SET a 3"));
}

#[test]
fn a_single_log_that_cannot_be_moved_away_stays_known() {
    let disk = SimulatedDisk::holding(&single_log("SET a 1"));
    disk.fail("rename", ".aside");
    Rig::on(&disk, "").check(&[("SAVE", "+OK")]);
    assert_eq!(start(&disk.files(), ""), Ok(data_after("SET a 1")));
}
