//! The check that a row's replies are those of the work that it is named for.

use super::scanner::Tally;

/// What the replies must be for the row to have measured what it is named for.
#[derive(Clone, Copy, Debug)]
pub enum Replies {
    /// No nulls, empty arrays or negative integers. Also required by all that follow, except `Null`.
    Found,
    Null,
    Zero,
    /// Under 1% are 0, which leaves room for rank 0 and for connections that meet on a key.
    NonZero,
    /// Arrays of this length.
    Elements(u64),
    /// Pages of a scan. Servers size their pages differently, so an operation is a key returned.
    Pages,
    /// Transactions of this many commands, none of which gives 0. An operation is a transaction.
    Transactions(u64),
}

impl Replies {
    /// The operations that a round did. Panics if its replies were not the declared ones.
    pub fn operations(self, name: &str, commands: u64, tally: Tally) -> u64 {
        let as_declared = match self {
            Replies::Null => tally.nulls == commands,
            // The last page of a scan may be empty.
            Replies::Pages => tally.nulls * 100 < commands,
            _ if tally.nulls > 0 => false,
            Replies::Found => true,
            Replies::Zero => tally.zeros == commands,
            Replies::NonZero => tally.zeros * 100 < commands,
            Replies::Elements(length) => tally.elements == commands * length,
            Replies::Transactions(length) => {
                tally.zeros == 0 && tally.elements * (length + 2) == commands * length
            }
        };
        assert!(
            commands > 0 && as_declared,
            "{name} expects {self:?}, but {commands} commands got {tally:?}"
        );
        match self {
            Replies::Pages => tally.elements - 2 * commands,
            Replies::Transactions(length) => commands / (length + 2),
            _ => commands,
        }
    }
}
