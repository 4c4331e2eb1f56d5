//! An area whose sides are straight on a map of longitudes and latitudes.

use super::{Area, DEGREE, EARTH_RADIUS, Point, Shape};

/// The corners, in order.
#[derive(Clone, Debug)]
pub struct Polygon(pub Vec<Point>);

impl Polygon {
    /// A circle that holds it, around the point that Valkey measures distances from: the direction
    /// of the sum of the corners, as seen from the centre of the earth.
    pub fn enclosure(&self) -> Area {
        let [x, y, z] = self.0.iter().fold([0.0; 3], |[x, y, z], corner| {
            let (east, north) = (corner.longitude * DEGREE, corner.latitude * DEGREE);
            [x + north.cos() * east.cos(), y + north.cos() * east.sin(), z + north.sin()]
        });
        let centre = Point {
            longitude: y.atan2(x) / DEGREE,
            latitude: z.atan2((x * x + y * y).sqrt()) / DEGREE,
        };
        // No point is further than a walk along a meridian and then along a parallel.
        let walk = |corner: &Point| {
            (corner.longitude - centre.longitude).abs() + (corner.latitude - centre.latitude).abs()
        };
        let degrees = self.0.iter().map(walk).fold(0.0, f64::max);
        Area { centre, shape: Shape::Circle { radius: degrees * DEGREE * EARTH_RADIUS } }
    }

    /// Whether a line from the point to the east crosses an odd number of sides.
    pub fn contains(&self, Point { longitude, latitude }: Point) -> bool {
        let sides = self.0.iter().zip(self.0.last().into_iter().chain(&self.0));
        let crossed = sides.filter(|(a, b)| {
            let (across, along) = (b.longitude - a.longitude, b.latitude - a.latitude);
            (a.latitude > latitude) != (b.latitude > latitude)
                && longitude < across * (latitude - a.latitude) / along + a.longitude
        });
        crossed.count() % 2 == 1
    }
}
