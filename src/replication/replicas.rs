//! The master's side: who follows this server, and how far each is.

use std::fs::File;
use std::sync::Arc;

use super::backlog::Backlog;
use super::{LinkState, Replication, Subsystems};
use crate::config::{Config, Endpoint};
use crate::engine::{
    Args, Bookmark, ClientSlot, CmdResult, Engine, HistoryId, Relation, RoleError,
};
use crate::resp::Output;
use crate::text::integer;

/// How far a replica may be behind, at once and for long; 0 for any distance. What the backlog
/// would keep anyway costs nothing.
pub fn replica_limits(config: &Config) -> [usize; 2] {
    let limit = config.client_output_buffer_limit.replica;
    [limit.hard, limit.soft].map(|it| if it == 0 { 0 } else { it.max(config.repl_backlog_size) })
}

#[derive(Debug)]
pub enum Stage {
    AwaitingSnapshot,
    /// Its snapshot is being written, and then is here until the server takes it.
    Snapshotting(Bookmark, Option<Arc<File>>),
    Receiving,
    Online,
}

#[derive(Debug)]
pub struct Replica {
    pub slot: ClientSlot,
    /// As it has announced itself.
    pub endpoint: Endpoint,
    pub stage: Stage,
    /// Whether it came by `PSYNC`. One that came by `SYNC` is told no offset and reports none.
    pub knows_offsets: bool,
    pub wants_stream: bool,
    pub is_valkey: bool,
    /// How far the stream has been taken for it.
    pub(super) sent: Option<u64>,
    /// How far it has said that it has applied the stream, and has it on its disk.
    pub applied: Option<u64>,
    pub stored: Option<u64>,
    last_report: i64,
    last_heard: i64,
    over_soft_limit_since: Option<i64>,
}

impl Replica {
    /// The seconds since its last report.
    pub fn lag(&self, now: i64) -> i64 {
        (now - self.last_report).max(0) / 1000
    }

    pub fn is_online(&self) -> bool {
        matches!(self.stage, Stage::Online)
    }

    /// It has its snapshot, and gets the stream.
    pub fn go_online(&mut self, now: i64) {
        (self.stage, self.last_report, self.last_heard) = (Stage::Online, now, now);
    }

    /// It has sent something, if only a line break to show that it is busy loading.
    pub fn note_life(&mut self, now: i64) {
        self.last_heard = now;
    }

    /// Takes in `REPLCONF ACK offset [FACK offset]`. A replica has nothing else to say.
    pub fn hear(&mut self, args: &Args<'_>, now: i64) {
        let offset_after = |at: usize, word: &[u8]| {
            args.get(at).filter(|given| given.eq_ignore_ascii_case(word))?;
            u64::try_from(integer::parse(args.get(at + 1)?)?).ok()
        };
        if let Some(applied) = offset_after(1, b"ACK").filter(|_| self.is_online()) {
            self.applied = self.applied.max(Some(applied));
            self.stored = offset_after(3, b"FACK");
            self.last_report = now;
        }
    }
}

impl Replication {
    pub fn replicas(&self) -> &[Replica] {
        &self.replicas
    }

    /// `None` once it has been dropped.
    pub fn replica(&mut self, slot: ClientSlot) -> Option<&mut Replica> {
        self.replicas.iter_mut().find(|replica| replica.slot == slot)
    }

    pub fn remove_replica(&mut self, slot: ClientSlot) {
        self.replicas.retain(|replica| replica.slot != slot);
    }

    /// How much of the stream has yet to be taken for a replica.
    pub fn unsent(&self, slot: ClientSlot) -> u64 {
        let sent = self.replicas.iter().find(|replica| replica.slot == slot).and_then(|it| it.sent);
        sent.zip(self.backlog.as_ref()).map_or(0, |(sent, backlog)| backlog.end() - sent)
    }

    /// Takes up to `most` bytes of that.
    pub fn take_stream(&mut self, slot: ClientSlot, most: usize, out: &mut Output) {
        let replica = self.replicas.iter_mut().find(|replica| replica.slot == slot);
        if let (Some(Replica { sent: Some(sent), .. }), Some(backlog)) = (replica, &self.backlog) {
            *sent = backlog.read(*sent, most, out);
        }
    }

    /// Fails if this server has no history to give just now.
    pub fn check_may_serve(&self) -> CmdResult {
        if self.failover.is_some() {
            Err(RoleError::SyncWhileFailingOver.into())
        } else if self.link.as_ref().is_some_and(|link| link.state != LinkState::Up) {
            Err(RoleError::NoMasterLink.into())
        } else {
            Ok(())
        }
    }

