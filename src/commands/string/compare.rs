//! Conditions on the string that a key holds.

use super::get::read_old;
use crate::collections::string::{Digits, Str, StrView};
use crate::commands::common::portable::replay_del;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::replayed("delex", AtLeast(2), delex)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::TRIM.union(KeyFlags::VARIABLE_FLAGS))])
        .key_finder(delex_keys)
        .docs(
            "8.4.0",
            "key [IFEQ=ifeq-value | IFNE=ifne-value | IFDEQ=ifdeq-digest:int \
             | IFDNE=ifdne-digest:int]",
            "Delete a key if its string passes a comparison.",
        ),
    Command::read("digest", Exactly(2), digest)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .docs("8.4.0", "key", "Hash a string with XXH3, for a later comparison."),
];

const DIGEST_LEN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    DigestEqual,
    DigestUnequal,
}

impl Comparison {
    #[inline]
    pub fn of_keyword(keyword: &[u8]) -> Option<Self> {
        match keyword {
            b"IFEQ" => Some(Self::Equal),
            b"IFNE" => Some(Self::Unequal),
            b"IFDEQ" => Some(Self::DigestEqual),
            b"IFDNE" => Some(Self::DigestUnequal),
            _ => None,
        }
    }

    pub fn is_negated(self) -> bool {
        matches!(self, Self::Unequal | Self::DigestUnequal)
    }

    pub fn holds(self, text: StrView<'_>, operand: &[u8]) -> CmdResult<bool> {
        let equal = match self {
            Self::Equal | Self::Unequal => text.content(&mut Digits::new()).equals(operand),
            _ if operand.len() != DIGEST_LEN => return Err(CmdError::BadDigest),
            _ => hex_digest(text).eq_ignore_ascii_case(operand),
        };
        Ok(equal != self.is_negated())
    }
}

fn hex_digest(text: StrView<'_>) -> [u8; DIGEST_LEN] {
    let digest = text.content(&mut Digits::new()).digest();
    let mut digits = [0; DIGEST_LEN];
    hex::encode_to_slice(digest.to_be_bytes(), &mut digits).expect("two digits a byte");
    digits
}

fn digest(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let digest = cx.db.get::<Str>(args.key(1))?.map(hex_digest);
    cx.reply.bulk_or_null(digest.as_ref().map(|digest| &digest[..]));
    Ok(())
}

fn delex_keys(args: &Args<'_>) -> Vec<(usize, KeyFlags)> {
    let compares = (2..args.len()).any(|at| Comparison::of_keyword(&args.keyword(at)).is_some());
    vec![(1, if compares { KeyFlags::TRIM } else { KeyFlags::RM.union(KeyFlags::DELETE) })]
}

fn delex(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    if !matches!(args.len(), 2 | 4) {
        return Err(CmdError::Arity("delex"));
    }
    let mut entry = cx.db.any_entry(args.key(1));
    if args.len() == 2 {
        cx.reply.flag(entry.remove());
        return Ok(replay_del(cx, &args[1]));
    }
    let holds = match read_old(&mut entry).map_err(|_| CmdError::ConditionNeedsString)? {
        Some(text) => Comparison::of_keyword(&args.keyword(2))
            .ok_or(CmdError::BadCondition)?
            .holds(text, &args[3])?,
        None => false,
    };
    cx.reply.flag(holds && entry.remove());
    Ok(replay_del(cx, &args[1]))
}
