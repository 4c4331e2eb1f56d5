//! Publishing, subscribing, and asking who is subscribed.

mod inspect;
mod subscribe;

use bytes::Bytes;

use super::prelude::*;
use crate::cluster::{ClusterError, Publication, member};
use crate::engine::{Channels, TopicKind};

pub const FAMILIES: &[Family] =
    &[Family { group: "pubsub", commands: &[COMMANDS, subscribe::COMMANDS, inspect::COMMANDS] }];

const PUBSUB: &[Flags] = &[Flags::PUBSUB, Flags::LOADING, Flags::STALE];

const COMMANDS: &[Command] = &[
    Command::server("publish", Exactly(3), |cx, args| publish(cx, args, TopicKind::Channel))
        .publishes()
        .channels(Channels::First)
        .flags(PUBSUB)
        .flags(&[Flags::FAST])
        .docs(
            "2.0.0",
            "channel message",
            "Send a message to the subscribers of a channel and of the patterns that it fits.",
        ),
    Command::server("spublish", Exactly(3), |cx, args| publish(cx, args, TopicKind::Shard))
        .publishes()
        .channels(Channels::First)
        .flags(PUBSUB)
        .flags(&[Flags::FAST])
        .keys(&[KeySpec::at(1, KeyFlags::NOT_KEY)])
        .docs(
            "7.0.0",
            "shardchannel message",
            "Send a message to the subscribers of a shard channel.",
        ),
];

fn publish(cx: &mut ServerCx<'_>, args: &Args<'_>, kind: TopicKind) -> CmdResult {
    if cx.engine.is_clustered() {
        let owned =
            |at| args.shared(at).cloned().unwrap_or_else(|| Bytes::copy_from_slice(&args[at]));
        let message = Publication {
            channel: owned(1),
            payload: owned(2),
            is_sharded: kind == TopicKind::Shard,
        };
        if member::with(cx.engine, |member, _| member.cluster.publish(message)) == Some(false) {
            return Err(ClusterError::MessageTooLong.into());
        }
    }
    let deliveries = cx.engine.publish(kind, &args[1], &args[2], args.shared(2));
    cx.reply.count(deliveries);
    Ok(())
}
