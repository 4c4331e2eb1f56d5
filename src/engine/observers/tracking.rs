//! Client-side caching: telling clients when what they may have cached is out of date.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use foldhash::HashMap;

use super::readers::{Readers, Session, Sessions};
use crate::engine::clients::memory::size_of_name;
use crate::engine::{Acl, Args, ClientSlot, Engine, Flags, Registered};
use crate::resp::Output;

/// Which keys a client hears about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TrackingMode {
    /// All that it reads.
    #[default]
    Reads,
    /// Those that it reads right after `CLIENT CACHING YES`.
    OptIn,
    /// Those that it reads, unless right after `CLIENT CACHING NO`.
    OptOut,
    /// All that start with one of its prefixes.
    Broadcast,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TrackingOptions {
    pub mode: TrackingMode,
    /// The place and id of the client that is told instead.
    pub redirect: Option<(ClientSlot, u64)>,
    /// Whether its own writes go unreported.
    pub no_loop: bool,
}

/// The state of a client that has tracking on.
#[derive(Debug, Default)]
pub struct Tracker {
    pub options: TrackingOptions,
    pub prefixes: BTreeSet<Box<[u8]>>,
    /// The memory that they hold.
    pub(in crate::engine) size: usize,
    /// Whether `CLIENT CACHING` has made an exception of the next command or transaction.
    pub has_exception: bool,
    pub is_redirect_broken: bool,
    /// Whether the running command leaves the exception to the next.
    keeps_exception: bool,
    session: Session,
}

#[derive(Debug, Default)]
pub struct Tracking {
    sessions: HashMap<Session, ClientSlot>,
    last_session: Session,
    readers: Readers,
    prefixes: BTreeMap<Box<[u8]>, BTreeSet<ClientSlot>>,
    /// The keys to broadcast when the unit ends, each with its writer if it had just one.
    changed: BTreeMap<Box<[u8]>, Option<ClientSlot>>,
}

impl Tracking {
    #[inline]
    pub(in crate::engine) fn is_active(&self) -> bool {
        !self.sessions.is_empty()
    }

    pub fn clients(&self) -> usize {
        self.sessions.len()
    }

    pub fn keys(&self) -> usize {
        self.readers.len()
    }

    pub fn entries(&self) -> usize {
        self.readers.entries()
    }

    pub fn prefixes(&self) -> usize {
        self.prefixes.len()
    }
}

impl<S> Engine<S> {
    /// Turns tracking on, or changes its options and adds to its prefixes.
    pub fn track(&mut self, slot: ClientSlot, options: TrackingOptions, prefixes: &[&[u8]]) {
        let tracking = &mut self.tracking;
        let tracker = self.clients[slot].tracker.get_or_insert_with(|| {
            tracking.last_session += 1;
            tracking.sessions.insert(tracking.last_session, slot);
            Box::new(Tracker { session: tracking.last_session, ..Tracker::default() })
        });
        (tracker.options, tracker.is_redirect_broken) = (options, false);
        for &prefix in prefixes {
            if tracker.prefixes.insert(prefix.into()) {
                tracker.size += size_of_name(prefix);
            }
            tracking.prefixes.entry(prefix.into()).or_default().insert(slot);
        }
        self.refresh_observers();
    }

    pub fn stop_tracking(&mut self, slot: ClientSlot) {
        let Some(tracker) = self.clients[slot].tracker.take() else { return };
        let Tracking { sessions, readers, prefixes, .. } = &mut self.tracking;
        sessions.remove(&tracker.session);
        readers.note_session_end();
        for prefix in &tracker.prefixes {
            let clients = prefixes.get_mut(prefix).expect("it was registered");
            clients.remove(&slot);
            if clients.is_empty() {
                prefixes.remove(prefix);
            }
        }
        if sessions.is_empty() {
            self.tracking.changed.clear();
            self.forget_readers();
        }
        self.refresh_observers();
    }

    fn forget_readers(&mut self) {
        let readers = std::mem::take(&mut self.tracking.readers);
        if readers.len() > 0 {
            self.keyspace.journal.garbage.push(readers, |_| 0);
        }
    }

    /// Notes the keys of a command that has just run, if it is a read that its client may cache.
    pub(in crate::engine) fn track_reads(
        &mut self,
        slot: ClientSlot,
        command: &Registered<S>,
        args: &Args,
    ) {
        let Some(tracker) = &mut self.clients[slot].tracker else { return };
        tracker.keeps_exception = command.row.keeps_caching;
        let is_cached = match tracker.options.mode {
            TrackingMode::Reads => true,
            TrackingMode::OptIn => tracker.has_exception,
            TrackingMode::OptOut => !tracker.has_exception,
            TrackingMode::Broadcast => false,
        };
        // A read-only script is tracked by the commands that it calls.
        let is_script = command.acl.contains(Acl::SCRIPTING);
        if !is_cached || !command.flags.contains(Flags::READONLY) || is_script {
            return;
        }
        let session = tracker.session;
        let several = command.only_key.is_none().then(|| command.row.find_keys(args));
        let several = several.flatten().into_iter().flatten().map(|(index, _)| index);
        for index in command.only_key.into_iter().chain(several) {
            let Tracking { readers, sessions, .. } = &mut self.tracking;
            readers.add(args.word(index), session, |other| sessions.contains_key(&other));
            self.evict_tracked_key();
        }
    }

