//! Geo commands, which keep places in sorted sets.

mod places;
mod query;
mod search;

use super::prelude::*;
use crate::collections::geo::Point;
use crate::engine::Keyword;
use crate::text::float;

pub const FAMILIES: &[Family] =
    &[Family { group: "geo", commands: &[places::COMMANDS, search::COMMANDS] }];

const READ_FIRST: KeySpec = KeySpec::at(1, KeyFlags::READ);

fn parse_point(longitude: &[u8], latitude: &[u8]) -> CmdResult<Point> {
    let Some((longitude, latitude)) = float::parse(longitude).zip(float::parse(latitude)) else {
        return Err(CmdError::NotFloat);
    };
    Point::new(longitude, latitude)
        .ok_or_else(|| CmdError::OffTheMap(format!("{longitude:.6},{latitude:.6}").into()))
}

/// The length of a unit in metres.
fn parse_unit(word: &[u8]) -> CmdResult<f64> {
    match &*Keyword::of(word) {
        b"M" => Ok(1.0),
        b"KM" => Ok(1000.0),
        b"FT" => Ok(0.3048),
        b"MI" => Ok(1609.34),
        _ => Err(CmdError::BadUnit),
    }
}

fn reply_point(reply: &mut Output, point: Point) {
    reply.array(2);
    reply.double(point.longitude);
    reply.double(point.latitude);
}

/// A string with four decimals, in both protocols.
fn reply_distance(reply: &mut Output, distance: f64) {
    const SCALE: u64 = 10_000;
    let scaled = (distance * SCALE as f64).round_ties_even() as u64;
    let (mut whole, mut fraction) = (itoa::Buffer::new(), itoa::Buffer::new());
    let whole = whole.format(scaled / SCALE).as_bytes();
    // A leading one keeps the zeros, and leaves room for the point.
    let fraction = fraction.format(SCALE + scaled % SCALE).as_bytes();
    let (mut text, len) = ([0; 24], whole.len() + fraction.len());
    text[..whole.len()].copy_from_slice(whole);
    text[whole.len()..len].copy_from_slice(fraction);
    text[whole.len()] = b'.';
    reply.bulk(&text[..len]);
}
