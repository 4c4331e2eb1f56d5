use super::dice::Dice;
use super::keys::Kind;
use super::{Family, Generator, request, text};

pub const FAMILY: Family = Family {
    name: "geo",
    kinds: &[Kind::SortedSet, Kind::String],
    templates: &[
        (15, "GEOADD <geo-key> {[NX | XX] [CH]} (<geo-lon> <geo-lat> <geo-name>)..."),
        (6, "GEODIST <geo-key> <geo-name> <geo-name> [<geo-unit>]"),
        (4, "GEOHASH <geo-key> [<geo-name>...]"),
        (4, "GEOPOS <geo-key> [<geo-name>...]"),
        (
            30,
            "GEOSEARCH <geo-key> {(FROMMEMBER <geo-name> | FROMLONLAT <geo-lon> <geo-lat>) \
             (BYRADIUS <geo-size> <geo-unit> | BYBOX <geo-size> <geo-size> <geo-unit>) \
             [ASC | DESC] [COUNT <small> [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]}",
        ),
        (
            6,
            "GEOSEARCHSTORE <geo-result> <geo-key> \
             {(FROMMEMBER <geo-name> | FROMLONLAT <geo-lon> <geo-lat>) \
             (BYRADIUS <geo-size> <geo-unit> | BYBOX <geo-size> <geo-size> <geo-unit>) \
             [ASC | DESC] [COUNT <small> [ANY]] [STOREDIST]}",
        ),
        (
            8,
            "GEORADIUS <geo-key> <geo-lon> <geo-lat> <geo-size> <geo-unit> {[ASC | DESC] \
             [COUNT <small> [ANY]] [WITHDIST | (STORE | STOREDIST) <geo-result>]}",
        ),
        (
            8,
            "GEORADIUSBYMEMBER <geo-key> <geo-name> <geo-size> <geo-unit> {[ASC | DESC] \
             [COUNT <small> [ANY]] [WITHCOORD | (STORE | STOREDIST) <geo-result>]}",
        ),
        (3, "GEORADIUS_RO <geo-key> <geo-lon> <geo-lat> <geo-size> <geo-unit> {[ASC] [WITHHASH]}"),
        (3, "GEORADIUSBYMEMBER_RO <geo-key> <geo-name> <geo-size> <geo-unit> {[DESC] [WITHDIST]}"),
    ],
    scenarios: &[(2, refill), (2, read_scores_as_places)],
};

/// Places crowd around these: the date line, the top and bottom of the map, the edges of the
/// largest cells, and somewhere ordinary.
const LONGITUDES: [f64; 4] = [-180.0, 180.0, 0.0, 13.4];
const LATITUDES: [f64; 5] = [-85.051_128_78, 85.051_128_78, 0.0, 38.1, 70.0];

/// Places have keys of their own, so that no two are likely to be equally far from a third.
pub fn placeholder(g: &mut Generator, name: &str) -> Vec<u8> {
    let dice = &mut g.dice;
    match name {
        "geo-key" if dice.percent(4) => g.placeholder("string"),
        "geo-key" => text(format_args!("zset:places{}", dice.range(0..3))),
        "geo-result" => text(format_args!("zset:found{}", dice.range(0..2))),
        "geo-name" => text(format_args!("p{}", dice.range(0..25))),
        "geo-unit" => dice.word("m,km,km,km,KM,ft,mi,Mi"),
        "geo-lon" | "geo-lat" if dice.percent(1) => dice.word("180.5,-181,inf,nan,1e300,east"),
        "geo-lon" if dice.percent(4) => dice.word("180,-180,0"),
        "geo-lon" => near(dice, &LONGITUDES),
        "geo-lat" => near(dice, &LATITUDES),
        "geo-size" if dice.percent(8) => dice.word("0,-0,-1,inf,1e300,1e-300,20037.8,40075"),
        "geo-size" => text(10_f64.powf(dice.range(0.0..4.6))),
        _ => panic!("unknown placeholder <{name}>"),
    }
}

/// The first two of `spots` are the ends of the axis.
fn near(dice: &mut Dice, spots: &[f64]) -> Vec<u8> {
    let (spot, offset) = (dice.pick(spots), dice.pick(&[0.1, 3.0, 60.0]) * dice.range(-1.0..1.0));
    text(if (spot + offset).abs() <= spots[1] { spot + offset } else { spot - offset })
}

fn refill(g: &mut Generator) {
    let dice = &mut g.dice;
    let key = format!("zset:places{}", dice.range(0..3));
    let count = dice.size(&[(1, 0..=0), (6, 20..=140), (1, 1000..=2000)]);
    let places = (0..count).flat_map(|number| {
        [near(dice, &LONGITUDES), near(dice, &LATITUDES), text(format_args!("p{number}"))]
    });
    g.step.extend([request(&format!("DEL {key}"), []), request(&format!("GEOADD {key}"), places)]);
}

fn read_scores_as_places(g: &mut Generator) {
    g.emit("(GEOPOS | GEOHASH) <zset> <member>...");
    g.emit("GEOADD <zset> (180 | -180 | 0) (85.05112878 | -85.05112878) <member>");
    g.emit("GEOSEARCH <subject> FROMMEMBER <member> BYRADIUS <geo-size> km");
}
