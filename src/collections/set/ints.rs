//! A set of integers in one run.
//!
//! ```text
//! width (u8) | the members in ascending order, each in `width` bytes, little-endian
//! ```
//!
//! The width is the least that holds every member. The empty set is the empty run.

use crate::collections::narrow_int::width as width_of;
use crate::memory::{release_slack, reserve_snugly, resize_range};

/// Evaluates `body` with the members as arrays, so that it is compiled for each width.
macro_rules! by_width {
    ($ints:expr, |$cells:ident| $body:expr) => {
        by_width!($ints, $cells, $body, 1 2 3 4 5 6 7 8)
    };
    ($ints:expr, $cells:ident, $body:expr, $($width:literal)+) => {
        match $ints.0 {
            $([$width, bytes @ ..] => {
                let $cells = bytes.as_chunks::<$width>().0;
                $body
            })+
            _ => {
                let $cells: &[[u8; 1]] = &[];
                $body
            }
        }
    };
}

#[inline(always)]
fn decode<const WIDTH: usize>(cell: &[u8; WIDTH]) -> i64 {
    let mut bytes = [0; 8];
    bytes[8 - WIDTH..].copy_from_slice(cell);
    i64::from_le_bytes(bytes) >> (64 - 8 * WIDTH)
}

/// A borrowed run.
#[derive(Clone, Copy, Debug)]
pub struct IntsView<'a>(pub(super) &'a [u8]);

impl IntsView<'_> {
    #[inline]
    fn width(self) -> usize {
        self.0.first().map_or(0, |&width| usize::from(width))
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        by_width!(self, |cells| cells.len())
    }

    /// The member with `rank` smaller ones.
    #[inline]
    pub fn at(self, rank: usize) -> i64 {
        by_width!(self, |cells| decode(&cells[rank]))
    }

    #[inline]
    pub(super) fn search(self, number: i64) -> Result<usize, usize> {
        by_width!(self, |cells| cells.binary_search_by_key(&number, decode))
    }

    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(i64)) {
        by_width!(self, |cells| cells.iter().for_each(|cell| visit(decode(cell))));
    }

    pub(super) fn append_to(self, numbers: &mut Vec<i64>) {
        by_width!(self, |cells| numbers.extend(cells.iter().map(decode)));
    }

    pub(super) fn to_vec(self) -> Vec<i64> {
        let mut numbers = Vec::new();
        self.append_to(&mut numbers);
        numbers
    }

    /// Keeps those of the ascending `numbers` whose being members equals `wanted`.
    pub(super) fn sift(self, numbers: &mut Vec<i64>, wanted: bool) {
        if numbers.len() * 8 < self.len() {
            numbers.retain(|&number| self.search(number).is_ok() == wanted);
        } else {
            by_width!(self, |cells| sift_by_merging(cells, numbers, wanted));
        }
    }
}

/// Has no branch that depends on the data, since none could be predicted.
fn sift_by_merging<const WIDTH: usize>(
    cells: &[[u8; WIDTH]],
    numbers: &mut Vec<i64>,
    wanted: bool,
) {
    let (mut read, mut kept, mut rank) = (0, 0, 0);
    while read < numbers.len() && rank < cells.len() {
        let (number, member) = (numbers[read], decode(&cells[rank]));
        numbers[kept] = number;
        kept += usize::from(if wanted { number == member } else { number < member });
        read += usize::from(number <= member);
        rank += usize::from(member <= number);
    }
    numbers.drain(kept..if wanted { numbers.len() } else { read });
}

#[derive(Clone, Debug, Default)]
pub struct Ints(pub(super) Vec<u8>);

impl Ints {
    /// `numbers` ascend strictly.
    pub(super) fn from_sorted(numbers: &[i64]) -> Self {
        let (Some(&least), Some(&most)) = (numbers.first(), numbers.last()) else {
            return Self::default();
        };
        let width = width_of(least).max(width_of(most));
        let mut run = Vec::new();
        reserve_snugly(&mut run, 1 + numbers.len() * width);
        run.push(width as u8);
        numbers.iter().for_each(|number| run.extend_from_slice(&number.to_le_bytes()[..width]));
        Self(run)
    }

    #[inline]
    pub(super) fn view(&self) -> IntsView<'_> {
        IntsView(&self.0)
    }

    #[inline]
    pub(super) fn insert(&mut self, number: i64) -> bool {
        let Err(rank) = self.view().search(number) else { return false };
        if self.0.is_empty() {
            self.0.push(width_of(number) as u8);
        }
        let width = self.view().width();
        if width_of(number) <= width {
            let start = 1 + rank * width;
            let cell = resize_range(&mut self.0, start..start, width);
            cell.copy_from_slice(&number.to_le_bytes()[..width]);
        } else {
            let mut numbers = self.view().to_vec();
            numbers.insert(rank, number);
            *self = Self::from_sorted(&numbers);
        }
        true
    }

    #[inline]
    pub(super) fn remove_at(&mut self, rank: usize) {
        let width = self.view().width();
        self.0.drain(1 + rank * width..1 + (rank + 1) * width);
        let ints = self.view();
        let Some(last) = ints.len().checked_sub(1) else { return self.0.clear() };
        if width_of(ints.at(0)).max(width_of(ints.at(last))) < width {
            *self = Self::from_sorted(&ints.to_vec());
        }
        release_slack(&mut self.0);
    }
}
