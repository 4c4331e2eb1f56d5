//! Choosing keys to evict, and giving their memory back.
//!
//! Hashing makes each page a random sample of its database, of about a thousand keys. So a hand
//! goes round each table, and a *round* takes the coldest tenth of the pages under the hands and
//! compacts them. Evicting keys all over the table would free nothing until its pages were a third
//! garbage.

use std::ops::Range;

use rand::Rng;

use super::usage::Stamp;
use super::{Event, Keyspace, Object, Repacking};
use crate::collections::table::{Key, Record, Value};
use crate::config::{Coldness, Policy};

/// A round evicts one in this many of the keys that it has looked at.
const PART_EVICTED: usize = 10;
/// Where few keys have a deadline, a round reads further pages until it has this many.
const ENOUGH_CANDIDATES: usize = 256;
const MOST_PAGES_PER_DB: usize = 32;
const MOST_DBS: usize = 16;
/// A page with more than one part in this many of garbage is compacted rather than evicted from.
const GARBAGE_PARTS: usize = 8;
/// While values are repacked, a round repacks its pages too, and leaves holes of at most one part
/// in this many of their size. The holes of one turn of the hands are then all that there are.
const HOLE_PARTS: usize = 32;
/// How many pages one call looks at for garbage, when there is nothing to evict.
const PAGES_SEARCHED: usize = 64;
/// A candidate is sorted as one number: its rank above its index.
const INDEX_BITS: u32 = 22;

struct Victim {
    db: usize,
    key: Range<usize>,
    /// As they were when it was chosen. A key that has changed them since is spared.
    stamp: Stamp,
    deadline: Option<i64>,
}

#[derive(Default)]
pub(super) struct Round {
    /// The coldest is last.
    victims: Vec<Victim>,
    keys: Vec<u8>,
    /// The pages that they come from.
    pages: Vec<Repacking>,
    policy: Option<Policy>,
    /// By database, the hash at which its next page starts.
    hands: Vec<u64>,
    next_db: usize,
}

impl Round {
    /// Any victims that are left can be chosen again.
    pub fn drop_if_large(&mut self) {
        if self.keys.capacity() > super::LARGEST_BUFFER_KEPT {
            self.victims.clear();
            self.keys = Vec::new();
        }
    }
}

impl Keyspace {
    /// Takes one short step towards using less memory, or returns false if it sees none to take.
    #[inline]
    pub fn free_some(&mut self, policy: Policy, rng: &mut impl Rng) -> bool {
        self.settle();
        if self.round.policy == Some(policy)
            && let Some(victim) = self.round.victims.pop()
        {
            self.evict(&victim);
            return true;
        }
        self.turn_round(policy, rng)
    }

    #[inline]
    fn evict(&mut self, &Victim { db, ref key, stamp, deadline }: &Victim) {
        let keys = std::mem::take(&mut self.round.keys);
        let key = &keys[key.clone()];
        match self.dbs[db].find(Key::new(key)) {
            Some((at, record)) if self.has_passed(record.deadline()) => self.expire_at(db, at, key),
            Some((at, record)) if (record.meta(), record.deadline()) == (stamp, deadline) => {
                self.drop_key(db, at, key, Event::Evicted);
                self.stats.evicted += 1;
            }
            _ => {}
        }
        self.round.keys = keys;
    }

    #[inline(never)]
    fn turn_round(&mut self, policy: Policy, rng: &mut impl Rng) -> bool {
        self.round.victims.clear();
        self.round.hands.resize(self.dbs.len(), 0);
        if let Some(mut page) = self.round.pages.pop() {
            if self.repack_in_page(&mut page) {
                self.round.pages.push(page);
            } else {
                self.dbs[page.db].reclaim(page.hash, usize::MAX);
            }
            return true;
        }
        let is_volatile = matches!(policy, Policy::Volatile(_));
        let dbs = self.next_dbs(is_volatile);
        let Some(coldness) = policy.coldness().filter(|_| !dbs.is_empty()) else {
            return self.next_dbs(false).into_iter().any(|db| self.reclaim_ahead(db));
        };
        if !dbs.iter().any(|&db| self.dbs[db].reclaim(self.round.hands[db], GARBAGE_PARTS)) {
            self.round.policy = Some(policy);
            self.choose_victims(&dbs, is_volatile, coldness, rng);
        }
        true
    }

