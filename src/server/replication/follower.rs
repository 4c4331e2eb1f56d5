//! The link to the master: connecting, the handshake, and applying the stream.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, BufReader};
use tokio::time::MissedTickBehavior;

use super::{HEARTBEAT, download, in_time};
use crate::commands::Engine;
use crate::config::Endpoint;
use crate::engine::{ClientSlot, Follower, Gate, Peer, ReplayError};
use crate::replication::handshake::{self, Offer};
use crate::replication::{self, Attempt, Link, LinkError, LinkState, Replication};
use crate::resp::{Input, Output};
use crate::server::host::SystemClock;
use crate::server::shell::Shell;
use crate::server::wire::{self, Duplex};

/// How soon the master hears that more of its stream is on the disk.
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub async fn follow_masters(shell: Rc<Shell>) {
    loop {
        let due = shell.until(|engine| {
            engine.services.replication.link()?;
            replication::with(engine, Replication::attempt)
        });
        let (attempt, master) = due.await;
        // Once the old data is cleared there is no way back, so loading is never cut short.
        let superseded = shell.until(|engine| {
            let is_over = engine.services.replication.link_of(attempt).is_none();
            (is_over && *engine.gate() != Gate::Loading).then_some(())
        });
        let error = tokio::select! {
            biased;
            () = superseded => continue,
            Err(error) = follow(&shell, attempt, &master) => error,
        };
        let engine = &mut *shell.engine();
        engine.read_clock(&SystemClock);
        replication::change(engine, |it, engine| it.attempt_ended(engine, attempt, &error));
        shell.act_on_news(engine);
    }
}

async fn follow(
    shell: &Shell,
    attempt: Attempt,
    master: &Endpoint,
) -> Result<Infallible, LinkError> {
    let uses_tls = shell.engine().config().tls_replication;
    let (stream, peer) = in_time(shell, wire::connect(shell, master, uses_tls)).await?;
    let mut session = Session { shell, attempt, stream: BufReader::new(stream) };
    session.update(|link| link.state = LinkState::Handshake)?;
    let steps = handshake::steps(shell.engine().config());
    for step in steps {
        let words = [&[step.name.into()], &step.arguments[..]].concat();
        session.say(&words).await?;
        step.check(&session.read_line().await?)?;
    }
    let request = session.change(|it, _| it.psync())?;
    session.say(&request).await?;
    match Offer::parse(&session.read_line().await?)? {
        Offer::Resume(id) => session.change(|it, engine| it.resumed(engine, id))??,
        Offer::FullSync(id, offset) => download::full_sync(&mut session, id, offset).await?,
    }
    session.apply_stream(peer).await
}

pub(super) struct Session<'a> {
    pub shell: &'a Shell,
    attempt: Attempt,
    pub stream: BufReader<Box<dyn Duplex>>,
}

/// Takes the master's client away, however the link ends. The link forgets its slot in the same turn.
struct Following<'a>(&'a Shell, Follower);

impl Drop for Following<'_> {
    fn drop(&mut self) {
        let engine = &mut *self.0.engine();
        engine.disconnect(self.1.slot);
    }
}

