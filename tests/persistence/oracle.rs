//! Drives a rig with several clients, and checks at every operation on the disk that a crash just
//! then would leave a state of the history, and none older than what replies have promised.

use std::collections::{HashMap, VecDeque};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use ruddle::config::Fsync;

use crate::disk::{Files, Image, Loss, SimulatedDisk};
use crate::harness::START_MS;
use crate::rig::{CLIENTS, Rig, Task, recover};
use crate::support::contents::{Data, all_data};

const LOSSES: [Loss; 4] = [Loss::All, Loss::Names, Loss::Suffix, Loss::Zeros];
/// One in this many restarts is itself cut at every operation.
const NESTING_PERIOD: u32 = 16;

/// `#` stands for a number that is new each time.
const WRITES: [&str; 16] = [
    "SET a #",
    "SET b #",
    "SET brief # PX 150",
    "SET lasting # PX 2500",
    "APPEND brief #",
    "INCR count",
    "RPUSH list #",
    "LPOP list",
    "HINCRBY hash field 1",
    "ZINCRBY ranks # one",
    "DEL b",
    "MOVE a 3",
    "COPY list copy REPLACE",
    "SWAPDB 0 1",
    "FLUSHDB",
    "DEL nothing",
];

/// An instant at which to crash. The numbers are indexes into the history.
#[derive(Clone)]
struct Moment {
    label: String,
    image: Image,
    promised: Promised,
    latest: usize,
}

/// The oldest states that a restart may find.
#[derive(Clone, Copy, Default)]
struct Promised {
    after_kill: usize,
    after_power_cut: usize,
}

#[derive(Default)]
struct Client {
    unanswered: VecDeque<String>,
    /// Once its pipeline has run: the state after it, and whether the log was in force before it.
    ran: Option<(usize, bool)>,
    last_write: usize,
}

pub struct Oracle {
    pub rig: Rig,
    /// Only operations with these numbers are crashed at.
    pub watched: std::ops::Range<usize>,
    pub errors: Vec<String>,
    settings: String,
    context: String,
    rng: SmallRng,
    history: Vec<Data>,
    promised: Promised,
    /// The log is on, and INFO has said that its first base is written.
    is_logging: bool,
    clients: [Client; CLIENTS],
    recent: VecDeque<Moment>,
    /// What a start finds in given files, at the present time.
    found: HashMap<Files, Result<Data, String>>,
}

impl Oracle {
    /// `data` is what the disk holds. An error is that of start-up.
    pub fn start(
        disk: &SimulatedDisk,
        data: &Data,
        settings: &str,
        seed: u64,
        context: &str,
    ) -> Result<Self, String> {
        disk.take_record();
        let mut oracle = Self {
            rig: Rig::boot(disk, settings, START_MS, seed)?,
            watched: 0..usize::MAX,
            errors: Vec::new(),
            settings: settings.into(),
            context: format!("{context}, {settings:?}, seed {seed}"),
            rng: SmallRng::seed_from_u64(seed),
            history: vec![data.clone()],
            promised: Promised::default(),
            is_logging: false,
            clients: Default::default(),
            recent: VecDeque::new(),
            found: HashMap::new(),
        };
        assert_eq!(oracle.rig.data(), *data, "{}", oracle.context);
        oracle.greet();
        Ok(oracle)
    }

    fn greet(&mut self) {
        self.is_logging = self.rig.h.engine.config().appendonly;
        self.clients = Default::default();
        self.send(1, "SELECT 1");
    }

    fn latest(&self) -> usize {
        self.history.len() - 1
    }

    fn moment(&self, label: String, image: Image) -> Moment {
        Moment { label, image, promised: self.promised, latest: self.latest() }
    }

    fn promise(&mut self, state: usize, is_synced: bool) {
        let Promised { after_kill, after_power_cut } = &mut self.promised;
        *after_kill = state.max(*after_kill);
        if is_synced {
            *after_power_cut = state.max(*after_power_cut);
        }
    }

