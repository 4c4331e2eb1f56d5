//! Keeps what is said on the bus from running ahead of the node file.
//!
//! Votes, requests for votes and promotions wait for the save that records them. Everything else
//! goes out at once, under a header with the epochs and slots that are already on the disk. So a
//! restart never takes back anything that another node has heard, and a slow disk does not make
//! this node look dead.

use std::borrow::Cow;

use super::message::Body;
use super::names::Id;
use super::slots::Slots;
use super::view::View;
use super::{Cluster, Output};

const RETRY_DELAY: u64 = 1000;

/// This node's own part of one version of the file.
#[derive(Default)]
pub(super) struct Record {
    pub current_epoch: u64,
    pub config_epoch: u64,
    pub slots: Slots,
}

impl Record {
    fn of(view: &View) -> Self {
        let myself = view.myself();
        Self {
            current_epoch: view.current_epoch,
            config_epoch: myself.config_epoch,
            slots: myself.slots().clone(),
        }
    }
}

/// The serial of the save that each deed waits for. A later deed of a kind replaces an earlier
/// one, so nothing piles up while the disk fails.
#[derive(Default)]
struct Held {
    announcement: Option<u64>,
    vote: Option<HeldVote>,
}

struct HeldVote {
    serial: u64,
    candidate: Id,
    epoch: u64,
}

pub(super) struct Saving {
    pub is_dirty: bool,
    pub on_disk: Record,
    /// What the save with the serial `started` holds, while it runs.
    running: Option<Record>,
    started: u64,
    finished: u64,
    failed_at: Option<u64>,
    held: Held,
}

impl Saving {
    pub fn new(view: &View) -> Self {
        let on_disk = Record::of(view);
        Self {
            is_dirty: true,
            on_disk,
            running: None,
            started: 0,
            finished: 0,
            failed_at: None,
            held: Held::default(),
        }
    }

    /// After a reset, earlier saves vouch for nothing.
    pub fn disown_records(&mut self) {
        self.on_disk = Record::default();
        self.running = self.running.take().map(|_| Record::default());
        self.held = Held::default();
    }
}

impl Cluster {
    /// The serial of the first save that holds every change so far.
    pub fn change_serial(&self) -> u64 {
        self.saving.started + u64::from(self.saving.is_dirty)
    }

    pub fn is_saved(&self, serial: u64) -> bool {
        self.saving.finished >= serial
    }

    /// `CLUSTER SAVECONFIG`: asks for a save at once, even if nothing has changed.
    pub fn save_config(&mut self) {
        self.saving.is_dirty = true;
        self.saving.failed_at = None;
    }

    /// The file of this [`Output::Save`] is synced.
    pub fn saved(&mut self, serial: u64) {
        let Some(record) = self.finish_save(serial) else { return };
        self.saving.on_disk = record;
        self.saving.finished = serial;
        if let Some(vote) = self.saving.held.vote.take_if(|vote| vote.serial <= serial) {
            self.send_vote(vote.candidate, vote.epoch);
        }
        let is_promoted = self.resume_failover();
        if self.saving.held.announcement.take_if(|due| *due <= serial).is_some() || is_promoted {
            self.send_heartbeats(Body::Pong, |_| true);
        }
    }

    /// Either version of the file may be on the disk. Another save follows in a second, and what
    /// waited for this one waits for that.
    pub fn save_failed(&mut self, serial: u64) {
        if self.finish_save(serial).is_some() {
            self.saving.is_dirty = true;
            self.saving.failed_at = Some(self.facts.now);
        }
    }

    fn finish_save(&mut self, serial: u64) -> Option<Record> {
        self.saving.running.take_if(|_| serial == self.saving.started)
    }

    pub(super) fn start_save(&mut self) {
        let Saving { is_dirty, running, failed_at, .. } = &self.saving;
        let is_too_soon = failed_at.is_some_and(|time| self.facts.now.abs_diff(time) < RETRY_DELAY);
        if !is_dirty || running.is_some() || is_too_soon {
            return;
        }
        let view = self.view_to_save();
        let (record, contents) = (Record::of(&view), view.to_file());
        self.saving.is_dirty = false;
        self.saving.started += 1;
        self.saving.running = Some(record);
        self.outputs.push(Output::Save { serial: self.saving.started, contents });
    }

    /// What a save would write now.
    pub fn file_contents(&self) -> String {
        self.view_to_save().to_file()
    }

    fn view_to_save(&self) -> Cow<'_, View> {
        let mut view = Cow::Borrowed(&self.view);
        if let Some(epoch) = self.failover.promotion_epoch() {
            view.to_mut().promote(epoch);
        }
        view
    }

    /// Notes a change, and returns the serial of the save that will hold it.
    pub(super) fn note_change_to_await(&mut self) -> u64 {
        self.note_change();
        self.change_serial()
    }

    /// Tells every node of this one's new epoch, slots or role, without waiting for their pings.
    pub(super) fn announce_when_saved(&mut self) {
        self.saving.held.announcement = Some(self.note_change_to_await());
    }

    pub(super) fn vote_when_saved(&mut self, candidate: Id, epoch: u64) {
        self.saving.held.vote =
            Some(HeldVote { serial: self.note_change_to_await(), candidate, epoch });
    }
}
