//! The engine, `persistence::service` and the workers, taking turns in a seeded order.
//!
//! As in the server, a connection runs only when it has new input or is woken, and the service
//! only when something has asked for it, so a lost wake-up shows as a reply that never comes.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use ruddle::engine::{ClientSlot, Turn};
use ruddle::persistence::workers::{Job, Report, Workers};
use ruddle::persistence::{self, Progress, Recovered};
use ruddle::resp::Input;

use crate::disk::{Loss, SimulatedDisk};
use crate::fixtures::encode;
use crate::harness::{Harness, START_MS, read_all, render};
use crate::support::contents::{Data, all_data};

/// The workers, as [`Job::worker`] numbers them.
pub const LOG: usize = 0;
pub const SYNC: usize = 1;
pub const SNAPSHOT: usize = 2;

pub const CLIENTS: usize = 4;
const TICK_MS: i64 = 100;

struct Connection {
    slot: ClientSlot,
    input: Input,
    is_woken: bool,
    replies: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Task {
    Service,
    Worker(usize),
    Client(usize),
}

pub struct Rig {
    pub h: Harness,
    pub disk: SimulatedDisk,
    /// Workers that get no turns, as when the disk hangs.
    pub stalled: Vec<usize>,
    pub has_stopped: bool,
    settings: String,
    rng: SmallRng,
    workers: Workers,
    jobs: [VecDeque<Job>; 3],
    reports: VecDeque<Report>,
    wants_service: bool,
    connections: Vec<Connection>,
}

fn harness_at(settings: &str, now: i64) -> Harness {
    let mut h = Harness::configured(settings);
    h.advance_ms(now - START_MS);
    h.engine.read_clock(&h.clock);
    h
}

pub fn recover(
    disk: &SimulatedDisk,
    settings: &str,
    now: i64,
    lineage: u64,
) -> Result<Recovered, String> {
    let (disk, engine) = (Arc::new(disk.clone()), harness_at(settings, now).engine);
    persistence::recover(disk, engine, lineage, &Progress::default())
        .map_err(|error| error.to_string())
}

impl Rig {
    /// Has loaded the data, and done nothing else.
    pub fn boot(disk: &SimulatedDisk, settings: &str, now: i64, seed: u64) -> Result<Self, String> {
        let (mut h, mut rng) = (harness_at(settings, now), SmallRng::seed_from_u64(seed));
        persistence::start_loading(&mut h.engine, Arc::default());
        let Recovered { keyspace, start, workers } = recover(disk, settings, now, rng.random())?;
        persistence::finish_loading(&mut h.engine, keyspace, start);
        let connect = |_| Connection {
            slot: h.connect(),
            input: Input::default(),
            is_woken: false,
            replies: Vec::new(),
        };
        Ok(Self {
            connections: (0..CLIENTS).map(connect).collect(),
            h,
            disk: disk.clone(),
            stalled: Vec::new(),
            has_stopped: false,
            settings: settings.into(),
            rng,
            workers,
            jobs: Default::default(),
            reports: VecDeque::new(),
            wants_service: true,
        })
    }

    /// A server on an empty disk that is ready for writes.
    pub fn new(settings: &str) -> Self {
        Self::on(&SimulatedDisk::empty(), settings)
    }

    pub fn on(disk: &SimulatedDisk, settings: &str) -> Self {
        let mut rig = Self::boot(disk, settings, START_MS, 0).unwrap();
        rig.settle();
        rig
    }

    /// The server that would start if the power were cut now.
    pub fn after_power_cut(&mut self) -> Self {
        let image = self.disk.image().after_power_cut(Loss::All, &mut self.rng);
        let disk = SimulatedDisk::from_image(image);
        let mut rig = Self::boot(&disk, &self.settings, self.now(), self.rng.random()).unwrap();
        rig.settle();
        rig
    }

    pub fn now(&self) -> i64 {
        self.h.engine.keyspace.now()
    }

    pub fn data(&mut self) -> Data {
        all_data(&mut self.h.engine.keyspace)
    }

    /// One field of INFO's persistence section.
    pub fn info(&self, wanted: &str) -> String {
        let (engine, mut found) = (&self.h.engine, None);
        engine.services.persistence.describe(engine, |name, value| {
            if name == wanted {
                found = Some(value.to_string());
            }
        });
        found.unwrap_or_else(|| panic!("INFO has no {wanted}"))
    }

