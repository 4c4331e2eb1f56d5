//! Client-side caching: expiry, broken redirects and the size of the table.

use crate::harness::Harness;
use crate::pubsub::{assert_info, client_after, pushed};

const TRACK: &str = "HELLO 3; CLIENT TRACKING ON";

#[test]
fn expiry_and_swapping_invalidate() {
    let mut h = Harness::new();
    h.check(&[("SET k 1 PX 5", "+OK")]);
    let caches =
        ["NOLOOP; GET k", "BCAST"].map(|how| client_after(&mut h, &format!("{TRACK} {how}")));
    h.advance_ms(6);
    h.tick();
    h.check(&[("SWAPDB 0 0", "+OK"), ("SWAPDB 0 1", "+OK")]);
    for cache in caches {
        assert_eq!(pushed(&mut h, cache), ["[invalidate [k]]", "[invalidate nil]"]);
    }
}

#[test]
fn a_redirect_does_not_pass_to_the_next_client_in_its_place() {
    let mut h = Harness::new();
    let target = client_after(&mut h, "HELLO 3");
    let cache = client_after(&mut h, &format!("{TRACK} REDIRECT 2; GET k"));
    h.engine.disconnect(target);
    assert_eq!(client_after(&mut h, "HELLO 3"), target);
    h.check(&[("SET k 1", "+OK")]);
    assert!(pushed(&mut h, target).is_empty());
    assert_eq!(pushed(&mut h, cache), ["[tracking-redir-broken :2]"]);
    h.client = cache;
    h.check(&[("CLIENT TRACKINGINFO", "[flags [on broken_redirect] redirect :2 prefixes []]")]);
}

fn read_keys(count: usize) -> String {
    (0..count).fold("MGET".to_owned(), |line, n| format!("{line} k{n}"))
}

#[test]
fn keys_past_the_limit_are_invalidated() {
    let mut h = Harness::configured("--tracking-table-max-keys 500");
    let usual = h.client;
    let cache = client_after(&mut h, TRACK);
    h.client = cache;
    assert_eq!(h.send(format!("{}\r\n", read_keys(600)).as_bytes()).len(), 1 + 100);
    h.client = usual;
    h.check(&[("CONFIG SET tracking-table-max-keys 10", "+OK")]);
    h.tick();
    assert_eq!(pushed(&mut h, cache).len(), 490);
    assert_info(&mut h, "tracking_total_keys:10 tracking_total_items:10");
}

#[test]
fn clients_that_have_gone_leave_the_table() {
    let mut h = Harness::new();
    let stays = client_after(&mut h, &format!("{TRACK}; GET k0"));
    for _ in 0..20 {
        let leaves = client_after(&mut h, &format!("{TRACK}; {}", read_keys(600)));
        h.engine.disconnect(leaves);
    }
    assert!(h.engine.tracking.entries() <= 2 * 600);
    h.tick();
    assert_info(&mut h, "tracking_total_keys:1 tracking_total_items:1");
    h.engine.disconnect(stays);
    assert_info(&mut h, "tracking_clients:0 tracking_total_keys:0 tracking_total_items:0");
}
