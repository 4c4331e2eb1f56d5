//! The longest that a client waits while a server does a large job in many small steps.

use std::cell::OnceCell;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use hdrhistogram::Histogram;

use crate::Listed;
use crate::lineup::{Lineup, evicted_keys, info_number, key_count};
use crate::load::{Endpoint, Generator, Pool, Until, watch};
use crate::options::Options;
use crate::report::{self, Table};
use crate::support::process::Server;
use crate::support::wire::{Connection, Reply};

const TARGET: Duration = Duration::from_millis(5);
/// The writer has one pipeline in flight, so a PING waits for at most this many writes.
const DEPTH: usize = 128;
/// Rows that free memory go on this long, while the allocator returns it to the kernel. So does
/// the idle row.
const AFTERMATH: Duration = Duration::from_secs(5);
/// One new key is written at the limit for this many that the server holds.
const KEYS_PER_NEW_KEY: u64 = 5;

pub struct Row {
    name: &'static str,
    job: Job,
    description: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Job {
    Idle,
    Growth,
    WritesAtLimit,
    Flush,
    HalvedLimit,
    Expiry,
}

const fn row(name: &'static str, job: Job, description: &'static str) -> Row {
    Row { name, job, description }
}

/// Growth and writes at the limit leave a full server to the next row.
pub const ROWS: &[Row] = &[
    row("stalls/idle", Job::Idle, "an empty server, for the noise of the machine"),
    row("stalls/growth", Job::Growth, "SET of new keys, up to --stall-keys"),
    row("stalls/eviction/writes", Job::WritesAtLimit, "SET of new keys at maxmemory"),
    row("stalls/flushall", Job::Flush, "FLUSHALL ASYNC"),
    row("stalls/eviction/halved", Job::HalvedLimit, "maxmemory set to half of what is in use"),
    row("stalls/expiry", Job::Expiry, "all keys expire in the same millisecond"),
];

fn table() -> Table {
    Table::new().columns(["Server", "Longest", "99.9%", "Pings", "Watched", "Target", "Result"], 8)
}

pub fn print_header(options: &Options) {
    let legend = format!(
        "The waits of a client that pings without pause, in one run at {} keys. The idle row is \
         what the machine itself adds.",
        options.stall_keys,
    );
    table().print_header("Stalls", &legend);
}

pub struct Runner<'a> {
    lineup: &'a Lineup,
    options: &'a Options,
    keys: u64,
    filling: OnceCell<Pool>,
    /// By contestant.
    full: Vec<Option<Server>>,
}

impl<'a> Runner<'a> {
    pub fn new(lineup: &'a Lineup, options: &'a Options) -> Runner<'a> {
        let full = lineup.names().map(|_| None).collect();
        Runner { lineup, options, keys: options.stall_keys.get(), filling: OnceCell::new(), full }
    }

    pub fn run(&mut self, row: &Row) {
        for (index, name) in self.lineup.names().enumerate() {
            if !self.lineup.is_ruddle(index) && !self.options.stalls_of_peers {
                continue;
            }
            let Waits { waits, watched } = self.measure(row.job, index);
            let times =
                [waits.max(), waits.value_at_quantile(0.999)].map(|time| report::time(time as f64));
            let mut cells = [&[name][..], &times].concat();
            cells.extend([waits.len().to_string(), report::time(watched.as_nanos() as f64)]);
            if row.job != Job::Idle && self.lineup.is_ruddle(index) {
                let margin = TARGET.as_nanos() as f64 / waits.max() as f64;
                cells.extend([format!("{TARGET:?}"), report::verdict(Some(margin), 1.0).into()]);
            }
            table().print_row(row.name, cells);
        }
    }

    fn measure(&mut self, job: Job, index: usize) -> Waits {
        let keys = self.keys;
        let server = match job {
            Job::Idle | Job::Growth | Job::Expiry => self.lineup.start(index, &[]),
            _ => self.full[index].take().unwrap_or_else(|| {
                let server = self.lineup.start(index, &[]);
                send(&server, self.filling());
                server
            }),
        };
        let waits = match job {
            Job::Idle => Waits::until(&server, None, |_| true),
            Job::Growth => {
                let waits = Waits::during(&server, self.filling());
                assert_eq!(key_count(&server), keys);
                waits
            }
            Job::WritesAtLimit => write_at_limit(&server, keys.div_ceil(KEYS_PER_NEW_KEY)),
            Job::Flush => Waits::until(&server, Some("FLUSHALL ASYNC"), |connection| {
                connection.info("memory")["lazyfree_pending_objects"] == "0"
            }),
            Job::HalvedLimit => {
                let limit = info_number(&server, "memory", "used_memory") / 2;
                let waits = Waits::until(&server, Some(&limit_to(limit)), |connection| {
                    // Buffers come and go, and nothing is evicted for them until the next write.
                    let used = connection.info("memory")["used_memory"].parse::<u64>();
                    used.expect("used_memory is a number") <= limit + limit / 50
                });
                assert!(evicted_keys(&server) > keys / 3, "too few keys were evicted");
                waits
            }
            Job::Expiry => expire_all(&server, keys),
        };
        if matches!(job, Job::Growth | Job::WritesAtLimit) {
            self.full[index] = Some(server);
        }
        waits
    }

    fn filling(&self) -> &Pool {
        self.filling.get_or_init(|| Pool::exact("SET key:{seq} {bytes:32}", DEPTH, self.keys))
    }
}

