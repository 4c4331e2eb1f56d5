//! Markdown tables that line up in a terminal although they are printed a row at a time.

pub const NAME_WIDTH: usize = 44;

/// The first column names the row, and the others are aligned to the right.
pub struct Table {
    columns: Vec<(String, usize)>,
}

impl Table {
    pub fn new() -> Table {
        Table { columns: Vec::new() }
    }

    pub fn columns<T: ToString>(
        mut self,
        titles: impl IntoIterator<Item = T>,
        width: usize,
    ) -> Table {
        self.columns.extend(titles.into_iter().map(|title| (title.to_string(), width)));
        self
    }

    pub fn print_header(&self, title: &str, legend: &str) {
        println!("\n## {title}\n\n{legend}\n");
        self.print_row("Row", self.columns.iter().map(|(title, _)| title.clone()));
        let rules = self.columns.iter().map(|(_, width)| "-".repeat(width - 1) + ":");
        self.print_row(&"-".repeat(NAME_WIDTH), rules);
    }

    /// Columns past the last cell stay empty.
    pub fn print_row(&self, name: &str, cells: impl IntoIterator<Item = String>) {
        let mut cells = cells.into_iter();
        let mut line = format!("| {name:NAME_WIDTH$} |");
        for &(_, width) in &self.columns {
            line += &format!(" {:>width$} |", cells.next().unwrap_or_default());
        }
        println!("{line}");
    }
}

/// Rounds down, so that a ratio just short of its target never prints as the target.
pub fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or_else(String::new, |ratio| format!("{:.2}", (ratio * 100.0).floor() / 100.0))
}

pub fn verdict(ratio: Option<f64>, target: f64) -> &'static str {
    ratio.map_or("", |ratio| if ratio >= target { "met" } else { "missed" })
}

/// The cells for the ratio and, if there is a target, for that and the verdict.
pub fn judged(times: Option<f64>, target: Option<f64>) -> impl Iterator<Item = String> {
    let judged = target.map(|target| [target.to_string(), verdict(times, target).into()]);
    [ratio(times)].into_iter().chain(judged.into_iter().flatten())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// Three significant digits and a metric prefix.
pub fn rate(per_second: f64) -> String {
    match per_second {
        1e6.. => significant(per_second / 1e6) + "M/s",
        1e3.. => significant(per_second / 1e3) + "k/s",
        _ => significant(per_second) + "/s",
    }
}

pub fn time(nanoseconds: f64) -> String {
    match nanoseconds {
        1e9.. => significant(nanoseconds / 1e9) + " s",
        1e6.. => significant(nanoseconds / 1e6) + " ms",
        1e3.. => significant(nanoseconds / 1e3) + " us",
        _ => significant(nanoseconds) + " ns",
    }
}

fn significant(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}