    fn step(&mut self) -> bool {
        let task = self.rig.step();
        for (operation, image) in self.rig.disk.take_record() {
            let moment = self.moment(format!("before {operation:?}"), image);
            if self.watched.contains(&operation.number) {
                self.check(&moment, true);
            }
            self.recent.push_front(moment);
            self.recent.truncate(8);
        }
        if let Some(Task::Client(id)) = task {
            if self.clients[id].ran.is_none() && self.rig.has_run_all(id) {
                self.history.push(self.rig.data());
                self.clients[id].ran = Some((self.latest(), self.is_logging));
            }
            for reply in self.rig.take_replies(id) {
                self.take_reply(id, reply);
            }
        }
        let is_idle = |field| self.rig.info(field) == "0";
        self.is_logging = self.rig.h.engine.config().appendonly
            && (self.is_logging
                || (is_idle("aof_rewrite_in_progress") && is_idle("aof_rewrite_scheduled")));
        task.is_some()
    }

    fn take_reply(&mut self, id: usize, reply: String) {
        let client = &mut self.clients[id];
        let (command, (state, was_logging)) =
            (client.unanswered.pop_front().unwrap(), client.ran.unwrap());
        let always = self.rig.h.engine.config().appendfsync == Fsync::Always;
        match command.split(' ').next().unwrap() {
            "GET" => assert!(!reply.starts_with('-'), "{}: a read got {reply}", self.context),
            _ if reply.starts_with('-') => self.errors.push(reply),
            "SAVE" => self.promise(state, true),
            "WAITAOF" if reply == "[:1 :0]" => {
                let last_write = client.last_write;
                self.promise(last_write, true);
            }
            "WAITAOF" | "BGSAVE" | "BGREWRITEAOF" | "CONFIG" | "SELECT" => {}
            _ => {
                client.last_write = state;
                if was_logging {
                    self.promise(state, always);
                }
            }
        }
    }

    fn check(&mut self, moment: &Moment, may_nest: bool) {
        for loss in LOSSES.map(Some).into_iter().chain([None]) {
            let crashed = self.crash(moment, loss);
            self.identify(&crashed);
            if may_nest && self.rng.random_ratio(1, NESTING_PERIOD) {
                let disk = SimulatedDisk::from_image(crashed.image.clone());
                disk.take_record();
                let seed = self.rng.random();
                Rig::boot(&disk, &self.settings, self.rig.now(), seed).unwrap().settle();
                for (operation, image) in disk.take_record() {
                    let label = format!("{}, then before {operation:?}", crashed.label);
                    self.check(&Moment { label, image, ..crashed }, false);
                }
            }
        }
    }

    /// Cuts the power or, without a `loss`, kills the process.
    fn crash(&mut self, moment: &Moment, loss: Option<Loss>) -> Moment {
        let mut crashed = moment.clone();
        crashed.label += &format!(" losing {loss:?}");
        if let Some(loss) = loss {
            crashed.image = moment.image.after_power_cut(loss, &mut self.rng);
        }
        if loss.is_some() || moment.image.has_hole_in_log() {
            crashed.promised.after_kill = crashed.promised.after_power_cut;
        }
        crashed
    }

    /// The latest state that a start from the crashed disk finds.
    fn identify(&mut self, crashed: &Moment) -> usize {
        let (now, context) = (self.rig.now(), &self.context);
        let found = self.found.entry(crashed.image.files()).or_insert_with_key(|files| {
            let recovered = recover(&SimulatedDisk::holding(files), &self.settings, now, 0);
            recovered.map(|mut recovered| all_data(&mut recovered.keyspace))
        });
        let is_alive = |(_, (deadline, _)): &(_, &(Option<i64>, _))| {
            deadline.is_none_or(|deadline| deadline > now)
        };
        let allowed = crashed.promised.after_kill..=crashed.latest;
        let state = found.as_ref().ok().and_then(|found| {
            self.history[..=crashed.latest]
                .iter()
                .rposition(|state| state.iter().filter(is_alive).eq(found.iter().filter(is_alive)))
        });
        state.filter(|state| allowed.contains(state)).unwrap_or_else(|| {
            panic!(
                "{context}: a crash {} left state {state:?}, not one of {allowed:?}\n{:?}\n{:?}",
                crashed.label,
                found.as_ref().err(),
                crashed.image.files().keys(),
            )
        })
    }

    pub fn settle(&mut self) {
        while self.step() {}
    }

