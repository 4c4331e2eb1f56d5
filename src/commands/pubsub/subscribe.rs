//! Starting and ending subscriptions.

use super::PUBSUB;
use crate::commands::prelude::*;
use crate::engine::TopicKind::{self, Channel, Pattern, Shard};
use crate::engine::{Channels, ReplyMode};
use crate::text::glob;

const SHARD_CHANNELS: &[KeySpec] = &[KeySpec::from(1, KeyFlags::NOT_KEY)];

pub const COMMANDS: &[Command] = &[
    joining("subscribe", |cx, args| subscribe(cx, args, Channel, "subscribe"))
        .channels(Channels::All)
        .docs("2.0.0", "channel...", "Receive the messages of channels."),
    joining("psubscribe", |cx, args| subscribe(cx, args, Pattern, "psubscribe"))
        .channels(Channels::Patterns)
        .docs(
            "2.0.0",
            "pattern:pattern...",
            "Receive the messages of every channel that fits a pattern.",
        ),
    joining("ssubscribe", |cx, args| subscribe(cx, args, Shard, "ssubscribe"))
        .channels(Channels::All)
        .keys(SHARD_CHANNELS)
        .docs("7.0.0", "shardchannel...", "Receive the messages of shard channels."),
    leaving("unsubscribe", |cx, args| unsubscribe(cx, args, Channel, "unsubscribe")).docs(
        "2.0.0",
        "[channel...]",
        "Leave these channels, or all.",
    ),
    leaving("punsubscribe", |cx, args| unsubscribe(cx, args, Pattern, "punsubscribe")).docs(
        "2.0.0",
        "[pattern:pattern...]",
        "Leave these patterns, or all.",
    ),
    leaving("sunsubscribe", |cx, args| unsubscribe(cx, args, Shard, "sunsubscribe"))
        .runs_on_any_node()
        .keys(SHARD_CHANNELS)
        .docs("7.0.0", "[shardchannel...]", "Leave these shard channels, or all."),
];

const fn joining(name: &'static str, run: ServerHandler) -> Command {
    Command::server(name, AtLeast(2), run)
        .suits_subscribers()
        .flags(PUBSUB)
        .flags(&[Flags::NOSCRIPT, Flags::DENYOOM])
}

const fn leaving(name: &'static str, run: ServerHandler) -> Command {
    Command::server(name, AtLeast(1), run)
        .suits_subscribers()
        .flags(PUBSUB)
        .flags(&[Flags::NOSCRIPT])
}

fn subscribe(cx: &mut ServerCx<'_>, args: &Args<'_>, kind: TopicKind, verb: &str) -> CmdResult {
    if kind == Shard && cx.engine.is_atomic() {
        return Err(CmdError::ShardSubscribeInTransaction);
    }
    let patterns = args.words_from(1).filter(|_| kind == Pattern);
    let patterns = patterns.map(|name| glob::Pattern::new(name).map(Box::new));
    let mut patterns = patterns.collect::<Result<Vec<_>, _>>()?.into_iter();
    for name in args.words_from(1) {
        cx.engine.subscribe(cx.slot, kind, name, patterns.next());
        confirm(cx, kind, verb, Some(name));
    }
    Ok(())
}

fn unsubscribe(cx: &mut ServerCx<'_>, args: &Args<'_>, kind: TopicKind, verb: &str) -> CmdResult {
    let leave = |cx: &mut ServerCx<'_>, name: &[u8]| {
        cx.engine.unsubscribe(cx.slot, kind, name);
        confirm(cx, kind, verb, Some(name));
    };
    if args.len() > 1 {
        args.words_from(1).for_each(|name| leave(cx, name));
    } else if cx.client().subscription_count(kind) == 0 {
        confirm(cx, kind, verb, None);
    } else {
        while let Some(name) = cx.client().last_subscription(kind) {
            leave(cx, &name);
        }
    }
    Ok(())
}

/// A confirmation stands in for the reply, but as a push it arrives even while replies are off.
fn confirm(cx: &mut ServerCx<'_>, kind: TopicKind, verb: &str, name: Option<&[u8]>) {
    let client = cx.client();
    let count = match kind {
        Shard => client.subscription_count(Shard),
        _ => client.subscription_count(Channel) + client.subscription_count(Pattern),
    };
    let write = |out: &mut Output| {
        out.push(3);
        out.bulk(verb.as_bytes());
        out.bulk_or_null(name);
        out.count(count);
    };
    if client.reply_mode == ReplyMode::On {
        write(cx.reply)
    } else {
        cx.engine.push(cx.slot, write)
    }
}
