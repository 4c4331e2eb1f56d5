//! An engine that a test drives by hand.

use std::cell::Cell;
use std::ffi::OsString;

use ruddle::commands::{CpuTime, Engine, Host, MemoryUse, Services, TABLE};
use ruddle::engine::{ClientSlot, Clock, Counter, Peer, Turn};
use ruddle::resp::Input;
use ruddle::text::words;

use crate::support::wire::{self, Reply};

/// Where the clock starts, in Unix milliseconds.
pub const START_MS: i64 = 1_800_000_000_000;

pub struct FakeClock {
    now_us: Cell<i64>,
    /// How far each reading moves it.
    pub step_us: i64,
}

thread_local! {
    /// The counter, and how far each reading moves it: as far as the clock that was read last.
    static COUNTER_NS: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
}

impl Clock for FakeClock {
    fn now_us(&self) -> i64 {
        COUNTER_NS.set((COUNTER_NS.get().0, self.step_us as u64 * 1000));
        self.now_us.replace(self.now_us.get() + self.step_us)
    }

    fn counter(&self) -> Counter {
        Counter::of_nanoseconds(|| {
            let (now, step) = COUNTER_NS.get();
            COUNTER_NS.set((now + step, step));
            now
        })
    }
}

#[derive(Default)]
struct FakeHost {
    steady_us: Cell<i64>,
}

impl Host for FakeHost {
    fn memory(&self) -> MemoryUse {
        MemoryUse::default()
    }

    fn purge_memory(&self) {}

    fn cpu(&self) -> CpuTime {
        CpuTime::default()
    }

    /// Each reading takes a millisecond.
    fn steady_us(&self) -> i64 {
        self.steady_us.replace(self.steady_us.get() + 1000)
    }

    fn fill_secret(&self, bytes: &mut [u8]) -> Result<(), String> {
        bytes.fill(0xa5);
        Ok(())
    }

    fn lazy_frees(&self) -> (u64, u64) {
        (0, 0)
    }

    fn reset_lazy_frees(&self) {}

    fn fit_clients(&self, config: &ruddle::config::Config) -> usize {
        config.maxclients
    }
}

pub struct Harness {
    pub engine: Engine,
    pub clock: FakeClock,
    /// The client that requests come from.
    pub client: ClientSlot,
}

impl Harness {
    pub fn new() -> Self {
        Self::configured("")
    }

    /// `settings` are as on the command line: `--requirepass secret`.
    pub fn configured(settings: &str) -> Self {
        let arguments: Vec<OsString> = settings.split_whitespace().map(Into::into).collect();
        let config = ruddle::config::load(&arguments).unwrap().config;
        let services = Services::new(Box::new(FakeHost::default()), START_MS, [7; 20]);
        let table = TABLE.renamed(&config.renames).unwrap();
        let mut engine = Engine::new(config, table, services, 1);
        ruddle::commands::set_up_users(&mut engine).unwrap();
        let clock = FakeClock { now_us: Cell::new(START_MS * 1000), step_us: 0 };
        let client = engine.connect(local_peer(50_000), &clock).unwrap();
        Self { engine, clock, client }
    }

    /// Another client, which `self.client` can be set to.
    pub fn connect(&mut self) -> ClientSlot {
        let port = 50_000 + self.engine.clients.len();
        self.engine.connect(local_peer(port), &self.clock).unwrap()
    }

    pub fn advance_ms(&mut self, millis: i64) {
        self.clock.now_us.set(self.clock.now_us.get() + millis * 1000);
    }

    /// One whole run of the cron.
    pub fn tick(&mut self) {
        self.engine.tick(&self.clock);
        while self.engine.expire_slice(&self.clock) {}
    }

    /// Runs raw bytes, and returns all that was answered.
    pub fn send(&mut self, bytes: &[u8]) -> Vec<Reply> {
        let (mut input, mut output) = (Input::default(), Vec::new());
        input.feed(bytes);
        loop {
            let turn = self.engine.run(self.client, &mut input, &self.clock);
            output.extend(self.engine.clients[self.client].output.take_bytes());
            if matches!(turn, Turn::NeedsInput | Turn::Waiting | Turn::Finished) {
                break;
            }
        }
        read_all(&output)
    }

    /// Runs a client's commands, which semicolons separate, and gives what it [`Self::heard`].
    pub fn say(&mut self, client: ClientSlot, commands: &str) -> String {
        let home = std::mem::replace(&mut self.client, client);
        let replies = self.send((commands.replace(';', "\r\n") + "\r\n").as_bytes());
        self.client = home;
        render_all(&replies)
    }

    /// The replies that wait for a client, as [`render`] writes them, with semicolons between.
    pub fn heard(&mut self, client: ClientSlot) -> String {
        render_all(&read_all(&self.engine.clients[client].output.take_bytes()))
    }

    pub fn start_logging(&mut self) {
        self.engine.propagate_to(ruddle::engine::Targets::LOG, true);
    }

    /// The commands propagated since the last call, as [`render`] writes them.
    pub fn propagated(&mut self) -> Vec<String> {
        read_all(&self.engine.propagation.log.stream.take_bytes()).iter().map(render).collect()
    }

    #[track_caller]
    pub fn request(&mut self, request: &[impl AsRef<[u8]>]) -> Reply {
        let mut bytes = Vec::new();
        wire::encode(request, &mut bytes);
        let [reply] = self.send(&bytes).try_into().expect("exactly one reply");
        reply
    }

    /// Runs a line, quoted as for redis-cli.
    #[track_caller]
    pub fn call(&mut self, line: &str) -> Reply {
        self.request(&words::split(line.as_bytes()).unwrap())
    }

    /// Runs each line and compares its reply, as [`render`] writes it.
    #[track_caller]
    pub fn check(&mut self, script: &[(&str, &str)]) {
        for (line, expected) in script {
            assert_eq!(render(&self.call(line)), *expected, "{line}");
        }
    }
}

pub fn read_all(mut bytes: &[u8]) -> Vec<Reply> {
    std::iter::from_fn(|| (!bytes.is_empty()).then(|| Reply::read(&mut bytes).unwrap())).collect()
}

fn render_all(replies: &[Reply]) -> String {
    replies.iter().map(render).collect::<Vec<_>>().join("; ")
}

fn local_peer(port: usize) -> Peer {
    Peer {
        address: format!("127.0.0.1:{port}"),
        local_address: "127.0.0.1:6379".into(),
        is_local: true,
        ..Peer::default()
    }
}

/// A short spelling: `+OK`, `-ERR text`, `:1`, `,1.5`, `nil`, `text`, and `[a b]` for any aggregate.
pub fn render(reply: &Reply) -> String {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let list = |items: Vec<String>| format!("[{}]", items.join(" "));
    match reply {
        Reply::Simple(bytes) => format!("+{}", text(bytes)),
        Reply::Error(bytes) => format!("-{}", text(bytes)),
        Reply::Integer(number) => format!(":{number}"),
        Reply::Double(bytes) => format!(",{}", text(bytes)),
        Reply::Boolean(value) => value.to_string(),
        Reply::Bulk(bytes) | Reply::Verbatim(bytes) | Reply::BigNumber(bytes) => text(bytes),
        Reply::Null | Reply::NullBulk | Reply::NullArray => "nil".into(),
        Reply::Array(items) | Reply::Set(items) | Reply::Push(items) => {
            list(items.iter().map(render).collect())
        }
        Reply::Map(pairs) => {
            list(pairs.iter().flat_map(|(key, value)| [render(key), render(value)]).collect())
        }
    }
}