    /// Says whether the table was over its limit.
    fn evict_tracked_key(&mut self) -> bool {
        let limit @ 1.. = self.config.tracking_table_max_keys else { return false };
        let evicted = self.tracking.readers.evict(limit, &mut self.rng);
        evicted.map(|(key, sessions)| self.tell_readers(&key, &sessions, None)).is_some()
    }

    /// A short step of upkeep. Says whether there is more to do.
    pub(in crate::engine) fn tidy_tracking(&mut self) -> bool {
        const EVICTIONS: usize = 64;
        let Tracking { readers, sessions, .. } = &mut self.tracking;
        readers.sweep(|session| sessions.contains_key(&session))
            | (0..EVICTIONS).all(|_| self.evict_tracked_key())
    }

    pub(in crate::engine) fn invalidate(&mut self, key: &[u8], writer: Option<ClientSlot>) {
        if let Some(sessions) = self.tracking.readers.take(key) {
            self.tell_readers(key, &sessions, writer);
        }
        if !self.tracking.prefixes.is_empty() {
            let sole_writer = self.tracking.changed.entry(key.into()).or_insert(writer);
            sole_writer.take_if(|earlier| Some(*earlier) != writer);
        }
    }

    fn tell_readers(&mut self, key: &[u8], sessions: &Sessions, writer: Option<ClientSlot>) {
        for session in sessions {
            if let Some(&slot) = self.tracking.sessions.get(session)
                && self.wants_news_of(slot, writer)
            {
                self.send_invalidation(slot, |out| out.bulks([key].into_iter()));
            }
        }
    }

    fn wants_news_of(&self, slot: ClientSlot, writer: Option<ClientSlot>) -> bool {
        writer != Some(slot)
            || self.clients[slot].tracker.as_ref().is_some_and(|own| !own.options.no_loop)
    }

    /// Tells every tracking client to drop its whole cache.
    pub(in crate::engine) fn invalidate_all(&mut self) {
        for slot in self.tracking.sessions.values().copied().collect::<Vec<_>>() {
            self.send_invalidation(slot, Output::null);
        }
        self.forget_readers();
    }

    /// Sends one message for each prefix under which keys have changed.
    pub(in crate::engine) fn broadcast_changes(&mut self) {
        if self.tracking.changed.is_empty() {
            return;
        }
        let changed = std::mem::take(&mut self.tracking.changed);
        let prefixes = std::mem::take(&mut self.tracking.prefixes);
        for (prefix, clients) in &prefixes {
            let from = changed.range::<[u8], _>((Bound::Included(&**prefix), Bound::Unbounded));
            let under = from.take_while(|(key, _)| key.starts_with(prefix));
            for &slot in under.clone().next().map(|_| clients).into_iter().flatten() {
                let wanted = under.clone().filter(|(_, writer)| self.wants_news_of(slot, **writer));
                let keys: Vec<_> = wanted.map(|(key, _)| key).collect();
                if !keys.is_empty() {
                    self.send_invalidation(slot, |out| out.bulks(keys.into_iter()));
                }
            }
        }
        self.tracking.prefixes = prefixes;
    }

    pub(in crate::engine) fn end_tracked_unit(&mut self, slot: ClientSlot) {
        self.broadcast_changes();
        let client = &mut self.clients[slot];
        if let Some(tracker) = &mut client.tracker {
            tracker.has_exception &=
                std::mem::take(&mut tracker.keeps_exception) || client.transaction.is_open();
        }
    }

    fn send_invalidation(&mut self, slot: ClientSlot, keys: impl FnOnce(&mut Output)) {
        let redirect = self.clients[slot].tracker.as_ref().and_then(|own| own.options.redirect);
        let target = match redirect {
            None => slot,
            Some((target, id)) if self.clients.holds(target, id) => target,
            Some((_, id)) => return self.report_broken_redirect(slot, id),
        };
        if self.clients[target].output.is_resp3() {
            self.push(target, |out| {
                out.copy(b">2\r\n$10\r\ninvalidate\r\n");
                keys(out);
            });
        } else if redirect.is_some() && self.clients[target].is_subscriber() {
            self.push(target, |out| {
                out.copy(b"*3\r\n$7\r\nmessage\r\n$20\r\n__redis__:invalidate\r\n");
                keys(out);
            });
        }
    }

    fn report_broken_redirect(&mut self, slot: ClientSlot, id: u64) {
        let client = &mut self.clients[slot];
        client.tracker.as_mut().expect("it has a redirect").is_redirect_broken = true;
        if client.output.is_resp3() {
            self.push(slot, |out| {
                out.push(2);
                out.bulk(b"tracking-redir-broken");
                out.int(id as i64);
            });
        }
    }
}
