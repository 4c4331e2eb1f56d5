//! The grids that halve the map again and again. Each cell is one range of scores.

use super::Point;

/// The level of the cells that scores name.
pub const FINEST: u32 = 26;
pub const LONGITUDE: Axis = Axis(180.0);
pub const LATITUDE: Axis = Axis(85.051_128_78);

/// The coordinates up to some number of degrees on either side of zero.
#[derive(Clone, Copy)]
pub struct Axis(pub f64);

impl Axis {
    pub fn holds(self, degrees: f64) -> bool {
        degrees.abs() <= self.0
    }

    /// The very end of the axis falls one past the last cell, as it does in Redis.
    #[inline]
    pub fn index(self, degrees: f64, level: u32) -> u32 {
        ((degrees + self.0) / (2.0 * self.0) * f64::from(1 << level)) as u32
    }

    /// Where a cell begins.
    #[inline]
    pub fn edge(self, index: u32, level: u32) -> f64 {
        f64::from(index) / f64::from(1 << level) * (2.0 * self.0) - self.0
    }

    #[inline]
    fn middle(self, index: u32, level: u32) -> f64 {
        let ends = self.edge(index, level) + self.edge(index.wrapping_add(1), level);
        (ends / 2.0).clamp(-self.0, self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub x: u32,
    pub y: u32,
    pub level: u32,
}

impl Cell {
    #[inline]
    pub fn around(point: Point, level: u32) -> Self {
        let x = LONGITUDE.index(point.longitude, level);
        Self { x, y: LATITUDE.index(point.latitude, level), level }
    }

    #[inline]
    pub fn of_score(score: f64) -> Self {
        let bits = if score < 0.0 { score as i64 as u64 } else { score as u64 };
        Self { x: even_bits(bits >> 1), y: even_bits(bits), level: FINEST }
    }

    #[inline]
    pub fn bits(self) -> u64 {
        spread(self.x) << 1 | spread(self.y)
    }

    #[inline]
    pub fn centre(self) -> Point {
        Point {
            longitude: LONGITUDE.middle(self.x, self.level),
            latitude: LATITUDE.middle(self.y, self.level),
        }
    }

    /// Its first score, and the first one beyond it.
    pub fn scores(self) -> [f64; 2] {
        [self.bits(), self.bits() + 1].map(|bits| (bits << (2 * (FINEST - self.level))) as f64)
    }

    /// The cell so many to the east and north. Both axes wrap around.
    pub fn moved(self, east: i32, north: i32) -> Self {
        let step = |index: u32, by| match by {
            0 => index,
            _ => index.wrapping_add_signed(by) % (1 << self.level),
        };
        Self { x: step(self.x, east), y: step(self.y, north), ..self }
    }

    /// In the order of their scores.
    pub fn quarters(self) -> [Self; 4] {
        [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(x, y)| Self {
            x: 2 * self.x + x,
            y: 2 * self.y + y,
            level: self.level + 1,
        })
    }
}

/// Entry `n` keeps every other group of `2^n` bits.
const MASKS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

#[inline]
fn spread(index: u32) -> u64 {
    (0..5).rfold(index.into(), |bits: u64, n| (bits | bits << (1 << n)) & MASKS[n])
}

#[inline]
fn even_bits(bits: u64) -> u32 {
    (0..5).fold(bits & MASKS[0], |bits, n| (bits | bits >> (1 << n)) & MASKS[n + 1]) as u32
}
