//! Places as the scores of a sorted set: 26 bits each of longitude and latitude, interleaved.
//!
//! The order of floating-point operations here decides the last digit of replies.

mod cell;
mod polygon;
mod search;

use std::f64::consts::PI;

use self::cell::{Axis, Cell, FINEST, LATITUDE, LONGITUDE};
pub use self::polygon::Polygon;
pub use self::search::{Area, Hit, Shape};

/// In metres.
const EARTH_RADIUS: f64 = 6_372_797.560_856;
const DEGREE: f64 = PI / 180.0;

/// In degrees, and within the square of the Mercator projection.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    pub fn new(longitude: f64, latitude: f64) -> Option<Self> {
        (LONGITUDE.holds(longitude) && LATITUDE.holds(latitude))
            .then_some(Self { longitude, latitude })
    }

    /// The centre of the cell that a score names. Any score names some place.
    #[inline]
    pub fn of_score(score: f64) -> Self {
        Cell::of_score(score).centre()
    }

    #[inline]
    pub fn score(self) -> f64 {
        Cell::around(self, FINEST).bits() as f64
    }

    /// The standard geohash, whose latitudes reach the poles. Its last letter is padding.
    pub fn geohash(self) -> [u8; 11] {
        const LETTERS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let y = Axis(90.0).index(self.latitude, FINEST);
        let bits = Cell { y, ..Cell::around(self, FINEST) }.bits();
        std::array::from_fn(|at| match at {
            10 => b'0',
            _ => LETTERS[(bits >> (47 - 5 * at)) as usize % 32],
        })
    }

    /// Metres along a great circle.
    pub fn distance(self, other: Self) -> f64 {
        self.distance_with(self.latitude_cosine() * other.latitude_cosine(), other)
    }

    #[inline]
    fn latitude_cosine(self) -> f64 {
        (self.latitude * DEGREE).cos()
    }

    /// The haversine formula, given the product of the cosines of both latitudes.
    #[inline]
    fn distance_with(self, cosines: f64, other: Self) -> f64 {
        let half_sine = |from: f64, to: f64| ((to * DEGREE - from * DEGREE) / 2.0).sin();
        let across = half_sine(self.longitude, other.longitude);
        if across == 0.0 {
            return self.meridian_distance(other);
        }
        let along = half_sine(self.latitude, other.latitude);
        let haversine = along * along + cosines * across * across;
        2.0 * EARTH_RADIUS * haversine.sqrt().min(1.0).asin()
    }

    #[inline]
    fn meridian_distance(self, other: Self) -> f64 {
        EARTH_RADIUS * (other.latitude * DEGREE - self.latitude * DEGREE).abs()
    }
}
