//! Strings as arrays of records and of bits.

use crate::{CLIENTS, Lines, pipeline, start, together};

#[test]
fn fixed_width_time_series() {
    let (server, db) = &mut start();
    let placed = together(server, |client, db| {
        let append = |sample| (db.int(&format!("APPEND series {sample:04}")) / 4 - 1, sample);
        (client * 100..client * 100 + 100).map(append).collect::<Vec<_>>()
    });
    assert_eq!(db.ask::<usize>("STRLEN series"), CLIENTS * 100 * 4);
    for (index, sample) in placed.concat() {
        let read = db.text(&format!("GETRANGE series {} {}", index * 4, index * 4 + 3));
        assert_eq!(read, Some(format!("{sample:04}")));
    }
    let before = db.text("GETRANGE series 4 15").unwrap();
    db.run("SETRANGE series 8 9999");
    assert_eq!(
        db.text("GETRANGE series 4 15").unwrap(),
        [&before[..4], "9999", &before[8..]].concat()
    );
}

#[test]
fn daily_active_users_among_128_million() {
    const USERS: usize = 128_000_000;
    let (_server, db) = &mut start();
    // Counted from the last user down, so that each day spans them all.
    for (day, one_in) in [("mon", 8000), ("tue", 12_000)] {
        let visits =
            (0..USERS).rev().step_by(one_in).map(|id| format!("SETBIT active:{day} {id} 1"));
        pipeline(visits).exec(db).unwrap();
        assert_eq!(db.ask::<usize>(&format!("BITCOUNT active:{day}")), USERS.div_ceil(one_in));
        let memory = db.int(&format!("MEMORY USAGE active:{day}"));
        assert!((16_000_000..17_000_000).contains(&memory), "{memory}");
    }
    db.run("BITOP AND both active:mon active:tue");
    db.run("BITOP OR either active:mon active:tue");
    assert_eq!(
        (db.int("BITCOUNT both"), db.int("BITCOUNT either")),
        (5334, 16_000 + 10_667 - 5334)
    );
}

#[test]
fn online_status_among_a_billion() {
    let (server, db) = &mut start();
    // Neighbours share a byte, and must not undo each other's writes.
    together(server, |client, db| {
        db.run(&format!("SETBIT online {client} 1"));
        db.run(&format!("SETBIT online {} 1", 999_999_999 - client));
    });
    assert_eq!(db.int("SETBIT online 999999998 0"), 1);
    let status =
        [999_999_999, 999_999_998, 500_000_000].map(|id| db.int(&format!("GETBIT online {id}")));
    assert_eq!(status, [1, 0, 0]);
    assert_eq!(db.ask::<usize>("BITCOUNT online"), 2 * CLIENTS - 1);
    assert_eq!(db.int("STRLEN online"), 125_000_000);
}
