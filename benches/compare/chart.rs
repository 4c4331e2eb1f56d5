//! The README's chart: speed and memory of a few rows, as SVG.
//!
//! It has no background, and its colours are mid-tones, so that it suits light and dark pages.

use std::fs;
use std::path::Path;

use crate::figures::{Figures, Line};
use crate::report;

/// A row's name and its label.
type Entry = (&'static str, &'static str);

const SPEED: [Entry; 5] = [
    ("strings/get/p1", "GET, one at a time"),
    ("strings/get/p64", "GET, pipelined"),
    ("strings/set/p64", "SET, pipelined"),
    ("hashes/hset/small/p64", "HSET, pipelined"),
    ("zsets/zadd/p64", "ZADD, pipelined"),
];
const MEMORY: [Entry; 5] = [
    ("memory/string", "String"),
    ("memory/string-ttl", "String with a TTL"),
    ("memory/small-hash", "Hash of 10 fields"),
    ("memory/set-member", "Set member"),
    ("memory/zset-member", "Sorted set member"),
];

const SERVERS: [(&str, &str); 3] =
    [("Ruddle", "#d9532c"), ("Redis", "#4c86c6"), ("Valkey", "#8c959f")];
const TEXT_COLOUR: &str = "#757e88";
const PANEL_WIDTH: usize = 400;
const LABEL_WIDTH: usize = 128;
const LONGEST_BAR: f64 = 195.0;
const BAR_PITCH: usize = 13;
const ENTRY_PITCH: usize = 50;
const FIRST_ENTRY: usize = 48;
const LEGEND: usize = FIRST_ENTRY + SPEED.len() * ENTRY_PITCH + 4;

pub fn rows() -> impl Iterator<Item = &'static str> {
    SPEED.iter().chain(&MEMORY).map(|(row, _)| *row)
}

/// Fails unless every row has a figure for every server.
pub fn write(figures: &Figures, path: &Path) -> Result<(), String> {
    let lines = figures.lines();
    let is_whole = |line: &Line| line.iter().all(|&figure| figure.is_finite() && figure > 0.0);
    let missing: Vec<&str> = rows().filter(|&row| !lines.get(row).is_some_and(is_whole)).collect();
    if !missing.is_empty() {
        return Err(format!(
            "The chart needs all three servers' figures for {}.",
            missing.join(", ")
        ));
    }
    let lined = |entries: [Entry; 5]| entries.map(|(row, label)| (label, lines[row]));
    let (width, height) = (2 * PANEL_WIDTH, LEGEND + 18);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="sans-serif" font-size="12" fill="{TEXT_COLOUR}">
<title>Speed and memory of Ruddle, Redis and Valkey</title>
"#
    );
    let titles = ["Commands a second on one core", "More is better; each group has its own scale"];
    svg += &panel(0, titles, &lined(SPEED), report::rate);
    let titles = ["Bytes per item beyond its data", "Less is better; each group has its own scale"];
    svg += &panel(PANEL_WIDTH, titles, &lined(MEMORY), |bytes| format!("{bytes:.0} B"));
    for (index, (name, colour)) in SERVERS.into_iter().enumerate() {
        let x = PANEL_WIDTH - 120 + 80 * index;
        svg += &(bar(x, LEGEND, 11.0, colour) + &text(x + 16, LEGEND + 10, "", name));
    }
    fs::write(path, svg + "</svg>\n")
        .map_err(|error| format!("Cannot write {}: {error}.", path.display()))
}

fn panel(
    left: usize,
    titles: [&str; 2],
    entries: &[(&str, Line)],
    show: fn(f64) -> String,
) -> String {
    let mut svg = text(left + 4, 16, r#" font-size="14" font-weight="bold""#, titles[0]);
    svg += &text(left + 4, 33, "", titles[1]);
    for (index, (label, line)) in entries.iter().enumerate() {
        let (x, top) = (left + LABEL_WIDTH, FIRST_ENTRY + index * ENTRY_PITCH);
        svg += &text(x - 8, top + BAR_PITCH + 10, r#" text-anchor="end""#, label);
        let largest = line.iter().copied().fold(0.0, f64::max);
        for (place, (&figure, (_, colour))) in line.iter().zip(SERVERS).enumerate() {
            let (y, length) = (top + place * BAR_PITCH, LONGEST_BAR * figure / largest);
            svg += &bar(x, y, length, colour);
            svg += &text(x + length as usize + 5, y + 10, r#" font-size="11""#, &show(figure));
        }
    }
    svg
}

fn bar(x: usize, y: usize, length: f64, colour: &str) -> String {
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{length:.0}\" height=\"11\" fill=\"{colour}\"/>\n")
}

fn text(x: usize, y: usize, attributes: &str, words: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\"{attributes}>{words}</text>\n")
}
