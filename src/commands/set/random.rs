//! Picking members at random.

use super::{reply_member, set_at};
use crate::collections::set::{Member, Set, SetView};
use crate::collections::value::Collection;
use crate::commands::common::count_from;
use crate::commands::common::sample::Sample;
use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[
    Command::read("srandmember", AtLeast(2), srandmember)
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::READ)])
        .tips(tips::VARIES)
        .docs("1.0.0", "key [count:int]", "Pick members of a set at random."),
    Command::replayed("spop", AtLeast(2), spop)
        .flags(&[Flags::FAST])
        .acl(Acl::SET)
        .keys(&[KeySpec::at(1, KeyFlags::TAKE)])
        .tips(tips::VARIES)
        .docs("1.0.0", "key [count:int]", "Take members out of a set at random."),
];

/// The word after the key, if there is one.
fn count_word<'a>(args: &Args<'a>) -> CmdResult<Option<&'a [u8]>> {
    if args.len() > 3 { Err(CmdError::Syntax) } else { Ok(args.get(2)) }
}

fn srandmember(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let sample = count_word(args)?.map(Sample::parse).transpose()?;
    let set = set_at(cx, args.key(1))?;
    match sample {
        Some(sample) => cx.reply.array(sample.reply_len(set.len())?),
        None if set.is_empty() => cx.reply.null(),
        None => {}
    }
    let sample = sample.unwrap_or(Sample::ONE);
    let mut emit = |member| {
        reply_member(cx.reply, member);
        sample.check_size(cx.reply)
    };
    match set {
        SetView::Small(run) => sample.of_run(run, cx.rng, |[text]| emit(Member::Text(text))),
        SetView::Ints(ints) => {
            sample.of_ranks(set.len(), cx.rng, |rank| emit(Member::Int(ints.at(rank))))
        }
        SetView::Large(table) => {
            sample.of_table(table, cx.rng, |record| emit(Member::Text(record.key())))
        }
    }
}

fn spop(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let asked = count_word(args)?.map(|word| count_from(0, word, CmdError::NotPositive));
    let asked = asked.transpose()?;
    let (replay, old) = cx.db.entry::<Set>(args.key(1))?.edit_or_create(|set| {
        let len = set.view().len();
        let count = asked.unwrap_or(1).min(len);
        match asked {
            Some(_) => cx.reply.set(count),
            None if len == 0 => cx.reply.null(),
            None => {}
        }
        let deletes = asked.is_some() && count == len;
        let command: &[u8] = if deletes { b"DEL" } else { b"SREM" };
        let replay = cx.replay.instead(|log| log.word(command).word(args.word(1)));
        let logs_members = !deletes && cx.replay.is_wanted();
        let old = set.pop(count, cx.limits, cx.rng, |member| {
            reply_member(cx.reply, member);
            if logs_members {
                member.with_bytes(|text| _ = cx.replay.word(text));
            }
        });
        ((replay, old), Change::counted(count, Event::SPop))
    });
    if let Some(old) = old {
        cx.db.discard(old, 0);
    }
    Ok(replay)
}
