//! The sweep: every data command, on small and on large values.
//!
//! All servers get the same steps. Only a row's own command is timed, and not the commands around
//! it that keep the data as it was.

pub mod families;
mod round;
mod summary;

pub use round::{Requests, Sample};
pub use summary::summarize;

use crate::Listed;
use crate::lineup::{Lineup, interleave};
use crate::load::Filling;
use crate::options::Options;
use crate::report::{self, Table};
use crate::support::process::Server;
use families::{Case, FAMILIES, LIBRARY, SCRIPT, Shape};

const CONNECTIONS: usize = 50;
const MAX_ROUNDS: usize = 3;
/// Few short rounds cannot tell which side of 1 a row is on. Below this ratio it is measured
/// afresh with five times as many, and only those count.
const CLEAR_LEAD: f64 = 1.25;
const REPEAT_FACTOR: usize = 5;
/// A round of the sweep is this much shorter than `--seconds`.
const SHORTER: u32 = 20;
/// A single command that takes this many rounds' time is measured once.
const TOO_SLOW_TO_REPEAT: u32 = 5;
const PROBE_GROWTH: u64 = 8;
/// With fewer in a round, a pipelined row would time little but round trips.
const MIN_PIPELINES: u64 = 8;

#[derive(Clone, Copy)]
pub struct Row {
    pub name: &'static str,
    pub case: &'static Case,
    pub shape: Shape,
    pub depth: usize,
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for family in FAMILIES {
        for &shape in family.shapes {
            for case in family.cases.iter().copied().flatten() {
                let Some(depth) = case.depth(&shape) else { continue };
                let name = format!("sweep/{}/{}/p{depth}", case.name(), shape.name).leak();
                rows.push(Row { name, case, shape, depth });
            }
        }
    }
    rows
}

fn table(lineup: &Lineup) -> Table {
    Table::new().columns(lineup.names(), 10).columns(["Speed", "CPU", "Steps"], 6)
}

pub fn print_header(lineup: &Lineup) {
    let legend = "Operations a second, and how many times better Ruddle is than the better peer in \
        those and in CPU time. A server that lacks the command has no figure. Steps is how many \
        times a round sends the row's request.";
    table(lineup).print_header("Sweep", legend);
}

pub struct Runner<'a> {
    lineup: &'a Lineup,
    options: &'a Options,
    /// Left by the previous row, unless it failed.
    loaded: Option<Loaded>,
}

pub struct Loaded {
    pub shape: Shape,
    pub servers: Vec<Server>,
    /// The digest of `SCRIPT`.
    pub digest: String,
    /// Steps are numbered across rows, so that no round finds its keys in the CPU's caches.
    pub next_step: u64,
}

