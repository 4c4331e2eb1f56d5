//! What must hold at every moment, whatever goes wrong.

use std::collections::{BTreeMap, BTreeSet};

use ruddle::cluster::message::Body;
use ruddle::cluster::{Id, Message, Slots};

/// The epochs in a node file, read without the code under test.
#[derive(Clone, Default)]
pub struct Disk {
    pub text: String,
    current_epoch: u64,
    last_vote_epoch: u64,
    /// None for a replica.
    pub master_epoch: Option<u64>,
}

impl Disk {
    pub fn new(text: String) -> Self {
        let words = |key| {
            text.lines().find(|line| line.contains(key)).unwrap().split(' ').collect::<Vec<_>>()
        };
        let (myself, vars) = (words("myself"), words("vars "));
        let master_epoch = myself[2].contains("master").then(|| myself[6].parse().unwrap());
        let (current_epoch, last_vote_epoch) = (vars[2].parse().unwrap(), vars[4].parse().unwrap());
        Self { text, current_epoch, last_vote_epoch, master_epoch }
    }
}

#[derive(Default)]
pub struct Rules {
    claims: BTreeMap<u64, BTreeMap<Id, Slots>>,
    pub votes: BTreeSet<(Id, u64)>,
}

impl Rules {
    /// A master holds these slots in this epoch, in its own view or in what it sends.
    pub fn check_claim(&mut self, master: Id, epoch: u64, slots: &Slots) {
        let claims = self.claims.entry(epoch).or_default();
        if claims.get(&master) == Some(slots) {
            return;
        }
        for (other, theirs) in claims.iter().filter(|(other, _)| **other != master) {
            let shared = theirs.and(slots);
            assert!(shared.is_empty(), "{master} and {other} hold {shared:?} in epoch {epoch}");
        }
        let all = claims.entry(master).or_default();
        *all = all.or(slots);
    }

    pub fn check_sent(&mut self, Message { header, body }: &Message, disk: &Disk) {
        let (sender, epoch) = (header.sender, header.current_epoch);
        assert!(epoch <= disk.current_epoch, "{sender} sends the unsaved epoch {epoch}");
        if header.master.is_none() && !header.slots.is_empty() {
            let is_saved = disk.master_epoch >= Some(header.config_epoch);
            assert!(is_saved, "{sender} claims slots in the unsaved epoch {}", header.config_epoch);
            self.check_claim(sender, header.config_epoch, &header.slots);
        }
        if matches!(body, Body::Vote) {
            assert!(
                epoch <= disk.last_vote_epoch,
                "{sender} sends an unsaved vote in epoch {epoch}"
            );
            assert!(self.votes.insert((sender, epoch)), "{sender} votes twice in epoch {epoch}");
        }
    }
}
