//! The arguments of the commands that search.

use super::{parse_point, parse_unit};
use crate::collections::geo::{Point, Polygon, Shape};
use crate::collections::sorted_set::SortedSetView;
use crate::collections::table::Key;
use crate::commands::prelude::*;
use crate::engine::{Options, quoted};
use crate::text::float;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Radius { by_member: bool, may_store: bool },
    Search,
    SearchStore,
}

#[derive(Default)]
pub struct Query {
    pub centre: Point,
    /// With the length of its unit. It may be left unread if the key is missing.
    pub shape: Option<(Shape, f64)>,
    /// It lies within the shape. Only a log or stream from Valkey has one.
    pub polygon: Option<Polygon>,
    pub descending: Option<bool>,
    pub count: Option<usize>,
    pub takes_any: bool,
    pub with_distance: bool,
    pub with_score: bool,
    pub with_point: bool,
    /// The index of the key to store at.
    pub destination: Option<usize>,
    pub stores_distance: bool,
    by_member: Option<bool>,
}

impl Query {
    pub fn parse(
        args: &Args<'_>,
        form: Form,
        set: Option<SortedSetView<'_>>,
        is_replaying: bool,
    ) -> CmdResult<Self> {
        let mut query = Self::default();
        let mut options = args.options(2);
        match form {
            Form::Radius { by_member: true, .. } if set.is_none() => options = args.options(5),
            Form::Radius { by_member, .. } => {
                query.read_centre(&mut options, by_member, set)?;
                query.read_circle(&mut options)?;
            }
            Form::Search => {}
            Form::SearchStore => (options, query.destination) = (args.options(3), Some(1)),
        }
        let is_search = !matches!(form, Form::Radius { .. });
        let may_store = matches!(form, Form::Radius { may_store: true, .. });
        while let Some(keyword) = options.keyword() {
            let is_box = query.shape.map(|(shape, _)| matches!(shape, Shape::Box { .. }));
            match (&*keyword, options.remaining()) {
                (b"WITHDIST", _) => query.with_distance = true,
                (b"WITHHASH", _) => query.with_score = true,
                (b"WITHCOORD", _) => query.with_point = true,
                (b"ANY", _) => query.takes_any = true,
                (b"ASC", _) => query.descending = Some(false),
                (b"DESC", _) => query.descending = Some(true),
                (b"COUNT", _) => match options.int()? {
                    count @ 1.. => query.count = Some(count as usize),
                    _ => return Err(CmdError::GeoCountNotPositive),
                },
                (b"STORE" | b"STOREDIST", _) if may_store => {
                    query.destination = Some(options.position());
                    query.stores_distance = &*keyword == b"STOREDIST";
                    options.value()?;
                }
                (b"STOREDIST", _) if form == Form::SearchStore => query.stores_distance = true,
                (b"FROMMEMBER", _) if is_search && query.by_member != Some(false) => {
                    query.read_centre(&mut options, true, set)?;
                }
                (b"FROMLONLAT", _) if is_search && query.by_member != Some(true) => {
                    query.read_centre(&mut options, false, set)?;
                }
                (b"BYRADIUS", 2..) if is_search && is_box != Some(true) => {
                    query.read_circle(&mut options)?;
                }
                (b"BYBOX", 3..) if is_search && is_box != Some(false) => {
                    query.read_box(&mut options)?;
                }
                (b"BYPOLYGON", _) if is_search && is_replaying => {
                    query.read_polygon(&mut options)?
                }
                _ => return Err(CmdError::Syntax),
            }
        }
        // Which places Valkey came upon first cannot be told.
        if query.polygon.is_some() && query.takes_any {
            return Err(CmdError::Syntax);
        }
        if query.destination.is_some() && query.extras() > 0 {
            let subject = if is_search { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            Err(CmdError::StoreWithExtras(subject))
        } else if is_search && query.by_member.is_none() {
            Err(CmdError::NoCentre(quoted(args.word(0))))
        } else if is_search && query.shape.is_none() {
            Err(CmdError::NoShape(quoted(args.word(0))))
        } else if query.takes_any && query.count.is_none() {
            Err(CmdError::AnyWithoutCount)
        } else {
            Ok(query)
        }
    }

    /// How many things the reply gives beside each name.
    pub fn extras(&self) -> usize {
        [self.with_distance, self.with_score, self.with_point].into_iter().map(usize::from).sum()
    }

    fn read_centre(
        &mut self,
        options: &mut Options<'_>,
        by_member: bool,
        set: Option<SortedSetView<'_>>,
    ) -> CmdResult {
        self.by_member = Some(by_member);
        let first = options.value()?;
        if !by_member {
            self.centre = parse_point(first, options.value()?)?;
        } else if let Some(set) = set {
            self.centre = Point::of_score(set.score(Key::new(first)).ok_or(CmdError::NoSuchPlace)?);
        }
        Ok(())
    }

    fn read_circle(&mut self, options: &mut Options<'_>) -> CmdResult {
        let radius = read_length(options, "radius")?;
        if radius < 0.0 {
            return Err(CmdError::NegativeLength("radius"));
        }
        let unit = parse_unit(options.value()?)?;
        self.shape = Some((Shape::Circle { radius: radius * unit }, unit));
        Ok(())
    }

    fn read_polygon(&mut self, options: &mut Options<'_>) -> CmdResult {
        let corners = (0..options.int()?).map(|_| parse_point(options.value()?, options.value()?));
        let polygon = Polygon(corners.collect::<CmdResult<_>>()?);
        let area = polygon.enclosure();
        (self.centre, self.shape) = (area.centre, Some((area.shape, 1.0)));
        (self.polygon, self.by_member) = (Some(polygon), Some(false));
        Ok(())
    }

    fn read_box(&mut self, options: &mut Options<'_>) -> CmdResult {
        let sides = [read_length(options, "width")?, read_length(options, "height")?];
        if sides.iter().any(|&side| side < 0.0) {
            return Err(CmdError::NegativeLength("height or width"));
        }
        let unit = parse_unit(options.value()?)?;
        let [half_width, half_height] = sides.map(|side| side / 2.0 * unit);
        self.shape = Some((Shape::Box { half_width, half_height }, unit));
        Ok(())
    }
}

fn read_length(options: &mut Options<'_>, name: &'static str) -> CmdResult<f64> {
    float::parse(options.value()?).ok_or(CmdError::LengthNotFloat(name))
}