    /// Does nothing if the client is still waiting. A pipeline may end in any command, and has
    /// only writes before that, so that no snapshot starts in the middle of it.
    pub fn send(&mut self, id: usize, commands: &str) {
        let client = &mut self.clients[id];
        if client.unanswered.is_empty() {
            (client.unanswered, client.ran) =
                (commands.split("; ").map(Into::into).collect(), None);
            self.rig.feed(id, commands);
        }
    }

    fn writes(&mut self, count: usize) -> String {
        let write = |_| {
            let number = self.rng.random_range(1..1_000_000).to_string();
            WRITES.choose(&mut self.rng).unwrap().replace('#', &number)
        };
        (0..count).map(write).collect::<Vec<_>>().join("; ")
    }

    /// Sends a few writes and reads, and leaves some of the work undone.
    pub fn traffic(&mut self) {
        for _ in 0..3 {
            let commands = match self.rng.random_range(0..4) {
                0 => "GET brief".into(),
                count => self.writes(count),
            };
            let id = self.rng.random_range(0..CLIENTS);
            self.send(id, &commands);
            for _ in 0..self.rng.random_range(0..8) {
                self.step();
            }
        }
    }

    /// Sends `command` from the first client that is free, sometimes behind a write.
    pub fn order(&mut self, command: &str) {
        let id = loop {
            match self.clients.iter().position(|client| client.unanswered.is_empty()) {
                Some(id) => break id,
                None if self.step() => {}
                None => self.tick_after(100),
            }
        };
        let lead = if self.rng.random() { self.writes(1) + "; " } else { String::new() };
        self.send(id, &(lead + command));
        while self.clients[id].ran.is_none() && self.step() {}
    }

    pub fn tick_after(&mut self, millis: i64) {
        self.rig.tick_after(millis);
        self.found.clear();
    }

    /// Lets a second pass, in which `everysec` syncs.
    pub fn rest(&mut self) {
        self.settle();
        self.tick_after(1000);
        self.settle();
        let syncs = self.rig.h.engine.config().appendfsync != Fsync::Never;
        if syncs && self.is_logging && self.rig.info("aof_last_write_status") == "ok" {
            self.promise(self.promised.after_kill, true);
        }
    }

    /// Goes back a few operations, crashes there, and starts again.
    pub fn crash_and_restart(&mut self, loss: Option<Loss>) {
        self.recent.push_front(self.moment("now".into(), self.rig.disk.image()));
        let moment = self.recent[self.rng.random_range(0..self.recent.len())].clone();
        let crashed = self.crash(&moment, loss);
        let state = self.identify(&crashed);
        self.history.truncate(state + 1);
        self.promised = Promised { after_kill: state, ..crashed.promised };
        self.restart(crashed.image);
    }

    /// Stops with `SHUTDOWN`, after which nothing may be missing, and starts again.
    pub fn shut_down_and_restart(&mut self) {
        self.order("SHUTDOWN");
        self.settle();
        assert!(self.rig.has_stopped, "{}: {:?}", self.context, self.errors);
        self.promise(self.latest(), true);
        self.restart(self.rig.disk.image());
    }

    fn restart(&mut self, image: Image) {
        let disk = SimulatedDisk::from_image(image.clone());
        self.check(&self.moment("at a restart".into(), image), true);
        disk.take_record();
        self.rig = Rig::boot(&disk, &self.settings, self.rig.now(), self.rng.random()).unwrap();
        self.recent.clear();
        self.greet();
        // The operations of the start come before any command.
        self.step();
    }

    /// Checks that every client gets its answers, and that all the data can be made safe.
    pub fn finish(&mut self) {
        self.rest();
        let waiting: Vec<_> = self.clients.iter().flat_map(|client| &client.unanswered).collect();
        assert!(waiting.is_empty(), "{}: no reply to {waiting:?}", self.context);
        let last = if self.is_logging { "SET last 1; WAITAOF 1 0 0" } else { "SET last 1; SAVE" };
        self.send(0, last);
        self.settle();
        let context = &self.context;
        assert_eq!(self.promised.after_power_cut, self.latest(), "{context}: {:?}", self.errors);
        self.check(&self.moment("at the end".into(), self.rig.disk.image()), false);
    }
}
