//! The latest commands that took long.

use std::collections::VecDeque;

use crate::engine::{Args, ClientSlot, Engine, Registered};

#[derive(Debug, Default)]
pub struct SlowLog {
    /// The newest is first.
    pub entries: VecDeque<SlowEntry>,
    next_id: u64,
}

#[derive(Debug)]
pub struct SlowEntry {
    pub id: u64,
    /// In Unix seconds.
    pub time: i64,
    pub microseconds: u64,
    pub words: Vec<Vec<u8>>,
    /// Both are empty for a script's command.
    pub client_address: String,
    pub client_name: String,
}

fn shorten(word: &[u8], longest: usize) -> Vec<u8> {
    match word.split_at_checked(longest) {
        Some((kept, cut @ [_, ..])) => {
            [kept, format!("... ({} more bytes)", cut.len()).as_bytes()].concat()
        }
        _ => word.to_vec(),
    }
}

impl<S> Engine<S> {
    pub(super) fn slowlog_threshold_ns(&self) -> u64 {
        let microseconds = u64::try_from(self.config.slowlog_log_slower_than);
        microseconds.map_or(u64::MAX, |microseconds| microseconds.saturating_mul(1000))
    }

    /// `args` stands for a run of `count` commands, which took `ns` together.
    pub(super) fn log_slow(
        &mut self,
        slot: Option<ClientSlot>,
        command: &Registered<S>,
        args: &Args<'_>,
        count: usize,
        ns: u64,
    ) {
        self.stats.slow.add(ns);
        self.stats.of(command).slow.add(ns);
        let (config, log) = (&self.config, &mut self.monitoring);
        let most = config.slowlog_entry_max_argc;
        let kept = if args.len() > most { most - 1 } else { args.len() };
        let shown = command.row.secrets.shown(args).take(kept);
        let mut words: Vec<_> =
            shown.map(|word| shorten(word, config.slowlog_entry_max_string_len)).collect();
        if kept < args.len() {
            words.push(format!("... ({} more arguments)", args.len() - kept).into());
        }
        if count > 1 {
            words.push(format!("... (one of {count} such commands, timed together)").into());
        }
        let client = slot.map(|slot| &self.clients[slot]);
        log.slowlog.entries.push_front(SlowEntry {
            id: log.slowlog.next_id,
            time: log.lap_us() / 1_000_000,
            microseconds: ns / 1000,
            words,
            client_address: client.map(|it| it.peer.address.clone()).unwrap_or_default(),
            client_name: client.map(|it| it.name.clone()).unwrap_or_default(),
        });
        log.slowlog.next_id += 1;
        log.slowlog.entries.truncate(config.slowlog_max_len);
    }
}
