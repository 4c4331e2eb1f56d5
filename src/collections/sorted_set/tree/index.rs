//! From a member's fingerprint to the leaf that holds it.

use std::convert::Infallible;

use smallvec::SmallVec;

use crate::collections::table::{Key, Loader, Record, Table, Value};
use crate::collections::value::Step;

/// Four bytes of a member's hash. Several members may share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint(pub [u8; 4]);

impl Fingerprint {
    #[inline]
    pub fn of(member: Key<'_>) -> Self {
        Self((member.hash() as u32).to_le_bytes())
    }

    /// The part that a leaf keeps, to tell its members apart.
    #[inline]
    pub fn tag(self) -> u8 {
        self.0[0]
    }

    #[inline]
    fn key(&self) -> Key<'_> {
        Key::new(&self.0)
    }
}

/// A fingerprint's record lists one leaf number for each member that has it.
#[derive(Clone, Debug, Default)]
pub struct Index(Table<Infallible>);

#[inline]
fn numbers(record: Record<'_, Infallible>) -> &[[u8; 4]] {
    match record.value() {
        Value::Inline(_, bytes) => bytes.as_chunks().0,
        Value::Beside(never) => match *never {},
    }
}

impl Index {
    /// Indexes all members of a new tree, given each one's fingerprint and leaf.
    pub fn of(members: &[(Fingerprint, u32)]) -> Self {
        const DISTINCT: &str = "no two of them have the same bit";
        // A loader takes no repeats, so the few that may be one are added afterwards.
        let mut seen = vec![0u32; members.len().next_power_of_two()];
        let (mut loader, mut doubtful) = (Loader::new(members.len()), Vec::new());
        for &(print, leaf) in members {
            let number = u32::from_le_bytes(print.0) as usize;
            let (word, bit) = ((number >> 5) & (seen.len() - 1), 1 << (number & 31));
            if seen[word] & bit == 0 {
                seen[word] |= bit;
                loader.add(&print.0, Value::Inline(0, &leaf.to_le_bytes())).expect(DISTINCT);
            } else {
                doubtful.push((print, leaf));
            }
        }
        let mut index = Self(*loader.finish().expect(DISTINCT));
        doubtful.into_iter().for_each(|(print, leaf)| index.repoint(print, None, Some(leaf)));
        index
    }

    #[inline]
    pub fn leaves(&self, print: Fingerprint) -> impl Iterator<Item = u32> {
        self.0.get(print.key()).map_or(&[][..], numbers).iter().map(|&n| u32::from_le_bytes(n))
    }

    /// Notes that a member moved. It is new if it comes from no leaf, and gone if it goes to none.
    #[inline]
    pub fn repoint(&mut self, print: Fingerprint, from: Option<u32>, to: Option<u32>) {
        let (key, to) = (print.key(), to.map(u32::to_le_bytes));
        let Some((at, record)) = self.0.find(key) else {
            let to = to.expect("a member that is not indexed is new");
            return self.0.insert_new(key, [], Value::Inline(0, &to), None);
        };
        match (numbers(record), from, to) {
            ([_], Some(_), Some(to)) => self.0.replace(at, key, [], Value::Inline(0, &to), None),
            ([_], Some(_), None) => self.0.remove(at),
            (shared, ..) => {
                let mut list = SmallVec::<[[u8; 4]; 4]>::from_slice(shared);
                if let Some(from) = from {
                    let place = list.iter().position(|&leaf| leaf == from.to_le_bytes());
                    list.swap_remove(place.expect("the member is indexed"));
                }
                list.extend(to);
                self.0.replace(at, key, [], Value::Inline(0, list.as_flattened()), None)
            }
        };
    }

    /// Like [`Self::repoint`] for each member, with the cache misses overlapped.
    pub fn repoint_all(&mut self, prints: &[Fingerprint], from: Option<u32>, to: Option<u32>) {
        if prints.len() > 1 {
            prints.iter().for_each(|&print| self.prefetch_slot(print));
            prints.iter().for_each(|&print| self.prefetch_record(print));
        }
        prints.iter().for_each(|&print| self.repoint(print, from, to));
    }

    /// Visits each pair of fingerprint and leaf once, under the terms of [`Table::scan`].
    pub fn scan(&self, cursor: u64, count: usize, mut visit: impl FnMut(Fingerprint, u32)) -> u64 {
        self.0.scan(cursor, count, |record| {
            let print = Fingerprint(record.key().try_into().expect("keys are fingerprints"));
            let leaves = numbers(record);
            for (at, leaf) in leaves.iter().enumerate() {
                if !leaves[..at].contains(leaf) {
                    visit(print, u32::from_le_bytes(*leaf));
                }
            }
        })
    }

    #[inline]
    pub fn prefetch_slot(&self, print: Fingerprint) {
        self.0.prefetch_slot(print.key());
    }

    #[inline]
    pub fn prefetch_record(&self, print: Fingerprint) {
        self.0.prefetch_record(print.key());
    }

    pub fn dismantle(self, step: Step<'_>) {
        self.0.dismantle(step, |_, _| {});
    }

    pub fn heap_size(&self) -> usize {
        self.0.heap_size(|_| 0)
    }
}
