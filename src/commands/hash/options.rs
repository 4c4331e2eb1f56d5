//! The arguments of the commands that deal in deadlines.

use std::ops::Range;

use crate::collections::hash::LATEST_DEADLINE;
use crate::collections::table::Key;
use crate::commands::common::count_from;
use crate::commands::common::deadline::TimeForm;
use crate::commands::prelude::*;
use crate::engine::{parse_int, quoted};
use crate::keyspace::{Keyspace, Ttl};

/// Where the fields are among a command's words.
#[derive(Clone, Debug)]
pub struct Fields {
    pub words: Range<usize>,
    /// Two if each has a value after it.
    width: usize,
}

/// How a command refuses a malformed list of fields.
struct Complaints {
    /// With fewer words than this after `FIELDS`, the list is cut short.
    least_words: usize,
    cut_short: CmdError,
    bad_count: CmdError,
}

impl Fields {
    /// `FIELDS` is word 2, and its list ends the command. Valkey propagates any word in its place.
    pub fn fixed(args: &Args<'_>, is_replaying: bool) -> CmdResult<Self> {
        if &*args.keyword(2) != b"FIELDS" && !is_replaying {
            return Err(CmdError::FieldsMissing);
        }
        if count_from(1, args.word(3), CmdError::FieldCountNotPositive)? != args.len() - 4 {
            return Err(CmdError::FieldCountMismatch);
        }
        Ok(Self { words: 4..args.len(), width: 1 })
    }

    /// `FIELDS` is anywhere among the options from `at` on. `option` is given the index of each
    /// other one, and says how many words it has.
    fn among_options(
        args: &Args<'_>,
        mut at: usize,
        width: usize,
        Complaints { least_words, cut_short, bad_count }: Complaints,
        mut option: impl FnMut(&[u8], usize) -> CmdResult<usize>,
    ) -> CmdResult<Self> {
        let mut found = None;
        while at < args.len() {
            let keyword = args.keyword(at);
            if &*keyword != b"FIELDS" {
                at += option(&keyword, at)?;
                continue;
            }
            if found.is_some() {
                return Err(CmdError::FieldsRepeated);
            }
            let first = at + 2;
            if at + least_words >= args.len() {
                return Err(cut_short);
            }
            let count = count_from(1, args.word(at + 1), bad_count.clone())?;
            if i32::try_from(count).is_err() {
                return Err(bad_count);
            }
            if count > (args.len() - first) / width {
                return Err(CmdError::TooFewFields);
            }
            at = first + count * width;
            found = Some(Self { words: first..at, width });
        }
        found.ok_or(CmdError::NoFields)
    }

    pub fn indexes(&self) -> impl ExactSizeIterator<Item = usize> + Clone + use<> {
        self.words.clone().step_by(self.width)
    }

    pub fn names<'a>(&self, args: &Args<'a>) -> impl ExactSizeIterator<Item = Key<'a>> + Clone {
        self.indexes().map(|index| args.key(index))
    }
}

fn unknown(args: &Args<'_>, at: usize) -> CmdError {
    CmdError::UnknownFieldOption(quoted(args.word(at)))
}

/// The moment at which a command runs.
#[derive(Clone, Copy)]
pub struct Moment {
    pub now: i64,
    /// Valkey propagates some arguments that Redis refuses.
    pub is_replaying: bool,
}

impl Moment {
    pub fn of(db: &Keyspace) -> Self {
        Self { now: db.now(), is_replaying: db.is_replaying() }
    }
}

pub fn deadline(
    form: TimeForm,
    word: &[u8],
    moment: Moment,
    command: &'static str,
) -> CmdResult<i64> {
    let time = parse_int(word)?;
    if time < 0 {
        return Err(CmdError::NegativeFieldTime);
    }
    let deadline = form.deadline(time, moment.now, command)?;
    if deadline > LATEST_DEADLINE && !moment.is_replaying {
        return Err(CmdError::BadExpireTime(command));
    }
    Ok(deadline.min(LATEST_DEADLINE))
}