    /// Makes a client a replica. `wanted` is what `PSYNC` names: a history, and the number of the
    /// first byte that it lacks.
    pub fn admit<S>(
        &mut self,
        engine: &mut Engine<S>,
        slot: ClientSlot,
        wanted: Option<(&[u8], i64)>,
        reply: &mut Output,
    ) {
        let (now, client) = (engine.keyspace.now(), &mut engine.clients[slot]);
        let introduction = client.introduction.take().unwrap_or_default();
        client.relation = Relation::Replica;
        let is_valkey = introduction.is_valkey();
        let endpoint = Endpoint {
            host: introduction.host.unwrap_or_else(|| client.peer.host().into()),
            port: introduction.port,
        };
        let resumed = wanted.and_then(|(id, next)| self.resumable(id, next));
        let resumed = resumed.filter(|_| !introduction.wants_no_stream);
        let resumed = resumed.filter(|offset| !is_valkey || self.may_valkey_resume(*offset));
        let mut sent = resumed;
        if introduction.wants_no_keys {
            // It has had its empty snapshot, and only watches the stream.
            sent = Some(engine.propagation.replicas.offset());
            engine.propagation.bookmark();
        } else if let Some(offset) = resumed {
            tracing::info!("the replica {endpoint} resumes at offset {offset}");
            self.counts.resumptions += 1;
            let id = if introduction.follows_id { format!(" {}", self.id) } else { String::new() };
            reply.status(&format!("CONTINUE{id}"));
        } else {
            tracing::info!("the replica {endpoint} needs a full sync");
            self.counts.full_syncs += 1;
            self.counts.refused_resumptions += u64::from(wanted.is_some_and(|(id, _)| id != b"?"));
        }
        if self.backlog.is_none() {
            // What was written until now is in no history.
            (self.id, self.parent) = (HistoryId::random(engine.rng()), None);
            self.backlog = Some(Backlog::starting_at(engine.propagation.replicas.offset()));
        }
        if self.replicas.is_empty() {
            self.last_ping = now;
        }
        self.replicas.push(Replica {
            slot,
            endpoint,
            stage: if sent.is_some() { Stage::Online } else { Stage::AwaitingSnapshot },
            knows_offsets: wanted.is_some(),
            wants_stream: !introduction.wants_no_stream,
            is_valkey,
            sent,
            applied: None,
            stored: None,
            last_report: now,
            last_heard: now,
            over_soft_limit_since: None,
        });
    }

    fn resumable(&self, id: &[u8], next: i64) -> Option<u64> {
        let (id, offset) = (HistoryId::parse(id)?, u64::try_from(next).ok()?.checked_sub(1)?);
        let is_shared = id == self.id
            || self.parent.is_some_and(|(parent, last)| parent == id && offset <= last);
        (is_shared && self.backlog.as_ref()?.holds(offset)).then_some(offset)
    }

    pub(super) fn hand_out_snapshot<S: Subsystems>(&mut self, engine: &mut Engine<S>) {
        let awaits_file = |replica: &Replica| matches!(replica.stage, Stage::Snapshotting(_, None));
        match engine.services.persistence().take_sync().map(|file| file.map(Arc::new)) {
            Some(Ok(file)) => {
                for replica in &mut self.replicas {
                    if let Stage::Snapshotting(_, place @ None) = &mut replica.stage {
                        *place = Some(Arc::clone(&file));
                    }
                }
                // If they have all left, this is the last handle, and closing that takes long.
                engine.keyspace.journal.garbage.push(file, |_| 0);
            }
            Some(Err(_)) => {
                self.drop_if(engine, |it| awaits_file(it).then_some("it has no snapshot"))
            }
            None => {}
        }
        // A latecomer shares the running snapshot, if the stream since then is still here.
        let persistence = engine.services.persistence();
        let running = persistence.running_sync().filter(|bookmark| {
            bookmark.id == self.id
                && self.backlog.as_ref().is_some_and(|it| it.holds(bookmark.offset))
        });
        let mut is_wanted = false;
        for replica in
            self.replicas.iter_mut().filter(|it| matches!(it.stage, Stage::AwaitingSnapshot))
        {
            match running {
                Some(bookmark) => {
                    replica.stage = Stage::Snapshotting(bookmark, None);
                    replica.sent = replica.wants_stream.then_some(bookmark.offset);
                }
                None => is_wanted = true,
            }
        }
        if persistence.want_sync(is_wanted, self.replicas.iter().any(awaits_file)) {
            engine.request_service();
        }
    }

    pub(super) fn drop_laggards<S>(&mut self, engine: &mut Engine<S>) {
        let Some(end) = self.backlog.as_ref().map(Backlog::end) else { return };
        let (config, now) = (engine.config(), engine.keyspace.now());
        let (limit, timeout) = (config.client_output_buffer_limit.replica, config.repl_timeout);
        let [hard, soft] = replica_limits(config);
        let mut passed_limit = 0;
        self.drop_if(engine, |replica| {
            let unsent = replica.sent.map_or(0, |sent| (end - sent) as usize);
            let is_over = |limit: usize| limit > 0 && unsent > limit;
            let since = replica.over_soft_limit_since.unwrap_or(now);
            replica.over_soft_limit_since = is_over(soft).then_some(since);
            let has_stayed = is_over(soft) && now - since > limit.soft_seconds as i64 * 1000;
            if is_over(hard) || has_stayed {
                passed_limit += 1;
                return Some("it is behind by more than client-output-buffer-limit");
            }
            let is_silent = now - replica.last_heard > timeout * 1000;
            (replica.is_online() && replica.knows_offsets && is_silent)
                .then_some("it has been silent for repl-timeout")
        });
        engine.stats.output_limit_disconnections += passed_limit;
    }

    /// They reconnect, and so learn of a new id or new data.
    pub(super) fn drop_replicas<S>(&mut self, engine: &mut Engine<S>) {
        self.drop_if(engine, |_| Some("this server's history has changed"));
    }

    pub(super) fn drop_if<S, R: std::fmt::Display>(
        &mut self,
        engine: &mut Engine<S>,
        mut reason: impl FnMut(&mut Replica) -> Option<R>,
    ) {
        self.replicas.retain_mut(|replica| {
            let Some(reason) = reason(replica) else { return true };
            tracing::warn!("disconnected the replica {}: {reason}", replica.endpoint);
            engine.kill(replica.slot);
            false
        });
    }
}
