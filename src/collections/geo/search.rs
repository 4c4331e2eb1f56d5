//! Finding the members in a circle or box.
//!
//! Unsorted results come in the order of up to nine cells, so those are the ones that Redis picks.
//! They cover far more than the area. A window of grid indexes discards most of that, a quarter of
//! a cell or a member at a time, before any trigonometry.

use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use smallvec::SmallVec;

use super::cell::{Cell, FINEST, LATITUDE, LONGITUDE};
use super::{DEGREE, EARTH_RADIUS, Point};
use crate::collections::sorted_set::{Cut, NameCut, SortedSetView};

/// Steps to the east and north, in the order of the results.
const NEIGHBOURS: [(i32, i32); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];
/// Half the width of the Mercator projection, in metres.
const HALF_MAP: f64 = 20_037_726.37;
/// Up to this many members are quicker to look through than to divide.
const FEW: usize = 128;
const GRID: u32 = 1 << FINEST;

/// In metres.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Circle { radius: f64 },
    Box { half_width: f64, half_height: f64 },
}

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub centre: Point,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug)]
pub struct Hit<'a> {
    pub member: &'a [u8],
    pub score: f64,
    /// In metres.
    pub distance: f64,
}

impl Area {
    /// The first `limit` members that lie in the area.
    pub fn search(self, set: SortedSetView<'_>, limit: usize) -> Vec<Hit<'_>> {
        let (window, cosine) = (Window::of(self), self.centre.latitude_cosine());
        let mut search = Search { area: self, window, cosine, set, limit, hits: Vec::new() };
        for cell in self.cells().into_iter().filter(|&cell| window.meets(cell)) {
            let [start, end] = cell.scores().map(|score| search.rank_at(score));
            search.visit(cell, start..end);
        }
        search.hits
    }

    /// How far it reaches to the east and to the north, as angles at the centre of the earth.
    fn reach(self) -> [f64; 2] {
        let metres = match self.shape {
            Shape::Circle { radius } => [radius, radius],
            Shape::Box { half_width, half_height } => [half_width, half_height],
        };
        metres.map(|metres| metres / EARTH_RADIUS)
    }

    /// The level at which a cell is about as large as the area.
    fn level(self) -> u32 {
        let radius = match self.shape {
            Shape::Circle { radius } => radius,
            Shape::Box { half_width: x, half_height: y } => (x * x + y * y).sqrt(),
        };
        let sizes = std::iter::successors(Some(radius), |size| Some(size * 2.0));
        let doublings = sizes.take(FINEST as usize + 3).take_while(|&size| size < HALF_MAP).count();
        // Cells narrow towards the poles.
        let polar = [66.0, 80.0].iter().filter(|&&from| self.centre.latitude.abs() > from).count();
        (doublings.saturating_sub(1 + polar) as u32).clamp(1, FINEST)
    }

    fn cells(self) -> SmallVec<[Cell; 9]> {
        let (Point { longitude, latitude }, [across, along]) = (self.centre, self.reach());
        let (south, north) = (latitude - along / DEGREE, latitude + along / DEGREE);
        let poleward = if latitude < 0.0 { south } else { north };
        let half_span = across / (poleward * DEGREE).cos() / DEGREE;
        let (west, east) = (longitude - half_span, longitude + half_span);

        let mut middle = Cell::around(self.centre, self.level());
        let (first, last, level) = (middle.moved(-1, -1), middle.moved(1, 1), middle.level);
        let falls_short = LONGITUDE.edge(first.x, level) > west
            || LATITUDE.edge(first.y, level) > south
            || LONGITUDE.edge(last.x + 1, level) < east
            || LATITUDE.edge(last.y + 1, level) < north;
        if falls_short && level > 1 {
            middle = Cell::around(self.centre, level - 1);
        }

        let Cell { x, y, level } = middle;
        let is_beyond = |(to_east, to_north): (i32, i32)| {
            (to_east < 0 && LONGITUDE.edge(x, level) < west)
                || (to_east > 0 && LONGITUDE.edge(x + 1, level) > east)
                || (to_north < 0 && LATITUDE.edge(y, level) < south)
                || (to_north > 0 && LATITUDE.edge(y + 1, level) > north)
        };
        let mut cells = SmallVec::new();
        for step in NEIGHBOURS.into_iter().filter(|&step| level == 1 || !is_beyond(step)) {
            let cell = middle.moved(step.0, step.1);
            if !cells.contains(&cell) {
                cells.push(cell);
            }
        }
        cells
    }
}

/// Indexes of the finest grid, outside which nothing is in the area.
#[derive(Clone, Copy)]
struct Window {
    /// Columns wrap around at the date line.
    west: u32,
    width: u32,
    south: u32,
    north: u32,
}

impl Window {
    fn of(area: Area) -> Self {
        /// In cells. It outweighs every rounding error.
        const MARGIN: u32 = 4;
        let (Point { latitude, .. }, [across, along]) = (area.centre, area.reach());
        // Longitudes are closest together at the latitude that is nearest to a pole.
        let poleward = (latitude.abs() * DEGREE + along).min(LATITUDE.0 * DEGREE);
        let sine = (across / 2.0).min(FRAC_PI_2).sin() / poleward.cos();
        let half_span = if sine < 0.99 { 2.0 * sine.asin() / DEGREE } else { 180.0 };
        let columns = (half_span / 360.0 * f64::from(GRID)) as u32 + MARGIN;
        let row = |degrees| LATITUDE.index(degrees, FINEST).min(GRID);
        Self {
            west: Cell::around(area.centre, FINEST).x.wrapping_sub(columns),
            width: 2 * columns,
            south: row(latitude - along / DEGREE).saturating_sub(MARGIN),
            north: row(latitude + along / DEGREE) + MARGIN,
        }
    }

