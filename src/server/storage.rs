//! Driving persistence: the loading thread, the workers' threads, and the task that feeds them.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::TryRecvError;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::escort::Escort;
use super::host::{Process, SystemClock};
use super::shell::Shell;
use super::{StartError, allocator, bus, cannot};
use crate::commands::{Engine, Services};
use crate::engine::Clock;
use crate::persistence::disk::FileSystem;
use crate::persistence::workers::{Job, LogJob, Report, Workers};
use crate::persistence::{self, Progress, Recovered, RecoveryError};
use crate::replication::{self, Replication};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

/// Loads the data into an engine of its own on another thread, so that this one keeps answering.
pub async fn load(shell: &Shell) -> Result<Workers, StartError> {
    let (config, progress) = (shell.engine().config().clone(), Arc::<Progress>::default());
    shell.engine().read_clock(&SystemClock);
    persistence::start_loading(&mut shell.engine(), Arc::clone(&progress));
    let (sender, mut outcome) = oneshot::channel::<Result<Recovered, RecoveryError>>();
    let watched = Arc::clone(&progress);
    let (commands, reaper) = (shell.engine().commands, shell.reaper.clone());
    let work = move || {
        let services = Services::new(Box::new(Process::new(reaper)), 0, [0; 20]);
        let mut engine = Engine::new(config, commands, services, rand::random());
        engine.read_clock(&SystemClock);
        let outcome = persistence::recover(Arc::new(FileSystem), engine, rand::random(), &progress);
        allocator::publish();
        // Nobody receives it if the server has been stopped meanwhile.
        let _ = sender.send(outcome);
    };
    std::thread::Builder::new()
        .name("load".into())
        .spawn(work)
        .map_err(cannot("start a thread"))?;

    let began = Instant::now();
    let Recovered { keyspace, start, workers } = loop {
        match tokio::time::timeout(PROGRESS_INTERVAL, &mut outcome).await {
            Ok(outcome) => break outcome.expect("a panic stops the process")?,
            Err(_) => {
                let (done, total) = (watched.done.load(Relaxed), watched.total.load(Relaxed));
                tracing::info!("loaded {} of {} MB", done.min(total) >> 20, total >> 20);
            }
        }
    };
    let keys: usize = (0..keyspace.databases()).map(|db| keyspace.size(db).keys).sum();
    tracing::info!(
        "starting with {keys} {}, after {} ms of loading",
        if keys == 1 { "key" } else { "keys" },
        began.elapsed().as_millis()
    );
    let engine = &mut *shell.engine();
    engine.read_clock(&SystemClock);
    persistence::finish_loading(engine, keyspace, start);
    if let Some(bookmark) = start.bookmark {
        replication::with(engine, |it, engine| it.resume(engine, bookmark));
    }
    Ok(workers)
}

/// The way to a worker's thread.
struct Queue {
    jobs: mpsc::Sender<Job>,
    thread: std::thread::Thread,
    escort: Escort,
}

impl Queue {
    /// The channel would wake the thread while holding a lock. On this core, the thread could then
    /// run at once, only to wait for that lock.
    fn send(&self, job: Job) {
        self.jobs.send(job).expect("a worker runs as long as its queue");
        self.thread.unpark();
    }
}

/// Starts the workers' threads and the task that serves persistence from then on.
pub fn start(shell: &Rc<Shell>, workers: Workers) -> Result<(), StartError> {
    let (reporter, reports) = mpsc::channel();
    let mut queues = Vec::new();
    for (name, mut worker) in workers {
        let (queue, jobs) = mpsc::channel::<Job>();
        let (reporter, doorbell) = (reporter.clone(), shell.doorbell());
        let mut report = move |report| {
            allocator::publish();
            // Nobody receives it once the server is stopping.
            let _ = reporter.send(report);
            doorbell.notify_one();
        };
        let (introduce, introduction) = mpsc::channel();
        let work = move || {
            introduce.send(Escort::of_this_thread()).expect("it is awaited");
            loop {
                match jobs.try_recv() {
                    Ok(job) => worker.run(job, &mut report),
                    Err(TryRecvError::Empty) => std::thread::park(),
                    Err(TryRecvError::Disconnected) => break,
                }
                allocator::publish();
            }
        };
        let handle = std::thread::Builder::new()
            .name(name.into())
            .spawn(work)
            .map_err(cannot("start a thread"))?;
        let escort = introduction.recv().expect("the thread starts with it");
        queues.push(Queue { jobs: queue, thread: handle.thread().clone(), escort });
    }
    tokio::task::spawn_local(serve(Rc::clone(shell), queues, reports));
    Ok(())
}

/// A task that is woken runs after those that were ready before it, so the writes of all ready
/// connections reach the log together.
async fn serve(shell: Rc<Shell>, mut queues: Vec<Queue>, reports: mpsc::Receiver<Report>) {
    let doorbell = shell.doorbell();
    let mut early_report = None;
    loop {
        let mut gives_way = false;
        let (has_more, timeout) = {
            let engine = &mut *shell.engine();
            engine.read_clock(&SystemClock);
            let served = persistence::service(
                engine,
                early_report.take().into_iter().chain(reports.try_iter()),
            );
            for job in served.jobs {
                let queue = &mut queues[job.worker()];
                if let Job::Log(LogJob::Append { commands, .. }) = &job {
                    gives_way = queue.escort.prepare(commands.len());
                }
                queue.send(job);
            }
            replication::with(engine, Replication::service);
            bus::serve(&shell, engine);
            engine.check_waits();
            shell.deliver_news(engine);
            shell.serviced.notify_waiters();
            (served.has_more | engine.take_explicit_request(), engine.next_timeout())
        };
        if gives_way {
            // Often the log's thread has run already, when it was woken.
            early_report = reports.try_recv().inspect_err(|_| std::thread::yield_now()).ok();
        }
        if has_more {
            tokio::task::yield_now().await;
        } else if let Some(deadline) = timeout {
            let left = deadline.saturating_mul(1000) - SystemClock.now_us();
            let _ = tokio::time::timeout(
                Duration::from_micros(left.max(0) as u64),
                doorbell.notified(),
            )
            .await;
        } else {
            doorbell.notified().await;
        }
    }
}
