//! The two ends of a list, and of the directories that hold its pages.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The left end, where index 0 is.
    Front,
    Back,
}

impl End {
    /// `0..len`, starting from this end.
    pub(super) fn indexes(self, len: usize) -> impl Iterator<Item = usize> {
        (0..len).map(move |step| if self == Self::Front { step } else { len - 1 - step })
    }

    #[inline(always)]
    pub(super) fn of<T>(self, parts: &VecDeque<T>) -> Option<&T> {
        if self == Self::Front { parts.front() } else { parts.back() }
    }

    #[inline(always)]
    pub(super) fn of_mut<T>(self, parts: &mut VecDeque<T>) -> Option<&mut T> {
        if self == Self::Front { parts.front_mut() } else { parts.back_mut() }
    }

    pub(super) fn push<T>(self, parts: &mut VecDeque<T>, part: T) {
        if self == Self::Front { parts.push_front(part) } else { parts.push_back(part) }
    }

    pub(super) fn pop<T>(self, parts: &mut VecDeque<T>) -> Option<T> {
        if self == Self::Front { parts.pop_front() } else { parts.pop_back() }
    }
}
