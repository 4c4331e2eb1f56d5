//! The options that trim a stream.

use super::{all_unless_positive, ids};
use crate::collections::stream::{Aftermath, Entries, Id, References, Stream, Threshold, Trim};
use crate::commands::prelude::*;
use crate::engine::{Options, Replayer, StreamError, parse_int};
use crate::keyspace::Changes;

pub fn references_named(keyword: &[u8]) -> Option<References> {
    match keyword {
        b"KEEPREF" => Some(References::Keep),
        b"DELREF" => Some(References::Delete),
        b"ACKED" => Some(References::Respect),
        _ => None,
    }
}

#[derive(Default)]
pub struct TrimOptions {
    threshold: Option<Threshold>,
    is_approximate: bool,
    limit: Option<i64>,
    references: Option<References>,
}

impl TrimOptions {
    /// Reads the option that `keyword` begins, and says whether it was one of these.
    pub fn take(&mut self, keyword: &[u8], options: &mut Options<'_>) -> CmdResult<bool> {
        match keyword {
            b"MAXLEN" | b"MINID" if options.remaining() > 0 => {
                if self.threshold.is_some() {
                    return Err(StreamError::TwoThresholds.into());
                }
                let mut word = options.value()?;
                if matches!(word, b"~" | b"=") && options.remaining() > 0 {
                    self.is_approximate = word == b"~";
                    word = options.value()?;
                }
                self.threshold = Some(if keyword == b"MINID" {
                    Threshold::MinId(ids::parse(word)?)
                } else {
                    let len = usize::try_from(parse_int(word)?);
                    Threshold::MaxLen(len.or(Err(StreamError::NegativeMaxLen))?)
                });
            }
            b"LIMIT" if options.remaining() > 0 => match options.int()? {
                ..0 => return Err(StreamError::NegativeLimit.into()),
                limit => self.limit = Some(limit),
            },
            _ if self.references.is_none() => {
                self.references = references_named(keyword);
                return Ok(self.references.is_some());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline]
    pub fn finish(&self, cx: &WriteCx<'_>, needs_threshold: bool) -> CmdResult<Option<Trimming>> {
        let Some(threshold) = self.threshold else {
            return match self.limit {
                Some(1..) => Err(StreamError::LimitWithoutThreshold.into()),
                Some(_) if !needs_threshold => Err(StreamError::LimitWhenExact.into()),
                _ => Ok(None),
            };
        };
        // Redis logs an approximate trim as an exact one, and leaves its limit in.
        if self.limit.is_some() && !self.is_approximate && !cx.db.is_replaying() {
            return Err(StreamError::LimitWhenExact.into());
        }
        let usual = match cx.config.stream_node_max_entries {
            0 => 10_000,
            entries => 100 * entries.min(10_000),
        };
        let limit = self.limit.map_or(usual, all_unless_positive);
        let trim = Trim { threshold, approximate: self.is_approximate.then_some(limit) };
        Ok(Some(Trimming { trim, references: self.references.unwrap_or_default() }))
    }
}

#[derive(Clone, Copy)]
pub struct Trimming {
    trim: Trim,
    references: References,
}

impl Trimming {
    /// Gives `None` if no entry went.
    pub fn apply(self, stream: &mut Stream, changes: &mut Changes<'_>) -> Option<Trimmed> {
        let mut aftermath = Aftermath::default();
        let removed = stream.trim(self.trim, self.references, &mut aftermath);
        if let Some(old) = aftermath.remains.take() {
            let size = old.heap_size().saturating_sub(stream.entries.heap_size());
            changes.discard(old, size, Entries::dismantle);
        }
        (removed > 0).then(|| Trimmed { removed, len: stream.entries.len(), aftermath })
    }
}

pub struct Trimmed {
    pub removed: usize,
    len: usize,
    aftermath: Aftermath,
}

impl Trimmed {
    /// Lists the commands that come before the trim. Valkey has neither `DELREF` nor `ACKED`.
    pub fn prepare_replay(&self, replay: &mut Replayer, key: &[u8]) {
        for (group, id) in &self.aftermath.acknowledged {
            replay_ack(replay, key, group, *id);
        }
        if self.aftermath.has_gaps {
            replay.note_redis_only("a trim with ACKED that passes over a pending entry");
        }
    }

    /// The options of an exact trim with the same outcome.
    pub fn replay<'a>(&self, replay: &'a mut Replayer) -> &'a mut Replayer {
        replay.word(b"MAXLEN").word(b"=").int(self.len as i64);
        replay.words(self.aftermath.has_gaps.then_some(b"ACKED"))
    }
}

pub fn replay_ack(replay: &mut Replayer, key: &[u8], group: &[u8], id: Id) {
    replay.also(|replay| ids::spell(id, |id| replay.words([b"XACK", key, group, id])));
}