    #[inline(always)]
    fn meets(self, cell: Cell) -> bool {
        let shift = FINEST - cell.level;
        let rest = (1 << shift) - 1;
        // Whatever lies past the end of an axis reads as its end.
        let (x, y) = ((cell.x << shift).min(GRID), (cell.y << shift).min(GRID));
        ((x + rest).wrapping_sub(self.west) % GRID <= self.width + rest)
            & (y + rest >= self.south)
            & (y <= self.north)
    }
}

struct Search<'a> {
    area: Area,
    window: Window,
    /// Of the centre's latitude.
    cosine: f64,
    set: SortedSetView<'a>,
    limit: usize,
    hits: Vec<Hit<'a>>,
}

impl Search<'_> {
    fn rank_at(&self, score: f64) -> usize {
        self.set.rank_at(Cut { score, ties: NameCut::Start })
    }

    /// `ranks` are those of the members in `cell`.
    fn visit(&mut self, cell: Cell, ranks: Range<usize>) {
        if ranks.is_empty() || self.hits.len() == self.limit {
            return;
        }
        if ranks.len() <= FEW || cell.level == FINEST || self.set.is_walked() {
            return self.look_through(ranks);
        }
        let mut start = ranks.start;
        for quarter in cell.quarters() {
            let [_, beyond] = quarter.scores();
            let end = if beyond == cell.scores()[1] { ranks.end } else { self.rank_at(beyond) };
            if self.window.meets(quarter) {
                self.visit(quarter, start..end);
            }
            start = end;
        }
    }

    fn look_through(&mut self, ranks: Range<usize>) {
        for (member, score) in self.set.range(ranks) {
            let cell = Cell::of_score(score);
            if self.window.meets(cell)
                && let Some(distance) = self.distance_inside(cell.centre())
            {
                self.hits.push(Hit { member, score, distance });
                if self.hits.len() == self.limit {
                    return;
                }
            }
        }
    }

    /// The distance from the centre to a point, if that is in the area.
    #[inline]
    fn distance_inside(&self, point: Point) -> Option<f64> {
        let (centre, cosine) = (self.area.centre, point.latitude_cosine());
        let distance = || centre.distance_with(self.cosine * cosine, point);
        match self.area.shape {
            Shape::Circle { radius } => Some(distance()).filter(|&distance| distance <= radius),
            Shape::Box { half_width, half_height } => {
                let abreast = Point { longitude: centre.longitude, ..point };
                let is_inside = point.meridian_distance(centre) <= half_height
                    && point.distance_with(cosine * cosine, abreast) <= half_width;
                is_inside.then(distance)
            }
        }
    }
}
