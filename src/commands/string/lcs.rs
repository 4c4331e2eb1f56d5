//! `LCS`: the longest common subsequence of two strings.

use crate::collections::string::subsequence::{self, Run};
use crate::collections::string::{Digits, Str};
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[Command::read("lcs", AtLeast(3), lcs)
    .acl(Acl::STRING)
    .keys(&[KeySpec::range(1, 1, 1, KeyFlags::READ)])
    .docs(
        "7.0.0",
        "key1:key key2:key [LEN] [IDX] [MINMATCHLEN=min-match-len:int] [WITHMATCHLEN]",
        "Find the longest subsequence that two strings have in common.",
    )];

#[derive(Default)]
struct Wanted {
    len: bool,
    indexes: bool,
    shortest_run: usize,
    run_lengths: bool,
}

impl Wanted {
    fn parse(args: &Args<'_>) -> CmdResult<Self> {
        let (mut options, mut wanted) = (args.options(3), Self::default());
        while let Some(keyword) = options.keyword() {
            match &*keyword {
                b"LEN" => wanted.len = true,
                b"IDX" => wanted.indexes = true,
                b"WITHMATCHLEN" => wanted.run_lengths = true,
                b"MINMATCHLEN" => wanted.shortest_run = options.int()?.max(0) as usize,
                _ => return Err(CmdError::Syntax),
            }
        }
        if wanted.len && wanted.indexes { Err(CmdError::LcsLenWithIdx) } else { Ok(wanted) }
    }

    fn reply_runs(&self, reply: &mut Output, runs: &[Run]) {
        let shown = runs.iter().filter(|run| run.len >= self.shortest_run);
        reply.array(shown.clone().count());
        for run in shown {
            reply.array(2 + usize::from(self.run_lengths));
            for start in run.starts {
                reply.array(2);
                reply.count(start);
                reply.count(start + run.len - 1);
            }
            if self.run_lengths {
                reply.count(run.len);
            }
        }
    }
}

/// Refuses what Redis refuses, whose table has four bytes a cell. That bounds the time as well.
fn check_size(lens: [usize; 2], limit: usize) -> CmdResult {
    if lens.iter().any(|&len| len >= u32::MAX as usize - 1) {
        return Err(CmdError::LcsTooLong);
    }
    match (lens[0] + 1).checked_mul(4 * (lens[1] + 1)) {
        Some(size) if size <= limit => Ok(()),
        Some(_) => Err(CmdError::LcsOverLimit),
        None => Err(CmdError::LcsOutOfMemory),
    }
}

fn lcs(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let [Ok(a), Ok(b)] = [1, 2].map(|index| cx.db.get::<Str>(args.key(index))) else {
        return Err(CmdError::LcsNeedsStrings);
    };
    let (a, b, wanted) = (a.unwrap_or_default(), b.unwrap_or_default(), Wanted::parse(args)?);
    check_size([a.len(), b.len()], cx.config.proto_max_bulk_len)?;
    let [a_digits, b_digits] = &mut [Digits::new(); 2];
    let (a, b) = (a.contiguous(a_digits), b.contiguous(b_digits));
    let runs = subsequence::longest(&a, &b).map_err(|_| CmdError::LcsOutOfMemory)?;
    let len = runs.iter().map(|run| run.len).sum();
    if wanted.indexes {
        cx.reply.map(2);
        cx.reply.bulk(b"matches");
        wanted.reply_runs(cx.reply, &runs);
        cx.reply.bulk(b"len");
        cx.reply.count(len);
    } else if wanted.len {
        cx.reply.count(len);
    } else {
        let parts = runs.iter().rev().map(|run| &a[run.starts[0]..][..run.len]);
        cx.reply.bulk_from(len, |out| parts.for_each(|part| out.copy(part)));
    }
    Ok(())
}
