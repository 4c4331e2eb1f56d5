//! Reading and storing several strings at once.

use super::options::{Expiry, Presence, is_due, with_ttl};
use super::reply_string;
use crate::collections::string::Str;
use crate::commands::common::count_from;
use crate::commands::common::key_words::KeyWords;
use crate::commands::prelude::*;
use crate::engine::check_reply_size;
use crate::keyspace::{Keyspace, Ttl};

const ALL_SHARDS: &[&str] = &["request_policy:multi_shard", "response_policy:all_succeeded"];

pub const COMMANDS: &[Command] = &[
    Command::read("mget", AtLeast(2), mget)
        .flags(&[Flags::FAST])
        .acl(Acl::STRING)
        .keys(&[KeySpec::from(1, KeyFlags::READ)])
        .tips(&["request_policy:multi_shard"])
        .docs("1.0.0", "key...", "Read several strings."),
    Command::write("mset", AtLeast(3), mset)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::STRING)
        .keys(&[KeySpec::range(1, -1, 2, KeyFlags::OVERWRITE)])
        .tips(ALL_SHARDS)
        .docs("1.0.1", "(key value)...", "Store several strings."),
    Command::write("msetnx", AtLeast(3), msetnx)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::STRING)
        .keys(&[KeySpec::range(1, -1, 2, KeyFlags::CREATE)])
        .docs("1.0.1", "(key value)...", "Store several strings if none of their keys exists."),
    Command::replayed("msetex", AtLeast(4), msetex)
        .flags(&[Flags::DENYOOM])
        .acl(Acl::STRING)
        .keys(&[KeySpec::counted(1, 2, KeyFlags::OVERWRITE)])
        .tips(ALL_SHARDS)
        .docs(
            "8.4.0",
            "numkeys:int (key value)... [NX | XX] [EX=seconds:int | PX=milliseconds:int \
             | EXAT=unix-time-seconds:time | PXAT=unix-time-milliseconds:time | KEEPTTL]",
            "Store several strings that expire together.",
        ),
];

type Pairs = KeyWords<2>;

impl Pairs {
    /// All of a command's arguments.
    #[inline]
    fn all(args: &Args<'_>, command: &'static str) -> CmdResult<Self> {
        if args.len().is_multiple_of(2) {
            return Err(CmdError::Arity(command));
        }
        Ok(Self(1..args.len()))
    }

    fn all_are(&self, presence: Presence, db: &Keyspace, args: &Args<'_>) -> bool {
        presence == Presence::Either
            || self
                .indexes()
                .all(|index| presence.allows(db.peek(self.load(db, args, index)).is_some()))
    }

    #[inline(always)]
    fn store(&self, db: &mut Keyspace, args: &Args<'_>, ttl: Ttl) {
        for index in self.indexes() {
            let key = self.load(db, args, index);
            db.any_entry(key).put_string(args.string(index + 1), ttl, Event::MSet);
        }
    }

    /// Stores all of the pairs or none, and replies which.
    fn store_if(&self, presence: Presence, cx: &mut WriteCx<'_>, args: &Args<'_>, ttl: Ttl) {
        let allowed = self.all_are(presence, cx.db, args);
        if allowed {
            self.store(cx.db, args, ttl);
        }
        cx.reply.flag(allowed);
    }
}

fn mget(cx: &mut ReadCx<'_>, args: &Args<'_>) -> CmdResult {
    let keys = KeyWords::of(args);
    cx.reply.array(args.len() - 1);
    for index in keys.indexes() {
        reply_string(cx.reply, cx.db.get::<Str>(keys.load(cx.db, args, index)).unwrap_or(None));
        check_reply_size(cx.reply)?;
    }
    Ok(())
}

fn mset(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    Pairs::all(args, "mset")?.store(cx.db, args, Ttl::Clear);
    cx.reply.ok();
    Ok(())
}

fn msetnx(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult {
    Pairs::all(args, "msetnx")?.store_if(Presence::Absent, cx, args, Ttl::Clear);
    Ok(())
}

fn msetex(cx: &mut WriteCx<'_>, args: &Args<'_>) -> CmdResult<Replay> {
    let count = count_from(1, &args[1], CmdError::BadPairCount)?;
    i32::try_from(count).map_err(|_| CmdError::BadPairCount)?;
    let end = 2 + 2 * count;
    if end > args.len() {
        return Err(CmdError::MissingPairs);
    }
    let (mut options, mut presence, mut expiry) =
        (args.options(end), Presence::Either, Expiry::Unspoken);
    while let Some(keyword) = options.keyword() {
        match &*keyword {
            b"NX" => presence.require(Presence::Absent)?,
            b"XX" => presence.require(Presence::Present)?,
            keyword => expiry.read(keyword, b"KEEPTTL", &mut options)?,
        }
    }
    let (pairs, ttl) = (KeyWords(2..end), expiry.or_clear(cx.db.now(), "msetex")?);
    pairs.store_if(presence, cx, args, ttl);
    Ok(match ttl {
        Ttl::Clear | Ttl::Keep => Replay::VERBATIM,
        Ttl::At(_) if is_due(cx.db, ttl) => cx
            .replay
            .instead(|replay| replay.word(b"DEL").words(pairs.indexes().map(|key| args.word(key)))),
        Ttl::At(_) => cx.replay.instead(|replay| {
            with_ttl(replay.word(b"MSETEX").words(args.words_from(1).take(end - 1)), ttl)
        }),
    })
}