impl<'a> Runner<'a> {
    pub fn new(lineup: &'a Lineup, options: &'a Options) -> Runner<'a> {
        Runner { lineup, options, loaded: None }
    }

    pub fn run(&mut self, row: &Row) {
        let lineup = self.lineup;
        let loaded = self.loaded.take().filter(|loaded| loaded.shape.name == row.shape.name);
        let mut loaded = loaded.unwrap_or_else(|| {
            Loaded::new(row.shape, lineup.count(), |index| lineup.start(index, &[]))
        });
        let able: Vec<usize> =
            (0..lineup.count()).filter(|&index| knows(&loaded.servers[index], row.case)).collect();
        let (steps, samples) = self.measure(row, &mut loaded, &able);
        self.loaded = Some(loaded);

        let medians = |figure: fn(&Sample) -> f64| {
            let mut medians = vec![f64::NAN; lineup.count()];
            for (&index, rounds) in able.iter().zip(&samples) {
                medians[index] = report::median(rounds.iter().map(figure).collect());
            }
            medians
        };
        let (rates, per_cpu) =
            (medians(|sample| sample.rate), medians(|sample| sample.per_cpu_second));
        let ratios = [&rates, &per_cpu].map(|figures| lineup.times_higher(figures.iter().copied()));
        let ratios = ratios.map(|ratio| report::ratio(ratio.filter(|ratio| !ratio.is_nan())));
        let cells = rates.iter().map(|&rate| summary::rate(rate)).chain(ratios);
        table(lineup).print_row(row.name, cells.chain([steps.to_string()]));
        lineup.record(row.name, rates);
    }

    /// Returns the steps in a round, and the samples of each server in `able`.
    fn measure(&self, row: &Row, loaded: &mut Loaded, able: &[usize]) -> (u64, Vec<Vec<Sample>>) {
        let Loaded { servers, digest, next_step, .. } = loaded;
        let servers: Vec<&Server> = able.iter().map(|&index| &servers[index]).collect();
        let mut requests = Requests::new(row, &servers, digest, next_step);
        let (length, limit) = (self.options.round_length / SHORTER, row.case.max_steps(&row.shape));

        // Growing probes warm the servers up, and find how many steps the slowest does in a round.
        let least = if row.depth == 1 { 1 } else { row.depth as u64 * MIN_PIPELINES };
        let (mut steps, mut was_telling) = (1, false);
        let connections = if row.depth == 1 { 1 } else { CONNECTIONS };
        let mut rounds = self.options.rounds.get().min(MAX_ROUNDS);
        let (steps, samples) = loop {
            let samples = requests.run(steps, 1, 1);
            let slowest = samples.iter().flatten().map(|sample| sample.cost).max();
            let Some(slowest) = slowest else { return (0, samples) };
            if row.depth == 1 && steps == 1 && slowest > length * TOO_SLOW_TO_REPEAT {
                rounds = 1;
                break (steps, samples);
            }
            let fitting =
                ((steps as f64 * length.div_duration_f64(slowest)) as u64).clamp(1, limit);
            // A few steps say more about the round trip than about the command, and one slow
            // probe may be a change of encoding or a hiccup.
            let telling = if steps < least {
                length * TOO_SLOW_TO_REPEAT
            } else {
                length / PROBE_GROWTH as u32
            };
            let is_telling = slowest > telling;
            if steps == limit || is_telling && (was_telling || row.depth == 1) {
                let steps = fitting.max(steps.min(least));
                break (steps, requests.run(steps, rounds, connections));
            }
            if !is_telling {
                steps = limit.min(steps * PROBE_GROWTH);
            }
            was_telling = is_telling;
        };
        let rates = samples.iter().map(|it| report::median(it.iter().map(|it| it.rate).collect()));
        match self.lineup.times_higher(rates) {
            Some(..CLEAR_LEAD) => (steps, requests.run(steps, rounds * REPEAT_FACTOR, connections)),
            _ => (steps, samples),
        }
    }
}

impl Loaded {
    pub fn new(shape: Shape, servers: usize, start: impl Fn(usize) -> Server) -> Loaded {
        let filling = |(template, steps): (String, u64)| Filling::new(&template, steps);
        let fillings: Vec<Filling> = shape.fillings().map(filling).collect();
        let mut digest = String::new();
        let servers = interleave(servers, 1, |index| {
            let server = start(index);
            fillings.iter().for_each(|filling| filling.send_to(&server));
            let mut connection = server.connect();
            let reply = connection.call(&["FUNCTION", "LOAD", LIBRARY]);
            assert!(!reply.is_error(), "FUNCTION LOAD got {reply:?}");
            digest = connection.call(&["SCRIPT", "LOAD", SCRIPT]).text().expect("a digest").into();
            server
        });
        Loaded { shape, servers: servers.into_iter().flatten().collect(), digest, next_step: 0 }
    }
}

pub fn knows(server: &Server, case: &Case) -> bool {
    let reply = server.connect().call(&["COMMAND", "INFO", &case.command()]);
    !reply.items().expect("COMMAND INFO gives a list")[0].is_null()
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        let Case { before, request, after, .. } = self.case;
        let untimed = |when, template: &Option<&str>| {
            template.map_or_else(String::new, |template| format!(" ({when}: {template})"))
        };
        let (before, after) = (untimed("before", before), untimed("after", after));
        self.shape.expand(&format!("{request}{before}{after}"))
    }
}
