//! Counting error replies by their first word.

use std::collections::BTreeMap;

use crate::engine::{Engine, Stats};

/// Once there are this many codes, new ones that users make up are counted together.
const MAX_CODES: usize = 128;
const OVERFLOW_CODE: &str = "OTHER";
const LONGEST_CODE: usize = 31;

#[derive(Debug, Default)]
pub struct ErrorCounts(BTreeMap<String, u64>);

/// The first word, made fit for a field's name. A message without a short one counts as `ERR`.
fn code_of(text: &[u8]) -> String {
    let end = text.iter().take(LONGEST_CODE + 1).position(|&byte| byte == b' ');
    let is_safe = |byte: u8| byte.is_ascii_graphic() && !b"#:=,".contains(&byte);
    let code = end.filter(|&end| end > 0).map_or(&b"ERR"[..], |end| &text[..end]);
    code.iter().map(|&byte| if is_safe(byte) { char::from(byte) } else { '_' }).collect()
}

impl ErrorCounts {
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(code, count)| (code.as_str(), *count))
    }

    /// Counts an error whose text a user chose.
    pub fn add_made_up(&mut self, text: &[u8]) {
        self.add_bounded(code_of(text), 1);
    }

    fn add_bounded(&mut self, code: String, count: u64) {
        let fits = self.0.len() < MAX_CODES || self.0.contains_key(&code);
        *self.0.entry(if fits { code } else { OVERFLOW_CODE.into() }).or_default() += count;
    }
}

impl Stats {
    /// Counts `count` replies with one of the server's own errors.
    pub fn count_errors(&mut self, text: &str, count: u64) {
        self.error_replies += count;
        *self.errors.0.entry(code_of(text.as_bytes())).or_default() += count;
    }
}

impl<S> Engine<S> {
    /// Counts the running command as failed, for errors that it wrote into its reply. `uncounted`
    /// leaves out those that it only passed on.
    #[cold]
    pub fn note_written_errors(&mut self, uncounted: ErrorCounts) {
        self.monitoring.has_failed = true;
        for (code, count) in uncounted.0 {
            self.stats.error_replies += count;
            self.stats.errors.add_bounded(code, count);
        }
    }
}
