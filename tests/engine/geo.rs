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
