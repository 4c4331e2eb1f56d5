use crate::harness::Harness;

#[test]
fn places_are_measured_and_found_across_the_date_line() {
    Harness::new().check(&[
        ("GEOADD g 13.361389 38.115556 a 15.087269 37.502669 b", ":2"),
        ("GEOADD g 1 1 c 200 1 d", "-ERR invalid longitude,latitude pair 200.000000,1.000000"),
        ("ZCARD g", ":2"),
        ("ZSCORE g a", "3479099956230698"),
        ("GEODIST g a b", "166274.1516"),
        ("GEOADD g 179.999 0 east -179.999 0 west", ":2"),
        ("GEOSEARCHSTORE near g FROMMEMBER east BYRADIUS 1 km", ":2"),
        ("GEOSEARCHSTORE all g FROMLONLAT 0 85 BYBOX inf inf mi", ":4"),
        ("GEORADIUS g 90 0 1 km STORE near", ":0"),
        ("EXISTS near", ":0"),
    ]);
}

#[test]
fn a_long_packed_set_gives_the_same_places_as_a_tree() {
    let [tree, packed] = [0, 1000].map(|limit| {
        let mut h = Harness::configured(&format!("--zset-max-listpack-entries {limit}"));
        let add = |n| format!("GEOADD g 1.{:02} 1.{:02} {n}\r\n", n / 30, n % 30);
        h.send((0..900).map(add).collect::<String>().as_bytes());
        h.call("GEOSEARCH g FROMLONLAT 1.15 1.15 BYRADIUS 12 km")
    });
    assert!((300..900).contains(&tree.items().unwrap().len()));
    assert_eq!(packed, tree);
}