    /// `fields` is such as `loading:0 rdb_saves:1`.
    #[track_caller]
    pub fn assert_info(&self, fields: &str) {
        for (name, value) in fields.split(' ').map(|field| field.split_once(':').unwrap()) {
            assert_eq!(self.info(name), value, "{name}");
        }
    }

    /// Gives one turn to a task that has work, and says which.
    pub fn step(&mut self) -> Option<Task> {
        let workers = (0..3).filter(|id| !self.jobs[*id].is_empty() && !self.stalled.contains(id));
        let clients = (0..CLIENTS).filter(|&id| self.connections[id].is_woken);
        let mut ready: Vec<_> = workers.map(Task::Worker).collect();
        ready.extend((self.wants_service || !self.reports.is_empty()).then_some(Task::Service));
        if self.has_stopped {
            // The process lives only until its last replies have left.
            ready.clear();
        }
        ready.extend(clients.map(Task::Client));
        let task = *ready.choose(&mut self.rng)?;
        match task {
            Task::Service => self.serve(),
            Task::Worker(id) => {
                let job = self.jobs[id].pop_front().unwrap();
                self.workers[id].1.run(job, &mut |report| self.reports.push_back(report));
            }
            Task::Client(id) => self.poll(id),
        }
        if let Some(news) = self.h.engine.take_news() {
            self.has_stopped = news.shut_down;
            self.connections.iter_mut().for_each(|it| it.is_woken |= news.wake.contains(&it.slot));
        }
        Some(task)
    }

    fn serve(&mut self) {
        let arrived = self.rng.random_range(0..=self.reports.len());
        let served = persistence::service(&mut self.h.engine, self.reports.drain(..arrived));
        served.jobs.into_iter().for_each(|job| self.jobs[job.worker()].push_back(job));
        self.h.engine.check_waits();
        self.wants_service = served.has_more;
    }

    fn poll(&mut self, id: usize) {
        let (Harness { engine, clock, .. }, connection) = (&mut self.h, &mut self.connections[id]);
        connection.is_woken = false;
        let has_work = !connection.input.is_idle() || engine.is_busy();
        if !engine.clients[connection.slot].is_waiting() && has_work {
            let turn = engine.run(connection.slot, &mut connection.input, clock);
            connection.is_woken = turn == Turn::OutputFull;
            self.wants_service |= engine.take_service_request();
        }
        let client = &mut engine.clients[connection.slot];
        if !client.hold.is_active() {
            connection.replies.extend(read_all(&client.output.take_bytes()).iter().map(render));
        }
    }

    /// Runs until nothing has work.
    pub fn settle(&mut self) {
        while self.step().is_some() {}
    }

    /// Moves the clock and runs the cron, but no task.
    pub fn tick_after(&mut self, millis: i64) {
        self.h.advance_ms(millis);
        self.h.tick();
        self.wants_service = true;
    }

    pub fn pass(&mut self, millis: i64) {
        for elapsed in (0..millis).step_by(TICK_MS as usize) {
            self.tick_after(TICK_MS.min(millis - elapsed));
            self.settle();
        }
    }

    /// Gives a client commands, which semicolons separate, but runs no task.
    pub fn feed(&mut self, client: usize, commands: &str) {
        self.connections[client].input.feed(&encode(commands));
        self.connections[client].is_woken = true;
    }

    pub fn has_run_all(&self, client: usize) -> bool {
        self.connections[client].input.is_idle()
    }

    pub fn take_replies(&mut self, client: usize) -> Vec<String> {
        std::mem::take(&mut self.connections[client].replies)
    }

    /// Sends commands, lets everything run, and gives the replies that the client has got.
    pub fn send(&mut self, client: usize, commands: &str) -> String {
        self.feed(client, commands);
        self.replies(client)
    }

    pub fn replies(&mut self, client: usize) -> String {
        self.settle();
        self.take_replies(client).join("; ")
    }

    /// Sends each pipeline for the first client. A `*` in the replies stands for any text.
    #[track_caller]
    pub fn check(&mut self, script: &[(&str, &str)]) {
        for (commands, expected) in script {
            assert_like(&self.send(0, commands), expected);
        }
    }
}

/// A `*` in `pattern` stands for any text.
#[track_caller]
pub fn assert_like(text: &str, pattern: &str) {
    let glob = glob::Pattern::escape(pattern).replace("[*]", "*");
    assert!(glob::Pattern::new(&glob).unwrap().matches(text), "{text:?} is not like {pattern:?}");
}
