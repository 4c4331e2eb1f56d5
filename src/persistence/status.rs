//! What commands can ask about persistence.

use std::fmt::Display;
use std::sync::atomic::Ordering::Relaxed;

use super::Persistence;
use super::log_state::Phase;
use super::snapshots::Record;
use crate::engine::Engine;

impl Persistence {
    /// Whether a dump is being written or is next in line.
    pub fn is_saving(&self) -> bool {
        self.snapshots.purpose().dump || self.snapshots.dump.demanded
    }

    /// This follows `appendonly` only between transactions.
    pub fn is_logging(&self) -> bool {
        self.log.phase != Phase::Off
    }

    pub fn is_rewriting(&self) -> bool {
        self.snapshots.purpose().base
    }

    /// The Unix time of the last dump that succeeded, or of start-up.
    pub fn last_save(&self) -> i64 {
        self.snapshots.dump.last_success / 1000
    }

    /// Whether the log up to `sequence` would survive a power cut.
    pub fn is_durable(&self, sequence: u64) -> bool {
        self.log.is_durable(sequence)
    }

    /// Has the log synced up to `sequence` as soon as it is written, whatever the policy.
    pub fn hurry_sync(&mut self, sequence: u64) {
        self.log.wanted_synced = self.log.wanted_synced.max(sequence);
    }

    /// Gives the fields of INFO's persistence section.
    pub fn describe<S>(&self, engine: &Engine<S>, mut field: impl FnMut(&str, &dyn Display)) {
        let (now, snapshots, log) = (engine.keyspace.now(), &self.snapshots, &self.log);
        let percent = |part: u64, whole: u64| {
            format!("{:.2}", part.min(whole) as f64 * 100.0 / whole.max(1) as f64)
        };
        let status = |failure: &Option<Box<str>>| if failure.is_some() { "err" } else { "ok" };
        let last_seconds =
            |record: &Record| record.last_duration_ms.map_or(-1, |millis| millis / 1000);
        let running = snapshots.running.as_ref();
        let seconds_if =
            |is_for: bool| running.filter(|_| is_for).map_or(-1, |it| (now - it.began) / 1000);

        field("loading", &u8::from(self.loading.is_some()));
        if let Some((progress, began)) = &self.loading {
            let (done, total) = (progress.done.load(Relaxed), progress.total.load(Relaxed));
            let left_ms =
                (now - began) as f64 * total.saturating_sub(done) as f64 / done.max(1) as f64;
            field("loading_start_time", &(began / 1000));
            field("loading_total_bytes", &total);
            field("loading_loaded_bytes", &done.min(total));
            field("loading_loaded_perc", &percent(done, total));
            field("loading_eta_seconds", &(left_ms / 1000.0).ceil());
        }
        let (written, keys) = running.map_or((0, 0), |it| (it.keys_written as u64, it.keys as u64));
        field("current_save_keys_processed", &written);
        field("current_save_keys_total", &keys);
        field("current_save_perc", &percent(written, keys));
        field(
            "current_save_frozen_bytes",
            &(snapshots.frozen_size() + engine.keyspace.frozen_size()),
        );

        field(
            "rdb_changes_since_last_save",
            &snapshots.unsaved_changes(engine.keyspace.journal.changes),
        );
        field("rdb_bgsave_in_progress", &u8::from(self.is_saving()));
        field("rdb_last_save_time", &self.last_save());
        field("rdb_last_bgsave_status", &status(&snapshots.dump.failure));
        field("rdb_last_bgsave_time_sec", &last_seconds(&snapshots.dump));
        field("rdb_current_bgsave_time_sec", &seconds_if(snapshots.purpose().dump));
        field("rdb_saves", &snapshots.dump.succeeded);
        field("rdb_saves_consecutive_failures", &snapshots.dump.failures_in_a_row);

        let needs_base = matches!(log.phase, Phase::NeedsBase { .. }) && !self.is_rewriting();
        field("aof_enabled", &u8::from(engine.config().appendonly));
        field("aof_rewrite_in_progress", &u8::from(self.is_rewriting()));
        field("aof_rewrite_scheduled", &u8::from(snapshots.base.demanded || needs_base));
        field("aof_last_rewrite_time_sec", &last_seconds(&snapshots.base));
        field("aof_current_rewrite_time_sec", &seconds_if(self.is_rewriting()));
        field("aof_last_bgrewrite_status", &status(&snapshots.base.failure));
        field("aof_rewrites", &snapshots.base.succeeded);
        field("aof_rewrites_consecutive_failures", &snapshots.base.failures_in_a_row);
        field("aof_last_write_status", &status(&log.failure));
        if log.phase != Phase::Off {
            field("aof_current_size", &log.size);
            field("aof_base_size", &log.base_size);
            field("aof_buffer_length", &engine.propagation.log.stream.len());
            field("aof_pending_bio_fsync", &u8::from(log.is_syncing()));
        }
    }
}