/// What a field's present deadline must be for it to get a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Any,
    Absent,
    Present,
    Earlier,
    Later,
    /// Valkey's `XX LT`.
    PresentAndLater,
}

impl Condition {
    /// Reads what follows the time in `HEXPIRE` and its kin.
    pub fn parse(args: &Args<'_>, is_replaying: bool) -> CmdResult<(Self, Fields)> {
        let (mut condition, mut conflicts) = (Self::Any, false);
        let errors = Complaints {
            least_words: 2,
            cut_short: CmdError::FieldsCutShort,
            bad_count: CmdError::NumFieldsNotPositive,
        };
        let fields = Fields::among_options(args, 3, 1, errors, |word, at| {
            let given = match word {
                b"NX" => Self::Absent,
                b"XX" => Self::Present,
                b"GT" => Self::Earlier,
                b"LT" => Self::Later,
                _ => return Err(unknown(args, at)),
            };
            conflicts |= condition != Self::Any && condition != given && !is_replaying;
            condition = match (condition, given) {
                (Self::Earlier, Self::Present) => Self::Earlier,
                (Self::Present, Self::Later) | (Self::Later, Self::Present) => {
                    Self::PresentAndLater
                }
                (Self::PresentAndLater, _) => Self::PresentAndLater,
                _ => given,
            };
            Ok(1)
        })?;
        if conflicts { Err(CmdError::SeveralConditions) } else { Ok((condition, fields)) }
    }

    pub fn allows(self, old: Option<i64>, new: i64) -> bool {
        match self {
            Self::Any => true,
            Self::Absent => old.is_none(),
            Self::Present => old.is_some(),
            Self::Earlier => old.is_some_and(|old| old < new),
            Self::Later => old.is_none_or(|old| old > new),
            Self::PresentAndLater => old.is_some_and(|old| old > new),
        }
    }
}

/// The arguments of `HGETEX` or `HSETEX`.
pub struct Extended {
    pub fields: Fields,
    /// Without an option, the first keeps deadlines and the second clears them.
    pub ttl: Ttl,
    /// Whether all of the fields must exist, or none may.
    pub must_exist: Option<bool>,
}

impl Extended {
    pub fn parse(args: &Args<'_>, moment: Moment, sets: bool) -> CmdResult<Self> {
        let (command, width, usual, keyword, other) = match sets {
            true => ("hsetex", 2, Ttl::Clear, "KEEPTTL", Ttl::Keep),
            false => ("hgetex", 1, Ttl::Keep, "PERSIST", Ttl::Clear),
        };
        let (mut ttl, mut must_exist, mut fault) = (None, None, None);
        let errors = Complaints {
            least_words: 1,
            cut_short: CmdError::Arity(command),
            bad_count: CmdError::BadFieldCount,
        };
        let fields = Fields::among_options(args, 2, width, errors, |word, at| {
            if sets && matches!(word, b"FNX" | b"FXX") {
                let earlier = must_exist.replace(word == b"FXX");
                return earlier.map_or(Ok(1), |_| Err(CmdError::SeveralFieldConditions));
            }
            let form = TimeForm::of_keyword(word);
            if form.is_none() && word != keyword.as_bytes() {
                return Err(unknown(args, at));
            }
            if ttl.replace(other).is_some() && !moment.is_replaying {
                return Err(CmdError::SeveralFieldTimes(keyword));
            }
            let Some(form) = form else { return Ok(1) };
            let time = args.get(at + 1).ok_or(CmdError::FieldTimeMissing)?;
            match deadline(form, time, moment, command) {
                Ok(deadline) => (ttl, fault) = (Some(Ttl::At(deadline)), None),
                // Valkey reads only the last of a repeated option.
                Err(error) if moment.is_replaying => fault = Some(error),
                Err(error) => return Err(error),
            }
            Ok(2)
        })?;
        fault.map_or(Ok(Self { fields, ttl: ttl.unwrap_or(usual), must_exist }), Err)
    }
}