    /// The databases whose turn it is, of those that have keys, or keys with a deadline.
    fn next_dbs(&mut self, with_deadlines: bool) -> Vec<usize> {
        let first = self.round.next_db;
        let has_keys = |&db: &usize| match with_deadlines {
            true => self.dbs[db].deadline_count() > 0,
            false => !self.dbs[db].is_empty(),
        };
        let in_turn = (first..self.dbs.len()).chain(0..first).filter(has_keys);
        let dbs: Vec<_> = in_turn.take(MOST_DBS).collect();
        self.round.next_db = dbs.last().map_or(0, |last| last + 1);
        dbs
    }

    fn reclaim_ahead(&mut self, db: usize) -> bool {
        let (table, hand) = (&mut self.dbs[db], &mut self.round.hands[db]);
        (0..PAGES_SEARCHED.min(table.page_count())).any(|_| {
            let next = table.page_after(*hand);
            table.reclaim(std::mem::replace(hand, next), usize::MAX)
        })
    }

    fn choose_victims(
        &mut self,
        dbs: &[usize],
        is_volatile: bool,
        coldness: Coldness,
        rng: &mut impl Rng,
    ) {
        const HIGHEST_RANK: u64 = u64::MAX >> INDEX_BITS;
        let Round { victims, keys, pages, hands, .. } = &mut self.round;
        let (mut candidates, mut order) = (Vec::with_capacity(2048), Vec::with_capacity(2048));
        for &db in dbs {
            let (table, enough) = (&self.dbs[db], candidates.len() + ENOUGH_CANDIDATES);
            let mut pages_read = 0;
            for _ in 0..table.page_count() {
                let (hash, before) = (hands[db], candidates.len());
                hands[db] = table.page_after(hash);
                table.visit_page(hash, is_volatile, |record| {
                    let rank = match (coldness, record.deadline()) {
                        (_, Some(deadline)) if deadline < self.now => 0,
                        (Coldness::NearestDeadline, Some(deadline)) => {
                            deadline.abs_diff(self.now).min(HIGHEST_RANK)
                        }
                        (Coldness::Random, _) => rng.next_u32().into(),
                        _ => self.usage.reading.warmth(record.meta()).into(),
                    };
                    // Among equals, the key that has lain longest in its page goes first.
                    order.push(rank << INDEX_BITS | candidates.len() as u64);
                    candidates.push((db, record));
                });
                if candidates.len() > before {
                    pages.push(Repacking { db, hash, value: 0 });
                    pages_read += 1;
                }
                if candidates.len() >= enough || pages_read == MOST_PAGES_PER_DB {
                    break;
                }
            }
        }
        let mut count = order.len().div_ceil(PART_EVICTED);
        order.select_nth_unstable(count - 1);
        order[..count].sort_unstable();
        let ranked = |ranked: &u64| candidates[*ranked as usize % (1 << INDEX_BITS)];
        if self.hole_finder.is_some() {
            let size =
                candidates.iter().map(|(_, it)| it.footprint() + run_beside(*it)).sum::<usize>();
            let mut holes = 0;
            let fitting = order[..count].iter().take_while(|it| {
                holes += run_beside(ranked(it).1);
                holes <= size / HOLE_PARTS
            });
            count = fitting.count().max(1);
        }
        keys.clear();
        victims.extend(order[..count].iter().rev().map(ranked).map(|(db, record)| {
            let start = keys.len();
            keys.extend_from_slice(record.key());
            Victim { db, key: start..keys.len(), stamp: record.meta(), deadline: record.deadline() }
        }));
    }
}

fn run_beside(record: Record<'_, Object, { size_of::<Stamp>() }>) -> usize {
    match record.value() {
        Value::Beside(object) => object.run_len().unwrap_or(0),
        Value::Inline(..) => 0,
    }
}