struct Waits {
    waits: Histogram<u64>,
    watched: Duration,
}

impl Waits {
    fn during(server: &Server, writes: &Pool) -> Waits {
        let start = Instant::now();
        Waits { waits: watch(server, Some(writes), || true), watched: start.elapsed() }
    }

    /// From `request` to the end of the aftermath, which starts once the job `is_done`.
    fn until(
        server: &Server,
        mut request: Option<&str>,
        is_done: impl Fn(&mut Connection) -> bool,
    ) -> Waits {
        let (mut connection, mut done_at, start) = (server.connect(), None, Instant::now());
        let waits = watch(server, None, || {
            if let Some(request) = request.take() {
                assert_eq!(connection.say(request), Reply::ok());
            } else if done_at.is_none() && is_done(&mut connection) {
                done_at = Some(Instant::now());
            }
            done_at.is_some_and(|done_at| done_at.elapsed() >= AFTERMATH)
        });
        Waits { waits, watched: start.elapsed() }
    }
}

fn write_at_limit(server: &Server, new_keys: u64) -> Waits {
    let writes = Pool::exact("SET new:{seq} {bytes:32}", DEPTH, new_keys);
    let set_limit = |bytes| assert_eq!(server.connect().say(&limit_to(bytes)), Reply::ok());
    set_limit(info_number(server, "memory", "used_memory"));
    let waits = Waits::during(server, &writes);
    assert!(evicted_keys(server) > new_keys / 2, "too few keys were evicted");
    set_limit(0);
    waits
}

/// The deadline must be in the requests, and must not come before the last is answered. So a trial
/// with a tenth of the keys tells how long it takes to encode and send them.
fn expire_all(server: &Server, keys: u64) -> Waits {
    let fill = |keys, deadline: SystemTime| {
        let time = deadline.duration_since(UNIX_EPOCH).expect("it is after 1970").as_millis();
        send(
            server,
            &Pool::exact(&format!("SET key:{{seq}} {{bytes:32}} PXAT {time}"), DEPTH, keys),
        );
    };
    let start = Instant::now();
    fill(keys.div_ceil(10), SystemTime::now() + Duration::from_secs(3600));
    let deadline = SystemTime::now() + start.elapsed() * 24 + Duration::from_secs(5);
    fill(keys, deadline);
    let left =
        deadline.duration_since(SystemTime::now()).expect("the keys are in before they expire");
    std::thread::sleep(left.saturating_sub(Duration::from_millis(100)));
    let waits =
        Waits::until(server, None, |connection| connection.say("DBSIZE").integer() == Some(0));
    assert_eq!(info_number(server, "stats", "expired_keys"), keys);
    waits
}

fn limit_to(bytes: u64) -> String {
    format!("CONFIG SET maxmemory-policy allkeys-lru maxmemory {bytes}")
}

fn send(server: &Server, pool: &Pool) {
    Generator::connect(&Endpoint::plain(server), 4, pool).run(Until::PoolEnd);
}

impl Listed for Row {
    fn name(&self) -> &'static str {
        self.name
    }

    fn describe(&self) -> String {
        format!("PING without pause: {}", self.description)
    }
}