impl Session<'_> {
    /// Every step checks that this is still the link, since `REPLICAOF` acts at once.
    pub fn update<T>(&self, update: impl FnOnce(&mut Link) -> T) -> Result<T, LinkError> {
        let replication = &mut self.shell.engine().services.replication;
        replication.link_of(self.attempt).map(update).ok_or(LinkError::Closed)
    }

    pub fn change<T>(
        &self,
        work: impl FnOnce(&mut Replication, &mut Engine) -> T,
    ) -> Result<T, LinkError> {
        self.update(|_| ())?;
        let engine = &mut *self.shell.engine();
        engine.read_clock(&SystemClock);
        let result = replication::change(engine, work);
        self.shell.act_on_news(engine);
        Ok(result)
    }

    pub fn note_received(&self, count: usize) -> Result<(), LinkError> {
        if count == 0 {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "the master closed it").into());
        }
        let now = {
            let engine = &mut *self.shell.engine();
            engine.services.replication.counts.bytes_in += count as u64;
            engine.stats.bytes_in += count as u64;
            engine.keyspace.now()
        };
        self.update(|link| link.last_heard = now)
    }

    async fn say(&mut self, words: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let mut request = Output::default();
        request.bulks(words.iter());
        in_time(self.shell, wire::send(&mut self.stream, &mut request)).await
    }

    /// Passes over the empty lines by which a busy master shows that it is there.
    pub async fn read_line(&mut self) -> Result<Vec<u8>, LinkError> {
        loop {
            let line = in_time(self.shell, wire::read_line(&mut self.stream)).await?;
            self.note_received(line.len() + 2)?;
            if !line.is_empty() {
                return Ok(line);
            }
        }
    }

    async fn apply_stream(&mut self, peer: Peer) -> Result<Infallible, LinkError> {
        let (shell, attempt) = (self.shell, self.attempt);
        let mut following = Following(shell, shell.engine().start_following(peer));
        let follower = &mut following.1;
        let slot = follower.slot;
        let mut received = self.change(|it, engine| {
            it.went_up(attempt, slot, engine.keyspace.now());
            engine.propagation.replicas.offset()
        })?;
        let mut ticks = tokio::time::interval(LOOK_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut input, mut has_work) = (Input::default(), false);
        let mut last_report = (tokio::time::Instant::now() - HEARTBEAT, None);
        loop {
            let mut is_tick = false;
            tokio::select! {
                biased;
                () = shell.killed(slot) => return Err(LinkError::Closed),
                _ = ticks.tick() => is_tick = true,
                admitted = shell.until(admits_master), if has_work => {
                    admitted?;
                    has_work = self.apply(follower, &mut input, received)?;
                    if !follower.is_asked {
                        tokio::task::yield_now().await;
                    }
                }
                count = async { self.stream.read_buf(&mut input.read_target()).await }, if !has_work => {
                    let count = count?;
                    self.note_received(count)?;
                    shell.engine().clients[slot].bytes_in += count as u64;
                    (received, has_work) = (received + count as u64, true);
                }
            }
            if is_tick && !has_work {
                self.check_silence(slot)?;
            }
            if is_tick || follower.is_asked {
                let (applied, stored) = self.change(Replication::progress)?;
                let is_due = last_report.0.elapsed() >= HEARTBEAT || last_report.1 != stored;
                if std::mem::take(&mut follower.is_asked) || is_due {
                    let mut words = vec!["REPLCONF".into(), "ACK".into(), applied.to_string()];
                    words.extend(stored.iter().flat_map(|it| ["FACK".into(), it.to_string()]));
                    self.say(&words).await?;
                    last_report = (tokio::time::Instant::now(), stored);
                }
            }
        }
    }

    /// Takes one turn, and says whether there is more. The stream has arrived up to `received`.
    fn apply(
        &self,
        follower: &mut Follower,
        input: &mut Input,
        received: u64,
    ) -> Result<bool, LinkError> {
        self.update(|_| ())?;
        let engine = &mut *self.shell.engine();
        let outcome = engine.follow(follower, input, &SystemClock);
        self.shell.act_on_news(engine);
        let has_more = outcome?;
        if input.is_idle() {
            input.reset();
            // Offsets are counted by writing the commands out again, as every master spells them.
            if !follower.is_in_transaction() && engine.propagation.replicas.offset() != received {
                return Err(ReplayError::Malformed.into());
            }
        }
        Ok(has_more)
    }

    /// It counts from the last turn, since a replica that holds the stream up hears nothing.
    fn check_silence(&self, slot: ClientSlot) -> Result<(), LinkError> {
        let engine = self.shell.engine();
        if engine.keyspace.now() - engine.clients[slot].last_active
            > engine.config().repl_timeout * 1000
        {
            return Err(io::Error::new(ErrorKind::TimedOut, "nothing came for repl-timeout").into());
        }
        Ok(())
    }
}

fn admits_master(engine: &mut Engine) -> Option<Result<(), LinkError>> {
    if let Some(cause) = engine.services.persistence.log_failure() {
        return Some(Err(LinkError::Log(cause.into())));
    }
    let is_paused = engine.are_writes_paused();
    let (core, services) = engine.split();
    (!is_paused && services.persistence.admits_master(&core)).then_some(Ok(()))
}
