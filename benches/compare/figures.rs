//! The figures of a run, and the file that carries them from one run to the next.
//!
//! A line holds a row's name and the figures of Ruddle, Redis and Valkey, separated by tabs.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::lineup::Contestant;
use crate::options::Options;

/// By contestant. NaN stands for one that did not take part.
pub type Line = [f64; 3];

pub struct Figures {
    file: Option<PathBuf>,
    lines: Mutex<BTreeMap<String, Line>>,
}

impl Figures {
    pub fn open(options: &Options) -> Figures {
        let text = options.figures.as_ref().map(|path| match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound && !options.saved => String::new(),
            result => result.unwrap_or_else(|e| panic!("cannot read {}: {e}", path.display())),
        });
        let parse = |line| parse(line).unwrap_or_else(|| panic!("{line:?} is not a row's figures"));
        let lines = text.iter().flat_map(|text| text.lines()).map(parse).collect();
        Figures { file: options.figures.clone(), lines: Mutex::new(lines) }
    }

    /// Writes the file each time, so that a run that is cut short loses nothing.
    pub fn record(&self, row: &str, figures: impl Iterator<Item = (Contestant, f64)>) {
        let mut line = [f64::NAN; 3];
        figures.for_each(|(contestant, figure)| line[contestant as usize] = figure);
        self.lines.lock().expect("no holder panics").insert(row.to_owned(), line);
        if let Some(path) = &self.file {
            let lines = self.lines().into_iter();
            let text: String =
                lines.map(|(row, [a, b, c])| format!("{row}\t{a}\t{b}\t{c}\n")).collect();
            fs::write(path, text)
                .unwrap_or_else(|e| panic!("cannot write {}: {e}", path.display()));
        }
    }

    pub fn lines(&self) -> BTreeMap<String, Line> {
        self.lines.lock().expect("no holder panics").clone()
    }
}

fn parse(line: &str) -> Option<(String, Line)> {
    let (row, figures) = line.split_once('\t')?;
    let figures: Option<Vec<f64>> = figures.split('\t').map(|text| text.parse().ok()).collect();
    Some((row.to_owned(), figures?.try_into().ok()?))
}
