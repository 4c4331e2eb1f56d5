//! Whether a command's cost grows faster than Redis documents.
//!
//! Each row is measured on two servers, one with a hundred times what the other has. The rows are
//! the sweep's, and those of `dimensions` for what the sweep holds fixed.

mod bounds;
mod dimensions;

use std::time::Duration;

use crate::Listed;
use crate::lineup::Lineup;
use crate::load::Pool;
use crate::report::{self, Table};
use crate::support::wire::Connection;
use crate::sweep::families::REDUCTION;
use crate::sweep::{self, Loaded, Requests, Sample};
use bounds::Bound;
use dimensions::DIMENSIONS;

/// The same work takes up to about this many times as long once its data has left the caches.
const CACHE_ALLOWANCE: f64 = 8.0;
/// Of CPU time. It dwarfs that of a round trip.
const ROUND: Duration = Duration::from_millis(1);
const MORE_ROUNDS: usize = 2;
const TOO_SLOW_TO_REPEAT: Duration = Duration::from_millis(50);
const FIRST_PIPELINED_STEPS: u64 = 16;
const CROWD: u64 = 5_000;

pub struct Row {
    /// At the full size.
    measured: sweep::Row,
    bound: Bound,
    allowance: f64,
    crowd: Option<&'static str>,
}

pub fn rows(sweep: &[sweep::Row]) -> Vec<Row> {
    let row = |row: sweep::Row, bound, allowance, crowd| {
        let name = format!("growth/{}/{}", row.case.name(), row.shape.name).leak();
        Row { measured: sweep::Row { name, ..row }, bound, allowance, crowd }
    };
    // Commands on small collections find their keys as those on strings do.
    let is_telling = |row: &&sweep::Row| {
        let is_twin =
            |other: &sweep::Row| other.shape.is_large() && std::ptr::eq(other.case, row.case);
        row.shape.is_large() || row.shape.name == "small-strings" || !sweep.iter().any(is_twin)
    };
    let swept = sweep
        .iter()
        .filter(is_telling)
        .map(|&swept| row(swept, bounds::of(swept.case, &swept.shape), CACHE_ALLOWANCE, None));
    let others = DIMENSIONS.iter().flat_map(|dimension| {
        dimension.cases.iter().map(move |(bound, case)| {
            let shape = dimension.shape;
            let depth = case.depth(&shape).expect("each case of a dimension has a row");
            row(
                sweep::Row { name: "", case, shape, depth },
                *bound,
                dimension.allowance,
                dimension.crowd,
            )
        })
    });
    swept.chain(others).collect()
}

fn table() -> Table {
    Table::new().columns(["1x", "100x", "Growth", "Documented", "Allowed", "Result"], 10)
}

pub fn print_header(lineup: &Lineup) {
    let legend = format!(
        "The CPU time of a command on {}, at one size and at {REDUCTION} times that. The size is \
         the value's for a large shape, the number of keys for a small one, and otherwise what the \
         row's name says. Allowed is the growth that Redis documents for it, times up to \
         {CACHE_ALLOWANCE} for cache misses. A star allows linear growth, which Redis has \
         there too.",
        lineup.names().next().expect("a server takes part"),
    );
    table().print_header("Growth", &legend);
}

pub struct Runner<'a> {
    lineup: &'a Lineup,
    /// Reduced and full. Left by the previous row, unless it failed.
    stages: Option<[Stage; 2]>,
    judged: usize,
    over: Vec<&'static str>,
}

/// A server with one size of a row's data.
struct Stage {
    loaded: Loaded,
    _crowd: Vec<Connection>,
}

impl<'a> Runner<'a> {
    pub fn new(lineup: &'a Lineup) -> Runner<'a> {
        Runner { lineup, stages: None, judged: 0, over: Vec::new() }
    }

    pub fn run(&mut self, row: &Row) {
        let (name, shape) = (row.name(), row.measured.shape);
        let kept = self.stages.take().filter(|[_, full]| full.loaded.shape.name == shape.name);
        let mut stages = kept.unwrap_or_else(|| {
            [(shape.reduced(), CROWD / REDUCTION), (shape, CROWD)].map(|(shape, crowd)| {
                let start = |index| self.lineup.start(index, &["--enable-debug-command", "local"]);
                Stage::new(Loaded::new(shape, 1, start), row.crowd, crowd)
            })
        });
        if sweep::knows(&stages[0].loaded.servers[0], row.measured.case) {
            let allowed = row.bound.growth() * row.allowance;
            let mut measure = || stages.each_mut().map(|stage| stage.cost(row));
            let [mut small, mut large] = measure();
            // Work that an earlier row left to the cron does not come back; growth does.
            if large / small > allowed {
                [small, large] = measure();
            }
            let is_within = large / small <= allowed;
            self.judged += 1;
            self.over.extend((!is_within).then_some(name));
            let cells = [
                report::time(small * 1e9),
                report::time(large * 1e9),
                format!("{:.1}", large / small),
                row.bound.notation().into(),
                allowed.to_string(),
                if is_within { "within" } else { "over" }.into(),
            ];
            table().print_row(name, cells);
        }
        self.stages = Some(stages);
    }

    pub fn summarize(&self) {
        if self.judged > 0 {
            println!("\n- Over what is allowed: {} of {} rows.", self.over.len(), self.judged);
            self.over.iter().for_each(|name| println!("  - {name}"));
        }
    }
}

impl Stage {
    fn new(loaded: Loaded, crowd: Option<&str>, size: u64) -> Stage {
        let gather = |template| {
            let requests = Pool::exact(template, 1, size);
            let join = |index| {
                // The answer to the PING comes once the request behind it has run or blocked.
                let mut connection = loaded.servers[0].connect();
                connection.queue(&["PING"]);
                connection.queue_bytes(requests.pipeline(index).parts[0]);
                assert!(!connection.receive().expect("join the crowd").is_error());
                connection
            };
            (0..requests.pipelines()).map(join).collect()
        };
        Stage { _crowd: crowd.map(gather).unwrap_or_default(), loaded }
    }

    /// The CPU time of one operation, in seconds.
    fn cost(&mut self, row: &Row) -> f64 {
        let Loaded { shape, servers, digest, next_step } = &mut self.loaded;
        let (row, servers) = (sweep::Row { shape: *shape, ..row.measured }, [&servers[0]]);
        let mut requests = Requests::new(&row, &servers, digest, next_step);
        // Both sizes get the smaller one's limit, so that round trips weigh the same in both.
        let limit = row.case.max_steps(&shape.reduced());
        let mut steps = if row.depth == 1 { 1 } else { FIRST_PIPELINED_STEPS.min(limit) };
        let mut samples = loop {
            let samples = requests.run(steps, 1, 1).remove(0);
            if samples[0].cpu >= ROUND || steps == limit {
                break samples;
            }
            let shortfall = ROUND.div_duration_f64(samples[0].cpu);
            steps = limit.min((steps as f64 * shortfall * 2.0) as u64);
        };
        if samples[0].cpu < TOO_SLOW_TO_REPEAT {
            samples.append(&mut requests.run(steps, MORE_ROUNDS, 1)[0]);
        }
        report::median(
            samples.iter().map(|sample: &Sample| sample.per_cpu_second.recip()).collect(),
        )
    }
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.measured.name
    }

    fn describe(&self) -> String {
        format!("{}: {}", self.bound.notation(), self.measured.describe())
    }
}
