//! `PUBSUB`.

use super::PUBSUB;
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::engine::TopicKind::{self, Channel, Shard};
use crate::engine::channel_matches;
use crate::text::glob::Pattern;

pub const COMMANDS: &[Command] =
    &[Command::container("pubsub", SUBCOMMANDS).docs("2.8.0", "", "Ask about subscriptions.")];

const SUBCOMMANDS: &[Command] = &[
    Command::server("channels", AtLeast(2), |cx, args| channels(cx, args, Channel))
        .flags(PUBSUB)
        .docs("2.8.0", "[pattern:pattern]", "List the channels that have subscribers."),
    Command::server("numsub", AtLeast(2), |cx, args| numsub(cx, args, Channel)).flags(PUBSUB).docs(
        "2.8.0",
        "[channel...]",
        "Count each channel's subscribers, without those by pattern.",
    ),
    Command::server("numpat", Exactly(2), numpat).flags(PUBSUB).docs(
        "2.8.0",
        "",
        "Count the patterns that have subscribers.",
    ),
    Command::server("shardchannels", AtLeast(2), |cx, args| channels(cx, args, Shard))
        .flags(PUBSUB)
        .docs("7.0.0", "[pattern:pattern]", "List the shard channels that have subscribers."),
    Command::server("shardnumsub", AtLeast(2), |cx, args| numsub(cx, args, Shard))
        .flags(PUBSUB)
        .docs("7.0.0", "[shardchannel...]", "Count each shard channel's subscribers."),
    help("6.2.0"),
];

fn channels(cx: &mut ServerCx<'_>, args: &Args<'_>, kind: TopicKind) -> CmdResult {
    if args.len() > 3 {
        return Err(CmdError::misuse("PUBSUB", args));
    }
    let pattern = args.get(2).map(Pattern::new).transpose()?;
    let fits = |name: &&[u8]| pattern.as_ref().is_none_or(|pattern| channel_matches(pattern, name));
    let names: Vec<_> = cx.engine.pubsub.topics(kind).filter(fits).collect();
    cx.reply.bulks(names.into_iter());
    Ok(())
}

fn numsub(cx: &mut ServerCx<'_>, args: &Args<'_>, kind: TopicKind) -> CmdResult {
    cx.reply.array((args.len() - 2) * 2);
    for name in args.words_from(2) {
        cx.reply.bulk(name);
        cx.reply.count(cx.engine.pubsub.subscribers(kind, name));
    }
    Ok(())
}

fn numpat(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.count(cx.engine.pubsub.topics(TopicKind::Pattern).len());
    Ok(())
}
