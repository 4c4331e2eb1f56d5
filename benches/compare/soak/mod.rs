//! A long mixed load on Ruddle alone, to show whether memory and descriptors stay flat.

mod traffic;

use std::path;
use std::thread;
use std::time::{Duration, Instant};

use crate::lineup::{evicted_keys, info_number, key_count};
use crate::options::Options;
use crate::report::{self, Table};
use crate::support::process::Server;
use crate::{Listed, host};
use traffic::Traffic;

const MAXMEMORY: &str = "256mb";
const TICK: Duration = Duration::from_millis(20);
const SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
const SAVE_INTERVAL: Duration = Duration::from_secs(20);
const PRINT_INTERVAL: Duration = Duration::from_secs(60);

const COLUMNS: [&str; 7] =
    ["Resident MB", "Used MB", "Descriptors", "Keys", "Evictions", "Saves", "Rewrites"];
/// The first columns are levels, and the others count from the start.
const LEVELS: usize = 4;
type Sample = [f64; COLUMNS.len()];

pub struct Row;

pub const ROWS: &[Row] = &[Row];

impl Listed for Row {
    fn name(&self) -> &'static str {
        "soak"
    }

    fn describe(&self) -> String {
        "a mixed load on Ruddle alone, with eviction, the log and snapshots, for --minutes".into()
    }
}

fn table() -> Table {
    Table::new().columns(COLUMNS, 11)
}

pub fn print_header(options: &Options) {
    let legend = format!(
        "{:?} of a mixed load at a fixed rate, with `maxmemory {MAXMEMORY}`, `allkeys-lru`, the \
         default log and a BGSAVE every {SAVE_INTERVAL:?}. The medians are of a sample a second.",
        options.soak_length,
    );
    table().print_header("Soak", &legend);
}

pub fn run(options: &Options) {
    let program = path::absolute(&options.ruddle).expect("resolve --ruddle");
    let settings = ["--maxmemory", MAXMEMORY, "--maxmemory-policy", "allkeys-lru"];
    let server = Server::start_on_disk(program, &settings);
    let mut traffic = Traffic::new(&server);
    let start = Instant::now();
    let [mut sampling, mut saving, mut printing] = [SAMPLE_INTERVAL, SAVE_INTERVAL, PRINT_INTERVAL]
        .map(|interval| Timer { interval, next: start + interval });
    let (mut samples, mut due) = (Vec::new(), start);
    while start.elapsed() < options.soak_length {
        traffic.tick();
        // Time that was lost is not made up for, which would take a burst.
        due = Instant::now().max(due + TICK);
        thread::sleep(due.saturating_duration_since(Instant::now()));
        if sampling.is_due() {
            samples.push(sample(&server));
        }
        if printing.is_due() {
            print(&format!("minute {}", start.elapsed().as_secs() / 60), &sample(&server));
        }
        if saving.is_due() {
            save(&server);
        }
    }
    let tenth = samples.len() / 10;
    assert!(tenth > 0, "the run is too short to have tenths");
    print_medians("median of the second tenth", &samples[tenth..2 * tenth]);
    print_medians("median of the last tenth", &samples[samples.len() - tenth..]);
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "\nThe server ran {} and used {:.1}% of a core, and the load {:.1}%.",
        report::rate(info_number(&server, "stats", "total_commands_processed") as f64 / seconds),
        host::cpu_time(server.pid()).as_secs_f64() / seconds * 100.0,
        host::cpu_time(std::process::id()).as_secs_f64() / seconds * 100.0,
    );
}

struct Timer {
    interval: Duration,
    next: Instant,
}

impl Timer {
    fn is_due(&mut self) -> bool {
        let is_due = Instant::now() >= self.next;
        self.next += self.interval * u32::from(is_due);
        is_due
    }
}

fn save(server: &Server) {
    let mut connection = server.connect();
    // A slow disk may still be busy with the last one.
    if connection.info("persistence")["rdb_bgsave_in_progress"] == "0" {
        let reply = connection.say("BGSAVE SCHEDULE");
        assert!(!reply.is_error(), "BGSAVE answered {reply:?}");
    }
}

fn sample(server: &Server) -> Sample {
    let files = server.connect().info("persistence");
    for field in ["rdb_last_bgsave_status", "aof_last_write_status", "aof_last_bgrewrite_status"] {
        assert_eq!(files[field], "ok", "{field}");
    }
    [
        host::resident_bytes(server.pid()) as f64 / 1e6,
        info_number(server, "memory", "used_memory") as f64 / 1e6,
        host::descriptors(server.pid()) as f64,
        key_count(server) as f64,
        evicted_keys(server) as f64,
        files["rdb_saves"].parse().expect("a count"),
        files["aof_rewrites"].parse().expect("a count"),
    ]
}

fn print_medians(name: &str, samples: &[Sample]) {
    let median = |column| report::median(samples.iter().map(|sample| sample[column]).collect());
    print(name, &(0..LEVELS).map(median).collect::<Vec<_>>());
}

fn print(name: &str, figures: &[f64]) {
    let cell = |(figure, title): (&f64, &str)| {
        format!("{figure:.decimals$}", decimals = usize::from(title.ends_with("MB")))
    };
    table().print_row(name, figures.iter().zip(COLUMNS).map(cell));
}
