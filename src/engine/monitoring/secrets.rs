//! Keeping passwords out of the slow log and `MONITOR`.

use crate::config::Config;
use crate::engine::Args;

/// Which words of a request are never shown. They are judged by position alone, so a request that
/// fails gives nothing away either.
#[derive(Clone, Copy, Debug)]
pub enum Secrets {
    None,
    /// The words from this index on.
    From(usize),
    /// So many words after each of these keywords.
    After(&'static [(&'static str, usize)]),
    /// The word after the name of a secret parameter.
    ParameterValues,
}

impl Secrets {
    fn covers(self, args: &Args<'_>, index: usize) -> bool {
        match self {
            Self::None => false,
            Self::From(first) => index >= first,
            Self::After(keywords) => keywords.iter().any(|&(keyword, count)| {
                (index.saturating_sub(count)..index)
                    .any(|at| args.word(at).eq_ignore_ascii_case(keyword.as_bytes()))
            }),
            Self::ParameterValues => index > 0 && Config::is_secret(args.word(index - 1)),
        }
    }

    /// The request's words as they may be shown.
    pub(super) fn shown<'a>(self, args: &Args<'a>) -> impl Iterator<Item = &'a [u8]> {
        (0..args.len())
            .map(move |at| if self.covers(args, at) { b"(redacted)" } else { args.word(at) })
    }
}
